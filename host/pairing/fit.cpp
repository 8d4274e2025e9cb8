#include "pairing/fit.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/parallel.hpp"
#include "core/point_index.hpp"
#include "elements.hpp"
#include "interrupt.hpp"
#include "linear/cholesky.hpp"
#include "linear/sparse_builder.hpp"

namespace pliant::pairing {
namespace {

// Smoothness has weight 1. The identity and closest-point terms are means over the surface, so that the
// balance does not depend on the mesh's resolution.
constexpr double kIdentityWeight = 10;
constexpr double kMarkerWeight = 1e8;
constexpr std::array kClosestPointWeights{1e4, 1e5, 1e6, 1e7};
/// Holds a piece with no marker to the nearest one that has some.
constexpr double kTetherWeight = 1e2;

/// A factorisation grows faster than its mesh, and more triangles than this do not make a better fit.
constexpr std::size_t kMostTriangles = 60'000;
constexpr std::size_t kCoarseTriangles = 40'000;

std::optional<CoarseSurface> coarse_if_fine(const Surface& surface) {
  if (surface.triangles.size() <= kMostTriangles) return {};
  return CoarseSurface(surface, kCoarseTriangles);
}

/// Adds one column of a triangle's change of gradient to the current row.
void add_gradient(SparseBuilder& rows, const Surface& surface, Index t, int axis, double weight) {
  Vec3 direction;
  direction[axis] = weight;
  const Corners corners = surface.corners(t);
  const Vec3 c = kernels::triangle_frame(corners.b - corners.a, corners.c - corners.a) * direction;
  rows.add(surface.triangles[t][0], -c.x - c.y);
  rows.add(surface.triangles[t][1], c.x);
  rows.add(surface.triangles[t][2], c.y);
  rows.add(static_cast<Index>(surface.positions.size()) + t, c.z);
}

void add_tethers(SparseBuilder& rows, const Surface& surface, std::span<const SurfaceFit::Pull> markers) {
  std::vector<char> marked(surface.piece_count);
  for (const SurfaceFit::Pull& marker : markers) marked[surface.piece_of[marker.node]] = 1;
  std::vector<Index> anchors;
  std::vector<Vec3> points;
  for (Index node = 0; node < surface.positions.size(); ++node) {
    if (marked[surface.piece_of[node]] == 0) continue;
    anchors.push_back(node);
    points.push_back(surface.positions[node]);
  }
  const PointIndex index(std::move(points));
  for (Index node = 0; node < surface.positions.size(); ++node) {
    if (std::exchange(marked[surface.piece_of[node]], 1) != 0) continue;
    rows.add(node, std::sqrt(kTetherWeight));
    rows.add(anchors[index.nearest(surface.positions[node])], -std::sqrt(kTetherWeight));
    rows.end_row();
  }
}

}  // namespace

SurfaceFit::SurfaceFit(const Surface& source, std::vector<Pull> markers)
    : coarse_(coarse_if_fine(source)),
      source_(coarse_ ? coarse_->surface : source),
      markers_(std::move(markers)) {
  for (auto& [node, goal] : markers_) {
    const Index own = std::exchange(node, coarse_ ? coarse_->node_near(node) : node);
    goal += source_.positions[node] - source.positions[own];
  }
  for (Index t = 0; t < source_.triangles.size(); ++t) area_ += source_.corners(t).area();
  const kernels::SparseMatrix energy = deformation_energy();
  const std::vector<Index> order = elimination_order(energy);
  matrix_ = permuted(energy, order);
  position_.resize(order.size());
  for (Index i = 0; i < order.size(); ++i) position_[order[i]] = i;
}

kernels::SparseMatrix SurfaceFit::deformation_energy() const {
  SparseBuilder rows(source_.positions.size() + source_.triangles.size());
  for (Index t = 0; t < source_.triangles.size(); ++t) {
    for (int axis = 0; axis < 3; ++axis) {
      add_gradient(rows, source_, t, axis, std::sqrt(kIdentityWeight * source_.corners(t).area() / area_));
      rows.end_row();
      for (const Index n : source_.neighbours[t]) {
        if (n == kNoIndex || n < t) continue;
        add_gradient(rows, source_, t, axis, 1);
        add_gradient(rows, source_, n, axis, -1);
        rows.end_row();
      }
    }
  }
  add_tethers(rows, source_, markers_);
  const kernels::SparseMatrix residuals = std::move(rows).finish();
  return multiply(transpose(residuals), residuals);
}

std::vector<Vec3> SurfaceFit::solve(std::vector<Spring> springs) const {
  for (const Pull& marker : markers_) springs.push_back({marker, kMarkerWeight});
  kernels::SparseMatrix matrix = matrix_;
  std::vector<Vec3> values(position_.size());
  for (const auto& [pull, weight] : springs) {
    const Index row = position_[pull.node];
    const auto columns = matrix.columns_of(row);
    const auto diagonal = std::lower_bound(columns.begin(), columns.end(), row) - columns.begin();
    matrix.values[matrix.offsets[row] + static_cast<std::size_t>(diagonal)] += weight;
    values[row] += weight * (pull.goal - source_.positions[pull.node]);
  }
  check_interrupt();
  solve_in_place(matrix, values);
  std::vector<Vec3> nodes = source_.positions;
  for (std::size_t node = 0; node < nodes.size(); ++node) nodes[node] += values[position_[node]];
  return nodes;
}

std::vector<Vec3> SurfaceFit::to_whole(std::vector<Vec3> nodes) const {
  return coarse_ ? coarse_->carry(nodes) : std::move(nodes);
}

std::vector<Vec3> SurfaceFit::fit_markers() const { return to_whole(solve({})); }

std::vector<Vec3> SurfaceFit::fit_closest_points(std::vector<Vec3> nodes, const Goals& goals) const {
  const auto in_whole = [&](Index node) { return coarse_ ? source_.vertex_of[node] : node; };
  // Coarse nodes keep their order, so none is overwritten before it is read.
  for (Index node = 0; node < source_.positions.size(); ++node) nodes[node] = nodes[in_whole(node)];
  nodes.resize(source_.positions.size());
  for (const double weight : kClosestPointWeights) {
    std::vector<Vec3> normals(nodes.size());
    std::vector<double> shares(nodes.size());
    for (Index t = 0; t < source_.triangles.size(); ++t) {
      const Vec3 normal = corners_of(nodes, source_.triangles[t]).area_vector();
      const double share = source_.corners(t).area() / (3 * area_);
      for (const Index node : source_.triangles[t]) {
        normals[node] += normal;
        shares[node] += share;
      }
    }
    std::vector<std::optional<Vec3>> found(nodes.size());
    share_each(nodes.size(),
               [&](Index node) { found[node] = goals(in_whole(node), nodes[node], normals[node]); });
    std::vector<Spring> springs;
    for (Index node = 0; node < nodes.size(); ++node) {
      if (const std::optional<Vec3>& goal = found[node]) {
        springs.push_back({{node, *goal}, weight * shares[node]});
      }
    }
    nodes = solve(std::move(springs));
  }
  return to_whole(std::move(nodes));
}

}  // namespace pliant::pairing
