#include "retarget/tables.hpp"

#include <algorithm>
#include <ranges>

#include "rig/joints.hpp"

namespace pliant::retargeting {
namespace {

using kernels::RetargetTables;
using kernels::fast::narrowed;

kernels::fast::Float4 packed(const Quaternion& q) {
  kernels::fast::Float4 numbers = kernels::fast::padded(q.v);
  numbers[3] = static_cast<float>(q.w);
  return numbers;
}

Vec3 reciprocal(const Vec3& scale) {
  const Vec3 inverse = over_axis({1, 1, 1}, scale);
  return is_finite(inverse) ? inverse : Vec3{};
}

/// The scene is joint 0, so that is also the number of no joint.
Index number_of(const std::vector<Index>& numbers, Index joint) {
  return joint == kNoIndex ? 0 : numbers[joint];
}

void add_source(std::span<const std::shared_ptr<const Plan>> plans, Tables& tables) {
  const Figure& source = plans[0]->source;
  const std::vector<Joint>& joints = source.body.skeleton.joints;
  std::vector<Index>& numbers = tables.numbers;
  numbers.assign(joints.size(), kNoIndex);
  tables.kernel.joints = {{source.scene, 0, {1, 1, 1}, packed(source.scene.rotation.inverse())}};
  const auto add = [&](Index joint) {
    std::vector<Index> missing;
    for (; joint != kNoIndex && numbers[joint] == kNoIndex; joint = joints[joint].parent) {
      missing.push_back(joint);
    }
    for (const Index j : std::views::reverse(missing)) {
      const Index parent = joints[j].parent;
      const Transform& reference = source.body.has(j) ? source.body.pose[j] : source.stored[j];
      numbers[j] = static_cast<Index>(tables.kernel.joints.size());
      tables.kernel.joints.push_back(
          {joints[j].rest, number_of(numbers, parent),
           narrowed(mirror_below((parent == kNoIndex ? source.scene : source.stored[parent]).scale)),
           packed(reference.rotation.inverse())});
    }
  };
  const Index root = source.body.carrier();
  add(source.pelvis());
  add(root);
  for (const RigContact::Point& point : plans[0]->contact.points[0]) {
    for (const Skin::Hold& hold : point.holds) add(hold.joint);
  }
  const Transform& pelvis = source.body.pose[source.pelvis()];
  tables.kernel.travel = {static_cast<Index>(tables.kernel.joints.size()),
                          numbers[source.pelvis()],
                          number_of(numbers, root),
                          narrowed(by_axis(reciprocal(pelvis.scale),
                                           pelvis.rotation.inverse()(source.hips - pelvis.translation))),
                          narrowed(source.origin),
                          narrowed(root == kNoIndex ? Vec3{} : source.stored[root].translation)};
  for (const std::shared_ptr<const Plan>& plan : plans) {
    for (const Drive& drive : plan->drives) {
      add(drive.link.first);
      add(drive.link.second);
    }
  }
}

class TargetTables {
 public:
  TargetTables(const Plan& plan, Tables& tables)
      : plan_(plan),
        target_(plan.target),
        body_(target_.body),
        joints_(body_.skeleton.joints),
        bones_above_(rig::parent_bones(body_.skeleton)),
        tables_(tables),
        kernel_(tables.kernel),
        first_step_(static_cast<Index>(kernel_.steps.size())),
        first_place_(static_cast<Index>(kernel_.places.size())),
        steps_(joints_.size(), kNoIndex),
        places_(joints_.size(), kNoIndex) {
    const auto first_slide = static_cast<Index>(kernel_.slides.size());
    kernel_.steps.push_back({packed(target_.scene.rotation)});
    kernel_.places.resize(first_place_ + RetargetTables::kGivenPlaces);
    add_steps();
    add_places();
    if (!plan.contact.tables.empty()) add_contact();
    kernel_.targets.push_back({{first_step_, static_cast<Index>(kernel_.steps.size())},
                               {first_place_, static_cast<Index>(kernel_.places.size())},
                               {first_slide, static_cast<Index>(kernel_.slides.size())},
                               static_cast<float>(plan.scale),
                               narrowed(plan.origin),
                               narrowed(has_root() ? target_.stored[body_.root].translation : Vec3{})});
  }

 private:
  [[nodiscard]] bool has_root() const { return body_.root != kNoIndex && !plan_.drives[body_.root].is_kept; }
  /// Whether the file hangs it from another joint than its anatomy does.
  [[nodiscard]] bool is_loose(Index j) const {
    return body_.has(j) && (j == body_.top() || body_.parents[j] != bones_above_[j]);
  }
  [[nodiscard]] const Transform& stored_parent(Index j) const {
    return joints_[j].parent == kNoIndex ? target_.scene : target_.stored[joints_[j].parent];
  }
  [[nodiscard]] Index parent_step(Index j) const {
    return joints_[j].parent == kNoIndex ? first_step_ : steps_[joints_[j].parent];
  }

