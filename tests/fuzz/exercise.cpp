#include "fuzz/exercise.hpp"

#include <algorithm>
#include <functional>

#include "core/fail.hpp"
#include "formats/formats.hpp"
#include "pliant/pliant.hpp"
#include "support/scratch.hpp"

namespace pliant::test {
namespace {

const Scratch& scratch() {
  static const Scratch kFolder;
  return kFolder;
}

bool accepted(const std::function<void()>& read) {
  try {
    read();
    return true;
  } catch (const InputError& error) {
    if (std::string_view(error.what()).find("pliant-test-") != std::string_view::npos) return false;
    throw std::logic_error(std::string("this error does not name its file: ") + error.what());
  }
}

/// Returns whether it has a mesh.
bool use_asset(const std::filesystem::path& path) {
  Asset asset = read_asset(path);
  const bool has_mesh = !asset.mesh.positions.empty();
  // Each frame of a clip is baked for some formats, so a long one would only slow the fuzzer.
  std::erase_if(asset.clips, [](const Clip& clip) { return clip.duration * frame_rate(clip) > 1000; });
  accepted([&] {
    blaming(path.string(), [&] {
      Asset twin = asset;
      add_clips(twin, asset);
    });
  });
  constexpr std::array kOutputs{"out.glb", "out.fbx", "out.bvh", "new.glb"};
  const std::size_t choice = std::filesystem::file_size(path) % kOutputs.size();
  if (choice == 3) asset.original = nullptr;
  const auto copy = scratch() / kOutputs[choice];
  std::filesystem::remove(copy);
  if (accepted([&] { write_asset(copy, asset); }) && !accepted([&] { read_asset(copy); })) {
    throw std::logic_error("an asset that was written cannot be read");
  }
  return has_mesh;
}

void use_mesh(const std::filesystem::path& path) {
  if (io::input_format(path).open_asset != nullptr && !use_asset(path)) return;
  const Mesh mesh = read_mesh(path);
  if (inspect(mesh).components > mesh.face_count()) throw std::logic_error("more pieces than faces");
  if (io::input_format(path).is_animated()) {
    AnimationReader({path}).read(3);
    accepted([&] { AnimationReader({path}, {.clip = "1"}).read(3); });
  }
  if (io::input_format(path).open_asset != nullptr) {
    accepted([&] { read_bind_pose(path); });
    accepted([&] { AnimationReader({path}, {.blendshapes = true}).read(3); });
  }
  // One output for each input keeps the fuzzer fast.
  const std::size_t choice = mesh.vertex_count() + mesh.face_count();
  const auto copy = scratch() / (choice % 3 == 0 ? "out.obj" : choice % 3 == 1 ? "out.glb" : "out.ply");
  std::filesystem::remove(copy);
  write_mesh(copy, mesh);
  if (!accepted([&] { read_mesh(copy); })) throw std::logic_error("a file that was written cannot be read");
}

constexpr Execution kOneThread{.backend = Backend::kCpu, .threads = 1};

void use_tool(const std::filesystem::path& path) {
  const Tool tool = read_tool(path);
  blaming(path.string(), [&] { deform(tool.rest, tool, 1, kOneThread); });
}

void use_points(const std::filesystem::path& path) {
  Mesh square{.positions = {{0, 0, 0}, {1, 0, 0}, {1, 1, 0}, {0, 1, 0}, {0, 0, 9}}};
  square.add_face({0, 1, 2, 3});
  square.add_face({0, 1, 4});
  read_point_markers(path, path, square, square);
}

bool any(std::initializer_list<bool> results) {
  return std::find(results.begin(), results.end(), true) != results.end();
}

void use_drawing(const std::filesystem::path& path) {
  static const Kit kKit;
  validate(Creature(read_drawing(path), kKit).mesh());
}

void use_scene(const std::filesystem::path& path) {
  const Scene scene = read_scene(path);
  Animation frames(scene.mesh().vertex_count(), 2);
  SceneWorkspace(scene, kOneThread).apply(std::array{0.0, scene.duration() / 2}, frames.view());
}

}  // namespace

bool exercise(const std::string& extension, std::string_view bytes) {
  const std::filesystem::path path = scratch().write("in" + extension, bytes);
  if (extension == ".map") return accepted([&] { read_map(path); });
  if (extension == ".svg" || extension == ".ndjson") return accepted([&] { use_drawing(path); });
  if (extension == ".pp") return accepted([&] { use_points(path); });
  if (extension == ".prm") return accepted([&] { use_tool(path); });
  if (extension == ".json") {
    return any({accepted([&] { use_tool(path); }), accepted([&] { use_scene(path); }),
                accepted([&] { use_drawing(path); }), accepted([&] { read_kit(path); }),
                accepted([&] { read_script(path); }), accepted([&] { read_joint_map(path); }),
                accepted([&] { read_face_features(path); }), accepted([&] { read_rig_corrections(path); }),
                accepted([&] { use_points(path); }),
                accepted([&] { std::ignore = StateGraph(read_graph(path), kOneThread).problems(); })});
  }
  if (extension == ".mtl") {
    const auto mesh =
        scratch().write("in.obj", "mtllib in.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nusemtl brick\nf 1 2 3\n");
    return accepted([&] { write_mesh(scratch() / "out.glb", read_mesh(mesh)); });
  }
  if (extension == ".npy" && accepted([&] { read_matching(path); })) return true;
  if (io::find_format(path) != nullptr) return accepted([&] { use_mesh(path); });
  const Mesh mesh{.positions = std::vector<Vec3>(7)};
  return any({accepted([&] { read_markers(path, mesh, mesh); }),
              accepted([&] { std::ignore = read_handles(path, mesh).sample(0, 3); }),
              accepted([&] { read_weights(path, mesh, WeightChannel::kRigidity); }),
              accepted([&] { read_drawing(path); })});
}

}  // namespace pliant::test
