#pragma once

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <typeinfo>

#include "files/file_log.hpp"

namespace pliant::jobs {

/// Meshes and plans that jobs share, by the options that they come from. Any thread may use it.
class Plans {
 public:
  /// Past this many bytes, those that were used longest ago are dropped.
  explicit Plans(std::size_t budget) : budget_(budget) {}

  /// Calls `make` unless its result is here, or another thread is making it. `bytes` estimates a result's
  /// size. Either way, the files that `make` read are added to the thread's log. If one of those has changed
  /// since, the result is made anew.
  template <class Make, class Bytes>
  auto get(const std::string& key, const Make& make, const Bytes& bytes) {
    using Value = std::invoke_result_t<Make>;
    return std::static_pointer_cast<const Value>(find(typeid(Value).name() + key, [&] {
      auto value = std::make_shared<const Value>(make());
      return Made{value, bytes(*value)};
    }));
  }

 private:
  struct Made {
    std::shared_ptr<const void> value;
    std::size_t bytes = 0;
  };
  struct Entry {
    /// Empty while it is being made.
    Made made;
    io::FileLog files;
    std::size_t last_use = 0;
  };

  std::shared_ptr<const void> find(const std::string& key, const std::function<Made()>& make);
  void trim();

  std::size_t budget_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::string, Entry> entries_;
  std::size_t bytes_ = 0;
  std::size_t uses_ = 0;
};

}  // namespace pliant::jobs
