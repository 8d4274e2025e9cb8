#include "formats/fbx/scene.hpp"

#include <algorithm>
#include <cmath>

namespace pliant::io::fbx {

Scene::Scene(const Document& document) : document_(document), nodes_(document) {
  std::map<const Object*, std::size_t> known;
  std::size_t blendshapes = 0;
  for (std::size_t node = 0; node < nodes_.size(); ++node) {
    for (const Object* mesh : nodes_.object(node).all("Geometry", "Mesh")) {
      const auto [entry, added] = known.try_emplace(mesh, geometries_.size());
      if (added) add_geometry(*mesh);
      const Geometry& geometry = geometries_[entry->second];
      instances_.push_back({node, entry->second, vertex_count_, blendshapes});
      // A further node has copies of all that moves the mesh.
      for (std::size_t c = geometry.first_channel; c < geometry.end_channel; ++c) {
        for (const Channel::Stage& stage : channels_[c].stages()) {
          document.file().spend(sizeof(Blendshape) / sizeof(double) +
                                (added ? 0 : 4 * stage.offsets.indices.size()));
          ++blendshapes;
        }
      }
      for (const Skin::Cluster& cluster :
           geometry.skin ? std::span(geometry.skin->clusters()) : std::span<const Skin::Cluster>()) {
        document.file().spend(sizeof(Binding::Bind) / sizeof(double) +
                              (added ? 0 : 2 * cluster.vertices.size()));
      }
      vertex_count_ += geometry.points.size();
      if (vertex_count_ > kMaxVertices) {
        document.file().error("the vertices are past the limit of {}", kMaxVertices);
      }
    }
  }
}

void Scene::add_geometry(const Object& object) {
  const Records records = object.record.children();
  const std::vector<double> coordinates = records.find("Vertices").finite_numbers(3);
  Geometry geometry{&object, std::vector<Vec3>(coordinates.size() / 3), channels_.size()};
  for (std::size_t v = 0; v < geometry.points.size(); ++v) {
    geometry.points[v] = {coordinates[3 * v], coordinates[3 * v + 1], coordinates[3 * v + 2]};
  }
  for (const Object* deformer : object.all("Deformer", "BlendShape")) {
    for (const Object* channel : deformer->all("Deformer", "BlendShapeChannel")) {
      document_.file().spend(sizeof(Channel) / sizeof(double));
      channels_.emplace_back(document_, *deformer, *channel, geometry.points.size());
    }
  }
  if (channels_.size() == geometry.first_channel && records.find("Shape")) {
    const Properties weights = document_.properties(object);
    for (const Record& shape : records) {
      if (shape.name != "Shape") continue;
      document_.file().spend(sizeof(Channel) / sizeof(double));
      channels_.emplace_back(object, weights, shape, geometry.points.size());
    }
  }
  geometry.end_channel = channels_.size();
  if (const Object* skin = object.first("Deformer", "Skin")) {
    geometry.skin.emplace(*skin, nodes_, geometry.points.size());
  }
  geometries_.push_back(std::move(geometry));
}

Notes Scene::notes() const {
  Notes all;
  const auto note = [&](const auto& things, const auto& applies, std::string_view noun,
                        std::string_view before, std::string_view after, bool is_warning = true) {
    const auto count = static_cast<std::size_t>(std::ranges::count_if(things, applies));
    if (count > 0) {
      all.emplace_back(
          fmt::format("{}: {} {}{}", document_.file().name(), before, counted(count, noun), after),
          is_warning);
    }
  };
  const std::span<const Object> objects = document_.objects();
  // Curves are mostly a rig's controls, which nobody misses.
  const auto is_curve = [](const Object& o) {
    return o.is("Geometry", "NurbsCurve") || o.is("Geometry", "Line");
  };
  note(objects, is_curve, "curve", "left out", "", false);
  note(
      objects,
      [&](const Object& o) {
        return o.is("Geometry") && o.type != "Mesh" && o.type != "Shape" && !is_curve(o);
      },
      "shape", "left out", " without polygons, such as NURBS");
  note(
      objects, [](const Object& o) { return o.is("Constraint"); }, "constraint", "left out",
      "; bake them into keys on export");
  note(
      objects, [](const Object& o) { return o.is("Deformer", "VertexCacheDeformer"); }, "vertex cache",
      "left out", "; give a cache's own file as the poses");
  note(
      objects, [](const Object& o) { return o.is("Model", "LodGroup"); }, "group",
      "read every level of detail in", "");
  note(
      instances_, [&](const Instance& i) { return nodes_.is_hidden(i.node); }, "hidden mesh", "it has",
      ", which only an FBX or USD output with its rig keeps", false);
  note(
      geometries_, [](const Geometry& g) { return g.object->all("Deformer", "Skin").size() > 1; }, "mesh",
      "applied only the first skin of", "");
  note(
      geometries_, [](const Geometry& g) { return g.skin && g.skin->is_additive(); }, "skin",
      "the weights of", " are meant to add up, and were averaged");
  note(
      geometries_, [](const Geometry& g) { return g.skin && g.skin->lost_joints() > 0; }, "skin",
      "left out the weights that", " had for joints that are not in the file");
  return all;
}

}  // namespace pliant::io::fbx
