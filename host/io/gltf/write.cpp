// GLB output: one mesh, with a morph target for each frame.

#include <algorithm>
#include <cmath>

#include "cpu/threads.hpp"
#include "interrupt.hpp"
#include "io/bytes.hpp"
#include "io/corner_uv.hpp"
#include "io/formats.hpp"
#include "io/gltf/layout.hpp"
#include "io/gltf/materials.hpp"
#include "io/gltf/primitives.hpp"
#include "io/text.hpp"
#include "mesh/bounds.hpp"
#include "mesh/float_pose.hpp"

namespace pliant::io {
namespace {

using gltf::Builder;

/// What WebGL 2 guarantees, as the layers of a texture array.
constexpr std::size_t kWebMorphTargets = 256;
/// Past this many frames, the frames × frames table of weights is stored sparse.
constexpr std::size_t kMostDenseFrames = 512;

/// Each primitive has accessors for each frame, and so some hundreds of bytes of JSON that a reader must
/// hold.
constexpr std::size_t kMostPrimitiveFrames = 250'000;

/// Where the node goes. Floats would blur a mesh that lies many times its size from the origin.
Vec3 origin_for(std::span<const Vec3> positions) {
  constexpr double kFar = 16;
  Bounds bounds;
  bounds.add(positions);
  const Vec3 centre = bounds.centre();
  if (!(norm(centre) > kFar * bounds.diagonal() && norm(centre) < 1e38)) return {};
  // Many programs hold a node's translation as floats too.
  const Vec3 rounded{static_cast<float>(centre.x), static_cast<float>(centre.y),
                     static_cast<float>(centre.z)};
  return norm(rounded - centre) <= kFar * bounds.diagonal() ? rounded : centre;
}

class GlbSink final : public FrameSink {
 public:
  explicit GlbSink(const SinkRequest& request)
      : mesh_(request.mesh),
        options_(request.options),
        places_(request.places),
        still_(request.frame_count == 1 && options_.blendshape_names.empty()),
        builder_(request.path),
        normals_(mesh_),
        split_(mesh_, normals_, kMostPrimitiveFrames / request.frame_count) {
    if (still_) return;
    const std::size_t bytes = request.frame_count * split_.vertex.size() * (mesh_.corners.empty() ? 12 : 24);
    builder_.check_room(bytes);
    // A generous guess at the JSON: in each primitive, a frame has two views, two accessors and a target.
    const std::size_t head = 65536 + split_.list.size() * (2000 + 520 * request.frame_count);
    if (bytes > 20 * head) builder_.reserve_head(head);
    builder_.expect(bytes);
    add_base(mesh_.positions);
  }

  /// Offsets and normals are differences, which floats would blur in a mesh far from the origin.
  [[nodiscard]] Scalar scalar() const override {
    constexpr double kNear = 4;
    Bounds bounds;
    bounds.add(mesh_.positions);
    return norm(bounds.centre()) <= kNear * bounds.diagonal() ? Scalar::kFloat : Scalar::kDouble;
  }

  void write(ConstFrameView frames) override {
    shapes_.resize(std::min(frames.frames, kernels::cpu::Threads::current_count()));
    if (still_) return add_base(doubles_of(frames, 0, shapes_[0].widened));
    for (std::size_t first = 0; first < frames.frames; first += shapes_.size()) {
      check_interrupt();
      const std::size_t count = std::min(shapes_.size(), frames.frames - first);
      kernels::cpu::in_parallel(count, [&](std::size_t f) {
        if (encode_floats(frames.slice(first + f), shapes_[f])) return;
        encode(doubles_of(frames, first + f, shapes_[f].widened), base_, shapes_[f]);
      });
      for (std::size_t f = 0; f < count; ++f) targets_.push_back(add_shape(shapes_[f]));
    }
  }

