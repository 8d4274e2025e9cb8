#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <vector>

#include "pliant/animation.hpp"
#include "pliant/backend.hpp"
#include "pliant/io.hpp"
#include "pliant/mesh.hpp"
#include "pliant/verify.hpp"

// Keyframed trees of meshes, lattices and tools. docs/scenes.md describes the file.

namespace pliant::scene {
struct Graph;
}

#pragma GCC visibility push(default)
namespace pliant {

inline constexpr std::size_t kMaxSceneDepth = 32;
inline constexpr std::size_t kMaxSceneNodes = 100'000;

/// Immutable, cheap to copy, and can be shared between threads.
class Scene {
 public:
  explicit Scene(std::shared_ptr<const scene::Graph> graph) : graph_(std::move(graph)) {}

  /// The faces and attributes of every mesh in the tree, in order, with their positions as read.
  [[nodiscard]] const Mesh& mesh() const;
  [[nodiscard]] double fps() const;
  /// In seconds: as the file states, else up to the last key.
  [[nodiscard]] double duration() const;
  /// The files that the scene names.
  [[nodiscard]] const std::vector<std::filesystem::path>& files() const;
  [[nodiscard]] Workload workload(std::size_t frames) const;

  /// From time 0 to the duration, at the scene's own rate.
  [[nodiscard]] Animation animate(const Execution& execution = {}) const;

 private:
  friend class SceneWorkspace;
  std::shared_ptr<const scene::Graph> graph_;
};

Scene read_scene(const std::filesystem::path& path);

/// Frames from time 0 up to and including `duration`.
std::size_t frames_in(double duration, double fps);

/// A backend's scratch memory, with all of a scene that does not move. One thread uses it at a time.
class SceneWorkspace {
 public:
  explicit SceneWorkspace(const Scene& scene, const Execution& execution = {});
  SceneWorkspace(SceneWorkspace&&) noexcept;
  SceneWorkspace& operator=(SceneWorkspace&&) noexcept;
  ~SceneWorkspace();

  /// With the backend in use. `Backend::kAuto` starts on the CPU, and changes to CUDA at the first frames on
  /// a device.
  [[nodiscard]] const Execution& execution() const;
  [[nodiscard]] Backend backend() const { return execution().backend; }
  /// How many times to pass at once within `Execution::memory`.
  [[nodiscard]] std::size_t chunk_frames() const;

  /// Fills a frame with the mesh's positions at each time, in seconds.
  void apply(std::span<const double> times, FrameView frames, const ApplyOptions& options = {});
  /// The scene at one time, as triangles that lie within `error` of the deformed surfaces.
  Mesh subdivide(double time, double error);

  /// Points that failed to embed, cells that folded over and tools that missed, in the frames so far.
  [[nodiscard]] Notes notes() const;

 private:
  class State;
  std::unique_ptr<State> state_;
  std::size_t vertex_count_;
};

}  // namespace pliant
#pragma GCC visibility pop
