// GLB output with bones and shapes that are fitted to the frames: a mesh for each shape, and a node with
// joints of its own for each instance.

#include <algorithm>
#include <numeric>

#include "core/similarity.hpp"
#include "io/gltf/clip_writer.hpp"
#include "io/gltf/compact_sink.hpp"
#include "io/gltf/mesh_writer.hpp"
#include "io/gltf/scene.hpp"
#include "io/names.hpp"
#include "skin/fit.hpp"

namespace pliant::io {
namespace {

using gltf::as_json;
using gltf::Builder;
using gltf::ClipWriter;
using skinning::Motion;
using skinning::Skeleton;

/// A mesh that is no crowd is the one instance of itself.
std::shared_ptr<const Instances> instances_of(const SinkRequest& request) {
  if (request.options.instances) return request.options.instances;
  const Vec3 origin = gltf::origin_for(request.mesh.positions);
  Instances alone{{request.mesh}, {{0, {.translation = origin}, gltf::name_for(request.mesh, request.path)}}};
  for (Vec3& p : alone.shapes[0].positions) p -= origin;
  return std::make_shared<const Instances>(std::move(alone));
}

/// One for each member. Those that only repeat another have no vertices.
std::vector<FrameSpool::Part> parts_of(const Instances& instances) {
  std::vector<FrameSpool::Part> parts;
  std::size_t first = 0;
  for (const Instances::Member& member : instances.members) {
    const std::size_t count = instances.shapes[member.shape].vertex_count();
    parts.push_back({std::exchange(first, first + count), member.repeats == kNoIndex ? count : 0});
  }
  return parts;
}

/// The skin of a mesh that has no bones.
skinning::Binding unbound(const Mesh& mesh) {
  skinning::Binding binding;
  binding.rest = mesh.positions;
  binding.starts.resize(mesh.vertex_count() + 1);
  return binding;
}

class FittedSink final : public gltf::CompactSink {
 public:
  FittedSink(const SinkRequest& request, std::shared_ptr<const Instances> instances)
      : CompactSink(request, parts_of(*instances)),
        mesh_(request.mesh),
        instances_(std::move(instances)),
        members_(instances_->members),
        // An instance needs one bone to go anywhere.
        bones_(std::max<std::size_t>(options().compact.bones, options().instances ? 1 : 0)),
        placed_(members_.size()) {
    const auto moving = std::ranges::count(members_, kNoIndex, &Instances::Member::repeats);
    builder().check_room(static_cast<std::size_t>(moving) * frame_count() * bones_ * 28);
    if (members_.size() * (bones_ + 2) > gltf::kMaxNodes) {
      fail("{}: {} of {} are past the limit of {} nodes", builder().name(),
           counted(members_.size(), "instance"), counted(bones_, "bone"), gltf::kMaxNodes);
    }
    if (instances_->shapes.size() > 1) builder().share_equal_arrays();
  }

 private:
  /// A member's nodes, which follow one another, and its first channel in each clip.
  struct Placed {
    std::size_t node = 0;
    /// Those that show its mesh.
    std::vector<std::size_t> shown;
    std::size_t first_channel = 0;
    std::size_t end_channel = 0;
  };

  void build() override {
    if (!mesh_.corners.empty()) materials_.emplace(builder(), mesh_, notes());
    clips_ = ClipWriter::all_of(builder(), options(), frame_count(), notes());
    std::vector<std::vector<std::size_t>> members_of(instances_->shapes.size());
    for (std::size_t m = 0; m < members_.size(); ++m) members_of[members_[m].shape].push_back(m);
    for (std::size_t s = 0; s < members_of.size(); ++s) {
      if (!members_of[s].empty()) add_shape(instances_->shapes[s], members_of[s]);
    }
    Json roots;
    for (const Placed& placed : placed_) roots.push_back(placed.node);
    roots = in_metres(builder(), std::move(roots), units_of(mesh_, options()), notes());
    builder().json["scene"] = builder().add("scenes", {{"nodes", std::move(roots)}});
    for (ClipWriter& clip : clips_) clip.commit();
  }

