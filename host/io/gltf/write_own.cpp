// GLB output that is the mesh's own file, with clips added for its skeleton.

#include <algorithm>
#include <map>
#include <set>

#include "io/gltf/clip_writer.hpp"
#include "io/gltf/compact_sink.hpp"
#include "io/gltf/copy.hpp"
#include "io/gltf/own_skeleton.hpp"
#include "io/gltf/scene.hpp"
#include "mesh/name.hpp"

namespace pliant::io {
namespace {

using gltf::Builder;
using gltf::ClipWriter;
using gltf::Geometry;
using skinning::Shapes;

class OwnSkeletonSink final : public gltf::CompactSink {
 public:
  explicit OwnSkeletonSink(const SinkRequest& request)
      : CompactSink(request, {{0, request.mesh.vertex_count()}}),
        geometry_(request.mesh.name),
        own_(gltf::own_skeleton(geometry_)) {
    const std::vector<Vec3>& rest = own_.skeleton.binding().rest;
    const auto near = [size = diagonal(rest)](const Vec3& a, const Vec3& b) {
      return norm(a - b) <= 1e-5 * size;
    };
    if (!std::ranges::equal(rest, request.mesh.positions, near)) {
      fail("{}: --bones target poses this file's skeleton, but the mesh is no longer as the file has it",
           request.mesh.name);
    }
    builder().check_room(frame_count() * own_.nodes.size() * 16);
    if (options().compact.max_error) check_meshes_are_single();
    gltf::copy_document(geometry_.document(), builder(), notes());
    convert_units(units_of(request.mesh, options()));
  }

 private:
  /// For a file that the options say is not in glTF's own units.
  void convert_units(const Units& units) {
    if (units == Units{}) return;
    if (geometry_.document().length("scenes") != 1) {
      geometry_.document().root().error(
          "--bones target can change the units and axes only of a file with one scene");
    }
    Json roots = in_metres(builder(), builder().json["scenes"][0]["nodes"], units, notes());
    builder().json["scenes"][0]["nodes"] = std::move(roots);
  }

  void check_meshes_are_single() {
    std::set<const gltf::Layout::Block*> seen;
    for (const Geometry::Copy& copy : geometry_.copies()) {
      if (seen.insert(copy.block).second) continue;
      copy.block->primitive.error(
          "this mesh is shown more than once, so --max-error cannot add shapes to it");
    }
  }

  void build() override {
    const skinning::Skeleton& skeleton = own_.skeleton;
    const skinning::Binding& binding = skeleton.binding();
    const skinning::Frames frames{
        frame_count(), binding.rest.size(),
        [this](std::size_t f, std::span<Vec3> points) { spool().read(f, 0, points); }};
    const double step = step_of(binding.rest);
    const skinning::Motion motion =
        fit(skeleton, frames, nullptr, step, device_for(frames.vertices, skeleton.size(), frames.count));
    for (std::size_t j = 0; j < skeleton.size(); ++j) free_from_matrix(own_.nodes[j], skeleton.nodes()[j]);
    const std::vector<std::size_t> corrected = add_shapes(motion.shapes);

    for (ClipWriter& clip : ClipWriter::all_of(builder(), options(), frame_count(), notes())) {
      clip.add_joints(skeleton, motion.keys, own_.nodes, step);
      for (const std::size_t node : corrected) {
        clip.add_weights({&node, 1}, motion.shapes.weights, motion.shapes.count,
                         geometry_.tree().rest()[node].weights);
      }
      clip.commit();
    }
    std::size_t loose = 0;
    for (std::size_t v = 0; v < frames.vertices; ++v) loose += binding.holds_of(v).empty() ? 1 : 0;
    if (loose > 0 && !options().compact.max_error) {
      notes().emplace_back(fmt::format("{}: no joint holds {}, so the clips leave that part still",
                                       builder().name(), counted_vertices(loose)));
    }
  }

  /// A clip may not move a node that has a matrix.
  void free_from_matrix(std::size_t index, const skinning::Node& node) {
    Json& json = builder().json["nodes"][index];
    if (json.erase("matrix") == 0) return;
    const auto& [p, q] = node.key;
    json["translation"] = {p.x, p.y, p.z};
    json["rotation"] = {q.v.x, q.v.y, q.v.z, q.w};
    json["scale"] = {node.scale.x, node.scale.y, node.scale.z};
  }

  /// Each mesh that they move gets them after its own blendshapes. Returns the nodes of those meshes.
  std::vector<std::size_t> add_shapes(const Shapes& shapes) {
    std::map<std::size_t, std::vector<const Geometry::Copy*>> copies_of;
    for (const Geometry::Copy& copy : geometry_.copies()) copies_of[copy.node].push_back(&copy);
    std::vector<std::size_t> nodes;
    for (const auto& [node, copies] : copies_of) {
      if (std::ranges::none_of(copies, [&](const Geometry::Copy* copy) { return moves(shapes, *copy); })) {
        continue;
      }
      nodes.push_back(node);
      const std::vector<double>& weights = geometry_.tree().rest()[node].weights;
      Json& owner = builder().json["nodes"][node];
      Json& mesh = builder().json["meshes"][owner["mesh"].get<std::size_t>()];
      for (const Geometry::Copy* copy : copies) add_targets(shapes, *copy, weights.size(), mesh);
      name_targets(mesh, weights.size(), shapes.count);
      std::vector<double> widened = weights;
      widened.resize(weights.size() + shapes.count);
      if (owner.contains("weights")) owner["weights"] = widened;
      mesh["weights"] = widened;
    }
    widen_earlier_clips(nodes, shapes.count);
    return nodes;
  }

