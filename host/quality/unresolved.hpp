#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "pliant/contact.hpp"
#include "pliant/error.hpp"

namespace pliant::quality {

/// The frames of one result in which contact left something, gathered into runs.
class UnresolvedFrames {
 public:
  struct Run {
    /// One of `kKinds`.
    std::size_t kind = 0;
    std::string clip{};
    std::size_t first = 0;
    std::size_t last = 0;
    /// The times of those two frames.
    std::array<double, 2> seconds{};
    double worst = 0;

    /// Whether it is plain to see.
    [[nodiscard]] bool shows() const;
  };
  static constexpr std::array<std::string_view, 3> kKinds{"floor", "overlap", "gap"};

  /// A clip's frames come in order.
  void add(const std::string& clip, std::size_t frame, double time, const Unresolved& left);

  [[nodiscard]] const std::vector<Run>& runs() const { return runs_; }
  /// One warning about `output`, if any would show.
  [[nodiscard]] Notes notes(const std::string& output) const;

 private:
  std::vector<Run> runs_;
  /// One more than the place of each kind's latest run.
  std::array<std::size_t, kKinds.size()> latest_{};
};

}  // namespace pliant::quality
