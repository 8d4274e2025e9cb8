#pragma once

#include <memory>

#include "cpu/single.hpp"

namespace pliant::kernels::cpu {

/// The loops over a volume's tetrahedra. A rotation is found where it is used, so none is kept: `start` and
/// `fit` only say whether it is the guide's.
class SolidLoops : public ElementLoops {
 public:
  virtual void energy(const float* u, float* sums) const = 0;
  /// Adds the derivative of the forces at `solved`, along `adjoint`.
  virtual void pull(const float* solved, const float* adjoint, float* forces) = 0;
  /// Fills `kWeightSeeds`.
  virtual void seed_weights(const float* solved, const float* adjoint, float* seeds) const = 0;
};

/// `painted` may be null. The arguments have to outlive the result.
std::unique_ptr<SolidLoops> solid_loops(const TargetTables& tables, std::span<const fast::Solid> solids,
                                        const Simd& simd, const float* painted);

}  // namespace pliant::kernels::cpu
