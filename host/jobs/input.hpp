#pragma once

#include <memory>

#include "files/sequence.hpp"
#include "jobs/run.hpp"

namespace pliant::jobs {

/// The mesh that gives a job's input its faces, and its frames.
struct Input {
  template <class FileJob>
  Input(const FileJob& job, Context& context)
      : shared(context.mesh(job.mesh.empty() ? first_file(job.input).string() : job.mesh)),
        frames({job.input.begin(), job.input.end()}, read_options(job, job.blendshapes, mesh)) {
    context.note(mesh.notes);
    context.note(frames.notes());
    context.report("frames", frames.frame_count());
    context.report("vertices", frames.vertex_count());
  }

  static std::filesystem::path first_file(const Strings& inputs) {
    Notes ignored;
    return io::expand_sequences({inputs.begin(), inputs.end()}, ignored).front();
  }

  std::shared_ptr<const Mesh> shared;
  const Mesh& mesh = *shared;
  AnimationReader frames;
};

}  // namespace pliant::jobs
