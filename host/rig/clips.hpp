#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "pliant/asset.hpp"

// Reading and making clips.

namespace pliant::rig {

/// In frames: how far a time may lie from a frame and be on it, allowing for the float that holds it.
inline double frame_slack(double frames) { return 1e-7 * std::abs(frames) + 1e-3; }
/// The frames at this rate from time 0 to the first at or after `seconds`. Throws `InputError`, which starts
/// with `name`, past `kMaxFrames`.
std::size_t frames_in(double seconds, double fps, std::string_view name);
/// The times of those frames.
std::vector<double> frame_times(double seconds, double fps, std::string_view name);
/// The times of so many frames.
std::vector<double> frame_times(std::size_t frames, double fps);
/// A clip's frames, and the times of the clip's own keys between them. It ends where the clip does. A format
/// that interpolates otherwise than a `Track` is exact at each if it has a key there.
std::vector<double> key_times(const Clip& clip, double fps);
/// The same for any keys. The frames are within the limit.
std::vector<double> frames_and_keys(double seconds, double fps, std::span<const double> keys);
/// Sorts times, and leaves one of any that differ only by a float's rounding.
void merge_times(std::vector<double>& times);

/// The time of the earliest key that has another after it.
double first_key(const Clip& clip);
/// Whether two of its keys differ.
bool moves(const Track& track);
bool moves(const Clip& clip);

/// A track's value at a time, in the first `Track::width_of` numbers.
std::array<double, 4> value_at(const Track& track, double time);
/// A property's numbers, as a track has them.
std::array<double, 4> numbers_of(const Transform& transform, Track::Property property);

/// Appends a key to a track that is not cubic. Of a run of equal keys only the first and the last stay, and a
/// rotation gets the sign that is nearer to the key before it.
void add_key(Track& track, double time, std::array<double, 4> value);
/// The track as linear keys at these times.
Track resampled(const Track& track, std::span<const double> times);
/// With a key at each frame of this rate.
Clip resampled(const Clip& clip, double fps);

/// With no key before time 0 or after its end, and no track that a later one overrides.
Clip within_duration(const Clip& clip);
/// Has the first track hold its last value until the clip ends, if none lasts so long.
void hold_to_end(Clip& clip);

/// Appends a clip. One whose name is taken gets a number, with a warning about `file`.
void add_clip(std::vector<Clip>& clips, Clip clip, std::string_view file, Notes& notes);

/// Makes the tracks of one joint from its transform at rising times.
class JointKeys {
 public:
  explicit JointKeys(Index joint);

  void add(double time, const Transform& transform);
  /// Keeps this property's track even if it stays at rest. Many players leave a joint as the clip before left
  /// it unless it has keys.
  void keep(Track::Property property) { kept_[static_cast<std::size_t>(property)] = true; }
  /// Leaves out any other track that never leaves `rest`.
  void move_into(Clip& clip, const Transform& rest);

 private:
  std::array<Track, 3> tracks_;
  std::array<bool, 3> kept_{};
};

}  // namespace pliant::rig
