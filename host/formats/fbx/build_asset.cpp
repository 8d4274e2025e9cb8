// Joins a scene's instances into one asset.

#include <algorithm>
#include <numeric>
#include <set>

#include "formats/fbx/materials.hpp"
#include "formats/fbx/polygons.hpp"
#include "formats/fbx/scene.hpp"
#include "formats/parts.hpp"
#include "formats/units.hpp"
#include "rig/joints.hpp"

namespace pliant::io::fbx {
namespace {

/// Sets the units and axes that the file states. Its points stay in them.
void state_units(const Document& document, Appearance& appearance) {
  const Properties& settings = document.settings();
  const double centimetres = settings.number("UnitScaleFactor", 1);
  if (centimetres >= 1e-10 && centimetres <= 1e20) appearance.meters_per_unit = centimetres / 100;

  // Zero if the file names no axis.
  const auto direction = [&](const std::string& name) {
    const double axis = settings.number(name, -1);
    const double sign = settings.number(name + "Sign", 1) < 0 ? -1 : 1;
    return Vec3{axis == 0 ? sign : 0, axis == 1 ? sign : 0, axis == 2 ? sign : 0};
  };
  Mat3 axes{direction("CoordAxis"), direction("UpAxis"), direction("FrontAxis")};
  if (axes.y == Vec3{}) axes.y = {0, 1, 0};
  // A file that does not name three different axes is right-handed, with x to the right if that can be.
  if (determinant(axes) == 0) {
    axes.x = axes.y.x == 0 ? Vec3{1, 0, 0} : Vec3{0, -axes.y.x, 0};
    axes.z = cross(axes.x, axes.y);
  }
  appearance.axes = axes;
  if (axes.y.y > 0) appearance.up_axis = UpAxis::kY;
  if (axes.y.z > 0) appearance.up_axis = UpAxis::kZ;
}

class SceneJoiner {
 public:
  explicit SceneJoiner(const Scene& scene)
      : scene_(scene),
        file_(scene.document().file()),
        materials_(read_materials(scene.document())),
        world_(scene.nodes().skeleton().world()) {
    polygons_.reserve(scene.geometries().size());
    for (const Scene::Geometry& geometry : scene.geometries()) {
      file_.spend(sizeof(Polygons) / sizeof(double));
      const Mesh& added =
          polygons_.emplace_back(read_polygons(*geometry.object, geometry.points.size())).mesh;
      has_normals_ = has_normals_ && polygons_.back().corner_normals.size() == added.corners.size();
      has_uvs_ = has_uvs_ || !added.uvs.empty();
      has_smoothing_ = has_smoothing_ || !added.corner_smoothing.empty();
      first_uvs_.push_back(static_cast<Index>(mesh_.uvs.size()));
      mesh_.uvs.insert(mesh_.uvs.end(), added.uvs.begin(), added.uvs.end());
    }
    std::size_t corners = 0;
    for (const Scene::Instance& instance : scene.instances()) {
      corners += polygons_[instance.geometry].mesh.corners.size();
    }
    if (std::max(corners, mesh_.uvs.size()) > kMaxCorners) {
      file_.error("the face corners are past the limit of {}", kMaxCorners);
    }
  }

  Asset join() && {
    asset_.skeleton = scene_.nodes().skeleton();
    for (const Scene::Instance& instance : scene_.instances()) add(instance);
    finish_rig();
    mesh_.notes = scene_.notes();
    std::set<Note, std::less<std::string>> losses;
    for (const Polygons& each : polygons_) losses.insert(each.losses.begin(), each.losses.end());
    for (const Note& loss : losses) {
      mesh_.notes.emplace_back(fmt::format("{}: left out {}", file_.name(), std::string_view(loss)),
                               loss.is_warning());
    }
    note_what_outputs_miss();
    state_units(scene_.document(), materials_.appearance);
    asset_.units = units_of(materials_.appearance);
    if (asset_.units.axes != Mat3{}) {
      mesh_.notes.push_back(remark(
          file_.name() +
          ": its axes are not y up and z to the front; its points keep them, and a GLB output turns them"));
    }
    mesh_.appearance = std::make_shared<Appearance>(std::move(materials_.appearance));
    return std::move(asset_);
  }

 private:
  [[nodiscard]] bool is_mirrored(const Scene::Instance& instance) const {
    const std::optional<Skin>& skin = scene_.geometries()[instance.geometry].skin;
    const Affine place =
        skin && !skin->clusters().empty()
            ? world_[scene_.nodes().joint(skin->clusters()[0].node)] * skin->clusters()[0].from_mesh
            : world_[scene_.nodes().joint(instance.node)];
    return determinant((place * scene_.nodes().stored()[instance.node].geometric()).linear) < 0;
  }

