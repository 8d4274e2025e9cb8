#include "quality/faults.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/parallel.hpp"
#include "mesh/bounds.hpp"
#include "mesh/triangle.hpp"
#include "mesh/triangulate.hpp"
#include "pliant/playback.hpp"
#include "points.hpp"
#include "retarget/figure.hpp"
#include "retarget/skin.hpp"
#include "rig/objects.hpp"

namespace pliant::quality {
namespace {

using retargeting::Body;
using retargeting::Figure;
using retargeting::Limb;
using retargeting::LimbPair;
using retargeting::Skin;

/// Of the height. A source stands while it is within the first of its floor. A planted foot is within the
/// second of its lowest level, and moves by less than the third in a second.
constexpr double kStanding = 0.01;
constexpr double kPlantedLevel = 0.02;
constexpr double kPlantedSpeed = 0.1;
/// A source that goes this far under its floor does not mean to stand on it.
constexpr double kNoFloor = 0.15;
/// The measure costs about as much as this many frames of this many clips, and looks at the surface in every
/// few.
constexpr std::size_t kFrames = 32;
constexpr std::size_t kClips = 6;
constexpr std::size_t kStride = 4;
constexpr std::size_t kArmSamples = 100;

/// A character in its figure's scene.
class Actor {
 public:
  Actor(const Asset& asset, const std::vector<std::string>& parts, std::string_view role)
      : figure(asset, parts, role), asset_(asset), to_scene_(figure.scene.matrix()) {
    std::vector<const LimbPair*> legs;
    for (const LimbPair& pair : figure.limbs) {
      if (pair.stands) legs.push_back(&pair);
    }
    std::ranges::sort(legs, {}, &LimbPair::front);
    for (const LimbPair* const pair : legs) {
      for (const Limb& leg : pair->sides) {
        feet_.push_back(
            leg.chain[std::min(leg.hinges ? leg.hinges->end : leg.chain.size(), leg.chain.size() - 1)]);
      }
    }
    Bounds bounds;
    if (figure.body.has_flesh) {
      playback_.emplace(asset);
      Stage stage(*this);
      stage.play({}, 0);
      rest = stage.vertices();
      bounds.add(rest);
      for (const Vec3& foot : feet_in(asset.rest_pose())) {
        const auto nearest =
            std::ranges::min_element(rest, {}, [&](const Vec3& p) { return norm(p - foot); });
        foot_vertices.push_back(static_cast<Index>(nearest - rest.begin()));
      }
    } else {
      for (const Index j : figure.body.order) {
        bounds.add(figure.body.place(j) + Vec3{0, figure.origin.y - figure.hips.y, 0});
      }
    }
    floor_ = bounds.low.y;
    height = std::max(bounds.size().y, 1e-30);
    if (playback_) skin.emplace(asset, figure);
    // Feet that are stored in mid-stride are not on the floor.
    if (skin && figure.height > 0) floor_ = figure.origin.y - figure.hips.y + skin->floor;
  }

  /// What is seen of it at a time. Lengths are over its height.
  struct Moment {
    std::vector<Vec3> feet{};
    double clearance = 0;
    /// The vertex that has it.
    Index lowest = kNoIndex;
  };

  /// Where one thread plays it.
  class Stage {
   public:
    explicit Stage(const Actor& actor) : actor_(actor) {
      if (!actor.playback_) return;
      player_.emplace(*actor.playback_, Execution{Backend::kCpu, 1});
      played_.resize(actor.playback_->vertex_count());
    }

    void play(std::optional<std::size_t> clip, double time) {
      player_.value().apply(clip, {&time, 1}, frame_of(played_));
    }
    /// As it was last played.
    [[nodiscard]] const std::vector<Vec3>& vertices() {
      placed_.resize(played_.size());
      std::ranges::transform(played_, placed_.begin(), actor_.to_scene_);
      return placed_;
    }

    [[nodiscard]] Moment show(std::size_t clip, double time) {
      const Asset& asset = actor_.asset_;
      Pose pose = asset.rest_pose();
      sample(asset.clips[clip], time, pose);
      const retargeting::Transforms joints =
          retargeting::composed(asset.skeleton, pose.joints, actor_.figure.scene);
      Moment moment;
      for (const Index foot : actor_.feet_) moment.feet.push_back(joints[foot].translation / actor_.height);
      double lowest = Bounds::kFar;
      if (player_) {
        play(clip, time);
        const auto level = [&](const Vec3& p) { return dot(actor_.to_scene_.linear.y, p); };
        moment.lowest = static_cast<Index>(std::ranges::min_element(played_, {}, level) - played_.begin());
        lowest = level(played_[moment.lowest]) + actor_.to_scene_.translation.y;
      } else {
        for (const Index j : actor_.figure.body.order) lowest = std::min(lowest, joints[j].translation.y);
      }
      moment.clearance = (lowest - actor_.floor_) / actor_.height;
      return moment;
    }

