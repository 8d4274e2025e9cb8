#include "retarget/figure.hpp"

#include <algorithm>
#include <limits>
#include <ranges>

#include "core/similarity.hpp"
#include "mesh/bounds.hpp"
#include "retarget/standing.hpp"
#include "retarget/symmetry.hpp"

namespace pliant::retargeting {
namespace {

constexpr Vec3 kUp{0, 1, 0};
constexpr Vec3 kFront{0, 0, 1};

double lowest_of(const Body& body, std::span<const Index> joints) {
  double lowest = std::numeric_limits<double>::infinity();
  for (const Index j : joints) lowest = std::min(lowest, body.place(j).y);
  return std::min(lowest, body.tip(joints.back()).y);
}

double sign_of(double x) { return x > 0 ? 1 : x < 0 ? -1 : 0; }

}  // namespace

class Figure::Finder {
 public:
  Finder(const Asset& asset, Figure& figure)
      : figure_(figure), body_(figure.body), units_(Transform::of({asset.units.matrix()})) {
    const Transforms rest = asset.rest_pose().joints;
    choose_pose(asset, rest);
    twins_ = find_twins(body_);
    stand_biped_up();
    find_legs();
    if (forwardness() < 0) turn_by({0, kUp});
    find_limbs();
    find_spine();
    if (figure_.is_upright && is_posed_) body_.set_pose(standing_pose(figure_, frames_));
    if (figure_.is_upright && !is_posed_ && !body_.has_flesh) body_.set_pose(with_legs_together(figure_));
    choose_scene();
    figure_.stored = composed(body_.skeleton, rest, figure_.scene);
    find_origin();
    if (body_.has_flesh) adopt_ik_targets();
  }

 private:
  [[nodiscard]] Transforms in_scene(const Transforms& locals) const {
    return composed(body_.skeleton, locals, units_);
  }

  /// The bind pose if that is symmetric, else the stored one. A file of motion may be stored in one of its
  /// frames, or in no pose at all, and then has only its clips to show its shape.
  void choose_pose(const Asset& asset, const Transforms& rest) {
    const Transforms bound = body_.pose;
    const Transforms stored = in_scene(rest);
    Squared squared = square_up(body_, bound);
    if (body_.has_flesh) {
      frames_ = {stored};
      if (!squared.is_symmetric()) {
        const Squared other = square_up(body_, stored);
        squared = other.asymmetry < squared.asymmetry ? other : square_up(body_, bound);
      }
      turn_ = squared.turn;
      is_posed_ = !squared.is_symmetric();
      return;
    }
    const std::vector<Transforms> samples = sample_locals(asset);
    for (const Transforms& locals : samples) frames_.push_back(in_scene(locals));
    Transforms mean = mean_of(samples);
    const std::vector<Twins> twins = find_twins(body_);
    // A joint at the body does not spend its time so far from a true rest. The longest limbs are mostly legs.
    const auto is_wrenched = [&](const Twins& pair) {
      const double most = &pair == twins.data() ? 75 : 135;
      return std::ranges::all_of(
          pair, [&](Index j) { return degrees_apart(mean[j].rotation, rest[j].rotation.unit()) > most; });
    };
    turn_ = squared.turn;
    is_posed_ = !squared.is_symmetric() || std::ranges::any_of(twins, is_wrenched);
    if (!is_posed_) return;
    // The whole may turn round and round, so only what is mostly up for it has a mean.
    const Index top = body_.top();
    for (Index j = top; j != kNoIndex; j = body_.skeleton.joints[j].parent) mean[j] = samples[0][j];
    Vec3 up;
    for (const Transforms& frame : frames_) up += frame[top].rotation.inverse()(kUp);
    square_up(body_, turned(in_scene(mean), least_turn(frames_[0][top].rotation(up), kUp)));
  }

  void turn_by(const Quaternion& turn) {
    turn_ = turn * turn_;
    body_.set_pose(turned(body_.pose, turn));
    twins_ = find_twins(body_);
  }

  [[nodiscard]] Vec3 base_of(const Twins& twins) const {
    return 0.5 * (body_.place(twins[0]) + body_.place(twins[1]));
  }
  [[nodiscard]] Vec3 end_of(const Twins& twins) const {
    return 0.5 *
           (body_.tip(body_.chain_from(twins[0]).back()) + body_.tip(body_.chain_from(twins[1]).back()));
  }