  /// Only an output that has materials could have held these.
  void note_what_outputs_miss() {
    const auto note = [&](std::size_t count, std::string_view what, std::string_view why) {
      if (count == 0) return;
      materials_.appearance.left_out.emplace_back(
          fmt::format("left out {} of {}{}", what, file_.name(), why));
    };
    note(materials_.lost_textures, counted(materials_.lost_textures, "texture"),
         "; only diffuse, normal and emissive ones are kept");
    note(std::ranges::count_if(polygons_, &Polygons::lost_uvs), "further UV sets",
         ", as they have seams of their own");
    // MotionBuilder saves its own views as cameras.
    const auto is_camera_or_light = [](const Object& o) {
      return (o.is("Model", "Camera") && !o.label.starts_with("Producer")) || o.is("Model", "Light");
    };
    note(std::ranges::count_if(scene_.document().objects(), is_camera_or_light), "the cameras and lights",
         ", but for their nodes");
  }

  void finish_rig() {
    for (std::vector<Uv>& set : mesh_.extra_uvs) set.resize(mesh_.vertex_count());
    Binding& binding = asset_.binding;
    if (!binding.starts.empty()) binding.starts.resize(mesh_.vertex_count() + 1, binding.influences.size());
    if (!binding.dual_shares.empty()) binding.dual_shares.resize(mesh_.vertex_count());
    if (!mesh_.colors.empty()) mesh_.colors.resize(mesh_.vertex_count(), kWhite);
    if (mesh_.corners.empty()) asset_.normals.clear();
    if (mesh_.vertex_count() > 0 || rig::has_bones(asset_.skeleton)) return;
    // Some capture programs write a skeleton as plain nodes.
    const auto is_curve = [](const Object& object) { return object.is("AnimationCurve"); };
    const std::vector<Joint>& joints = asset_.skeleton.joints;
    if (std::ranges::none_of(scene_.document().objects(), is_curve) ||
        std::ranges::count(joints, kNoIndex, &Joint::parent) == std::ssize(joints)) {
      file_.error("there is no polygon mesh in it, and no skeleton");
    }
    for (Joint& joint : asset_.skeleton.joints) joint.is_bone = true;
  }

  void add(const Scene::Instance& instance) {
    const Scene::Geometry& geometry = scene_.geometries()[instance.geometry];
    MeshObject object{.joint = scene_.nodes().joint(instance.node),
                      .inverse_bind = scene_.nodes().stored()[instance.node].geometric(),
                      .first_vertex = static_cast<Index>(instance.first_vertex),
                      .end_vertex = static_cast<Index>(instance.first_vertex + geometry.points.size()),
                      .first_face = static_cast<Index>(mesh_.face_count()),
                      .is_hidden = scene_.nodes().is_hidden(instance.node)};
    mesh_.positions.insert(mesh_.positions.end(), geometry.points.begin(), geometry.points.end());
    add_polygons(instance);
    object.end_face = static_cast<Index>(mesh_.face_count());
    if (geometry.skin) add_skin(*geometry.skin, object);
    std::set<std::string> names;
    for (std::size_t c = geometry.first_channel; c < geometry.end_channel; ++c) {
      std::string name = scene_.channels()[c].name();
      // Two channels of one mesh stay two, whatever they are called.
      while (name.empty() || !names.insert(name).second) {
        name += fmt::format("_{}", c - geometry.first_channel);
      }
      add_blendshapes(scene_.channels()[c], name, object);
    }
    asset_.objects.push_back(object);
  }

  void add_skin(const Skin& skin, const MeshObject& object) {
    Binding& binding = asset_.binding;
    binding.starts.resize(object.first_vertex + 1, binding.influences.size());
    std::vector<std::size_t> next(object.end_vertex - object.first_vertex + 1);
    for (const Skin::Cluster& cluster : skin.clusters()) {
      for (std::size_t i = 0; i < cluster.vertices.size(); ++i) {
        next[cluster.vertices[i] + 1] += cluster.weights[i] != 0 ? 1 : 0;
      }
    }
    next[0] = binding.influences.size();
    std::partial_sum(next.begin(), next.end(), next.begin());
    binding.starts.insert(binding.starts.end(), next.begin() + 1, next.end());
    binding.influences.resize(next.back());
    for (const Skin::Cluster& cluster : skin.clusters()) {
      const auto bind = static_cast<Index>(binding.binds.size());
      binding.binds.push_back({scene_.nodes().joint(cluster.node), cluster.from_mesh * object.inverse_bind});
      asset_.skeleton.joints[binding.binds.back().joint].is_bone = true;
      for (std::size_t i = 0; i < cluster.vertices.size(); ++i) {
        if (cluster.weights[i] != 0) {
          binding.influences[next[cluster.vertices[i]]++] = {bind, cluster.weights[i]};
        }
      }
    }
    if (skin.dual_shares().empty()) return;
    binding.dual_shares.resize(object.first_vertex);
    binding.dual_shares.insert(binding.dual_shares.end(), skin.dual_shares().begin(),
                               skin.dual_shares().end());
  }

