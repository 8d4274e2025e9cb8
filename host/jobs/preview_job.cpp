// Sheets, films and pictures of maps.

#include <algorithm>
#include <deque>
#include <optional>

#include "core/fail.hpp"
#include "core/progress.hpp"
#include "files/input_file.hpp"
#include "files/text.hpp"
#include "formats/formats.hpp"
#include "jobs/input.hpp"
#include "pairing/map.hpp"
#include "preview/aim.hpp"
#include "preview/film.hpp"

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
  pairing::check_map(job.input[0], map, *source, *target);
  PreviewOptions options = job.view;
  options.labels = {"source", "target"};
  write_map_preview(job.output, *source, *target, map, options);
  context.report("triangles", map.target_triangles.size());
  context.report("matched", map.matched_count());
  context.say(fmt::format("wrote {}: {} of the target's {} are matched", job.output, map.matched_count(),
                          counted(map.target_triangles.size(), "triangle")));
}

/// One of the files that are drawn. It reads any frame, by starting again where one lies behind.
class Rewinder {
 public:
  Rewinder(PreviewJob job, Context& context) : job_(std::move(job)), input_(job_, context) {
    Notes ignored;
    files_ = io::expand_sequences({job_.input.begin(), job_.input.end()}, ignored);
    if (mesh().colors.empty() || !job_.mesh.empty() || files_.size() != frames().frame_count()) {
      files_.clear();
    }
  }

  [[nodiscard]] const Mesh& mesh() const { return input_.mesh; }
  [[nodiscard]] const AnimationReader& frames() const { return input_.frames; }

  /// Past its end, it gives the last frame.
  PreviewFrame read(std::size_t frame) {
    AnimationReader& reader = input_.frames;
    frame = std::min(frame, reader.frame_count() - 1);
    if (frame == held_number_) return held_;
    if (frame + reader.frames_left() < reader.frame_count()) {
      reader = AnimationReader({job_.input.begin(), job_.input.end()},
                               read_options(job_, job_.blendshapes, mesh()));
    }
    reader.skip(frame + reader.frames_left() - reader.frame_count());
    const Animation one = reader.read(1);
    held_number_ = frame;
    held_ = {{one.positions().begin(), one.positions().end()}};
    if (files_.size() > 1) held_.colors = read_mesh(files_[frame]).colors;
    if (held_.colors == mesh().colors || held_.colors.size() != held_.positions.size()) held_.colors = {};
    return held_;
  }

 private:
  PreviewJob job_;
  Input input_;
  /// Where each frame is a file with colours, which may change.
  std::vector<std::filesystem::path> files_;
  std::optional<std::size_t> held_number_;
  PreviewFrame held_;
};

/// The input, and after it the files beside it, which are sampled at its rate.
std::deque<Rewinder> open_files(const PreviewJob& job, Context& context) {
  const std::size_t count = job.beside.size();
  if (count >= kMaxPreviewSubjects) fail("--beside takes at most {} files", kMaxPreviewSubjects - 1);
  for (const auto& [flag, given] : {std::pair{"--beside-mesh", job.beside_mesh.size()},
                                    std::pair{"--beside-clip", job.beside_clip.size()}}) {
    if (given != 0 && given != count) {
      fail("{} takes one for each file of --beside, which has {}", flag, count);
    }
  }
  if (job.aim.size() > 1 && job.aim.size() != count + 1) {
    fail("--aim takes one place for all, or one for each of the {} drawn; a point is x,y,z with no spaces",
         counted(count + 1, "file"));
  }
  std::deque<Rewinder> files;
  const Rewinder& first = files.emplace_back(job, context);
  for (std::size_t k = 0; k < count; ++k) {
    PreviewJob other{.input = {job.beside[k]},
                     .blendshapes = job.blendshapes,
                     .common = job.common,
                     .turn_poses = job.turn_poses};
    if (!job.beside_mesh.empty()) other.mesh = job.beside_mesh[k];
    if (!job.beside_clip.empty()) other.clip = {job.beside_clip[k]};
    if (!other.common.fps) other.common.fps = first.frames().fps();
    const std::size_t own = files.emplace_back(std::move(other), context).frames().frame_count();
    if (const std::size_t usual = first.frames().frame_count(); own != usual && std::min(own, usual) > 1) {
      context.note({fmt::format("{}: it has {} frames, and {} has {}; the shorter stays in its last",
                                job.beside[k], own, job.input[0], usual)});
    }
  }
  return files;
}

