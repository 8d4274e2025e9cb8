#include "quality/unresolved.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace pliant::quality {
namespace {

struct Bar {
  /// Shares of the height, from which it is listed, and from which it is plain to see.
  double listed;
  double visible;
  std::string_view meaning;
};
constexpr std::array<Bar, UnresolvedFrames::kKinds.size()> kBars{
    {{0.005, 0.03, "it stays under the floor or over it"},
     {0.01, 0.05, "a limb stays inside its body"},
     {0.015, 0.05, "a hand falls short of what the source's touches"}}};

}  // namespace

bool UnresolvedFrames::Run::shows() const { return worst > kBars[kind].visible; }

void UnresolvedFrames::add(const std::string& clip, std::size_t frame, double time, const Unresolved& left) {
  const std::array<double, kKinds.size()> amounts{left.floor, left.overlap, left.gap};
  for (std::size_t kind = 0; kind < kKinds.size(); ++kind) {
    if (amounts[kind] <= kBars[kind].listed) continue;
    std::size_t& latest = latest_[kind];
    if (latest == 0 || runs_[latest - 1].last + 1 != frame || runs_[latest - 1].clip != clip) {
      runs_.push_back({kind, clip, frame, frame, {time, time}});
      latest = runs_.size();
    }
    Run& run = runs_[latest - 1];
    run.last = frame;
    run.seconds[1] = time;
    run.worst = std::max(run.worst, amounts[kind]);
  }
}

Notes UnresolvedFrames::notes(const std::string& output) const {
  std::vector<std::string> seen;
  for (std::size_t kind = 0; kind < kKinds.size() && !runs_.empty(); ++kind) {
    const Run& run =
        *std::ranges::max_element(runs_, {}, [&](const Run& r) { return r.kind == kind ? r.worst : 0; });
    if (run.kind != kind || !run.shows()) continue;
    seen.push_back(fmt::format("{}, by up to {:.0f}% of its height ({}{}from {:.2f} to {:.2f} s)",
                               kBars[kind].meaning, 100 * run.worst, run.clip, run.clip.empty() ? "" : " ",
                               run.seconds[0], run.seconds[1]));
  }
  if (seen.empty()) return {};
  return {fmt::format("{}: {}; --report lists all such frames", output, fmt::join(seen, ", and "))};
}

}  // namespace pliant::quality
