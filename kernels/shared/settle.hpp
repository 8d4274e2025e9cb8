#pragma once

#include "shared/face_bones.hpp"

// Settling one frame of a face, for the CPU and CUDA. It is in double, so that what stays still keeps its
// bits.

namespace pliant::kernels::fast {

/// What one station adds to the upper lid and the lower, along the head's up; and how far each has closed.
struct LidState {
  std::array<double, 2> rise;
  std::array<double, 2> closed;
};

/// One frame of a face whose bones have been fitted.
class PosedFace {
 public:
  PLIANT_TEAMWORK PosedFace(const FaceView& face, PointsIn pose, const BoneState* bones)
      : face_(face),
        pose_(pose),
        bones_(bones),
        skull_(bones[FaceTables::kSkull]),
        jaw_(bones[FaceTables::kJaw]) {
    const FaceTables::Head& head = face.head;
    const double parted = length(jaw_.on_target(head.teeth) - skull_.on_target(head.teeth));
    const double doubt = kSliding * jaw_.misfit + kLeastParting * head.alignment.scale * head.size;
    opening_ = within(parted / doubt - 1, 0, 1);
  }

  /// Fills an eye's stations, before any of the solved frame is settled.
  PLIANT_TEAMWORK void close_lids(const FaceTables::Eye& eye, PointsOut solved, LidState* states) const {
    constexpr Index kLast = FaceTables::kStations - 1;
    const Vec3 up = turned(face_.head.axes.y);
    // First how far each lid has risen, on the source and on the target.
    for (Index k = 0; k <= kLast; ++k) {
      const FaceTables::Station& station = eye.stations[k];
      for (int lid = 0; lid < 2; ++lid) {
        const Index v = station.vertices[lid];
        states[k].closed[lid] = dot(up, beyond_bones(station.theirs[lid]));
        states[k].rise[lid] = dot(up, own_motion(station.own[lid], face_.target_rest[v], solved[v]));
      }
    }
    // Both count from the corners, which go with the skin.
    const double their_corners = 0.5 * (states[0].closed[0] + states[kLast].closed[0]);
    const double corners = 0.5 * (states[0].rise[0] + states[kLast].rise[0]);
    std::array<double, 2> mean{};
    double mean_gap = 0;
    for (Index k = 0; k <= kLast; ++k) {
      mean[0] -= (states[k].closed[0] - their_corners) / FaceTables::kStations;
      mean[1] += (states[k].closed[1] - their_corners) / FaceTables::kStations;
      mean_gap += double{eye.stations[k].their_gap} / FaceTables::kStations;
    }
    const double shut = within(((mean[0] + mean[1]) / mean_gap - kShutting) / (kShut - kShutting), 0, 1);
    // A large eye closes further than the source's, and does not open further.
    const FaceTables::Station& middle = eye.stations[kLast / 2];
    const double opening = middle.their_gap / std::fmax(double{middle.gap}, double{middle.their_gap});
    const auto widened = [&](double share) { return share < 0 ? opening * share : share; };
    for (Index k = 0; k <= kLast; ++k) {
      LidState& state = states[k];
      const double their_gap = eye.stations[k].their_gap + eye.evenness * mean_gap;
      double upper = (their_corners - state.closed[0] + eye.evenness * mean[0]) / their_gap;
      const double lower = (state.closed[1] - their_corners + eye.evenness * mean[1]) / their_gap;
      const double left = 1 + eye.overlap - upper - lower;
      upper += left < 0 ? left : shut * left;
      const double gap = eye.stations[k].gap;
      state = {
          {corners - widened(upper) * gap - state.rise[0], corners + widened(lower) * gap - state.rise[1]},
          {upper, lower}};
    }
  }

  /// Where vertex `v` goes from where the solve put it. `lids` has both eyes' stations.
  [[nodiscard]] PLIANT_TEAMWORK Vec3 settled(std::size_t v, const Vec3& solved, const LidState* lids) const {
    const FaceTables::Vertex& vertex = face_.vertices[v];
    const Vec3 rest = face_.target_rest[v];
    if (face_.head.is_held && vertex.lids[0] + vertex.lids[1] == 0) return solved;
    Vec3 own = own_motion(vertex.skin, rest, solved);
    if (vertex.is_eyeball) {
      own = (bones_[FaceTables::kFirstEye + vertex.eye].on_target.turn *
             (rest - face_.eyes[vertex.eye].centre)) -
            (skull_.on_target.turn * (rest - face_.eyes[vertex.eye].centre));
    } else if (vertex.eye != FaceTables::kNoEye) {
      own += lid_motion(vertex, own, lids + std::size_t{vertex.eye} * FaceTables::kStations);
    }
    return rest + (carried(vertex.skin, rest) + own);
  }

