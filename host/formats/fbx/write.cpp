// Writes an asset as binary FBX 7.4: here its settings, its nodes and the file's own tables.

#include "formats/fbx/write.hpp"

#include <algorithm>
#include <cmath>

#include "formats/fbx/nodes.hpp"
#include "formats/formats.hpp"
#include "formats/names.hpp"
#include "rig/joints.hpp"

namespace pliant::io {
namespace fbx::out {
namespace {

constexpr std::string_view kCreator = "Pliant";
/// The document's. Objects count on from it.
constexpr Id kFirstId = 1'000'000;

/// A zero byte would end the name early.
std::string plain_name(std::string_view name) {
  std::string plain;
  for (const char c : stored_name(name)) plain += c == '\0' ? std::string("%00") : std::string(1, c);
  return plain;
}

void add_header(Element& file) {
  Element& header = file.add("FBXHeaderExtension");
  header.add("FBXHeaderVersion", 1003);
  header.add("FBXVersion", kVersion);
  header.add("EncryptionType", 0);
  Element& stamp = header.add("CreationTimeStamp");
  stamp.add("Version", 1000);
  stamp.add("Year", 1970);
  stamp.add("Month", 1);
  stamp.add("Day", 1);
  stamp.add("Hour", 10);
  for (const char* const part : {"Minute", "Second", "Millisecond"}) stamp.add(part, 0);
  header.add("Creator", kCreator);

  Element& info = header.add("SceneInfo", label_of("GlobalInfo", "SceneInfo"), "UserData");
  info.add("Type", "UserData");
  info.add("Version", 100);
  Element& about = info.add("MetaData");
  about.add("Version", 100);
  for (const char* const field : {"Title", "Subject", "Author", "Keywords", "Revision", "Comment"}) {
    about.add(field, "");
  }
  Element& properties = info.add("Properties70");
  for (const std::string group : {"Original", "LastSaved"}) {
    properties.add("P", group, "Compound", "", "");
    properties.set_text(group + "|ApplicationName", kCreator);
  }
  file.add_identity();
  file.add("Creator", kCreator);
}

std::int32_t time_mode_of(double fps) {
  constexpr std::int32_t kCustom = 14;
  constexpr std::array<std::pair<double, std::int32_t>, 13> kModes{{{120, 1},
                                                                    {100, 2},
                                                                    {60, 3},
                                                                    {50, 4},
                                                                    {48, 5},
                                                                    {30, 6},
                                                                    {30 / 1.001, 9},
                                                                    {25, 10},
                                                                    {24, 11},
                                                                    {24 / 1.001, 13},
                                                                    {96, 15},
                                                                    {72, 16},
                                                                    {60 / 1.001, 17}}};
  for (const auto& [rate, mode] : kModes) {
    if (std::abs(rate - fps) < 1e-9) return mode;
  }
  return kCustom;
}

void add_settings(Element& file, const Asset& asset) {
  Element& settings = file.add("GlobalSettings");
  settings.add("Version", 1000);
  Element& properties = settings.add("Properties70");
  const auto set_axis = [&](const std::string& name, const Vec3& direction) {
    const int axis = direction.x != 0 ? 0 : direction.y != 0 ? 1 : 2;
    properties.set_int(name, axis);
    properties.set_int(name + "Sign", direction[axis] < 0 ? -1 : 1);
  };
  const auto& [right, up, front] = asset.units.axes;
  set_axis("UpAxis", up);
  set_axis("FrontAxis", front);
  set_axis("CoordAxis", right);
  set_axis("OriginalUpAxis", up);
  properties.set_double("UnitScaleFactor", 100 * asset.units.meters);
  properties.set_double("OriginalUnitScaleFactor", 100 * asset.units.meters);
  properties.set_text("DefaultCamera", "Producer Perspective");
  const double fps = rate_of(asset.clips);
  properties.set_enum("TimeMode", time_mode_of(fps));
  properties.set_time("TimeSpanStart", 0);
  properties.set_time("TimeSpanStop", ticks_in(asset.clips.empty() ? 1 : asset.clips[0].duration));
  properties.set_double("CustomFrameRate", fps);
}

void add_definitions(Element& file, const Graph& graph, std::string_view first_take) {
  Element& documents = file.add("Documents");
  documents.add("Count", 1);
  Element& document = documents.add("Document", kFirstId, "Scene", "Scene");
  Element& properties = document.add("Properties70");
  properties.add("P", "SourceObject", "object", "", "");
  properties.set_text("ActiveAnimStackName", first_take);
  document.add("RootNode", kSceneRoot);
  file.add("References");

  // There are no templates, since each object states whatever differs from the format's own defaults.
  Element& definitions = file.add("Definitions");
  definitions.add("Version", 100);
  definitions.add("Count", static_cast<std::int32_t>(graph.object_count + 1));
  definitions.add("ObjectType", "GlobalSettings").add("Count", 1);
  for (const auto& [kind, count] : graph.counts) definitions.add("ObjectType", kind).add("Count", count);
}

/// Autodesk's reader lists a file's takes from this table, and not from its objects.
void add_take_table(Element& file, const std::vector<Clip>& clips, std::string_view first_take) {
  Element& takes = file.add("Takes");
  takes.add("Current", first_take);
  for (const Clip& clip : clips) {
    const std::string name = plain_name(clip.name);
    Element& take = takes.add("Take", name);
    take.add("FileName", name + ".tak");
    take.add("LocalTime", ticks_in(0), ticks_in(clip.duration));
    take.add("ReferenceTime", ticks_in(0), ticks_in(clip.duration));
  }
}

/// `object` is the one that it shows, or null.
Id add_node(Graph& graph, const Joint& joint, const MeshObject* object) {
  const std::string_view type = object != nullptr ? "Mesh" : joint.is_bone ? "LimbNode" : "Null";
  const auto [id, node] = graph.add("Model", "Model", joint.name, type);
  node.add("Version", 232);
  Element& properties = node.add("Properties70");
  if (joint.is_bone) {
    properties.set_vector("PreRotation", angles_of(pre_rotation(joint)));
    properties.set_bool("RotationActive", true);
  }
  // A child takes its parent's whole matrix.
  properties.set_enum("InheritType", 1);
  properties.set_int("DefaultAttributeIndex", 0);
  const auto place = [&](const char* name, const Vec3& value) {
    properties.set_animatable(name, name, value);
  };
  place("Lcl Translation", joint.rest.translation);
  place("Lcl Rotation", joint.is_bone ? Vec3{} : angles_of(joint.rest.rotation));
  place("Lcl Scaling", joint.rest.scale);
  if (object != nullptr && object->is_hidden) {
    properties.set_bool("Show", false);
    properties.set_animatable("Visibility", "Visibility", 0.0);
  }
  node.add("Shading", true);
  node.add("Culling", "CullingOff");
  if (object == nullptr) {
    const auto [attribute_id, attribute] = graph.add("NodeAttribute", "NodeAttribute", joint.name, type);
    attribute.add("TypeFlags", joint.is_bone ? "Skeleton" : "Null");
    graph.connect(attribute_id, id);
  }
  return id;
}

std::vector<Id> add_nodes(Graph& graph, const Asset& asset) {
  const std::vector<Joint>& joints = asset.skeleton.joints;
  if (joints.size() > kMostNodes) fail("its {} nodes are past the limit of {}", joints.size(), kMostNodes);
  std::vector<char> shows(joints.size());
  for (const MeshObject& object : asset.objects) shows[object.joint] = 1;
  std::vector<Id> nodes(joints.size());
  // Readers number vertices in the order of the file's nodes, so those of objects come in the objects' order.
  const MeshObject* next = asset.objects.data();
  for (Index j = 0; j < joints.size(); ++j) {
    const MeshObject* const object = shows[j] != 0 ? next++ : nullptr;
    const Index joint = object != nullptr ? object->joint : j;
    nodes[joint] = add_node(graph, joints[joint], object);
  }
  for (std::size_t j = 0; j < joints.size(); ++j) {
    graph.connect(nodes[j], joints[j].parent == kNoIndex ? kSceneRoot : nodes[joints[j].parent]);
  }
  return nodes;
}

/// Maya wants the skinned meshes, their bones and all above those in it, so it has every node.
void add_bind_pose(Graph& graph, const Asset& asset, const std::vector<Id>& nodes) {
  if (asset.binding.influences.empty()) return;
  Element& pose = graph.add("Pose", "Pose", "BindPose", "BindPose").record;
  pose.add("Type", "BindPose");
  pose.add("Version", 100);
  pose.add("NbPoseNodes", static_cast<std::int32_t>(nodes.size()));
  const std::vector<Affine> bound = rig::bind_matrices(asset);
  for (std::size_t j = 0; j < nodes.size(); ++j) {
    Element& entry = pose.add("PoseNode");
    entry.add("Node", nodes[j]);
    entry.add("Matrix", bound[j]);
  }
}

Element file_of(const Asset& asset, Notes& notes) {
  Graph graph;
  Targets targets;
  targets.nodes = add_nodes(graph, asset);
  targets.channels = add_meshes(graph, asset, targets.nodes, notes);
  add_bind_pose(graph, asset, targets.nodes);
  add_takes(graph, asset, targets);

  const std::string first_take = asset.clips.empty() ? "" : plain_name(asset.clips[0].name);
  Element file;
  add_header(file);
  add_settings(file, asset);
  add_definitions(file, graph, first_take);
  file.add("Objects").take(std::move(graph.objects));
  file.add("Connections").take(std::move(graph.connections));
  add_take_table(file, asset.clips, first_take);
  return file;
}

}  // namespace

std::string label_of(std::string_view name, std::string_view family) {
  return plain_name(name).append("\0\1", 2).append(family);
}

Graph::Added Graph::add(std::string_view kind, std::string_view family, std::string_view name,
                        std::string_view type) {
  // An object has up to two connections, and the reader has to take all of those.
  constexpr Id kMostObjects = kMostRecords / 2;
  if (++object_count > kMostObjects) {
    fail("its nodes, shapes and curves are past the limit of {}; write fewer clips", kMostObjects);
  }
  ++counts[kind];
  const Id id = kFirstId + object_count;
  return {id, objects.add(kind, id, label_of(name, family), type)};
}

void Graph::connect(Id member, Id owner, std::string_view property) {
  if (property.empty()) {
    connections.add("C", "OO", member, owner);
  } else {
    connections.add("C", "OP", member, owner, property);
  }
}

}  // namespace fbx::out

Notes write_fbx(const Path& path, const Asset& asset, const AssetOptions& /*options*/) {
  OutputFile file(path);
  Notes notes;
  const Asset plain = fbx::out::arranged(asset, file.name(), notes);
  Notes losses;
  blaming(file.name(), [&] { return fbx::out::file_of(plain, losses); }).write_file(file);
  file.commit();
  for (const Note& loss : losses) notes.emplace_back(file.name() + ": " + loss, loss.is_warning());
  return notes;
}

}  // namespace pliant::io
