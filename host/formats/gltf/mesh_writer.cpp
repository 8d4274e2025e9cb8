#include "formats/gltf/mesh_writer.hpp"

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "files/bytes.hpp"
#include "formats/corner_uv.hpp"
#include "formats/gltf/layout.hpp"
#include "formats/names.hpp"
#include "formats/palette.hpp"
#include "mesh/bounds.hpp"
#include "rig/rounding.hpp"

namespace pliant::io::gltf {
namespace {

using rig::rounded;

/// What WebGL 2 guarantees, as the layers of a texture array.
constexpr std::size_t kWebMorphTargets = 256;
/// What Godot takes, as the surfaces of one mesh.
constexpr std::size_t kMostMeshPrimitives = 256;
/// Each primitive has accessors for each target, and so some hundreds of bytes of JSON that a reader must
/// hold.
constexpr std::size_t kMostPrimitiveTargets = 250'000;
// In a compressed file.
constexpr double kNormalStep = 0x1p-7;
constexpr double kUvStep = 0x1p-14;

}  // namespace

Scalar scalar_for(std::span<const Vec3> positions) {
  constexpr double kNear = 4;
  Bounds bounds;
  bounds.add(positions);
  return norm(bounds.centre()) <= kNear * bounds.diagonal() ? Scalar::kFloat : Scalar::kDouble;
}

std::string name_for(const Mesh& mesh, const std::filesystem::path& file) {
  const auto as_first = [&](const Part& part) { return part.object == mesh.parts[0].object; };
  const bool named =
      !mesh.parts.empty() && !mesh.parts[0].object.empty() && std::ranges::all_of(mesh.parts, as_first);
  return stored_name(named ? mesh.parts[0].object : file.stem().string());
}

MeshWriter::MeshWriter(Builder& builder, const Mesh& mesh, const Style& style)
    : builder_(builder),
      mesh_(mesh),
      style_(style),
      normals_(mesh),
      split_(mesh, normals_, kMostPrimitiveTargets / std::max<std::size_t>(style.targets, 1)) {}

void MeshWriter::find_ranges(Values& values) const {
  values.ranges.resize(split_.list.size());
  for (std::size_t p = 0; p < split_.list.size(); ++p) {
    const std::size_t first = split_.starts[p];
    values.ranges[p] =
        range_of(std::span(values.positions).subspan(3 * first, 3 * (split_.starts[p + 1] - first)), 3);
  }
}

double MeshWriter::encode(std::span<const Vec3> positions, Values& values, std::vector<Vec3>& scratch) const {
  const std::size_t count = split_.vertex.size();
  const bool whole = base_.positions.empty();
  double furthest = 0;
  values.positions.resize(3 * count);
  for (std::size_t i = 0; i < count; ++i) {
    const Vec3& p = positions[split_.vertex[i]];
    // Blendshapes add up, so none may carry what the base lost in rounding.
    const bool stays = !whole && !names_.empty() && p == mesh_.positions[split_.vertex[i]];
    Vec3 lost;
    for (int a = 0; a < 3; ++a) {
      const double offset = p[a] - origin_[a] - (whole ? 0 : base_.positions[3 * i + a]);
      values.positions[3 * i + a] = stays ? 0 : to_float32(rounded(offset, style_.step), builder_.name());
      lost[a] = offset - values.positions[3 * i + a];
    }
    furthest = std::max(furthest, dot(lost, lost));
  }
  find_ranges(values);
  if (mesh_.corners.empty()) return std::sqrt(furthest);
  normals_.compute(positions, scratch);
  values.normals.resize(3 * count);
  const double step = whole || !builder_.compresses() ? 0 : kNormalStep;
  for (std::size_t i = 0; i < count; ++i) {
    const Vec3 normal = split_.normal[i] == kNoIndex ? Vec3{0, 0, 1} : scratch[split_.normal[i]];
    for (int a = 0; a < 3; ++a) {
      const float offset = static_cast<float>(normal[a]) - (whole ? 0 : base_.normals[3 * i + a]);
      values.normals[3 * i + a] = static_cast<float>(rounded(offset, step));
    }
  }
  return std::sqrt(furthest);
}

void MeshWriter::spread(std::span<const float> offsets, std::span<const Vec3> normal_offsets,
                        Values& values) const {
  values.positions.resize(3 * split_.vertex.size());
  values.normals.assign(normal_offsets.empty() ? 0 : values.positions.size(), 0);
  for (std::size_t i = 0; i < split_.vertex.size(); ++i) {
    std::copy_n(&offsets[std::size_t{3} * split_.vertex[i]], 3, &values.positions[3 * i]);
    if (normal_offsets.empty() || split_.normal[i] == kNoIndex) continue;
    // Rounded in any file, as zeros make it sparse, and no eye sees the difference.
    const Vec3 normal = rounded(normal_offsets[split_.normal[i]], kNormalStep);
    for (int a = 0; a < 3; ++a) values.normals[3 * i + a] = static_cast<float>(normal[a]);
  }
  find_ranges(values);
}

template <class Number, class Value>
void MeshWriter::add_attribute(std::string name, const Elements& elements, const Value& value) {
  const std::size_t width = elements.stride(Builder::kVertices) / sizeof(Number);
  std::vector<Number> numbers(width * split_.vertex.size());
  for (std::size_t i = 0; i < split_.vertex.size(); ++i) {
    for (std::size_t k = 0; k < elements.components; ++k) {
      numbers[i * width + k] = static_cast<Number>(to_float32(value(i, k), builder_.name()));
    }
  }
  attributes_.emplace_back(std::move(name),
                           builder_.add_runs(bytes_of<Number>(numbers), elements, split_.starts));
}

double MeshWriter::add_base(std::span<const Vec3> positions, const Vec3& origin,
                            std::span<const Vec3> normals) {
  origin_ = origin;
  Values values;
  std::vector<Vec3> scratch;
  const double furthest = encode(positions, values, scratch);
  base_ = std::move(values);
  for (std::size_t i = 0; i < base_.normals.size() && !normals.empty(); ++i) {
    const Index normal = split_.normal[i / 3];
    if (normal != kNoIndex) base_.normals[i] = static_cast<float>(normals[normal][static_cast<int>(i % 3)]);
  }
  attributes_.emplace_back(
      "POSITION", builder_.add_runs(bytes_of<float>(base_.positions), {kFloat, 3, style_.step}, split_.starts,
                                    base_.ranges));
  if (base_.normals.empty()) return furthest;
  if (builder_.compresses()) {
    builder_.require("KHR_mesh_quantization");
    add_attribute<std::int8_t>(
        "NORMAL", {.type = kByte, .components = 3, .normalized = true},
        [&](std::size_t i, std::size_t k) { return std::round(127 * base_.normals[3 * i + k]); });
  } else {
    attributes_.emplace_back("NORMAL",
                             builder_.add_runs(bytes_of<float>(base_.normals), {kFloat, 3}, split_.starts));
  }
  return furthest;
}

void MeshWriter::add_target(const Values& offsets, double step) {
  const auto add = [&](std::span<const float> values, double its_step, std::span<const Range> ranges) {
    const Elements elements{.components = 3, .step = its_step, .sparse = style_.lean};
    return builder_.add_runs(bytes_of(values), elements, split_.starts, ranges);
  };
  Accessors& target = targets_.emplace_back();
  target.emplace_back("POSITION", add(offsets.positions, step, offsets.ranges));
  if (!offsets.normals.empty()) target.emplace_back("NORMAL", add(offsets.normals, kNormalStep, {}));
}

void MeshWriter::add_influences(std::span<const std::vector<Influence>> influences) {
  std::size_t most = 0;
  bool joints_fit_bytes = true;
  bool weights_fit_bytes = true;
  for (const std::vector<Influence>& own : influences) {
    most = std::max(most, own.size());
    for (const auto& [joint, weight] : own) {
      const double steps = weight * rig::kWeightSteps;
      joints_fit_bytes = joints_fit_bytes && joint < 256;
      weights_fit_bytes = weights_fit_bytes && weight >= 0 && std::abs(steps - std::round(steps)) < 1e-9;
    }
  }
  for (std::size_t set = 0; 4 * set < most; ++set) {
    const auto influence = [&](std::size_t i, std::size_t k) {
      const std::vector<Influence>& own = influences[split_.vertex[i]];
      return 4 * set + k < own.size() ? own[4 * set + k] : Influence{};
    };
    const auto joint = [&](std::size_t i, std::size_t k) { return influence(i, k).joint; };
    const std::string joints = fmt::format("JOINTS_{}", set);
    joints_fit_bytes ? add_attribute<std::uint8_t>(joints, {kUnsignedByte, 4}, joint)
                     : add_attribute<std::uint16_t>(joints, {kUnsignedShort, 4}, joint);
    const std::string weights = fmt::format("WEIGHTS_{}", set);
    if (weights_fit_bytes) {
      add_attribute<std::uint8_t>(weights, {.type = kUnsignedByte, .components = 4, .normalized = true},
                                  [&](std::size_t i, std::size_t k) {
                                    return std::round(rig::kWeightSteps * influence(i, k).weight);
                                  });
    } else {
      add_attribute<float>(weights, {kFloat, 4},
                           [&](std::size_t i, std::size_t k) { return influence(i, k).weight; });
    }
  }
}

void MeshWriter::name_targets(std::vector<std::string> names, std::vector<std::size_t> places,
                              std::vector<double> weights) {
  names_ = std::move(names);
  places_ = std::move(places);
  weights_ = std::move(weights);
}

/// Those that no frame changes.
void MeshWriter::add_fixed_attributes(std::size_t uv_sets_needed) {
  const std::size_t uv_sets =
      mesh_.corner_uvs.empty() && mesh_.extra_uvs.empty() ? 0 : 1 + mesh_.extra_uvs.size();
  lacks_uvs_ = uv_sets_needed > uv_sets;
  const double uv_step = builder_.compresses() ? kUvStep : 0;
  for (std::size_t set = 0; set < std::max(uv_sets, uv_sets_needed); ++set) {
    add_attribute<float>(fmt::format("TEXCOORD_{}", set), {kFloat, 2, uv_step},
                         [&](std::size_t i, std::size_t k) {
                           const Uv uv = set >= uv_sets ? Uv{}
                                         : set == 0     ? uv_of(mesh_, split_.corner[i])
                                                        : mesh_.extra_uvs[set - 1][split_.vertex[i]];
                           return rounded(k == 0 ? uv[0] : 1 - uv[1], uv_step);
                         });
  }
  const auto color = [&](std::size_t i, std::size_t k) {
    const double channel = mesh_.colors[split_.vertex[i]][k];
    return k < 3 ? to_linear(channel) : std::clamp(channel, 0.0, 1.0);
  };
  if (!mesh_.colors.empty() && (style_.lean || builder_.compresses())) {
    add_attribute<std::uint16_t>(
        "COLOR_0", {.type = kUnsignedShort, .components = 4, .normalized = true},
        [&](std::size_t i, std::size_t k) { return std::round(65535 * color(i, k)); });
  } else if (!mesh_.colors.empty()) {
    add_attribute<float>("COLOR_0", {kFloat, 4}, color);
  }
  if (split_.in_order()) return;
  constexpr Index kExact = 1U << 24U;
  add_attribute<float>(kVertexNumber, {kFloat, split_.number.size() <= kExact ? 1U : 2U, 1},
                       [&](std::size_t i, std::size_t k) {
                         return k == 0 ? split_.number[i] % kExact : split_.number[i] / kExact * kExact;
                       });
}

Json MeshWriter::primitives(Materials* materials) {
  Json list(split_.list.size(), Json::object());
  std::size_t uv_sets = 0;
  if (mesh_.corners.empty()) list[0]["mode"] = kPoints;
  for (std::size_t p = 0; p < list.size() && !mesh_.corners.empty(); ++p) {
    const auto& [names, indices] = split_.list[p];
    list[p]["indices"] = builder_.add_indices(indices, style_.lean);
    list[p]["extras"] = {{"object", stored_name(names.object)}, {"group", stored_name(names.group)}};
    if (names.material.empty()) continue;
    const std::size_t material = materials->index_of(names.material);
    list[p]["material"] = material;
    uv_sets = std::max(uv_sets, materials->uv_sets_of(material));
  }
  add_fixed_attributes(uv_sets);
  for (std::size_t p = 0; p < list.size(); ++p) {
    const auto own = [p](const Accessors& accessors) {
      Json json;
      for (const auto& [name, runs] : accessors) json[name] = runs[p];
      return json;
    };
    list[p]["attributes"] = own(attributes_);
    for (const Accessors& target : targets_) list[p]["targets"].push_back(own(target));
  }
  return list;
}

std::vector<std::size_t> MeshWriter::commit(const std::string& name, Materials* materials) {
  const std::vector<Accessors> arrived = targets_;
  for (std::size_t k = 0; k < places_.size(); ++k) targets_[places_[k]] = arrived[k];
  Json mesh{{"name", name}};
  weights_.resize(targets_.size());
  if (!targets_.empty()) mesh["weights"] = weights_;
  for (const std::string& shape : names_) mesh["extras"]["targetNames"].push_back(stored_name(shape));
  Json all = primitives(materials);
  std::vector<std::size_t> meshes;
  for (std::size_t first = 0; first < all.size(); first += kMostMeshPrimitives) {
    Json piece = mesh;
    if (first > 0) piece["name"] = fmt::format("{}_{}", name, meshes.size() + 1);
    for (std::size_t p = first; p < std::min(first + kMostMeshPrimitives, all.size()); ++p) {
      piece["primitives"].push_back(std::move(all[p]));
    }
    meshes.push_back(builder_.add("meshes", std::move(piece)));
  }
  return meshes;
}

void MeshWriter::add_notes(Notes& notes) const {
  const auto note = [&](bool applies, std::string_view text) {
    if (applies) notes.emplace_back(fmt::format("{}: {}", builder_.name(), text));
  };
  const auto describe = [&](bool applies, std::string_view text) {
    if (applies) notes.push_back(remark(fmt::format("{}: {}", builder_.name(), text)));
  };
  const std::size_t copies = split_.seam_copies;
  describe(
      copies > 0,
      fmt::format(
          "glTF has one UV and normal a vertex, so vertices on seams were split: {} after the original {}",
          counted(copies, "copy", "copies"), mesh_.vertex_count()));
  describe(mesh_.corners.size() > 3 * mesh_.face_count(),
           "glTF has only triangles, so polygons were triangulated");
  describe(split_.list.size() > kMostMeshPrimitives,
           fmt::format("its {} primitives are in several meshes, as Godot takes {} in one",
                       split_.list.size(), kMostMeshPrimitives));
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

}  // namespace pliant::io::gltf
