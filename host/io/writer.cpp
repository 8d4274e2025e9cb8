#include <algorithm>
#include <deque>

#include "core/fail.hpp"
#include "core/frame_rate.hpp"
#include "cpu/threads.hpp"
#include "files/leftovers.hpp"
#include "formats/formats.hpp"
#include "formats/frame_checks.hpp"
#include "interrupt.hpp"
#include "io/blendshapes.hpp"
#include "io/compact.hpp"
#include "io/fitting_sink.hpp"
#include "io/shape_files.hpp"

namespace pliant {
namespace {

using io::Path;

std::string numbered(Path path, const std::string& extension) {
  return path.replace_extension(".%04d" + extension).string();
}

void check_frame_count(const std::string& name, std::size_t frame_count) {
  if (frame_count > 0 && frame_count <= kMaxFrames) return;
  fail("{}: there are {} frames to write; the limits are 1 and {}", name, frame_count, kMaxFrames);
}

/// A file for each frame. All of them keep their temporary names until the last is written.
class MeshFiles {
 public:
  /// `named` has each frame's file, where `path` names them by their shapes.
  MeshFiles(const Path& path, std::size_t frame_count, std::size_t start, std::vector<Path> named = {})
      : path_(path), pattern_(io::NumberedName::parse(path)), named_(std::move(named)), start_(start) {
    if (named_.empty() && io::names_shapes(path)) {
      fail("{}: these frames have no names for {} to stand for", path_.string(), io::kShapeMark);
    }
    if (!pattern_ && named_.empty() && frame_count > 1) {
      fail(
          "{}: this format holds one frame, and there are {}; write a sequence such as {}, or .glb, .pc2, "
          ".mdd or .npy",
          path_.string(), frame_count, numbered(path_, path_.extension().string()));
    }
    open_next();
  }

  void write(const io::MeshEncoder& encoder, ConstFrameView frames) {
    // A file for each thread is open at once, and no more than any limit on descriptors allows.
    const std::size_t most = std::min<std::size_t>(kernels::cpu::Threads::current_count(), 16);
    for (std::size_t first = 0; first < frames.frames; first += most) {
      check_interrupt();
      const std::size_t count = std::min(most, frames.frames - first);
      while (files_.size() < written_ + count) open_next();
      kernels::cpu::in_parallel(count, [&](std::size_t f) {
        std::vector<Vec3> scratch;
        encoder.write(io::doubles_of(frames, first + f, scratch), files_[written_ + f]);
        files_[written_ + f].close();
      });
      written_ += count;
    }
  }

  Notes commit(Notes notes) {
    if (pattern_) {
      io::publish_sequence(files_, *pattern_, start_, notes);
    } else {
      io::OutputFile::commit_together(files_, path_.string());
    }
    return notes;
  }

 private:
  void open_next() {
    const std::size_t frame = files_.size();
    files_.emplace_back(!named_.empty() ? named_[frame] : pattern_ ? (*pattern_)(start_ + frame) : path_);
  }

  Path path_;
  std::optional<io::NumberedName> pattern_;
  std::vector<Path> named_;
  std::size_t start_;
  std::deque<io::OutputFile> files_;
  std::size_t written_ = 0;
};

class MeshFilesSink final : public io::FrameSink {
 public:
  MeshFilesSink(const io::SinkRequest& request, const io::Format& format, std::vector<Path> named = {})
      : files_(request.path, request.frame_count, request.options.start_frame, std::move(named)),
        encoder_(format.encoder(request.path, request.mesh)) {}

  [[nodiscard]] Scalar scalar() const override { return Scalar::kDouble; }
  void write(ConstFrameView frames) override { files_.write(*encoder_, frames); }
  Notes commit() override { return files_.commit(encoder_->notes()); }

