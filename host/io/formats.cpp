#include "io/formats.hpp"

#include <algorithm>
#include <array>

#include "core/fail.hpp"
#include "device/frames.hpp"
#include "interrupt.hpp"
#include "io/frame_checks.hpp"
#include "io/input_file.hpp"
#include "io/text.hpp"

namespace pliant::io {
namespace {

template <class Result, class... Rest>
Result without_usd(const Path& path, Rest... /*rest*/) {
  fail("{}: USD needs Pliant's Python package with its usd extra, and the command that comes with it",
       path.string());
}

Format& usd() {
  static Format entries{"", without_usd, without_usd, nullptr, [](const SinkRequest& request) {
                          return without_usd<std::unique_ptr<FrameSink>>(request.path);
                        }};
  return entries;
}

Mesh read_usd(const Path& path) { return usd().read_mesh(path); }
std::unique_ptr<FrameSource> open_usd(const Path& path, const ReadOptions& options) {
  return usd().open(path, options);
}
std::unique_ptr<FrameSink> usd_sink(const SinkRequest& request) { return usd().sink(request); }

std::optional<std::vector<Vec3>> usd_bind_pose(const Path& path) {
  if (usd().bind_pose == nullptr) return without_usd<std::optional<std::vector<Vec3>>>(path);
  return usd().bind_pose(path);
}

std::vector<std::string> usd_layers(const Path& path) {
  return usd().layers == nullptr ? std::vector<std::string>() : usd().layers(path);
}

std::vector<std::string> usd_blendshapes(const Path& path) {
  if (usd().blendshapes == nullptr) return without_usd<std::vector<std::string>>(path);
  return usd().blendshapes(path);
}

constexpr std::array kFormats{
    Format{".obj", read_obj, nullptr, obj_encoder, nullptr},
    Format{".ply", read_ply, nullptr, ply_encoder, nullptr},
    Format{".off", read_off, nullptr, nullptr, nullptr},
    Format{".stl", read_stl, nullptr, nullptr, nullptr},
    Format{".fbx", read_fbx, open_fbx, nullptr, nullptr, nullptr, fbx_blendshapes, fbx_bind_pose, fbx_clips},
    Format{".gltf", read_gltf, open_gltf, nullptr, nullptr, nullptr, gltf_blendshapes, gltf_bind_pose,
           gltf_clips},
    Format{".glb", read_gltf, open_gltf, nullptr, glb_sink, nullptr, gltf_blendshapes, gltf_bind_pose,
           gltf_clips},
    Format{".vrm", read_gltf, open_gltf, nullptr, nullptr, nullptr, gltf_blendshapes, gltf_bind_pose,
           gltf_clips},
    Format{.extension = ".npy", .open = open_npy, .sink = npy_sink, .is_cache = true},
    Format{
        .extension = ".npz", .read_mesh = read_npz, .open = open_npz, .clips = npz_clips, .is_cache = true},
    Format{.extension = ".pc2", .open = open_pc2, .sink = pc2_sink, .is_cache = true},
    Format{.extension = ".mdd", .open = open_mdd, .sink = mdd_sink, .is_cache = true},
    Format{".usd", read_usd, open_usd, nullptr, usd_sink, usd_layers, usd_blendshapes, usd_bind_pose},
    Format{".usda", read_usd, open_usd, nullptr, usd_sink, usd_layers, usd_blendshapes, usd_bind_pose},
    Format{".usdc", read_usd, open_usd, nullptr, usd_sink, usd_layers, usd_blendshapes, usd_bind_pose},
    Format{".usdz", read_usd, open_usd, nullptr, nullptr, nullptr, usd_blendshapes, usd_bind_pose}};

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

void SerialSource::read(std::size_t first, FrameView frames) {
  std::vector<Vec3> scratch(frames.scalar == Scalar::kDouble ? 0 : frames.vertices);
  for (std::size_t f = 0; f < frames.frames; ++f) {
    check_interrupt();
    const FrameView frame = frames.slice(f);
    read_frame(first + f,
               scratch.empty() ? std::span(static_cast<Vec3*>(frame.data), frame.vertices) : scratch);
    copy_frames(frame_of(scratch), frame);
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
  copy_frames(frames.slice(frame), frame_of(scratch));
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
  return format != nullptr && format->read_mesh == read_gltf;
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
  return require(path, "write", [](const Format& f) { return f.encoder != nullptr || f.sink != nullptr; });
}

}  // namespace pliant::io
