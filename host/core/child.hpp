#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

namespace pliant {

/// Another program, found on the path and run without a shell. It prints only to standard error.
class Child {
 public:
  explicit Child(std::vector<std::string> arguments);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() { finish(); }

  [[nodiscard]] bool started() const { return process_ > 0; }
  /// To its standard input. False if it no longer reads.
  [[nodiscard]] bool send(std::string_view bytes) const;
  /// Ends its input and waits for it. True if it succeeded.
  bool finish();

 private:
  pid_t process_ = 0;
  int input_ = -1;
};

}  // namespace pliant
