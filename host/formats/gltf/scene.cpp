#include "formats/gltf/scene.hpp"

#include "pliant/transform.hpp"

namespace pliant::io::gltf {

void set_transform(Json& node, const Transform& transform) {
  for (const char* key : {"matrix", "translation", "rotation", "scale"}) node.erase(key);
  const Quaternion turn = transform.rotation.unit();
  if (transform.translation != Vec3{}) node["translation"] = as_json(transform.translation);
  if (turn != Quaternion{}) node["rotation"] = {turn.v.x, turn.v.y, turn.v.z, turn.w};
  if (transform.scale != Vec3{1, 1, 1}) node["scale"] = as_json(transform.scale);
}

std::vector<std::size_t> show_meshes(Builder& builder, std::size_t node,
                                     std::span<const std::size_t> meshes) {
  builder.json["nodes"][node]["mesh"] = meshes[0];
  const Json first = builder.json["nodes"][node];
  std::vector<std::size_t> nodes{node};
  for (const std::size_t mesh : meshes.subspan(1)) {
    // gltfpack joins siblings that state no transform, and then fails on their weights.
    Json next{{"name", fmt::format("{}_{}", first.value("name", "mesh"), nodes.size() + 1)},
              {"mesh", mesh},
              {"translation", as_json({})},
              {"extras", {{kContinuesMesh, true}}}};
    if (first.contains("skin")) next["skin"] = first["skin"];
    nodes.push_back(builder.add("nodes", std::move(next)));
    builder.json["nodes"][node]["children"].push_back(nodes.back());
  }
  return nodes;
}

Json in_metres(Builder& builder, Json nodes, const Units& units, Notes& notes) {
  if (units == Units{}) return nodes;
  Json root{{"name", "metres_y_up"}, {"children", std::move(nodes)}, {"extras", {{kConvertsUnits, true}}}};
  const double hand = determinant(units.axes);
  const Mat3 turn = units.axes * Mat3{{hand, 0, 0}, {0, 1, 0}, {0, 0, 1}};
  if (const Quaternion q = Quaternion::of(turn); turn != Mat3{}) {
    root["rotation"] = {q.v.x, q.v.y, q.v.z, q.w};
  }
  root["scale"] = {hand * units.meters, units.meters, units.meters};
  notes.push_back(remark(fmt::format("{}: glTF is in metres with y up, so its root node scales by {:g}{}{}",
                                     builder.name(), units.meters, turn != Mat3{} ? " and turns" : "",
                                     hand < 0 ? " and mirrors" : "")));
  return Json::array({builder.add("nodes", std::move(root))});
}

}  // namespace pliant::io::gltf
