#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "pliant/io.hpp"
#include "pliant/playback.hpp"
#include "studio/answer.hpp"

namespace pliant::studio {

/// All of the file's frames. Throws `InputError` if they are past `kMostPoints`.
Animation read_to_show(AnimationReader& frames, const std::string& name);

/// Frames that a page asks for a few at a time, so that a rig's clip may be of any length.
class Take {
 public:
  Take(AnimationReader frames, const std::string& name);
  /// The first clip of a rig, or else its rest pose.
  explicit Take(Asset rig);

  /// Its length and rate, and the names of its frames or its bones.
  [[nodiscard]] jobs::Json describe() const;
  /// About the memory that it takes.
  [[nodiscard]] std::size_t points() const { return frames_.positions().size() + rig_.mesh.vertex_count(); }
  /// Each frame has its vertices and then its bones. With no `first`, the one frame is the rest pose.
  void add_frames(std::optional<std::size_t> first, std::size_t count, Answer& answer) const;
  /// The first four bones of each vertex, and their weights. A new rig has no more.
  void add_skin(Answer& answer) const;

 private:
  [[nodiscard]] std::vector<Vec3> played(std::optional<std::size_t> clip, double time) const;

  std::size_t count_ = 1;
  double fps_ = kDefaultFps;
  Animation frames_;
  std::vector<std::string> names_;
  Asset rig_;
  std::optional<Playback> playback_;
  std::vector<Index> bones_;
};

/// The takes that pages were last told of. Any thread may use it.
class Takes {
 public:
  /// Returns its description, with the `id` that `get` knows it by.
  jobs::Json add(Take take);
  /// Null once newer ones have taken its place.
  std::shared_ptr<const Take> get(std::size_t id);

 private:
  std::mutex mutex_;
  std::size_t added_ = 0;
  /// The last to be used comes first.
  std::list<std::pair<std::size_t, std::shared_ptr<const Take>>> recent_;
};

}  // namespace pliant::studio
