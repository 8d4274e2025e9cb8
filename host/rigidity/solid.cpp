// The plan of a volume. Its tetrahedra have a rotation each, and need no relaxation: a solid resists bending
// by itself.

#include <algorithm>
#include <numeric>

#include "core/bucket_sort.hpp"
#include "core/fail.hpp"
#include "core/parallel.hpp"
#include "linear/ordering.hpp"
#include "linear/sparse_builder.hpp"
#include "mesh/bounds.hpp"
#include "mesh/tetrahedra.hpp"
#include "rigidity/arap.hpp"
#include "rigidity/matrix.hpp"
#include "rigidity/release.hpp"

namespace pliant::rigidity {
namespace {

/// Floats cannot tell the gradient of one that is thinner than this share of its size.
bool is_flat(std::span<const Vec3> points, const Tetrahedron& corners) {
  constexpr double kThinnest = 1e-6;
  const Mat3 edges = edges_of(points, corners);
  const Mat3 unit = (1 / std::max({norm(edges.x), norm(edges.y), norm(edges.z)})) * edges;
  return !(std::abs(determinant(unit)) > kThinnest);
}

/// Each point's row of u: those that are free, the handles, and then those that ride.
std::vector<Index> number_rows(std::span<const Tetrahedron> tetrahedra, Plan& plan) {
  kernels::TargetTables& target = plan.target;
  enum Kind : char { kFree, kHandle, kRider };
  std::vector<Kind> kinds(target.rest.size(), kRider);
  for (const Tetrahedron& corners : tetrahedra) {
    for (const Index v : corners) kinds[v] = kFree;
  }
  std::vector<Index> row_of(kinds.size(), kNoIndex);
  for (Index h = 0; h < plan.options.handles.size(); ++h) {
    const Index v = plan.options.handles[h];
    if (kinds[v] == kRider) {
      fail(
          "{}: handle vertex {} is a corner of no tetrahedron with any volume, so it can move nothing; pick "
          "another",
          plan.target_name, v);
    }
    if (std::exchange(kinds[v], kHandle) == kHandle) {
      plan.joined_handles.emplace_back(plan.handle_sources[row_of[v]], h);
    } else {
      row_of[v] = target.handle_count++;
      plan.handle_sources.push_back(h);
    }
  }
  target.free_count = static_cast<Index>(std::ranges::count(kinds, kFree));
  target.node_count = target.free_count + target.handle_count;
  Index next_free = 0;
  Index next_rider = target.node_count;
  for (std::size_t v = 0; v < kinds.size(); ++v) {
    row_of[v] = kinds[v] == kFree     ? next_free++
                : kinds[v] == kHandle ? target.free_count + row_of[v]
                                      : next_rider++;
  }
  return row_of;
}

Tetrahedron rows_of(Tetrahedron corners, std::span<const Index> row_of) {
  for (Index& corner : corners) corner = row_of[corner];
  std::ranges::sort(corners);
  return corners;
}

/// They come in the order of their rows, which makes them as local in memory as the nodes are.
void compile_solids(std::span<const Tetrahedron> tetrahedra, std::span<const Index> row_of,
                    const Weights& rigidity, Plan& plan) {
  std::vector<std::pair<Tetrahedron, Index>> sorted;
  sorted.reserve(tetrahedra.size());
  for (const Tetrahedron& corners : tetrahedra) {
    sorted.emplace_back(rows_of(corners, row_of), static_cast<Index>(sorted.size()));
    plan.painting.corners.insert(plan.painting.corners.end(), corners.begin(), corners.end());
  }
  bucket_sort(sorted, [](const auto& item) { return item.first[0]; });
  plan.painting.matched.resize(tetrahedra.size());
  for (const auto& [rows, t] : sorted) {
    plan.target.elements.solids.push_back(rows);
    plan.target.elements.rigidity.append(rigidity_on(rigidity.values(), tetrahedra[t], 0));
    plan.painting.face_of.push_back(t);
  }
}

void compile_points(std::span<const Tetrahedron> tetrahedra, std::span<const Index> row_of,
                    kernels::TargetTables& target) {
  Bounds bounds;
  std::vector<Vec3> riders;
  for (std::size_t v = 0; v < row_of.size(); ++v) {
    row_of[v] < target.node_count ? bounds.add(target.rest[v]) : riders.push_back(target.rest[v]);
    target.outputs.push_back({row_of[v], 0});
  }
  target.diagonal = bounds.diagonal();
  target.pieces = {{.held = 1}};
  target.elements.positions.resize(target.node_count);
  for (std::size_t v = 0; v < row_of.size(); ++v) {
    if (row_of[v] < target.node_count) {
      target.elements.positions[row_of[v]] = (target.rest[v] - bounds.centre()) / target.diagonal;
    }
  }
  SparseBuilder rows(target.node_count);
  for (const auto& [t, weights] : embed(target.rest, tetrahedra, riders)) {
    for (std::size_t k = 0; k < weights.size(); ++k) rows.add(row_of[tetrahedra[t][k]], weights[k]);
    rows.end_row();
  }
  target.riders = std::move(rows).finish();
}

/// Such a surface is in other units or another place, or has the wrong volume.
Notes stray_notes(const Plan& plan, std::span<const Vec3> surface) {
  constexpr double kReach = 0.1;
  Bounds bounds;
  for (std::size_t v = 0; v < plan.painting.vertices; ++v) {
    if (plan.target.outputs[v].row < plan.target.node_count) bounds.add(plan.target.rest[v]);
  }
  bounds = bounds.grown(kReach * plan.target.diagonal);
  const auto outside = static_cast<std::size_t>(
      std::ranges::count_if(surface, [&](const Vec3& p) { return !bounds.contains(p); }));
  if (outside == 0) return {};
  return {fmt::format("{}: the surface has {} far outside it; are they in different units or places?",
                      plan.target_name, counted_vertices(outside))};
}

}  // namespace

std::shared_ptr<const Plan> make_solid_plan(const TetMesh& volume, const RigidityOptions& options,
                                            std::span<const Vec3> surface) {
  validate(volume);
  const std::string name = name_of(volume);
  check_options(options, name, volume.points.size());
  if (options.handles.empty()) fail("{}: there is no handle to move it by", name);
  if (options.rigidity_scale) {
    fail("{}: --rigidity-scale is for a surface; a volume resists bending by itself", name);
  }
  if (!std::ranges::all_of(surface, is_finite)) fail("{}: a vertex of its surface is NaN or infinite", name);
  std::vector<Tetrahedron> tetrahedra = volume.tetrahedra;
  const std::size_t flat =
      std::erase_if(tetrahedra, [&](const Tetrahedron& t) { return is_flat(volume.points, t); });
  if (tetrahedra.empty()) fail("{}: no tetrahedron has any volume", name);

  auto plan = std::make_shared<Plan>();
  plan->target_name = name;
  plan->options = options;
  plan->options.iterations = most_iterations(options);
  plan->options.local_iterations = 0;
  plan->options.rigidity = {};
  plan->source = make_source_tables(guide_mesh(), std::vector<Triangle>{{0, 1, 2}});
  plan->painting = {.vertices = volume.points.size(), .rigidities = options.rigidity.values().size()};
  kernels::TargetTables& target = plan->target;
  target.rigid = true;
  target.rest = volume.points;
  target.rest.insert(target.rest.end(), surface.begin(), surface.end());

  std::vector<Index> row_of = number_rows(tetrahedra, *plan);
  const std::vector<Index> place =
      positions_in(solving_order(graph_of<4>(target.free_count, tetrahedra.size(),
                                             [&](std::size_t t) { return rows_of(tetrahedra[t], row_of); }),
                                 options.solver));
  for (Index& row : row_of) row = row < place.size() ? place[row] : row;
  side_by_side([&] { compile_solids(tetrahedra, row_of, options.rigidity, *plan); },
               [&] { compile_points(tetrahedra, row_of, target); });
  check_held(*plan);
  factor(*plan, options.solver);
  plan->notes = stray_notes(*plan, surface);
  if (flat > 0) {
    plan->notes.push_back(remark(
        fmt::format("{}: left out {} with no volume", name, counted(flat, "tetrahedron", "tetrahedra"))));
  }
  return plan;
}

}  // namespace pliant::rigidity
