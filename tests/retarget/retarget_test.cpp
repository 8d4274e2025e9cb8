#include "examples/skeletons.hpp"
#include "retarget/curve.hpp"
#include "retarget/poses.hpp"
#include "rig/clips.hpp"
#include "support/rigs.hpp"
#include "support/support.hpp"

namespace pliant::test {
namespace {

using examples::person;
using testing::Contains;
using enum Track::Property;

/// The dancer's feet dip under the floor, where contact would not follow.
const RetargetOptions kCopy{.ground = false, .contact = false};

Asset dancer(const examples::Build& build = {}) {
  Asset asset = person(build);
  asset.clips = {examples::wriggle(asset, 12)};
  return asset;
}

/// Gives each bone a tetrahedron that reaches to its first child.
Asset fleshed(Asset asset) {
  const std::vector<Affine> world = asset.skeleton.world();
  const std::vector<Joint>& joints = asset.skeleton.joints;
  asset.binding.starts = {0};
  for (Index j = 2; j < joints.size(); ++j) {
    const auto child = std::ranges::find(joints, j, &Joint::parent);
    if (child == joints.end()) continue;
    const Vec3& a = world[j].translation;
    const Vec3& b = world[child - joints.begin()].translation;
    const auto first = static_cast<Index>(asset.mesh.vertex_count());
    const double r = 0.1 * norm(b - a);
    for (const Vec3& p : {a + Vec3{r, 0, r}, a - Vec3{r, 0, r}, b + Vec3{r, 0, -r}, b - Vec3{r, 0, -r}}) {
      asset.mesh.positions.push_back(p);
      asset.binding.influences.push_back({static_cast<Index>(asset.binding.binds.size()), 1});
      asset.binding.starts.push_back(asset.binding.influences.size());
    }
    for (Index k = 0; k < 4; ++k) asset.mesh.add_face({first + k, first + (k + 1) % 4, first + (k + 2) % 4});
    asset.binding.binds.push_back({j, inverse(world[j])});
  }
  return asset;
}

std::vector<Affine> world_at(const Asset& asset, double time) {
  Pose pose = asset.rest_pose();
  sample(asset.clips[0], time, pose);
  return asset.skeleton.world(pose.joints);
}

/// The furthest that a joint of the result, below the root, lies from its like on the source, through `map`.
double furthest_joint(const Asset& source, const Asset& result, const Affine& map = {},
                      bool by_name = false) {
  double furthest = 0;
  for (const double time : {0.0, 0.1, 0.3}) {
    const std::vector<Affine> theirs = world_at(source, time);
    const std::vector<Affine> own = world_at(result, time);
    for (Index j = 2; j < theirs.size(); ++j) {
      const Index same = by_name ? result.skeleton.find(source.skeleton.joints[j].name) : j;
      furthest = std::max(furthest, norm(own[same].translation - map(theirs[j].translation)));
    }
  }
  return furthest;
}

TEST(Captures, OneThatRestsWithYUpAndPlaysWithZUpIsStoodUp) {
  const Asset upright = dancer();
  Asset lying = upright;
  const Index root = lying.skeleton.joints[2].parent;
  const double half = std::sqrt(0.5);
  lying.clips[0].tracks.push_back({root, kRotation, Track::Interpolation::kLinear, {0}, {half, 0, 0, half}});
  EXPECT_LT(furthest_joint(retarget(upright, person({})), retarget(lying, person({}))), 0.05);
}

const Track* track_of(const Asset& asset, std::string_view joint, Track::Property property) {
  const std::vector<Track>& tracks = asset.clips[0].tracks;
  const auto found = std::ranges::find_if(tracks, [&](const Track& track) {
    return track.property == property && track.target == asset.skeleton.find(joint);
  });
  return found == tracks.end() ? nullptr : &*found;
}

Track turning(const Asset& asset, std::string_view joint, const Vec3& axis, double degrees) {
  const Quaternion q = Quaternion::of(rotation_about(axis, degrees * kDegree));
  return {asset.skeleton.find(joint),
          kRotation,
          Track::Interpolation::kLinear,
          {0, 1},
          {0, 0, 0, 1, q.v.x, q.v.y, q.v.z, q.w}};
}

PLIANT_ON_EACH_BACKEND(Retargets);

TEST_P(Retargets, ATwinMovesAlikeWhateverItsNamesAxesSizeAndPose) {
  const Asset source = dancer();
  for (const examples::Build build :
       {examples::Build{.size = 3, .is_scrambled = true}, {.arms = 55}, {.arms = 80, .is_scrambled = true}}) {
    EXPECT_LT(
        furthest_joint(source, retarget(source, person(build), kCopy, execution()), {build.size * Mat3{}}),
        2e-4);
  }
}

TEST(Retarget, ContactTreatsTwinsAlike) {
  const Asset source = dancer();
  const Asset plain = retarget(source, person({}));
  for (const examples::Build build :
       {examples::Build{.size = 3, .is_scrambled = true}, {.arms = 55}, {.is_mirrored = true}}) {
    EXPECT_LT(furthest_joint(plain, retarget(source, person(build)), {build.size * Mat3{}}), 2e-4);
  }
  EXPECT_LT(furthest_joint(plain, retarget(source, person({.has_loose_feet = true})), {}, true), 2e-4);
}

TEST_P(Retargets, FeetUnderTheRootGoWithTheirShins) {
  const Asset source = dancer();
  const Asset result = retarget(source, person({.has_loose_feet = true}), kCopy, execution());
  EXPECT_LT(furthest_joint(source, result, {}, true), 1e-4);
  EXPECT_EQ(track_of(result, "shin.L", kTranslation), nullptr);
}

TEST_P(Retargets, TwistJointsTakeTheirShare) {
  Asset source = person({});
  source.clips = {
      {"wring",
       1,
       30,
       {turning(source, "hand.L", {1, 0, 0}, 80), turning(source, "upper_arm.R", {1, 0, 0}, 60)}}};
  const Asset result = retarget(source, person({.has_twists = true}), {}, execution());
  const auto roll_of = [&](std::string_view joint) {
    return Quaternion::of(world_at(result, 1)[result.skeleton.find(joint)].linear).vector().x / kDegree;
  };
  EXPECT_NEAR(roll_of("forearm.L"), 0, 0.01);
  EXPECT_NEAR(roll_of("forearm_twist.L"), 40, 0.01);
  EXPECT_NEAR(roll_of("upper_arm_twist.R"), 30, 0.01);
  EXPECT_NEAR(roll_of("forearm_twist.R"), 60, 0.01);
}

TEST_P(Retargets, ATargetGetsTheSameInAnyBatch) {
  Asset source = dancer();
  source.clips.push_back(examples::wriggle(source, 300));
  const std::array plans{Retarget(source, person({.spine = 5})),
                         Retarget(source, person({.has_twists = true}))};
  Verifier verifier(4, RetargetWorkspace::frame_count(source.clips));
  const auto all = RetargetWorkspace(plans, execution()).apply(source.clips, {}, {.verifier = &verifier});
  EXPECT_THAT(verifier.result().frames, ElementsAre(0, 104, 207, 311));
  Execution alone = execution();
  alone.threads = 1;
  EXPECT_EQ(RetargetWorkspace(plans[1], alone).apply(std::span(source.clips).last(1))[0][0], all[1][1]);
}

TEST(Retarget, ALongerSpineSharesOutTheBend) {
  Asset source = person({.spine = 2});
  source.clips = {{"bow", 1, 30, {turning(source, "spine2", {1, 0, 0}, 40)}}};
  const Asset result = retarget(source, person({.spine = 6}));
  std::vector<double> bends;
  for (int i = 1; i <= 6; ++i) {
    bends.push_back(
        Quaternion::of(world_at(result, 1)[result.skeleton.find(fmt::format("spine{}", i))].linear)
            .vector()
            .x /
        kDegree);
  }
  EXPECT_TRUE(std::ranges::is_sorted(bends, [](double a, double b) { return a < b - 1e-3; }));
  EXPECT_NEAR(bends[0], 0, 0.01);
  EXPECT_GT(bends[4], 10);
  EXPECT_LT(bends[4], 30);
  EXPECT_NEAR(bends[5], 40, 0.01);
}

TEST(Retarget, AMirroredRigMovesAsAnyOtherDoes) {
  const Asset plain = dancer();
  const Asset mirrored = retarget(plain, person({.is_mirrored = true}), kCopy);
  EXPECT_LT(furthest_joint(plain, retarget(mirrored, person({}), kCopy)), 2e-4);
  EXPECT_LT(furthest_joint(plain, mirrored), 2e-4);
}

TEST(Retarget, EachFileKeepsItsOwnFrontAndUp) {
  const Asset source = dancer();
  for (const Mat3& turn : {rotation_about({0, 1, 0}, 180 * kDegree), rotation_about({0, 1, 0}, 90 * kDegree),
                           rotation_about({1, 0, 0}, 90 * kDegree)}) {
    Asset target = person({.is_scrambled = true});
    target.skeleton.joints[0].rest.rotation = Quaternion::of(turn);
    const Asset result = retarget(source, target, kCopy);
    EXPECT_LT(furthest_joint(source, result, {turn}), 2e-4);
    EXPECT_LT(furthest_joint(source, retarget(result, person({}), kCopy)), 4e-4);
    EXPECT_LT(furthest_joint(retarget(source, person({})), retarget(source, target), {turn}), 2e-4);
  }
}

TEST(Retarget, ASourceMayRestInOneOfItsFrames) {
  Asset source = person({});
  source.clips = {examples::wriggle(source, 200)};
  const Asset standing = source;
  Pose pose = source.rest_pose();
  sample(source.clips[0], 0.7, pose);
  for (std::size_t j = 0; j < pose.joints.size(); ++j) source.skeleton.joints[j].rest = pose.joints[j];
  source.skeleton.joints[source.skeleton.find("thigh.L")].rest.rotation =
      Quaternion::of(rotation_about({1, 0, 0}, -1));
  const Asset result = retarget(source, person({.arms = 45}));
  // Its soles are level only on average, so feet may be off by some degrees.
  for (const std::string_view name : {"hand.L", "foot.R", "head_end", "index3.R"}) {
    const auto way_to = [&](const Asset& asset) {
      return world_at(asset, 2)[asset.skeleton.find(name)].translation - world_at(asset, 2)[2].translation;
    };
    EXPECT_LT(norm(way_to(result) - way_to(standing)), 0.01) << name;
  }
}

TEST(Retarget, AFlatRigIsJoinedByItsFlesh) {
  const Asset source = dancer();
  Asset flat = fleshed(person({}));
  const std::vector<Affine> world = flat.skeleton.world();
  for (const std::string_view name : {"spine1", "spine2", "spine3", "neck", "head", "thigh.L", "shin.L",
                                      "foot.L", "thigh.R", "shin.R", "foot.R", "forearm.L", "forearm.R"}) {
    const Index j = flat.skeleton.find(name);
    flat.skeleton.joints[j] = {std::string(name), 1, {world[j].translation}};
  }
  EXPECT_LT(furthest_joint(source, retarget(source, flat, {.ground = false})), 2e-4);
}

TEST(Retarget, TheRootTakesTheTravel) {
  const Asset source = dancer();
  const Asset result = retarget(source, person({.size = 2}));
  const double end = source.clips[0].duration;
  const std::vector<Affine> world = world_at(result, end);
  EXPECT_NEAR(world[1].translation.z, 2 * std::atan(end), 0.05);
  EXPECT_NEAR(world[1].translation.y, 0, 1e-6);

  Asset still = source;
  still.clips[0].tracks.pop_back();
  EXPECT_EQ(track_of(retarget(still, person({})), "root", kTranslation), nullptr);
}

TEST(Retarget, LongFeetStayOnTheFloor) {
  Asset source = person({});
  // On its toes, which are 0.12 ahead of its ankles and 0.06 below them.
  const double rise = 0.12 * std::sin(40 * kDegree) + 0.06 * std::cos(40 * kDegree) - 0.06;
  source.clips = {
      {"tiptoe",
       2,
       30,
       {turning(source, "foot.L", {1, 0, 0}, 40),
        turning(source, "foot.R", {1, 0, 0}, 40),
        turning(source, "toes.L", {1, 0, 0}, -40),
        turning(source, "toes.R", {1, 0, 0}, -40),
        {2, kTranslation, Track::Interpolation::kLinear, {0, 1}, {0, 0.95, 0, 0, 0.95 + rise, 0}}}}};
  Asset target = person({});
  for (const std::string_view toes : {"toes.L", "toes.R"}) {
    target.skeleton.joints[target.skeleton.find(toes)].rest.translation.z = 0.3;
  }
  const auto toe_level = [&](bool ground) {
    return world_at(retarget(source, target, {.ground = ground}), 2)[target.skeleton.find("toes.L")]
        .translation.y;
  };
  EXPECT_NEAR(toe_level(true), 0.02, 1e-4);
  EXPECT_NEAR(toe_level(false), 0.02 - 0.18 * std::sin(40 * kDegree), 1e-4);
}

TEST(Retarget, AJawAndShapesGetKeysOnlyFromAClipThatMovesThem) {
  const auto with_face = [](Asset asset) {
    for (const char* name : {"jaw", "hair"}) {
      asset.skeleton.joints.push_back({name, asset.skeleton.find("head"), {{0, 0, 0.05}}});
    }
    asset.mesh.positions = {{}};
    asset.blendshapes = {{"smile"}, {"blink"}};
    return asset;
  };
  Asset source = with_face(dancer());
  source.blendshapes.push_back({"frown"});
  std::vector<Track>& tracks = source.clips[0].tracks;
  tracks.push_back(turning(source, "jaw", {1, 0, 0}, 0));
  tracks.push_back({1, kWeight, Track::Interpolation::kLinear, {0, 1}, {0, 0}});
  const Asset target = with_face(person({}));
  const auto weights_in = [](const Asset& asset) {
    return std::ranges::count(asset.clips[0].tracks, kWeight, &Track::property);
  };
  const Asset silent = retarget(source, target);
  EXPECT_EQ(track_of(silent, "jaw", kRotation), nullptr);
  EXPECT_EQ(track_of(silent, "hair", kRotation), nullptr);
  EXPECT_EQ(weights_in(silent), 0);

  tracks.push_back(turning(source, "jaw", {1, 0, 0}, 20));
  for (const Index shape : {0U, 2U}) {
    tracks.push_back({shape, kWeight, Track::Interpolation::kLinear, {0, 1}, {0, 1}});
  }
  const Asset speaking = retarget(source, target);
  EXPECT_NE(track_of(speaking, "jaw", kRotation), nullptr);
  EXPECT_EQ(weights_in(speaking), 1);
  EXPECT_THAT(speaking.mesh.notes, ElementsAre(HasSubstr("frown")));
}

TEST(Retarget, AScaleArrivesAlongTheTargetsOwnAxes) {
  Asset source = person({});
  source.clips = {
      {"grow",
       1,
       30,
       {{source.skeleton.find("head"), kScale, Track::Interpolation::kLinear, {0, 1}, {1, 1, 1, 1, 2, 1}}}}};
  Asset target = person({});
  const Index head = target.skeleton.find("head");
  target.skeleton.joints[head].rest.rotation = Quaternion::of(rotation_about({1, 0, 0}, 90 * kDegree));
  target.skeleton.joints[head + 1].rest.translation = {0, 0, -0.2};
  EXPECT_NEAR(world_at(retarget(source, target), 1)[head + 1].translation.y, 2, 1e-5);
}

TEST(Retarget, AnUnevenScaleGoesIntoTheJoints) {
  Asset target = fleshed(person({}));
  target.skeleton.joints[0].rest.scale = {1.3, 0.8, 1};
  for (Vec3& p : target.mesh.positions) p = scaling_by({1.3, 0.8, 1}) * p;
  for (Binding::Bind& bind : target.binding.binds) {
    bind.inverse_bind = bind.inverse_bind * inverse(Affine{scaling_by({1.3, 0.8, 1})});
  }
  EXPECT_THAT(Retarget(dancer(), target).notes(), Contains(HasSubstr("armature is scaled unevenly")));
  const Animation frames = play(retarget(dancer(), target));
  const std::span rest(target.mesh.positions);
  for (std::size_t v = 0; v < rest.size(); v += 2) {
    EXPECT_NEAR(norm(frames.frame(7)[v + 1] - frames.frame(7)[v]), norm(rest[v + 1] - rest[v]), 1e-6) << v;
  }
}

TEST(Retarget, AMapIsSavedEditedAndGivenBack) {
  const Scratch scratch;
  const Asset source = dancer();
  const Asset target = person({.spine = 5, .has_twists = true});
  const Retarget found(source, target);
  write_joint_map(scratch / "map.json", found.joint_map());
  const JointMap saved = read_joint_map(scratch / "map.json");
  EXPECT_THAT(saved, testing::UnorderedElementsAreArray(found.joint_map()));
  EXPECT_EQ(retarget(source, target, {saved}).clips, retarget(source, target).clips);

  const Asset edited =
      retarget(source, target, {{{"head", "hips"}, {"hand.L"}}, {"thumb?.R"}, {}, {}, true, false, false});
  EXPECT_LT(
      norm(world_at(edited, 0.2)[target.skeleton.find("head")].linear.x - world_at(source, 0.2)[2].linear.x),
      1e-4);
  EXPECT_EQ(track_of(edited, "hand.L", kRotation), nullptr);
  EXPECT_EQ(track_of(edited, "thumb2.R", kRotation), nullptr);
  EXPECT_NE(track_of(edited, "thumb2.L", kRotation), nullptr);
}

TEST(Retarget, BadInputIsNamed) {
  const Asset source = dancer();
  const Asset target = person({});
  const auto error_with = [&](const RetargetOptions& options) {
    return error_of([&] { Retarget(source, target, options); });
  };
  EXPECT_THAT(error_with({{{"tail", "hips"}}}), HasSubstr("the target: it has no joint called 'tail'"));
  EXPECT_THAT(error_with({{{"head", "skull"}}}), HasSubstr("the source: it has no joint called 'skull'"));
  EXPECT_THAT(error_with({{{"head", "neck", "head", 2}}}), HasSubstr("shares lie from 0 to 1"));
  EXPECT_THAT(error_of([&] { Retarget(source, {.mesh = examples::square_tube()}); }),
              HasSubstr("no skeleton"));
  const Scratch scratch;
  scratch.write("bad.json", R"({"version": 1, "joints": {"head": ["neck"]}})");
  EXPECT_THAT(error_of([&] { read_joint_map(scratch / "bad.json"); }), HasSubstr("joints.head"));
}

TEST(Retarget, AnyTwoTreesGiveAValidClip) {
  for (unsigned seed = 0; seed < 150; ++seed) {
    RandomRigs random(seed);
    const auto any = [&] {
      Asset asset =
          random.below(2) == 0 ? random.character() : dancer({.is_scrambled = random.below(2) == 0});
      if (random.below(2) == 0) asset = {.skeleton = asset.skeleton, .clips = {examples::wriggle(asset, 3)}};
      for (Index j = 2; j < asset.skeleton.joints.size(); ++j) {
        if (random.below(12) == 0) asset.skeleton.joints[j].parent = random.below(j);
        if (random.below(12) == 0) asset.skeleton.joints[j].rest.translation = {};
      }
      return asset;
    };
    const Asset source = any();
    EXPECT_NO_THROW(validate(retarget(source, any()))) << seed;
  }
}

TEST(Curves, StayNearEverySampleWithFewKeys) {
  constexpr double kTolerance = 1e-3;
  RandomRigs random(5);
  for (int trial = 0; trial < 20; ++trial) {
    const Vec3 axis = random.vector();
    const double wobble = trial % 2 == 0 ? 0 : random.number(0, 0.3);
    const auto turn_at = [&](double time) {
      return Quaternion::of(
          rotation_about(axis + wobble * std::sin(time) * Vec3{1, 0, 0}, 1.5 * std::min(time, 4.0)));
    };
    retargeting::Curve curve(0, kRotation, kTolerance);
    const std::vector<double> times = rig::frame_times(600, 100);
    for (const double time : times) curve.add(time, rig::numbers_of({.rotation = turn_at(time)}, kRotation));
    const Track track = curve.finish();
    EXPECT_LE(track.times.size(), wobble == 0 ? 12 : 150);
    for (const double time : times) {
      const auto [x, y, z, w] = rig::value_at(track, time);
      ASSERT_LT(retargeting::degrees_apart({w, {x, y, z}}, turn_at(time)) * kDegree, 2 * kTolerance);
    }
  }
}

}  // namespace
}  // namespace pliant::test
