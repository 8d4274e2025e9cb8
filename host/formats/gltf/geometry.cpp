#include "formats/gltf/geometry.hpp"

#include <algorithm>

#include "shared/keys.hpp"

namespace pliant::io::gltf {
namespace {

/// The copies of its mesh that a node shows: one, or those of EXT_mesh_gpu_instancing.
class Instances {
 public:
  Instances(Document& document, const JsonView& node) {
    const std::optional<JsonView> extension = extension_of(node, "EXT_mesh_gpu_instancing");
    if (!extension) return;
    const JsonView attributes = (*extension)["attributes"];
    for (const auto& [name, property] : {std::pair{"TRANSLATION", Track::Property::kTranslation},
                                         {"ROTATION", Track::Property::kRotation},
                                         {"SCALE", Track::Property::kScale}}) {
      if (!attributes.has(name)) continue;
      const Accessor values = document.accessor(attributes[name], Track::width_of(property));
      if (!channels_.empty() && values.count() != count()) attributes.error("their counts differ");
      channels_.emplace_back(values, property);
    }
  }

  [[nodiscard]] std::size_t count() const { return channels_.empty() ? 1 : channels_[0].first.count(); }
  Affine operator[](std::size_t instance) const {
    Transform transform;
    for (const auto& [values, property] : channels_) {
      kernels::fast::Value value{};
      std::ranges::copy(values.read(instance, 1), value.begin());
      double no_weight = 0;
      kernels::fast::assign(property, 0, value, &transform, &no_weight);
    }
    return transform.matrix();
  }

 private:
  std::vector<std::pair<Accessor, Track::Property>> channels_;
};

}  // namespace

Geometry::Geometry(const std::filesystem::path& path) : document_(path), tree_(document_) {
  const std::vector<Shown> all = find_shown();
  measure(all);
  for (auto& [meshes, layout] : layouts_) layout.load(document_);
  for (const Shown& shown : all) add_copies(shown);
}

std::vector<Geometry::Shown> Geometry::find_shown() const {
  std::vector<Shown> all;
  for (const std::size_t n : tree_.shown()) {
    const JsonView node = document_.root()["nodes"].at(n);
    if (!node.has("mesh")) continue;
    if (!has_extra(node, kContinuesMesh) || all.empty() || tree_.parent(n) != all.back().nodes[0]) {
      all.emplace_back();
    }
    all.back().nodes.push_back(n);
    all.back().meshes.push_back(node["mesh"].count(document_.length("meshes")));
  }
  const auto node_of = [&](const Shown& shown) { return document_.root()["nodes"].at(shown.nodes[0]); };
  if (std::ranges::all_of(all,
                          [&](const Shown& shown) { return has_extra(node_of(shown), kObjectNumber); })) {
    std::ranges::stable_sort(
        all, {}, [&](const Shown& shown) { return node_of(shown)["extras"][kObjectNumber].number(); });
  }
  return all;
}

void Geometry::measure(const std::vector<Shown>& all) {
  // Doubles, as the products of a file's counts need not fit an integer.
  double vertices = 0;
  double corners = 0;
  double primitives = 0;
  double weights = 0;
  for (const auto& [nodes, meshes] : all) {
    const JsonView node = document_.root()["nodes"].at(nodes[0]);
    const Layout& layout = layouts_.try_emplace(meshes, document_, meshes).first->second;
    const auto copies = static_cast<double>(Instances(document_, node).count());
    const auto add = [&](double& sum, std::size_t each, std::size_t limit, std::string_view what) {
      sum += copies * static_cast<double>(each);
      if (sum > static_cast<double>(limit)) {
        node.error("the scene's {} are past the limit of {}", what, limit);
      }
    };
    add(vertices, layout.vertex_count, kMaxVertices, "vertices");
    add(corners, layout.corner_count, kMaxCorners, "corners");
    add(primitives, std::max<std::size_t>(layout.primitives.size(), 1), kMaxPrimitives, "primitives");
    add(weights, tree_.weights(nodes[0]).size(), kMaxMorphWeights, "morph weights");
  }
}

void Geometry::add_copies(const Shown& shown) {
  const Layout& layout = layouts_.at(shown.meshes);
  const Instances instances(document_, document_.root()["nodes"].at(shown.nodes[0]));
  for (std::size_t i = 0; i < instances.count(); ++i) {
    copies_.push_back({shown.nodes, &layout, vertex_count_, instances[i]});
    vertex_count_ += layout.vertex_count;
  }
}

void Geometry::drop_vertices() {
  for (auto& [meshes, layout] : layouts_) {
    for (Layout::Block& block : layout.blocks) {
      block.positions = std::vector<double>();
      block.joints.clear();
      block.weights.clear();
    }
  }
}

}  // namespace pliant::io::gltf
