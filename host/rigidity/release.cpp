#include "rigidity/release.hpp"

#include <algorithm>
#include <numeric>

#include "core/disjoint_sets.hpp"
#include "core/fail.hpp"
#include "linear/cholesky.hpp"
#include "linear/sparse_builder.hpp"
#include "rigidity/matrix.hpp"

namespace pliant::rigidity {
namespace {

/// Keeps the handles that hold, and returns each row's new place: released handles follow the free nodes.
std::vector<Index> keep_handles(const Plan& whole, std::span<const std::uint8_t> held, Plan& plan) {
  const kernels::TargetTables& target = whole.target;
  std::vector<Index> row_of(held.size());
  for (Index h = 0; h < target.handle_count; ++h) row_of[whole.handle_sources[h]] = h;
  for (const auto& [first, other] : whole.joined_handles) row_of[other] = row_of[first];

  plan.options.handles = plan.handle_sources = {};
  plan.joined_handles = {};
  std::vector<Index> source_of(target.handle_count, kNoIndex);
  for (Index h = 0; h < held.size(); ++h) {
    if (held[h] == 0) continue;
    const auto kept = static_cast<Index>(plan.options.handles.size());
    plan.options.handles.push_back(whole.options.handles[h]);
    if (source_of[row_of[h]] != kNoIndex) plan.joined_handles.emplace_back(source_of[row_of[h]], kept);
    source_of[row_of[h]] = std::min(source_of[row_of[h]], kept);
  }
  std::ranges::copy_if(source_of, std::back_inserter(plan.handle_sources),
                       [](Index h) { return h != kNoIndex; });
  plan.target.handle_count = static_cast<Index>(plan.handle_sources.size());
  plan.target.free_count += target.handle_count - plan.target.handle_count;

  std::vector<Index> place(target.free_count + target.handle_count);
  std::iota(place.begin(), place.end(), Index{0});
  Index next_free = target.free_count;
  Index next_held = plan.target.free_count;
  for (Index h = 0; h < target.handle_count; ++h) {
    place[target.free_count + h] = source_of[h] == kNoIndex ? next_free++ : next_held++;
  }
  return place;
}

}  // namespace

void check_held(const Plan& plan) {
  const kernels::TargetTables& target = plan.target;
  DisjointSets sets(target.node_count);
  for (std::size_t e = 0; e < target.elements.count(); ++e) {
    for (const Index node : target.elements.nodes_of(e)) sets.join(node, target.elements.nodes_of(e)[0]);
  }
  const std::vector<Index> piece_of = sets.representatives();
  std::vector<char> held(target.node_count);
  for (Index row = target.free_count; row < target.node_count; ++row) held[piece_of[row]] = 1;
  for (std::size_t v = 0; v < target.outputs.size(); ++v) {
    if (const Index row = target.outputs[v].row; row < target.node_count && held[piece_of[row]] == 0) {
      fail("{}: no handle holds the piece that has vertex {}; one has to in every frame", plan.target_name,
           v);
    }
  }
}

std::shared_ptr<const Plan> release_handles(const Plan& plan, std::span<const std::uint8_t> held) {
  auto released = std::make_shared<Plan>(plan);
  released->renumber(keep_handles(plan, held, *released));
  check_held(*released);
  if (plan.solver.kind == Solver::kCholesky) {
    extend(released->target.system.factor, mirrored(assemble(released->target)));
  } else {
    factor(*released, Solver::kCg);
  }
  return released;
}

}  // namespace pliant::rigidity
