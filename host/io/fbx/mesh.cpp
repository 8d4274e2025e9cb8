// Joins the polygons of a scene's instances into one mesh.

#include <algorithm>
#include <set>

#include "io/fbx/materials.hpp"
#include "io/fbx/polygons.hpp"
#include "io/fbx/scene.hpp"
#include "io/parts.hpp"
#include "io/units.hpp"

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
    std::set<Note, std::less<std::string>> losses;
    for (const Polygons& each : polygons_) losses.insert(each.losses.begin(), each.losses.end());
    for (const Note& loss : losses) {
      mesh_.notes.emplace_back(fmt::format("{}: left out {}", file_.name(), std::string_view(loss)),
                               loss.is_warning());
    }
    if (materials_.lost_textures > 0) {
      // Only an output that has materials misses them.
      materials_.appearance.left_out.emplace_back(
          fmt::format("left out {} of {}; only those for the diffuse colour are kept",
                      counted(materials_.lost_textures, "texture"), file_.name()));
    }
    state_units(scene_.document(), materials_.appearance);
    if (units_of(materials_.appearance).axes != Mat3{}) {
      mesh_.notes.push_back(remark(
          file_.name() +
          ": its axes are not y up and z to the front; its points keep them, and a GLB output turns them"));
    }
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

Mesh build_mesh(const Scene& scene) { return SceneJoiner(scene).join(); }

}  // namespace pliant::io::fbx
