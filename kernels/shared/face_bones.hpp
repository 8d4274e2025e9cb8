#pragma once

#include <cmath>

#include "face_tables.hpp"
#include "points.hpp"
#include "shared/team.hpp"

// Fitting a face's bones to one pose, for the CPU and CUDA.

namespace pliant::kernels::fast {

/// The tables, wherever they lie.
struct FaceView {
  const FaceTables::Sample* samples;
  const FaceTables::Term* terms;
  const FaceTables::Eye* eyes;
  const FaceTables::Vertex* vertices;
  const Vec3* source_rest;
  const Vec3* target_rest;
  FaceTables::Head head;
};

/// A rigid motion as the displacement that it gives, which is exactly 0 at rest.
struct Motion {
  Mat3 turn{{}, {}, {}};
  Vec3 centre{};
  Vec3 move{};

  constexpr Vec3 operator()(const Vec3& p) const { return turn * (p - centre) + move; }
};

struct BoneState {
  Motion on_source{};
  Motion on_target{};
  /// How far the solved target lies from the bone, where the source keeps to it.
  Vec3 drift{};
  /// The mean distance of the source's samples from it, in the target's units.
  double misfit = 0;
};

struct Row4 {
  double w;
  Vec3 v;
};
PLIANT_TEAMWORK double inner(const Row4& a, const Row4& b) { return a.w * b.w + dot(a.v, b.v); }
PLIANT_TEAMWORK double length(const Vec3& v) { return std::sqrt(dot(v, v)); }

/// R − I for the rotation that best carries a onto b, from Σ a bᵀ. Horn's quaternion is the leading
/// eigenvector of a 4 × 4 matrix, which squaring leaves in each of its rows.
PLIANT_TEAMWORK Mat3 best_turn(const Mat3& s) {
  constexpr int kSquarings = 24;
  const double lift = 2 * std::sqrt(dot(s.x, s.x) + dot(s.y, s.y) + dot(s.z, s.z));
  if (!(lift > 0)) return {{}, {}, {}};
  const double trace = s.x.x + s.y.y + s.z.z;
  Row4 a{lift + trace, {s.y.z - s.z.y, s.z.x - s.x.z, s.x.y - s.y.x}};
  Row4 b{a.v.x, {lift - trace + 2 * s.x.x, s.x.y + s.y.x, s.x.z + s.z.x}};
  Row4 c{a.v.y, {b.v.y, lift - trace + 2 * s.y.y, s.y.z + s.z.y}};
  Row4 d{a.v.z, {b.v.z, c.v.z, lift - trace + 2 * s.z.z}};
  for (int i = 0; i < kSquarings; ++i) {
    const double scale = 1 / (inner(a, a) + inner(b, b) + inner(c, c) + inner(d, d));
    const auto squared = [=](const Row4& row) {
      return Row4{scale * inner(row, a), scale * Vec3{inner(row, b), inner(row, c), inner(row, d)}};
    };
    a = squared(a), b = squared(b), c = squared(c), d = squared(d);
  }
  if (inner(b, b) > inner(a, a)) a = b;
  if (inner(c, c) > inner(a, a)) a = c;
  if (inner(d, d) > inner(a, a)) a = d;
  const Mat3 skew{{0, -a.v.z, a.v.y}, {a.v.z, 0, -a.v.x}, {-a.v.y, a.v.x, 0}};
  return (2 / inner(a, a)) * (a.w * skew + skew * skew);
}

/// Fits one bone to one pose.
template <class Team>
class BoneFit {
 public:
  PLIANT_TEAMWORK BoneFit(const FaceView& face, Index bone, PointsIn pose, const Team& team)
      : face_(face), samples_(face.samples + bone * FaceTables::kSamples), pose_(pose), team_(team) {}

  PLIANT_TEAMWORK BoneState operator()(PointsOut solved) {
    double unmoved = 0;
    each([&](Index, const Vec3&, const Vec3& moved) {
      unmoved += length(moved) < kFaceNoise * face_.head.size ? 1 : 0;
    });
    if (team_.sum(unmoved) >= kUnmovedSamples) {
      spread_ = kFaceNoise * face_.head.size;
    } else {
      for (int fit = 0; fit < kBoneFits; ++fit) {
        refit();
        double misfit = 0;
        each([&](Index, const Vec3& rest, const Vec3& moved) { misfit += length(moved - motion_(rest)); });
        misfit_ = team_.sum(misfit) / FaceTables::kSamples;
        spread_ = std::fmax(kFirstSpread * face_.head.size / (1U << fit), kLeastSpread * misfit_);
      }
    }

    const Similarity& to = face_.head.alignment;
    BoneState state{motion_,
                    {to.rotation * motion_.turn * transpose(to.rotation), to(motion_.centre),
                     to.scale * (to.rotation * motion_.move)}};
    state.misfit = to.scale * misfit_;
    double total = 0;
    each([&](Index target, const Vec3& rest, const Vec3& moved) {
      const Vec3 place = face_.target_rest[target];
      const double w = weight(rest, moved);
      state.drift += w * (solved[target] - place - state.on_target(place) -
                          to.scale * (to.rotation * (moved - motion_(rest))));
      total += w;
    });
    state.drift = team_sum(team_, state.drift) / team_.sum(total);
    return state;
  }

 private:
  template <class Visit>
  PLIANT_TEAMWORK void each(const Visit& visit) const {
    for (Index i = team_.rank(); i < FaceTables::kSamples; i += Team::kSize) {
      const Vec3 rest = face_.source_rest[samples_[i].source];
      visit(samples_[i].target, rest, pose_[samples_[i].source] - rest);
    }
  }

  [[nodiscard]] PLIANT_TEAMWORK double weight(const Vec3& rest, const Vec3& moved) const {
    if (spread_ == 0) return 1;
    const Vec3 off = (moved - motion_(rest)) / spread_;
    return 1 / ((1 + dot(off, off)) * (1 + dot(off, off)));
  }

  PLIANT_TEAMWORK void refit() {
    // Sums are about the first sample, which keeps them exact far from the origin.
    const Vec3 origin = face_.source_rest[samples_[0].source];
    const Vec3 travel = pose_[samples_[0].source] - origin;
    double total = 0;
    Vec3 from;
    Vec3 to;
    Mat3 products{{}, {}, {}};
    each([&](Index, const Vec3& rest, const Vec3& moved) {
      const double w = weight(rest, moved);
      const Vec3 a = rest - origin;
      const Vec3 b = a + (moved - travel);
      total += w, from += w * a, to += w * b;
      products = products + outer(w * a, b);
    });
    total = team_.sum(total);
    from = team_sum(team_, from) / total;
    to = team_sum(team_, to) / total;
    products = {team_sum(team_, products.x), team_sum(team_, products.y), team_sum(team_, products.z)};
    motion_ = {best_turn((1 / total) * products + outer(-from, to)), origin + from, travel + (to - from)};
  }

  const FaceView& face_;
  const FaceTables::Sample* samples_;
  PointsIn pose_;
  Team team_;
  Motion motion_{};
  /// σ; 0 before the first fit.
  double spread_ = 0;
  double misfit_ = 0;
};

}  // namespace pliant::kernels::fast
