#include <algorithm>
#include <map>

#include "core/fail.hpp"
#include "device/frames.hpp"
#include "interrupt.hpp"
#include "io/cache_axes.hpp"
#include "io/chosen_clips.hpp"
#include "io/formats.hpp"
#include "io/frame_checks.hpp"
#include "io/input_file.hpp"
#include "io/sequence.hpp"
#include "mesh/name.hpp"
#include "mesh/numbering.hpp"
#include "mesh/quarter_turn.hpp"
#include "mesh/same_vertices.hpp"

namespace pliant {
namespace {

using io::Path;

[[noreturn]] void refuse_numbering(const Mesh& pose, const Mesh& rest) {
  fail(
      "{}: its faces show that its vertices are numbered otherwise than those of {}; export both with the "
      "vertex order kept",
      pose.name, name_of(rest, "rest mesh"));
}

/// A mesh file as one frame.
class MeshSource final : public io::SerialSource {
 public:
  MeshSource(const Mesh& mesh, const Mesh* rest) : positions_(mesh.positions) {
    // A pose's faces are not used, but the first part of the rest mesh's means that the file lost its end.
    if (rest != nullptr && mesh.vertex_count() == rest->vertex_count() && mesh.face_count() > 0 &&
        mesh.corners.size() < rest->corners.size() &&
        std::equal(mesh.corners.begin(), mesh.corners.end() - 1, rest->corners.begin())) {
      fail("{}: the file is cut short: it has only the first {} of the {} of {}", mesh.name,
           mesh.face_count(), counted(rest->face_count(), "face"), name_of(*rest, "rest mesh"));
    }
  }

  [[nodiscard]] std::size_t vertex_count() const override { return positions_.size(); }
  [[nodiscard]] std::size_t frame_count() const override { return 1; }
  void read_frame(std::size_t /*frame*/, std::span<Vec3> positions) override {
    std::copy(positions_.begin(), positions_.end(), positions.begin());
  }

 private:
  std::vector<Vec3> positions_;
};

/// The frames of a file that split the rest mesh's vertices differently, on the rest mesh's own.
class RenumberedSource final : public io::SerialSource {
 public:
  /// `vertices` has the file's vertex for each of the rest mesh's.
  RenumberedSource(const Path& path, std::unique_ptr<io::FrameSource> file, const Mesh& rest,
                   std::vector<Index> vertices)
      : file_(std::move(file)), rest_(rest), vertices_(std::move(vertices)), notes_(file_->notes()) {
    const auto unused = static_cast<std::size_t>(std::count(vertices_.begin(), vertices_.end(), kNoIndex));
    notes_.push_back(remark(fmt::format(
        "{}: its {} were matched corner by corner to the {} of {}, which has the same faces{}", path.string(),
        counted_vertices(file_->vertex_count()), vertices_.size(), name_of(rest, "rest mesh"),
        unused == 0 ? "" : fmt::format("; the {} in no face stay at rest", unused))));
  }

  [[nodiscard]] std::size_t vertex_count() const override { return vertices_.size(); }
  [[nodiscard]] std::size_t frame_count() const override { return file_->frame_count(); }
  [[nodiscard]] std::optional<double> fps() const override { return file_->fps(); }
  [[nodiscard]] std::vector<std::string> frame_names() const override { return file_->frame_names(); }
  [[nodiscard]] Notes notes() const override { return notes_; }

  void read_frame(std::size_t frame, std::span<Vec3> positions) override {
    stored_.resize(file_->vertex_count());
    file_->read(frame, frame_of(stored_));
    for (std::size_t v = 0; v < vertices_.size(); ++v) {
      positions[v] = vertices_[v] == kNoIndex ? rest_.positions[v] : stored_[vertices_[v]];
    }
  }

