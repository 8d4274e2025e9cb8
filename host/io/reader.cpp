#include <algorithm>
#include <map>
#include <set>

#include "core/fail.hpp"
#include "core/frame_rate.hpp"
#include "device/frames.hpp"
#include "files/input_file.hpp"
#include "files/sequence.hpp"
#include "files/text.hpp"
#include "formats/formats.hpp"
#include "formats/frame_checks.hpp"
#include "interrupt.hpp"
#include "io/cache_axes.hpp"
#include "io/pose_files.hpp"
#include "mesh/name.hpp"
#include "mesh/quarter_turn.hpp"

namespace pliant {
namespace {

using io::Path;

/// What may have given a file another number of vertices than the mesh that it poses.
std::string_view likely_cause(const Path& path, const Path& mesh, bool has_fewer) {
  if (io::is_gltf(has_fewer ? mesh : path)) {
    return " (glTF splits vertices at seams and hard edges, and here the faces do not show which belong "
           "together; export both from one mesh, in one format)";
  }
  return has_fewer && !io::input_format(path).is_animated() ? " (is the file cut short?)" : "";
}

/// A sequence's first file, or the path itself.
Path first_file(const Path& path) {
  Notes ignored;
  std::error_code error;
  return std::filesystem::exists(path, error) ? path : io::expand_sequences({path}, ignored).front();
}

}  // namespace

std::optional<std::vector<Vec3>> read_bind_pose(const Path& path) {
  return io::bind_pose_of(read_mesh(path));
}

Mesh read_mesh(const Path& path) {
  if (const Path first = first_file(path); first != path) return read_mesh(first);
  const io::Format& format = io::input_format(path);
  const io::SharedFile file = io::open_asset_file(path);
  Mesh mesh = file                          ? io::ShownFile(file).rest_mesh()
              : format.read_mesh != nullptr ? format.read_mesh(path)
                                            : io::first_frame_of(*format.open(path, {}));
  mesh.name = path.string();
  validate(mesh);
  return mesh;
}

struct AnimationReader::State {
  struct File {
    Path path;
    io::Take take;
    /// Its place among the chosen clips.
    std::size_t clip;
    std::size_t frame_count = 1;
    std::vector<std::string> names{};
    /// For a cache, unless its frames do not show their axes.
    std::optional<QuarterTurn> turn{};
    /// A turn that its frames may need.
    std::optional<QuarterTurn> suspected{};
  };

  explicit State(const ReadOptions& its_options)
      : options(its_options), opener(its_options), rate(its_options.fps) {}

  /// The files of one output share a rate, and none is to lose frames by it.
  void choose_rate(const std::vector<File>& all) {
    if (options.fps || all.size() == 1) return;
    for (const File& each : all) {
      std::error_code error;
      if (std::filesystem::exists(each.path, error)) {
        rate = std::max(rate, opener.rate_of(each.path, each.take));
      }
    }
  }

  /// Opens a file, and holds it to the vertex count of the rest mesh or of the first file.
  [[nodiscard]] std::unique_ptr<io::FrameSource> open(const File& which) {
    const Path& path = which.path;
    std::unique_ptr<io::FrameSource> opened = opener.open(path, which.take,
                                                          rate               ? rate
                                                          : clips.size() > 1 ? fps
                                                                             : std::nullopt);
    if (vertex_count != 0 && opened->vertex_count() != vertex_count) {
      const std::string other =
          options.rest != nullptr ? name_of(*options.rest, "rest mesh") : files[0].path.string();
      fail("{}: it has {}, but {} has {}; every pose needs the same vertices{}", path.string(),
           counted_vertices(opened->vertex_count()), other, vertex_count,
           likely_cause(path, other, opened->vertex_count() < vertex_count));
    }
    return opened;
  }

  /// A cache states no axes, and its exporter may have used others than the mesh's.
  void check_axes(io::FrameSource& cache, File& which) {
    const io::CacheAxes axes = io::axes_of(cache, options.rest->positions);
    if (axes.differ) which.turn = *axes.differ ? axes.remedy : QuarterTurn::kNone;
    if (axes.doubtful) which.suspected = axes.remedy;
    if (axes.doubtful || axes.differ == true) return;
    add_notes(quarter_turn_notes(frame_of(io::first_frame_of(cache).positions), which.path.string(),
                                 options.rest->positions, name_of(*options.rest, "rest mesh")));
  }

