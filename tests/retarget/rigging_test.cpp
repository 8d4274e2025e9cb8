#include <random>

#include "anatomy/body/paths.hpp"
#include "core/similarity.hpp"
#include "examples/isosurface.hpp"
#include "examples/quadrupeds.hpp"
#include "examples/sculpt.hpp"
#include "examples/shapes.hpp"
#include "examples/skeletons.hpp"
#include "mesh/triangulate.hpp"
#include "rig/joints.hpp"
#include "support/support.hpp"

namespace pliant::test {
namespace {

using examples::Ball;

/// A person who is modelled around joints that are known.
struct Doll {
  double arms = 0;
  double legs = 0.9;
  double head = 0.11;

  [[nodiscard]] Vec3 on_arm(double along, double ahead = 0) const {
    return Vec3{0.19, legs + 0.52, ahead} +
           along * Vec3{std::cos(arms * kDegree), -std::sin(arms * kDegree), 0};
  }
  [[nodiscard]] double height() const { return legs + 0.66 + 2 * head; }
  [[nodiscard]] std::map<std::string, Vec3> joints() const {
    return {{"LeftArm", on_arm(0)},       {"LeftForeArm", on_arm(0.27)},
            {"LeftHand", on_arm(0.54)},   {"LeftUpLeg", {0.1, legs, 0}},
            {"LeftFoot", {0.1, 0.09, 0}}, {"LeftLeg", {0.1, 0.5 * (legs + 0.09), 0}},
            {"Head", {0, legs + 0.66, 0}}};
  }

