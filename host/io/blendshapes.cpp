#include "io/blendshapes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/fail.hpp"
#include "cpu/threads.hpp"
#include "device/frames.hpp"
#include "files/text.hpp"
#include "formats/frame_checks.hpp"
#include "formats/names.hpp"
#include "io/own_shapes.hpp"
#include "io/played_source.hpp"
#include "io/shape_sink.hpp"

namespace pliant::io {
namespace {

class ExactAtRest final : public FrameSink {
 public:
  ExactAtRest(std::unique_ptr<FrameSink> sink, const Mesh& mesh) : sink_(std::move(sink)), mesh_(mesh) {}

  [[nodiscard]] Scalar scalar() const override { return sink_->scalar(); }

  void write(ConstFrameView frames) override {
    if (frames.scalar == Scalar::kDouble) return sink_->write(frames);
    const auto rounds_to = [](double rest, double value) {
      return std::abs(rest) < 1e38 && static_cast<float>(rest) == value;
    };
    // Enough frames for the sink's threads, without a copy of the whole chunk.
    constexpr std::size_t kAtOnce = 16;
    for (std::size_t first = 0; first < frames.frames; first += kAtOnce) {
      Animation wide(frames.vertices, std::min(kAtOnce, frames.frames - first));
      kernels::cpu::in_parallel(wide.frame_count(), [&](std::size_t f) {
        copy_frames(frames.slice(first + f), wide.view().slice(f));
        for (std::size_t v = 0; v < frames.vertices; ++v) {
          Vec3& p = wide.frame(f)[v];
          const Vec3& rest = mesh_.positions[v];
          if (rounds_to(rest.x, p.x) && rounds_to(rest.y, p.y) && rounds_to(rest.z, p.z)) p = rest;
        }
      });
      sink_->write(wide.view());
    }
  }

  Notes commit() override { return sink_->commit(); }
  [[nodiscard]] std::optional<Compaction> compaction() const override { return sink_->compaction(); }

 private:
  std::unique_ptr<FrameSink> sink_;
  const Mesh& mesh_;
};

}  // namespace

StoredShapes::StoredShapes(const Path& path, const Mesh& mesh) : path_(path) {
  if (path.empty()) return;
  const Format& format = input_format(path);
  // A mesh from such a format keeps its file if that has any.
  const bool is_known = path == mesh.name && (file_of(mesh) || format.open == nullptr);
  file_ = is_known ? file_of(mesh) : open_asset_file(path);
  if (file_) {
    if (!file_->is_baked) names_ = ShownFile(file_).blendshape_names();
  } else if (format.open != nullptr && !format.is_cache) {
    names_ = format.open(path, {.blendshapes = true})->frame_names();
  }
}

void StoredShapes::copy(std::span<const std::size_t> shapes, const Mesh& mesh, FrameSink& sink) const {
  const std::vector<Vec3> own = file_ ? ShownFile(file_).rest_positions() : read_mesh(path_).positions;
  if (own.size() != mesh.vertex_count()) {
    fail("{}: its blendshapes cannot be kept, as it has {} and the mesh has {}", path_.string(),
         counted_vertices(own.size()), mesh.vertex_count());
  }
  const std::unique_ptr<FrameSource> source =
      file_ ? blendshape_source(std::make_shared<Performer>(ShownFile(file_), Execution{}), {})
            : input_format(path_).open(path_, {.blendshapes = true});
  std::vector<Vec3> positions(mesh.vertex_count());
  for (const std::size_t shape : shapes) {
    if (shape >= source->frame_count() || source->vertex_count() != positions.size()) {
      fail("{}: the file changed while it was being read", path_.string());
    }
    source->read(shape, frame_of(positions));
    for (std::size_t v = 0; v < positions.size(); ++v) {
      positions[v] = mesh.positions[v] + (positions[v] - own[v]);
    }
    check_finite(frame_of(positions), path_.string(), shape);
    sink.write(frame_of(positions));
  }
}

std::unique_ptr<FrameSink> frame_sink(const Format& format, const SinkRequest& request) {
  return format.sink != nullptr ? format.sink(request) : shape_sink(format, request);
}

std::unique_ptr<FrameSink> exact_at_rest(std::unique_ptr<FrameSink> sink, const Mesh& mesh) {
  return std::make_unique<ExactAtRest>(std::move(sink), mesh);
}

std::unique_ptr<FrameSink> blendshape_sink(const Format& format, SinkRequest request, Notes& notes) {
  if (std::unique_ptr<FrameSink> own = own_file_sink(format, request)) {
    return exact_at_rest(std::move(own), request.mesh);
  }
  const Path& file = request.options.keep_blendshapes_of;
  // Old shapes keep their places, since engines often know a shape by its number.
  const StoredShapes stored(file, request.mesh);
  std::vector<std::string> names = stored.names();
  std::map<std::string, std::size_t> old;
  for (std::size_t place = 0; place < names.size(); ++place) old.emplace(names[place], place);
  std::vector<std::size_t> places;
  std::vector<std::string> replaced;
  for (const std::string& given : request.options.blendshape_names) {
    const std::string name = stored_name(given);
    const auto namesake = old.extract(name);
    places.push_back(namesake ? namesake.mapped() : names.size());
    (namesake ? replaced : names).push_back(name);
  }
  if (!replaced.empty()) {
    notes.emplace_back(fmt::format("{}: replaced {} of {}: {}", request.path.string(),
                                   counted(replaced.size(), "blendshape"), file.string(),
                                   one_line(fmt::format("{}", fmt::join(replaced, ", ")))));
  }
  std::vector<std::size_t> kept;
  kept.reserve(old.size());
  for (const auto& [name, place] : old) kept.push_back(place);
  std::sort(kept.begin(), kept.end());

  request.places = kept;
  request.places.insert(request.places.end(), places.begin(), places.end());
  request.frame_count = names.size();
  request.options.blendshape_names = std::move(names);
  std::unique_ptr<FrameSink> sink = frame_sink(format, request);
  if (!kept.empty()) stored.copy(kept, request.mesh, *sink);
  return exact_at_rest(std::move(sink), request.mesh);
}

}  // namespace pliant::io
