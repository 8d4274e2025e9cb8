#include "jobs/showing.hpp"

#include "core/fail.hpp"
#include "device/backend.hpp"
#include "io/fitting_sink.hpp"
#include "pliant/playback.hpp"

namespace pliant::jobs {
namespace {

/// About what a fit holds for each vertex: 64 sample frames at all levels, and a chunk of 256.
constexpr std::size_t kFitBytes = 13'000;

/// The moments have to outlive it.
skinning::Frames::Player player_of(const Playback& playback, std::span<const Showing::Moment> moments,
                                   const Execution& execution) {
  return [moments, player = std::make_shared<PlaybackWorkspace>(playback, execution)](std::size_t first,
                                                                                      FrameView frames) {
    for (std::size_t done = 0; done < frames.frames;) {
      const std::size_t clip = moments[first + done].first;
      std::vector<double> times;
      for (std::size_t f = done; f < frames.frames && moments[first + f].first == clip; ++f) {
        times.push_back(moments[first + f].second);
      }
      player->apply(clip, times, frames.slice(done, times.size()));
      done += times.size();
    }
  };
}

void fit_bones(const Showing& showing, Context& context) {
  const Playback playback(*showing.asset);
  const std::size_t count = showing.moments.size();
  const auto open = [&](const Execution& execution) -> skinning::Frames::Player {
    return [&, play = player_of(playback, showing.moments, execution)](std::size_t first, FrameView frames) {
      play(first, frames);
      // Single frames are only samples.
      if (frames.frames > 1) context.progress(first + frames.frames, count);
    };
  };
  // The fit chooses its own backend.
  Stages::Name stage{"fit bones", showing.output};
  const auto [notes, compaction] = context.stage(stage, [&] {
    io::FittedOutput fitted = io::write_played({showing.output, *showing.mesh, count, showing.options}, open);
    stage.backend = fitted.compaction.value().backend.value();
    return fitted;
  });
  context.ran_on(stage.backend);
  context.committed(notes, compaction, showing.output);
}

void stream_frames(const Showing& showing, Context& context) {
  constexpr std::size_t kChunkPoints = 1'000'000;
  const Playback playback(*showing.asset);
  const std::size_t count = showing.moments.size();
  const Execution execution = context.choose(playback.workload(count));
  AnimationWriter writer(showing.output, *showing.mesh, count, showing.options);
  context.stream(writer, count, kChunkPoints / showing.mesh->vertex_count() + 1,
                 player_of(playback, showing.moments, execution));
  context.commit(writer, showing.output);
}

bool is_fitted(const Showing& showing) { return io::can_fit_played(*showing.mesh, showing.options); }

/// How many of the first to write side by side. Frames keep all the threads busy by themselves. Much of a fit
/// is on one thread, so as many go together as the memory allows.
std::size_t company_of(std::span<const Showing> showings, std::size_t memory) {
  std::size_t count = 0;
  for (std::size_t bytes = 0; count < showings.size() && is_fitted(showings[count]); ++count) {
    bytes += kFitBytes * showings[count].mesh->vertex_count();
    if (bytes > memory) break;
  }
  return std::max<std::size_t>(count, 1);
}

}  // namespace

void write_showings(std::span<const Showing> showings, Context& context) {
  const Execution asked = context.options().execution();
  const std::size_t memory = Device({Backend::kCpu, asked.threads, asked.memory}).memory();
  while (!showings.empty()) {
    const std::size_t count = company_of(showings, memory);
    context.side_by_side(count, [&](std::size_t s) {
      const Showing& showing = showings[s];
      is_fitted(showing) ? fit_bones(showing, context) : stream_frames(showing, context);
      context.wrote(showing.output, showing.moments.size(), counted_vertices(showing.mesh->vertex_count()));
    });
    showings = showings.subspan(count);
  }
}

}  // namespace pliant::jobs