  Index add_channels(Index joint, Track::Property property, bool is_optional, double size) {
    const auto channel = static_cast<Index>(kernel_.channels);
    kernel_.channels += Track::width_of(property);
    tables_.keyed.push_back({kernel_.targets.size(), joint, property, channel, is_optional, size});
    return channel;
  }

  /// A joint with no partner has no keys, unless the file does not hang it from what it has to go with, or
  /// contact turns it.
  [[nodiscard]] Drive drive_of(Index j) const {
    Drive drive = plan_.drives[j];
    if (drive.is_kept) return {};
    if (drive.link || (!is_loose(j) && std::ranges::count(plan_.contact.pivots, j) == 0)) return drive;
    const bool is_optional = !is_loose(j);
    while (j != kNoIndex && !plan_.drives[j].link) j = body_.parents[j];
    drive = j == kNoIndex ? Drive{} : plan_.drives[j];
    drive.is_optional = drive.is_optional || is_optional;
    return drive;
  }

  /// A joint that only contact turns goes with its driven ancestor as it is stored, just as it would with no
  /// keys.
  [[nodiscard]] Quaternion rest_of(Index j) const {
    if (!body_.has(j)) return target_.stored[j].rotation;
    Index above = j;
    while (!plan_.drives[above].link && !is_loose(above)) above = body_.parents[above];
    if (above == j) return plan_.pose[j].rotation;
    return plan_.pose[above].rotation * target_.stored[above].rotation.inverse() * target_.stored[j].rotation;
  }

  void add_steps() {
    std::vector<char> is_needed(joints_.size());
    for (Index j = 0; j < joints_.size(); ++j) {
      is_needed[j] = plan_.drives[j].link || is_loose(j) || j == target_.pelvis() ? 1 : 0;
    }
    for (const RigContact::Point& point : plan_.contact.points[1]) {
      for (const Skin::Hold& hold : point.holds) is_needed[hold.joint] = 1;
    }
    // Each needs those above it: in the body for its place, and in the file for its parent's space.
    for (const Index j : std::views::reverse(body_.order)) {
      if (is_needed[j] != 0 && j != body_.top()) is_needed[body_.parents[j]] = 1;
    }
    for (std::size_t j = joints_.size(); j-- > 0;) {
      if (is_needed[j] != 0 && joints_[j].parent != kNoIndex) is_needed[joints_[j].parent] = 1;
    }
    for (Index j = 0; j < joints_.size(); ++j) {
      if (is_needed[j] == 0) continue;
      const Vec3 mirror = mirror_below(stored_parent(j).scale);
      const Quaternion rest = joints_[j].rest.rotation.unit();
      RetargetTables::Step step{.rest = packed({rest.w, by_axis(mirror, rest.v)}),
                                .parent = parent_step(j),
                                .mirror = narrowed(mirror)};
      const auto [link, twist, is_optional, is_kept] = drive_of(j);
      if (link || (j == body_.root && has_root())) {
        step.rest = packed(rest_of(j));
        step.first = link ? tables_.numbers[link.first] : kernel_.travel.root;
        step.second = link.second == kNoIndex ? kNoIndex : tables_.numbers[link.second];
        step.share = static_cast<float>(link.share);
        step.twist = narrowed(twist);
        if (link && !plan_.contact.tables.empty()) step.hinge = plan_.contact.hinge_of[j];
        step.channel = add_channels(j, Track::Property::kRotation, is_optional, 1);
      }
      steps_[j] = static_cast<Index>(kernel_.steps.size());
      kernel_.steps.push_back(step);
    }
  }

  Index add_place(Index base, Index step, const Vec3& offset) {
    kernel_.places.push_back({base, step, narrowed(offset)});
    return static_cast<Index>(kernel_.places.size() - 1);
  }
  /// A way in the matched pose that turns with one of the body's joints.
  Index add_place_by(Index base, Index joint, const Vec3& way) {
    return add_place(base, steps_[joint], plan_.pose[joint].rotation.inverse()(way));
  }
  [[nodiscard]] Vec3 bone_to(Index j) const {
    return plan_.pose[j].translation - plan_.pose[body_.parents[j]].translation;
  }

  /// The body's joints are placed by its own tree, and any other as the file hangs it.
  Index place_of(Index joint) {
    const auto from = [&](Index j) { return body_.has(j) ? body_.parents[j] : joints_[j].parent; };
    std::vector<Index> missing;
    for (Index j = joint; j != kNoIndex && places_[j] == kNoIndex; j = from(j)) missing.push_back(j);
    for (const Index j : std::views::reverse(missing)) {
      const Index base = from(j) == kNoIndex ? first_place_ : places_[from(j)];
      places_[j] = body_.has(j) ? add_place_by(base, from(j), bone_to(j))
                                : add_place(base, parent_step(j),
                                            by_axis(stored_parent(j).scale, joints_[j].rest.translation));
    }
    return joint == kNoIndex ? first_place_ : places_[joint];
  }

