#include "io/gltf/geometry.hpp"

#include <algorithm>

#include "interrupt.hpp"

namespace pliant::io::gltf {
namespace {

/// A rig's morph targets are needed in every frame, and a baked animation's once each.
constexpr std::size_t kMostCachedNumbers = std::size_t{4} << 20U;

/// The copies of its mesh that a node shows: one, or those of EXT_mesh_gpu_instancing.
class Instances {
 public:
  Instances(Document& document, const JsonView& node) {
    const std::optional<JsonView> extension = extension_of(node, "EXT_mesh_gpu_instancing");
    if (!extension) return;
    const JsonView attributes = (*extension)["attributes"];
    for (const auto& [name, member] : {std::pair{"TRANSLATION", &NodePose::translation},
                                       {"ROTATION", &NodePose::rotation},
                                       {"SCALE", &NodePose::scale}}) {
      if (!attributes.has(name)) continue;
      const Accessor values = document.accessor(attributes[name], (NodePose{}.*member).size());
      if (!channels_.empty() && values.count() != count()) attributes.error("their counts differ");
      channels_.emplace_back(values, member);
    }
  }

  [[nodiscard]] std::size_t count() const { return channels_.empty() ? 1 : channels_[0].first.count(); }
  Affine operator[](std::size_t instance) const {
    NodePose pose;
    for (const auto& [values, member] : channels_) pose.*member = values.read(instance, 1);
    return local_transform(pose);
  }

 private:
  std::vector<std::pair<Accessor, std::vector<double> NodePose::*>> channels_;
};

/// The point under its joints; none if it has no weights.
std::optional<Vec3> skinned(const Layout::Block& block, std::size_t v, const Vec3& point,
                            std::span<const Affine> joints) {
  Vec3 sum;
  double total = 0;
  for (std::size_t set = 0; set < block.joints.size(); ++set) {
    for (std::size_t i = 4 * v; i < 4 * v + 4; ++i) {
      const double weight = block.weights[set][i];
      if (weight != 0) sum += weight * joints[static_cast<std::size_t>(block.joints[set][i])](point);
      total += weight;
    }
  }
  return total != 0 ? std::optional(sum / total) : std::nullopt;
}

}  // namespace

Geometry::Geometry(const std::filesystem::path& path) : document_(path), tree_(document_) {
  const std::vector<Shown> all = find_shown();
  measure(all);
  for (auto& [meshes, layout] : layouts_) layout.load(document_);
  for (const Shown& shown : all) add_copies(shown);
  if (vertex_count_ == 0) document_.root().error("the scene shows no mesh");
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
  return all;
}

void Geometry::measure(const std::vector<Shown>& all) {
  // Doubles, as the products of a file's counts need not fit an integer.
  double vertices = 0;
  double corners = 0;
  double primitives = 0;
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
  }
}

void Geometry::add_copies(const Shown& shown) {
  const JsonView json = document_.root()["nodes"].at(shown.nodes[0]);
  const Layout& layout = layouts_.at(shown.meshes);
  const StoredSkin* const skin = json.has("skin") ? &load_skin(json["skin"]) : nullptr;
  for (const Layout::Block& block : layout.blocks) {
    if (skin != nullptr && !(block.joints_needed <= static_cast<double>(skin->joints.size()))) {
      block.primitive.error("a vertex lacks its weights, or uses a joint that is not among the skin's {}",
                            skin->joints.size());
    }
  }
  const Instances instances(document_, json);
  for (std::size_t i = 0; i < instances.count(); ++i) {
    for (const Layout::Primitive& primitive : layout.primitives) {
      primitives_.push_back({&primitive, copies_.size() + primitive.block});
    }
    const Affine instance = instances[i];
    for (const Layout::Block& block : layout.blocks) {
      copies_.push_back(
          {shown.nodes[block.piece], &block, vertex_count_, instance, block.joints.empty() ? nullptr : skin});
    }
    vertex_count_ += layout.vertex_count;
  }
}

const StoredSkin& Geometry::load_skin(const JsonView& index) {
  const JsonView json = document_.entry("skins", index);
  const auto [entry, added] = skins_.try_emplace(index.count());
  StoredSkin& skin = entry->second;
  if (!added) return skin;
  for (const JsonView& joint : json.list("joints")) skin.joints.push_back(joint.count(tree_.rest().size()));
  skin.inverse_binds.resize(skin.joints.size());
  if (json.has("inverseBindMatrices")) {
    const std::vector<double> m =
        document_.accessor(json["inverseBindMatrices"], 16).read(0, skin.joints.size());
    for (std::size_t j = 0; j < skin.joints.size(); ++j) skin.inverse_binds[j] = from_columns(&m[16 * j]);
  }
  return skin;
}

std::span<const Vec3> Geometry::morphed(const Layout::Block& block, std::span<const double> weights) {
  morphed_.resize(block.count);
  for (std::size_t v = 0; v < block.count; ++v) morphed_[v] = point_at(block.positions, v);
  const std::size_t targets = block.primitive.has("targets") ? block.primitive["targets"].size() : 0;
  for (std::size_t k = 0; k < std::min(targets, weights.size()); ++k) {
    if (weights[k] == 0) continue;
    const JsonView target = block.primitive["targets"].at(k);
    if (!target.has("POSITION")) continue;
    const auto cached = targets_.find({&block, k});
    std::vector<double> fresh;
    if (cached == targets_.end()) fresh = block.read(document_.accessor(target["POSITION"], 3));
    const std::vector<double>& offsets = cached == targets_.end() ? fresh : cached->second;
    for (std::size_t v = 0; v < block.count; ++v) morphed_[v] += weights[k] * point_at(offsets, v);
    if (fresh.empty() || cached_numbers_ + fresh.size() > kMostCachedNumbers) continue;
    cached_numbers_ += fresh.size();
    targets_[{&block, k}] = std::move(fresh);
  }
  return morphed_;
}

void Geometry::place(std::span<Vec3> positions, const std::function<Affine(const Copy&)>& transform) {
  for (const Copy& copy : copies_) {
    const std::span<const Vec3> points = stored_points(copy);
    const Affine place = transform(copy);
    for (std::size_t v = 0; v < points.size(); ++v) positions[copy.vertex(v)] = place(points[v]);
  }
}

void Geometry::evaluate(const Pose& pose, std::span<Vec3> positions) {
  check_interrupt();
  const std::vector<Affine> world = tree_.world(pose);
  std::map<const StoredSkin*, std::vector<Affine>> joints;
  for (const auto& [index, skin] : skins_) {
    std::vector<Affine>& matrices = joints[&skin];
    matrices.reserve(skin.joints.size());
    for (std::size_t j = 0; j < skin.joints.size(); ++j) {
      matrices.push_back(world[skin.joints[j]] * skin.inverse_binds[j]);
    }
  }
  for (const Copy& copy : copies_) {
    const std::span<const Vec3> points = morphed(*copy.block, pose[copy.node].weights);
    const Affine place = world[copy.node] * copy.instance;
    const std::span<const Affine> matrices = joints[copy.skin];
    for (std::size_t v = 0; v < points.size(); ++v) {
      // A skinned vertex ignores its own node's transform.
      const std::optional<Vec3> held =
          copy.skin == nullptr ? std::nullopt : skinned(*copy.block, v, points[v], matrices);
      positions[copy.vertex(v)] = held ? *held : place(points[v]);
    }
  }
}

}  // namespace pliant::io::gltf
