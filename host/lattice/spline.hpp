#pragma once

#include <array>
#include <vector>

#include "lattice_tables.hpp"

namespace pliant::lattice {

/// One axis of a lattice as polynomial spans, with its border rule folded into them.
class Spline {
 public:
  Spline(const LatticeLayout& layout, int axis, bool curved);

  struct Tap {
    Index point;
    double weight;
  };
  [[nodiscard]] std::vector<Tap> taps(double u) const;

  /// For each entry of a fast table along this axis, its control point or `kNoIndex`.
  [[nodiscard]] const std::vector<Index>& entries() const { return entries_; }
  /// Appends this axis's spans in float, and says how to read them.
  kernels::fast::Axis compile(const kernels::LatticeAxis& limits, int stride,
                              std::vector<kernels::fast::Span>& spans) const;

 private:
  /// Row p holds each of four taps' coefficient of tᵖ.
  using Powers = std::array<std::array<double, 4>, 4>;
  struct Span {
    Powers powers{};
    int first_tap = 0;
  };

  static Powers powers_of(Basis basis, int degree);
  [[nodiscard]] Span folded(const Powers& powers, int first_point, bool ghosts) const;
  static Span tangent(const Span& span, double t);

  int size_;
  double rate_ = 1;
  double lowest_ = -1e30;
  double highest_ = 1e30;
  /// Above 0 for a Bézier axis too long for one span.
  int degree_ = 0;
  bool closed_;
  /// With one before the first point, and one after the last.
  std::vector<Span> spans_;
  std::vector<Index> entries_;
};

}  // namespace pliant::lattice
