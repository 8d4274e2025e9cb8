// The plain form of GLB output: one mesh, with a morph target for each frame.

#include <algorithm>
#include <cmath>

#include "cpu/threads.hpp"
#include "formats/formats.hpp"
#include "formats/gltf/clip_writer.hpp"
#include "formats/gltf/mesh_writer.hpp"
#include "formats/gltf/scene.hpp"
#include "interrupt.hpp"
#include "mesh/float_pose.hpp"
#include "rig/clips.hpp"
#include "rig/rounding.hpp"

namespace pliant::io {
namespace {

using gltf::Builder;
using gltf::MeshWriter;

/// The frames × frames table of weights is stored whole, which every player takes, if it has no more bytes
/// than the first; or no more than the second, and than half of the frames'.
constexpr std::size_t kSmallTable = std::size_t{16} << 20U;
constexpr std::size_t kLargestTable = std::size_t{256} << 20U;
/// An animation of more bytes gets a remark on the compact forms.
constexpr double kLargeAnimation = 5e6;

class GlbSink final : public FrameSink {
 public:
  explicit GlbSink(const SinkRequest& request)
      : mesh_(request.mesh),
        options_(request.options),
        still_(request.frame_count == 1 && options_.blendshape_names.empty() && options_.clips.empty()),
        step_(options_.compact.compress ? rig::step_for(mesh_.positions) : 0),
        builder_(request.path, options_.compact.compress),
        writer_(builder_, mesh_, {request.frame_count, step_}) {
    if (still_) return;
    writer_.name_targets(options_.blendshape_names, request.places);
    if (!options_.compact.compress) {
      const gltf::Primitives& split = writer_.split();
      const std::size_t bytes = request.frame_count * split.vertex.size() * (mesh_.corners.empty() ? 12 : 24);
      builder_.check_room(bytes);
      // A generous guess at the JSON: in each primitive, a frame has two views, two accessors and a target.
      const std::size_t head = 65536 + split.list.size() * (2000 + 520 * request.frame_count);
      if (bytes > 20 * head) builder_.reserve_head(head);
      builder_.expect(bytes);
    }
    add_base(mesh_.positions);
  }

  [[nodiscard]] Scalar scalar() const override { return gltf::scalar_for(mesh_.positions); }

  void write(ConstFrameView frames) override {
    shapes_.resize(std::min(frames.frames, kernels::cpu::Threads::current_count()));
    if (still_) return add_base(doubles_of(frames, 0, shapes_[0].widened));
    for (std::size_t first = 0; first < frames.frames; first += shapes_.size()) {
      check_interrupt();
      const std::size_t count = std::min(shapes_.size(), frames.frames - first);
      kernels::cpu::in_parallel(count, [&](std::size_t f) {
        Shape& shape = shapes_[f];
        if (encode_floats(frames.slice(first + f), shape)) return;
        shape.rounding =
            writer_.encode(doubles_of(frames, first + f, shape.widened), shape.values, shape.normals);
      });
      for (const Shape& shape : std::span(shapes_).first(count)) {
        writer_.add_target(shape.values, step_);
        rounding_ = std::max(rounding_, shape.rounding);
      }
    }
  }

  Notes commit() override {
    Notes notes;
    const bool animated = !still_ && options_.blendshape_names.empty();
    const auto frame_bytes = static_cast<double>(builder_.size());
    const std::string name = gltf::name_for(mesh_, builder_.name());
    std::optional<gltf::Materials> materials;
    if (!mesh_.corners.empty()) materials.emplace(builder_, mesh_, notes);
    Json node{{"name", name}};
    if (origin_ != Vec3{}) node["translation"] = gltf::as_json(origin_);
    const std::vector<std::size_t> meshes = writer_.commit(name, materials ? &*materials : nullptr);
    const std::vector<std::size_t> nodes =
        show_meshes(builder_, builder_.add("nodes", std::move(node)), meshes);
    const Json roots = in_metres(builder_, Json::array({nodes[0]}), units_of(mesh_, options_), notes);
    builder_.json["scene"] = builder_.add("scenes", {{"nodes", roots}});
    if (animated) add_clips(nodes, notes);
    builder_.commit();
    writer_.add_notes(notes);
    if (animated && frame_bytes > kLargeAnimation) {
      notes.push_back(
          remark(fmt::format("{}: a morph target for each frame takes {:.0f} MB; --bones or --max-error make "
                             "it small enough for an engine",
                             builder_.name(), frame_bytes / 1e6)));
    }
    return notes;
  }

