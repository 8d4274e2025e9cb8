// Sheets, films and pictures of maps.

#include <optional>

#include "core/fail.hpp"
#include "core/progress.hpp"
#include "io/formats.hpp"
#include "io/input_file.hpp"
#include "jobs/input.hpp"
#include "preview/film.hpp"
#include "rigidity/map.hpp"

namespace pliant::jobs {
namespace {

void draw_map(const PreviewJob& job, Context& context) {
  if (job.input.size() != 1 || io::find_format(job.input[0]) != nullptr) {
    fail("{}: with --source and --target, the input is one map that pliant correspond wrote",
         job.input.back());
  }
  const Correspondence map = read_map(job.input[0]);
  const std::shared_ptr<const Mesh> source = context.mesh(job.source);
  const std::shared_ptr<const Mesh> target = context.mesh(job.target);
  rigidity::check_map(job.input[0], map, *source, *target);
  PreviewOptions options = job.view;
  options.labels = {"source", "target"};
  write_map_preview(job.output, *source, *target, map, options);
  context.report("triangles", map.target_triangles.size());
  context.report("matched", map.matched_count());
  context.say(fmt::format("wrote {}: {} of the target's {} are matched", job.output, map.matched_count(),
                          counted(map.target_triangles.size(), "triangle")));
}

/// Reads any frame, by starting again where one lies behind.
class Rewinder {
 public:
  Rewinder(const PreviewJob& job, Input& input) : job_(job), input_(input) {
    Notes ignored;
    files_ = io::expand_sequences({job.input.begin(), job.input.end()}, ignored);
    if (input.mesh.colors.empty() || !job.mesh.empty() || files_.size() != input.frames.frame_count()) {
      files_.clear();
    }
  }

  PreviewFrame operator()(std::size_t frame) {
    AnimationReader& reader = input_.frames;
    if (frame + reader.frames_left() < reader.frame_count()) {
      reader = AnimationReader({job_.input.begin(), job_.input.end()},
                               read_options(job_, job_.blendshapes, input_.mesh));
    }
    reader.skip(frame + reader.frames_left() - reader.frame_count());
    const Animation one = reader.read(1);
    PreviewFrame result{{one.positions().begin(), one.positions().end()}};
    if (files_.size() > 1) result.colors = read_mesh(files_[frame]).colors;
    if (result.colors == input_.mesh.colors || result.colors.size() != result.positions.size()) {
      result.colors = {};
    }
    return result;
  }

 private:
  const PreviewJob& job_;
  Input& input_;
  /// Where each frame is a file with colours, which may change.
  std::vector<std::filesystem::path> files_;
};

}  // namespace

void carry_out(const PreviewJob& job, Context& context) {
  if (!job.source.empty()) return draw_map(job, context);
  if (const std::string extension = io::extension_of(job.input[0]);
      extension == ".map" || extension == ".json") {
    fail("{}: to draw a map, give its meshes with --source and --target", job.input[0]);
  }
  Input input(job, context);
  const bool film = preview::is_film(job.output);
  const std::size_t available = input.frames.frame_count();
  const std::size_t count = std::min(film ? job.film_frames : job.frames, available);
  const auto shown = [&](std::size_t tile) {
    return count == 1 ? 0 : (tile * (available - 1) + (count - 1) / 2) / (count - 1);
  };
  if (film && job.frames != PreviewJob().frames) fail("--frames is for a sheet; a film has --film-frames");

  PreviewOptions options = job.view;
  options.fps = job.common.fps.value_or(input.frames.fps().value_or(kDefaultFps)) *
                static_cast<double>(count) / static_cast<double>(available);
  options.start_frame = job.common.start_frame;
  options.labels.clear();
  const bool named = input.frames.is_blendshapes() || (job.input.size() == available && available > 1);
  const Strings names = named ? input.frames.frame_names() : Strings();
  for (std::size_t tile = 0; job.numbers.value_or(!film && available > 1) && tile < count; ++tile) {
    options.labels.push_back(named ? names[shown(tile)] : std::to_string(shown(tile)));
  }
  if (!job.handles.empty()) options.handles = read_handles(job.handles, input.mesh).vertices();
  const std::optional<Tool> tool = job.tool.empty() ? std::nullopt : std::optional(read_tool(job.tool));
  if (tool) options.lattice = tool->layout;

  Rewinder read(job, input);
  const auto frame_at = [&](std::size_t tile) {
    PreviewFrame frame = read(shown(tile));
    if (tool) frame.lattice = tool->at(progress_of(shown(tile), 1, available)[0]);
    return frame;
  };
  context.note(write_preview(job.output, input.mesh, count, frame_at, options));
  context.say(fmt::format("wrote {}: {} of {}", job.output, count, counted(available, "frame")));
}

}  // namespace pliant::jobs
