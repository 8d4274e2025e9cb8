#include "examples/people.hpp"

#include <algorithm>
#include <cmath>

#include "examples/isosurface.hpp"
#include "examples/sculpt.hpp"

namespace pliant::examples {
namespace {

struct Capsule {
  Index joint;
  Ball from;
  Ball to;

  [[nodiscard]] double distance(const Vec3& p) const { return capsule_distance(from, to, p); }
};

std::vector<Capsule> capsules_of(const Skeleton& skeleton, double girth) {
  const std::vector<Affine> world = skeleton.world();
  std::vector<Capsule> all;
  const auto add = [&](const std::string& from, const std::string& to, double first, double last) {
    const Index joint = skeleton.find(from);
    all.push_back({joint, {world[joint].translation, first}, {world[skeleton.find(to)].translation, last}});
  };
  add("hips", "spine1", 0.14 * girth, 0.14 * girth);
  add("spine1", "spine2", 0.14 * girth, 0.12 * girth);
  add("spine2", "neck", 0.12 * girth, 0.05);
  add("head", "head_end", 0.09, 0.06);
  for (const std::string side : {".L", ".R"}) {
    add("collar" + side, "upper_arm" + side, 0.06, 0.055);
    add("upper_arm" + side, "forearm" + side, 0.055, 0.045);
    add("forearm" + side, "hand" + side, 0.045, 0.04);
    add("hand" + side, "middle2" + side, 0.04, 0.04);
    add("thigh" + side, "shin" + side, 0.075, 0.055);
    add("shin" + side, "foot" + side, 0.055, 0.045);
    add("foot" + side, "toes_end" + side, 0.06, 0.04);
  }
  return all;
}

}  // namespace

Asset with_flesh(Asset person, double girth, double cell) {
  const std::vector<Capsule> capsules = capsules_of(person.skeleton, girth);
  const auto distance = [&](const Vec3& p) {
    double least = 1;
    for (const Capsule& capsule : capsules) least = smooth_union(least, capsule.distance(p), 0.01);
    return std::max(least, -p.y);
  };
  person.mesh = isosurface(distance, {{-1.103, -0.107, -0.511}, {1.1, 2, 0.5}}, cell);
  const std::vector<Affine> world = person.skeleton.world();
  for (const Capsule& capsule : capsules) {
    person.binding.binds.push_back({capsule.joint, inverse(world[capsule.joint])});
  }
  person.binding.starts = {0};
  for (const Vec3& p : person.mesh.positions) {
    constexpr double kBlend = 0.03;
    std::vector<std::pair<double, Index>> nearest;
    nearest.reserve(capsules.size());
    for (Index k = 0; k < capsules.size(); ++k) nearest.emplace_back(capsules[k].distance(p), k);
    std::ranges::sort(nearest);
    const double second = std::max(0.5 - 0.5 * (nearest[1].first - nearest[0].first) / kBlend, 0.0);
    person.binding.influences.push_back({nearest[0].second, 1 - second});
    if (second > 0) person.binding.influences.push_back({nearest[1].second, second});
    person.binding.starts.push_back(person.binding.influences.size());
  }
  return person;
}

Clip clap(const Asset& person, std::size_t frames) {
  constexpr double kFps = 30;
  Clip clip{"clap", static_cast<double>(frames - 1) / kFps, kFps};
  for (const double side : {1.0, -1.0}) {
    Track& track = clip.tracks.emplace_back(
        Track{person.skeleton.find(side > 0 ? "upper_arm.L" : "upper_arm.R"), Track::Property::kRotation});
    for (std::size_t f = 0; f < frames; ++f) {
      const double time = track.times.emplace_back(static_cast<double>(f) / kFps);
      const double share = std::pow(std::sin(180 * kDegree * time / clip.duration), 2);
      const Quaternion turn = Quaternion::of(rotation_about({0, -side, 0}, 102 * share * kDegree) *
                                             rotation_about({0, 0, -side}, 80 * (1 - share) * kDegree));
      track.values.insert(track.values.end(), {turn.v.x, turn.v.y, turn.v.z, turn.w});
    }
  }
  return clip;
}

}  // namespace pliant::examples