  /// A person lies down in a file that has another axis up than it says, or in the mean of a crawl. Legs that
  /// go on from the trunk and no tail tell one from a beast.
  void stand_biped_up() {
    if (twins_.size() < 2) return;
    const auto depth = [&](const Twins& twins) { return body_.path(twins[0], body_.top()).size(); };
    const auto [legs, arms] = std::minmax(
        twins_[0], twins_[1], [&](const Twins& a, const Twins& b) { return depth(a) < depth(b); });
    const Vec3 trunk = base_of(arms) - base_of(legs);
    const double leg = body_.reach(legs[0]);
    const bool has_tail = std::ranges::count(body_.meanings, Role::kTail, &Meaning::role) > 0 ||
                          std::ranges::any_of(body_.children[body_.parents[legs[0]]], [&](Index child) {
                            return child != legs[0] && child != legs[1] &&
                                   dot(body_.tip(body_.chain_from(child).back()) - base_of(legs),
                                       normalized(trunk)) < -0.3 * leg &&
                                   !body_.meanings[child].is_extra();
                          });
    const bool is_in_line = degrees_apart(trunk, base_of(legs) - end_of(legs)) < 40;
    const bool is_biped = depth(legs) < depth(arms) && body_.reach(arms[0]) < 1.5 * leg && !has_tail &&
                          (is_in_line || (is_posed_ && !body_.has_flesh));
    if (!is_biped || degrees_apart(trunk, kUp) < (is_posed_ ? 30 : 60)) return;
    const Vec3 axis =
        std::abs(trunk.y) > std::abs(trunk.z) ? sign_of(trunk.y) * kUp : sign_of(trunk.z) * kFront;
    turn_by(turn_between({1, 0, 0}, {1, 0, 0}, is_posed_ ? trunk : axis, kUp));
  }

  void find_legs() {
    const auto lowest = [&](const Twins& twins) {
      return std::min(lowest_of(body_, body_.chain_from(twins[0])),
                      lowest_of(body_, body_.chain_from(twins[1])));
    };
    double floor = std::numeric_limits<double>::infinity();
    for (const Twins& twins : twins_) floor = std::min(floor, lowest(twins));
    legs_.clear();
    for (const Twins& twins : twins_) {
      // A fin may be the lowest thing too, but it neither points down nor ends on the scene's floor.
      const double drop = base_of(twins).y - lowest(twins);
      const bool points_down =
          drop > 0.7 * norm(body_.tip(body_.chain_from(twins[0]).back()) - body_.place(twins[0]));
      if (lowest(twins) - floor < 0.25 * drop && (points_down || std::abs(lowest(twins)) < 0.2 * drop)) {
        legs_.push_back(twins[0]);
      }
    }
    // What has three or more pairs of about one length walks on them, however it was left.
    const auto is_long = [&](const Twins& twins) {
      return body_.reach(twins[0]) > 0.75 * body_.reach(twins_[0][0]);
    };
    if (legs_.empty() && std::ranges::count_if(twins_, is_long) > 2) {
      for (const Twins& twins : twins_ | std::views::filter(is_long)) legs_.push_back(twins[0]);
      return;
    }
    if (legs_.empty()) {
      Bounds bounds;
      for (const Index j : body_.order) bounds.add(std::array{body_.place(j), body_.tip(j)});
      figure_.is_upright = bounds.size().y > 1.5 * bounds.size().z;
      return;
    }
    // An ape's hands reach the floor too.
    const Twins& lower = *std::ranges::min_element(
        twins_, {}, [&](const Twins& twins) { return std::pair(!is_leg(twins), base_of(twins).y); });
    const auto upper = std::ranges::find_if(
        twins_, [&](const Twins& twins) { return norm(base_of(twins) - base_of(lower)) > 0.1 * body_.size; });
    figure_.is_upright = upper == twins_.end() ? legs_.size() == 1 && body_.chain_from(lower[0]).size() < 6
                                               : degrees_apart(base_of(*upper) - base_of(lower), kUp) < 40;
    if (figure_.is_upright) legs_ = {lower[0]};
  }

  [[nodiscard]] bool is_leg(const Twins& twins) const {
    return std::ranges::count(legs_, twins[0]) + std::ranges::count(legs_, twins[1]) > 0;
  }

