// The rules for faces, on a mask whose expressions have closed forms.

#include <random>

#include "anatomy/face.hpp"
#include "examples/masks.hpp"
#include "mesh/merge.hpp"
#include "mesh/triangulate.hpp"
#include "pliant/transfer.hpp"
#include "support/support.hpp"

namespace pliant::test {
namespace {

using examples::kBlink;
using examples::kJawOpen;
using examples::kPucker;
using testing::Contains;
using testing::HasSubstr;

class Face : public testing::TestWithParam<Backend> {
 protected:
  [[nodiscard]] Animation transferred(const RigidityOptions& options = {}) const {
    return Transfer(mask.mesh, head.mesh, map, options).apply(poses, {.backend = GetParam()});
  }
  /// The furthest that any of the head's vertices from `first` up to `end` moves.
  [[nodiscard]] double furthest(std::span<const Vec3> frame, std::size_t first, std::size_t end) const {
    double most = 0;
    for (std::size_t v = first; v < end; ++v) most = std::max(most, norm(frame[v] - rest[v]));
    return most;
  }
  [[nodiscard]] double gap(std::span<const Vec3> frame, double x, double y) const {
    return frame[head.at({x, y, 1})].y - frame[head.at({x, y, -1})].y;
  }

  const examples::Mask mask = examples::open_mask();
  const examples::Mask head = examples::mask_head();
  const std::vector<Vec3>& rest = head.mesh.positions;
  const Correspondence map = correspond(mask.mesh, head.mesh, markers_between(mask, head));
  const Animation poses = expressions_of(mask);
};

TEST_P(Face, AWiderEyeClosesWithoutCrossingAndClearsItsBall) {
  const Animation frames = transferred();
  for (const double x : {0.3, 0.4, 0.5}) {
    EXPECT_NEAR(gap(frames.frame(kBlink), x, 0.4), 0, 0.08 * gap(rest, x, 0.4));
  }
  EXPECT_EQ(furthest(frames.frame(kBlink), head.eyeballs, rest.size()), 0);
  for (std::size_t v = 0; v < head.cavities; ++v) {
    EXPECT_GT(norm(frames.frame(kBlink)[v] - (rest[head.eyeballs] - Vec3{0, 0, 0.22})), 0.22);
  }
  EXPECT_GT(gap(transferred({.face = FaceRules::kOff}).frame(kBlink), 0.4, 0.4), 0.3 * gap(rest, 0.4, 0.4));
}

TEST_P(Face, FarSkinKeepsItsBits) {
  const Animation frames = transferred();
  for (std::size_t v = 0; v < head.cavities; ++v) {
    const Vec3& p = head.plan[v];
    const bool far_from_lid = std::hypot(p.x - 0.4, p.y - 0.5) > 0.6;
    EXPECT_TRUE(!far_from_lid || frames.frame(kBlink)[v] == rest[v]) << v;
    const bool far_from_jaw = p.y > 0.2 || std::max(std::abs(p.x), -p.y) > 1.8;
    EXPECT_TRUE(!far_from_jaw || frames.frame(kJawOpen)[v] == rest[v]) << v;
  }
}

TEST_P(Face, TeethGoWithTheSkullAndTheJawAndNotWithTheLips) {
  const Animation frames = transferred();
  EXPECT_NEAR(frames.frame(kPucker)[head.at({0, -0.4, 1})].z - rest[head.at({0, -0.4, 1})].z, 0.15, 0.015);
  EXPECT_EQ(furthest(frames.frame(kPucker), head.eyeballs, rest.size()), 0);
  EXPECT_EQ(furthest(frames.frame(kJawOpen), head.eyeballs, head.lower_tooth), 0);
  for (std::size_t v = head.lower_tooth; v < rest.size(); ++v) {
    const Vec3 hinged =
        examples::kHinge + rotation_about({1, 0, 0}, examples::kJawAngle) * (rest[v] - examples::kHinge);
    EXPECT_LT(norm(frames.frame(kJawOpen)[v] - hinged), 0.1 * norm(hinged - rest[v]));
  }
}

TEST_P(Face, AHeadThatTurnsTakesEverythingAlong) {
  const Animation frames = transferred();
  const auto& [rotation, scale, translation] = map.alignment;
  const Affine across{scale * rotation, translation};
  const Affine turn = across * examples::head_turn() * inverse(across);
  for (std::size_t v = 0; v < rest.size(); ++v) {
    ASSERT_LT(norm(frames.frame(examples::kJawOpenAndTurned)[v] - turn(frames.frame(kJawOpen)[v])), 2e-3)
        << v;
  }
}

TEST_P(Face, HandlesStillHoldAndLidsStillClose) {
  const Index corner = head.at({2, 2, 0});
  const Animation frames = transferred({.handles = {corner, head.at({-2, 2, 0}), head.at({0, -2, 0})}});
  EXPECT_EQ(frames.frame(examples::kJawOpenAndTurned)[corner], rest[corner]);
  EXPECT_NEAR(gap(frames.frame(kBlink), 0.4, 0.4), 0, 0.1 * gap(rest, 0.4, 0.4));
}

TEST_P(Face, UnitsAxesAndPlaceChangeNothing) {
  const Animation expected = transferred();
  std::mt19937 random(7);
  std::uniform_real_distribution<double> any(-1, 1);
  for (int trial = 0; trial < 3; ++trial) {
    const Similarity move{rotation_about({any(random), any(random), 1}, 2 + any(random)),
                          std::pow(100, any(random)),
                          {0, 50, 0}};
    Mesh moved = head.mesh;
    for (Vec3& p : moved.positions) p = move(p);
    const Correspondence turned =
        correspond(mask.mesh, moved, markers_between(mask, head), {.alignment = Alignment::kFree});
    const Animation frames = Transfer(mask.mesh, moved, turned).apply(poses, {.backend = GetParam()});
    for (const std::size_t f : {kBlink, kJawOpen, kPucker}) {
      for (const Index v :
           {head.at({0.4, 0.4, 1}), head.at({0, -0.4, -1}), head.upper_tooth, head.lower_tooth}) {
        EXPECT_LT(norm(frames.frame(f)[v] - move(expected.frame(f)[v])), 0.01 * move.scale)
            << trial << ' ' << f;
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Face, testing::Values(Backend::kReference, Backend::kCpu),
                         [](const auto& each) { return std::string(to_string(each.param)); });

/// A sphere with its bottom cut off as a neck, and optionally with a slot for a mouth.
Mesh cut_sphere(bool with_mouth) {
  constexpr Index kRows = 20;
  constexpr Index kColumns = 40;
  Mesh mesh;
  for (Index row = 0; row <= kRows; ++row) {
    for (Index column = 0; column < kColumns; ++column) {
      const double down = 7.0 * row * kDegree;
      const double around = 360.0 * column / kColumns * kDegree;
      mesh.positions.push_back(
          {std::sin(down) * std::sin(around), std::cos(down), std::sin(down) * std::cos(around)});
      if (row == 0 || (with_mouth && row == 14 && column < 5)) continue;
      const Index next = (column + 1) % kColumns;
      mesh.add_face({(row - 1) * kColumns + column, row * kColumns + column, row * kColumns + next,
                     (row - 1) * kColumns + next});
    }
  }
  return mesh;
}

std::optional<anatomy::Face::Kind> kind_of(const Mesh& mesh) {
  const std::vector<Triangle> triangles = triangulate(mesh);
  Surface surface = make_surface("", mesh.positions, triangles, Weld::kAuto);
  orient_outward(surface);
  const std::optional<anatomy::Face> face = anatomy::find_face(surface, 0, triangles);
  return face ? std::optional(face->kind) : std::nullopt;
}

TEST(IsItAFace, AMaskIsAndAHeadNeedsAnOpening) {
  EXPECT_EQ(kind_of(examples::open_mask().mesh), anatomy::Face::Kind::kMask);
  EXPECT_EQ(kind_of(cut_sphere(true)), anatomy::Face::Kind::kHead);
  EXPECT_EQ(kind_of(cut_sphere(false)), std::nullopt);
}

TEST(IsItAFace, ATransferAsksAnatomyAndNeedsNoRulesForFramesOfTheSameVertices) {
  for (const bool with_mouth : {false, true}) {
    const Mesh mesh = cut_sphere(with_mouth);
    Correspondence map = correspond(mesh, mesh);
    EXPECT_FALSE(Transfer(mesh, mesh, map).is_face());
    EXPECT_EQ(Transfer(mesh, mesh, map, {}, PoseKind::kBlendshapes).is_face(), with_mouth);
    EXPECT_FALSE(Transfer(mesh, mesh, map, {.face = FaceRules::kOff}, PoseKind::kBlendshapes).is_face());
    map.same_vertices = false;
    EXPECT_EQ(Transfer(mesh, mesh, map).is_face(), with_mouth);
  }
}

TEST(Layers, AWholeHeadDrivesAMaskWithItsSkinAlone) {
  const examples::Mask head = examples::mask_head(1);
  const examples::Mask mask = examples::open_mask(2);
  const Correspondence map = correspond(head.mesh, mask.mesh, markers_between(head, mask));
  for (const auto& [s, t] : map.pairs) ASSERT_LT(std::ranges::max(map.source_triangles[s]), head.cavities);
  EXPECT_GT(assess(head.mesh, mask.mesh, map).target_covered, 0.98);
}

TEST(Layers, TeethDriveTeeth) {
  const examples::Mask source = examples::mask_head(1);
  const examples::Mask target = examples::mask_head(2);
  const Correspondence map = correspond(source.mesh, target.mesh, markers_between(source, target));
  std::size_t teeth = 0;
  for (const auto& [s, t] : map.pairs) {
    const bool lower = map.target_triangles[t][0] >= target.lower_tooth;
    ASSERT_EQ(map.source_triangles[s][0] >= source.lower_tooth, lower);
    teeth += lower ? 1 : 0;
  }
  EXPECT_GT(teeth, 100);
}

TEST(Layers, PartsAndAMaskChooseWhatDrives) {
  examples::Mask source = examples::open_mask(1);
  const examples::Mask target = examples::open_mask(2);
  source.mesh.parts = {{0, "chin"}, {200, "", "", "brow"}};
  const auto lowest_driver = [&](const CorrespondOptions& options) {
    const Correspondence map = correspond(source.mesh, target.mesh, markers_between(source, target), options);
    double lowest = 1;
    for (const auto& [s, t] : map.pairs) lowest = std::min(lowest, source.plan[map.source_triangles[s][0]].y);
    return lowest;
  };
  EXPECT_EQ(lowest_driver({}), -1);
  EXPECT_EQ(lowest_driver({.source_parts = {"brow"}}), 0);
  std::vector<double> upper;
  upper.reserve(source.plan.size());
  for (const Vec3& p : source.plan) upper.push_back(p.y > 0.55 ? 1 : 0);
  EXPECT_GT(lowest_driver({.source_mask = upper}), 0.45);
  EXPECT_THAT(error_of([&] { lowest_driver({.source_parts = {"nose"}}); }), HasSubstr("it has brow, chin"));
  EXPECT_THAT(error_of([&] { lowest_driver({.source_mask = {1, 1}}); }), HasSubstr("the mask has 2 values"));
}

TEST(Quality, AStillLayerThatHalvesTheMotionIsANote) {
  const examples::Mask mask = examples::open_mask();
  Mesh layered = mask.mesh;
  append(layered, mask.mesh);
  for (std::size_t v = mask.plan.size(); v < layered.vertex_count(); ++v) layered.positions[v].z -= 0.01;
  Correspondence map = correspond(mask.mesh, mask.mesh);
  map.same_vertices = false;
  map.source_vertex_count = layered.vertex_count();
  map.source_triangles = triangulate(layered);
  Animation pose;
  pose.add_frame(layered.positions);
  std::ranges::copy(expressions_of(mask).frame(kPucker), pose.frame(0).begin());
  const auto quality = [&] {
    Animation frames(mask.plan.size(), 1);
    return TransferWorkspace(Transfer(layered, mask.mesh, map, {.face = FaceRules::kOff}))
        .apply(pose.view(), frames.view());
  };
  EXPECT_NEAR(quality().quality.arrived, 1, 0.01);
  EXPECT_TRUE(quality().notes.empty());
  const auto count = static_cast<Index>(map.pairs.size());
  for (Index t = 0; t < count; ++t) map.pairs.push_back({t + count, t});
  EXPECT_LT(quality().quality.arrived, 0.6);
  EXPECT_THAT(quality().notes, Contains(HasSubstr("of the source's motion arrived")));
}

TEST(Quality, ShuffledPairsAreDistorted) {
  const examples::Mask mask = examples::open_mask();
  Correspondence map = correspond(mask.mesh, mask.mesh);
  map.same_vertices = false;
  EXPECT_EQ(assess(mask.mesh, mask.mesh, map).distorted, 0);
  std::mt19937 random(1);
  for (Correspondence::Pair& pair : map.pairs) pair.source = static_cast<Index>(random() % map.pairs.size());
  EXPECT_GT(assess(mask.mesh, mask.mesh, map).distorted, 0.8);
  EXPECT_THAT(Transfer(mask.mesh, mask.mesh, map).notes(), Contains(HasSubstr("places that are far apart")));
}

TEST(Exposure, IsTheFormFactorOfTheSky) {
  // Under the middle of a square roof whose half side equals its height, 0.554 of the sky is covered.
  const std::vector<Vec3> positions{{-0.01, 0, 0}, {0.01, -0.01, 0}, {0, 0.01, 0}, {-1, -1, 1},
                                    {1, -1, 1},    {1, 1, 1},        {-1, 1, 1}};
  const Surface surface =
      make_surface("a roof", positions, std::vector<Triangle>{{0, 1, 2}, {3, 4, 5}, {3, 5, 6}}, Weld::kNone);
  const anatomy::Exposure exposure = anatomy::measure_exposure(surface, surface.bounds);
  EXPECT_NEAR(exposure.all[0], 1 - 0.554, 0.06);
  EXPECT_DOUBLE_EQ(exposure.own[0], 1);
  EXPECT_DOUBLE_EQ(exposure.all[1], 1);
}

}  // namespace
}  // namespace pliant::test
