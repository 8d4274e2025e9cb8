#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "jobs/context.hpp"
#include "jobs/names.hpp"
#include "jobs/tables.hpp"

namespace pliant::jobs {

/// Checks a job and carries it out. Under `Backend::kAuto`, one whose GPU fails starts again on the CPU.
Outcome run(const Job& job, Workbench& workbench, const Observer& observer);

// The work of each job. Its options have been checked, and none of its outputs is among its inputs.
void execute(const TransferJob& job, Context& context);
void execute(const RigJob& job, Context& context);
void execute(const CorrespondJob& job, Context& context);
void execute(const MarkersJob& job, Context& context);
void execute(const ArapJob& job, Context& context);
void execute(const DeformJob& job, Context& context);
void execute(const ToolJob& job, Context& context);
void execute(const SceneJob& job, Context& context);
void execute(const MorphJob& job, Context& context);
void execute(const CreatureJob& job, Context& context);
void execute(const RouteJob& job, Context& context);
void execute(const PlayJob& job, Context& context);
void execute(const ConvertJob& job, Context& context);
void execute(const InfoJob& job, Context& context);
void execute(const PreviewJob& job, Context& context);

/// About what a plan with a factor takes for each vertex.
inline constexpr std::size_t kPlanBytes = 2000;

/// How a job reads the frames of `rest`.
template <class ReadingJob>
ReadOptions read_options(const ReadingJob& job, bool blendshapes, const Mesh& rest) {
  return {job.common.fps, "", blendshapes, &rest, job.turn_poses, job.clip, job.common.execution()};
}

/// The frame rate, clips and blendshape names that go from `input` to the file `output`. The blendshapes in
/// the file of `keeping`, if that is given, go with them.
WriteOptions write_options(const AnimationReader& input, bool blendshapes, const std::string& output,
                           const Mesh* keeping, Context& context);

/// Writes an asset in the units and with the options that the job has.
void write_rigged(const std::string& output, Asset& asset, Context& context);
/// Says and reports what an output got.
void sum_up(const Asset& asset, const std::string& output, Context& context);

/// Writes meshes whose faces differ from frame to frame, with their notes, progress and a summary.
void write_changing_faces(const std::string& path, std::size_t frames,
                          const std::function<Mesh(std::size_t)>& mesh_at, Context& context);

}  // namespace pliant::jobs
