#include "rig/namesakes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <set>

#include "core/fail.hpp"
#include "core/similarity.hpp"
#include "mesh/name.hpp"
#include "rig/clips.hpp"

namespace pliant {
namespace rig {
namespace {

double degrees_apart(const Vec3& a, const Vec3& b) {
  return std::atan2(norm(cross(a, b)), dot(a, b)) / kDegree;
}

double size_of(const Mat3& m) { return std::cbrt(std::abs(determinant(m))); }

std::string first_few(std::vector<std::string> names) {
  constexpr std::size_t kShown = 4;
  if (names.size() > kShown) {
    names.resize(kShown);
    names.emplace_back("...");
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

/// Two rigs that agree in this share of their bones are taken to be one. The others have been edited, or
/// slide.
constexpr double kMost = 0.8;

}  // namespace

Namesakes::Namesakes(const Asset& character, const Asset& motion)
    : character_(character),
      motion_(motion),
      conversion_{inverse(character.units.matrix()) * motion.units.matrix()},
      own_rest_(character.skeleton.world()),
      other_rest_(motion.skeleton.world()),
      match_(character, motion) {
  const std::vector<Joint>& joints = character.skeleton.joints;
  std::vector<Index> nearest(joints.size());
  for (Index j = 0; j < joints.size(); ++j) {
    nearest[j] = joints[j].parent == kNoIndex ? kNoIndex : nearest[joints[j].parent];
    const Index partner = match_.bones[j];
    if (partner == kNoIndex || !is_invertible(own_rest_[j]) || !is_invertible(other_rest_[partner])) continue;
    pairs_.push_back({j, partner, std::exchange(nearest[j], static_cast<Index>(pairs_.size()))});
  }
  if (!match_.is_one_rig) {
    const std::vector<std::string> own = bone_names(character.skeleton);
    const std::vector<std::string> other = bone_names(motion.skeleton);
    if (own.empty()) {
      fail("{}: it has only joints to move, and {} has no skeleton", name_of(motion.mesh, "motion"),
           name_of(character.mesh, "character"));
    }
    fail("{}: it plays on a character whose joints have its names ({}), and {} has {} of its {} ({})",
         name_of(motion.mesh, "motion"), first_few(other), name_of(character.mesh, "character"),
         pairs_.size(), other.size(), first_few(own));
  }
  stand_upright();
  compare_sizes();
  find_axes();
}

Vec3 Namesakes::own_bone(const Pair& pair) const {
  return pair.above == kNoIndex
             ? Vec3{}
             : own_rest_[pair.own].translation - own_rest_[pairs_[pair.above].own].translation;
}

Vec3 Namesakes::other_bone(const Pair& pair) const {
  if (pair.above == kNoIndex) return {};
  return conversion_.linear *
         (other_rest_[pair.other].translation - other_rest_[pairs_[pair.above].other].translation);
}

/// A BVH states no axes either. It rests with no joint turned, and if its bones then lie as the character's
/// do but for a quarter turn, the whole file is turned so.
void Namesakes::stand_upright() {
  const auto is_unturned = [](const Joint& joint) { return joint.rest.rotation == Quaternion{}; };
  if (!std::ranges::all_of(motion_.skeleton.joints, is_unturned)) return;
  // The mean cosine between the two's bones, by their lengths.
  const auto agreement = [&](const Mat3& turn) {
    double sum = 0;
    double length = 0;
    for (const Pair& pair : pairs_) {
      sum += dot(own_bone(pair), normalized(turn * other_bone(pair)));
      length += norm(own_bone(pair));
    }
    return length > 0 ? sum / length : 0;
  };
  // Two poses of one body agree far better the right way up than any other, however their limbs differ.
  const Mat3 best = std::ranges::max(quarter_turns(), {}, agreement);
  if (agreement(best) > 2 * agreement({})) conversion_.linear = best * conversion_.linear;
}

/// How much higher the character stands than the motion's would, by the bones from its lowest joint up. None
/// if they do not rise.
std::optional<double> Namesakes::ratio_of_legs() const {
  const Vec3 down = -character_.units.axes.y;
  const auto depth = [&](const Pair& pair) {
    return pair.above == kNoIndex ? -std::numeric_limits<double>::infinity()
                                  : dot(down, own_rest_[pair.own].translation);
  };
  double own = 0;
  double other = 0;
  for (const Pair* pair = &*std::ranges::max_element(pairs_, {}, depth); pair->above != kNoIndex;
       pair = &pairs_[pair->above]) {
    // The motion may rest in any pose, so its bones are laid along the character's.
    const double steepness = std::max(0.0, dot(down, normalized(own_bone(*pair))));
    own += steepness * norm(own_bone(*pair));
    other += steepness * norm(other_bone(*pair));
  }
  return std::isnormal(own / other) ? std::optional(own / other) : std::nullopt;
}

/// The bones' lengths say more than the files' units do, since a BVH states none.
void Namesakes::compare_sizes() {
  constexpr double kSameLength = 0.005;
  std::vector<double> ratios;
  for (const Pair& pair : pairs_) {
    const double ratio = norm(own_bone(pair)) / norm(other_bone(pair));
    if (std::isnormal(ratio)) ratios.push_back(ratio);
  }
  if (ratios.empty()) return;
  std::ranges::sort(ratios);
  double ratio = ratios[ratios.size() / 2];
  const auto alike =
      std::ranges::count_if(ratios, [&](double r) { return std::abs(r / ratio - 1) < kSameLength; });
  is_congruent_ = static_cast<double>(alike) >= kMost * static_cast<double>(ratios.size());
  // What is scaled then is the root's travel and height, which have to keep the feet on the floor.
  if (!is_congruent_) ratio = ratio_of_legs().value_or(ratio);
  // A ratio this near to 1 is only the files' rounding.
  if (std::abs(ratio - 1) > 1e-5) conversion_.linear = ratio * conversion_.linear;
}

void Namesakes::find_axes() {
  constexpr double kSameDirection = 0.05;
  // One rig's bones differ by less than this between characters, and two conventions by a quarter turn.
  constexpr double kSameConvention = 30;
  std::vector<Mat3> others(pairs_.size());
  std::size_t bones = 0;
  std::size_t same_in_scene = 0;
  std::size_t same_in_parent = 0;
  // For each pair, the sum of its own bones' directions ⊗ the other's.
  std::vector<Mat3> spreads(pairs_.size(), 0 * Mat3{});
  std::vector<std::pair<Vec3, Vec3>> sums(pairs_.size());
  for (std::size_t p = 0; p < pairs_.size(); ++p) {
    const Pair& pair = pairs_[p];
    others[p] = conversion_.linear * other_rest_[pair.other].linear;
    const Vec3 own = normalized(own_bone(pair));
    const Vec3 other = normalized(other_bone(pair));
    if (own == Vec3{} || other == Vec3{}) continue;
    ++bones;
    same_in_scene += degrees_apart(own, other) < kSameDirection ? 1 : 0;
    same_in_parent += degrees_apart(inverse(own_rest_[pairs_[pair.above].own].linear) * own,
                                    inverse(others[pair.above]) * other) < kSameConvention
                          ? 1
                          : 0;
    spreads[pair.above] = spreads[pair.above] + outer(other, own);
    sums[pair.above].first += own;
    sums[pair.above].second += other;
  }
  // A file of motion often rests in its first frame. Then only the joints' own axes say how the two relate.
  const bool rests_alike = same_in_scene == bones;
  const bool has_same_axes = static_cast<double>(same_in_parent) >= kMost * static_cast<double>(bones);
  std::vector<Mat3> turns(pairs_.size());
  for (std::size_t p = 0; p < pairs_.size(); ++p) {
    Pair& pair = pairs_[p];
    const Mat3& own = own_rest_[pair.own].linear;
    if (has_same_axes && !rests_alike) {
      pair.axes = size_of(own) / size_of(others[p]) * Mat3{};
      continue;
    }
    // The character's bone is turned to lie along the other: with its parent, and then by its children.
    if (!rests_alike) {
      const Mat3 with_parent = pair.above == kNoIndex ? Mat3{} : turns[pair.above];
      const Quaternion swing =
          Quaternion::between(normalized(with_parent * sums[p].first), normalized(sums[p].second));
      turns[p] = nearest_rotation(spreads[p]).value_or(swing.matrix() * with_parent);
    }
    pair.axes = inverse(others[p]) * turns[p] * own;
  }
}

/// For each pair, whether it takes its place from the motion. Any other keeps the character's own length.
std::vector<char> Namesakes::find_sliding(const Clip& clip) const {
  std::set<Index> travelling;
  for (const Track& track : clip.tracks) {
    if (track.property != Track::Property::kTranslation) continue;
    const Vec3& rest = motion_.skeleton.joints[track.target].rest.translation;
    const auto leaves_rest = [&](double time) {
      const std::array<double, 4> value = value_at(track, time);
      return norm(Vec3{value[0], value[1], value[2]} - rest) > 0.01 * norm(rest);
    };
    if (std::ranges::any_of(track.times, leaves_rest)) travelling.insert(track.target);
  }
  std::vector<char> sliding(pairs_.size());
  std::ranges::transform(pairs_, sliding.begin(), [&](const Pair& pair) {
    return is_congruent_ || pair.above == kNoIndex || travelling.contains(pair.other);
  });
  return sliding;
}

void Namesakes::carry_bones(const Clip& clip, std::span<const double> times, Clip& result) const {
  const std::vector<Joint>& joints = character_.skeleton.joints;
  const std::vector<char> sliding = find_sliding(clip);
  std::vector<JointKeys> keys;
  keys.reserve(pairs_.size());
  for (const Pair& pair : pairs_) keys.emplace_back(pair.own).keep(Track::Property::kRotation);
  Pose other_pose = motion_.rest_pose();
  Pose own_pose = character_.rest_pose();
  std::vector<Affine> own(joints.size());
  for (const double time : times) {
    sample(clip, time, other_pose);
    sample(result, time, own_pose);
    const std::vector<Affine> other = motion_.skeleton.world(other_pose.joints);
    for (std::size_t j = 0, p = 0; j < joints.size(); ++j) {
      const Affine space = joints[j].parent == kNoIndex ? Affine{} : own[joints[j].parent];
      Transform local = own_pose.joints[j];
      if (p < pairs_.size() && pairs_[p].own == j) {
        // Below a joint that is scaled to nothing, any transform does.
        if (is_invertible(space)) {
          local =
              Transform::of(inverse(space) * conversion_ * other[pairs_[p].other] * Affine{pairs_[p].axes});
        }
        // What the two files' floats leave of a length or a scale that does not change is no key.
        constexpr double kRounding = 1e-5;
        const Transform& rest = joints[j].rest;
        if (sliding[p] == 0 ||
            norm(local.translation - rest.translation) <= kRounding * norm(rest.translation)) {
          local.translation = rest.translation;
        }
        if (norm(local.scale - rest.scale) <= kRounding * norm(rest.scale)) local.scale = rest.scale;
        keys[p++].add(time, local);
      }
      own[j] = space * local.matrix();
    }
  }
  for (std::size_t p = 0; p < pairs_.size(); ++p) keys[p].move_into(result, joints[pairs_[p].own].rest);
}

Clip Namesakes::carry(const Clip& clip, Notes& notes, std::optional<double> fps) const {
  Clip result{clip.name, clip.duration, clip.fps};
  // A joint counts if it or one below it has a partner, and one at a tip moves nothing that is known.
  const std::vector<Joint>& joints = motion_.skeleton.joints;
  std::vector<char> counts(joints.size());
  std::vector<char> is_tip(joints.size(), 1);
  for (const Pair& pair : pairs_) counts[pair.other] = 1;
  for (std::size_t j = joints.size(); j-- > 0;) {
    if (joints[j].parent == kNoIndex) continue;
    is_tip[joints[j].parent] = 0;
    if (counts[j] != 0) counts[joints[j].parent] = 1;
  }
  std::set<std::string> lost;
  for (const Track& track : clip.tracks) {
    const Index target = track.target;
    if (track.property == Track::Property::kWeight) {
      for (const Index shape : match_.shapes[target]) result.tracks.emplace_back(track).target = shape;
      if (match_.shapes[target].empty() && moves(track)) lost.insert(motion_.blendshapes[target].name);
    } else if (match_.nodes[target] != kNoIndex) {
      result.tracks.emplace_back(track).target = match_.nodes[target];
    } else if (counts[target] == 0 && is_tip[target] == 0 && moves(track)) {
      lost.insert(joints[target].name);
    }
  }
  if (!pairs_.empty()) {
    carry_bones(clip,
                blaming(name_of(motion_.mesh, "motion"),
                        [&] { return key_times(clip, fps.value_or(frame_rate(clip))); }),
                result);
  }
  if (match_.has_twins) {
    notes.emplace_back(
        fmt::format("{}: it has several characters with the names in {}, and only the first takes the clip",
                    name_of(character_.mesh, "character"), name_of(motion_.mesh, "motion")));
  }
  if (!lost.empty()) {
    notes.emplace_back(fmt::format("{}: {} has nothing of the name of {} that move: {}",
                                   name_of(motion_.mesh, "motion"), name_of(character_.mesh, "character"),
                                   counted(lost.size(), "joint or shape", "joints or shapes"),
                                   first_few({lost.begin(), lost.end()})));
  }
  return result;
}

}  // namespace rig

Notes add_clips(Asset& character, const Asset& motion) {
  validate(character);
  validate(motion);
  const rig::Namesakes namesakes(character, motion);
  Notes notes;
  std::vector<Clip> clips;
  clips.reserve(motion.clips.size());
  for (const Clip& clip : motion.clips) clips.push_back(namesakes.carry(clip, notes));
  for (Clip& clip : clips) {
    rig::add_clip(character.clips, std::move(clip), name_of(character.mesh, "character"), notes);
  }
  notes.erase(std::unique(notes.begin(), notes.end()), notes.end());
  return notes;
}

}  // namespace pliant
