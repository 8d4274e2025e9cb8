#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "large_vector.hpp"
#include "rigidity_tables.hpp"

namespace pliant::kernels::cpu {

/// The numbers of `fast::Target`'s elements, laid out so that a lane takes an element. The last block is
/// filled up with copies of the last element.
struct ElementBlocks {
  static constexpr std::size_t kSize = 16;
  template <class T>
  using Column = std::array<T, kSize>;

  struct Shapes {
    Column<float> g11;
    Column<float> g12;
    Column<float> g22;
    Column<float> animation;
    Column<float> rigidity;
  };
  using Frames = std::array<Column<float>, 4>;
  struct Blends {
    Column<float> own_weight;
    std::array<Column<float>, 3> weights;
  };

  explicit ElementBlocks(const TargetTables& target);

  /// Those of element `e` and the rest of its block. Lanes read them one at a time, so the plan's own will
  /// do.
  [[nodiscard]] const Elements::Joints* joints_from(std::size_t e) const {
    return e / kSize + 1 < shapes.size() ? &joints[e] : &last_joints[e % kSize];
  }

  std::size_t count = 0;
  std::span<const Elements::Joints> joints;
  Column<Elements::Joints> last_joints;
  LargeVector<Shapes> shapes;
  /// A linear problem has none of these.
  LargeVector<Frames> frames;
  LargeVector<Blends> blends;
};

/// Runs of blocks whose forces threads can add up at once. A force on a node that two runs share goes to a
/// slot of its own, and the slots are added afterwards. So each node's sum keeps the order of its elements.
struct ScatterPlan {
  /// For the current threads.
  ScatterPlan(const Elements& elements, Index node_count);

  std::size_t run_blocks = 0;
  /// For each run, and one past the last.
  std::vector<Index> first_slots;
  std::vector<Index> slot_nodes;
  /// For each element, bit k is set if its node k is shared; and for each block, the union of those.
  std::vector<std::uint8_t> shared_corners;
  std::vector<std::uint8_t> block_shares;
};

}  // namespace pliant::kernels::cpu
