#include "formats/formats.hpp"

#include <algorithm>
#include <array>

#include "core/fail.hpp"
#include "core/host_frames.hpp"
#include "files/input_file.hpp"
#include "files/text.hpp"
#include "formats/frame_checks.hpp"
#include "interrupt.hpp"

namespace pliant::io {
namespace {

template <class Result, class... Rest>
Result without_usd(const Path& path, Rest... /*rest*/) {
  fail("{}: USD needs Pliant's Python package with its usd extra, and the command that comes with it",
       path.string());
}

Format& usd() {
  static Format entries{.extension = "",
                        .open_asset = without_usd,
                        .read_mesh = without_usd,
                        .open = without_usd,
                        .write_asset = without_usd,
                        .sink = [](const SinkRequest& request) {
                          return without_usd<std::unique_ptr<FrameSink>>(request.path);
                        }};
  return entries;
}

/// Calls an entry that is supplied at run time.
template <auto kEntry, class Result, class... Args>
Result through_usd(Args... args) {
  return (usd().*kEntry)(args...);
}

std::vector<std::string> usd_layers(const Path& path) {
  return usd().layers == nullptr ? std::vector<std::string>() : usd().layers(path);
}

constexpr Format usd_format(std::string_view extension) {
  return {.extension = extension,
          .open_asset = through_usd<&Format::open_asset>,
          .read_mesh = through_usd<&Format::read_mesh>,
          .open = through_usd<&Format::open>,
          .write_asset = through_usd<&Format::write_asset>,
          .sink = through_usd<&Format::sink>,
          .layers = usd_layers};
}

/// It has all that it refers to inside, and is only read.
constexpr Format usd_package() {
  const Format plain = usd_format(".usdz");
  return {plain.extension, plain.open_asset, plain.read_mesh, plain.open};
}

Mesh read_boundary(const Path& path) { return boundary(read_tet_mesh(path)); }

constexpr std::array kFormats{
    Format{.extension = ".obj", .read_mesh = read_obj, .encoder = obj_encoder},
    Format{.extension = ".ply", .read_mesh = read_ply, .encoder = ply_encoder},
    Format{.extension = ".off", .read_mesh = read_off},
    Format{.extension = ".stl", .read_mesh = read_stl},
    Format{.extension = ".msh", .read_mesh = read_boundary, .read_volume = read_gmsh},
    Format{.extension = ".mesh", .read_mesh = read_boundary, .read_volume = read_medit},
    Format{.extension = ".fbx", .open_asset = open_fbx, .write_asset = write_fbx},
    Format{.extension = ".gltf", .open_asset = open_gltf},
    Format{.extension = ".glb", .open_asset = open_gltf, .write_asset = write_glb, .sink = glb_sink},
    Format{.extension = ".vrm", .open_asset = open_gltf, .write_asset = write_glb},
    Format{.extension = ".bvh", .open_asset = open_bvh, .write_asset = write_bvh, .is_skeleton = true},
    Format{.extension = ".npy", .open = open_npy, .sink = npy_sink, .is_cache = true},
    Format{
        .extension = ".npz", .read_mesh = read_npz, .open = open_npz, .clips = npz_clips, .is_cache = true},
    Format{.extension = ".pc2", .open = open_pc2, .sink = pc2_sink, .is_cache = true},
    Format{.extension = ".mdd", .open = open_mdd, .sink = mdd_sink, .is_cache = true},
    usd_format(".usd"),
    usd_format(".usda"),
    usd_format(".usdc"),
    usd_package()};

const Format& require(const Path& path, std::string_view verb, bool (*suits)(const Format&)) {
  const Format* format = find_format(path);
  if (format != nullptr && suits(*format)) return *format;
  std::string known;
  for (const Format& other : kFormats) {
    if (suits(other)) known += fmt::format("{}{}", known.empty() ? "" : ", ", other.extension);
  }
  fail("{}: the extension picks the format, and Pliant cannot {} {}; use {}", path.string(), verb,
       path.has_extension() ? excerpt(path.extension().string()) : "a file that has none", known);
}

}  // namespace

void FrameSource::read_verified(std::size_t first, FrameView frames, Verifier& /*verifier*/) {
  read(first, frames);
}

void SerialSource::read(std::size_t first, FrameView frames) {
  std::vector<Vec3> scratch(frames.scalar == Scalar::kDouble ? 0 : frames.vertices);
  for (std::size_t f = 0; f < frames.frames; ++f) {
    check_interrupt();
    const FrameView frame = frames.slice(f);
    read_frame(first + f,
               scratch.empty() ? std::span(static_cast<Vec3*>(frame.data), frame.vertices) : scratch);
    convert_frames(frame_of(scratch), frame);
  }
}

bool FrameSink::write_if_finite(ConstFrameView frames) {
  if (first_not_finite(frames)) return false;
  write(frames);
  return true;
}

std::span<const Vec3> doubles_of(ConstFrameView frames, std::size_t frame, std::vector<Vec3>& scratch) {
  if (frames.scalar == Scalar::kDouble) {
    return {static_cast<const Vec3*>(frames.slice(frame).data), frames.vertices};
  }
  scratch.resize(frames.vertices);
  convert_frames(frames.slice(frame), frame_of(scratch));
  return scratch;
}

Mesh first_frame_of(FrameSource& source) {
  Mesh mesh;
  mesh.positions.resize(source.vertex_count());
  source.read(0, frame_of(mesh.positions));
  return mesh;
}

void provide_usd(const Format& entries) { usd() = entries; }

const Format* find_format(const Path& path) {
  const std::string extension = extension_of(path);
  const auto* found = std::find_if(kFormats.begin(), kFormats.end(),
                                   [&](const Format& f) { return f.extension == extension; });
  return found == kFormats.end() ? nullptr : found;
}

bool is_gltf(const Path& path) {
  const Format* format = find_format(path);
  return format != nullptr && format->open_asset == open_gltf;
}

const Format& input_format(const Path& path) {
  if (extension_of(path) == ".abc") {
    fail(
        "{}: Pliant does not read Alembic; import it into Blender and export USD, or an OBJ with a .pc2 or "
        ".mdd cache",
        path.string());
  }
  return require(path, "read", [](const Format&) { return true; });
}

const Format& output_format(const Path& path) {
  return require(path, "write", [](const Format& f) { return f.is_writable(); });
}

std::vector<const Format*> output_formats() {
  const bool has_usd = usd().layers != nullptr;
  std::vector<const Format*> formats;
  for (const Format& format : kFormats) {
    if (format.is_writable() && (has_usd || format.layers != usd_layers)) formats.push_back(&format);
  }
  return formats;
}

}  // namespace pliant::io

pliant::TetMesh pliant::read_tet_mesh(const std::filesystem::path& path) {
  const auto has_volumes = [](const io::Format& format) { return format.read_volume != nullptr; };
  TetMesh volume = io::require(path, "read tetrahedra from", has_volumes).read_volume(path);
  validate(volume);
  return volume;
}