  [[nodiscard]] std::optional<Compaction> compaction() const override {
    if (!options_.compact.compress) return {};
    return Compaction{.shapes = writer_.target_count(), .max_error = rounding_ / writer_.normals().extent()};
  }

 private:
  /// One frame as the file stores it, and the scratch of the thread that encodes it.
  struct Shape {
    MeshWriter::Values values;
    double rounding = 0;
    std::vector<Vec3> widened;
    std::vector<Vec3> normals;
    FloatPose pose;
  };

  void add_base(std::span<const Vec3> positions) {
    origin_ = rig::origin_for(positions);
    rounding_ = writer_.add_base(positions, origin_);
  }

  /// The quick way for a clip's frame of floats. False where `MeshWriter::encode` has to do it: for doubles,
  /// for blendshapes, whose normals must match the base's exactly where nothing moves, and for offsets that
  /// are rounded, overflow or start from a distant node.
  bool encode_floats(ConstFrameView frame, Shape& shape) const {
    if (frame.scalar != Scalar::kFloat || !options_.blendshape_names.empty() || origin_ != Vec3{} ||
        options_.compact.compress) {
      return false;
    }
    MeshWriter::Values& values = shape.values;
    shape.pose.assign(writer_.normals(), static_cast<const float*>(frame.data));
    shape.pose.position_offsets(writer_.split().vertex, writer_.base().positions, values.positions);
    if (!mesh_.corners.empty()) {
      shape.pose.normal_offsets(writer_.split().normal, writer_.base().normals, values.normals);
    }
    writer_.find_ranges(values);
    return std::ranges::all_of(values.ranges, [](const gltf::Range& range) {
      const auto fits = [](double bound) { return std::isfinite(bound); };
      return std::ranges::all_of(range.low, fits) && std::ranges::all_of(range.high, fits);
    });
  }

  void add_clips(std::span<const std::size_t> nodes, Notes& notes) {
    const std::size_t frames = writer_.target_count();
    const std::size_t bytes = frames * frames * sizeof(float);
    const bool dense =
        bytes <= std::clamp(builder_.size() / 2, kSmallTable, kLargestTable) && builder_.has_room(2 * bytes);
    std::vector<Clip> named;
    std::size_t first = 0;
    for (const auto& [name, count] :
         options_.clips.empty() ? std::vector<NamedClip>{{"", frames}} : options_.clips) {
      rig::add_clip(named, {.name = name, .fps = options_.fps}, builder_.name(), notes);
      gltf::ClipWriter clip(builder_, named.back());
      clip.add(nodes, "weights", rig::frame_times(count, options_.fps), add_weights(first, count, dense));
      clip.commit();
      first += count;
    }
    if (dense) return;
    notes.emplace_back(fmt::format(
        "{}: the weights of {} frames would take {:.0f} MB, so they are stored sparse, which Unity's glTFast "
        "does not play; add --bones or --max-error",
        builder_.name(), frames, static_cast<double>(bytes) / 1e6));
  }

  /// Each frame has weight 1 on its own target alone, and players blend linearly in between.
  std::size_t add_weights(std::size_t first, std::size_t frames, bool dense) {
    const std::size_t targets = writer_.target_count();
    std::vector<Index> ones(frames);
    for (std::size_t f = 0; f < frames; ++f) ones[f] = static_cast<Index>(f * targets + first + f);
    if (!dense) {
      return builder_.add_sparse(frames * targets, ones, std::vector<float>(frames, 1), 1);
    }
    std::vector<float> table(frames * targets);
    for (const Index i : ones) table[i] = 1;
    return builder_.add_array(gltf::bytes_of<float>(table), {}, Builder::kOther);
  }

  const Mesh& mesh_;
  WriteOptions options_;
  /// A single frame is written as the mesh itself.
  bool still_;
  double step_;
  Builder builder_;
  MeshWriter writer_;
  Vec3 origin_;
  double rounding_ = 0;
  /// One for each thread.
  std::vector<Shape> shapes_;
};

}  // namespace

std::unique_ptr<FrameSink> glb_sink(const SinkRequest& request) {
  // Sparse indices into the table of weights are 32-bit.
  constexpr std::size_t kMostFrames = 65535;
  if (request.frame_count > kMostFrames) {
    fail("{}: {} frames are past the limit of {} for GLB; write .pc2, .mdd or .npy, or add --bones",
         request.path.string(), request.frame_count, kMostFrames);
  }
  return std::make_unique<GlbSink>(request);
}

}  // namespace pliant::io
