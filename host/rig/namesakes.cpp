#include "rig/namesakes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "core/fail.hpp"
#include "core/similarity.hpp"
#include "mesh/name.hpp"
#include "rig/clips.hpp"
#include "rig/joints.hpp"

namespace pliant {
namespace rig {
namespace {

/// What is left of a name after any exporter: no namespace, case or punctuation.
std::string bare_name(std::string_view name) {
  std::string bare;
  for (const unsigned char c : name.substr(name.find_last_of(":|") + 1)) {
    if (std::isalnum(c) != 0 || c >= 128) bare.push_back(static_cast<char>(std::tolower(c)));
  }
  // Some exporters drop the colon of Mixamo's namespace, which may have a number.
  constexpr std::string_view kMixamo = "mixamorig";
  if (bare.starts_with(kMixamo)) bare.erase(0, bare.find_first_not_of("0123456789", kMixamo.size()));
  return bare;
}

/// Finds things by their names, as they are if that can be.
class NameIndex {
 public:
  void add(const std::string& name, Index index) {
    exact_[name].push_back(index);
    bare_[bare_name(name)].push_back(index);
  }
  [[nodiscard]] std::span<const Index> find(const std::string& name) const {
    if (const auto found = exact_.find(name); found != exact_.end() && !name.empty()) return found->second;
    const auto found = bare_.find(bare_name(name));
    return found == bare_.end() || found->first.empty() ? std::span<const Index>() : found->second;
  }

 private:
  std::map<std::string, std::vector<Index>> exact_;
  std::map<std::string, std::vector<Index>> bare_;
};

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

std::vector<std::string> bone_names(const Skeleton& skeleton) {
  std::vector<std::string> names;
  for (const Joint& joint : skeleton.joints) {
    if (joint.is_bone) names.push_back(joint.name);
  }
  return names;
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
      other_rest_(motion.skeleton.world()) {
  pair_joints();
  pair_shapes();
  const std::vector<std::string> own = bone_names(character.skeleton);
  const std::vector<std::string> other = bone_names(motion.skeleton);
  // Hips, a head and a few more have the same names in rigs that have nothing else in common.
  const bool has_bones = !pairs_.empty() && 2 * pairs_.size() > std::min(own.size(), other.size());
  const bool has_others = std::ranges::any_of(shapes_, [](const auto& some) { return !some.empty(); }) ||
                          std::ranges::any_of(nodes_, [](Index node) { return node != kNoIndex; });
  if (!has_bones && !(has_others && (own.empty() || other.empty()))) {
    if (own.empty()) {
      fail("{}: it has only joints to move, and {} has no skeleton", name_of(motion.mesh, "motion"),
           name_of(character.mesh, "character"));
    }
    fail("{}: it plays on a character whose joints have its names ({}), and {} has {} of its {} ({})",
         name_of(motion.mesh, "motion"), first_few(other), name_of(character.mesh, "character"),
         pairs_.size(), other.size(), first_few(own));
  }
  compare_sizes();
  find_axes();
}

void Namesakes::pair_joints() {
  const std::vector<Joint>& own = character_.skeleton.joints;
  const std::vector<Joint>& other = motion_.skeleton.joints;
  NameIndex names;
  for (Index j = 0; j < other.size(); ++j) names.add(other[j].name, j);
  nodes_.assign(other.size(), kNoIndex);
  const auto parent_name = [](const std::vector<Joint>& joints, Index j) {
    return joints[j].parent == kNoIndex ? "" : joints[joints[j].parent].name;
  };
  std::vector<Index> nearest(own.size(), kNoIndex);
  for (Index j = 0; j < own.size(); ++j) {
    nearest[j] = own[j].parent == kNoIndex ? kNoIndex : nearest[own[j].parent];
    const std::span<const Index> found = names.find(own[j].name);
    const auto alike = std::ranges::find(found, own[j].is_bone, [&](Index o) { return other[o].is_bone; });
    if (found.empty() || (alike == found.end() && !own[j].is_bone)) continue;
    const Index partner = alike == found.end() ? found[0] : *alike;
    if (!own[j].is_bone) {
      if (conversion_ == Affine{} && parent_name(own, j) == parent_name(other, partner)) nodes_[partner] = j;
    } else if (is_invertible(own_rest_[j]) && is_invertible(other_rest_[partner])) {
      pairs_.push_back({j, partner, std::exchange(nearest[j], static_cast<Index>(pairs_.size()))});
    }
  }
}

void Namesakes::pair_shapes() {
  const auto object_name = [](const Asset& asset, const Blendshape& shape) {
    return asset.objects.empty() ? "" : asset.skeleton.joints[asset.objects[shape.object].joint].name;
  };
  NameIndex names;
  for (Index s = 0; s < character_.blendshapes.size(); ++s) names.add(character_.blendshapes[s].name, s);
  for (const Blendshape& shape : motion_.blendshapes) {
    const std::span<const Index> found = names.find(shape.name);
    const auto same = std::ranges::find(found, object_name(motion_, shape), [&](Index s) {
      return object_name(character_, character_.blendshapes[s]);
    });
    shapes_.push_back(same == found.end() ? std::vector(found.begin(), found.end()) : std::vector{*same});
  }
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
  const double ratio = ratios[ratios.size() / 2];
  const auto alike =
      std::ranges::count_if(ratios, [&](double r) { return std::abs(r / ratio - 1) < kSameLength; });
  is_congruent_ = static_cast<double>(alike) >= kMost * static_cast<double>(ratios.size());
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
      for (const Index shape : shapes_[target]) result.tracks.emplace_back(track).target = shape;
      if (shapes_[target].empty() && moves(track)) lost.insert(motion_.blendshapes[target].name);
    } else if (nodes_[target] != kNoIndex) {
      result.tracks.emplace_back(track).target = nodes_[target];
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
  for (Clip& clip : clips)
    rig::add_clip(character.clips, std::move(clip), name_of(character.mesh, "character"), notes);
  notes.erase(std::unique(notes.begin(), notes.end()), notes.end());
  return notes;
}

}  // namespace pliant