 private:
  std::unique_ptr<io::FrameSource> file_;
  const Mesh& rest_;
  std::vector<Index> vertices_;
  Notes notes_;
  std::vector<Vec3> stored_;
};

bool keeps_numbers(std::span<const Index> vertices) {
  for (std::size_t v = 0; v < vertices.size(); ++v) {
    if (vertices[v] != v && vertices[v] != kNoIndex) return false;
  }
  return true;
}

/// Any file as frames, with the rest mesh's vertices if its faces show which they are.
std::unique_ptr<io::FrameSource> open_poses(const Path& path, const ReadOptions& options) {
  const io::Format& format = io::input_format(path);
  const Mesh* const rest = options.rest;
  if (format.open != nullptr && (rest == nullptr || format.is_cache || path == rest->name)) {
    return format.open(path, options);
  }
  const Mesh mesh = read_mesh(path);
  auto source =
      format.open != nullptr ? format.open(path, options) : std::make_unique<MeshSource>(mesh, rest);
  if (rest == nullptr) return source;
  // Only glTF's exporters renumber as a matter of course, and some edges may keep their numbers by chance.
  const bool doubtful = mesh.vertex_count() != rest->vertex_count() ||
                        ((io::is_gltf(path) || io::is_gltf(rest->name)) &&
                         shared_edges(triangulate(mesh), triangulate(*rest)) < 1);
  std::optional<std::vector<Index>> vertices = doubtful ? same_vertices(*rest, mesh) : std::nullopt;
  if (vertices && !(mesh.vertex_count() == vertices->size() && keeps_numbers(*vertices))) {
    return std::make_unique<RenumberedSource>(path, std::move(source), *rest, std::move(*vertices));
  }
  if (numbered_differently(mesh, *rest)) refuse_numbering(mesh, *rest);
  return source;
}

/// What may have given a file another number of vertices than the mesh that it poses.
std::string_view likely_cause(const Path& path, const Path& mesh, bool has_fewer) {
  if (io::is_gltf(has_fewer ? mesh : path)) {
    return " (glTF splits vertices at seams and hard edges, and here the faces do not show which belong "
           "together; export both from one mesh, in one format)";
  }
  return has_fewer && io::input_format(path).open == nullptr ? " (is the file cut short?)" : "";
}

/// A sequence's first file, or the path itself.
Path first_file(const Path& path) {
  Notes ignored;
  std::error_code error;
  return std::filesystem::exists(path, error) ? path : io::expand_sequences({path}, ignored).front();
}

}  // namespace

std::optional<std::vector<Vec3>> read_bind_pose(const Path& path) {
  const Path file = first_file(path);
  const io::Format& format = io::input_format(file);
  std::optional<std::vector<Vec3>> positions;
  if (format.bind_pose != nullptr) positions = format.bind_pose(file);
  if (positions) io::check_finite(frame_of(*positions), file.string(), 0);
  return positions;
}

Mesh read_mesh(const Path& path) {
  if (const Path first = first_file(path); first != path) return read_mesh(first);
  const io::Format& format = io::input_format(path);
  Mesh mesh =
      format.read_mesh != nullptr ? format.read_mesh(path) : io::first_frame_of(*format.open(path, {}));
  mesh.name = path.string();
  validate(mesh);
  return mesh;
}

struct AnimationReader::State {
  struct File {
    Path path;
    /// As `ReadOptions::clip`; and its place among the chosen clips.
    std::string take;
    std::size_t clip;
    std::size_t frame_count = 1;
    std::vector<std::string> names{};
    /// For a cache, unless its frames do not show their axes.
    std::optional<QuarterTurn> turn{};
    /// A turn that its frames may need.
    std::optional<QuarterTurn> suspected{};
  };

  /// Opens a file, and holds it to the vertex count of the rest mesh or of the first file.
  [[nodiscard]] std::unique_ptr<io::FrameSource> open(const File& which) const {
    const Path& path = which.path;
    ReadOptions own = options;
    own.clip = which.take;
    // The clips of one output share a rate.
    if (!own.fps && clips.size() > 1) own.fps = fps;
    std::unique_ptr<io::FrameSource> opened = open_poses(path, own);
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

  void add_notes(const Notes& more) { notes.insert(notes.end(), more.begin(), more.end()); }

  ReadOptions options;
  Notes notes;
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
    : state_(std::make_unique<State>()) {
  if (paths.empty()) fail("there is no file to read frames from");
  if (options.fps) io::check_fps(*options.fps);
  State& s = *state_;
  s.options = options;
  if (options.rest != nullptr) s.vertex_count = options.rest->vertex_count();
  std::vector<State::File> files;
  for (const io::ChosenClip& clip : io::choose_clips(paths, options)) {
    for (Path& path : io::expand_sequences(clip.paths, s.notes)) {
      files.push_back({std::move(path), clip.take, s.clips.size()});
    }
    s.clips.push_back({clip.name});
  }
  for (State::File& next : files) {
    State::File& file = s.files.emplace_back(std::move(next));
    // A later mesh is one frame whatever it holds, so it is not parsed until its turn.
    std::error_code error;
    if (s.files.size() == 1 || io::input_format(file.path).open != nullptr ||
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
      if (s.files.size() == 1) {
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
  if (clips[0].name.empty()) clips[0].name = io::name_of_clip(state_->files[0].path, state_->files[0].take);
  return clips;
}

std::size_t AnimationReader::frames_left() const { return state_->frame_count - state_->frames_read; }

Scalar AnimationReader::scalar() const {
  return state_->float_files == state_->files.size() ? Scalar::kFloat : Scalar::kDouble;
}

void AnimationReader::read(FrameView frames) {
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
    s.source->read(s.frame_in_file, share);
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
