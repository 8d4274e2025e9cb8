// Joins the polygons of a scene's instances into one mesh.

#include <algorithm>
#include <set>

#include "io/fbx/materials.hpp"
#include "io/fbx/polygons.hpp"
#include "io/fbx/scene.hpp"
#include "io/parts.hpp"

namespace pliant::io::fbx {
namespace {

class SceneJoiner {
 public:
  explicit SceneJoiner(const Scene& scene)
      : scene_(scene),
        file_(scene.document().file()),
        materials_(read_materials(scene.document())),
        world_(scene.nodes().world(scene.nodes().stored())) {
    polygons_.reserve(scene.geometries().size());
    for (const Scene::Geometry& geometry : scene.geometries()) {
      file_.spend(sizeof(Polygons) / sizeof(double));
      const Mesh& added =
          polygons_.emplace_back(read_polygons(*geometry.object, geometry.points.size())).mesh;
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

  Mesh join() && {
    mesh_.positions.resize(scene_.vertex_count());
    scene_.evaluate(scene_.stored(), mesh_.positions);
    for (const Scene::Instance& instance : scene_.instances()) add(instance);
    mesh_.notes = scene_.notes();
    std::set<std::string_view> losses;
    for (const Polygons& each : polygons_) losses.insert(each.losses.begin(), each.losses.end());
    for (const std::string_view loss : losses) {
      mesh_.notes.push_back(fmt::format("{}: left out {}", file_.name(), loss));
    }
    if (materials_.lost_textures > 0) {
      mesh_.notes.push_back(fmt::format("{}: left out {}; only those for the diffuse colour are kept",
                                        file_.name(), counted(materials_.lost_textures, "texture")));
    }
    state_axes(materials_.appearance);
    mesh_.appearance = std::make_shared<Appearance>(std::move(materials_.appearance));
    return std::move(mesh_);
  }

 private:
  [[nodiscard]] bool is_mirrored(const Scene::Instance& instance) const {
    const std::optional<Skin>& skin = scene_.geometries()[instance.geometry].skin;
    const Affine place = skin && !skin->clusters().empty()
                             ? world_[skin->clusters()[0].node] * skin->clusters()[0].from_mesh
                             : world_[instance.node];
    return determinant((place * scene_.nodes().stored()[instance.node].geometric()).linear) < 0;
  }

  void add(const Scene::Instance& instance) {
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
      if (has_smoothing_) {
        mesh_.corner_smoothing.push_back(from.corner_smoothing.empty() ? 0 : from.corner_smoothing[c]);
      }
    }
    mesh_.face_offsets.push_back(static_cast<Index>(mesh_.corners.size()));
  }

  /// Points stay in the file's own axes and units, which a USD output then states.
  void state_axes(Appearance& appearance) {
    const Properties& settings = scene_.document().settings();
    const double centimetres = settings.number("UnitScaleFactor", 1);
    if (centimetres >= 1e-10 && centimetres <= 1e20) appearance.meters_per_unit = centimetres / 100;
    const double axis = settings.number("UpAxis", 1);
    const bool positive = settings.number("UpAxisSign", 1) > 0;
    if (positive && axis >= 1) appearance.up_axis = axis == 1 ? UpAxis::kY : UpAxis::kZ;
    if (appearance.up_axis == UpAxis::kY) return;
    const char letter = "xyz"[static_cast<int>(std::clamp(axis, 0.0, 2.0))];
    mesh_.notes.push_back(fmt::format("{}: its up axis is {}{}, and its points were not turned to y",
                                      file_.name(), positive ? "" : "-", letter));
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
  Mesh mesh_;
};

}  // namespace

Mesh build_mesh(const Scene& scene) { return SceneJoiner(scene).join(); }

}  // namespace pliant::io::fbx
