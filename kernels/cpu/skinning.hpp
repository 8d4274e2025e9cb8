#pragma once

#include <cstddef>
#include <span>

#include "shared/skinning.hpp"

namespace pliant::kernels::cpu {

/// One frame of a linear skin.
template <class Real>
struct SkinJob {
  std::span<const fast::Padded<Real>> points;
  const std::size_t* starts;
  const fast::Influence<Real>* influences;
  const fast::Columns<Real>* matrices;
  /// Added to each vertex.
  fast::Padded<Real> origin;
  /// Three numbers a vertex.
  Real* result;
};

void apply_skin(const SkinJob<float>& job);
void apply_skin(const SkinJob<double>& job);

}  // namespace pliant::kernels::cpu