  /// The evidence that its front is along +z, and not -z.
  [[nodiscard]] double forwardness() const {
    // Most files face +z.
    double votes = is_posed_ && !body_.has_flesh ? 0 : 0.5 * sign_of(turn_(kFront).z + 0.5);
    double sides = 0;
    double toes = 0;
    double knees = 0;
    for (const Twins& twins : twins_) {
      sides += body_.meanings[twins[0]].side - body_.meanings[twins[1]].side;
      if (!is_leg(twins)) continue;
      for (const Index first : twins) {
        const std::vector<Vec3> points = points_of(body_, body_.chain_from(first));
        const double length = body_.reach(first);
        const Vec3& ankle = *std::ranges::find_if(
            points, [&](const Vec3& p) { return p.y <= points.back().y + 0.2 * length; });
        toes += std::clamp((points.back().z - ankle.z) / (0.1 * length), -1.0, 1.0) /
                static_cast<double>(2 * legs_.size());
        const Vec3 middle = 0.5 * (points[0] + ankle);
        const Vec3 knee = std::ranges::min(points, {}, [&](const Vec3& p) { return norm(p - middle); });
        knees += std::clamp((knee.z - middle.z) / (0.1 * length), -0.5, 0.5);
      }
    }
    votes += 2 * sign_of(sides) + 3 * toes;
    if (figure_.is_upright) return votes + knees;

    // Rigs start at the hips of what walks, and near the head of what does not.
    const double top = body_.place(body_.top()).z;
    double named = 0;
    double ahead = 0;
    for (const Index j : body_.order) {
      const Role role = body_.meanings[j].role;
      const double z = body_.place(j).z - top;
      named += role == Role::kHead ? z : role == Role::kTail ? -z : 0;
      if (legs_.empty()) ahead -= z;
    }
    for (const Twins& twins : twins_) ahead += legs_.empty() ? 0 : base_of(twins).z - top;
    return votes + 4 * sign_of(named) + sign_of(ahead);
  }

  void find_limbs() {
    for (const Twins& twins : twins_) {
      const std::vector<Index> across = body_.path(twins[0], twins[1]);
      LimbPair pair{.holder = across[across.size() / 2],
                    .length = body_.reach(twins[0]) / body_.reach(twins_[0][0]),
                    .stands = is_leg(twins),
                    .front = end_of(twins).z};
      for (const int side : {0, 1}) {
        const Limb& limb = pair.sides[side] =
            limb_from(body_, twins[side], pair.stands ? LimbKind::kLeg : LimbKind::kArm, figure_.is_upright);
        pair.base += 0.5 * body_.place(limb.chain[limb.girdle]);
      }
      // Some rigs hang the legs from the spine, and the arms from the neck.
      if (const Index above = body_.parents[pair.holder]; above != kNoIndex) {
        const bool is_nearer =
            norm(body_.place(above) - pair.base) < 0.3 * norm(body_.place(pair.holder) - pair.base);
        const bool is_neck = body_.meanings[pair.holder].role == Role::kNeck;
        if (figure_.is_upright && (pair.stands ? is_nearer : is_neck)) pair.holder = above;
      }
      figure_.limbs.push_back(std::move(pair));
    }
    if (figure_.limbs.empty()) return;
    LimbPair& hind = *std::ranges::min_element(
        figure_.limbs, {}, [](const LimbPair& pair) { return std::pair(!pair.stands, pair.front); });
    hind.is_hind = hind.stands;
    hind_ = hind.stands ? &hind : nullptr;
    // An arm has an elbow, a wrist and fingers, which hair of its length has not.
    LimbPair& fore = *std::ranges::max_element(figure_.limbs, {}, [](const LimbPair& pair) {
      const Limb& limb = pair.sides[0];
      const bool has_wrist = limb.hinges && limb.hinges->end < limb.chain.size();
      const double merit = pair.length + (has_wrist ? 0.5 : 0) + (limb.fingers.empty() ? 0 : 1);
      return std::tuple(!pair.is_hind, pair.stands, pair.stands ? pair.front : merit);
    });
    fore.is_fore = !fore.is_hind;
  }

  /// A control that lies on a hand or a foot is what an engine's IK aims that at, so it goes along.
  void adopt_ik_targets() {
    const std::vector<Joint>& joints = body_.skeleton.joints;
    std::vector<char> bears_body(joints.size());
    for (std::size_t j = joints.size(); j-- > 0;) {
      if ((bears_body[j] != 0 || body_.has(static_cast<Index>(j))) && joints[j].parent != kNoIndex) {
        bears_body[joints[j].parent] = 1;
      }
    }
    for (const LimbPair& pair : figure_.limbs) {
      for (const Limb& limb : pair.sides) {
        if (!limb.hinges || limb.hinges->end == limb.chain.size()) continue;
        const Index end = limb.chain[limb.hinges->end];
        for (Index j = 0; j < joints.size(); ++j) {
          const bool is_free = joints[j].is_bone && body_.meanings[j].role == Role::kControl &&
                               !body_.has(j) && bears_body[j] == 0;
          if (is_free && norm(body_.place(j) - body_.place(end)) < 1e-3 * body_.size) body_.hang(j, end);
        }
      }
    }
  }

