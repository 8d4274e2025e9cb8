// A glTF scene as one mesh, and its clips or morph targets as frames.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "io/clip_times.hpp"
#include "io/formats.hpp"
#include "io/gltf/geometry.hpp"
#include "io/parts.hpp"
#include "io/text.hpp"
#include "mesh/normals.hpp"

namespace pliant::io {
namespace {

using gltf::Geometry;

enum Mode : std::uint8_t { kPoints = 0, kTriangles = 4, kStrip = 5, kFan = 6 };

std::shared_ptr<const Appearance> read_appearance(gltf::Document& document) {
  const JsonView root = document.root();
  if (document.length("materials") == 0) return nullptr;
  auto appearance = std::make_shared<Appearance>();
  Json kept = Json::object();
  for (const char* key : {"materials", "textures", "samplers"}) {
    if (document.length(key) > 0) kept[key] = root[key].raw();
  }
  const std::string text = kept.dump();
  for (const char* key : {"extensionsUsed", "extensionsRequired"}) {
    for (const JsonView& extension : root.list(key)) {
      if (text.find(extension.raw().dump()) != std::string::npos) kept[key].push_back(extension.text());
    }
  }
  appearance->gltf = kept.dump();

  std::set<std::string> taken{""};
  for (const JsonView& material : root.list("materials")) {
    std::string name = material.text_or("name");
    while (!taken.insert(name).second) {
      name = fmt::format("{}_{}", name.empty() ? "material" : name, appearance->material_names.size());
    }
    appearance->material_names.push_back(name);
  }
  for (const JsonView& image : root.list("images")) appearance->images.push_back(document.image(image));
  return appearance;
}

class MeshBuilder {
 public:
  explicit MeshBuilder(const Path& path)
      : geometry_(path), world_(geometry_.tree().world(geometry_.tree().rest())) {
    mesh_.positions.resize(geometry_.vertex_count());
    geometry_.evaluate(geometry_.tree().rest(), mesh_.positions);
    mesh_.appearance = read_appearance(geometry_.document());
    for (const Geometry::Block& block : geometry_.blocks()) read_attributes(block);
    for (const Geometry::Primitive& primitive : geometry_.primitives()) read_faces(primitive);
    if (lines_ > 0) {
      mesh_.notes.push_back(
          fmt::format("{}: left out the lines of {}", path.string(), counted(lines_, "primitive")));
    }
  }

  Mesh finish() && {
    if (!uv_sets_.empty()) {
      mesh_.uvs = std::move(uv_sets_[0]);
      mesh_.corner_uvs = mesh_.corners;
      mesh_.extra_uvs.assign(uv_sets_.begin() + 1, uv_sets_.end());
    }
    for (std::size_t c = 0; !labels_.empty() && c < mesh_.corners.size(); ++c) {
      mesh_.corner_smoothing.push_back(labels_[mesh_.corners[c]]);
    }
    return std::move(mesh_);
  }

 private:
  void read_attributes(const Geometry::Block& block) {
    constexpr std::size_t kMostUvSets = 8;
    const JsonView attributes = block.primitive["attributes"];
    const std::size_t first = block.first_vertex;
    for (std::size_t set = 0; set < kMostUvSets; ++set) {
      const std::string key = fmt::format("TEXCOORD_{}", set);
      if (!attributes.has(key.c_str())) break;
      const std::vector<double> uv = geometry_.attribute(block, attributes[key.c_str()], 2);
      if (set == uv_sets_.size()) uv_sets_.emplace_back(mesh_.vertex_count());
      // glTF's v runs downwards.
      for (std::size_t v = 0; v < block.count; ++v) uv_sets_[set][first + v] = {uv[2 * v], 1 - uv[2 * v + 1]};
    }
    if (attributes.has("NORMAL")) {
      const std::vector<double> n = geometry_.attribute(block, attributes["NORMAL"], 3);
      labels_.resize(mesh_.vertex_count());
      for (std::size_t v = 0; v < block.count; ++v) {
        labels_[first + v] = smoothing_label({n[3 * v], n[3 * v + 1], n[3 * v + 2]});
      }
    }
    if (attributes.has("COLOR_0") && block.count > 0) {
      const std::vector<double> c = geometry_.attribute(block, attributes["COLOR_0"], 0);
      const std::size_t channels = c.size() / block.count;
      mesh_.colors.resize(mesh_.vertex_count(), kWhite);
      for (std::size_t i = 0; i < c.size(); ++i) {
        mesh_.colors[first + i / channels][i % channels] = to_channel(c[i]);
      }
    }
  }

