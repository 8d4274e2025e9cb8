#include "cpu/element_blocks.hpp"

#include <algorithm>

#include "cpu/threads.hpp"
#include "shared/float_tables.hpp"

namespace pliant::kernels::cpu {

ElementBlocks::ElementBlocks(const TargetTables& target)
    : count(target.elements.size()),
      joints(target.elements.joints),
      shapes((count + kSize - 1) / kSize),
      frames(target.rigid ? shapes.size() : 0),
      blends(frames.size()) {
  in_runs(shapes.size() * kSize, 256 * kSize, [&](std::size_t first, std::size_t end) {
    for (std::size_t e = first; e < end; ++e) {
      const std::size_t b = e / kSize;
      const std::size_t lane = e % kSize;
      const Element element = target.elements[std::min(e, count - 1)];
      const auto put = [lane](auto& column, double value) { column[lane] = static_cast<float>(value); };
      if (b + 1 == shapes.size()) last_joints[lane] = {element.rest.nodes, element.neighbours};
      put(shapes[b].g11, element.rest.g11);
      put(shapes[b].g12, element.rest.g12);
      put(shapes[b].g22, element.rest.g22);
      put(shapes[b].animation, element.animation);
      put(shapes[b].rigidity, element.rigidity);
      if (!target.rigid) continue;
      const std::array frame = fast::frame_of(element.rest);
      for (std::size_t k = 0; k < 4; ++k) frames[b][k][lane] = frame[k];
      put(blends[b].own_weight, element.own_weight);
      for (std::size_t k = 0; k < 3; ++k) put(blends[b].weights[k], element.neighbour_weights[k]);
    }
  });
}

ScatterPlan::ScatterPlan(const Elements& elements, Index node_count)
    : block_shares((elements.count() + ElementBlocks::kSize - 1) / ElementBlocks::kSize) {
  constexpr std::size_t kSize = ElementBlocks::kSize;
  constexpr std::size_t kLeastBlocks = 128;
  constexpr std::size_t kRunsForEachThread = 4;
  const std::size_t threads = Threads::current_count();
  const std::size_t runs = threads == 1 ? 1
                                        : std::clamp<std::size_t>(block_shares.size() / kLeastBlocks, 1,
                                                                  kRunsForEachThread * threads);
  run_blocks = (block_shares.size() + runs - 1) / runs;
  first_slots.assign(runs + 1, 0);
  if (runs == 1) return;

  constexpr Index kShared = kNoIndex - 1;
  const auto for_each_corner = [&](auto visit) {
    for (Index run = 0; run < runs; ++run) {
      for (std::size_t e = run * run_blocks * kSize;
           e < std::min(elements.count(), (run + 1) * run_blocks * kSize); ++e) {
        const std::span<const Index> nodes = elements.nodes_of(e);
        for (unsigned k = 0; k < nodes.size(); ++k) visit(run, e, k, nodes[k]);
      }
      first_slots[run + 1] = static_cast<Index>(slot_nodes.size());
    }
  };
  std::vector<Index> run_of(node_count, kNoIndex);
  for_each_corner([&](Index run, std::size_t /*e*/, unsigned /*k*/, Index node) {
    run_of[node] = run_of[node] == kNoIndex || run_of[node] == run ? run : kShared;
  });
  shared_corners.resize(elements.count());
  for_each_corner([&](Index /*run*/, std::size_t e, unsigned k, Index node) {
    if (run_of[node] != kShared) return;
    block_shares[e / kSize] |= shared_corners[e] |= static_cast<std::uint8_t>(1U << k);
    slot_nodes.push_back(node);
  });
}

}  // namespace pliant::kernels::cpu
