#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace pliant::studio {

inline constexpr std::size_t kMostRequestBytes = std::size_t{16} << 20U;

struct Request {
  bool is_post = false;
  /// What follows the token and its slash.
  std::string_view name;
  std::string_view body;
};

struct Reply {
  unsigned status = 200;
  std::string_view type = "text/plain; charset=utf-8";
  std::string body{};
};

/// HTTP on the loopback address. It answers only what has its token, comes from its own page, and is not too
/// large.
class Server {
 public:
  /// It is called on several threads at once, and must not throw.
  using Handler = std::function<Reply(const Request&)>;

  /// Port 0 takes a free one. Throws `InputError` if the port cannot be had.
  explicit Server(int port);
  ~Server();

  /// With the token.
  [[nodiscard]] std::string address() const;
  [[noreturn]] void serve(const Handler& handler);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace pliant::studio