   private:
    const Actor& actor_;
    std::optional<PlaybackWorkspace> player_;
    std::vector<Vec3> played_;
    std::vector<Vec3> placed_;
  };

  Figure figure;
  /// These three are empty without a mesh.
  std::vector<Vec3> rest;
  std::optional<Skin> skin;
  /// A vertex on each foot.
  std::vector<Index> foot_vertices;
  double height = 0;

 private:
  [[nodiscard]] std::vector<Vec3> feet_in(const Pose& pose) const {
    const retargeting::Transforms joints = retargeting::composed(asset_.skeleton, pose.joints, figure.scene);
    std::vector<Vec3> places;
    places.reserve(feet_.size());
    for (const Index foot : feet_) places.push_back(joints[foot].translation);
    return places;
  }

  const Asset& asset_;
  Affine to_scene_;
  std::optional<Playback> playback_;
  std::vector<Index> feet_;
  double floor_ = 0;
};

/// How much of a surface has a fault, and a vertex that does.
struct Share {
  double amount = 0;
  Index vertex = kNoIndex;
};

/// Tells how much of a person's forearms and hands is inside the rest, by the faces that lines through them
/// meet.
class InsideGauge {
 public:
  InsideGauge(const Actor& actor, const Skin& skin) {
    const Body& body = actor.figure.body;
    std::vector<Index> joints;
    for (const Limb& arm : std::ranges::find_if(actor.figure.limbs, &LimbPair::is_fore)->sides) {
      joints.insert(joints.end(), {arm.chain[arm.hinges.value().upper], arm.chain[arm.hinges.value().lower]});
    }
    const std::vector<Index> owners = skin.owners_among(body, joints);
    const auto is_in_body = [&](Index v) {
      return owners[v] == kNoIndex && skin.kinds[v] != Skin::Kind::kLoose;
    };
    std::ranges::copy_if(skin.triangles, std::back_inserter(body_),
                         [&](const Triangle& t) { return std::ranges::all_of(t, is_in_body); });
    std::vector<Index> forearms;
    for (Index v = 0; v < owners.size(); ++v) {
      const bool is_past_elbow = owners[v] == joints[1] || owners[v] == joints[3];
      if (is_past_elbow && skin.kinds[v] != Skin::Kind::kHeld) forearms.push_back(v);
    }
    for (std::size_t k = 0; k < forearms.size(); k += forearms.size() / kArmSamples + 1) {
      samples_.push_back(forearms[k]);
    }
    const std::vector<char> at_rest = find_inside(actor.rest);
    for (std::size_t k = at_rest.size(); k-- > 0;) {
      if (at_rest[k] != 0) samples_.erase(samples_.begin() + static_cast<std::ptrdiff_t>(k));
    }
  }

  [[nodiscard]] Share share_in(std::span<const Vec3> vertices) const {
    const std::vector<char> is_inside = find_inside(vertices);
    std::vector<Index> inside;
    for (std::size_t k = 0; k < samples_.size(); ++k) {
      if (is_inside[k] != 0) inside.push_back(samples_[k]);
    }
    if (inside.empty()) return {};
    return {static_cast<double>(inside.size()) / static_cast<double>(samples_.size()),
            inside[inside.size() / 2]};
  }

 private:
  /// A point is inside if a line along z leaves more surfaces than it enters, going either way.
  [[nodiscard]] std::vector<char> find_inside(std::span<const Vec3> vertices) const {
    std::vector<std::pair<double, std::size_t>> by_height;
    by_height.reserve(samples_.size());
    for (std::size_t k = 0; k < samples_.size(); ++k) by_height.emplace_back(vertices[samples_[k]].y, k);
    std::ranges::sort(by_height);
    std::vector<std::array<int, 2>> windings(samples_.size());
    for (const auto& [i, j, k] : body_) {
      const auto [low, high] = std::minmax({vertices[i].y, vertices[j].y, vertices[k].y});
      for (auto entry = std::ranges::lower_bound(by_height, std::pair(low, std::size_t{0}));
           entry != by_height.end() && entry->first <= high; ++entry) {
        const Vec3& p = vertices[samples_[entry->second]];
        const Vec3 a = vertices[i] - p;
        const Vec3 b = vertices[j] - p;
        const Vec3 c = vertices[k] - p;
        const auto [least, most] = std::minmax({cross(a, b).z, cross(b, c).z, cross(c, a).z});
        if (least <= 0 && most >= 0) continue;
        const int leaves = dot(a, cross(b, c)) > 0 ? 1 : -1;
        windings[entry->second][(leaves > 0) == (least > 0) ? 0 : 1] += leaves;
      }
    }
    std::vector<char> flags(samples_.size());
    std::ranges::transform(windings, flags.begin(),
                           [](const std::array<int, 2>& ways) { return ways[0] * ways[1] > 0 ? 1 : 0; });
    return flags;
  }

