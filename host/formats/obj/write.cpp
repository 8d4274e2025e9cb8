#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "files/text.hpp"
#include "formats/formats.hpp"
#include "formats/obj/mtl.hpp"
#include "formats/parts.hpp"
#include "mesh/bounds.hpp"
#include "mesh/normals.hpp"

namespace pliant::io {
namespace {

/// A name that stays within its statement: a line break or a final backslash would reach into the next.
std::string statement(std::string_view key, std::string_view name) {
  std::string line = one_line(name);
  line.resize(line.find_last_not_of(" \\") + 1);
  return fmt::format("{}{}{}\n", key, line.empty() ? "" : " ", line);
}

void append_index(std::string& text, Index index) {
  std::array<char, 12> digits{};
  text.append(digits.data(),
              std::to_chars(digits.data(), digits.data() + digits.size(), std::size_t{index} + 1).ptr);
}

double round_to(double value, double steps_per_unit) {
  const double steps = value * steps_per_unit;
  return std::abs(steps) < 1e15 ? std::round(steps) / steps_per_unit + 0.0 : value;
}

class ObjEncoder final : public MeshEncoder {
 public:
  ObjEncoder(const Path& path, const Mesh& mesh) : mesh_(mesh), name_(path.string()) {
    if (!mesh.corner_smoothing.empty()) normals_.emplace(mesh);
    const double size = diagonal(mesh.positions);
    steps_per_unit_ =
        size > 1e-12 && size < 1e9 ? std::pow(10.0, std::ceil(9 - std::log10(size))) : Bounds::kFar;
    if (mesh.appearance) write_libraries(*mesh.appearance, std::filesystem::absolute(path).parent_path());
    for (const Uv& uv : mesh.uvs) tail_ += fmt::format("vt {} {}\n", uv[0], uv[1]);
    Part current;
    for_each_part(mesh, [&](const Part& part, std::size_t end_face) {
      const bool new_object = part.object != current.object;
      if (new_object) tail_ += statement("o", part.object);
      if (new_object ? !part.group.empty() : part.group != current.group) tail_ += statement("g", part.group);
      if (part.material != current.material) tail_ += statement("usemtl", part.material);
      current = part;
      for (std::size_t f = part.first_face; f < end_face; ++f) write_face(f);
    });
  }

  void write(std::span<const Vec3> positions, OutputFile& file) const override {
    std::string text = head_;
    const auto end_line = [&] {
      text += '\n';
      if (text.size() < (1U << 20U)) return;
      file.write(text);
      text.clear();
    };
    for (std::size_t v = 0; v < positions.size(); ++v) {
      text += 'v';
      for (int axis = 0; axis < 3; ++axis) {
        // What has not moved keeps every digit; the rest is good to 1e-9 of the diagonal.
        const double value = positions[v][axis];
        const double rest = mesh_.positions[v][axis];
        append_number(text += ' ', value == rest ? rest : round_to(value, steps_per_unit_));
      }
      if (!mesh_.colors.empty()) {
        text += fmt::format(" {} {} {}", mesh_.colors[v][0], mesh_.colors[v][1], mesh_.colors[v][2]);
      }
      end_line();
    }
    for (const Vec3& normal : normals_ ? normals_->compute(positions) : std::vector<Vec3>()) {
      text += "vn";
      for (int axis = 0; axis < 3; ++axis) append_number(text += ' ', round_to(normal[axis], 1e6));
      end_line();
    }
    file.write(text);
    file.write(tail_);
  }

  [[nodiscard]] Notes notes() const override {
    Notes notes;
    const auto lost = [&](bool any, std::string_view what) {
      if (any) notes.emplace_back(fmt::format("{}: OBJ has no place for {}", name_, what));
    };
    lost(!mesh_.face_colors.empty(), "face colours; PLY has");
    lost(std::any_of(mesh_.colors.begin(), mesh_.colors.end(), [](const Color& c) { return c[3] != 1; }),
         "vertex alpha; PLY and GLB have");
    lost(!mesh_.extra_uvs.empty(), "a second UV set; GLB has");
    lost(mesh_.appearance && !mesh_.appearance->gltf.empty() && !mesh_.appearance->material_names.empty(),
         mesh_.appearance && mesh_.appearance->only_textures ? "a PLY's textures; PLY and GLB have"
                                                             : "glTF materials, beyond their names; GLB has");
    return notes;
  }

 private:
  /// The libraries stay where they are, and are named as seen from the output's folder.
  void write_libraries(const Appearance& appearance, const Path& folder) {
    for (const Path& file : material_library_files(appearance)) {
      std::error_code error;
      const Path relative = std::filesystem::exists(file, error)
                                ? std::filesystem::proximate(file, folder, error)
                                : file.lexically_proximate(appearance.folder);
      head_ += statement("mtllib", relative.generic_string());
    }
  }

  void write_face(std::size_t f) {
    const Index first = mesh_.face_offsets[f];
    const Index end = mesh_.face_offsets[f + 1];
    const bool textured = !mesh_.corner_uvs.empty() &&
                          std::none_of(mesh_.corner_uvs.begin() + first, mesh_.corner_uvs.begin() + end,
                                       [](Index uv) { return uv == kNoIndex; });
    tail_ += 'f';
    for (Index c = first; c < end; ++c) {
      append_index(tail_ += ' ', mesh_.corners[c]);
      if (textured || normals_) tail_ += '/';
      if (textured) append_index(tail_, mesh_.corner_uvs[c]);
      if (normals_) append_index(tail_ += '/', normals_->of_corner()[c]);
    }
    tail_ += '\n';
  }

  const Mesh& mesh_;
  std::string name_;
  std::optional<Normals> normals_;
  double steps_per_unit_ = 0;
  /// What stands before and after the positions and normals in every frame.
  std::string head_;
  std::string tail_;
};

}  // namespace

std::unique_ptr<MeshEncoder> obj_encoder(const Path& path, const Mesh& mesh) {
  return std::make_unique<ObjEncoder>(path, mesh);
}

}  // namespace pliant::io
