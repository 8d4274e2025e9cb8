#include "formats/palette.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/progress.hpp"
#include "files/input_file.hpp"
#include "files/text.hpp"
#include "formats/gltf/textures.hpp"
#include "formats/obj/mtl.hpp"

#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STBI_NO_STDIO
#define STBI_ONLY_JPEG
#define STBI_ONLY_PNG
#define STBI_MAX_DIMENSIONS 16384
#include <stb_image.h>

namespace pliant::io {
namespace {

Vec3 linear_of(const Color& color) { return {to_linear(color[0]), to_linear(color[1]), to_linear(color[2])}; }
Vec3 tinted(const Vec3& a, const Vec3& b) { return {a.x * b.x, a.y * b.y, a.z * b.z}; }

std::shared_ptr<const Palette::Texture> decode(const Appearance::Image& image) {
  constexpr SizeLimit kOfATexture{std::size_t{1} << 30U, "a texture"};
  if (!image.problem.empty()) fail("{}", image.problem);
  Palette::Texture texture{.file = image.file.empty() ? image.bytes : read_file(image.file, kOfATexture)};
  const std::string& bytes = texture.file;
  const std::unique_ptr<stbi_uc, void (*)(void*)> pixels(
      stbi_load_from_memory(reinterpret_cast<const stbi_uc*>(bytes.data()),
                            static_cast<int>(std::min(bytes.size(), kOfATexture.bytes)), &texture.width,
                            &texture.height, nullptr, 3),
      stbi_image_free);
  if (!pixels) fail("{} is no PNG or JPEG of up to 16384 pixels a side", excerpt(image.name));
  texture.rgb.assign(pixels.get(), pixels.get() + std::size_t{3} * texture.width * texture.height);
  return std::make_shared<const Palette::Texture>(std::move(texture));
}

/// KHR_texture_transform, whose v runs down.
Mat3 placement_of(const Json& reference) {
  const Json* const transform = gltf::transform_of(reference);
  if (transform == nullptr) return {};
  const auto [x, y] = transform->value("offset", Uv{0, 0});
  const auto [u, v] = transform->value("scale", Uv{1, 1});
  const double angle = transform->value("rotation", 0.0);
  const Mat3 flip{{1, 0, 0}, {0, -1, 1}, {0, 0, 1}};
  return flip *
         Mat3{{u * std::cos(angle), v * std::sin(angle), x},
              {-u * std::sin(angle), v * std::cos(angle), y},
              {0, 0, 1}} *
         flip;
}

}  // namespace

double to_linear(double encoded) {
  const double c = std::clamp(encoded, 0.0, 1.0);
  return c <= 0.04045 ? c / 12.92 : std::pow((c + 0.055) / 1.055, 2.4);
}

double to_encoded(double linear) {
  const double c = std::clamp(linear, 0.0, 1.0);
  return c <= 0.0031308 ? 12.92 * c : 1 + 1.055 * (std::pow(c, 1 / 2.4) - 1);
}

Vec3 Palette::Texture::at(const Uv& uv) const {
  static const std::array<double, 256> kLinear = [] {
    std::array<double, 256> all{};
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = to_linear(static_cast<double>(i) / 255);
    return all;
  }();
  if (!std::isfinite(uv[0] + uv[1])) return {1, 1, 1};
  const double x = (uv[0] - std::floor(uv[0]) + 1) * width - 0.5;
  const double y = (std::ceil(uv[1]) - uv[1] + 1) * height - 0.5;
  const auto texel = [&](int right, int down) {
    const std::size_t row = (static_cast<std::size_t>(y) + down) % height;
    const std::uint8_t* const own = &rgb[3 * (row * width + (static_cast<std::size_t>(x) + right) % width)];
    return Vec3{kLinear[own[0]], kLinear[own[1]], kLinear[own[2]]};
  };
  const double across = x - std::floor(x);
  return lerp(lerp(texel(0, 0), texel(1, 0), across), lerp(texel(0, 1), texel(1, 1), across),
              y - std::floor(y));
}

Palette::Palette(const Mesh& mesh, Notes& notes)
    : mesh_(mesh), materials_(std::max<std::size_t>(mesh.parts.size(), 1)) {
  if (!mesh.appearance) return;
  const Appearance appearance =
      mesh.appearance->gltf.empty() ? convert_material_libraries(*mesh.appearance) : *mesh.appearance;
  const Json json = Json::parse(appearance.gltf);
  std::map<std::size_t, std::shared_ptr<const Texture>> images;
  const auto read = [&](const Json& whole, Material& material) {
    const Json base = whole.value("pbrMetallicRoughness", Json::object());
    if (whole.value("alphaMode", "OPAQUE") != "OPAQUE") {
      material.opacity = base.value("baseColorFactor", std::array{1.0, 1.0, 1.0, 1.0})[3];
    }
    if (base.contains("baseColorFactor")) {
      const Json& factor = base["baseColorFactor"];
      material.color = Vec3{factor.at(0), factor.at(1), factor.at(2)};
    }
    if (!base.contains("baseColorTexture")) return;
    const Json& reference = base["baseColorTexture"];
    const std::size_t source = json.at("textures").at(reference.at("index").get<std::size_t>()).at("source");
    if (images.try_emplace(source).second) images[source] = decode(appearance.images.at(source));
    material = {material.color, images[source], gltf::uv_set_of(reference), placement_of(reference),
                material.opacity};
  };
  const std::vector<std::string>& names = appearance.material_names;
  std::map<std::string, Material> known;
  for (std::size_t p = 0; p < mesh.parts.size(); ++p) {
    const std::string& name = mesh.parts[p].material;
    const auto m = static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
    try {
      if (known.try_emplace(name).second && m < names.size()) {
        read(json.at("materials").at(m), known[name]);
      }
    } catch (const InputError& error) {
      notes.emplace_back(fmt::format("{}: a texture is left out: {}", mesh.name, error.what()));
    } catch (const std::out_of_range&) {
      notes.emplace_back(fmt::format("{}: the texture of {} names no image", mesh.name, excerpt(name)));
    } catch (const Json::exception&) {
      notes.emplace_back(
          fmt::format("{}: the colour of {} has no form that can be shown", mesh.name, excerpt(name)));
    }
    materials_[p] = known[name];
  }
}

const Palette::Material& Palette::material_of(std::size_t face) const {
  const auto after = std::ranges::upper_bound(mesh_.parts, face, {}, &Part::first_face) - mesh_.parts.begin();
  return materials_[after == 0 ? 0 : after - 1];
}

Vec3 Palette::tint(std::size_t face, Index corner, const Vec3& plain) const {
  const Material& material = material_of(face);
  if (mesh_.colors.empty() && mesh_.face_colors.empty() && texture(face) == nullptr) {
    // A white or a grey is what exporters write for no colour at all.
    const Vec3 color = material.color.value_or(Vec3{1, 1, 1});
    return color.x == color.y && color.y == color.z && color.x > 0.3 ? plain : color;
  }
  Vec3 color = material.color.value_or(Vec3{1, 1, 1});
  if (!mesh_.colors.empty()) return tinted(color, linear_of(mesh_.colors[mesh_.corners[corner]]));
  return mesh_.face_colors.empty() ? color : tinted(color, linear_of(mesh_.face_colors[face]));
}

const Palette::Texture* Palette::texture(std::size_t face) const {
  const Material& material = material_of(face);
  const bool placed =
      material.uv_set > 0 ? material.uv_set <= mesh_.extra_uvs.size() : !mesh_.corner_uvs.empty();
  return placed ? material.texture.get() : nullptr;
}

Uv Palette::uv(std::size_t face, Index corner) const {
  const Material& material = material_of(face);
  const Uv own = material.uv_set > 0 ? mesh_.extra_uvs[material.uv_set - 1][mesh_.corners[corner]]
                 : mesh_.corner_uvs[corner] == kNoIndex ? Uv{}
                                                        : mesh_.uvs[mesh_.corner_uvs[corner]];
  const Vec3 placed = material.placement * Vec3{own[0], own[1], 1};
  return {placed.x, placed.y};
}

std::vector<Color> Palette::vertex_colors() const {
  const auto encoded = [](double linear) { return static_cast<float>(to_encoded(linear)); };
  std::vector<Color> colors(mesh_.vertex_count(), {1, 1, 1, 1});
  for (std::size_t face = 0; face < mesh_.face_count(); ++face) {
    for (Index corner = mesh_.face_offsets[face]; corner < mesh_.face_offsets[face + 1]; ++corner) {
      Vec3 color = tint(face, corner, {0.6, 0.6, 0.6});
      if (const Texture* const own = texture(face)) color = tinted(color, own->at(uv(face, corner)));
      colors[mesh_.corners[corner]] = {encoded(color.x), encoded(color.y), encoded(color.z), 1};
    }
  }
  return colors;
}

}  // namespace pliant::io