  /// The frames of these members one after another, each in its own space.
  [[nodiscard]] skinning::Frames frames_of(const std::vector<std::size_t>& members,
                                           std::size_t vertices) const {
    return {members.size() * frame_count(), vertices,
            [this, members](std::size_t i, std::span<Vec3> positions) {
              const std::size_t member = members[i / frame_count()];
              spool().read(i % frame_count(), member, positions);
              std::ranges::transform(positions, positions.begin(), inverse(members_[member].placement));
            }};
  }

  void add_shape(Mesh shape, const std::vector<std::size_t>& members) {
    const double step = step_of(shape.positions);
    // Errors are measured on the numbers that the file will have.
    for (Vec3& p : shape.positions) p = skinning::as_floats(skinning::rounded(p, step));
    if (!std::ranges::all_of(shape.positions, is_finite)) {
      fail("{}: the mesh is too large for the floats that a GLB has; scale it down", builder().name());
    }
    std::vector<std::size_t> moving = members;
    std::erase_if(moving, [&](std::size_t m) { return members_[m].repeats != kNoIndex; });
    const skinning::Frames frames = frames_of(moving, shape.vertex_count());
    const Device device = device_for(frames.vertices, bones_, frames.count);
    Skin skin = bones_ > 0 ? skinning::fit_skin(shape, frames, bones_, device) : Skin{};
    for (Skin::Joint& joint : skin.joints) joint.position = skinning::as_floats(joint.position);
    const Skeleton skeleton(bones_ > 0 ? skinning::Binding(skin) : unbound(shape));
    const Normals normals(shape);
    Motion motion = fit(skeleton, frames, shape.corners.empty() ? nullptr : &normals, step, device);
    // A clip has to have a channel, even if nothing moves.
    if (bones_ == 0 && motion.shapes.count == 0 && motion.travel.empty()) {
      motion.shapes = {1, std::vector<float>(3 * frames.vertices), std::vector<float>(frames.count)};
    }

    const std::vector<std::size_t> meshes =
        add_mesh(shape, skin, motion, step, stored_name(members_[members[0]].name));
    const std::size_t binds = bones_ > 0 ? add_binds(skin) : 0;
    for (std::size_t m = 0, sample = 0; m < members.size(); ++m) {
      Placed& placed = placed_[members[m]];
      const Index model = members_[members[m]].repeats;
      // gltfpack fails on morph targets that several skins share. The copy has the same arrays.
      std::vector<std::size_t> own = meshes;
      if (m > 0 && motion.shapes.count > 0) {
        for (std::size_t& mesh : own) mesh = builder().add("meshes", builder().json["meshes"][mesh]);
      }
      placed.node = add_place(members_[members[m]]);
      const bool moves = bones_ > 0 || !motion.travel.empty();
      placed.shown =
          show_meshes(builder(), moves ? add_moving_nodes(placed.node, skeleton, binds) : placed.node, own);
      if (model != kNoIndex) {
        repeat_channels(placed_[model], placed);
      } else {
        add_channels(skeleton, motion, std::exchange(sample, sample + frame_count()), step, placed);
      }
    }
  }

  std::vector<std::size_t> add_mesh(const Mesh& shape, const Skin& skin, const Motion& motion, double step,
                                    const std::string& name) {
    const skinning::Shapes& shapes = motion.shapes;
    gltf::MeshWriter writer(builder(), shape, {shapes.count, step, true});
    writer.add_base(shape.positions);
    if (bones_ > 0) writer.add_influences(skin.influences);
    gltf::MeshWriter::Values values;
    for (std::size_t k = 0; k < shapes.count; ++k) {
      const std::size_t normals = motion.normal_offsets.size() / shapes.count;
      writer.spread(shapes.offsets_of(k), std::span(motion.normal_offsets).subspan(k * normals, normals),
                    values);
      writer.add_target(values, shapes.step);
    }
    std::vector<std::size_t> meshes = writer.commit(name, materials_ ? &*materials_ : nullptr);
    if (meshes[0] == 0) writer.add_notes(notes());
    return meshes;
  }

