#include "cuda/patches.hpp"

#include <algorithm>
#include <utility>

namespace pliant::kernels::cuda {
namespace {

constexpr std::uint8_t kOutside = kPatchRings + 1;

constexpr unsigned most_within(unsigned rings) { return rings == 0 ? 1 : 1 + 3 * most_within(rings - 1); }
static_assert(most_within(kPatchRings) <= kPatchMembers, "any one element has to fit in a patch");

/// Grows one patch after another, breadth first, until its rings would no longer fit. Each starts on the rim
/// of the earliest one that still has a free neighbour, which leaves few gaps. A patch that runs out of
/// neighbours goes on elsewhere, so gaps and small pieces share patches.
class Grower {
 public:
  Grower(std::span<const fast::Blend> blends, Patches& result) : blends_(blends), result_(result) {}

  void run() {
    for (Index seed = next_seed(); seed != kNoIndex; seed = next_seed()) {
      while (seed != kNoIndex && spread(seed)) seed = next_seed();
      close();
    }
  }

 private:
  Index next_seed() {
    for (; next_on_rim_ < rim_.size(); ++next_on_rim_) {
      if (!taken_[rim_[next_on_rim_]]) return rim_[next_on_rim_];
    }
    while (next_in_order_ < blends_.size() && taken_[next_in_order_]) ++next_in_order_;
    return next_in_order_ < blends_.size() ? next_in_order_ : kNoIndex;
  }

  /// False once the patch is full.
  bool spread(Index seed) {
    queue_.assign(1, seed);
    for (std::size_t next = 0; next < queue_.size(); ++next) {
      const Index element = queue_[next];
      if (taken_[element]) continue;
      if (!take(element)) return false;
      for (const Index neighbour : blends_[element].neighbours) queue_.push_back(neighbour);
    }
    return true;
  }

  /// Changes nothing if the element's rings do not fit.
  bool take(Index element) {
    const std::size_t before = members_.size();
    moved_.clear();
    draw_in(element, 0);
    for (std::size_t next = 0; next < moved_.size();) {
      const Index inner = moved_[next++].first;
      if (ring_[inner] == kPatchRings) break;
      for (const Index neighbour : blends_[inner].neighbours) {
        draw_in(neighbour, static_cast<std::uint8_t>(ring_[inner] + 1));
      }
    }
    if (members_.size() <= kPatchMembers) {
      taken_[element] = true;
      return true;
    }
    members_.resize(before);
    for (const auto& [other, ring] : moved_) ring_[other] = ring;
    return false;
  }

  void draw_in(Index element, std::uint8_t ring) {
    if (ring_[element] <= ring) return;
    if (ring_[element] == kOutside) members_.push_back(element);
    moved_.emplace_back(element, std::exchange(ring_[element], ring));
  }

  void close() {
    // Within a ring the elements keep their order, which is that of their rows in memory.
    std::ranges::sort(members_, {}, [&](Index element) { return std::pair(ring_[element], element); });
    Patch patch{result_.members.size(), {}};
    for (std::uint16_t place = 0; const Index element : members_) {
      place_[element] = place++;
      std::fill(patch.within.begin() + ring_[element], patch.within.end(), place);
      if (ring_[element] == 1 && !taken_[element]) rim_.push_back(element);
    }
    for (const Index element : members_) {
      const auto& [neighbours, own_weight, weights] = blends_[element];
      const Triangle places{place_[neighbours[0]], place_[neighbours[1]], place_[neighbours[2]]};
      result_.members.push_back({element, places, own_weight, weights});
      ring_[element] = kOutside;
    }
    result_.patches.push_back(patch);
    result_.largest = std::max<unsigned>(result_.largest, patch.within.back());
    members_.clear();
  }

  std::span<const fast::Blend> blends_;
  Patches& result_;
  std::vector<bool> taken_ = std::vector<bool>(blends_.size());
  std::vector<Index> rim_;
  std::size_t next_on_rim_ = 0;
  Index next_in_order_ = 0;

  // Of the patch that is growing.
  std::vector<std::uint8_t> ring_ = std::vector<std::uint8_t>(blends_.size(), kOutside);
  std::vector<std::uint16_t> place_ = std::vector<std::uint16_t>(blends_.size());
  std::vector<Index> members_;
  std::vector<Index> queue_;
  /// The elements that the latest one has drawn in, nearest first, and the rings that they were in.
  std::vector<std::pair<Index, std::uint8_t>> moved_;
};

}  // namespace

Patches::Patches(std::span<const fast::Blend> blends) { Grower(blends, *this).run(); }

}  // namespace pliant::kernels::cuda
