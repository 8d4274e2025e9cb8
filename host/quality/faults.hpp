#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pliant/retarget.hpp"

// What a viewer would see is wrong with a result, beyond what its source does.

namespace pliant::quality {

/// The worst that was found of one fault, and where.
struct Fault {
  double amount = 0;
  std::string clip{};
  double seconds = 0;
  /// One of the target's at which it can be seen.
  Index vertex = kNoIndex;

  void worsen(const Fault& other) {
    if (other.amount > amount) *this = other;
  }
};

/// Each is missing where it does not apply. Lengths are shares of the height.
struct Faults {
  /// How far it sinks under its floor, or hovers while the source stands.
  std::optional<Fault> floor{};
  /// How far a foot drifts while the source's is planted.
  std::optional<Fault> slide{};
  /// The share of a person's forearms and hands that is inside the rest, in the mean of a clip.
  std::optional<Fault> inside{};
  /// The share of its surface that is far longer or shorter than at rest.
  std::optional<Fault> distorted{};

  /// One warning about `output`, if any would show.
  [[nodiscard]] Notes notes(const std::string& output) const;
};

struct FaultKind {
  std::optional<Fault> Faults::* member;
  /// In a report.
  const char* key;
  /// Past this, it is plain to see.
  double visible;
  /// What a warning says before its amount, and after.
  std::string_view before;
  std::string_view after;
};
inline constexpr std::array<FaultKind, 4> kFaultKinds{
    {{&Faults::inside, "inside", 0.07, "", " of its forearms and hands is inside its body"},
     {&Faults::distorted, "distorted", 0.18, "", " of its surface is stretched or crushed"},
     {&Faults::floor, "floor", 0.025, "it is under the floor or over it by ", " of its height"},
     {&Faults::slide, "slide", 0.04, "a planted foot slides by ", " of its height"}}};

/// What is shown of a source and a target, with the few clips that are looked at.
struct Sample {
  /// `clips` are the source's on the target.
  Sample(const Asset& source, const Asset& target, std::span<const Clip> clips);

  std::array<Asset, 2> assets;
};

/// Plays some of the frames, and adds to `faults`.
void measure_faults(const Sample& sample, const RetargetOptions& options, Faults& faults);

/// Measures the frames of a surface transfer as they go by.
class SurfaceGauge {
 public:
  /// Both have to outlive it.
  SurfaceGauge(const Mesh& source, const Mesh& target);

  /// The next frames, on the host, and the poses that they were made from.
  void add(ConstFrameView poses, ConstFrameView frames, double fps);

  Faults faults;

 private:
  std::array<std::span<const Vec3>, 2> rests_;
  std::array<std::vector<Triangle>, 2> triangles_;
  std::size_t count_ = 0;
};

}  // namespace pliant::quality