  std::vector<Triangle> body_;
  std::vector<Index> samples_;
};

/// The share of the area that has an edge stretched or squeezed by over a half. Its vertex is of the largest
/// such triangle.
Share share_distorted(std::span<const Triangle> triangles, std::span<const Vec3> rest,
                      kernels::PointsIn posed) {
  constexpr double kFarOff = 1.5;
  constexpr std::size_t kSamples = 2000;
  double all = 0;
  double distorted = 0;
  Share largest;
  for (std::size_t t = 0; t < triangles.size(); t += triangles.size() / kSamples + 1) {
    const auto [i, j, k] = triangles[t];
    const auto is_off = [&](Index a, Index b) {
      const auto [shorter, longer] = std::minmax({norm(rest[a] - rest[b]), norm(posed[a] - posed[b])});
      return longer > kFarOff * shorter;
    };
    const double area = corners_of(rest, triangles[t]).area();
    all += area;
    if (!is_off(i, j) && !is_off(j, k) && !is_off(k, i)) continue;
    distorted += area;
    if (area > largest.amount) largest = {area, i};
  }
  return {all > 0 ? distorted / all : 0, largest.vertex};
}

using Moments = std::vector<Actor::Moment>;

void measure_slide(const Moments& theirs, const Moments& own, std::span<const Index> foot_vertices,
                   const Clip& clip, Fault& slide) {
  const double step = clip.duration / (kFrames - 1);
  for (std::size_t foot = 0; foot < own[0].feet.size(); ++foot) {
    const auto level = [&](const Actor::Moment& moment) { return moment.feet[foot].y; };
    const double lowest = level(*std::ranges::min_element(theirs, {}, level));
    for (std::size_t first = 0, f = 1; f < own.size(); ++f) {
      if (level(theirs[f]) > lowest + kPlantedLevel ||
          norm(theirs[f].feet[foot] - theirs[f - 1].feet[foot]) >= kPlantedSpeed * step) {
        first = f;
      }
      const auto drift = [&](const Moments& moments) {
        const Vec3 way = moments[f].feet[foot] - moments[first].feet[foot];
        return std::hypot(way.x, way.z);
      };
      slide.worsen(
          {drift(own) - drift(theirs), clip.name, static_cast<double>(f) * step, foot_vertices[foot]});
    }
  }
}

/// How far a frame is off its floor, given how far above their floors the lowest points are.
double floor_error(double source_clearance, double clearance) {
  const double hovers = source_clearance < kStanding ? clearance - std::max(source_clearance, 0.0) : 0;
  return std::max(std::min(source_clearance, 0.0) - clearance, hovers);
}

Fault& started(std::optional<Fault>& fault) { return fault ? *fault : fault.emplace(); }

/// `clip` is the target's of that number.
Faults faults_in(const Actor& theirs, const Actor& own, const std::optional<InsideGauge>& gauge,
                 const Clip& clip, std::size_t number, bool stand) {
  std::array stages{Actor::Stage(theirs), Actor::Stage(own)};
  std::array<Moments, 2> moments;
  Faults faults;
  Fault inside;
  Fault floor;
  double insides = 0;
  for (std::size_t f = 0; f < kFrames; ++f) {
    const double time = clip.duration * static_cast<double>(f) / (kFrames - 1);
    for (const int side : {0, 1}) moments[side].push_back(stages[side].show(number, time));
    floor.worsen({floor_error(moments[0][f].clearance, moments[1][f].clearance), clip.name, time,
                  moments[1][f].lowest});
    if (f % kStride != 0) continue;
    const std::span<const Vec3> vertices = stages[1].vertices();
    const Share distorted = share_distorted(own.skin.value().triangles, own.rest, {vertices.data()});
    started(faults.distorted).worsen({distorted.amount, clip.name, time, distorted.vertex});
    const Share share = gauge ? gauge->share_in(vertices) : Share{};
    inside.worsen({share.amount, clip.name, time, share.vertex});
    insides += share.amount * kStride / kFrames;
  }
  if (gauge) started(faults.inside).worsen({insides, clip.name, inside.seconds, inside.vertex});
  // A clip that is played in the air, or down stairs, has no such floor.
  if (!stand || std::ranges::min_element(moments[0], {}, &Actor::Moment::clearance)->clearance < -kNoFloor) {
    return faults;
  }
  faults.floor = floor;
  if (moments[0][0].feet.size() == moments[1][0].feet.size()) {
    measure_slide(moments[0], moments[1], own.foot_vertices, clip, started(faults.slide));
  }
  return faults;
}

}  // namespace

Sample::Sample(const Asset& source, const Asset& target, std::span<const Clip> clips) {
  if (target.mesh.corners.empty()) return;
  for (const int side : {0, 1}) {
    const Asset& whole = side == 0 ? source : target;
    Asset& asset = assets[side] = {.mesh = whole.mesh,
                                   .objects = whole.objects,
                                   .normals = whole.normals,
                                   .corner_normals = whole.corner_normals,
                                   .skeleton = whole.skeleton,
                                   .binding = whole.binding,
                                   .units = whole.units};
    if (rig::has_hidden(asset)) asset = rig::shown_part(asset);
    for (std::size_t k = 0, count = std::min(clips.size(), kClips); k < count; ++k) {
      Clip& clip =
          asset.clips.emplace_back((side == 0 ? std::span(source.clips) : clips)[k * clips.size() / count]);
      std::erase_if(clip.tracks,
                    [](const Track& track) { return track.property == Track::Property::kWeight; });
    }
  }
}

void measure_faults(const Sample& sample, const RetargetOptions& options, Faults& faults) {
  const std::vector<Clip>& clips = sample.assets[1].clips;
  if (clips.empty()) return;
  std::optional<Actor> theirs;
  std::optional<Actor> own;
  side_by_side([&] { theirs.emplace(sample.assets[0], options.source_parts, "source"); },
               [&] { own.emplace(sample.assets[1], options.target_parts, "target"); });
  if (!own->skin) return;
  std::optional<InsideGauge> gauge;
  if (retargeting::is_person(own->figure)) gauge.emplace(*own, *own->skin);
  const bool stand = options.ground && theirs->figure.height > 0 && own->figure.height > 0;
  std::vector<Faults> each(clips.size());
  share_out(clips.size(),
            [&](std::size_t c) { each[c] = faults_in(*theirs, *own, gauge, clips[c], c, stand); });
  for (const Faults& found : each) {
    for (const FaultKind& kind : kFaultKinds) {
      if (const std::optional<Fault>& fault = found.*kind.member) started(faults.*kind.member).worsen(*fault);
    }
  }
}

SurfaceGauge::SurfaceGauge(const Mesh& source, const Mesh& target)
    : rests_{source.positions, target.positions}, triangles_{triangulate(source), triangulate(target)} {}

void SurfaceGauge::add(ConstFrameView poses, ConstFrameView frames, double fps) {
  const auto share_in = [&](int side, ConstFrameView frame) {
    return share_distorted(triangles_[side], rests_[side], kernels::points_of(frame));
  };
  const std::size_t first = (kStride - count_ % kStride) % kStride;
  std::vector<Share> added((frames.frames + kStride - 1 - first) / kStride);
  kernels::cpu::in_parallel(added.size(), [&](std::size_t i) {
    const std::size_t f = first + i * kStride;
    added[i] = share_in(1, frames.slice(f));
    added[i].amount -= share_in(0, poses.slice(f)).amount;
  });
  for (std::size_t i = 0; i < added.size(); ++i) {
    started(faults.distorted)
        .worsen(
            {added[i].amount, "", static_cast<double>(count_ + first + i * kStride) / fps, added[i].vertex});
  }
  count_ += frames.frames;
}

Notes Faults::notes(const std::string& output) const {
  std::vector<std::string> seen;
  for (const FaultKind& kind : kFaultKinds) {
    const std::optional<Fault>& fault = this->*kind.member;
    if (!fault || fault->amount <= kind.visible) continue;
    seen.push_back(fmt::format("{}{:.0f}%{} ({}{}at {:.1f} s)", kind.before, 100 * fault->amount, kind.after,
                               fault->clip, fault->clip.empty() ? "" : " ", fault->seconds));
  }
  if (seen.empty()) return {};
  return {fmt::format("{}: {}", output, fmt::join(seen, ", and "))};
}

}  // namespace pliant::quality
