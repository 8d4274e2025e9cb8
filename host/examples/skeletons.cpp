#include "examples/skeletons.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace pliant::examples {
namespace {

class PersonMaker {
 public:
  explicit PersonMaker(const Build& build) : build_(build) {
    asset_.skeleton.joints = {
        {"armature", kNoIndex, {.scale = {build.is_mirrored ? -1.0 : 1.0, 1, 1}}, false}};
    worlds_ = asset_.skeleton.world();
    const Index root = add("root", 0, {});
    const Index hips = add("hips", root, {0, 0.95, 0});
    Index chest = hips;
    for (int i = 1; i <= build.spine; ++i) {
      chest = add(fmt::format("spine{}", i), chest, {0, 0.95 + 0.36 * i / build.spine, 0});
    }
    add("head_end", add("head", add("neck", chest, {0, 1.5, 0}), {0, 1.6, 0}), {0, 1.8, 0});
    for (const double side : {1.0, -1.0}) {
      side_ = side;
      add_arm(chest);
      const Index shin = add("shin", add("thigh", hips, {0.1 * side, 0.9, 0}), {0.1 * side, 0.5, 0.01});
      if (build.has_loose_feet) add("shin_end", shin, {0.1 * side, 0.08, 0});
      const Index foot = add("foot", build.has_loose_feet ? root : shin, {0.1 * side, 0.08, 0});
      add("toes_end", add("toes", foot, {0.1 * side, 0.02, 0.12}), {0.1 * side, 0.02, 0.2});
    }
  }

  Asset take() && { return std::move(asset_); }

 private:
  Index add(std::string name, Index parent, const Vec3& place) {
    const auto joint = static_cast<Index>(worlds_.size());
    const Quaternion axes = build_.is_scrambled
                                ? Quaternion{1, {std::sin(joint), std::cos(3 * joint), 0.5}}.unit()
                                : Quaternion{};
    if (side_ != 0) name += (side_ > 0) != build_.is_mirrored ? ".L" : ".R";
    const Transform rest{inverse(worlds_[parent])(build_.size * place), axes};
    asset_.skeleton.joints.push_back({build_.is_scrambled ? fmt::format("j{}", joint) : name, parent, rest});
    worlds_.push_back(worlds_[parent] * rest.matrix());
    return joint;
  }

  void add_arm(Index chest) {
    const auto at = [&](double out, double up = 0, double front = 0) {
      return Vec3{0.18 * side_, 1.44, 0} +
             rotation_about({0, 0, -side_}, build_.arms * kDegree) * Vec3{out * side_, up, front};
    };
    const Index upper = add("upper_arm", add("collar", chest, {0.03 * side_, 1.44, 0}), at(0));
    const Index lower = add("forearm", upper, at(0.28));
    if (build_.has_twists) {
      add("upper_arm_twist", upper, at(0.14));
      add("forearm_twist", lower, at(0.41));
    }
    const Index hand = add("hand", lower, at(0.54));
    Index joint = hand;
    for (int k = 1; k <= 4; ++k) {
      joint = add(fmt::format("thumb{}", k), joint, at(0.54 + 0.025 * k, -0.01 * k, 0.025 * k));
    }
    double front = 0.03;
    for (const char* finger : {"index", "middle", "ring", "pinky"}) {
      joint = hand;
      for (int k = 1; k <= 4; ++k) {
        joint = add(fmt::format("{}{}", finger, k), joint, at(0.61 + 0.03 * k, 0, front));
      }
      front -= 0.02;
    }
  }

  Build build_;
  Asset asset_;
  std::vector<Affine> worlds_;
  double side_ = 0;
};

}  // namespace

Asset person(const Build& build) { return PersonMaker(build).take(); }

Clip wriggle(const Asset& person, std::size_t frames) {
  constexpr double kFps = 30;
  Clip clip{"wriggle", static_cast<double>(frames - 1) / kFps, kFps};
  constexpr Index kHips = 2;
  const auto add = [&](Index joint, Track::Property property, const auto& value_at) {
    Track& track = clip.tracks.emplace_back(Track{joint, property});
    for (std::size_t f = 0; f < frames; ++f) {
      const std::array<double, 4> value = value_at(track.times.emplace_back(static_cast<double>(f) / kFps));
      std::copy_n(value.begin(), Track::width_of(property), std::back_inserter(track.values));
    }
  };
  for (Index j = kHips; j < person.skeleton.joints.size(); ++j) {
    add(j, Track::Property::kRotation, [&](double time) {
      const Vec3 sway{std::sin(3 * time + j), std::sin(4 * time + 2 * j), std::cos(5 * time + j)};
      const Quaternion turn = person.skeleton.joints[j].rest.rotation * Quaternion{1, 0.15 * sway}.unit();
      return std::array{turn.v.x, turn.v.y, turn.v.z, turn.w};
    });
  }
  add(kHips, Track::Property::kTranslation, [&](double time) {
    const Vec3& rest = person.skeleton.joints[kHips].rest.translation;
    return std::array{rest.x, rest.y + 0.03 * std::sin(6 * time), rest.z + std::atan(time), 0.0};
  });
  return clip;
}

}  // namespace pliant::examples
