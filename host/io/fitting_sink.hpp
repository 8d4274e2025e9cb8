#pragma once

#include <memory>

#include "formats/formats.hpp"
#include "skin/frames.hpp"

namespace pliant::io {

/// The stage that fits bones and shapes to frames, as `request.options.compact` asks. It keeps the frames
/// until all have come, and hands the format the asset that it made of them.
///
/// Where `can_fit_played`, `open` may stand in for the frames, and the sink is ready to commit at once.
std::unique_ptr<FrameSink> fitting_sink(const SinkRequest& request, skinning::Frames::Opener open = {});

/// Whether the output is new bones alone, for which floats will do.
bool can_fit_played(const Mesh& mesh, const WriteOptions& options);

struct FittedOutput {
  /// As `AnimationWriter::commit` gives them.
  Notes notes;
  std::optional<Compaction> compaction;
};
/// Writes what an `AnimationWriter` would, from frames that are computed where the bones are fitted.
FittedOutput write_played(const SinkRequest& request, skinning::Frames::Opener open);

}  // namespace pliant::io
