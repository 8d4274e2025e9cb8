#include <algorithm>

#include "core/fail.hpp"
#include "device/frames.hpp"
#include "interrupt.hpp"
#include "io/formats.hpp"
#include "io/frame_checks.hpp"
#include "io/sequence.hpp"
#include "mesh/name.hpp"
#include "mesh/numbering.hpp"

namespace pliant {
namespace {

using io::Path;

void check_numbering(const Mesh& pose, const Mesh* rest) {
  if (rest == nullptr || !numbered_differently(pose, *rest)) return;
  fail(
      "{}: its faces show that its vertices are numbered otherwise than those of {}; export both with the "
      "vertex order kept",
      pose.name, name_of(*rest, "rest mesh"));
}

/// A mesh file as one frame.
class MeshSource final : public io::SerialSource {
 public:
  MeshSource(const Path& path, const Mesh* rest) {
    Mesh mesh = read_mesh(path);
    // A pose's faces are not used, but the first part of the rest mesh's means that the file lost its end.
    if (rest != nullptr && mesh.vertex_count() == rest->vertex_count() && mesh.face_count() > 0 &&
        mesh.corners.size() < rest->corners.size() &&
        std::equal(mesh.corners.begin(), mesh.corners.end() - 1, rest->corners.begin())) {
      fail("{}: the file is cut short: it has only the first {} of the {} of {}", mesh.name,
           mesh.face_count(), counted(rest->face_count(), "face"), name_of(*rest, "rest mesh"));
    }
    check_numbering(mesh, rest);
    positions_ = std::move(mesh.positions);
  }

  [[nodiscard]] std::size_t vertex_count() const override { return positions_.size(); }
  [[nodiscard]] std::size_t frame_count() const override { return 1; }
  void read_frame(std::size_t /*frame*/, std::span<Vec3> positions) override {
    std::copy(positions_.begin(), positions_.end(), positions.begin());
  }

 private:
  std::vector<Vec3> positions_;
};

}  // namespace

Mesh read_mesh(const Path& path) {
  if (std::error_code error; !std::filesystem::exists(path, error)) {
    Notes ignored;
    if (const Path first = io::expand_sequences({path}, ignored).front(); first != path) {
      return read_mesh(first);
    }
  }
  const io::Format& format = io::input_format(path);
  Mesh mesh;
  if (format.read_mesh != nullptr) {
    mesh = format.read_mesh(path);
  } else {
    const std::unique_ptr<io::FrameSource> source = format.open(path, {});
    mesh.positions.resize(source->vertex_count());
    source->read(0, frame_of(mesh.positions));
  }
  mesh.name = path.string();
  validate(mesh);
  return mesh;
}

struct AnimationReader::State {
  struct File {
    Path path;
    std::size_t frame_count = 1;
    std::vector<std::string> names{};
  };

  /// Opens a file, and holds it to the vertex count of the rest mesh or of the first file.
  [[nodiscard]] std::unique_ptr<io::FrameSource> open(const Path& path) const {
    const io::Format& format = io::input_format(path);
    auto opened = format.open != nullptr ? format.open(path, options)
                                         : std::make_unique<MeshSource>(path, options.rest);
    if (vertex_count != 0 && opened->vertex_count() != vertex_count) {
      fail(
          "{}: it has {}, but {} has {}; every pose needs the same vertices{}", path.string(),
          counted_vertices(opened->vertex_count()),
          options.rest != nullptr ? name_of(*options.rest, "rest mesh") : files[0].path.string(),
          vertex_count,
          opened->vertex_count() < vertex_count && format.open == nullptr ? " (is the file cut short?)" : "");
    }
    return opened;
  }

  ReadOptions options;
  Notes notes;
  std::vector<File> files;
  std::size_t vertex_count = 0;
  std::size_t frame_count = 0;
  std::optional<double> fps;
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
  for (Path& path : io::expand_sequences(paths, s.notes)) {
    State::File& file = s.files.emplace_back(State::File{std::move(path)});
    // A later mesh is one frame whatever it holds, so it is not parsed until its turn.
    std::error_code error;
    if (s.files.size() == 1 || io::input_format(file.path).open != nullptr ||
        !std::filesystem::exists(file.path, error)) {
      std::unique_ptr<io::FrameSource> source = s.open(file.path);
      const io::Format& format = io::input_format(file.path);
      if (options.rest != nullptr && format.open != nullptr && format.read_mesh != nullptr &&
          file.path != options.rest->name) {
        check_numbering(read_mesh(file.path), options.rest);
      }
      file.frame_count = source->frame_count();
      if (source->scalar() == Scalar::kFloat) ++s.float_files;
      file.names = source->frame_names();
      s.vertex_count = source->vertex_count();
      if (s.files.size() == 1) {
        s.fps = source->fps();
        s.source = std::move(source);
      }
    }
    s.frame_count += file.frame_count;
    if (s.frame_count > kMaxFrames) {
      fail("{}: the frames are past the limit of {}", file.path.string(), kMaxFrames);
    }
  }
}

AnimationReader::AnimationReader(AnimationReader&&) noexcept = default;
AnimationReader& AnimationReader::operator=(AnimationReader&&) noexcept = default;
AnimationReader::~AnimationReader() = default;

std::size_t AnimationReader::vertex_count() const { return state_->vertex_count; }
std::size_t AnimationReader::frame_count() const { return state_->frame_count; }
std::optional<double> AnimationReader::fps() const { return state_->fps; }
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
    if (!s.source) s.source = s.open(file.path);
    if (s.source->frame_count() != file.frame_count) {
      fail("{}: the file changed while it was being read", file.path.string());
    }
    const FrameView share =
        frames.slice(done, std::min(frames.frames - done, file.frame_count - s.frame_in_file));
    s.source->read(s.frame_in_file, share);
    io::check_finite(share, file.path.string(), s.frame_in_file);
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
