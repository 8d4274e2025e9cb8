#include "lattice/layout.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "mesh/bounds.hpp"

namespace pliant {
namespace {

constexpr std::string_view kAxisNames = "uvw";

Vec3 indices_of(std::size_t point, const LatticeSize& size) {
  const std::size_t row = point / size[0];
  const std::size_t slab = row / size[1];
  return {static_cast<double>(point % size[0]), static_cast<double>(row % size[1]),
          static_cast<double>(slab)};
}

}  // namespace

namespace lattice {

std::string to_string(const LatticeSize& size) {
  return fmt::format("{} × {} × {}", size[0], size[1], size[2]);
}

void check_size(const LatticeSize& size) {
  if (std::any_of(size.begin(), size.end(), [](Index n) { return n < 1 || n > kMaxLatticeSide; })) {
    fail("the lattice is {}, and the limits on a side are 1 and {}", to_string(size), kMaxLatticeSide);
  }
  if (LatticeLayout{size}.point_count() > kMaxControlPoints) {
    fail("the lattice is {}, past the limit of {} control points", to_string(size), kMaxControlPoints);
  }
}

void check_layout(const LatticeLayout& layout) {
  check_size(layout.size);
  for (int a = 0; a < 3; ++a) {
    const Index n = layout.size[a];
    const bool closed = layout.closed[a];
    if (layout.basis[a] == Basis::kBezier && n > kMaxBezierSide) {
      fail("the bezier axis {} has {} points, past the limit of {}; use bspline or piecewise-bezier",
           kAxisNames[a], n, kMaxBezierSide);
    }
    if (closed && (n < 3 || layout.basis[a] == Basis::kBezier)) {
      fail("the closed axis {} needs at least 3 points, and a basis other than bezier", kAxisNames[a]);
    }
    if (layout.basis[a] == Basis::kPiecewiseBezier && n % 3 != (closed ? 0 : 1)) {
      fail("the piecewise-bezier axis {} has {} points, and needs {}", kAxisNames[a], n,
           closed ? "3, 6, 9 or another multiple of 3, as it is closed" : "4, 7, 10 or another 3k + 1");
    }
  }
  if (!(layout.fade > 0 && layout.fade <= 100)) {
    fail("the fade is {}, and must lie above 0, up to 100", layout.fade);
  }
}

void check_points(std::span<const Vec3> points, const LatticeSize& size, std::string_view what) {
  if (const std::size_t wanted = LatticeLayout{size}.point_count(); points.size() != wanted) {
    fail("{} has {}, but a size of {} needs {}", what, counted(points.size(), "control point"),
         to_string(size), wanted);
  }
  const auto bad =
      std::find_if_not(points.begin(), points.end(), [](const Vec3& p) { return dot(p, p) < 1e150; });
  if (bad != points.end()) fail("control point {} of {} is NaN or far too large", bad - points.begin(), what);
}

std::optional<Affine> as_box(const LatticeSize& size, std::span<const Vec3> points) {
  const auto spacing = [&](int a, std::size_t stride) {
    return (points[(size[a] - 1) * stride] - points[0]) / std::max(size[a] - 1, 1U);
  };
  const Mat3 columns{spacing(0, 1), spacing(1, size[0]), spacing(2, std::size_t{size[0]} * size[1])};
  const Affine box{transpose(columns), points[0]};
  double tolerance = 1e-4 * diagonal(points);
  for (const Vec3& side : {size[0] * columns.x, size[1] * columns.y, size[2] * columns.z}) {
    if (side != Vec3{}) tolerance = std::min(tolerance, 1e-3 * norm(side));
  }
  for (std::size_t c = 0; c < points.size(); ++c) {
    if (norm(box(indices_of(c, size)) - points[c]) > tolerance) return {};
  }
  return box;
}

}  // namespace lattice

std::vector<Vec3> Tool::at(double amount) const {
  lattice::check_points(rest, layout.size, "the initial lattice");
  lattice::check_points(deformed, layout.size, "the final lattice");
  std::vector<Vec3> points = deformed;
  for (std::size_t c = 0; c < points.size(); ++c) {
    points[c] = rest[c] + amount * strength * (deformed[c] - rest[c]);
  }
  return points;
}

std::vector<Vec3> box_lattice(const LatticeSize& size, const Vec3& low, const Vec3& high) {
  lattice::check_size(size);
  std::vector<Vec3> points(LatticeLayout{size}.point_count());
  for (std::size_t c = 0; c < points.size(); ++c) {
    const Vec3 index = indices_of(c, size);
    for (int a = 0; a < 3; ++a) {
      points[c][a] = std::lerp(low[a], high[a], size[a] == 1 ? 0.5 : index[a] / (size[a] - 1));
    }
  }
  return points;
}

Affine fit_box(std::span<const Vec3> from, std::span<const Vec3> to, double margin) {
  Bounds source;
  Bounds target;
  source.add(from);
  target.add(to);
  if (!(target.diagonal() > 0 && margin > -0.5)) {
    fail("a box cannot be fitted to a single point, or with a margin of −0.5 or less");
  }
  Vec3 scale;
  for (int a = 0; a < 3; ++a) {
    const double side =
        target.size()[a] > 1e-3 * target.diagonal() ? target.size()[a] : 0.1 * target.diagonal();
    const double own = source.size()[a] > 0 ? source.size()[a] : source.diagonal();
    scale[a] = own > 0 ? (1 + 2 * margin) * side / own : 1;
  }
  const Mat3 linear{{scale.x, 0, 0}, {0, scale.y, 0}, {0, 0, scale.z}};
  return {linear, target.centre() - linear * source.centre()};
}

}  // namespace pliant
