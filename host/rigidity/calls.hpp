#pragma once

#include <string_view>

#include "rigidity/plan.hpp"

// What any workspace does before and after it solves one target's frames.

namespace pliant::rigidity {

/// These two throw `InputError` for the wrong shape.
void check_poses(const Plan& plan, ConstFrameView poses);
void check_handles(const Plan& plan, const Animation& handles, std::size_t frames);

/// Fills in the quality and the notes. `painted` says whether the frames had weights of their own.
void sum_up(const Plan& plan, ConstFrameView poses, ConstFrameView output, bool painted, SolveReport& report);

/// As `TransferWorkspace::pose_notes`, given what `onto_floor` says of the poses.
Notes pose_notes(const Plan& plan, ConstFrameView poses, std::string_view name = "the poses",
                 const Vec3& onto_floor = {});

}  // namespace pliant::rigidity
