#pragma once

#include <cmath>
#include <map>
#include <string>
#include <vector>

#include "crowd.hpp"
#include "pliant/states.hpp"

namespace pliant::states {

/// A million seconds at most, for a clip or a fade.
inline constexpr double kLongest = 1e6;

inline kernels::Tick to_ticks(double seconds) { return std::llround(seconds * kTicksPerSecond); }
inline double to_seconds(kernels::Tick ticks) { return static_cast<double>(ticks) / kTicksPerSecond; }

/// A loop also runs from its last frame back to its first.
inline double length_of(const State& state) {
  const std::size_t frames = state.clip.frame_count();
  return frames == 0 ? 0 : static_cast<double>(state.loop ? frames : frames - 1) / state.fps;
}

struct Plan {
  GraphDescription description;
  std::map<std::string, Index, std::less<>> state_of;
  std::vector<std::string> inputs;
  std::vector<std::uint64_t> closure;
  kernels::CrowdTables tables;

  /// Both throw `InputError`.
  void check_state(Index state) const;
  [[noreturn]] void fail_route(Index from, Index to) const;
};

/// Throws `InputError`, naming the state or transition.
void check(const GraphDescription& graph);

}  // namespace pliant::states