  std::vector<Index> read_indices(const JsonView& primitive, const Geometry::Block& block) {
    std::vector<Index> indices;
    if (!primitive.has("indices")) {
      indices.resize(block.count);
      std::iota(indices.begin(), indices.end(), static_cast<Index>(block.first_vertex));
      return indices;
    }
    for (const double index : geometry_.document().accessor(primitive["indices"], 1).read()) {
      if (!(index >= 0 && index < static_cast<double>(block.count))) {
        primitive["indices"].error("a face uses vertex {}, but the primitive has {}", index, block.count);
      }
      indices.push_back(static_cast<Index>(block.first_vertex + static_cast<std::size_t>(index)));
    }
    return indices;
  }

  Part names_of(const JsonView& primitive, const JsonView& node) {
    Part part{.object =
                  node.text_or("name", geometry_.document().entry("meshes", node["mesh"]).text_or("name"))};
    if (primitive.has("extras")) {
      part.object = primitive["extras"].text_or("object", part.object);
      part.group = primitive["extras"].text_or("group");
    }
    if (primitive.has("material")) {
      const std::size_t material = primitive["material"].count(geometry_.document().length("materials"));
      part.material = mesh_.appearance->material_names[material];
    }
    return part;
  }

  void read_faces(const Geometry::Primitive& primitive) {
    const Geometry::Block& block = geometry_.blocks()[primitive.block];
    const std::size_t mode =
        primitive.json.has("mode") ? primitive.json["mode"].count(kFan + 1) : std::size_t{kTriangles};
    if (mode < kTriangles) {
      if (mode != kPoints) ++lines_;
      return;
    }
    const std::vector<Index> v = read_indices(primitive.json, block);
    if (mode == kTriangles && v.size() % 3 != 0) {
      primitive.json.error("{} indices do not make whole triangles", v.size());
    }
    std::optional<Part> names = names_of(primitive.json, geometry_.document().root()["nodes"].at(block.node));
    const bool mirrored = block.joints.empty() && determinant(world_[block.node].linear) < 0;
    for (std::size_t i = 0; i + 2 < v.size(); i += mode == kTriangles ? 3 : 1) {
      Triangle t = mode == kFan ? Triangle{v[i + 1], v[i + 2], v[0]} : Triangle{v[i], v[i + 1], v[i + 2]};
      if ((mode == kStrip && i % 2 == 1) != mirrored) std::swap(t[1], t[2]);
      // A repeated vertex only joins two strips.
      if (mode == kStrip && (t[0] == t[1] || t[1] == t[2] || t[0] == t[2])) continue;
      if (names) begin_part(mesh_, *names);
      names.reset();
      mesh_.add_face(t);
    }
  }

  Geometry geometry_;
  std::vector<Affine> world_;
  Mesh mesh_;
  std::vector<std::vector<Uv>> uv_sets_;
  std::vector<Index> labels_;
  std::size_t lines_ = 0;
};

std::vector<std::string> clip_names(const gltf::Document& document) {
  std::vector<std::string> names;
  for (const JsonView& clip : document.root().list("animations")) {
    names.push_back(clip.text_or("name", std::to_string(names.size())));
  }
  return names;
}

/// The clips that `--clip` names: one by name or number, or several with plus signs between them.
std::vector<std::size_t> chosen_clips(const JsonView& root, const std::vector<std::string>& clips,
                                      std::string_view choice) {
  const auto find = [&](std::string_view word) {
    const auto named = static_cast<std::size_t>(std::find(clips.begin(), clips.end(), word) - clips.begin());
    return named < clips.size() ? named : static_cast<std::size_t>(parse_integer(word).value_or(-1));
  };
  if (choice.empty()) return {0};
  std::vector<std::size_t> chosen;
  for (std::string_view rest = choice;;) {
    const std::size_t end = find(rest) < clips.size() ? std::string_view::npos : rest.find('+');
    chosen.push_back(find(rest.substr(0, end)));
    if (chosen.back() >= clips.size()) {
      root.error("there is no clip {}; the file has {}", excerpt(rest.substr(0, end)),
                 clips.empty() ? "none" : one_line(fmt::format("{}", fmt::join(clips, ", "))));
    }
    if (end == std::string_view::npos) return chosen;
    rest.remove_prefix(end + 1);
  }
}

/// Morph targets of one name, as on a face and its teeth, are one blendshape.
struct Blendshapes {
  Blendshapes(const gltf::Document& document, const gltf::NodeTree& tree) {
    std::map<std::string, std::size_t> index;
    for (const std::size_t node : tree.shown()) {
      const std::size_t count = tree.rest()[node].weights.size();
      if (count == 0) continue;
      const JsonView mesh = document.entry("meshes", document.root()["nodes"].at(node)["mesh"]);
      const std::vector<JsonView> given =
          mesh.has("extras") ? mesh["extras"].list("targetNames") : std::vector<JsonView>();
      for (std::size_t k = 0; k < count; ++k) {
        std::string name = k < given.size() ? given[k].text() : fmt::format("target_{}", names.size());
        // Two targets of one mesh stay two, whatever they are called.
        while (index.contains(name) && targets[index[name]].back().first == node) {
          name += fmt::format("_{}", k);
        }
        const auto [entry, added] = index.try_emplace(name, names.size());
        if (added) names.push_back(name);
        targets.resize(names.size());
        targets[entry->second].emplace_back(node, k);
      }
    }
  }