  void add_blendshapes(const Channel& channel, const std::string& name, const MeshObject& object) {
    const auto first = static_cast<Index>(asset_.blendshapes.size());
    const std::vector<double> weights = channel.weights_at(channel.stored_weight());
    for (std::size_t s = 0; s < weights.size(); ++s) {
      const auto& [percent, offsets] = channel.stages()[s];
      asset_.blendshapes.push_back({s == 0 ? name : fmt::format("{}@{:g}", name, percent),
                                    static_cast<Index>(asset_.objects.size()),
                                    weights[s],
                                    offsets,
                                    {},
                                    s == 0 ? kNoIndex : first});
      for (Index& v : asset_.blendshapes.back().points.indices) v += object.first_vertex;
    }
  }

  void add_polygons(const Scene::Instance& instance) {
    const Polygons& polygons = polygons_[instance.geometry];
    const Object& node = scene_.nodes().object(instance.node);
    const std::vector<const Object*> materials = node.all("Material");
    const bool mirrored = is_mirrored(instance);
    const auto slot_of = [&](std::size_t f) { return polygons.slots.empty() ? 0 : polygons.slots[f]; };
    for (std::size_t f = 0; f < polygons.mesh.face_count(); ++f) {
      if (f == 0 || slot_of(f) != slot_of(f - 1)) {
        Part part{
            .object = node.name(),
            .material = slot_of(f) < materials.size() ? materials_.names.at(materials[slot_of(f)]) : ""};
        file_.spend(part.material.size() / sizeof(double));
        begin_part(mesh_, std::move(part));
      }
      add_face(instance, f, mirrored);
    }
    if (has_normals_) {
      asset_.normals.insert(asset_.normals.end(), polygons.normals.begin(), polygons.normals.end());
    }
    for (std::size_t set = 0; set < polygons.mesh.extra_uvs.size(); ++set) {
      std::vector<Uv>& all =
          set < mesh_.extra_uvs.size() ? mesh_.extra_uvs[set] : mesh_.extra_uvs.emplace_back();
      all.resize(instance.first_vertex);
      all.insert(all.end(), polygons.mesh.extra_uvs[set].begin(), polygons.mesh.extra_uvs[set].end());
    }
    if (polygons.mesh.colors.empty()) return;
    mesh_.colors.resize(mesh_.vertex_count(), kWhite);
    std::ranges::copy(polygons.mesh.colors, &mesh_.colors[instance.first_vertex]);
  }

  /// A mirrored face goes the other way round from its first corner, so that it still faces out.
  void add_face(const Scene::Instance& instance, std::size_t face, bool mirrored) {
    const Mesh& from = polygons_[instance.geometry].mesh;
    const std::size_t size = from.face(face).size();
    for (std::size_t k = 0; k < size; ++k) {
      const std::size_t c = from.face_offsets[face] + (mirrored ? (size - k) % size : k);
      mesh_.corners.push_back(static_cast<Index>(instance.first_vertex) + from.corners[c]);
      const Index uv = from.corner_uvs.empty() ? kNoIndex : from.corner_uvs[c];
      if (has_uvs_) {
        mesh_.corner_uvs.push_back(uv == kNoIndex ? kNoIndex : first_uvs_[instance.geometry] + uv);
      }
      if (has_normals_) {
        asset_.corner_normals.push_back(static_cast<Index>(asset_.normals.size()) +
                                        polygons_[instance.geometry].corner_normals[c]);
      }
      if (has_smoothing_) {
        mesh_.corner_smoothing.push_back(from.corner_smoothing.empty() ? 0 : from.corner_smoothing[c]);
      }
    }
    mesh_.face_offsets.push_back(static_cast<Index>(mesh_.corners.size()));
  }

  const Scene& scene_;
  const File& file_;
  Materials materials_;
  std::vector<Affine> world_;
  /// For each geometry.
  std::vector<Polygons> polygons_;
  std::vector<Index> first_uvs_;
  bool has_uvs_ = false;
  bool has_smoothing_ = false;
  bool has_normals_ = true;
  Asset asset_;
  Mesh& mesh_ = asset_.mesh;
};

}  // namespace

Asset build_asset(const Scene& scene) { return SceneJoiner(scene).join(); }

}  // namespace pliant::io::fbx
