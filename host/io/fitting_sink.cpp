#include "io/fitting_sink.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/similarity.hpp"
#include "cpu/threads.hpp"
#include "formats/gltf/mesh_writer.hpp"
#include "formats/units.hpp"
#include "io/assets.hpp"
#include "io/frame_spool.hpp"
#include "mesh/name.hpp"
#include "pliant/retarget.hpp"
#include "retarget/root_motion.hpp"
#include "rig/clips.hpp"
#include "rig/joints.hpp"
#include "rig/objects.hpp"
#include "rig/rounding.hpp"
#include "skin/fit.hpp"
#include "skin/fitted_asset.hpp"
#include "skin/fitter.hpp"

namespace pliant::io {
namespace {

using skinning::Armature;
using skinning::Motion;

/// Whether the frames' own rounding to floats could take a fair part of the bound.
bool needs_doubles(const CompactOptions& compact) { return compact.max_error.value_or(1) < 1e-3; }

class FittingSink : public FrameSink {
 public:
  [[nodiscard]] Scalar scalar() const final { return scalar_; }
  void write(ConstFrameView frames) final { spool_.write(frames); }
  [[nodiscard]] std::optional<Compaction> compaction() const final { return fitter_.compaction(); }

  Notes commit() final {
    spool_.finish();
    Notes notes;
    kernels::cpu::Threads(thread_count(options_.execution)).run([&] { fit_and_write(notes); });
    const Notes more = fitter_.notes();
    notes.insert(notes.end(), more.begin(), more.end());
    return notes;
  }

 protected:
  FittingSink(const SinkRequest& request, std::vector<FrameSpool::Part> parts)
      : path_(request.path),
        options_(request.options),
        frame_count_(request.frame_count),
        units_(units_of(request.mesh, options_)),
        scalar_(options_.compact.max_error ? Scalar::kDouble : gltf::scalar_for(request.mesh.positions)),
        spool_(request.path, std::move(parts),
               needs_doubles(options_.compact) ? Scalar::kDouble : Scalar::kFloat),
        fitter_(request.path.string(), options_, frame_count_) {}

  /// Refuses keys that no file of the formats could hold, before they are fitted.
  void check_keys(std::size_t joints) const {
    constexpr std::size_t kKeyBytes = 16;
    if (joints * frame_count_ * kKeyBytes <= std::numeric_limits<std::uint32_t>::max()) return;
    fail("{}: {} of {} are past the limit of 4 GiB of keys; write .pc2, .mdd or .npy", path_.string(),
         counted(frame_count_, "frame"), counted(joints, "joint"));
  }

  /// `first` is among the motion's frames.
  void add_clips(std::vector<Clip>& clips, const skinning::MotionWriter& writer, std::size_t first,
                 Notes& notes) const {
    for (const NamedClip& named : fitter_.clips()) {
      rig::add_clip(clips, writer.clip(named, first, options_.fps), path_.string(), notes);
      first += named.frames;
    }
  }

  void write_out(Asset& asset, Notes& notes) const {
    asset.units = units_;
    std::ranges::copy(write_asset(path_, asset, {options_.compact.compress, options_.start_frame}),
                      std::back_inserter(notes));
  }

  // NOLINTBEGIN(*-non-private-member-variables-in-classes)
  Path path_;
  WriteOptions options_;
  std::size_t frame_count_;
  Units units_;
  Scalar scalar_;
  FrameSpool spool_;
  skinning::Fitter fitter_;
  // NOLINTEND(*-non-private-member-variables-in-classes)

 private:
  virtual void fit_and_write(Notes& notes) = 0;
};

/// Null for a rig that has no anatomy to go by.
std::unique_ptr<const retargeting::Figure> figure_of(const Asset& asset) {
  if (!rig::has_bones(asset.skeleton) || asset.skeleton.joints.size() > kMaxRetargetJoints) return nullptr;
  return std::make_unique<const retargeting::Figure>(asset, std::vector<std::string>(), "target");
}

/// The asset that the mesh was read from, with further clips for its skeleton.
class OwnRigSink final : public FittingSink {
 public:
  OwnRigSink(const SinkRequest& request, const AssetFile& file)
      : FittingSink(request, {{0, request.mesh.vertex_count()}}),
        asset_(whole_asset(file)),
        evened_(even_out_scales(asset_)),
        figure_(figure_of(asset_)),
        armature_(rig::has_hidden(asset_) ? rig::shown_part(asset_) : asset_, skinning::Joints::kHinged,
                  figure_.get()) {
    const std::vector<Vec3> rest = ShownFile(file_of(request.mesh)).rest_positions();
    const auto near = [size = diagonal(rest)](const Vec3& a, const Vec3& b) {
      return norm(a - b) <= 1e-5 * size;
    };
    if (!std::ranges::equal(rest, request.mesh.positions, near)) {
      fail("{}: --bones target poses this file's skeleton, but the mesh is no longer as the file has it",
           asset_.mesh.name);
    }
    if (options_.compact.max_error &&
        std::ranges::any_of(asset_.binding.dual_shares, [](double share) { return share > 0; })) {
      fail("{}: its skin has dual quaternions, and --max-error can correct only a linear one",
           asset_.mesh.name);
    }
    check_keys(armature_.size());
  }