  static bool moves(const Shapes& shapes, const Geometry::Copy& copy) {
    for (std::size_t k = 0; k < shapes.count; ++k) {
      for (std::size_t i = 0; i < 3 * copy.block->count; ++i) {
        if (shapes.offsets_of(k)[3 * copy.vertex(i / 3) + i % 3] != 0) return true;
      }
    }
    return false;
  }

  /// To all the primitives that share the copy's vertices.
  void add_targets(const Shapes& shapes, const Geometry::Copy& copy, std::size_t before, Json& mesh) {
    const gltf::Layout::Block& block = *copy.block;
    Json targets = block.primitive.has("targets") ? block.primitive["targets"].raw() : Json::array();
    // Some players want the same attributes in every target.
    Json blank = targets.empty() || !targets[0].is_object() ? Json::object() : targets[0];
    blank["POSITION"] = 0;
    const std::vector<float> zero(3);
    blank.erase("TANGENT");
    for (Json& accessor : blank) {
      accessor = builder().add_sparse(block.count, {}, {}, 3, gltf::range_of(zero, 3));
    }
    while (targets.size() < before) targets.push_back(blank);

    std::vector<float> offsets(3 * block.count);
    for (std::size_t k = 0; k < shapes.count; ++k) {
      for (std::size_t v = 0; v < block.count; ++v) {
        const std::span<const float> own = shapes.offsets_of(k).subspan(3 * copy.vertex(v));
        const Vec3 stored = own_.skeleton.binding().to_stored(copy.vertex(v)) * Vec3{own[0], own[1], own[2]};
        for (int a = 0; a < 3; ++a) offsets[3 * v + a] = static_cast<float>(stored[a]);
      }
      targets.emplace_back(blank)["POSITION"] =
          builder().add_array(gltf::bytes_of<float>(offsets), {.components = 3, .sparse = true},
                              Builder::kVertices, gltf::range_of(offsets, 3));
    }
    const Json& model = block.primitive.raw();
    for (Json& primitive : mesh["primitives"]) {
      const auto same = [&](const char* key) {
        return primitive.value(key, Json()) == model.value(key, Json());
      };
      if (same("attributes") && same("targets")) primitive["targets"] = targets;
    }
  }

  static void name_targets(Json& mesh, std::size_t before, std::size_t more) {
    if (!mesh["extras"].is_object()) mesh["extras"] = Json::object();
    Json& names = mesh["extras"]["targetNames"];
    if (!names.is_array()) names = Json::array();
    while (names.size() > before) names.erase(before);
    while (names.size() < before) names.push_back(fmt::format("target_{}", names.size()));
    while (names.size() < before + more) names.push_back(fmt::format("corrective_{}", names.size()));
  }

  /// A key has a weight for each target, so those of these nodes get zeros.
  void widen_earlier_clips(const std::vector<std::size_t>& nodes, std::size_t more) {
    gltf::Document& document = geometry_.document();
    const std::vector<JsonView> clips = document.root().list("animations");
    for (std::size_t c = 0; c < clips.size(); ++c) {
      const std::vector<JsonView> channels = clips[c].list("channels");
      for (std::size_t i = 0; i < channels.size(); ++i) {
        const JsonView target = channels[i]["target"];
        if (target.text_or("path") != "weights" || !target.has("node") ||
            !std::ranges::binary_search(nodes, target["node"].count())) {
          continue;
        }
        const JsonView sampler = clips[c]["samplers"].at(channels[i]["sampler"].count());
        const std::size_t width =
            std::max<std::size_t>(geometry_.tree().rest()[target["node"].count()].weights.size(), 1);
        std::vector<float> rows;
        std::size_t count = 0;
        for (const double weight : document.accessor(sampler["output"], 1).read()) {
          rows.push_back(static_cast<float>(weight));
          if (++count % width == 0) rows.resize(rows.size() + more);
        }
        Json& clip = builder().json["animations"][c];
        clip["channels"][i]["sampler"] = clip["samplers"].size();
        clip["samplers"].emplace_back(sampler.raw())["output"] =
            builder().add_array(gltf::bytes_of<float>(rows), {}, Builder::kOther);
      }
    }
  }

  Geometry geometry_;
  gltf::OwnSkeleton own_;
};

}  // namespace

std::unique_ptr<FrameSink> own_skeleton_sink(const SinkRequest& request) {
  if (!is_gltf(request.mesh.name)) {
    fail(
        "{}: --bones target needs the mesh from a skinned .glb, .gltf or .vrm file; export it as one, or fit "
        "a "
        "new skin with --bones N",
        name_of(request.mesh, "mesh"));
  }
  return std::make_unique<OwnSkeletonSink>(request);
}

}  // namespace pliant::io
