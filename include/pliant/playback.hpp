#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>

#include "pliant/animation.hpp"
#include "pliant/asset.hpp"
#include "pliant/backend.hpp"
#include "pliant/verify.hpp"

// An asset's clips as frames of vertices. See docs/rigs.md.

namespace pliant::playback {
struct Plan;
class Player;
}  // namespace pliant::playback

#pragma GCC visibility push(default)
namespace pliant {

/// A plan: an asset's joints, skin, blendshapes and clips as flat tables. Hidden objects are left out.
class Playback {
 public:
  /// Throws `InputError` if the asset is not valid, or shows no vertex.
  explicit Playback(const Asset& asset);

  [[nodiscard]] std::size_t vertex_count() const;
  [[nodiscard]] std::size_t clip_count() const;
  [[nodiscard]] Workload workload(std::size_t frames) const;

 private:
  friend class PlaybackWorkspace;
  std::shared_ptr<const playback::Plan> plan_;
};

/// One thread uses it at a time.
class PlaybackWorkspace {
 public:
  explicit PlaybackWorkspace(const Playback& playback, const Execution& execution = {});
  PlaybackWorkspace(PlaybackWorkspace&&) noexcept;
  PlaybackWorkspace& operator=(PlaybackWorkspace&&) noexcept;
  ~PlaybackWorkspace();

  [[nodiscard]] const Execution& execution() const;
  /// Fills a frame for each of the times, which are seconds in any order. Without a clip, each is the rest
  /// pose. Frames of doubles are computed in doubles, and frames of floats in floats.
  void apply(std::optional<std::size_t> clip, std::span<const double> times, FrameView frames,
             const ApplyOptions& options = {});

 private:
  std::shared_ptr<const playback::Plan> plan_;
  std::unique_ptr<playback::Player> player_;
};

/// A whole clip, from time 0 to the first frame at or after its end; by default at its `frame_rate`.
Animation play(const Asset& asset, std::size_t clip = 0, std::optional<double> fps = {},
               const Execution& execution = {});

}  // namespace pliant
#pragma GCC visibility pop
