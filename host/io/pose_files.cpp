#include "io/pose_files.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "formats/units.hpp"
#include "mesh/name.hpp"
#include "mesh/numbering.hpp"
#include "mesh/same_vertices.hpp"
#include "points.hpp"
#include "rig/namesakes.hpp"

namespace pliant::io {
namespace {

[[noreturn]] void refuse_numbering(const Mesh& pose, const Mesh& rest) {
  fail(
      "{}: its faces show that its vertices are numbered otherwise than those of {}; export both with the "
      "vertex order kept",
      pose.name, name_of(rest, "rest mesh"));
}

/// A mesh file as one frame.
class MeshSource final : public SerialSource {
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
class RenumberedSource final : public FrameSource {
 public:
  /// `vertices` has the file's vertex for each of the rest mesh's.
  RenumberedSource(const Path& path, std::unique_ptr<FrameSource> file, const Mesh& rest,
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
  [[nodiscard]] std::optional<std::string> clip_name() const override { return file_->clip_name(); }
  [[nodiscard]] Notes notes() const override { return notes_; }

  void read(std::size_t first, FrameView frames) override { renumber(first, frames, nullptr); }
  void read_verified(std::size_t first, FrameView frames, Verifier& verifier) override {
    renumber(first, frames, &verifier);
  }

 private:
  void renumber(std::size_t first, FrameView frames, Verifier* verifier) {
    stored_.resize(file_->vertex_count());
    for (std::size_t f = 0; f < frames.frames; ++f) {
      verifier != nullptr ? file_->read_verified(first + f, frame_of(stored_), *verifier)
                          : file_->read(first + f, frame_of(stored_));
      const kernels::PointsOut points = kernels::points_of(frames.slice(f));
      for (std::size_t v = 0; v < vertices_.size(); ++v) {
        points.set(v, vertices_[v] == kNoIndex ? rest_.positions[v] : stored_[vertices_[v]]);
      }
    }
  }

  std::unique_ptr<FrameSource> file_;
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

/// The mesh's vertex for each of the rest mesh's; empty if they are the same.
std::vector<Index> vertices_for(const Mesh& mesh, const Mesh& rest) {
  // Only glTF's exporters renumber as a matter of course, and some edges may keep their numbers by chance.
  const bool doubtful =
      mesh.vertex_count() != rest.vertex_count() ||
      ((is_gltf(mesh.name) || is_gltf(rest.name)) && shared_edges(triangulate(mesh), triangulate(rest)) < 1);
  std::optional<std::vector<Index>> vertices = doubtful ? same_vertices(rest, mesh) : std::nullopt;
  if (vertices && !(mesh.vertex_count() == vertices->size() && keeps_numbers(*vertices))) {
    return std::move(*vertices);
  }
  if (numbered_differently(mesh, rest)) refuse_numbering(mesh, rest);
  return {};
}

std::unique_ptr<FrameSource> renumbered(const Path& path, std::unique_ptr<FrameSource> source,
                                        const Mesh* rest, std::vector<Index> vertices) {
  if (vertices.empty()) return source;
  return std::make_unique<RenumberedSource>(path, std::move(source), *rest, std::move(vertices));
}

}  // namespace

PoseFiles::PoseFiles(const ReadOptions& options) : options_(options) {
  if (options_.execution.backend == Backend::kAuto) options_.execution.backend = Backend::kCpu;
}

SharedFile PoseFiles::asset_file(const Path& path) {
  if (path != last_path_) {
    last_fit_.reset();
    last_file_ = open_asset_file(path);
    last_path_ = path;
  }
  return last_file_;
}

std::optional<double> PoseFiles::rate_of(const Path& path, const Take& take) {
  const SharedFile file = asset_file(path);
  if (!file || file->outline.clips.empty()) return {};
  return file->outline.clips[take.number.value_or(0)].fps.value_or(kDefaultFps);
}

PoseFiles::Fit PoseFiles::fit_of(const SharedFile& file) const {
  Fit fit{std::make_shared<Performer>(ShownFile(file), options_.execution), {}, file->outline.mesh.notes};
  const Mesh* const rest = options_.rest;
  const ShownFile& shown = fit.performer->file();
  if (rest == nullptr) return fit;
  Mesh mesh = shown.outline().mesh;
  mesh.positions = shown.rest_positions();
  if (shown.name() != rest->name) fit.vertices = vertices_for(mesh, *rest);
  if (!options_.turn) {
    fit.performer->conversion = pose_conversion(
        {shown.name(), shown.outline().units, mesh.positions, file->converted_by}, *rest, fit.notes);
  }
  return fit;
}

std::unique_ptr<FrameSource> PoseFiles::open_rigged(const Path& path, const SharedFile& file,
                                                    const Take& take, std::optional<double> fps) {
  const Fit& fit = last_fit_ ? *last_fit_ : last_fit_.emplace(fit_of(file));
  const ShownFile& shown = fit.performer->file();
  if (options_.blendshapes && shown.outline().blendshapes.empty()) {
    fail("{}: there are no {} in it", shown.name(),
         is_gltf(path) ? "morph targets to read as blendshapes" : "blendshapes");
  }
  Notes notes = fit.notes;
  const std::optional<Clip> clip = options_.blendshapes ? std::nullopt : take_clip(shown, take, fps, notes);
  return renumbered(path,
                    clip ? clip_source(fit.performer, *clip, fps.value_or(clip->fps.value_or(kDefaultFps)),
                                       shown.name(), notes)
                         : blendshape_source(fit.performer, notes),
                    options_.rest, fit.vertices);
}

std::unique_ptr<FrameSource> PoseFiles::open_motion(const SharedFile& file, const Take& take,
                                                    std::optional<double> fps) {
  const ShownFile motion(file);
  if (options_.rest == nullptr || options_.blendshapes) motion.require_mesh();
  if (!character_) {
    const SharedFile own = file_of(*options_.rest);
    if (!own) {
      fail("{}: it has only joints to move, and {} has no skeleton", motion.name(),
           name_of(*options_.rest, "rest mesh"));
    }
    character_ = std::make_shared<Performer>(ShownFile(own), options_.execution);
  }
  Notes notes;
  const std::optional<Clip> clip = take_clip(motion, take, fps, notes);
  if (!clip) fail("{}: it has a skeleton, but neither a mesh nor a clip", motion.name());
  const double rate = fps.value_or(clip->fps.value_or(kDefaultFps));
  Clip carried = rig::Namesakes(character_->file().outline(), motion.outline()).carry(*clip, notes, rate);
  if (count_with_keys(*file) == 1) carried.name = stem_of(motion.name());
  return clip_source(character_, carried, rate, motion.name(), notes);
}

std::unique_ptr<FrameSource> PoseFiles::open(const Path& path, const Take& take, std::optional<double> fps) {
  if (const SharedFile file = asset_file(path)) {
    return file->outline.mesh.positions.empty() ? open_motion(file, take, fps)
                                                : open_rigged(path, file, take, fps);
  }
  ReadOptions own = options_;
  own.clip = take.word;
  own.fps = fps;
  const Format& format = input_format(path);
  const Mesh* const rest = options_.rest;
  if (format.open != nullptr && (rest == nullptr || format.is_cache || path == rest->name)) {
    return format.open(path, own);
  }
  const Mesh mesh = read_mesh(path);
  auto source = format.open != nullptr ? format.open(path, own) : std::make_unique<MeshSource>(mesh, rest);
  return renumbered(path, std::move(source), rest,
                    rest == nullptr ? std::vector<Index>() : vertices_for(mesh, *rest));
}

}  // namespace pliant::io
