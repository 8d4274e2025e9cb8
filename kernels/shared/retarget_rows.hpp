#pragma once

#include <cstddef>

#include "retarget.hpp"
#include "shared/contact_rows.hpp"
#include "shared/keys.hpp"

// What the fast backends keep while they retarget. Each number has a row, with an entry for each frame.

namespace pliant::kernels::fast {

/// The tables, wherever they are, and the first row of each thing.
struct RetargetView {
  const RetargetTables::Joint* joints;
  const RetargetTables::Step* steps;
  const RetargetTables::Place* places;
  const RetargetTables::Slide* slides;
  const RetargetTables::Target* targets;
  const Index* attachment_starts;
  const RetargetTables::Attachment* attachments;
  RetargetTables::Travel travel;
  std::array<float, 2> heights;
  std::array<float, 2> floors;
  std::size_t joint_count;
  std::size_t step_count;
  std::size_t place_count;
  Index source_points;
  Index sole_points;
  Index hinge_count;
  std::size_t channel_count;

  static constexpr std::size_t kUnderHips = 0;
  /// How far the source's hips and root have travelled.
  static constexpr std::size_t kHips = 1;
  static constexpr std::size_t kRoot = 4;
  [[nodiscard]] static constexpr std::size_t rotation(std::size_t joint) { return 7 + 4 * joint; }
  [[nodiscard]] constexpr std::size_t position(std::size_t joint) const {
    return rotation(joint_count) + 6 * joint;
  }
  [[nodiscard]] constexpr std::size_t scale(std::size_t joint) const { return position(joint) + 3; }
  [[nodiscard]] constexpr std::size_t step(std::size_t s) const { return position(travel.placed) + 4 * s; }
  [[nodiscard]] constexpr std::size_t place(std::size_t p) const { return step(step_count) + 3 * p; }
  [[nodiscard]] constexpr std::size_t rows() const { return place(place_count); }
};

inline RetargetView view_of(const RetargetTables& tables) {
  return {tables.joints.data(),
          tables.steps.data(),
          tables.places.data(),
          tables.slides.data(),
          tables.targets.data(),
          tables.attachment_starts.data(),
          tables.attachments.data(),
          tables.travel,
          tables.heights,
          tables.floors,
          tables.joints.size(),
          tables.steps.size(),
          tables.places.size(),
          static_cast<Index>(tables.contact.source_radii.size()),
          ContactTables::kSolePoints * tables.contact.soles,
          static_cast<Index>(tables.contact.hinges.size()),
          tables.channels};
}

struct MotionView {
  const std::array<Index, 3>* curves_of_joints;
  const ClipTables::Curve* curves;
  const double* times;
  const double* values;
};

/// Puts one joint's transform within its parent into one frame's entries, which lie `stride` apart.
constexpr void sample_joint(const RetargetView& view, const MotionView& motion, std::size_t joint,
                            const Moment& moment, float* entries, std::size_t stride) {
  const std::array<Index, 3> curves = motion.curves_of_joints[moment.clip * view.joint_count + joint];
  const auto put = [&](std::size_t row, std::size_t width, Index curve, const Vec3& rest, double rest_w) {
    const Value value =
        curve == kNoIndex ? Value{rest.x, rest.y, rest.z, rest_w}
                          : sampled(keys_of(motion.curves[curve], motion.times, motion.values), moment.time);
    for (std::size_t i = 0; i < width; ++i) entries[(row + i) * stride] = static_cast<float>(value[i]);
  };
  const Transform& rest = view.joints[joint].rest;
  put(RetargetView::rotation(joint), 4, curves[1], rest.rotation.v, rest.rotation.w);
  if (joint >= view.travel.placed) return;
  put(view.position(joint), 3, curves[0], rest.translation, 0);
  put(view.scale(joint), 3, curves[2], rest.scale, 0);
  if (joint == 0) entries[RetargetView::kUnderHips * stride] = moment.under_hips;
}

}  // namespace pliant::kernels::fast
