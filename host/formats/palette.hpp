#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "pliant/io.hpp"

namespace pliant::io {

/// Between sRGB, which `Mesh::colors` and screens have, and linear light (IEC 61966-2-1). Both clamp to 0
/// to 1.
double to_linear(double encoded);
double to_encoded(double linear);

/// The colours of a mesh's surface in linear light: its materials' base colours and textures, times its own.
class Palette {
 public:
  struct Texture {
    int width = 0;
    int height = 0;
    std::vector<std::uint8_t> rgb{};
    /// The PNG or JPEG itself.
    std::string file{};

    /// It repeats.
    [[nodiscard]] Vec3 at(const Uv& uv) const;
  };

  /// The mesh has to outlive it. `notes` gets the textures that cannot be read.
  Palette(const Mesh& mesh, Notes& notes);

  /// Without the texture. `plain` stands for a face that has no colour of any kind.
  [[nodiscard]] Vec3 tint(std::size_t face, Index corner, const Vec3& plain) const;
  /// Null if the face has none.
  [[nodiscard]] const Texture* texture(std::size_t face) const;
  [[nodiscard]] Uv uv(std::size_t face, Index corner) const;
  /// None if the face is opaque, whatever its texture's alpha; else what that alpha is multiplied by.
  [[nodiscard]] std::optional<double> opacity(std::size_t face) const { return material_of(face).opacity; }
  /// With the texture, for each vertex.
  [[nodiscard]] std::vector<Color> vertex_colors() const;

 private:
  struct Material {
    std::optional<Vec3> color{};
    std::shared_ptr<const Texture> texture{};
    std::size_t uv_set = 0;
    /// Takes (u, v, 1) to where the texture is read.
    Mat3 placement{};
    std::optional<double> opacity{};
  };

  [[nodiscard]] const Material& material_of(std::size_t face) const;

  const Mesh& mesh_;
  /// For each part, or one.
  std::vector<Material> materials_;
};

}  // namespace pliant::io
