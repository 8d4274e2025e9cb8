#pragma once

#include <cstdint>
#include <string_view>

namespace pliant::retargeting {

enum class Role : std::uint8_t {
  kUnknown,
  kRoot,
  kNeck,
  kHead,
  kTail,
  kWing,
  kCollar,
  kUpper,  ///< An upper arm or a thigh.
  kLower,  ///< A forearm or a shin.
  kEnd,    ///< A hand or a foot.
  kTwist,
  kThumb,
  kIndex,
  kMiddle,
  kRing,
  kPinky,
  kMarker,    ///< It only shows where its parent ends.
  kControl,   ///< An animator's handle, such as an IK target.
  kTrimming,  ///< Hair, clothes, ears, eyes and what is carried.
};

/// What riggers usually mean by a joint's name. It is evidence, which the joints' places can outweigh.
struct Meaning {
  explicit Meaning(std::string_view name);

  [[nodiscard]] bool is_finger() const { return role >= Role::kThumb && role <= Role::kPinky; }
  [[nodiscard]] bool is_extra() const { return role == Role::kControl || role == Role::kTrimming; }

  Role role = Role::kUnknown;
  /// 1 for left, and -1 for right.
  int side = 0;
};

}  // namespace pliant::retargeting