  /// Whether the file stores it away from where it is in the reference pose.
  [[nodiscard]] bool is_displaced(Index j) const {
    const Index parent = body_.parents[j];
    const auto offset_in = [&](const Transforms& pose) {
      return pose[parent].rotation.inverse()(pose[j].translation - pose[parent].translation);
    };
    return norm(offset_in(target_.stored) - offset_in(body_.pose)) > 1e-3 * body_.size;
  }

  void add_places() {
    const Index pelvis = target_.pelvis();
    places_[pelvis] = add_place(first_place_ + 1, steps_[pelvis],
                                body_.pose[pelvis].rotation.inverse()(body_.place(pelvis) - target_.hips));
    for (Index j = pelvis; j != body_.top(); j = body_.parents[j]) {
      places_[body_.parents[j]] = add_place_by(places_[j], body_.parents[j], -bone_to(j));
    }
    if (has_root()) places_[body_.root] = first_place_ + 2;
    for (Index j = 0; j < joints_.size(); ++j) {
      const bool slides =
          j == body_.root || is_loose(j) || (body_.has(j) && plan_.drives[j].link && is_displaced(j));
      if (!slides || plan_.drives[j].is_kept || steps_[j] == kNoIndex) continue;
      const Vec3 unscale = reciprocal(stored_parent(j).scale);
      kernel_.slides.push_back({place_of(joints_[j].parent), place_of(j), parent_step(j), narrowed(unscale),
                                add_channels(j, Track::Property::kTranslation, j == body_.root,
                                             body_.size * std::abs(unscale.x))});
    }
  }

  void add_contact() {
    const RigContact& contact = plan_.contact;
    kernel_.contact = contact.tables;
    kernel_.channels += 3;
    for (const int side : {0, 1}) {
      kernel_.heights[side] = static_cast<float>(contact.heights[side]);
      kernel_.floors[side] = static_cast<float>(contact.floors[side]);
      for (const auto& [place, holds] : contact.points[side]) {
        for (const auto& [joint, share] : holds) {
          const double weight = share / contact.heights[side];
          const Transform& pose = (side == 0 ? plan_.source.body.pose : plan_.pose)[joint];
          // The source's turns start from this pose, and the target's steps from none.
          const Vec3 offset = weight * (place - pose.translation);
          kernel_.attachments.push_back({side == 0 ? tables_.numbers[joint] : place_of(joint),
                                         side == 0 ? tables_.numbers[joint] : steps_[joint],
                                         narrowed(side == 0 ? offset : pose.rotation.inverse()(offset)),
                                         static_cast<float>(weight)});
        }
        kernel_.attachment_starts.push_back(static_cast<Index>(kernel_.attachments.size()));
      }
    }
  }

  const Plan& plan_;
  const Figure& target_;
  const Body& body_;
  const std::vector<Joint>& joints_;
  std::vector<Index> bones_above_;
  Tables& tables_;
  RetargetTables& kernel_;
  Index first_step_;
  Index first_place_;
  /// For each joint, or `kNoIndex` where it has none yet.
  std::vector<Index> steps_;
  std::vector<Index> places_;
};

}  // namespace

Tables::Tables(std::span<const std::shared_ptr<const Plan>> plans) {
  add_source(plans, *this);
  for (const std::shared_ptr<const Plan>& plan : plans) const TargetTables target(*plan, *this);
}

kernels::MotionTables Tables::motion_of(std::span<const Clip> clips) const {
  kernels::MotionTables motion;
  const std::size_t joints = kernel.joints.size();
  motion.curves.assign(clips.size() * joints, {kNoIndex, kNoIndex, kNoIndex});
  kernels::ClipTables& keys = motion.keys;
  for (std::size_t c = 0; c < clips.size(); ++c) {
    for (const auto& [target, property, interpolation, times, values] : clips[c].tracks) {
      const Index number = property == Track::Property::kWeight ? kNoIndex : numbers[target];
      if (number == kNoIndex || (property != Track::Property::kRotation && number >= kernel.travel.placed)) {
        continue;
      }
      motion.curves[c * joints + number][static_cast<std::size_t>(property)] =
          static_cast<Index>(keys.curves.size());
      keys.curves.push_back(
          {number, property, interpolation, times.size(), keys.times.size(), keys.values.size()});
      keys.times.insert(keys.times.end(), times.begin(), times.end());
      keys.values.insert(keys.values.end(), values.begin(), values.end());
    }
  }
  return motion;
}

}  // namespace pliant::retargeting