  Notes commit() override {
    const std::vector<Accessors> arrived = targets_;
    for (std::size_t f = 0; f < places_.size(); ++f) targets_[places_[f]] = arrived[f];
    const bool one_object =
        !mesh_.parts.empty() && std::all_of(mesh_.parts.begin(), mesh_.parts.end(), [&](const Part& part) {
          return part.object == mesh_.parts[0].object;
        });
    const std::string name =
        to_utf8(one_object && !mesh_.parts[0].object.empty() ? mesh_.parts[0].object
                                                             : Path(builder_.name()).stem().string());
    Json mesh{{"name", name}};
    mesh["primitives"] = primitives();
    if (!targets_.empty()) mesh["weights"] = std::vector<int>(targets_.size(), 0);
    for (const std::string& shape : options_.blendshape_names) {
      mesh["extras"]["targetNames"].push_back(to_utf8(shape));
    }
    Json node{{"name", name}, {"mesh", builder_.add("meshes", std::move(mesh))}};
    if (origin_ != Vec3{}) node["translation"] = {origin_.x, origin_.y, origin_.z};
    builder_.add("nodes", std::move(node));
    builder_.json["scene"] = builder_.add("scenes", {{"nodes", {0}}});
    if (!still_ && options_.blendshape_names.empty()) add_clip();
    builder_.commit();
    add_notes();
    return std::move(notes_);
  }

 private:
  /// By attribute, the accessor of the first primitive. Those of the others follow it.
  using Accessors = std::vector<std::pair<std::string, std::size_t>>;

  /// One pose as the file stores it, and the scratch of the thread that encodes it.
  struct Shape {
    std::vector<float> positions;
    /// One for each primitive.
    std::vector<gltf::Range> ranges;
    std::vector<float> normals;
    std::vector<Vec3> widened;
    std::vector<Vec3> wide_normals;
    FloatPose pose;
  };

  /// The quick way for a clip's frame of floats. False where `encode` has to do it: for doubles, for
  /// blendshapes, whose normals must match the base's exactly where nothing moves, and for offsets that
  /// overflow or start from a distant node.
  bool encode_floats(ConstFrameView frame, Shape& shape) const {
    if (frame.scalar != Scalar::kFloat || !places_.empty() || origin_ != Vec3{}) return false;
    shape.pose.assign(normals_, static_cast<const float*>(frame.data));
    shape.pose.position_offsets(split_.vertex, base_.positions, shape.positions);
    if (!mesh_.corners.empty()) shape.pose.normal_offsets(split_.normal, base_.normals, shape.normals);
    find_ranges(shape);
    return std::ranges::all_of(shape.ranges, [](const gltf::Range& range) {
      const auto fits = [](double bound) { return std::isfinite(bound); };
      return std::ranges::all_of(range.low, fits) && std::ranges::all_of(range.high, fits);
    });
  }

  void find_ranges(Shape& shape) const {
    shape.ranges.resize(split_.list.size());
    for (std::size_t p = 0; p < split_.list.size(); ++p) {
      const std::size_t first = split_.starts[p];
      shape.ranges[p] = gltf::range_of(
          std::span(shape.positions).subspan(3 * first, 3 * (split_.starts[p + 1] - first)), 3);
    }
  }

  /// Less `base`, if that is not empty.
  void encode(std::span<const Vec3> positions, const Shape& base, Shape& shape) const {
    const std::string& name = builder_.name();
    const std::size_t count = split_.vertex.size();
    const bool whole = base.positions.empty();
    shape.positions.resize(3 * count);
    for (std::size_t i = 0; i < count; ++i) {
      const Vec3& p = positions[split_.vertex[i]];
      // Blendshapes add up, so none may carry what the base lost in rounding.
      const bool stays = !whole && !places_.empty() && p == mesh_.positions[split_.vertex[i]];
      for (int a = 0; a < 3; ++a) {
        const double local = p[a] - origin_[a];
        shape.positions[3 * i + a] =
            stays ? 0 : to_float32(whole ? local : local - base.positions[3 * i + a], name);
      }
    }
    find_ranges(shape);
    if (mesh_.corners.empty()) return;
    normals_.compute(positions, shape.wide_normals);
    shape.normals.resize(3 * count);
    for (std::size_t i = 0; i < count; ++i) {
      const Vec3 normal = split_.normal[i] == kNoIndex ? Vec3{0, 0, 1} : shape.wide_normals[split_.normal[i]];
      for (int a = 0; a < 3; ++a) {
        shape.normals[3 * i + a] = static_cast<float>(normal[a]) - (whole ? 0 : base.normals[3 * i + a]);
      }
    }
  }