  std::vector<std::string> names;
  /// For each name, its nodes and their targets.
  std::vector<std::vector<std::pair<std::size_t, std::size_t>>> targets;
};

class GltfSource final : public SerialSource {
 public:
  GltfSource(const Path& path, const ReadOptions& options)
      : geometry_(path), shapes_(geometry_.document(), geometry_.tree()) {
    const JsonView root = geometry_.document().root();
    const std::vector<std::string> clips = clip_names(geometry_.document());
    if (options.blendshapes && shapes_.names.empty()) {
      root.error("there are no morph targets to read as blendshapes");
    }
    if (options.blendshapes || (clips.empty() && options.clip.empty())) {
      frame_count_ = std::max<std::size_t>(shapes_.names.size(), 1);
      return;
    }
    const std::vector<std::size_t> chosen = chosen_clips(root, clips, options.clip);
    for (const std::size_t clip : chosen) {
      clip_.add(geometry_.document(), root["animations"].at(clip), geometry_.tree().rest());
    }
    const JsonView animation = root["animations"].at(chosen[0]);
    const bool stated = animation.has("extras") && animation["extras"].has("fps") &&
                        animation["extras"]["fps"].raw().is_number();
    const double own = stated ? animation["extras"]["fps"].number() : 0;
    fps_ = options.fps.value_or(own >= 1e-3 && own <= 1e6 ? own : kDefaultFps);
    const auto pose_at = [this](double time, std::span<Vec3> positions) { play(time, positions); };
    times_.emplace(ClipTimes::Clip{path.string(), clip_.first_key(), clip_.last_key(),
                                   geometry_.vertex_count(), pose_at},
                   fps_);
    frame_count_ = times_->frame_count();
    notes_ = times_->notes();
    if (options.clip.empty() && clips.size() > 1) {
      notes_.push_back(one_line(fmt::format(
          "{}: read the clip {}, and not {}; --clip picks another, or several to play together, as in 0+1",
          path.string(), clips[0], fmt::join(clips.begin() + 1, clips.end(), ", "))));
    }
  }

  [[nodiscard]] Notes notes() const override { return notes_; }
  [[nodiscard]] std::size_t vertex_count() const override { return geometry_.vertex_count(); }
  [[nodiscard]] std::size_t frame_count() const override { return frame_count_; }
  [[nodiscard]] std::optional<double> fps() const override {
    return times_ ? std::optional(fps_) : std::nullopt;
  }
  [[nodiscard]] std::vector<std::string> frame_names() const override {
    return times_ ? std::vector<std::string>() : shapes_.names;
  }

  void read_frame(std::size_t frame, std::span<Vec3> positions) override {
    if (times_) return play((*times_)[frame], positions);
    gltf::Pose pose = geometry_.tree().rest();
    if (!shapes_.names.empty()) {
      for (const auto& [node, target] : shapes_.targets[frame]) pose[node].weights[target] = 1;
    }
    geometry_.evaluate(pose, positions);
  }

 private:
  void play(double time, std::span<Vec3> positions) {
    gltf::Pose pose = geometry_.tree().rest();
    // Rounded as the keys' times are, so that a frame on a key gets exactly that key.
    clip_.sample(static_cast<float>(time), pose);
    geometry_.evaluate(pose, positions);
  }

  Geometry geometry_;
  Blendshapes shapes_;
  gltf::Clip clip_;
  /// None where the frames are blendshapes.
  std::optional<ClipTimes> times_;
  Notes notes_;
  double fps_ = kDefaultFps;
  std::size_t frame_count_ = 1;
};

}  // namespace

Mesh read_gltf(const Path& path) { return MeshBuilder(path).finish(); }

std::unique_ptr<FrameSource> open_gltf(const Path& path, const ReadOptions& options) {
  return std::make_unique<GltfSource>(path, options);
}

GltfContents list_gltf(const Path& path) {
  const gltf::Document document(path);
  return {clip_names(document), Blendshapes(document, gltf::NodeTree(document)).names};
}

std::vector<std::string> gltf_blendshapes(const Path& path) {
  const gltf::Document document(path);
  const std::vector<JsonView> clips = document.root().list("animations");
  const std::vector<JsonView> meshes = document.root().list("meshes");
  const auto has_extra = [](const JsonView& json, const char* key) {
    return json.has("extras") && json["extras"].has(key);
  };
  if (clips.size() == 1 && has_extra(clips[0], "fps") && meshes.size() == 1 &&
      !has_extra(meshes[0], "targetNames")) {
    return {};
  }
  return Blendshapes(document, gltf::NodeTree(document)).names;
}

}  // namespace pliant::io