  /// The joints that are in no limb.
  [[nodiscard]] std::vector<Index> middle_joints() const {
    std::vector<char> is_out(body_.parents.size());
    for (const Twins& twins : twins_) is_out[twins[0]] = is_out[twins[1]] = 1;
    std::vector<Index> middle;
    for (const Index j : body_.order) {
      if (j != body_.top() && (is_out[body_.parents[j]] != 0 || (body_.meanings[j].role == Role::kTrimming &&
                                                                 body_.reach(j) < 0.5 * body_.size))) {
        is_out[j] = 1;
      }
      if (is_out[j] == 0) middle.push_back(j);
    }
    return middle;
  }

  void find_spine() {
    const LimbPair* const hind = hind_;
    const Index pelvis = hind != nullptr ? hind->holder : body_.top();
    const std::vector<Index> middle = middle_joints();
    const auto furthest = [&](std::span<const Index> joints, const Vec3& way) {
      return std::ranges::max(joints, {}, [&](Index j) {
        const double aside = std::abs(body_.place(j).x - body_.place(pelvis).x);
        return dot(body_.place(j) + (body_.children[j].empty() ? body_.tip(j) : body_.place(j)), way) -
               4 * aside;
      });
    };
    std::vector<Index> heads = middle;
    std::erase_if(heads, [&](Index j) { return body_.meanings[j].role != Role::kHead; });
    figure_.spine = body_.path(
        pelvis, furthest(heads.empty() ? middle : heads, figure_.is_upright ? kUp : kFront + 0.5 * kUp));

    std::vector<Index> behind = middle;
    std::erase_if(behind, [&](Index j) {
      const std::vector<Index> way = body_.path(pelvis, j);
      return way.size() < 2 || (figure_.spine.size() > 1 && way[1] == figure_.spine[1]);
    });
    if (!behind.empty()) {
      const Index end = furthest(behind, -kFront - (figure_.is_upright ? kUp : Vec3{}));
      figure_.tail = body_.path(pelvis, end);
      figure_.tail.erase(figure_.tail.begin());
      if (body_.tip(end).z > body_.place(pelvis).z - 0.02 * body_.size) figure_.tail.clear();
    }

    // Where everything hangs from one joint, the front limbs belong to the part of the spine beside them.
    for (LimbPair& pair : figure_.limbs) {
      if (hind != nullptr && &pair != hind && pair.holder == pelvis &&
          norm(pair.base - hind->base) > 0.1 * body_.size) {
        const std::span ahead =
            std::span(figure_.spine).first(std::max<std::size_t>(figure_.spine.size() - 1, 1));
        pair.holder = std::ranges::min(ahead, {}, [&](Index j) {
          return body_.distance_to_bone(pair.base, j) + norm(body_.place(j) - pair.base);
        });
      }
    }
    for (const LimbPair& pair : figure_.limbs) {
      for (const Limb& limb : pair.sides) {
        if (body_.parents[limb.chain[0]] != pair.holder) body_.hang(limb.chain[0], pair.holder);
      }
    }
  }

  /// A capture's skeleton may rest with y up, and its clip have z up. The person then stands on z = 0, and
  /// does not rest on y = 0 as one who lies on the floor does.
  [[nodiscard]] bool plays_with_z_up() const {
    if (!figure_.is_upright || body_.has_flesh) return false;
    const auto stands_on_z = [&](const Transforms& frame) {
      Bounds bounds;
      for (const Index j : body_.order) bounds.add(frame[j].translation);
      const Vec3 trunk = frame[figure_.spine.back()].translation - frame[figure_.pelvis()].translation;
      return degrees_apart(trunk, kFront) < 40 && std::abs(bounds.low.z) < 0.08 * body_.size &&
             std::abs(bounds.low.y) > 0.04 * body_.size;
    };
    return 3 * std::ranges::count_if(frames_, stands_on_z) > 2 * std::ssize(frames_);
  }