  Accessors add_shape(const Shape& shape) {
    Accessors accessors{{"POSITION", builder_.add_runs(shape.positions, 3, split_.starts, shape.ranges)}};
    if (!shape.normals.empty())
      accessors.emplace_back("NORMAL", builder_.add_runs(shape.normals, 3, split_.starts));
    return accessors;
  }

  void add_base(std::span<const Vec3> positions) {
    origin_ = origin_for(positions);
    encode(positions, {}, base_);
    base_.wide_normals = {};
    attributes_ = add_shape(base_);
  }

  /// `value(i, k)` is component k of written vertex i.
  template <class Value>
  void add_attribute(std::string name, std::size_t components, const Value& value) {
    std::vector<float> floats(components * split_.vertex.size());
    for (std::size_t i = 0; i < floats.size(); ++i) {
      floats[i] = to_float32(value(i / components, i % components), builder_.name());
    }
    attributes_.emplace_back(std::move(name), builder_.add_runs(floats, components, split_.starts));
  }

  /// Those that no frame changes.
  void add_fixed_attributes(std::size_t uv_sets_needed) {
    const std::size_t uv_sets =
        mesh_.corner_uvs.empty() && mesh_.extra_uvs.empty() ? 0 : 1 + mesh_.extra_uvs.size();
    lacks_uvs_ = uv_sets_needed > uv_sets;
    for (std::size_t set = 0; set < std::max(uv_sets, uv_sets_needed); ++set) {
      add_attribute(fmt::format("TEXCOORD_{}", set), 2, [&](std::size_t i, std::size_t k) {
        const Uv uv = set >= uv_sets ? Uv{}
                      : set == 0     ? uv_of(mesh_, split_.corner[i])
                                     : mesh_.extra_uvs[set - 1][split_.vertex[i]];
        return k == 0 ? uv[0] : 1 - uv[1];
      });
    }
    if (!mesh_.colors.empty()) {
      add_attribute("COLOR_0", 4, [&](std::size_t i, std::size_t k) {
        return std::clamp(mesh_.colors[split_.vertex[i]][k], 0.0F, 1.0F);
      });
    }
    if (split_.in_order()) return;
    constexpr Index kExact = 1U << 24U;
    add_attribute(gltf::kVertexNumber, split_.number.size() <= kExact ? 1 : 2,
                  [&](std::size_t i, std::size_t k) {
                    return k == 0 ? split_.number[i] % kExact : split_.number[i] / kExact * kExact;
                  });
  }

  Json primitives() {
    Json list(split_.list.size(), Json::object());
    std::size_t uv_sets = 0;
    if (mesh_.corners.empty()) {
      list[0]["mode"] = gltf::kPoints;
    } else {
      gltf::Materials materials(builder_, mesh_, notes_);
      for (std::size_t p = 0; p < list.size(); ++p) {
        const auto& [names, indices] = split_.list[p];
        list[p]["indices"] = builder_.add_indices(indices);
        list[p]["extras"] = {{"object", to_utf8(names.object)}, {"group", to_utf8(names.group)}};
        if (names.material.empty()) continue;
        const std::size_t material = materials.index_of(names.material);
        list[p]["material"] = material;
        uv_sets = std::max(uv_sets, materials.uv_sets_of(material));
      }
    }
    add_fixed_attributes(uv_sets);
    for (std::size_t p = 0; p < list.size(); ++p) {
      const auto own = [p](const Accessors& accessors) {
        Json json;
        for (const auto& [name, first] : accessors) json[name] = first + p;
        return json;
      };
      list[p]["attributes"] = own(attributes_);
      for (const Accessors& target : targets_) list[p]["targets"].push_back(own(target));
    }
    return list;
  }

