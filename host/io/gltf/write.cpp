// GLB output: one mesh whose primitives share their vertices, with a morph target for each frame.

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <tuple>

#include "cpu/threads.hpp"
#include "interrupt.hpp"
#include "io/bytes.hpp"
#include "io/corner_uv.hpp"
#include "io/formats.hpp"
#include "io/gltf/materials.hpp"
#include "io/parts.hpp"
#include "io/text.hpp"
#include "mesh/bounds.hpp"
#include "mesh/float_pose.hpp"
#include "mesh/triangulate.hpp"

namespace pliant::io {
namespace {

using gltf::Builder;

/// What WebGL 2 guarantees, as the layers of a texture array.
constexpr std::size_t kWebMorphTargets = 256;
/// Past this many frames, the frames × frames table of weights is stored sparse.
constexpr std::size_t kMostDenseFrames = 512;

/// glTF has one UV and normal a vertex. The mesh's vertices keep their indices, and copies follow them.
struct SplitVertices {
  SplitVertices(const Mesh& mesh, const Normals& normals)
      : vertex(mesh.vertex_count()), corner(mesh.vertex_count(), kNoIndex), of_corner(mesh.corners) {
    std::iota(vertex.begin(), vertex.end(), Index{0});
    const auto key = [&](Index c) {
      return std::tuple(mesh.corners[c], normals.of_corner()[c], uv_of(mesh, c));
    };
    std::map<std::tuple<Index, Index, Uv>, Index> copies;
    for (Index c = 0; c < mesh.corners.size(); ++c) {
      const Index v = mesh.corners[c];
      if (corner[v] == kNoIndex) corner[v] = c;
      if (key(c) == key(corner[v])) continue;
      const auto [entry, added] = copies.try_emplace(key(c), static_cast<Index>(vertex.size()));
      of_corner[c] = entry->second;
      if (!added) continue;
      vertex.push_back(v);
      corner.push_back(c);
    }
    for (const Index c : corner) normal.push_back(c == kNoIndex ? kNoIndex : normals.of_corner()[c]);
  }

  /// For each written vertex, the mesh's; and a corner that uses it and that corner's normal, or `kNoIndex`.
  std::vector<Index> vertex;
  std::vector<Index> corner;
  std::vector<Index> normal;
  std::vector<Index> of_corner;
};

class GlbSink final : public FrameSink {
 public:
  explicit GlbSink(const SinkRequest& request)
      : mesh_(request.mesh),
        options_(request.options),
        places_(request.places),
        still_(request.frame_count == 1 && options_.blendshape_names.empty()),
        builder_(request.path),
        normals_(mesh_),
        split_(mesh_, normals_) {
    if (still_) return;
    const std::size_t bytes = request.frame_count * split_.vertex.size() * (mesh_.corners.empty() ? 12 : 24);
    builder_.check_room(bytes);
    // A generous guess at the JSON: each frame has two views, two accessors, and a target in each primitive.
    const std::size_t head =
        65536 + request.frame_count * (560 + 40 * mesh_.parts.size()) + 400 * mesh_.parts.size();
    if (bytes > 50 * head) builder_.reserve_head(head);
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
    const Json arrived = places_.empty() ? Json() : targets_;
    for (std::size_t f = 0; f < places_.size(); ++f) targets_[places_[f]] = arrived[f];
    const bool one_object =
        !mesh_.parts.empty() && std::all_of(mesh_.parts.begin(), mesh_.parts.end(), [&](const Part& part) {
          return part.object == mesh_.parts[0].object;
        });
    const std::string name =
        to_utf8(one_object && !mesh_.parts[0].object.empty() ? mesh_.parts[0].object
                                                             : Path(builder_.name()).stem().string());
    Json mesh{{"name", name}, {"primitives", primitives()}};
    if (!targets_.empty()) mesh["weights"] = std::vector<int>(targets_.size(), 0);
    for (const std::string& shape : options_.blendshape_names) {
      mesh["extras"]["targetNames"].push_back(to_utf8(shape));
    }
    builder_.add("nodes", {{"name", name}, {"mesh", builder_.add("meshes", std::move(mesh))}});
    builder_.json["scene"] = builder_.add("scenes", {{"nodes", {0}}});
    if (!still_ && options_.blendshape_names.empty()) add_clip();
    builder_.commit();
    add_notes();
    return std::move(notes_);
  }

 private:
  /// One pose as the file stores it, and the scratch of the thread that encodes it.
  struct Shape {
    std::vector<float> positions;
    gltf::Range range;
    std::vector<float> normals;
    std::vector<Vec3> widened;
    std::vector<Vec3> wide_normals;
    FloatPose pose;
  };