 private:
  void fit_and_write(Notes& notes) override {
    const skinning::BoundMesh& mesh = armature_.mesh();
    std::vector<std::size_t> loose;
    for (std::size_t v = 0; v < mesh.rest.size() && !options_.compact.max_error; ++v) {
      if (mesh.influences_of(v).empty()) loose.push_back(v);
    }
    const skinning::Frames frames{frame_count_, mesh.rest.size(), [&](std::size_t f, std::span<Vec3> points) {
                                    spool_.read(f, 0, points);
                                    for (const std::size_t v : loose) points[v] = mesh.rest[v];
                                  }};
    notes.insert(notes.end(), evened_.begin(), evened_.end());
    const Motion motion = fitter_.fit(armature_, frames, nullptr, fitter_.step_of(mesh.rest),
                                      fitter_.device_for(frames, armature_.size()));
    const skinning::MotionWriter writer(asset_, armature_, motion, nullptr);
    std::vector<Clip> later =
        options_.new_clips_first ? std::exchange(asset_.clips, {}) : std::vector<Clip>();
    const std::size_t first = asset_.clips.size();
    add_clips(asset_.clips, writer, 0, notes);
    for (std::size_t c = first; figure_ && c < asset_.clips.size(); ++c) {
      move_travel_to_root(*figure_, asset_.clips[c]);
    }
    for (Clip& clip : later) rig::add_clip(asset_.clips, std::move(clip), path_.string(), notes);
    if (!loose.empty()) {
      notes.emplace_back(fmt::format("{}: no joint holds {}, so the clips leave that part still",
                                     path_.string(), counted_vertices(loose.size())));
    }
    write_out(asset_, notes);
  }