  /// Caches of one format come from one exporter, so one that does not show its axes goes by the others.
  void settle_axes() {
    std::map<std::string, QuarterTurn> by_format;
    for (const File& each : files) {
      if (each.turn) by_format.try_emplace(io::extension_of(each.path), *each.turn);
    }
    for (File& each : files) {
      if (const auto known = by_format.find(io::extension_of(each.path));
          !each.turn && known != by_format.end()) {
        each.turn = known->second;
      }
      const bool is_turned = each.turn.value_or(QuarterTurn::kNone) != QuarterTurn::kNone;
      if (!is_turned && !each.suspected) continue;
      const bool from_z = (is_turned ? each.turn : each.suspected) == QuarterTurn::kX270;
      const std::string axes = fmt::format("have {} up where {} has {} up", from_z ? 'z' : 'y',
                                           name_of(*options.rest, "rest mesh"), from_z ? 'y' : 'z');
      notes.emplace_back(
          is_turned ? fmt::format(
                          "{}: its frames {}, so they were turned; --turn-poses none keeps them as they are",
                          each.path.string(), axes)
                    : fmt::format("{}: its frames may {}; if so, --turn-poses {} stands them up",
                                  each.path.string(), axes, from_z ? "x270" : "x90"));
    }
  }

  /// Each clip of a file has that file's notes.
  void add_notes(const Notes& more) {
    std::ranges::copy_if(more, std::back_inserter(notes),
                         [&](const Note& note) { return noted.insert(note).second; });
  }

  ReadOptions options;
  io::PoseFiles opener;
  /// What clips are sampled at, unless that is each one's own affair.
  std::optional<double> rate;
  Notes notes;
  std::set<std::string> noted;
  /// The first file's, if it was played from a clip.
  std::optional<std::string> clip_name;
  bool plays = false;
  std::vector<File> files;
  std::vector<NamedClip> clips;
  std::size_t vertex_count = 0;
  std::size_t frame_count = 0;
  std::optional<double> fps;
  std::optional<SampleFrames> sample_frames;
  /// Of `files`, those that store floats.
  std::size_t float_files = 0;

