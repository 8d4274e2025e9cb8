// A glTF file as an asset.

#include <algorithm>
#include <set>

#include "formats/formats.hpp"
#include "formats/gltf/original.hpp"
#include "formats/gltf/read_clip.hpp"
#include "formats/gltf/read_scene.hpp"
#include "rig/joints.hpp"

namespace pliant::io {
namespace gltf {
namespace {

class GltfFile final : public AssetFile {
 public:
  explicit GltfFile(const Path& path) : geometry_(path), first_shapes_(geometry_.tree().joints().size()) {
    const JsonView root = geometry_.document().root();
    if (geometry_.vertex_count() == 0 && !rig::has_bones(geometry_.tree().skeleton())) {
      root.error("the scene shows no mesh");
    }
    outline = read_scene(geometry_);
    geometry_.drop_vertices();
    list_blendshapes();
    const std::vector<JsonView> clips = root.list("animations");
    for (const JsonView& clip : clips) {
      outline.clips.push_back(
          {clip.text_or("name", std::to_string(outline.clips.size())), 0, stated_rate(clip)});
    }
    is_baked = !clips.empty() && has_extra(clips[0], "fps") &&
               root["asset"].text_or("generator") == "Pliant" && !outline.blendshapes.empty() &&
               std::ranges::none_of(root.list("meshes"),
                                    [](const JsonView& mesh) { return has_extra(mesh, "targetNames"); });
    if (geometry_.tree().shown().empty()) return;
    const std::size_t top = geometry_.tree().shown()[0];
    const Affine above = outline.skeleton.joints[geometry_.tree().joints()[top]].rest.matrix();
    if (has_extra(root["nodes"].at(top), kConvertsUnits) && is_invertible(above)) converted_by = above.linear;
  }

 private:
  void list_blendshapes() {
    const Document& document = geometry_.document();
    std::set<std::string> all;
    // Where targets have no names, the number of a mesh's first.
    std::size_t first = 0;
    for (Index object = 0; object < geometry_.copies().size(); ++object) {
      const std::size_t node = geometry_.copies()[object].nodes[0];
      const std::span<const double> weights = geometry_.tree().weights(node);
      if (weights.empty() || geometry_.copies()[object].layout->vertex_count == 0) continue;
      if (first_shapes_[node].empty()) first = all.size();
      first_shapes_[node].push_back(static_cast<Index>(outline.blendshapes.size()));
      const JsonView mesh = document.entry("meshes", document.root()["nodes"].at(node)["mesh"]);
      const std::vector<JsonView> given =
          mesh.has("extras") ? mesh["extras"].list("targetNames") : std::vector<JsonView>();
      std::set<std::string> own;
      for (std::size_t k = 0; k < weights.size(); ++k) {
        std::string name = k < given.size() ? given[k].text() : fmt::format("target_{}", first + k);
        // Two targets of one mesh stay two, whatever they are called.
        while (!own.insert(name).second) name += fmt::format("_{}", k);
        all.insert(name);
        outline.blendshapes.push_back({std::move(name), object, weights[k]});
        targets_.push_back(k);
      }
    }
  }

  Clip read_clip(std::size_t index, std::optional<double> /*fps*/, Notes& notes) const override {
    Document& document = geometry_.document();
    Clip clip = gltf::read_clip(document, document.root()["animations"].at(index), geometry_.tree(),
                                first_shapes_, notes);
    clip.name = outline.clips[index].name;
    return clip;
  }

  Offsets read_offsets(std::size_t blendshape) const override {
    const Geometry::Copy& copy = geometry_.copies()[outline.blendshapes[blendshape].object];
    const std::size_t k = targets_[blendshape];
    std::vector<Vec3> all(copy.layout->vertex_count);
    for (const Layout::Block& block : copy.layout->blocks) {
      if (!block.primitive.has("targets") || k >= block.primitive["targets"].size()) continue;
      const JsonView target = block.primitive["targets"].at(k);
      if (!target.has("POSITION")) continue;
      const std::vector<double> numbers = block.read(geometry_.document().accessor(target["POSITION"], 3));
      for (std::size_t v = 0; v < block.count; ++v) all[block.vertex(v)] = point_at(numbers, v);
    }
    Offsets offsets{{}, std::move(all)};
    for (std::size_t v = 0; v < offsets.values.size(); ++v) {
      if (offsets.values[v] == Vec3{}) continue;
      offsets.values[offsets.indices.size()] = offsets.values[v];
      offsets.indices.push_back(static_cast<Index>(copy.first_vertex + v));
    }
    offsets.values.resize(offsets.indices.size());
    offsets.values.shrink_to_fit();
    return offsets;
  }

  std::shared_ptr<const Original> read_original(const Asset& whole,
                                                std::span<const Affine> places) const override {
    return std::make_shared<const Original>(geometry_, whole, places);
  }

  /// It keeps what it has unpacked.
  mutable Geometry geometry_;
  /// For each node, the first blendshape of each copy of its mesh.
  std::vector<std::vector<Index>> first_shapes_;
  /// For each blendshape, which of its mesh's morph targets it is.
  std::vector<std::size_t> targets_;
};

}  // namespace
}  // namespace gltf

std::unique_ptr<AssetFile> open_gltf(const Path& path) { return std::make_unique<gltf::GltfFile>(path); }

}  // namespace pliant::io
