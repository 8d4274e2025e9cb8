// Checks an initial lattice, and prepares its tables.

#include "pliant/lattice.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/fail.hpp"
#include "lattice/cells.hpp"
#include "lattice/layout.hpp"
#include "lattice/plan.hpp"
#include "lattice/spline.hpp"

namespace pliant {
namespace {

using kernels::LatticeTables;

[[noreturn]] void fail_flat() {
  fail(
      "the initial lattice is flat, so it holds no points; give it some thickness, or one point along that "
      "axis");
}

/// Gives each axis with one point a direction across the others.
Affine completed(const Affine& box, const LatticeSize& size) {
  const Mat3 columns = transpose(box.linear);
  std::array sides{columns.x, columns.y, columns.z};
  const double longest = std::max({norm(sides[0]), norm(sides[1]), norm(sides[2])});
  const double length = longest > 0 ? longest : 1;
  for (int a = 0; a < 3; ++a) {
    if (size[a] > 1) continue;
    for (Vec3 candidate : {Vec3{1, 0, 0}, Vec3{0, 1, 0}, Vec3{0, 0, 1}}) {
      const Vec3 first = normalized(sides[(a + 1) % 3]);
      const Vec3 second = normalized(sides[(a + 2) % 3] - dot(sides[(a + 2) % 3], first) * first);
      candidate -= dot(candidate, first) * first + dot(candidate, second) * second;
      if (norm(candidate) < 0.5) continue;
      sides[a] = length * normalized(candidate);
      break;
    }
  }
  const Mat3 frame{sides[0], sides[1], sides[2]};
  if (!(std::abs(determinant((1 / length) * frame)) > 1e-12)) fail_flat();
  return {transpose(frame), box.translation};
}

void place_box(LatticeTables& lattice, const Affine& box) {
  lattice.box = completed(box, lattice.layout.size);
  lattice.to_local = inverse(lattice.box);
  if (!is_invertible(lattice.box)) fail_flat();
  Mat3& rows = lattice.to_local.linear;
  const std::array each{&rows.x, &rows.y, &rows.z};
  for (int a = 0; a < 3; ++a) {
    if (lattice.layout.size[a] > 1) continue;
    *each[a] = {};
    lattice.to_local.translation[a] = 0;
  }
  lattice.cell_volume = 1;
}

/// Whether the points are well off every plane.
bool is_solid(std::span<const Vec3> points) {
  std::vector<Vec3> offsets(points.size());
  std::ranges::transform(points, offsets.begin(), [&](const Vec3& p) { return p - points[0]; });
  double longest = 0;
  for (int direction = 0; direction < 3; ++direction) {
    const Vec3 furthest = std::ranges::max(offsets, {}, [](const Vec3& p) { return dot(p, p); });
    longest = std::max(longest, norm(furthest));
    if (!(norm(furthest) > 1e-3 * longest)) return false;
    const Vec3 along = normalized(furthest);
    for (Vec3& p : offsets) p -= dot(p, along) * along;
  }
  return true;
}

void place_curved(LatticeTables& lattice, const Bounds& bounds) {
  const LatticeLayout& layout = lattice.layout;
  if (layout.outside == Outside::kExtend) {
    fail(
        "\"extend\" needs an evenly spaced box as its initial lattice, and this one is curved or uneven; use "
        "\"keep\" or \"fade\"");
  }
  if (std::find(layout.size.begin(), layout.size.end(), 1) != layout.size.end()) {
    fail("the initial lattice is curved or uneven, so it needs at least 2 points along each axis");
  }
  if (!(bounds.diagonal() > 1e-100)) fail_flat();
  lattice.to_local = {(1 / bounds.diagonal()) * Mat3{}, -bounds.centre() / bounds.diagonal()};
  lattice.cell_volume = lattice::mean_cell_volume(lattice);
  if (lattice.cell_volume == 0 && is_solid(lattice.rest)) {
    fail(
        "the initial lattice's control points are out of order, so it folds over itself; list them with u "
        "varying "
        "fastest, then v, then w, and not round each face");
  }
  if (lattice.cell_volume == 0) fail_flat();
  lattice::index_cells(lattice);
}

void compile(LatticeTables& lattice) {
  // An entry's control point is the sum of its three axes' shares.
  lattice.table_points = {0};
  Index stride = 1;
  for (int a = 0; a < 3; ++a) {
    const lattice::Spline spline(lattice.layout, a, lattice.curved);
    const std::vector<Index> inner = std::exchange(lattice.table_points, {});
    lattice.fast_axes[a] = spline.compile(lattice.axes[a], static_cast<int>(inner.size()), lattice.spans);
    for (const Index outer : spline.entries()) {
      for (const Index point : inner) {
        lattice.table_points.push_back(point == kNoIndex || outer == kNoIndex ? kNoIndex
                                                                              : point + outer * stride);
      }
    }
    stride *= lattice.layout.size[a];
  }
  if (!lattice.curved) return;
  for (const Index c : lattice.table_points) {
    lattice.rest_table.push_back(
        kernels::fast::padded(c == kNoIndex ? Vec3{} : lattice.to_local(lattice.rest[c])));
  }
}

std::shared_ptr<const lattice::Plan> prepare(const LatticeLayout& layout, std::span<const Vec3> rest) {
  lattice::check_layout(layout);
  lattice::check_points(rest, layout.size, "the initial lattice");
  const auto lattice = std::make_shared<lattice::Plan>();
  lattice->layout = layout;
  lattice->rest.assign(rest.begin(), rest.end());
  const std::optional<Affine> box = lattice::as_box(layout.size, rest);
  lattice->curved = !box || layout.curved || layout.closed != std::array<bool, 3>{};

  Bounds bounds;
  bounds.add(rest);
  // A point on a face is inside, even after it was stored as a float or with six decimals.
  const double rounding = std::min(1e-3, 2e-7 * norm(bounds.centre()) / std::max(bounds.diagonal(), 1e-300));
  for (int a = 0; a < 3; ++a) {
    const double last = layout.size[a] - (layout.closed[a] ? 0 : 1);
    const double margin = layout.outside == Outside::kExtend ? 1e30
                          : layout.outside == Outside::kFade ? layout.fade * last
                                                             : 0;
    lattice->axes[a] = {last, last * (rounding + (lattice->curved ? 1e-4 : 3e-6)),
                        layout.closed[a] ? 0 : margin};
  }
  lattice->curved ? place_curved(*lattice, bounds) : place_box(*lattice, *box);
  compile(*lattice);
  return lattice;
}

}  // namespace

Lattice::Lattice(const LatticeLayout& layout, std::span<const Vec3> rest) : plan_(prepare(layout, rest)) {}

Lattice::Lattice(const Tool& tool)
    : plan_(blaming(tool.name.empty() ? "the tool" : tool.name,
                    [&] { return prepare(tool.layout, tool.rest); })) {}

const LatticeLayout& Lattice::layout() const { return plan_->layout; }
std::span<const Vec3> Lattice::rest() const { return plan_->rest; }
bool Lattice::is_curved() const { return plan_->curved; }

Workload Lattice::workload(std::size_t points, std::size_t frames, bool moving) const {
  // From the table of floors in docs/kernels.md: 64 taps, and four Newton steps for each embedding.
  const auto count = static_cast<double>(points);
  const double bytes = (moving ? 24 : 12) * count;
  return {.frames = static_cast<double>(frames),
          .operations = (504 + (moving && is_curved() ? 4 * 1300 : 0)) * count,
          .bytes = bytes,
          .bus_bytes = bytes + 16 * static_cast<double>(rest().size()),
          .device_bytes = 128 << 20U};
}

Affine Lattice::fit(std::span<const Vec3> points) const {
  const Mat3 sides = transpose(plan_->box.linear);
  const Affine axes{transpose({normalized(sides.x), normalized(sides.y), normalized(sides.z)}), {}};
  const auto along_axes = [&](std::span<const Vec3> in) {
    std::vector<Vec3> out(in.size());
    std::transform(in.begin(), in.end(), out.begin(), inverse(axes));
    return out;
  };
  return axes * fit_box(along_axes(rest()), along_axes(points)) * inverse(axes);
}

std::vector<LatticeSize> Lattice::folded_cells(std::span<const Vec3> deformed) const {
  lattice::check_points(deformed, layout().size, "the final lattice");
  return lattice::folded_cells(*plan_, deformed);
}

}  // namespace pliant
