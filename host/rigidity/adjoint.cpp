// A converged solve has no force on its free nodes: r(u, θ) = 0. So with (−∂r/∂u)ᵀ·λ = the seeds of those
// nodes, the gradient by any θ is λᵀ·∂r/∂θ. That system is solved by the solve's own iteration, whose matrix
// is −∂r/∂u with the rotations held still. The frame's travel is left out: it is added to all of the result
// and taken from all of the input, which cancels.

#include "rigidity/adjoint.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "interrupt.hpp"
#include "linear/sparse_builder.hpp"
#include "rigidity/iteration.hpp"

namespace pliant::rigidity {
namespace {

using kernels::Product;
using kernels::SparseMatrix;

/// A sum over a piece is taken in runs of this many vertices, which keeps it accurate and parallel.
constexpr std::size_t kRun = 128;

/// `fill(row, builder)` adds each row's entries.
template <class Fill>
SparseMatrix matrix_of(std::size_t rows, std::size_t columns, const Fill& fill) {
  SparseBuilder builder(columns);
  for (std::size_t row = 0; row < rows; ++row) {
    fill(row, builder);
    builder.end_row();
  }
  return std::move(builder).finish();
}

/// From the pulls on some triangles to their corners.
template <class Corners>
SparseMatrix gathering(std::size_t count, std::size_t rows, const Corners& corners_of) {
  return transpose(matrix_of(2 * count, rows, [&](std::size_t edge, SparseBuilder& row) {
    const Triangle corners = corners_of(edge / 2);
    row.add(corners[0], -1);
    row.add(corners[1 + edge % 2], 1);
  }));
}

}  // namespace

Adjoint::Adjoint(const Plan& plan, bool weights)
    : plan_(plan), weights_(weights && plan.painting.has_values()) {
  if (!plan.why_no_gradient.empty()) fail("{}: {}", plan.target_name, plan.why_no_gradient);
  compile_outputs();
  compile_source();
  if (!weights_) return;
  tables_.array_rows[kernels::kWeightSeeds] = static_cast<Index>(2 * plan.target.elements.count());
  if (!plan.painting.drifts.empty()) compile_drifts();
}

Index Adjoint::add_array(std::size_t rows) {
  tables_.array_rows.push_back(static_cast<Index>(rows));
  return static_cast<Index>(tables_.array_rows.size() - 1);
}

Product Adjoint::product(SparseMatrix matrix, Index x, Index y, bool accumulate) {
  if (y == kNoIndex) y = add_array(matrix.row_count());
  tables_.matrices.push_back(std::move(matrix));
  return {static_cast<Index>(tables_.matrices.size() - 1), x, y, accumulate};
}

void Adjoint::compile_outputs() {
  using namespace kernels;
  const TargetTables& target = plan_.target;
  const std::size_t vertices = target.outputs.size();
  const std::size_t followers = target.followers.size();
  tables_.array_rows[kLoaded] = static_cast<Index>(vertices);
  tables_.array_rows[kSolved] = tables_.array_rows[kRowSeeds] = target.row_count();
  tables_.array_rows[kNodeSeeds] = target.node_count;
  tables_.array_rows[kFollowerPulls] = static_cast<Index>(2 * followers);

  std::vector<Index> run_of(vertices);
  std::vector<Index> piece_of_run;
  std::vector<std::pair<Index, std::size_t>> open(target.pieces.size(), {0, kRun});
  for (std::size_t v = 0; v < vertices; ++v) {
    auto& [run, size] = open[target.outputs[v].piece];
    if (size == kRun) {
      open[target.outputs[v].piece] = {static_cast<Index>(piece_of_run.size()), 0};
      piece_of_run.push_back(target.outputs[v].piece);
    }
    run_of[v] = run;
    ++size;
  }
  const SparseMatrix runs = matrix_of(vertices, piece_of_run.size(),
                                      [&](std::size_t v, SparseBuilder& row) { row.add(run_of[v], 1); });
  const SparseMatrix moved_by =
      matrix_of(piece_of_run.size(), target.pieces.size(), [&](std::size_t run, SparseBuilder& row) {
        for (Index p = piece_of_run[run]; p != kNoIndex; p = target.pieces[p].parent) row.add(p, 1);
      });
  placed_ = transpose(
      matrix_of(target.pieces.size(), target.from_target.row_count(), [&](std::size_t p, SparseBuilder& row) {
        for (Index r = target.pieces[p].first_row; r < target.pieces[p].end_row; ++r) row.add(r, 1);
      }));
  to_rows_.push_back(product(transpose(runs), kLoaded, kNoIndex));
  to_rows_.push_back(product(transpose(moved_by), to_rows_.back().y, kNoIndex));
  piece_seeds_ = to_rows_.back().y;
  const auto output = [&](std::size_t v, SparseBuilder& row) { row.add(target.outputs[v].row, 1); };
  to_rows_.push_back(product(transpose(matrix_of(vertices, target.row_count(), output)), kLoaded, kRowSeeds));
  to_rows_.push_back(
      product(multiply(transpose(target.from_target), placed_), piece_seeds_, kRowSeeds, true));

  const auto anchor = [&](std::size_t r, SparseBuilder& row) {
    if (r < target.first_rider()) {
      return row.add(
          r < target.node_count ? static_cast<Index>(r) : target.followers[r - target.node_count].anchor, 1);
    }
    const SparseMatrix& riders = target.riders;
    for (Index k = riders.offsets[r - target.first_rider()]; k < riders.offsets[r + 1 - target.first_rider()];
         ++k) {
      row.add(riders.columns[k], riders.values[k]);
    }
  };
  const auto frame = [&](std::size_t f) { return target.followers[f].frame.nodes; };
  to_nodes_ = {
      product(transpose(matrix_of(target.row_count(), target.node_count, anchor)), kRowSeeds, kNodeSeeds),
      product(gathering(followers, target.node_count, frame), kFollowerPulls, kNodeSeeds, true)};
  const auto handle = [&](std::size_t h, SparseBuilder& row) {
    row.add(target.free_count + static_cast<Index>(h), 1);
  };
  to_handles_ = product(matrix_of(target.handle_count, target.node_count, handle), kForces, kNoIndex);
}

void Adjoint::compile_source() {
  using namespace kernels;
  const TargetTables& target = plan_.target;
  const SourceTables& source = plan_.source;
  const Index rows = source.field_rows();
  tables_.array_rows[kFieldSeeds] = rows;
  tables_.array_rows[kFacePulls] = static_cast<Index>(2 * source.faces.size());
  if (!plan_.is_driven) return;

  // Each has a row for each column of each element's gradient. Differences are taken first, for the floats.
  const std::size_t columns = 2 * target.elements.size();
  const auto pulled = [&](std::size_t c, SparseBuilder& row) {
    const Element element = target.elements[c / 2];
    const auto& [nodes, tangents, g11, g12, g22] = element.rest;
    const auto [second, third] = c % 2 == 0 ? std::pair{g11, 0.0} : std::pair{g12, g22};
    row.add(nodes[0], -element.animation * (second + third));
    row.add(nodes[1], element.animation * second);
    if (third != 0) row.add(nodes[2], element.animation * third);
  };
  const auto goal = [&](std::size_t c, SparseBuilder& row) {
    for (Index k = target.term_offsets[c / 2]; k < target.term_offsets[c / 2 + 1]; ++k) {
      const auto [vertices, normal, coefficients] =
          target.term(source, c / 2, k, target.elements.rest(c / 2).tangents);
      const Vec3& share = coefficients[c % 2];
      row.add(vertices[0], -share.x - share.y);
      row.add(vertices[1], share.x);
      row.add(vertices[2], share.y);
      row.add(normal, share.z);
    }
  };
  const auto carried = [&](std::size_t r, SparseBuilder& row) {
    if (r < target.node_count || target.followers[r - target.node_count].gain == 0) return;
    const Follower& follower = target.followers[r - target.node_count];
    row.add(follower.source, follower.gain);
    row.add(follower.source_anchor, -follower.gain);
  };
  to_field_.push_back(product(matrix_of(columns, target.node_count, pulled), kU, kNoIndex));
  to_field_.push_back(product(transpose(matrix_of(columns, rows, goal)), to_field_.back().y, kFieldSeeds));
  to_field_.push_back(
      product(multiply(transpose(target.from_source), placed_), piece_seeds_, kFieldSeeds, true));
  to_field_.push_back(
      product(transpose(matrix_of(target.row_count(), rows, carried)), kRowSeeds, kFieldSeeds, true));
  const auto corners = [&](std::size_t f) { return source.faces[f]; };
  to_poses_ =
      product(gathering(source.faces.size(), source.rest.size(), corners), kFacePulls, kFieldSeeds, true);
}

void Adjoint::compile_drifts() {
  const Painting& painting = plan_.painting;
  const auto piece = [&](std::size_t d, SparseBuilder& row) { row.add(painting.drifts[d].piece, 1); };
  to_drifts_.push_back(product(painting.from_source, kernels::kField, kNoIndex));
  to_drifts_.push_back(product(painting.from_target, kernels::kSolved, to_drifts_[0].y, true));
  to_drifts_.push_back(
      product(matrix_of(painting.drifts.size(), plan_.target.pieces.size(), piece), piece_seeds_, kNoIndex));
}

std::size_t Adjoint::frame_bytes() const {
  const std::size_t rows = std::reduce(tables_.array_rows.begin(), tables_.array_rows.end(), std::size_t{0});
  const auto passes = static_cast<std::size_t>(plan_.options.local_iterations);
  return 12 * rows + 16 * (2 * passes + 9) * plan_.target.elements.size() +
         sizeof(Vec3) * (plan_.source.rest.size() + plan_.target.rest.size());
}

TableSeeds Adjoint::no_seeds() const {
  return {std::vector<Vec3>(tables_.array_rows[kernels::kWeightSeeds]),
          std::vector<Vec3>(weights_ ? plan_.painting.drifts.size() : 0)};
}

std::size_t Adjoint::apply(kernels::RigidityKernels& batch, kernels::AdjointKernels& kernels,
                           const Pullback& work, std::span<FrameReport> reports) const {
  const kernels::TargetTables& target = plan_.target;
  const auto run = [&](std::span<const Product> products) {
    for (const Product& each : products) kernels.multiply(each);
  };
  kernels.keep(target.rigid ? plan_.options.local_iterations : 0);
  kernels.load(kernels::points_of(work.cotangent), reports.size(),
               target.diagonal * transpose(target.orientation), false);
  run(to_rows_);
  kernels.pull_followers();
  run(to_nodes_);
  kernels.begin();
  iterate_adjoint(plan_, batch, [&] { kernels.pull(false); }, reports);
  kernels.end();

  const bool weights = weights_ && work.weights != nullptr;
  if (weights || work.handles.points() > 0) kernels.pull(weights);
  if (work.handles.points() > 0) {
    kernels.multiply(to_handles_);
    kernels.store(to_handles_.y, target.handle_count, (1 / target.diagonal) * target.orientation,
                  kernels::points_of(work.handles));
  }
  if (work.poses.points() > 0) {
    run(to_field_);
    kernels.pull_normals();
    kernels.multiply(to_poses_);
    kernels.store(kernels::kFieldSeeds, plan_.source.rest.size(), (1 / plan_.source.diagonal) * Mat3{},
                  kernels::points_of(work.poses));
  }
  if (weights) {
    if (work.own_seeds.points() > 0) {
      kernels.store(kernels::kWeightSeeds, work.own_seeds.vertices, Mat3{},
                    kernels::points_of(work.own_seeds));
    } else {
      kernels.sum_frames(kernels::kWeightSeeds, kNoIndex, work.weights->elements);
    }
    run(to_drifts_);
    if (!to_drifts_.empty()) {
      kernels.sum_frames(to_drifts_.front().y, to_drifts_.back().y, work.weights->drifts);
    }
  }
  return first_not_finite(batch, reports.size());
}

}  // namespace pliant::rigidity
