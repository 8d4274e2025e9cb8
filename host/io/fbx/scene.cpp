#include "io/fbx/scene.hpp"

#include <algorithm>
#include <cmath>

namespace pliant::io::fbx {

Scene::Scene(const Document& document) : document_(document), nodes_(document) {
  std::map<const Object*, std::size_t> known;
  for (std::size_t node = 0; node < nodes_.size(); ++node) {
    for (const Object* mesh : nodes_.object(node).all("Geometry", "Mesh")) {
      const auto [entry, added] = known.try_emplace(mesh, geometries_.size());
      if (added) add_geometry(*mesh);
      const Geometry& geometry = geometries_[entry->second];
      document.file().spend(geometry.end_channel - geometry.first_channel +
                            (geometry.skin ? geometry.skin->clusters().size() : 0));
      instances_.push_back({node, entry->second, vertex_count_});
      vertex_count_ += geometry.points.size();
      if (vertex_count_ > kMaxVertices) {
        document.file().error("the vertices are past the limit of {}", kMaxVertices);
      }
    }
  }
  if (vertex_count_ > 0) return;
  const bool has_bones =
      std::ranges::any_of(document.objects(), [](const Object& o) { return o.is("Model", "LimbNode"); });
  document.file().error("there is no polygon mesh in it{}",
                        has_bones ? ", only a skeleton; export the animation with its skin" : "");
}

void Scene::add_geometry(const Object& object) {
  const std::vector<double> coordinates = object.record.children().find("Vertices").finite_numbers(3);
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
  geometry.end_channel = channels_.size();
  if (const Object* skin = object.first("Deformer", "Skin")) {
    geometry.skin.emplace(*skin, nodes_, geometry.points.size());
  }
  geometries_.push_back(std::move(geometry));
}

Pose Scene::stored() const {
  Pose pose{nodes_.stored(), std::vector<double>(channels_.size())};
  std::ranges::transform(channels_, pose.weights.begin(), &Channel::stored_weight);
  return pose;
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
      instances_, [&](const Instance& i) { return nodes_.is_hidden(i.node); }, "hidden mesh", "read",
      " with the others");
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

void Scene::place(const Pose& pose, std::span<const Affine> world,
                  const std::function<Affine(const Skin::Cluster&)>& joint, std::span<Vec3> positions) const {
  std::vector<Affine> joints;
  for (const Instance& instance : instances_) {
    const Geometry& geometry = geometries_[instance.geometry];
    const std::span<Vec3> points = positions.subspan(instance.first_vertex, geometry.points.size());
    std::ranges::copy(geometry.points, points.begin());
    for (std::size_t c = geometry.first_channel; c < geometry.end_channel; ++c) {
      channels_[c].apply(pose.weights[c], points);
    }
    const Affine geometric = pose.nodes[instance.node].geometric();
    const Affine map = geometry.skin ? geometric : world[instance.node] * geometric;
    for (Vec3& point : points) point = map(point);
    if (!geometry.skin) continue;
    joints.resize(geometry.skin->clusters().size());
    std::ranges::transform(geometry.skin->clusters(), joints.begin(), joint);
    geometry.skin->apply(joints, world[instance.node], points);
  }
}

void Scene::evaluate(const Pose& pose, std::span<Vec3> positions) const {
  const std::vector<Affine> world = nodes_.world(pose.nodes);
  place(pose, world, [&](const Skin::Cluster& cluster) { return world[cluster.node]; }, positions);
}

std::optional<std::vector<Vec3>> Scene::bind_pose() const {
  std::vector<const Skin::Cluster*> holders(nodes_.size());
  for (const Geometry& geometry : geometries_) {
    if (!geometry.skin) continue;
    for (const Skin::Cluster& cluster : geometry.skin->clusters()) {
      if (holders[cluster.node] == nullptr) holders[cluster.node] = &cluster;
    }
  }
  const auto top = std::ranges::find_if(nodes_.order(), [&](std::size_t n) { return holders[n] != nullptr; });
  if (top == nodes_.order().end()) return {};

  const Pose pose = stored();
  const std::vector<Affine> world = nodes_.world(pose.nodes);
  // A character that was scaled as a whole after it was bound keeps the size that its takes have.
  const double growth =
      std::cbrt(std::abs(determinant(world[*top].linear) / determinant(holders[*top]->bound.linear)));
  if (!std::isnormal(growth)) return {};
  const Affine resize{(std::abs(growth - 1) < 0.01 ? 1 : growth) * Mat3{}};
  // Any other node keeps its place beside the nearest joint above it.
  std::vector<Affine> changes(nodes_.size());
  std::vector<Affine> bound(nodes_.size());
  for (const std::size_t n : nodes_.order()) {
    if (const std::optional<std::size_t> parent = nodes_.parent(n)) changes[n] = changes[*parent];
    if (holders[n] != nullptr && is_invertible(world[n])) {
      changes[n] = resize * holders[n]->bound * inverse(world[n]);
    }
    bound[n] = changes[n] * world[n];
  }

  std::vector<Vec3> as_stored(vertex_count_);
  std::vector<Vec3> as_bound(vertex_count_);
  evaluate(pose, as_stored);
  place(pose, bound, [&](const Skin::Cluster& cluster) { return resize * cluster.bound; }, as_bound);
  const auto near = [size = diagonal(as_stored)](const Vec3& a, const Vec3& b) {
    return norm(a - b) <= 1e-4 * size;
  };
  if (std::ranges::equal(as_bound, as_stored, near)) return {};
  return as_bound;
}

}  // namespace pliant::io::fbx
