#include "lattice/cells.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>

#include "lattice/spline.hpp"

namespace pliant::lattice {
namespace {

using kernels::LatticeTables;

/// A cell's volume at the thirds of each side, u fastest: enough to fix a cubic.
using Samples = std::array<Vec3, 64>;
constexpr std::array<int, 3> kSampleStrides{1, 4, 16};

/// A stretch of one axis, with the taps at its thirds.
struct Interval {
  double from;
  double to;
  std::array<std::vector<Spline::Tap>, 4> taps{};
};

struct Cell {
  Vec3 from;
  Vec3 to;
  Samples samples;
};

std::vector<Interval> intervals_of(const LatticeTables& lattice, int axis, bool with_margin) {
  const auto [last, slack, margin] = lattice.axes[axis];
  std::vector<Interval> intervals;
  for (int i = 0; i < std::max(last, 1.0); ++i) intervals.push_back({1.0 * i, i + 1.0});
  if (with_margin && margin > 0) {
    intervals.push_back({-margin, 0});
    intervals.push_back({last, last + margin});
  }
  const Spline spline(lattice.layout, axis, lattice.curved);
  for (auto& [from, to, taps] : intervals) {
    for (int k = 0; k < 4; ++k) taps[k] = spline.taps(std::lerp(from, to, k / 3.0));
  }
  return intervals;
}

/// Sums away one axis of `from`, which has `runs` runs of that axis with `inner` points at each step of it.
void sample_axis(const Interval& interval, std::span<const Vec3> from, std::size_t runs, std::size_t inner,
                 std::span<Vec3> to) {
  std::fill(to.begin(), to.end(), Vec3{});
  for (std::size_t sample = 0; sample < 4 * runs; ++sample) {
    const std::span<const Vec3> run = from.subspan(sample / 4 * (from.size() / runs));
    for (const auto& [point, weight] : interval.taps[sample % 4]) {
      for (std::size_t i = 0; i < inner; ++i) to[sample * inner + i] += weight * run[point * inner + i];
    }
  }
}

void for_each_cell(const LatticeTables& lattice, std::span<const Vec3> controls, bool with_margin,
                   const std::function<void(Cell&)>& visit) {
  const std::size_t nu = lattice.layout.size[0];
  const std::size_t nv = lattice.layout.size[1];
  const std::vector<Interval> along_u = intervals_of(lattice, 0, with_margin);
  const std::vector<Interval> along_v = intervals_of(lattice, 1, with_margin);
  std::vector<Vec3> slabs(4 * nu * nv);
  std::vector<Vec3> lines(16 * nu);
  for (const Interval& w : intervals_of(lattice, 2, with_margin)) {
    sample_axis(w, controls, 1, nu * nv, slabs);
    for (const Interval& v : along_v) {
      sample_axis(v, slabs, 4, nu, lines);
      for (const Interval& u : along_u) {
        Cell cell{{u.from, v.from, w.from}, {u.to, v.to, w.to}, {}};
        sample_axis(u, lines, 16, 1, cell.samples);
        visit(cell);
      }
    }
  }
}

/// Calls `visit` with the Jacobian's determinant at each sample.
template <class Visit>
void for_each_determinant(const Samples& s, Visit visit) {
  // The slopes, at each third, of the cubic through four values.
  constexpr std::array<std::array<double, 4>, 4> kSlopes{
      {{-5.5, 9, -4.5, 1}, {-1, -1.5, 3, -0.5}, {0.5, -3, 1.5, 1}, {-1, 4.5, -9, 5.5}}};
  for (int at = 0; at < 64; ++at) {
    const auto slope = [&](int stride) {
      const int third = at / stride % 4;
      Vec3 sum;
      for (int k = 0; k < 4; ++k) sum += kSlopes[third][k] * s[at + (k - third) * stride];
      return sum;
    };
    visit(determinant({slope(1), slope(4), slope(16)}));
  }
}

/// The box around the cubic's Bézier points, which holds the whole cell.
Bounds hull_of(Samples s) {
  for (const int stride : kSampleStrides) {
    for (int at = 0; at < 64; ++at) {
      if (at / stride % 4 != 0) continue;
      const std::array p{s[at], s[at + stride], s[at + 2 * stride], s[at + 3 * stride]};
      s[at + stride] = (-5 * p[0] + 18 * p[1] - 9 * p[2] + 2 * p[3]) / 6;
      s[at + 2 * stride] = (2 * p[0] - 9 * p[1] + 18 * p[2] - 5 * p[3]) / 6;
    }
  }
  Bounds box;
  box.add(s);
  // For the faces' slack, float rounding, and a Bézier axis above the third degree.
  const Vec3 pad = (0.01 * box.diagonal() + 1e-5) * Vec3{1, 1, 1};
  return {box.low - pad, box.high + pad};
}

std::vector<Vec3> in_local(const LatticeTables& lattice, std::span<const Vec3> points) {
  std::vector<Vec3> local(points.size());
  std::transform(points.begin(), points.end(), local.begin(), lattice.to_local);
  return local;
}

void fill_bins(LatticeTables& lattice, const Bounds& all) {
  // About eight bins for each cell, as near to cubes as the limit on a side allows.
  const Vec3 size = all.size();
  const double side = std::cbrt(size.x * size.y * size.z / (8.0 * static_cast<double>(lattice.cells.size())));
  kernels::LatticeBins& bins = lattice.bins;
  bins.low = kernels::fast::narrowed(all.low);
  for (int a = 0; a < 3; ++a) {
    bins.size[a] = static_cast<int>(std::clamp(size[a] / side, 1.0, 128.0));
    bins.per_unit[a] = static_cast<float>(bins.size[a] / size[a]);
  }
  const auto for_each_bin = [&](const kernels::LatticeCell& cell, auto visit) {
    const auto bin = [&](const kernels::fast::Float3& p, int a) {
      return std::clamp(static_cast<int>((p[a] - bins.low[a]) * bins.per_unit[a]), 0, bins.size[a] - 1);
    };
    for (int z = bin(cell.low, 2); z <= bin(cell.high, 2); ++z) {
      for (int y = bin(cell.low, 1); y <= bin(cell.high, 1); ++y) {
        for (int x = bin(cell.low, 0); x <= bin(cell.high, 0); ++x) {
          visit((z * bins.size[1] + y) * bins.size[0] + x);
        }
      }
    }
  };
  // In a tangled lattice every cell touches most bins, so those are merged until the lists are short.
  const auto entries = [&] {
    double sum = 0;
    for (const auto& [low, high, middle] : lattice.cells) {
      double touched = 1;
      for (int a = 0; a < 3; ++a) touched *= 1 + (high[a] - low[a]) * bins.per_unit[a];
      sum += touched;
    }
    return sum / static_cast<double>(lattice.cells.size());
  };
  while (entries() > 256) {
    for (int a = 0; a < 3; ++a) {
      bins.size[a] = (bins.size[a] + 1) / 2;
      bins.per_unit[a] = static_cast<float>(bins.size[a] / size[a]);
    }
  }

  std::vector<Index>& offsets = lattice.bin_offsets;
  offsets.assign(bins.size[0] * bins.size[1] * bins.size[2] + 1, 0);
  for (const kernels::LatticeCell& cell : lattice.cells) {
    for_each_bin(cell, [&](int bin) { ++offsets[bin + 1]; });
  }
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  std::vector<Index> next = offsets;
  lattice.bin_cells.resize(offsets.back());
  for (Index c = 0; c < lattice.cells.size(); ++c) {
    for_each_bin(lattice.cells[c], [&](int bin) { lattice.bin_cells[next[bin]++] = c; });
  }
}

}  // namespace

void index_cells(LatticeTables& lattice) {
  using kernels::fast::narrowed;
  Bounds all;
  std::vector<double> sizes;
  for_each_cell(lattice, in_local(lattice, lattice.rest), true, [&](const Cell& cell) {
    const Bounds box = hull_of(cell.samples);
    all.add(std::array{box.low, box.high});
    lattice.cells.push_back({narrowed(box.low), narrowed(box.high), narrowed(0.5 * (cell.from + cell.to))});
    std::array<double, 3> sides{};
    for (int a = 0; a < 3; ++a) sides[a] = 3 * norm(cell.samples[21 + kSampleStrides[a]] - cell.samples[21]);
    std::sort(sides.begin(), sides.end());
    sizes.push_back(sides[1]);
  });
  const auto middle = sizes.begin() + std::ssize(sizes) / 2;
  std::nth_element(sizes.begin(), middle, sizes.end());
  lattice.cell_size = std::max(*middle, 1e-3);
  fill_bins(lattice, all);
}

double mean_cell_volume(const LatticeTables& lattice) {
  double sum = 0;
  double cells = 0;
  for_each_cell(lattice, in_local(lattice, lattice.rest), false, [&](const Cell& cell) {
    for_each_determinant(cell.samples, [&](double volume) { sum += volume / 64; });
    ++cells;
  });
  return std::abs(sum) > 1e-7 ? sum / cells : 0;
}

std::vector<LatticeSize> folded_cells(const LatticeTables& lattice, std::span<const Vec3> deformed) {
  // A box's clamped taps give only the motion; a curved lattice's give the volume itself.
  const Affine to_local = lattice.curved ? lattice.to_local : inverse(lattice.box);
  std::vector<Vec3> controls(deformed.size());
  for (std::size_t c = 0; c < controls.size(); ++c) {
    controls[c] = lattice.curved ? to_local(deformed[c]) : to_local.linear * (deformed[c] - lattice.rest[c]);
  }

  std::vector<LatticeSize> folded;
  for_each_cell(lattice, controls, false, [&](Cell& cell) {
    for (int at = 0; at < 64 && !lattice.curved; ++at) {
      const std::array<int, 3> thirds{at % 4, at / 4 % 4, at / 16};
      for (int a = 0; a < 3; ++a) cell.samples[at][a] += thirds[a] / 3.0;
    }
    bool inverted = false;
    for_each_determinant(cell.samples,
                         [&](double volume) { inverted = inverted || volume / lattice.cell_volume < -1e-3; });
    if (inverted) {
      folded.push_back({static_cast<Index>(cell.from.x), static_cast<Index>(cell.from.y),
                        static_cast<Index>(cell.from.z)});
    }
  });
  return folded;
}

double cells_across(const LatticeTables& lattice, const Bounds& box) {
  double longest = 0;
  for (int a = 0; a < 3; ++a) {
    const kernels::LatticeBins& bins = lattice.bins;
    const auto [last, slack, margin] = lattice.axes[a];
    // Past one spacing outside, an extended lattice changes no more along that axis.
    const bool extended = lattice.layout.outside == Outside::kExtend;
    const double low = lattice.curved ? bins.low[a] : extended ? -1 : -margin - slack;
    const double high =
        lattice.curved ? low + bins.size[a] / static_cast<double>(bins.per_unit[a]) : last - low;
    if (box.high[a] >= low && box.low[a] <= high) {
      longest = std::max(longest, box.size()[a]);
    } else if (!extended) {
      return 0;
    }
  }
  return lattice.curved ? longest / lattice.cell_size : longest;
}

}  // namespace pliant::lattice