  std::unique_ptr<io::FrameSource> source;
  std::size_t file = 0;
  std::size_t frame_in_file = 0;
  std::size_t frames_read = 0;
};

AnimationReader::AnimationReader(const std::vector<Path>& paths, const ReadOptions& options)
    : state_(std::make_unique<State>(options)) {
  if (paths.empty()) fail("there is no file to read frames from");
  if (options.fps) check_fps(*options.fps);
  State& s = *state_;
  if (options.rest != nullptr) s.vertex_count = options.rest->vertex_count();
  std::vector<State::File> files;
  for (const io::ChosenClip& clip :
       io::choose_clips(paths, options, [&](const Path& path) { return s.opener.asset_file(path); })) {
    for (Path& path : io::expand_sequences(clip.paths, s.notes)) {
      files.push_back({std::move(path), clip.take, s.clips.size()});
    }
    s.clips.push_back({clip.name});
  }
  s.choose_rate(files);
  for (State::File& next : files) {
    State::File& file = s.files.emplace_back(std::move(next));
    // A later mesh is one frame whatever it holds, so it is not parsed until its turn.
    std::error_code error;
    if (s.files.size() == 1 || io::input_format(file.path).is_animated() ||
        !std::filesystem::exists(file.path, error)) {
      std::unique_ptr<io::FrameSource> source = s.open(file);
      s.add_notes(source->notes());
      if (!options.turn && options.rest != nullptr && io::input_format(file.path).is_cache) {
        s.check_axes(*source, file);
      }
      file.frame_count = source->frame_count();
      if (source->scalar() == Scalar::kFloat) ++s.float_files;
      file.names = source->frame_names();
      s.vertex_count = source->vertex_count();
      s.plays = s.plays || source->clip_name();
      if (s.files.size() == 1) {
        s.clip_name = source->clip_name();
        s.fps = source->fps();
        s.sample_frames = source->sample_frames();
        s.source = std::move(source);
      }
    }
    s.frame_count += file.frame_count;
    s.clips[file.clip].frames += file.frame_count;
    if (s.frame_count > kMaxFrames) {
      fail("{}: the frames are past the limit of {}", file.path.string(), kMaxFrames);
    }
  }
  s.settle_axes();
}

AnimationReader::AnimationReader(AnimationReader&&) noexcept = default;
AnimationReader& AnimationReader::operator=(AnimationReader&&) noexcept = default;
AnimationReader::~AnimationReader() = default;

std::size_t AnimationReader::vertex_count() const { return state_->vertex_count; }
std::size_t AnimationReader::frame_count() const { return state_->frame_count; }
std::optional<double> AnimationReader::fps() const { return state_->fps; }
std::optional<SampleFrames> AnimationReader::sample_frames() const { return state_->sample_frames; }
bool AnimationReader::is_blendshapes() const { return !state_->files[0].names.empty(); }
const Notes& AnimationReader::notes() const { return state_->notes; }

std::vector<std::string> AnimationReader::frame_names() const {
  std::vector<std::string> names;
  for (const State::File& file : state_->files) {
    const std::string stem = file.path.stem().string();
    for (std::size_t f = 0; f < file.frame_count; ++f) {
      names.push_back(!file.names.empty()     ? file.names[f]
                      : file.frame_count == 1 ? stem
                                              : fmt::format("{}_{}", stem, f));
    }
  }
  return names;
}

std::vector<NamedClip> AnimationReader::clips() const {
  std::vector<NamedClip> clips = state_->clips;
  if (!clips[0].name.empty()) return clips;
  const State::File& first = state_->files[0];
  const std::string name =
      state_->clip_name.value_or(io::input_format(first.path).clips != nullptr ? first.take.word : "");
  // One that has no name is listed under its number.
  clips[0].name = name.empty() || io::parse_integer(name) ? io::stem_of(first.path) : name;
  return clips;
}

std::size_t AnimationReader::frames_left() const { return state_->frame_count - state_->frames_read; }

Scalar AnimationReader::scalar() const {
  return state_->float_files == state_->files.size() ? Scalar::kFloat : Scalar::kDouble;
}

std::optional<Backend> AnimationReader::backend() const {
  return state_->plays ? std::optional(state_->opener.backend()) : std::nullopt;
}

void AnimationReader::read(FrameView frames, Verifier* verifier) {
  State& s = *state_;
  const std::string first = s.files[0].path.string();
  if (frames.place != Place::kHost) fail("{}: frames are read into the host's memory", first);
  if (frames.frames > frames_left()) {
    fail("{}: {} were asked for, and {} are left", first, counted(frames.frames, "frame"), frames_left());
  }
  check_frames("the room for the frames", frames, frames.frames, s.vertex_count);
  for (std::size_t done = 0; done < frames.frames;) {
    check_interrupt();
    const State::File& file = s.files[s.file];
    if (!s.source) s.source = s.open(file);
    if (s.source->frame_count() != file.frame_count) {
      fail("{}: the file changed while it was being read", file.path.string());
    }
    const FrameView share =
        frames.slice(done, std::min(frames.frames - done, file.frame_count - s.frame_in_file));
    verifier != nullptr ? s.source->read_verified(s.frame_in_file, share, *verifier)
                        : s.source->read(s.frame_in_file, share);
    io::check_finite(share, file.path.string(), s.frame_in_file);
    if (const QuarterTurn by = s.options.turn.value_or(file.turn.value_or(QuarterTurn::kNone));
        by != QuarterTurn::kNone) {
      turn(share, by);
    }
    skip(share.frames);
    done += share.frames;
  }
}

Animation AnimationReader::read(std::size_t max_frames) {
  Animation frames(vertex_count(), std::min(max_frames, frames_left()));
  read(frames.view());
  return frames;
}

void AnimationReader::skip(std::size_t frames) {
  State& s = *state_;
  frames = std::min(frames, s.frame_count - s.frames_read);
  s.frames_read += frames;
  for (s.frame_in_file += frames; s.file < s.files.size() && s.frame_in_file >= s.files[s.file].frame_count;
       ++s.file) {
    s.frame_in_file -= s.files[s.file].frame_count;
    s.source.reset();
  }
}

Animation read_animation(const Path& path, const ReadOptions& options) {
  return AnimationReader({path}, options).read();
}

}  // namespace pliant