  Asset asset_;
  Notes evened_;
  std::unique_ptr<const retargeting::Figure> figure_;
  Armature armature_;
};

/// A mesh that is no crowd is the one instance of itself.
std::shared_ptr<const Instances> instances_of(const SinkRequest& request) {
  if (request.options.instances) return request.options.instances;
  const Vec3 origin = rig::origin_for(request.mesh.positions);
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

/// A new rig for each shape, and clips for each of its instances.
class NewRigSink final : public FittingSink {
 public:
  /// With `open`, which plays the frames of a mesh that is no crowd, it is given none.
  NewRigSink(const SinkRequest& request, std::shared_ptr<const Instances> instances,
             skinning::Frames::Opener open = {})
      : FittingSink(request, parts_of(*instances)),
        open_(std::move(open)),
        appearance_(request.mesh.appearance),
        instances_(std::move(instances)),
        members_(instances_->members),
        // An instance needs one bone to go anywhere.
        bones_(std::max<std::size_t>(options_.compact.bones, options_.instances ? 1 : 0)) {
    check_keys(2 * bones_ *
               static_cast<std::size_t>(std::ranges::count(members_, kNoIndex, &Instances::Member::repeats)));
    if (members_.size() * (bones_ + 2) > gltf::kMaxNodes) {
      fail("{}: {} of {} are past the limit of {} nodes", path_.string(),
           counted(members_.size(), "instance"), counted(bones_, "bone"), gltf::kMaxNodes);
    }
  }

 private:
  void fit_and_write(Notes& notes) override {
    std::vector<std::vector<std::size_t>> members_of(instances_->shapes.size());
    for (std::size_t m = 0; m < members_.size(); ++m) {
      const auto& [shape, placement, name, repeats] = members_[m];
      members_of[shape].push_back(m);
      const Transform transform{placement.translation, Quaternion::of(placement.rotation),
                                placement.scale * Vec3{1, 1, 1}};
      crowd_.members.push_back({0, name, transform, {}, repeats});
    }
    for (std::size_t s = 0; s < members_of.size(); ++s) {
      if (!members_of[s].empty()) add_kind(instances_->shapes[s], members_of[s], notes);
    }
    if (options_.instances) {
      std::ranges::copy(write_glb(path_, crowd_, {options_.compact.compress}), std::back_inserter(notes));
      return;
    }
    Asset& asset = crowd_.kinds[0];
    Crowd::Member& only = crowd_.members[0];
    std::vector<Joint>& joints = asset.skeleton.joints;
    joints[0] = {only.name, kNoIndex, only.placement, false};
    joints[1].name = only.name + "_mesh";
    asset.clips = std::move(only.clips);
    write_out(asset, notes);
  }

  /// The frames of these members one after another, each in its own space.
  [[nodiscard]] skinning::Frames frames_of(const std::vector<std::size_t>& members,
                                           std::size_t vertices) const {
    if (open_) {
      return skinning::Frames::played(frame_count_, vertices, open_, members_[0].placement.translation);
    }
    return {members.size() * frame_count_, vertices,
            [this, members](std::size_t i, std::span<Vec3> positions) {
              const std::size_t member = members[i / frame_count_];
              spool_.read(i % frame_count_, member, positions);
              std::ranges::transform(positions, positions.begin(), inverse(members_[member].placement));
            }};
  }

  void add_kind(Mesh shape, const std::vector<std::size_t>& members, Notes& notes) {
    const double step = fitter_.step_of(shape.positions);
    // Errors are measured on the numbers that the file will have.
    for (Vec3& p : shape.positions) p = rig::as_floats(rig::rounded(p, step));
    if (!std::ranges::all_of(shape.positions, is_finite)) {
      fail("{}: the mesh is too large for the floats that the file has; scale it down", path_.string());
    }
    shape.appearance = appearance_;
    std::vector<std::size_t> moving = members;
    std::erase_if(moving, [&](std::size_t m) { return members_[m].repeats != kNoIndex; });
    const skinning::Frames frames = frames_of(moving, shape.vertex_count());
    const Device device = fitter_.device_for(frames, bones_);
    Skin skin = bones_ > 0 ? skinning::fit_skin(shape, frames, bones_, device) : Skin{};
    for (Skin::Joint& joint : skin.joints) joint.position = rig::as_floats(joint.position);

    Asset asset = skinning::asset_of(std::move(shape), bones_ > 0 ? &skin : nullptr);
    const Armature armature(asset, skinning::Joints::kLoose);
    const Normals normals(asset.mesh);
    const Normals* const shaded = asset.mesh.corners.empty() ? nullptr : &normals;
    const Motion motion = fitter_.fit(armature, frames, shaded, step, device);
    const skinning::MotionWriter writer(asset, armature, motion, shaded);
    for (std::size_t m = 0; m < moving.size(); ++m) {
      add_clips(crowd_.members[moving[m]].clips, writer, m * frame_count_, notes);
    }
    for (const std::size_t member : members) {
      crowd_.members[member].kind = static_cast<Index>(crowd_.kinds.size());
    }
    asset.units = units_;
    crowd_.kinds.push_back(std::move(asset));
  }

  skinning::Frames::Opener open_;
  std::shared_ptr<const Appearance> appearance_;
  std::shared_ptr<const Instances> instances_;
  const std::vector<Instances::Member>& members_;
  std::size_t bones_;
  Crowd crowd_;
};

}  // namespace

bool can_fit_played(const Mesh& mesh, const WriteOptions& options) {
  return options.compact.bones > 0 && !options.compact.own_skeleton && !options.compact.max_error &&
         !options.instances && gltf::scalar_for(mesh.positions) == Scalar::kFloat;
}

std::unique_ptr<FrameSink> fitting_sink(const SinkRequest& request, skinning::Frames::Opener open) {
  if (!request.options.compact.own_skeleton) {
    return std::make_unique<NewRigSink>(request, instances_of(request), std::move(open));
  }
  const SharedFile file = file_of(request.mesh);
  if (!file) {
    fail(
        "{}: it has no skin for --bones target to pose, which needs the mesh from a skinned glTF, VRM, FBX "
        "or USD file; "
        "--bones N fits a new one",
        name_of(request.mesh, "mesh"));
  }
  return std::make_unique<OwnRigSink>(request, *file);
}

}  // namespace pliant::io
