#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "contact_tables.hpp"

namespace pliant::contact {

/// What contact knows from the order of frames: where the floor is, how a planted sole has to shift in order
/// not to slide, and which frames are smoothed together. Frames are numbered through all the clips.
class Timeline {
 public:
  explicit Timeline(const kernels::ContactTables& tables)
      : soles_(tables.soles), cue_size_(tables.cue_size()), travel_(tables.travel) {}

  /// The next frame of a clip, with its survey as `RetargetTables` describes that.
  void add(double time, std::span<const float> survey);
  void end_clip();

  /// Some frames, and after them all that their results depend on.
  struct Window {
    std::vector<std::size_t> frames;
    std::vector<float> values;
    std::vector<Index> starts{0};
    std::vector<kernels::ContactCues::Neighbour> neighbours;

    [[nodiscard]] kernels::ContactCues cues() const { return {values, starts, neighbours}; }
  };
  [[nodiscard]] Window window(std::size_t first, std::size_t count) const;

 private:
  static constexpr std::size_t kNone = ~std::size_t{0};
  /// A frame's neighbour on one side, unless a clip ends or is cut there, and how far off in time that is.
  struct Link {
    std::size_t frame = kNone;
    double seconds = 0;
  };
  /// A sole in one frame. Its speed and its slip are from the frame before.
  struct Tread {
    float height = 0;
    float speed = 0;
    /// How far the target's went beyond the source's.
    Vec3 slip{};
  };

  [[nodiscard]] float& value(std::size_t frame, std::size_t k) { return values_[frame * cue_size_ + k]; }
  [[nodiscard]] const Tread& tread(std::size_t frame, std::size_t sole) const {
    return treads_[(frame - first_) * soles_ + sole];
  }
  void find_floor();
  void plant(std::size_t sole);
  [[nodiscard]] std::vector<std::pair<std::size_t, double>> around(std::size_t frame) const;

  std::size_t soles_;
  std::size_t cue_size_;
  double travel_;
  std::vector<std::array<Link, 2>> links_;
  std::vector<float> values_;

  // Of the clip in hand.
  std::size_t first_ = 0;
  std::vector<double> times_;
  std::vector<Tread> treads_;
  std::vector<float> opening_;
  std::vector<float> last_;
  /// How far the source went between its first two frames, and its last two.
  double first_step_ = 0;
  double last_step_ = 0;
};

}  // namespace pliant::contact