 private:
  static PLIANT_TEAMWORK double within(double x, double least, double most) {
    return std::fmin(std::fmax(x, least), most);
  }
  [[nodiscard]] PLIANT_TEAMWORK Vec3 turned(const Vec3& way) const {
    return way + skull_.on_target.turn * way;
  }

  /// In the target's axes and units.
  [[nodiscard]] PLIANT_TEAMWORK Vec3 beyond_bones(const FaceTables::Place& place) const {
    Vec3 moved;
    for (Index k = place[0]; k < place[1]; ++k) {
      const FaceTables::Term term = face_.terms[k];
      const Vec3 rest = face_.source_rest[term.vertex];
      Vec3 bones = skull_.on_source(rest);
      if (opening_ > 0) bones += term.jaw * opening_ * (jaw_.on_source(rest) - bones);
      moved += term.weight * (pose_[term.vertex] - rest - bones);
    }
    const double noise = kFaceNoise * face_.head.size;
    const double kept = within(length(moved) / noise - 1, 0, 1);
    return kept * face_.head.alignment.scale * (face_.head.alignment.rotation * moved);
  }

  [[nodiscard]] PLIANT_TEAMWORK Vec3 carried(const FaceTables::Skin& skin, const Vec3& rest) const {
    const Vec3 base = bones_[FaceTables::kBase].on_target(rest);
    const Vec3 skull = skull_.on_target(rest);
    return base + skin.skull * (skull - base) + skin.jaw * opening_ * (jaw_.on_target(rest) - skull);
  }

  [[nodiscard]] PLIANT_TEAMWORK Vec3 own_motion(const FaceTables::Skin& skin, const Vec3& rest,
                                                const Vec3& solved) const {
    if (face_.head.is_held) return solved - rest - carried(skin, rest);
    Vec3 own;
    if (skin.place[0] != skin.place[1]) {
      const Vec3 theirs = beyond_bones(skin.place);
      const Vec3 sideways = turned(face_.head.axes.x);
      own = skin.otherwise * theirs +
            (double{skin.sideways} - skin.otherwise) * dot(theirs, sideways) * sideways;
    }
    if (skin.solved != 0) own += skin.solved * (solved - rest - skull_.drift - carried(skin, rest) - own);
    if (dot(own, own) <= double{skin.room} * skin.room) return own;
    const Vec3 off = rest - face_.head.arch;
    Vec3 out = turned(off - dot(off, face_.head.axes.y) * face_.head.axes.y);
    out = out / std::fmax(length(out), 1e-300);
    return own + std::fmax(-skin.room - dot(own, out), 0.0) * out;
  }

  [[nodiscard]] PLIANT_TEAMWORK Vec3 lid_motion(const FaceTables::Vertex& vertex, const Vec3& own,
                                                const LidState* states) const {
    const auto k = static_cast<Index>(std::fmin(vertex.station, FaceTables::kStations - 2));
    const double share = double{vertex.station} - k;
    const auto along = [&](double first, double second) { return first + share * (second - first); };
    const FaceTables::Station* const stations = face_.eyes[vertex.eye].stations.data();
    double rise = 0;
    double slide = 0;
    for (int lid = 0; lid < 2; ++lid) {
      rise += vertex.lids[lid] * along(states[k].rise[lid], states[k + 1].rise[lid]);
      slide += vertex.lids[lid] * along(states[k].rise[lid] * stations[k].slope,
                                        states[k + 1].rise[lid] * stations[k + 1].slope);
    }
    const int lid = vertex.lids[0] >= vertex.lids[1] ? 0 : 1;
    const double steps =
        within(along(states[k].closed[lid], states[k + 1].closed[lid]) / kLiftStep, 0, FaceTables::kLifts);
    double lift = 0;
    for (Index i = 0; i < FaceTables::kLifts; ++i) {
      lift += vertex.lifts[i] * std::fmax(1 - std::fabs(steps - 1 - i), 0.0);
    }
    const Vec3 front = turned(face_.head.axes.z);
    // What the skin's own motion has brought it forward counts towards that.
    const double ahead = face_.head.is_held ? 0 : std::fmax(dot(own, front), 0.0);
    return rise * turned(face_.head.axes.y) + (slide + std::fmax(lift - ahead, 0.0)) * front;
  }

  const FaceView& face_;
  PointsIn pose_;
  const BoneState* bones_;
  const BoneState& skull_;
  const BoneState& jaw_;
  /// How far the jaw's motion counts.
  double opening_ = 0;
};

}  // namespace pliant::kernels::fast
