#include "retarget/root_motion.hpp"

#include <algorithm>
#include <set>

namespace pliant::retargeting {

void move_travel_to_root(const Figure& figure, Clip& clip) {
  const Body& body = figure.body;
  const std::vector<Joint>& joints = body.skeleton.joints;
  if (body.root == kNoIndex || body.flesh[body.root].area > 0) return;
  const auto space_of = [&](Index j) {
    return (joints[j].parent == kNoIndex ? figure.scene : figure.stored[joints[j].parent]).matrix().linear;
  };
  const auto is_place = [](const Track& track) { return track.property == Track::Property::kTranslation; };
  const auto hips = std::ranges::find_if(
      clip.tracks, [&](const Track& track) { return is_place(track) && track.target == body.top(); });
  if (hips == clip.tracks.end() || !is_invertible({space_of(body.root)})) return;
  std::vector<Vec3> ways;
  for (std::size_t i = 0; i < hips->values.size(); i += 3) {
    const Vec3 place{hips->values[i], hips->values[i + 1], hips->values[i + 2]};
    ways.push_back(
        square_to({0, 1, 0}, space_of(body.top()) * (place - joints[body.top()].rest.translation)));
  }
  if (!is_travel(body, ways.back() - ways[0])) return;

  Track own{body.root, Track::Property::kTranslation, Track::Interpolation::kLinear, hips->times};
  for (const Vec3& way : ways) {
    const Vec3 place = joints[body.root].rest.translation + inverse(space_of(body.root)) * way;
    own.values.insert(own.values.end(), {place.x, place.y, place.z});
  }
  std::erase_if(clip.tracks,
                [&](const Track& track) { return is_place(track) && track.target == body.root; });
  std::set<Index> placed;
  for (const Track& track : clip.tracks) {
    if (is_place(track)) placed.insert(track.target);
  }
  for (Track& track : clip.tracks) {
    if (!is_place(track)) continue;
    Index above = joints[track.target].parent;
    while (above != kNoIndex && above != body.root && !placed.contains(above)) above = joints[above].parent;
    for (std::size_t k = 0; above == body.root && k < ways.size(); ++k) {
      const Vec3 way = inverse(space_of(track.target)) * ways[k];
      for (int a = 0; a < 3; ++a) track.values[3 * k + a] -= way[a];
    }
  }
  clip.tracks.push_back(std::move(own));
}

}  // namespace pliant::retargeting
