// The body that a clip with no mesh is taken to have been made with.

#include <algorithm>
#include <cmath>

#include "retarget/skin.hpp"

namespace pliant::retargeting {
namespace {

/// Puts points on the floor under the heels and the toes.
void add_soles(const Figure& figure, Skin& skin) {
  const Body& body = figure.body;
  std::vector<Index> joints;
  for (const LimbPair& pair : figure.limbs) {
    for (const Limb& leg : pair.sides) {
      if (pair.stands) std::ranges::copy(body.chain_from(leg.chain[leg.girdle]), std::back_inserter(joints));
    }
  }
  double floor = figure.hips.y;
  for (const Index j : joints) floor = std::min(floor, body.place(j).y);
  const double leg = figure.hips.y - floor;
  const auto is_low = [&](Index j) { return body.place(j).y - floor <= 0.2 * leg; };
  for (const Index j : joints) {
    if (!is_low(j)) continue;
    const Vec3 under{body.place(j).x, floor, body.place(j).z};
    skin.add(under, j);
    if (!body.children[j].empty()) continue;
    // A foot that is one joint, and points nowhere, has its ball ahead of that.
    const bool is_bare = body.tip(j) == body.place(j) && !is_low(body.parents[j]);
    skin.add(is_bare ? under + Vec3{0, 0, 0.13 * leg} : Vec3{body.tip(j).x, floor, body.tip(j).z}, j);
  }
}

/// Sizes are shares of the height, and are those of a slim adult.
class Dummy {
 public:
  Dummy(const Figure& figure, Skin& skin) : figure_(figure), body_(figure.body), skin_(skin) {
    constexpr double kShoulders = 0.82;
    const LimbPair& arms = *std::ranges::find_if(figure.limbs, &LimbPair::is_fore);
    const LimbPair& legs = *std::ranges::find_if(figure.limbs, &LimbPair::is_hind);
    height_ = (arms.base.y - figure.hips.y + figure.height) / kShoulders;
    add_trunk(arms.base);
    for (const Limb& leg : legs.sides) add_bones(leg, {0.045, 0.03, 0.02});
    for (const Limb& arm : arms.sides) {
      add_bones(arm, {0.026, 0.022, 0.014});
      add_hand(arm);
    }
  }

 private:
  void add_ball(const Vec3& centre, double size, Index joint) {
    const double radius = size * height_;
    skin_.balls.push_back({{centre, skin_.add(centre, joint)}, radius});
    for (int k = 0; k < 27; ++k) {
      const std::div_t rest = std::div(k / 3, 3);
      const Vec3 way{k % 3 - 1.0, rest.rem - 1.0, rest.quot - 1.0};
      if (dot(way, way) == 1 || dot(way, way) == 3) skin_.add(centre + radius * normalized(way), joint);
    }
  }

  /// With a ball at each end.
  void add_row(const Vec3& from, const Vec3& to, std::array<double, 2> sizes, int count, Index joint) {
    for (int k = 0; k < count; ++k) {
      const double share = k / (count - 1.0);
      add_ball(from + share * (to - from), std::lerp(sizes[0], sizes[1], share), joint);
    }
  }

  void add_trunk(const Vec3& shoulders) {
    constexpr int kLevels = 7;
    constexpr double kHalfDepth = 0.058;
    constexpr double kAside = 0.033;
    for (int k = 0; k < kLevels; ++k) {
      const Vec3 top = shoulders - Vec3{0, 0.04 * height_, 0};
      Vec3 centre = figure_.hips + k / (kLevels - 1.0) * (top - figure_.hips);
      const Index joint = *std::prev(std::find_if(figure_.spine.begin() + 1, figure_.spine.end(),
                                                  [&](Index j) { return body_.place(j).y > centre.y; }));
      centre.z += 0.01 * height_;
      const Vec3 aside{kAside * height_, 0, 0};
      add_row(centre - aside, centre + aside, {kHalfDepth, kHalfDepth}, 2, joint);
    }
    const Vec3 neck{shoulders.x, shoulders.y, body_.place(figure_.spine.back()).z};
    add_row(neck + height_ * Vec3{0, 0.09, 0.02}, neck + height_ * Vec3{0, 0.128, 0.01}, {0.04, 0.052}, 2,
            figure_.spine.back());
  }

  /// Where an arm's hand or a leg's foot begins.
  [[nodiscard]] Vec3 end_of(const Limb& limb) const {
    return points_of(body_, limb.chain)[limb.hinges.value().end];
  }

  void add_bones(const Limb& limb, const std::array<double, 3>& sizes) {
    const Index upper = limb.chain[limb.hinges.value().upper];
    const Index lower = limb.chain[limb.hinges.value().lower];
    const Vec3 bone = end_of(limb) - body_.place(lower);
    add_row(body_.place(upper), body_.place(lower), {sizes[0], sizes[1]}, 6, upper);
    add_row(body_.place(lower), body_.place(lower) + 0.8 * bone, {sizes[1], sizes[2]}, 6, lower);
  }

  void add_hand(const Limb& arm) {
    constexpr double kPalm = 0.011;
    constexpr double kFinger = 0.006;
    const Index hand = arm.chain.back();
    const Vec3 wrist = end_of(arm);
    if (arm.fingers.empty()) {
      const Vec3 along = height_ * normalized(wrist - body_.place(arm.chain[arm.hinges.value().lower]));
      for (const double z : {-0.012, 0.012}) {
        add_row(wrist + Vec3{0, 0, z * height_}, wrist + 0.085 * along + Vec3{0, 0, z * height_},
                {kPalm, kPalm}, 5, hand);
      }
      return;
    }
    const auto add_digit = [&](std::span<const Index> digit) {
      if (digit.empty()) return;
      const std::vector<Vec3> points = points_of(body_, digit);
      add_row(0.5 * (wrist + points[0]), points[0], {kPalm, kPalm}, 2, hand);
      for (std::size_t k = 0; k < digit.size(); ++k) add_ball(points[k + 1], kFinger, digit[k]);
    };
    add_digit(arm.thumb);
    std::ranges::for_each(arm.fingers, add_digit);
  }

  const Figure& figure_;
  const Body& body_;
  Skin& skin_;
  double height_ = 0;
};

}  // namespace

void add_stand_in(const Figure& figure, Skin& skin) {
  add_soles(figure, skin);
  if (is_person(figure)) {
    const Dummy dummy(figure, skin);
    return;
  }
  for (const Index j : figure.body.order) skin.add(figure.body.place(j), j);
}

}  // namespace pliant::retargeting