  /// The scene is turned as the reference pose was, if that is how the figure is found in it.
  void choose_scene() {
    const Mat3 nearest = std::ranges::min(quarter_turns(), {},
                                          [&](const Mat3& m) { return degrees_between(m, turn_.matrix()); });
    const Quaternion turn =
        is_posed_ || degrees_between(nearest, turn_.matrix()) < 15 ? Quaternion::of(nearest) : turn_;
    const Index pelvis = figure_.pelvis();
    const auto agreement = [&](const Quaternion& scene) {
      double sum = 0;
      for (const Transforms& frame : frames_) {
        const Quaternion own = scene * frame[pelvis].rotation * body_.pose[pelvis].rotation.inverse();
        sum += 2 * own(kUp).y + own(kFront).z;
      }
      return sum;
    };
    const bool has_own_axes = body_.has_flesh || !is_posed_;
    const bool is_turned = has_own_axes && agreement(turn) >= agreement({});
    scene_turn_ = is_turned ? turn : Quaternion{};
    if (!is_turned || degrees_apart(turn, {}) < 1) {
      scene_turn_ = plays_with_z_up() ? least_turn(kFront, kUp) : scene_turn_;
    }
    rests_in_scene_ = !is_posed_ && degrees_apart(scene_turn_, turn_) < 15;
    figure_.scene = composed({.rotation = scene_turn_}, units_);
  }

  void find_origin() {
    Vec3& hips = figure_.hips = body_.place(figure_.pelvis());
    std::vector<Index> leg_joints;
    if (hind_ != nullptr) {
      hips = {};
      for (const Limb& leg : hind_->sides) {
        hips += 0.5 * body_.place(leg.chain[leg.girdle]);
        std::ranges::copy(body_.chain_from(leg.chain[0]), std::back_inserter(leg_joints));
      }
    }
    Vec3& origin = figure_.origin =
        rests_in_scene_ ? scene_turn_(turn_.inverse()(hips)) : figure_.stored[figure_.pelvis()].translation;
    if (hind_ == nullptr) return;

    const auto lowest_in = [&](const Transforms& pose, const Quaternion& turn) {
      const auto level = [&](Index j) { return turn(pose[j].translation).y; };
      return level(std::ranges::min(leg_joints, {}, level));
    };
    const double leg = std::max(hips.y - lowest_in(body_.pose, {}), 0.01 * body_.size);
    const auto is_on_floor = [&](double level) { return level > -0.05 * leg && level < 0.35 * leg; };
    // The level of the lowest joint when it stands.
    double level = origin.y - leg;
    if (!rests_in_scene_ || !(body_.has_flesh || is_on_floor(level))) {
      std::vector<double> levels;
      levels.reserve(frames_.size());
      for (const Transforms& frame : frames_) levels.push_back(lowest_in(frame, scene_turn_));
      std::ranges::sort(levels);
      level = levels[levels.size() / 4];
    }
    origin.y = level + leg;
    figure_.height = is_on_floor(level) ? origin.y : leg;
    // A capture's skeleton is stored wherever its actor stood.
    if (!body_.has_flesh && (is_posed_ || std::hypot(origin.x, origin.z) > 0.5 * leg)) {
      origin.x = origin.z = 0;
    }
  }

  Figure& figure_;
  Body& body_;
  Transform units_;
  /// How it is found in its scene: its clips' frames, or with a mesh its stored pose.
  std::vector<Transforms> frames_;
  /// From the scene to the pose that the body has.
  Quaternion turn_;
  Quaternion scene_turn_;
  /// Whether the file has no pose in which it stands symmetrically.
  bool is_posed_ = false;
  bool rests_in_scene_ = false;
  std::vector<Twins> twins_;
  /// One of each pair that it stands on.
  std::vector<Index> legs_;
  const LimbPair* hind_ = nullptr;
};

Figure::Figure(const Asset& asset, const std::vector<std::string>& parts, std::string_view role)
    : body(asset, parts, role) {
  const Finder finder(asset, *this);
}

bool is_person(const Figure& figure) {
  const auto is_hinged = [&](bool LimbPair::* flag) {
    const auto pair = std::ranges::find_if(figure.limbs, flag);
    return pair != figure.limbs.end() && pair->sides[0].hinges && pair->sides[1].hinges;
  };
  return figure.is_upright && is_hinged(&LimbPair::is_hind) && is_hinged(&LimbPair::is_fore);
}

}  // namespace pliant::retargeting
