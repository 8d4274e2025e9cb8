#pragma once

#include <memory>

#include "pliant/tet_mesh.hpp"
#include "rigidity/plan.hpp"

namespace pliant::rigidity {

/// The plans of an `Arap`, which only its handles move.
std::shared_ptr<const Plan> make_arap_plan(const Mesh& mesh, const RigidityOptions& options,
                                           const SeamHints& seams);
std::shared_ptr<const Plan> make_solid_plan(const TetMesh& volume, const RigidityOptions& options,
                                            std::span<const Vec3> surface);

/// `kernels::kGuide`, which is their source.
Mesh guide_mesh();

/// What such a plan is solved from.
struct Guided {
  /// `held` is as in `Continuation`.
  Guided(const Plan& plan, ConstFrameView positions, std::span<const std::uint8_t> held, int device,
         CudaStream stream);

  /// On the host.
  Animation handles;
  Animation poses;
};

}  // namespace pliant::rigidity
