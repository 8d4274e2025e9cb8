#include "lattice/spline.hpp"

#include <algorithm>
#include <cmath>

namespace pliant::lattice {
namespace {

double binomial(int n, int k) {
  double value = k < 0 || k > n ? 0 : 1;
  for (int i = 0; i < k; ++i) value *= (n - i) / (i + 1.0);
  return value;
}

double bernstein(int degree, int i, double t) {
  return i < 0 || i > degree ? 0 : binomial(degree, i) * std::pow(t, i) * std::pow(1 - t, degree - i);
}

}  // namespace

Spline::Powers Spline::powers_of(Basis basis, int degree) {
  if (basis == Basis::kLinear) return {{{0, 1, 0, 0}, {0, -1, 1, 0}}};
  if (basis == Basis::kBspline) {
    return {{{1.0 / 6, 4.0 / 6, 1.0 / 6, 0},
             {-0.5, 0, 0.5, 0},
             {0.5, -1, 0.5, 0},
             {-1.0 / 6, 0.5, -0.5, 1.0 / 6}}};
  }
  if (basis == Basis::kCardinal || basis == Basis::kCatmullRom) {
    const double s = basis == Basis::kCardinal ? 0.71 : 0.5;
    return {{{0, 1, 0, 0}, {-s, 0, s, 0}, {2 * s, s - 3, 3 - 2 * s, -s}, {-s, 2 - s, s - 2, s}}};
  }
  Powers powers{};
  for (int p = 0; p <= degree; ++p) {
    for (int i = 0; i <= p; ++i) {
      powers[p][i] = binomial(degree, p) * binomial(p, i) * ((p - i) % 2 == 0 ? 1 : -1);
    }
  }
  return powers;
}

Spline::Spline(const LatticeLayout& layout, int axis, bool curved)
    : size_(static_cast<int>(layout.size[axis])), closed_(layout.closed[axis]) {
  const Basis basis = size_ == 1 ? Basis::kBezier : layout.basis[axis];
  const bool bezier = basis == Basis::kBezier || basis == Basis::kPiecewiseBezier;
  const int last = closed_ ? size_ : size_ - 1;
  // The spacings that a span covers, and how far its first tap lies before it.
  const int length = basis == Basis::kBezier ? std::max(last, 1) : bezier ? 3 : 1;
  const int lead = bezier ? 0 : 1;
  const int count = std::max(last / length, 1);
  rate_ = 1.0 / length;
  if (length > 3) degree_ = length;
  const int entry_count = closed_       ? size_ + 1 + 2 * lead
                          : degree_ > 0 ? (size_ + 3) / 4 * 4
                                        : std::max(size_, 4);
  for (int e = 0; e < entry_count; ++e) {
    entries_.push_back(closed_ ? (e - lead + size_) % size_ : e < size_ ? e : kNoIndex);
  }
  // Blender clamps the taps of a box, so that the motion is constant from one spacing outside it. Where
  // outside points are kept, a point on a face takes its normal from the inside.
  const bool clamped = !curved && !bezier && layout.outside != Outside::kKeep;
  if (clamped || layout.outside == Outside::kExtend) {
    lowest_ = -lead;
    highest_ = last + lead;
  }
  if (degree_ > 0) return;

  const Powers powers = powers_of(basis, std::min(length, last));
  for (int s = -1; s <= count; ++s) {
    spans_.push_back(closed_ ? Span{powers, (s + count) % count * length}
                             : folded(powers, s * length - lead, curved));
  }
  if (closed_ || clamped) return;
  spans_.front() = tangent(spans_[1], 0);
  spans_.back() = tangent(spans_[count], 1);
}

/// A tap past an end goes to that end's point; or, as a ghost, lies in line with the last two.
Spline::Span Spline::folded(const Powers& powers, int first_point, bool ghosts) const {
  Span span{{}, std::clamp(first_point, 0, std::max(size_ - 4, 0))};
  for (int k = 0; k < 4; ++k) {
    const int end = std::clamp(first_point + k, 0, size_ - 1);
    const int beyond = ghosts ? first_point + k - end : 0;
    for (int p = 0; p < 4; ++p) {
      span.powers[p][end - span.first_tap] += (1 + std::abs(beyond)) * powers[p][k];
      if (beyond != 0) {
        span.powers[p][end + (beyond < 0 ? 1 : -1) - span.first_tap] -= std::abs(beyond) * powers[p][k];
      }
    }
  }
  return span;
}

/// The straight span that ends at a span's start (t = 0), or starts at its end (t = 1).
Spline::Span Spline::tangent(const Span& span, double t) {
  const auto& [c0, c1, c2, c3] = span.powers;
  Span line{{}, span.first_tap};
  for (int k = 0; k < 4; ++k) {
    line.powers[1][k] = c1[k] + t * (2 * c2[k] + 3 * c3[k]);
    line.powers[0][k] = c0[k] + t * (c1[k] + c2[k] + c3[k]) - (1 - t) * line.powers[1][k];
  }
  return line;
}

std::vector<Spline::Tap> Spline::taps(double u) const {
  const double x = std::clamp(u, lowest_, highest_) * rate_;
  std::vector<Tap> taps;
  if (degree_ > 0) {
    const double t = std::clamp(x, 0.0, 1.0);
    for (int i = 0; i <= degree_; ++i) {
      const double slope = degree_ * (bernstein(degree_ - 1, i - 1, t) - bernstein(degree_ - 1, i, t));
      taps.push_back({entries_[i], bernstein(degree_, i, t) + (x - t) * slope});
    }
    return taps;
  }
  const double index = std::clamp(std::floor(x), -1.0, static_cast<double>(spans_.size() - 2));
  const double t = x - index;
  const auto& [c, first_tap] = spans_[static_cast<std::size_t>(index + 1)];
  for (int k = 0; k < 4 && entries_[first_tap + k] != kNoIndex; ++k) {
    taps.push_back({entries_[first_tap + k], c[0][k] + t * (c[1][k] + t * (c[2][k] + t * c[3][k]))});
  }
  return taps;
}

kernels::fast::Axis Spline::compile(const kernels::LatticeAxis& limits, int stride,
                                    std::vector<kernels::fast::Span>& spans) const {
  const auto narrow = [](double value) { return static_cast<float>(value); };
  const auto first = static_cast<int>(spans.size());
  const int blocks = degree_ / 4 + 1;
  for (int block = 0; degree_ > 0 && block < blocks; ++block) {
    kernels::fast::Span& span = spans.emplace_back();
    for (int k = 0; k < 4; ++k) span.powers[0][k] = narrow(binomial(degree_, 4 * block + k));
  }
  for (const auto& [powers, first_tap] : spans_) {
    kernels::fast::Span& span = spans.emplace_back();
    span.first_tap = first_tap;
    for (int p = 0; p < 4; ++p) {
      std::transform(powers[p].begin(), powers[p].end(), span.powers[p].begin(), narrow);
    }
  }
  return {.last = narrow(limits.last),
          .slack = narrow(limits.slack),
          .margin = narrow(limits.margin),
          .lowest = narrow(lowest_),
          .highest = narrow(highest_),
          .rate = narrow(rate_),
          .first_span = degree_ > 0 ? first : first + 1,
          .span_count = static_cast<int>(spans_.size()) - 2,
          .degree = degree_,
          .blocks = blocks,
          .stride = stride,
          .closed = closed_};
}

}  // namespace pliant::lattice