/// A name that the mesh has is a part, even if it looks like a number.
PreviewAim parse_aim(const std::string& word, const Mesh& mesh) {
  if (preview::has_part(mesh, word)) return word;
  if (const auto vertex = io::parse_integer(word); vertex && *vertex >= 0 && *vertex < kNoIndex) {
    return static_cast<Index>(*vertex);
  }
  if (std::ranges::count(word, ',') != 2) return word;
  const std::size_t first = word.find(',');
  const std::size_t last = word.rfind(',');
  const auto x = io::parse_number(word.substr(0, first));
  const auto y = io::parse_number(word.substr(first + 1, last - first - 1));
  const auto z = io::parse_number(word.substr(last + 1));
  return x && y && z ? PreviewAim(Vec3{*x, *y, *z}) : PreviewAim(word);
}

}  // namespace

void execute(const PreviewJob& job, Context& context) {
  if (!job.source.empty()) return draw_map(job, context);
  if (const std::string extension = io::extension_of(job.input[0]);
      extension == ".map" || extension == ".json") {
    fail("{}: to draw a map, give its meshes with --source and --target", job.input[0]);
  }
  std::deque<Rewinder> files = open_files(job, context);
  const AnimationReader& frames = files[0].frames();
  const bool film = preview::is_film(job.output);
  std::size_t available = 0;
  for (const Rewinder& file : files) available = std::max(available, file.frames().frame_count());
  context.report("frames", available);
  context.report("vertices", frames.vertex_count());
  const std::size_t count = std::min(film ? job.film_frames : job.frames, available);
  const auto shown = [&](std::size_t tile) {
    return count == 1 ? 0 : (tile * (available - 1) + (count - 1) / 2) / (count - 1);
  };
  if (film && job.frames != PreviewJob().frames) fail("--frames is for a sheet; a film has --film-frames");

  PreviewOptions options = job.view;
  options.fps = job.common.fps.value_or(frames.fps().value_or(kDefaultFps)) * static_cast<double>(count) /
                static_cast<double>(available);
  options.start_frame = job.common.start_frame;
  options.labels.clear();
  const bool named = frames.frame_count() == available &&
                     (frames.is_blendshapes() || (job.input.size() == available && available > 1));
  const Strings names = named ? frames.frame_names() : Strings();
  for (std::size_t tile = 0; job.numbers.value_or(!film && available > 1) && tile < count; ++tile) {
    options.labels.push_back(named ? names[shown(tile)] : std::to_string(shown(tile)));
  }
  if (!job.handles.empty()) options.handles = read_handles(job.handles, files[0].mesh()).vertices();
  const std::optional<Tool> tool = job.tool.empty() ? std::nullopt : std::optional(read_tool(job.tool));
  if (tool) options.lattice = tool->layout;

  std::vector<PreviewSubject> subjects;
  for (std::size_t k = 0; k < files.size(); ++k) {
    const auto frame_at = [&, k](std::size_t tile) {
      PreviewFrame frame = files[k].read(shown(tile));
      if (tool && k == 0) frame.lattice = tool->at(progress_of(shown(tile), 1, available)[0]);
      return frame;
    };
    subjects.push_back({files[k].mesh(), count, frame_at});
    if (!job.aim.empty()) subjects.back().aim = parse_aim(job.aim[k % job.aim.size()], files[k].mesh());
  }
  context.note(write_preview(job.output, subjects, options));
  context.say(fmt::format("wrote {}: {} of {}", job.output, count, counted(available, "frame")));
}

}  // namespace pliant::jobs
