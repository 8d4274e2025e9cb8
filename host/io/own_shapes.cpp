// Blendshapes into a character's own file, beside its rig, clips and textures.

#include "io/own_shapes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/fail.hpp"
#include "files/text.hpp"
#include "formats/units.hpp"
#include "io/assets.hpp"
#include "pliant/playback.hpp"
#include "rig/name_match.hpp"
#include "rig/objects.hpp"

namespace pliant::io {
namespace {

/// Takes shapes of a character as it is shown back to its bind pose.
class ShapeSetter {
 public:
  explicit ShapeSetter(Asset& character) : asset_(character) {
    rig::ensure_objects(asset_);
    const std::vector<Affine> world = asset_.skeleton.world();
    const bool hides = rig::has_hidden(asset_);
    for (Index o = 0; o < asset_.objects.size(); ++o) {
      const MeshObject& object = asset_.objects[o];
      for (Index v = object.first_vertex; v < object.end_vertex && !(hides && object.is_hidden); ++v) {
        Mat3 posing = asset_.binding.of(v).empty() ? (world[object.joint] * object.inverse_bind).linear
                                                   : Mat3{{}, {}, {}};
        for (const auto& [bind, weight] : asset_.binding.of(v)) {
          const auto& [joint, inverse_bind] = asset_.binding.binds[bind];
          posing = posing + weight * (world[joint] * inverse_bind).linear;
        }
        shown_.push_back({o, v, determinant(posing) == 0 ? Mat3{{}, {}, {}} : inverse(posing)});
      }
    }
  }

  [[nodiscard]] std::size_t vertex_count() const { return shown_.size(); }

  /// Returns whether it had one by that name.
  bool set(const std::string& name, std::span<const Vec3> rest, std::span<const Vec3> positions) {
    std::vector<Offsets> offsets(asset_.objects.size());
    for (std::size_t k = 0; k < shown_.size(); ++k) {
      if (positions[k] == rest[k]) continue;
      offsets[shown_[k].object].indices.push_back(shown_[k].vertex);
      offsets[shown_[k].object].values.push_back(shown_[k].unposing * (positions[k] - rest[k]));
    }
    const std::string key = rig::shape_key(name);
    const std::string* own_name = nullptr;
    std::vector<char> has_it(offsets.size());
    Blendshapes posed;
    for (Blendshape& shape : asset_.blendshapes) {
      const bool is_between = shape.in_between_of != kNoIndex;
      const std::string& its_name = (is_between ? asset_.blendshapes[shape.in_between_of] : shape).name;
      if (its_name != name && (key.empty() || rig::shape_key(its_name) != key)) continue;
      own_name = &its_name;
      has_it[shape.object] = 1;
      if (shape.weight != 0) posed.push_back(shape);
      shape.weight = 0;
      shape.points = offsets[shape.object];
      shape.normals = {};
      for (Vec3& offset : shape.points.values) offset = (is_between ? 0.5 : 1) * offset;
    }
    const bool was_there = own_name != nullptr;
    const std::string used = was_there ? *own_name : name;
    // A shape that moves nothing still has to be there for a performance to find.
    const bool is_still =
        std::ranges::all_of(offsets, [](const Offsets& own) { return own.indices.empty(); });
    for (Index o = 0; o < offsets.size(); ++o) {
      const bool takes_it = is_still ? !was_there && o == shown_[0].object : !offsets[o].indices.empty();
      if (takes_it && has_it[o] == 0) asset_.blendshapes.push_back({used, o, 0, std::move(offsets[o])});
    }
    for (const Blendshape& shape : posed) keep_stored(shape);
    return was_there;
  }

 private:
  /// New shapes are made for the mesh as its stored weights show it, so what a replaced one gave to that
  /// stays.
  void keep_stored(const Blendshape& old) {
    constexpr std::string_view kName = "storedPose";
    Blendshapes& all = asset_.blendshapes;
    auto kept = std::ranges::find_if(all, [&](const Blendshape& shape) {
      return shape.name == kName && shape.object == old.object && shape.weight == 1;
    });
    if (kept == all.end()) kept = all.insert(kept, {std::string(kName), old.object, 1});
    std::ranges::copy(old.points.indices, std::back_inserter(kept->points.indices));
    for (const Vec3& offset : old.points.values) kept->points.values.push_back(old.weight * offset);
    rig::tidy(kept->points);
  }

  struct Shown {
    Index object;
    Index vertex;
    Mat3 unposing;
  };

  Asset& asset_;
  std::vector<Shown> shown_;
};

class OwnFileSink final : public FrameSink {
 public:
  OwnFileSink(const Format& format, const SinkRequest& request, const AssetFile& file)
      : format_(format), request_(request), asset_(whole_asset(file)), setter_(asset_) {}

  [[nodiscard]] Scalar scalar() const override { return Scalar::kDouble; }

  void write(ConstFrameView frames) override {
    std::vector<Vec3> scratch;
    for (std::size_t f = 0; f < frames.frames; ++f) {
      const std::string& name = request_.options.blendshape_names[written_++];
      if (setter_.set(name, request_.mesh.positions, doubles_of(frames, f, scratch))) {
        replaced_.push_back(name);
      }
    }
  }

  Notes commit() override {
    const WriteOptions& options = request_.options;
    asset_.units = units_of(asset_.mesh, options);
    Notes notes = format_.write_asset(request_.path, asset_, {options.compact.compress, options.start_frame});
    if (replaced_.empty()) return notes;
    notes.emplace_back(fmt::format("{}: replaced {} of {}: {}", request_.path.string(),
                                   counted(replaced_.size(), "blendshape"), asset_.mesh.name,
                                   one_line(fmt::format("{}", fmt::join(replaced_, ", ")))));
    return notes;
  }

 private:
  const Format& format_;
  SinkRequest request_;
  Asset asset_;
  ShapeSetter setter_;
  std::size_t written_ = 0;
  std::vector<std::string> replaced_;
};

}  // namespace

std::unique_ptr<FrameSink> own_file_sink(const Format& format, const SinkRequest& request) {
  const Path& path = request.options.keep_blendshapes_of;
  if (path.empty() || format.write_asset == nullptr || request.options.compact.no_bones) return nullptr;
  const SharedFile known = path == request.mesh.name ? file_of(request.mesh) : nullptr;
  const SharedFile file = known ? known : open_asset_file(path);
  if (!file || file->is_baked || ShownFile(file).rest_positions() != request.mesh.positions) return nullptr;
  return std::make_unique<OwnFileSink>(format, request, *file);
}

}  // namespace pliant::io

bool pliant::set_blendshape(Asset& character, const std::string& name, std::span<const Vec3> positions) {
  validate(character);
  io::ShapeSetter setter(character);
  if (positions.size() != setter.vertex_count() || positions.empty()) {
    fail("the blendshape {} has {}, and the character shows {}", name, counted_vertices(positions.size()),
         setter.vertex_count());
  }
  std::vector<Vec3> rest(positions.size());
  PlaybackWorkspace(Playback(character), {Backend::kCpu}).apply({}, std::array{0.0}, frame_of(rest));
  return setter.set(name, rest, positions);
}
