#pragma once

#include <memory>
#include <optional>
#include <string>

#include "io/assets.hpp"

// The frames of a file with a rig: its clips or its blendshapes, played.

namespace pliant::playback {
struct Rig;
class Player;
}  // namespace pliant::playback

namespace pliant::io {

/// A file's mesh on a backend. All its clips share it, so that many cost no more each than one.
class Performer {
 public:
  Performer(ShownFile file, const Execution& execution);
  Performer(const Performer&) = delete;
  Performer& operator=(const Performer&) = delete;
  ~Performer();

  [[nodiscard]] const ShownFile& file() const { return file_; }
  /// Made when it is first asked for.
  [[nodiscard]] playback::Player& player();
  /// The same on the CPU, which gives a vertex at rest the very bits that `read_mesh` does.
  [[nodiscard]] playback::Player& exact_player();

  /// Applied to each frame, for a mesh in other units or axes.
  std::optional<Mat3> conversion;

 private:
  ShownFile file_;
  Execution execution_;
  std::shared_ptr<const playback::Rig> rig_;
  std::unique_ptr<playback::Player> player_;
  std::unique_ptr<playback::Player> exact_player_;
};

/// The clip has the numbers of the performer's outline. `file` is what messages call it.
std::unique_ptr<FrameSource> clip_source(std::shared_ptr<Performer> performer, const Clip& clip, double fps,
                                         const std::string& file, Notes notes);
/// A frame for each blendshape at its full weight; or if there is none, the rest pose.
std::unique_ptr<FrameSource> blendshape_source(const std::shared_ptr<Performer>& performer, Notes notes);

}  // namespace pliant::io
