#include "io/gltf/geometry.hpp"

#include <algorithm>

namespace pliant::io::gltf {
namespace {

/// A rig's morph targets are needed in every frame, and a baked animation's once each.
constexpr std::size_t kMostCachedNumbers = std::size_t{4} << 20U;

Vec3 point_at(const std::vector<double>& numbers, std::size_t i) {
  return {numbers[3 * i], numbers[3 * i + 1], numbers[3 * i + 2]};
}

bool share_vertices(const JsonView& a, const JsonView& b) {
  return a["attributes"].raw() == b["attributes"].raw() && a.has("targets") == b.has("targets") &&
         (!a.has("targets") || a["targets"].raw() == b["targets"].raw());
}

}  // namespace

Geometry::Geometry(const std::filesystem::path& path) : document_(path), tree_(document_) {
  find_blocks();
  if (vertex_count_ == 0) document_.root().error("the scene shows no mesh");
  for (Block& block : blocks_) {
    block.positions = attribute(block, block.primitive["attributes"]["POSITION"], 3);
    const JsonView node = document_.root()["nodes"].at(block.node);
    if (node.has("skin")) load_skin(block, node["skin"]);
  }
}

void Geometry::find_blocks() {
  for (const std::size_t n : tree_.shown()) {
    const JsonView node = document_.root()["nodes"].at(n);
    if (!node.has("mesh")) continue;
    std::map<std::size_t, std::size_t> block_of_positions;
    for (const JsonView& primitive : document_.entry("meshes", node["mesh"]).list("primitives")) {
      if (!primitive["attributes"].has("POSITION")) continue;
      const JsonView positions = primitive["attributes"]["POSITION"];
      const auto [entry, added] = block_of_positions.try_emplace(positions.count(), blocks_.size());
      if (added || !share_vertices(blocks_[entry->second].primitive, primitive)) {
        entry->second = blocks_.size();
        blocks_.push_back({n, primitive, vertex_count_, document_.accessor(positions, 3).count()});
        vertex_count_ += blocks_.back().count;
        if (vertex_count_ > kMaxVertices) {
          primitive.error("the scene's vertices are past the limit of {}", kMaxVertices);
        }
      }
      primitives_.push_back({primitive, entry->second});
    }
  }
}

std::vector<double> Geometry::attribute(const Block& block, const JsonView& index, std::size_t components) {
  const Accessor accessor = document_.accessor(index, components);
  if (accessor.count() != block.count) {
    index.error("it has {} elements for {}", accessor.count(), counted_vertices(block.count));
  }
  return accessor.read();
}

void Geometry::load_skin(Block& block, const JsonView& index) {
  const JsonView json = document_.entry("skins", index);
  Skin& skin = skins_[block.node];
  if (skin.joints.empty()) {
    for (const JsonView& joint : json.list("joints")) skin.joints.push_back(joint.count(tree_.rest().size()));
    skin.inverse_binds.resize(skin.joints.size());
    if (json.has("inverseBindMatrices")) {
      const std::vector<double> m =
          document_.accessor(json["inverseBindMatrices"], 16).read(0, skin.joints.size());
      for (std::size_t j = 0; j < skin.joints.size(); ++j) {
        skin.inverse_binds[j] = from_columns(&m[16 * j]);
      }
    }
  }
  const JsonView attributes = block.primitive["attributes"];
  for (std::size_t set = 0; attributes.has(fmt::format("JOINTS_{}", set).c_str()); ++set) {
    const JsonView joints = attributes[fmt::format("JOINTS_{}", set).c_str()];
    block.joints.push_back(attribute(block, joints, 4));
    block.weights.push_back(attribute(block, attributes[fmt::format("WEIGHTS_{}", set).c_str()], 4));
    for (std::size_t i = 0; i < 4 * block.count; ++i) {
      const double joint = block.joints[set][i];
      if (block.weights[set][i] != 0 && !(joint >= 0 && joint < static_cast<double>(skin.joints.size()))) {
        joints.error("vertex {} uses joint {}, but the skin has {}", i / 4, joint, skin.joints.size());
      }
    }
  }
}

void Geometry::morph(Block& block, std::span<const double> weights, std::span<Vec3> positions) {
  for (std::size_t v = 0; v < block.count; ++v) positions[v] = point_at(block.positions, v);
  const std::size_t targets = block.primitive.has("targets") ? block.primitive["targets"].size() : 0;
  for (std::size_t k = 0; k < std::min(targets, weights.size()); ++k) {
    if (weights[k] == 0) continue;
    const JsonView target = block.primitive["targets"].at(k);
    if (!target.has("POSITION")) continue;
    const auto [entry, added] = block.targets.try_emplace(k);
    if (added) entry->second = attribute(block, target["POSITION"], 3);
    for (std::size_t v = 0; v < block.count; ++v) positions[v] += weights[k] * point_at(entry->second, v);
    if (!added) continue;
    if (cached_numbers_ + 3 * block.count > kMostCachedNumbers) {
      block.targets.erase(entry);
    } else {
      cached_numbers_ += 3 * block.count;
    }
  }
}

void Geometry::place(std::span<Vec3> positions, const std::function<Affine(const Block&)>& transform) {
  for (Block& block : blocks_) {
    const std::span own = positions.subspan(block.first_vertex, block.count);
    morph(block, tree_.rest()[block.node].weights, own);
    std::transform(own.begin(), own.end(), own.begin(), transform(block));
  }
}

void Geometry::evaluate(const Pose& pose, std::span<Vec3> positions) {
  const std::vector<Affine> world = tree_.world(pose);
  for (Block& block : blocks_) {
    const std::span own = positions.subspan(block.first_vertex, block.count);
    morph(block, pose[block.node].weights, own);

    std::vector<Affine> joints;
    if (!block.joints.empty()) {
      const Skin& skin = skins_.at(block.node);
      for (std::size_t j = 0; j < skin.joints.size(); ++j) {
        joints.push_back(world[skin.joints[j]] * skin.inverse_binds[j]);
      }
    }
    for (std::size_t v = 0; v < block.count; ++v) {
      Vec3 sum;
      double total = 0;
      for (std::size_t set = 0; set < block.joints.size(); ++set) {
        for (std::size_t i = 4 * v; i < 4 * v + 4; ++i) {
          const double weight = block.weights[set][i];
          if (weight != 0) sum += weight * joints[static_cast<std::size_t>(block.joints[set][i])](own[v]);
          total += weight;
        }
      }
      // A skinned vertex ignores its own node's transform.
      own[v] = total != 0 ? sum / total : world[block.node](own[v]);
    }
  }
}

}  // namespace pliant::io::gltf
