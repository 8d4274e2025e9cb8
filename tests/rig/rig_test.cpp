#include "support/rigs.hpp"

#include <cmath>

#include "rig/clips.hpp"
#include "rig/joints.hpp"
#include "rig/objects.hpp"
#include "support/support.hpp"

namespace pliant::test {
namespace {

using enum Track::Property;
using enum Track::Interpolation;

double gap(const Affine& a, const Affine& b) {
  return norm(a.linear.x - b.linear.x) + norm(a.linear.y - b.linear.y) + norm(a.linear.z - b.linear.z) +
         norm(a.translation - b.translation);
}

TEST(Transforms, ComeBackFromTheirMatricesWithAnyScale) {
  RandomRigs random(1);
  for (int trial = 0; trial < 200; ++trial) {
    Transform transform{random.vector(), random.turn(5), random.vector()};
    for (int a = 0; a < 3; ++a) transform.scale[a] *= random.below(4) == 0 ? 0 : 1;
    EXPECT_LT(gap(Transform::of(transform.matrix()).matrix(), transform.matrix()), 1e-14) << trial;
  }
}

TEST(Transforms, TakeTwoJointsForAShear) {
  RandomRigs random(2);
  for (int trial = 0; trial < 50; ++trial) {
    const Affine map{{random.vector(), random.vector(), random.vector()}, random.vector()};
    Skeleton skeleton;
    EXPECT_EQ(rig::add_joint(skeleton, {"slanted"}, map), 1);
    EXPECT_LT(gap(skeleton.world()[1], map), 1e-9) << trial;
  }
}

TEST(Tracks, TurnAtAnEvenPaceTheShortWayRound) {
  for (const double angle : {1e-9, 0.01, 1.0, 3.1, 3.2, 6.0}) {
    const Track track{
        0, kRotation, kLinear, {1, 3}, {0, 0, 0, 1, 0, 0, std::sin(angle / 2), std::cos(angle / 2)}};
    Pose pose{{Transform{}}, {}};
    sample({"", 3, {}, {track}}, 1.5, pose);
    const double shortest = std::remainder(angle, 2 * std::numbers::pi);
    EXPECT_LT(gap(pose.joints[0].matrix(), {rotation_about({0, 0, 1}, shortest / 4)}), 1e-14) << angle;
  }
}

TEST(Tracks, StepHoldAndFollowHermitesCubic) {
  const Track steps{0, kWeight, kStep, {0.1F, 0.7F}, {3, 5}};
  EXPECT_EQ(rig::value_at(steps, 0)[0], 3);
  EXPECT_EQ(rig::value_at(steps, 0.69)[0], 3);
  EXPECT_EQ(rig::value_at(steps, 9)[0], 5);
  // As a float, 0.1 lies after the time that it stands for.
  EXPECT_EQ(rig::value_at({0, kWeight, kStep, {0, 0.1F}, {3, 5}}, 0.1)[0], 5);
  // t³, by its values and slopes at 1 and 3.
  EXPECT_NEAR(rig::value_at({0, kWeight, kCubic, {1, 3}, {3, 1, 3, 27, 27, 27}}, 2.5)[0], 15.625, 1e-12);
}

TEST(Clips, ShowTheRateThatTheirKeysWereMadeAt) {
  for (const double fps : {24.0, 25.0, 30.0, 60.0, 30 / 1.001}) {
    Track track{0, kWeight};
    for (int f = 0; f < 40; ++f) rig::add_key(track, static_cast<float>(f / fps), {1.0 * f});
    EXPECT_EQ(frame_rate({"", 2, {}, {track}}), fps);
    for (const double between : {40.37, 41.5, 41.81}) rig::add_key(track, between / fps, {between});
    EXPECT_EQ(frame_rate({"", 2, {}, {track}}), fps);
  }
}

TEST(Playback, GivesTheSameBitsForAnyThreadsAndOrder) {
  const Asset asset = RandomRigs(3).character();
  std::vector<double> times = rig::frame_times(std::size_t{5000}, 25000);
  Animation all(24, times.size());
  PlaybackWorkspace(Playback(asset), {Backend::kCpu, 3}).apply(0, times, all.view());
  PlaybackWorkspace alone(Playback(asset), {Backend::kCpu, 1});
  Animation one(24, 1);
  for (const std::size_t f : {4999, 0, 2500}) {
    alone.apply(1, {&times[f], 1}, one.view());
    alone.apply(0, {&times[f], 1}, one.view());
    EXPECT_TRUE(std::ranges::equal(one.frame(0), all.frame(f))) << f;
  }
  alone.apply({}, {times.data(), 1}, one.view());
  std::vector<Vec3> rest = asset.mesh.positions;
  const Offsets& smile = asset.blendshapes[0].points;
  for (std::size_t i = 0; i < 3; ++i) rest[smile.indices[i]] += 0.25 * smile.values[i];
  EXPECT_LT(distance(one.frame(0), rest), 1e-13);
}

TEST(Playback, LosesOnlyTheFloatsOwnRoundingFarFromTheOrigin) {
  Asset asset = RandomRigs(4).character();
  asset.skeleton.joints[0].rest.translation = {3e5, -2e5, 1e5};
  std::vector<float> floats(std::size_t{3} * 24 * 3);
  Verifier verifier(3, 3);
  PlaybackWorkspace(Playback(asset), {Backend::kCpu})
      .apply(0, std::array{0.0, 0.05, 0.11}, pliant::frames_of(floats, 24), {.verifier = &verifier});
  EXPECT_THAT(verifier.result().frames, ElementsAre(0, 1, 2));
}

TEST(Playback, LeavesOutHiddenObjects) {
  Asset asset = RandomRigs(5).character();
  const Animation all = play(asset);
  asset.objects[0].is_hidden = true;
  const Animation prop = play(asset);
  EXPECT_TRUE(std::ranges::equal(prop.frame(3), all.frame(3).subspan(12)));
}

TEST(Assets, PlayTheSameInTheFormThatFilesHave) {
  for (unsigned seed = 0; seed < 10; ++seed) {
    Asset asset = RandomRigs(seed).character();
    // The body hangs from a bone, and its first vertex has no influence.
    asset.objects[0].joint = 3;
    asset.binding.influences.erase(asset.binding.influences.begin());
    for (std::size_t& start : std::span(asset.binding.starts).subspan(1)) --start;
    const Asset regular = rig::regularized(asset);
    EXPECT_FALSE(regular.binding.of(0).empty());
    EXPECT_FALSE(regular.skeleton.joints[regular.objects[0].joint].is_bone);
    EXPECT_EQ(regular.objects[1].inverse_bind, Affine{});
    EXPECT_LT(distance(play(regular).positions(), play(asset).positions()), 1e-12);
  }
}

TEST(Assets, AreRefusedByTheirFault) {
  const auto refusal = [](void (*spoil)(Asset&)) {
    Asset asset = RandomRigs(6).character();
    spoil(asset);
    return error_of([&] { validate(asset); });
  };
  EXPECT_THAT(refusal([](Asset& a) { a.skeleton.joints[2].parent = 5; }),
              HasSubstr("joint 2 (bone 2) has to come after its parent"));
  EXPECT_THAT(refusal([](Asset& a) { a.binding.influences[0].weight = 2; }),
              HasSubstr("the weights of vertex 0 add up to 2"));
  EXPECT_THAT(refusal([](Asset& a) { a.binding.starts.pop_back(); }), HasSubstr("its skin's starts"));
  EXPECT_THAT(refusal([](Asset& a) { a.objects[1].end_vertex = 99; }),
              HasSubstr("its objects have 99 vertices"));
  EXPECT_THAT(refusal([](Asset& a) { a.blendshapes[1].points.indices = {12}; }),
              HasSubstr("(blink): its indices"));
  EXPECT_THAT(refusal([](Asset& a) { a.clips[1].tracks[0].target = 13; }),
              HasSubstr("run fast: a track is for joint 13 of 13"));
  EXPECT_THAT(refusal([](Asset& a) { a.clips[0].tracks[1].values.pop_back(); }),
              HasSubstr("4 numbers for each"));
  EXPECT_THAT(refusal([](Asset& a) { a.clips[0].tracks[1].times[2] = -1; }),
              HasSubstr("must be finite, and rise"));
  EXPECT_THAT(refusal([](Asset& a) { a.units.axes = 2 * Mat3{}; }), HasSubstr("only swap and negate"));
}

/// A character's first clip on only its skeleton, in centimetres with z up. Each bone has been turned by
/// `axes`.
Asset exported(const Asset& character, const std::vector<Mat3>& axes) {
  Asset motion{.units = {0.01, {{1, 0, 0}, {0, 0, 1}, {0, -1, 0}}}};
  const auto locals_of = [&](std::span<const Transform> pose) {
    std::vector<Affine> world = character.skeleton.world(pose);
    std::vector<Transform> locals;
    for (Index j = 1; j <= 10; ++j) {
      world[j] = Affine{inverse(motion.units.matrix())} * world[j] * Affine{0.02 * axes[j]};
      locals.push_back(
          Transform::of(j == 1 ? world[j] : inverse(world[character.skeleton.joints[j].parent]) * world[j]));
    }
    return locals;
  };
  Pose pose = character.rest_pose();
  std::vector<rig::JointKeys> keys;
  for (const Transform& rest : locals_of(pose.joints)) {
    const auto j = static_cast<Index>(keys.size());
    motion.skeleton.joints.push_back(
        {fmt::format("mixamorig2:Bone_{}", j + 1), character.skeleton.joints[j + 1].parent - 1, rest});
    keys.emplace_back(j);
  }
  Clip& clip = motion.clips.emplace_back(Clip{"take", character.clips[0].duration, 30});
  for (const double time : rig::key_times(clip, 30)) {
    sample(character.clips[0], time, pose);
    const std::vector<Transform> locals = locals_of(pose.joints);
    for (std::size_t j = 0; j < keys.size(); ++j) keys[j].add(time, locals[j]);
  }
  for (std::size_t j = 0; j < keys.size(); ++j) keys[j].move_into(clip, motion.skeleton.joints[j].rest);
  return motion;
}

TEST(Namesakes, CarryAClipThroughOtherUnitsAxesAndPrefixes) {
  for (unsigned seed = 0; seed < 10; ++seed) {
    RandomRigs random(seed);
    Asset character = random.character();
    character.clips[0].tracks.pop_back();
    std::vector<Mat3> axes(11);
    for (Mat3& each : axes) each = random.turn(5).matrix();
    Asset motion = exported(character, axes);
    // A BVH states no units.
    if (seed % 2 == 0) motion.units.meters = 1;
    EXPECT_THAT(add_clips(character, motion), ::testing::IsEmpty());
    EXPECT_LT(distance(play(character, 2).positions(), play(character, 0).positions()), 1e-10) << seed;
  }
}

TEST(Namesakes, CarryAClipFromAFileThatRestsInItsFirstFrame) {
  Asset character = RandomRigs(7).character();
  character.clips[0].tracks.pop_back();
  Asset motion = exported(character, std::vector<Mat3>(11));
  Pose first = motion.rest_pose();
  sample(motion.clips[0], 0, first);
  for (std::size_t j = 0; j < first.joints.size(); ++j) motion.skeleton.joints[j].rest = first.joints[j];
  add_clips(character, motion);
  EXPECT_LT(distance(play(character, 2).positions(), play(character, 0).positions()), 1e-10);
}

TEST(Namesakes, KeepTheCharactersOwnProportions) {
  Asset character = RandomRigs(8).character();
  const Asset motion = exported(character, std::vector<Mat3>(11));
  std::vector<Joint>& joints = character.skeleton.joints;
  for (Index j = 2; j <= 10; ++j) joints[j].rest.translation = (0.5 + 0.1 * j) * joints[j].rest.translation;
  add_clips(character, motion);
  for (const Track& track : character.clips[2].tracks) {
    EXPECT_TRUE(track.property == kRotation || track.target == 1);
  }
}

/// A figure that stands on the floor with no joint turned, as a BVH has it. Most of its bones are fingers.
Asset figure(double leg, double finger, const Mat3& axes = {}) {
  Asset asset{.skeleton = {{{"hips", kNoIndex, {{0, leg, 0}}},
                            {"knee", 0, {{0.1, -leg / 2, 0}}},
                            {"foot", 1, {{0, -leg / 2, 0}}},
                            {"other knee", 0, {{-0.1, -leg / 2, 0}}},
                            {"neck", 0, {{0, 0.6, 0}}}}}};
  std::vector<Joint>& joints = asset.skeleton.joints;
  for (Index j = 0; j < 9; ++j) joints.push_back({fmt::format("finger {}", j), 4 + j, {{finger, 0, 0}}});
  for (Joint& joint : joints) joint.rest.translation = axes * joint.rest.translation;
  const Vec3 start = joints[0].rest.translation;
  const Vec3 end = start + axes * Vec3{0, 0, leg};
  asset.clips = {{"stride",
                  1,
                  1,
                  {{0, kTranslation, kLinear, {0, 1}, {start.x, start.y, start.z, end.x, end.y, end.z}}}}};
  return asset;
}

Vec3 at_the_end(const Asset& asset, Index joint) {
  Pose pose = asset.rest_pose();
  sample(asset.clips.back(), 1, pose);
  return asset.skeleton.world(pose.joints)[joint].translation;
}

TEST(Namesakes, KeepTheFeetOnTheFloorWhateverTheHandsAndTheAxes) {
  for (const Mat3& axes :
       {Mat3{}, Mat3{{1, 0, 0}, {0, 0, -1}, {0, 1, 0}}, Mat3{{0, 1, 0}, {0, 0, 1}, {1, 0, 0}}}) {
    Asset character = figure(1.2, 0.02);
    add_clips(character, figure(0.8, 0.05, axes));
    EXPECT_LT(norm(at_the_end(character, 2) - Vec3{0.1, 0, 1.2}), 0.04);
  }
}

TEST(Namesakes, MoveOnlyTheFirstOfTwins) {
  Asset both = figure(1, 0.02);
  for (Joint joint : figure(1, 0.02).skeleton.joints) {
    if (joint.parent != kNoIndex) joint.parent += 14;
    both.skeleton.joints.push_back(joint);
  }
  both.skeleton.joints[14].rest.translation.x = 3;
  EXPECT_THAT(joined(add_clips(both, figure(1, 0.02))), HasSubstr("only the first takes the clip"));
  EXPECT_EQ(at_the_end(both, 0), (Vec3{0, 1, 1}));
  EXPECT_EQ(at_the_end(both, 14), (Vec3{3, 1, 0}));
}

TEST(Namesakes, RefuseAnotherRig) {
  Asset character = RandomRigs(9).character();
  Asset motion = exported(character, std::vector<Mat3>(11));
  for (Joint& joint : std::span(motion.skeleton.joints).subspan(3)) joint.name += "other";
  EXPECT_THAT(error_of([&] { add_clips(character, motion); }), HasSubstr("the character has 3 of its 10"));
}

}  // namespace
}  // namespace pliant::test