 private:
  MeshFiles files_;
  std::unique_ptr<io::MeshEncoder> encoder_;
};

void check_names(const Path& path, const io::Format& format, std::size_t shapes, std::size_t frame_count) {
  const std::string name = path.string();
  if (std::error_code error; path.parent_path().native().find(io::kShapeMark) != std::string::npos &&
                             !std::filesystem::exists(path.parent_path(), error)) {
    fail("{}: {} belongs in the file's name, and not in a folder's", name, io::kShapeMark);
  }
  if (io::names_shapes(path)) {
    if (format.encoder == nullptr) {
      fail("{}: one {} file holds all the frames; a file for each shape is .obj or .ply", name,
           format.extension);
    }
    if (io::NumberedName::parse(path)) fail("{}: files are named by shape or by number, not both", name);
  } else if (shapes > 0 && !format.holds_blendshapes()) {
    fail("{}: only .glb, .fbx and USD hold blendshapes; a name such as {}.obj gives a file for each", name,
         io::kShapeMark);
  }
  if (shapes > 0 && shapes != frame_count) {
    fail("{}: there are {} blendshape names for {}", name, shapes, counted(frame_count, "frame"));
  }
}

void check_request(const io::Format& format, const io::SinkRequest& request, Notes& notes) {
  const std::string name = request.path.string();
  const WriteOptions& options = request.options;
  validate(request.mesh);
  check_fps(options.fps);
  if (const double unit = options.meters_per_unit.value_or(1); !(unit >= 1e-12 && unit <= 1e18)) {
    fail("{}: a unit cannot be {} metres", name, unit);
  }
  check_frame_count(name, request.frame_count);
  check_names(request.path, format, options.blendshape_names.size(), request.frame_count);
  io::check_compact(request.path, options);
  io::check_clips(request.path, options, request.frame_count, notes);
  if (options.instances) io::check_instances(request.path, *options.instances, request.mesh);
}

std::unique_ptr<io::FrameSink> open_sink(const io::SinkRequest& request, Notes& notes,
                                         skinning::Frames::Opener played = {}) {
  const io::Format& format = io::output_format(request.path);
  check_request(format, request, notes);
  const std::string name = request.path.string();
  const std::vector<std::string>& shapes = request.options.blendshape_names;
  if (format.encoder == nullptr && io::NumberedName::parse(request.path)) {
    fail("{}: one {} file holds all the frames; numbered sequences are .obj or .ply", name, format.extension);
  }
  if (format.encoder == nullptr && !shapes.empty()) return io::blendshape_sink(format, request, notes);
  const Path other = request.options.compact.own_skeleton ? Path() : request.options.keep_blendshapes_of;
  if (const std::size_t lost = io::StoredShapes(other, request.mesh).names().size(); lost > 0) {
    notes.push_back(remark(
        fmt::format("{}: left out the {} of {}; an output of blendshapes in GLB, FBX or USD keeps them", name,
                    counted(lost, "blendshape"), other.string())));
  }
  if (request.options.compact.fits()) return io::fitting_sink(request, std::move(played));
  if (format.encoder == nullptr) return io::frame_sink(format, request);
  if (shapes.empty()) return std::make_unique<MeshFilesSink>(request, format);
  return io::exact_at_rest(
      std::make_unique<MeshFilesSink>(request, format, io::shape_files(request.path, shapes, notes)),
      request.mesh);
}

Notes commit_sink(io::FrameSink& sink, const std::string& name, const Notes& earlier) {
  Notes notes = sink.commit();
  notes.insert(notes.end(), earlier.begin(), earlier.end());
  if (const std::optional<Compaction> compaction = sink.compaction()) {
    notes.push_back(remark(name + ": " + io::describe(*compaction)));
  }
  return notes;
}

}  // namespace

io::FittedOutput io::write_played(const SinkRequest& request, skinning::Frames::Opener open) {
  Notes notes;
  const std::unique_ptr<FrameSink> sink = open_sink(request, notes, std::move(open));
  notes = commit_sink(*sink, request.path.string(), notes);
  return {std::move(notes), sink->compaction()};
}

Notes write_sequence(const Path& path, std::size_t frame_count,
                     const std::function<Mesh(std::size_t)>& mesh_at, const WriteOptions& options) {
  const io::Format& format = io::output_format(path);
  check_frame_count(path.string(), frame_count);
  io::check_compact(path, options);
  if (format.holds_blendshapes() && frame_count == 1) {
    const Mesh mesh = mesh_at(0);
    Animation still;
    still.add_frame(mesh.positions);
    return write_animation(path, mesh, still,
                           {.up_axis = options.up_axis,
                            .meters_per_unit = options.meters_per_unit,
                            .compact = options.compact,
                            .execution = options.execution});
  }
  if (format.encoder == nullptr || (frame_count > 1 && !io::NumberedName::parse(path))) {
    fail("{}: the faces change, which this file cannot hold; write a sequence such as {}", path.string(),
         numbered(path, format.encoder == nullptr ? ".obj" : std::string(format.extension)));
  }
  MeshFiles files(path, frame_count, options.start_frame);
  Notes notes;
  for (std::size_t f = 0; f < frame_count; ++f) {
    const Mesh mesh = mesh_at(f);
    validate(mesh);
    const std::unique_ptr<io::MeshEncoder> encoder = format.encoder(path, mesh);
    files.write(*encoder, frame_of(mesh.positions));
    if (f == 0) notes = encoder->notes();
  }
  return files.commit(notes);
}

struct AnimationWriter::State {
  std::string name;
  std::size_t vertex_count = 0;
  std::size_t frame_count = 0;
  std::size_t written = 0;
  Scalar scalar = Scalar::kDouble;
  std::unique_ptr<io::FrameSink> sink{};
  Notes notes{};
  std::optional<Compaction> compaction{};
};

AnimationWriter::AnimationWriter(const Path& path, const Mesh& mesh, std::size_t frame_count,
                                 const WriteOptions& options)
    : state_(std::make_unique<State>(State{path.string(), mesh.vertex_count(), frame_count})) {
  state_->sink = open_sink({path, mesh, frame_count, options}, state_->notes);
  // Doubles that no float can hold have to reach the sink, which says so.
  const auto is_modest = [](const Vec3& p) { return dot(p, p) < 1e60; };
  if (std::all_of(mesh.positions.begin(), mesh.positions.end(), is_modest)) {
    state_->scalar = state_->sink->scalar();
  }
}

AnimationWriter::AnimationWriter(AnimationWriter&&) noexcept = default;
AnimationWriter& AnimationWriter::operator=(AnimationWriter&&) noexcept = default;
AnimationWriter::~AnimationWriter() = default;

std::size_t AnimationWriter::vertex_count() const { return state_->vertex_count; }
Scalar AnimationWriter::scalar() const { return state_->scalar; }

void AnimationWriter::write(ConstFrameView frames) {
  State& s = *state_;
  if (frames.frames == 0) return;
  if (frames.frames > s.frame_count - s.written || !s.sink) {
    fail("{}: it was opened for {}, and takes no more", s.name, counted(s.frame_count, "frame"));
  }
  if (frames.vertices != s.vertex_count) {
    fail("{}: frame {} has {}, but the mesh has {}", s.name, s.written, counted_vertices(frames.vertices),
         s.vertex_count);
  }
  if (frames.place != Place::kHost) fail("{}: frames are written from the host's memory", s.name);
  check_interrupt();
  // A sink that fails has lost part of a frame, so it is dropped with its temporary files.
  std::unique_ptr<io::FrameSink> sink = std::move(s.sink);
  const bool written = sink->write_if_finite(frames);
  s.sink = std::move(sink);
  if (!written) io::check_finite(frames, s.name, s.written);
  s.written += frames.frames;
}

Notes AnimationWriter::commit() {
  State& s = *state_;
  if (s.written != s.frame_count) {
    fail("{}: only {} of {} were written", s.name, s.written, counted(s.frame_count, "frame"));
  }
  if (!s.sink) fail("{}: it was already committed", s.name);
  const std::unique_ptr<io::FrameSink> sink = std::move(s.sink);
  Notes notes = commit_sink(*sink, s.name, s.notes);
  s.compaction = sink->compaction();
  return notes;
}

const std::optional<Compaction>& AnimationWriter::compaction() const { return state_->compaction; }

Notes write_animation(const Path& path, const Mesh& mesh, const Animation& frames,
                      const WriteOptions& options) {
  AnimationWriter writer(path, mesh, frames.frame_count(), options);
  writer.write(frames);
  Notes notes = writer.commit();
  notes.insert(notes.begin(), frames.notes().begin(), frames.notes().end());
  return notes;
}

Notes write_mesh(const Path& path, const Mesh& mesh) {
  AnimationWriter writer(path, mesh, 1);
  writer.write(mesh.positions);
  return writer.commit();
}

}  // namespace pliant