  std::size_t add_binds(const Skin& skin) {
    std::vector<float> matrices;
    for (const auto& [parent, p] : skin.joints) {
      for (const double entry :
           std::array<double, 16>{1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, -p.x, -p.y, -p.z, 1}) {
        matrices.push_back(static_cast<float>(entry));
      }
    }
    return builder().add_array(gltf::bytes_of<float>(matrices), {.components = 16}, Builder::kOther);
  }

  /// The member's own node, which no clip moves.
  std::size_t add_place(const Instances::Member& member) {
    const auto& [turn, scale, translation] = member.placement;
    Json own{{"name", stored_name(member.name)}};
    if (translation != Vec3{}) own["translation"] = as_json(translation);
    if (const Rotation q = Rotation::of(turn); turn != Mat3{}) own["rotation"] = {q.v.x, q.v.y, q.v.z, q.w};
    if (scale != 1) own["scale"] = {scale, scale, scale};
    return builder().add("nodes", std::move(own));
  }

  /// Under a member's own node: the one for its mesh, which is returned, and any joints.
  std::size_t add_moving_nodes(std::size_t place, const Skeleton& skeleton, std::size_t binds) {
    const std::string name = builder().json["nodes"][place]["name"];
    const std::size_t shown = builder().add("nodes", {{"name", name + "_mesh"}});
    builder().json["nodes"][place]["children"].push_back(shown);
    if (skeleton.size() == 0) return shown;

    const std::vector<std::size_t> joints = joints_under(place, skeleton);
    const std::vector<Skin::Joint>& tree = skeleton.binding().joints;
    const bool is_one_tree = std::ranges::count(tree, kNoIndex, &Skin::Joint::parent) == 1;
    const std::size_t skin = builder().add(
        "skins",
        {{"joints", joints}, {"skeleton", is_one_tree ? joints[0] : place}, {"inverseBindMatrices", binds}});
    Json& nodes = builder().json["nodes"];
    nodes[shown]["skin"] = skin;
    const std::string prefix = members_.size() > 1 ? name + '_' : "";
    for (std::size_t j = 0; j < joints.size(); ++j) {
      nodes.push_back({{"name", j == 0 ? prefix + "root" : fmt::format("{}bone_{}", prefix, j)},
                       {"translation", as_json(skeleton.nodes()[j].key.translation)}});
      nodes[tree[j].parent == kNoIndex ? place : joints[tree[j].parent]]["children"].push_back(joints[j]);
    }
    return shown;
  }

  static std::vector<std::size_t> joints_under(std::size_t node, const Skeleton& skeleton) {
    std::vector<std::size_t> joints(skeleton.size());
    std::iota(joints.begin(), joints.end(), node + 2);
    return joints;
  }

  /// `sample` is the member's first frame among the motion's.
  void add_channels(const Skeleton& skeleton, const Motion& motion, std::size_t sample, double step,
                    Placed& placed) {
    const skinning::Shapes& shapes = motion.shapes;
    placed.first_channel = clips_[0].channel_count();
    for (ClipWriter& clip : clips_) {
      clip.add_joints(skeleton, std::span(motion.keys).subspan(sample * skeleton.size()),
                      joints_under(placed.node, skeleton), step);
      if (!motion.travel.empty()) {
        clip.add_travel(placed.shown[0], std::span(motion.travel).subspan(sample), step);
      }
      if (shapes.count == 0) continue;
      clip.add_weights(placed.shown, std::span(shapes.weights).subspan(sample * shapes.count), shapes.count);
    }
    placed.end_channel = clips_[0].channel_count();
  }

  void repeat_channels(const Placed& model, const Placed& copy) {
    for (ClipWriter& clip : clips_) {
      for (std::size_t channel = model.first_channel; channel < model.end_channel; ++channel) {
        clip.repeat(channel, clip.node_of(channel) - model.node + copy.node);
      }
    }
  }

  const Mesh& mesh_;
  std::shared_ptr<const Instances> instances_;
  const std::vector<Instances::Member>& members_;
  std::size_t bones_;
  std::optional<gltf::Materials> materials_;
  std::vector<ClipWriter> clips_;
  std::vector<Placed> placed_;
};

}  // namespace

std::unique_ptr<FrameSink> fitted_sink(const SinkRequest& request) {
  return std::make_unique<FittedSink>(request, instances_of(request));
}

}  // namespace pliant::io