  /// Frame f has weight 1 on target f alone, and players blend linearly in between.
  void add_clip() {
    const std::size_t frames = targets_.size();
    std::vector<float> times;
    std::vector<Index> diagonal;
    for (std::size_t f = 0; f < frames; ++f) {
      times.push_back(static_cast<float>(static_cast<double>(f) / options_.fps));
      diagonal.push_back(static_cast<Index>(f * (frames + 1)));
    }
    std::size_t weights = 0;
    if (frames <= kMostDenseFrames) {
      std::vector<float> table(frames * frames);
      for (const Index i : diagonal) table[i] = 1;
      weights = builder_.add_floats(table, 1, Builder::kOther);
    } else {
      const std::vector<float> ones(frames, 1);
      const Json indices{{"bufferView", builder_.add_view(gltf::bytes_of<Index>(diagonal))},
                         {"componentType", gltf::kUnsignedInt}};
      const Json values{{"bufferView", builder_.add_view(gltf::bytes_of<float>(ones))}};
      weights =
          builder_.add_accessor({{"componentType", gltf::kFloat},
                                 {"count", frames * frames},
                                 {"type", "SCALAR"},
                                 {"sparse", {{"count", frames}, {"indices", indices}, {"values", values}}}});
    }
    const Json sampler{{"input", builder_.add_floats(times, 1, Builder::kOther, gltf::range_of(times, 1))},
                       {"output", weights},
                       {"interpolation", "LINEAR"}};
    const Json channel{{"sampler", 0}, {"target", {{"node", 0}, {"path", "weights"}}}};
    builder_.add("animations", {{"name", "animation"},
                                {"samplers", Json::array({sampler})},
                                {"channels", Json::array({channel})},
                                {"extras", {{"fps", options_.fps}}}});
  }

  void add_notes() {
    const auto note = [&](bool applies, std::string_view text) {
      if (applies) notes_.push_back(fmt::format("{}: {}", builder_.name(), text));
    };
    const std::size_t copies = split_.seam_copies;
    note(copies > 0,
         fmt::format(
             "glTF has one UV and normal a vertex, so vertices on seams were split: {} after the original {}",
             counted(copies, "copy", "copies"), mesh_.vertex_count()));
    note(mesh_.corners.size() > 3 * mesh_.face_count(),
         "glTF has only triangles, so polygons were triangulated");
    note(lacks_uvs_, "a texture needs UVs that the mesh lacks, so it shows one colour");
    note(split_.lost_names,
         "the names of objects and groups are left out, as so many primitives for so many frames would "
         "overload a viewer");
    note(!mesh_.face_colors.empty(), "glTF has no place for face colours; PLY has");
    note(targets_.size() > kWebMorphTargets,
         fmt::format("{} morph targets are more than the {} that web viewers are sure to take; .pc2 and .mdd "
                     "suit long animations",
                     targets_.size(), kWebMorphTargets));
  }

  const Mesh& mesh_;
  WriteOptions options_;
  std::vector<std::size_t> places_;
  /// A single frame is written as the mesh itself.
  bool still_;
  Builder builder_;
  Normals normals_;
  gltf::Primitives split_;
  Vec3 origin_;
  Shape base_;
  /// One for each thread.
  std::vector<Shape> shapes_;
  Accessors attributes_;
  std::vector<Accessors> targets_;
  bool lacks_uvs_ = false;
  Notes notes_;
};

}  // namespace

std::unique_ptr<FrameSink> glb_sink(const SinkRequest& request) {
  // Sparse indices into the table of weights are 32-bit.
  constexpr std::size_t kMostFrames = 65535;
  if (request.frame_count > kMostFrames) {
    fail("{}: {} frames are past the limit of {} for GLB; write .pc2, .mdd or .npy", request.path.string(),
         request.frame_count, kMostFrames);
  }
  return std::make_unique<GlbSink>(request);
}

}  // namespace pliant::io