  [[nodiscard]] Mesh mesh() const {
    std::vector<std::array<Ball, 2>> bones{
        {{{{0.03, legs + 0.06, 0}, 0.12}, {{0.06, legs + 0.45, 0}, 0.12}}},
        {{{{0, legs + 0.5, 0}, 0.05}, {{0, legs + 0.7, 0}, 0.05}}},
        {{{{0, height() - head, 0}, head}, {{0, height() - head, 0.01}, head}}},
        {{{{0.1, legs, 0}, 0.08}, {{0.1, 0.09, 0}, 0.045}}},
        {{{{0.1, 0.045, -0.02}, 0.045}, {{0.1, 0.04, 0.16}, 0.04}}},
        {{{on_arm(0), 0.055}, {on_arm(0.54), 0.03}}},
        {{{on_arm(0.56, 0.02), 0.02}, {on_arm(0.62, 0.12), 0.015}}}};
    for (const double ahead : {-0.045, 0.0, 0.045}) {
      bones.push_back({{{on_arm(0.56, 0.3 * ahead), 0.026}, {on_arm(0.64, 0.8 * ahead), 0.022}}});
      bones.push_back({{{on_arm(0.64, 0.8 * ahead), 0.016}, {on_arm(0.74, 1.2 * ahead), 0.015}}});
    }
    const auto distance = [&](const Vec3& p) {
      double least = 1;
      for (const auto& [a, b] : bones) {
        least = std::min(least, capsule_distance(a, b, {std::abs(p.x), p.y, p.z}));
      }
      return least;
    };
    const double reach = std::max(on_arm(0.82).x, head + 0.05);
    Mesh made = examples::isosurface(
        distance, {{-reach, -0.03, -head - 0.05}, {reach, height() + 0.03, std::max(head, 0.2) + 0.05}},
        0.014);
    made.parts = {{0, "skin"}};
    return made;
  }
};

/// Adds a closed box as a part of its own, and returns its first vertex.
Index add_block(Mesh& mesh, const Bounds& box, const std::string& name) {
  const auto first = static_cast<Index>(mesh.vertex_count());
  mesh.parts.push_back({static_cast<Index>(mesh.face_count()), name});
  for (int k = 0; k < 8; ++k) {
    mesh.positions.push_back({(k % 2 == 1 ? box.high : box.low).x, (k / 2 % 2 == 1 ? box.high : box.low).y,
                              (k > 3 ? box.high : box.low).z});
  }
  constexpr std::array<std::array<Index, 4>, 6> kSides{
      {{0, 2, 3, 1}, {4, 5, 7, 6}, {0, 1, 5, 4}, {2, 6, 7, 3}, {0, 4, 6, 2}, {1, 3, 7, 5}}};
  for (const auto& [a, b, c, d] : kSides) mesh.add_face({first + a, first + b, first + c, first + d});
  return first;
}

Vec3 joint_at(const Asset& asset, std::string_view name) {
  return asset.skeleton.world().at(asset.skeleton.find(name)).translation;
}

/// The joints that hold the eight corners of a block.
std::set<std::string> holders_of(const Asset& asset, Index first) {
  std::set<std::string> names;
  for (Index v = first; v < first + 8; ++v) {
    for (const Binding::Influence& influence : asset.binding.of(v)) {
      names.insert(asset.skeleton.joints[asset.binding.binds[influence.bind].joint].name);
    }
  }
  return names;
}

void expect_joints_of(const Doll& doll, const Asset& rigged, const Similarity& placing = {}) {
  for (const auto& [name, place] : doll.joints()) {
    EXPECT_LT(norm(joint_at(rigged, name) - placing(place)), 0.035 * placing.scale * doll.height()) << name;
  }
}

TEST(Solids, ABoxWithASideMissingHasItsVolumeAndDepth) {
  Mesh box;
  add_block(box, {{-0.51, 0.01, -0.31}, {0.51, 2.01, 0.31}}, "");
  std::vector<Triangle> triangles = triangulate(box);
  triangles.resize(10);
  const anatomy::Solid solid(box.positions, {triangles},
                             {{{-0.6, 0, -0.4}, {0.6, 2.1, 0.4}}, 0.02, false, false});
  EXPECT_EQ(solid.size(), 51 * 100 * 31);
  EXPECT_NEAR(solid.depth_at({0, 1, 0}), 0.31, 1e-6);
  EXPECT_NEAR(anatomy::section_at(solid, {0.2, 1, 0}, {0, 1, 0}).area, 1.02 * 0.62, 1e-9);
}

TEST(Solids, PiecesThatDoNotTouchAreBridged) {
  Mesh boxes;
  add_block(boxes, {{-1, -0.2, -0.2}, {-0.3, 0.2, 0.2}}, "");
  add_block(boxes, {{0.3, -0.2, -0.2}, {1, 0.2, 0.2}}, "");
  const anatomy::Solid solid(boxes.positions, {triangulate(boxes)}, {{{-1, -1, -1}, {1, 1, 1}}, 0.07});
  EXPECT_EQ(solid.depth_at({}), 0);
  EXPECT_EQ(anatomy::Paths(solid, std::array{anatomy::Paths::Source{}}, anatomy::Paths::Metric::kDirect)
                .order.size(),
            solid.size());
}

TEST(Rigging, JointsAreWhereABodyOfAnyBuildWasModelledAroundThem) {
  for (const Doll& doll :
       {Doll{}, Doll{.arms = 50}, Doll{.arms = 75}, Doll{.arms = 20, .legs = 0.45, .head = 0.3}}) {
    SCOPED_TRACE(doll.arms);
    expect_joints_of(doll, add_rig({doll.mesh()}));
  }
}

TEST(Rigging, UnitsAxesAndWindingPlayNoPart) {
  const Doll doll{.arms = 30};
  const Mesh upright = doll.mesh();
  std::mt19937 random(5);
  for (int trial = 0; trial < 4; ++trial) {
    const Mat3 turn = trial == 0 ? rotation_about({0, 1, 0}, 0.6) : quarter_turns()[random() % 24];
    const Similarity placing{turn, std::pow(10, trial - 1), {3, -7, 2}};
    Mesh mesh = upright;
    std::ranges::transform(mesh.positions, mesh.positions.begin(), placing);
    if (trial % 2 == 1) std::ranges::reverse(mesh.corners);
    SCOPED_TRACE(trial);
    expect_joints_of(doll, add_rig({mesh}), placing);
  }
}

TEST(Rigging, TheSidesMirrorEachOtherAndTheSkinLeavesTheMeshAtRest) {
  const Asset rigged = add_rig({Doll{.arms = 40}.mesh()});
  for (const Joint& joint : rigged.skeleton.joints) {
    if (!joint.name.starts_with("Left")) continue;
    const Vec3 middle =
        0.5 * (joint_at(rigged, joint.name) + joint_at(rigged, "Right" + joint.name.substr(4)));
    EXPECT_NEAR(middle.x, joint_at(rigged, "Hips").x, 1e-4) << joint.name;
  }
  std::vector<Vec3> played(rigged.mesh.vertex_count());
  PlaybackWorkspace(Playback(rigged)).apply({}, std::array{0.0}, frames_of(played, played.size()));
  for (std::size_t v = 0; v < played.size(); ++v) {
    ASSERT_THAT(rigged.binding.of(v).size(), testing::AllOf(testing::Ge(1), testing::Le(4)));
    ASSERT_LT(norm(played[v] - rigged.mesh.positions[v]), 1e-9);
  }
}

TEST(Rigging, EachDigitHasItsOwnJoints) {
  const Doll doll;
  const Asset rigged = add_rig({doll.mesh()});
  for (const auto& [name, tip] : {std::pair("Thumb", doll.on_arm(0.62, 0.12)),
                                  {"Index", doll.on_arm(0.74, 0.054)},
                                  {"Pinky", doll.on_arm(0.74, -0.054)}}) {
    EXPECT_LT(norm(joint_at(rigged, fmt::format("LeftHand{}_End", name)) - tip), 0.025) << name;
  }
}

TEST(Rigging, AnotherSkeletonKeepsItsNamesAndItsClipsPoseTheLimbs) {
  Asset like =
      examples::person({.size = 100, .arms = 60, .spine = 5, .has_twists = true, .is_scrambled = true});
  like.clips = {examples::wriggle(like, 6)};
  Asset rigged = add_rig({Doll{}.mesh()}, like);
  ASSERT_EQ(rig::bone_count(rigged.skeleton), rig::bone_count(like.skeleton));
  // The rotations alone, as an engine would copy them.
  Pose theirs = like.rest_pose();
  sample(like.clips[0], 0.1, theirs);
  Pose own = rigged.rest_pose();
  for (Index j = 0; j < theirs.joints.size(); ++j) {
    ASSERT_EQ(rigged.skeleton.joints[j].name, like.skeleton.joints[j].name);
    own.joints[j].rotation = theirs.joints[j].rotation;
  }
  const std::array worlds{like.skeleton.world(theirs.joints), rigged.skeleton.world(own.joints)};
  std::size_t long_bones = 0;
  for (Index j = 0; j < theirs.joints.size(); ++j) {
    const Index parent = like.skeleton.joints[j].parent;
    const auto bone = [&](int side) {
      return worlds[side][j].translation - worlds[side][parent].translation;
    };
    if (parent == kNoIndex || norm(bone(1)) < 0.3 || norm(bone(1)) > 0.6) continue;
    EXPECT_GT(dot(normalized(bone(0)), normalized(bone(1))), std::cos(kDegree));
    ++long_bones;
  }
  EXPECT_EQ(long_bones, 4);
}

TEST(Rigging, WhatIsWornOrHeldGoesWithOneBoneAndABaseStays) {
  const Doll doll;
  Mesh mesh = doll.mesh();
  const Index hat =
      add_block(mesh, {{-0.13, doll.height() - 0.06, -0.13}, {0.13, doll.height() + 0.02, 0.13}}, "hat");
  const Vec3 fist = doll.on_arm(0.62);
  const Index sword = add_block(mesh, {fist - Vec3{0.02, 0.04, 0.1}, fist + Vec3{0.02, 0, 0.9}}, "sword");
  const Index splint = add_block(mesh, {{-0.17, 0.3, -0.07}, {-0.03, 0.7, 0.07}}, "splint");
  const Index base = add_block(mesh, {{-0.6, -0.05, -0.6}, {0.6, 0, 0.6}}, "base");
  const Asset rigged = add_rig({mesh});
  using testing::ElementsAre;
  EXPECT_THAT(holders_of(rigged, hat), ElementsAre("Head"));
  EXPECT_THAT(holders_of(rigged, sword), ElementsAre("LeftHand"));
  EXPECT_THAT(holders_of(rigged, base), ElementsAre("Scenery"));
  EXPECT_LT(norm(joint_at(rigged, "LeftHand") - doll.on_arm(0.54)), 0.06);
  EXPECT_EQ(holders_of(add_rig({mesh}, RigOptions{.rigid_parts = {"splint"}}), splint).size(), 1);
  EXPECT_GT(holders_of(add_rig({mesh}, RigOptions{.soft_parts = {"splint"}}), splint).size(), 1);
}

TEST(Rigging, AnyJointGoesWhereItIsPutAndTheOtherLimbsStay) {
  const Mesh mesh = Doll{}.mesh();
  const Asset found = add_rig({mesh});
  std::mt19937 random(7);
  std::uniform_real_distribution<double> offset(-0.02, 0.02);
  RigOptions options;
  for (const Joint& joint : found.skeleton.joints) {
    if (!joint.is_bone || joint.name.starts_with("Right")) continue;
    options.corrections.joints[joint.name] =
        joint_at(found, joint.name) + Vec3{offset(random), offset(random), offset(random)};
  }
  const Asset moved = add_rig({mesh}, options);
  for (const auto& [name, place] : options.corrections.joints) {
    EXPECT_LT(norm(joint_at(moved, name) - place), 1e-9) << name;
  }
  for (const char* const name : {"RightArm", "RightForeArm", "RightHandIndex2", "RightLeg"}) {
    EXPECT_LT(norm(joint_at(moved, name) - joint_at(found, name)), 1e-9) << name;
  }
}

TEST(Rigging, AMovedElbowTakesItsWeightsAndItsAxesAlong) {
  const Doll doll;
  const Mesh mesh = doll.mesh();
  for (const double along : {0.18, 0.36}) {
    const Vec3 elbow = doll.on_arm(along, -0.015);
    const Asset rigged = add_rig({mesh}, RigOptions{.corrections = {{{"LeftForeArm", elbow}}}});
    for (const double past : {-0.05, 0.05}) {
      const auto nearest = std::ranges::min_element(
          mesh.positions, {}, [&](const Vec3& p) { return norm(p - doll.on_arm(along + past)); });
      const Binding::Influence heaviest = std::ranges::max(
          rigged.binding.of(nearest - mesh.positions.begin()), {}, &Binding::Influence::weight);
      EXPECT_EQ(rigged.skeleton.joints[rigged.binding.binds[heaviest.bind].joint].name,
                past < 0 ? "LeftArm" : "LeftForeArm");
    }
    // The built-in skeleton has each bone's y along it.
    for (const char* const name : {"LeftForeArm", "LeftHand"}) {
      EXPECT_NEAR(normalized(rigged.skeleton.joints[rigged.skeleton.find(name)].rest.translation).y, 1, 1e-9)
          << name;
    }
  }
}

TEST(Rigging, AVertexMakesItsPieceHardOrSoftAndIsCountedWithoutHiddenObjects) {
  Mesh mesh;
  add_block(mesh, {{2, 2, 2}, {3, 3, 3}}, "hidden");
  const Mesh doll = Doll{}.mesh();
  const Index splint = add_block(mesh, {{-0.17, 0.3, -0.07}, {-0.03, 0.7, 0.07}}, "splint");
  mesh.parts.push_back({static_cast<Index>(mesh.face_count()), "skin"});
  for (std::size_t f = 0; f < doll.face_count(); ++f) {
    std::vector<Index> face(doll.face(f).begin(), doll.face(f).end());
    for (Index& v : face) v += static_cast<Index>(mesh.vertex_count());
    mesh.add_face(face);
  }
  mesh.positions.insert(mesh.positions.end(), doll.positions.begin(), doll.positions.end());
  const Asset asset{
      .mesh = mesh,
      .objects =
          {{.end_vertex = 8, .end_face = 6, .is_hidden = true},
           {1, {}, 8, static_cast<Index>(mesh.vertex_count()), 6, static_cast<Index>(mesh.face_count())}},
      .skeleton = {{{.name = "a", .is_bone = false}, {.name = "b", .is_bone = false}}}};
  EXPECT_EQ(holders_of(add_rig(asset, RigOptions{.corrections = {.hard = {0}}}), splint).size(), 1);
  EXPECT_GT(
      holders_of(add_rig(asset, RigOptions{.rigid_parts = {"splint"}, .corrections = {.soft = {0}}}), splint)
          .size(),
      1);
}

TEST(Rigging, CorrectionsForAnotherCharacterAreRefused) {
  const Mesh mesh = Doll{}.mesh();
  for (const auto& [corrections, cause] :
       {std::pair(RigCorrections{{{"Elbow", {}}}}, "no joint called 'Elbow'"),
        {RigCorrections{{{"Head", {0, 160, 0}}}}, "far outside"},
        {RigCorrections{.hard = {kNoIndex - 1}}, "no vertex"},
        {RigCorrections{.hard = {0}}, "most of its body"},
        {RigCorrections{.hard = {0}, .soft = {1}}, "both hard and soft"}}) {
    const RigOptions options{.corrections = corrections};
    EXPECT_THAT([&] { add_rig({mesh}, options); },
                testing::ThrowsMessage<InputError>(testing::HasSubstr(cause)));
  }
}

TEST(Rigging, BootsThatDifferAreNoProps) {
  const Doll doll;
  Mesh mesh = doll.mesh();
  add_block(mesh, {{0.05, -0.2, -0.06}, {0.15, 0.02, 0.2}}, "left");
  add_block(mesh, {{-0.18, -0.2, -0.1}, {-0.08, 0.02, 0.16}}, "right");
  EXPECT_NEAR(joint_at(add_rig({mesh}), "Root").y, -0.2, 0.01);
}

TEST(Rigging, ABodyInMidStrideTakesTheSourcesArms) {
  Mesh mesh = Doll{.arms = 70}.mesh();
  for (Vec3& p : mesh.positions) {
    if (p.y < 0.85 && std::abs(p.x) < 0.22) p.z += std::copysign(0.25 * (0.85 - p.y), p.x);
  }
  Asset source = examples::person({});
  source.clips = {examples::wriggle(source, 6)};
  const Asset result = retarget(source, add_rig({mesh}), {.ground = false, .contact = false});
  const auto upper_arm = [](const Asset& asset, const char* shoulder, const char* elbow) {
    Pose pose = asset.rest_pose();
    sample(asset.clips[0], 0.1, pose);
    const std::vector<Affine> world = asset.skeleton.world(pose.joints);
    return normalized(world.at(asset.skeleton.find(elbow)).translation -
                      world.at(asset.skeleton.find(shoulder)).translation);
  };
  EXPECT_GT(dot(upper_arm(source, "upper_arm.L", "forearm.L"), upper_arm(result, "LeftArm", "LeftForeArm")),
            std::cos(2 * kDegree));
}

TEST(Rigging, AQuadrupedHasItsHeadInFrontAndAFootOnEachCorner) {
  const Mesh dog = examples::make_quadrupeds().dog;
  Bounds box;
  box.add(dog.positions);
  const Asset rigged = add_rig({dog});
  const Vec3 ahead = normalized(joint_at(rigged, "Spine2") - joint_at(rigged, "Hips"));
  EXPECT_GT(dot(joint_at(rigged, "Head") - joint_at(rigged, "Tail_End"), ahead), 0.6 * box.diagonal());
  EXPECT_GT(joint_at(rigged, "Head").y, joint_at(rigged, "Spine2").y);
  for (const char* const foot : {"LeftToe_End", "RightToe_End", "LeftFinger_End", "RightFinger_End"}) {
    EXPECT_LT(joint_at(rigged, foot).y, box.low.y + 0.08 * box.size().y) << foot;
  }
  EXPECT_GT(dot(cross(joint_at(rigged, "LeftFoot") - joint_at(rigged, "RightFoot"), {0, 1, 0}), ahead), 0);
}

TEST(Rigging, WhatCannotBeRiggedIsRefusedWithTheCause) {
  using testing::HasSubstr;
  using testing::ThrowsMessage;
  const Mesh dog = examples::make_quadrupeds().dog;
  EXPECT_THAT([] { add_rig({examples::lumpy_torus(400)}); },
              ThrowsMessage<InputError>(HasSubstr("no body was found")));
  EXPECT_THAT([] { add_rig({examples::square_tube()}); },
              ThrowsMessage<InputError>(HasSubstr("no body was found")));
  EXPECT_THAT([&] { add_rig({dog}, examples::person({})); },
              ThrowsMessage<InputError>(HasSubstr("a creature on 4 legs, and the skeleton")));
  EXPECT_THAT([&] { add_rig({dog}, Asset{dog}); },
              ThrowsMessage<InputError>(HasSubstr("no skeleton to give")));
}

TEST(Rigging, MarkersBetweenPeopleAreOnLikeLimbs) {
  const Doll tall;
  const Doll small{.arms = 45, .legs = 0.45, .head = 0.3};
  const Mesh source = tall.mesh();
  const Mesh target = small.mesh();
  const FoundMarkers found = find_markers(source, target);
  std::size_t on_hands = 0;
  for (const auto& [from, to] : found.markers) {
    const Vec3& p = source.positions[from];
    if (std::abs(p.x) < 0.3) continue;
    Vec3 expected = small.on_arm(std::abs(p.x) - 0.19, p.z);
    expected.x *= p.x > 0 ? 1 : -1;
    EXPECT_LT(norm(target.positions[to] - expected), 0.1);
    on_hands += std::abs(p.x) > 0.8 ? 1 : 0;
  }
  EXPECT_GT(on_hands, 40);
}

}  // namespace
}  // namespace pliant::test