  /// The quick way for a clip's frame of floats. False where `encode` has to do it: for doubles, for
  /// blendshapes, whose normals must match the base's exactly where nothing moves, and for offsets that
  /// overflow.
  bool encode_floats(ConstFrameView frame, Shape& shape) const {
    if (frame.scalar != Scalar::kFloat || !places_.empty()) return false;
    shape.pose.assign(normals_, static_cast<const float*>(frame.data));
    shape.pose.position_offsets(split_.vertex, base_.positions, shape.positions);
    if (!mesh_.corners.empty()) shape.pose.normal_offsets(split_.normal, base_.normals, shape.normals);
    shape.range = gltf::range_of(shape.positions, 3);
    const auto fits = [](float bound) { return std::isfinite(bound); };
    return std::ranges::all_of(shape.range.low, fits) && std::ranges::all_of(shape.range.high, fits);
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
        shape.positions[3 * i + a] =
            stays ? 0 : to_float32(whole ? p[a] : p[a] - base.positions[3 * i + a], name);
      }
    }
    shape.range = gltf::range_of(shape.positions, 3);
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

  Json add_shape(const Shape& shape) {
    Json accessors{{"POSITION", builder_.add_floats(shape.positions, 3, Builder::kVertices, shape.range)}};
    if (!shape.normals.empty()) {
      accessors["NORMAL"] = builder_.add_floats(shape.normals, 3, Builder::kVertices);
    }
    return accessors;
  }

  void add_base(std::span<const Vec3> positions) {
    encode(positions, {}, base_);
    base_.wide_normals = {};
    attributes_ = add_shape(base_);
    const std::size_t uv_sets =
        mesh_.corner_uvs.empty() && mesh_.extra_uvs.empty() ? 0 : 1 + mesh_.extra_uvs.size();
    for (std::size_t set = 0; set < uv_sets; ++set) {
      std::vector<float> floats;
      for (std::size_t i = 0; i < split_.vertex.size(); ++i) {
        const Uv uv = set == 0 ? uv_of(mesh_, split_.corner[i]) : mesh_.extra_uvs[set - 1][split_.vertex[i]];
        floats.insert(floats.end(),
                      {to_float32(uv[0], builder_.name()), to_float32(1 - uv[1], builder_.name())});
      }
      attributes_[fmt::format("TEXCOORD_{}", set)] = builder_.add_floats(floats, 2, Builder::kVertices);
    }
    if (!mesh_.colors.empty()) {
      std::vector<float> floats;
      for (const Index v : split_.vertex) {
        for (const float channel : mesh_.colors[v]) floats.push_back(std::clamp(channel, 0.0F, 1.0F));
      }
      attributes_["COLOR_0"] = builder_.add_floats(floats, 4, Builder::kVertices);
    }
  }

  /// One for each set of names, in order of first use.
  Json primitives() {
    Json shared{{"attributes", attributes_}};
    if (!targets_.empty()) shared["targets"] = targets_;
    if (mesh_.corners.empty()) {
      shared["mode"] = 0;
      return Json::array({shared});
    }
    const std::vector<Triangle> triangles = triangulate_corners(mesh_);
    std::vector<std::pair<Part, std::vector<Index>>> groups;
    std::map<std::tuple<std::string, std::string, std::string>, std::size_t> group_of;
    for_each_part(mesh_, [&](const Part& part, std::size_t end_face) {
      const auto [entry, added] =
          group_of.try_emplace({part.object, part.group, part.material}, groups.size());
      if (added) groups.emplace_back(part, std::vector<Index>());
      for (std::size_t t = first_triangle(mesh_, part.first_face); t < first_triangle(mesh_, end_face); ++t) {
        for (const Index c : triangles[t]) groups[entry->second].second.push_back(split_.of_corner[c]);
      }
    });

    gltf::Materials materials(builder_, mesh_, notes_);
    Json list;
    for (const auto& [part, indices] : groups) {
      Json& primitive = list.emplace_back(shared);
      primitive["indices"] = builder_.add_indices(indices);
      if (!part.material.empty()) primitive["material"] = materials.index_of(part.material);
      primitive["extras"] = {{"object", to_utf8(part.object)}, {"group", to_utf8(part.group)}};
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
    const std::size_t copies = split_.vertex.size() - mesh_.vertex_count();
    note(copies > 0,
         fmt::format(
             "glTF has one UV and normal a vertex, so vertices on seams were split: {} after the original {}",
             counted(copies, "copy", "copies"), mesh_.vertex_count()));
    note(mesh_.corners.size() > 3 * mesh_.face_count(),
         "glTF has only triangles, so polygons were triangulated");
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
  SplitVertices split_;
  Shape base_;
  /// One for each thread.
  std::vector<Shape> shapes_;
  Json attributes_;
  Json targets_;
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
