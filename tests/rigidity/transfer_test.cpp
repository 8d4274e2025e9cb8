// Transfers whose right answer is known without solving.

#include <algorithm>
#include <random>
#include <thread>

#include "mesh/triangulate.hpp"
#include "support/support.hpp"

namespace pliant::test {
namespace {

PLIANT_ON_EACH_BACKEND(Transfers);

Mesh sheet(Index size, double stretch = 1) {
  return grid(size, size, Wrap::kNone,
              [=](Index i, Index j) { return Vec3{stretch * i / (size - 1.0), j / (size - 1.0), 0}; });
}

/// A torus and a coarser one of another shape, with markers between them.
struct Unlike {
  Unlike() {
    for (Index k = 0; k < 12; ++k) markers.push_back({k % 4 * 4 * 48 + 4 * k, k % 4 * 2 * 24 + 2 * k});
  }
  Mesh source = examples::lumpy_torus(768, 0.1);
  Mesh target = examples::lumpy_torus(192, 0.2);
  std::vector<Marker> markers;
};

TEST_P(Transfers, TheRestPoseLeavesTheTargetWhereItIs) {
  Unlike pair;
  pair.target = mapped(pair.target, Similarity{.scale = 3, .translation = {40, -7, 2}});
  const Correspondence map = correspond(pair.source, pair.target, pair.markers);
  for (const double rigidity : {0.0, 1.0}) {
    const Animation result = Transfer(pair.source, pair.target, map, {.rigidity = rigidity})
                                 .apply(frames_of({pair.source}), execution());
    EXPECT_LT(distance(result.frame(0), pair.target.positions, diagonal(pair.target.positions)), 1e-6);
  }
}

TEST_P(Transfers, AMeshOntoItselfGivesItsPosesAtAnyScaleAndPlace) {
  for (const double scale : {1e-6, 1.0, 1e6}) {
    const Mesh mesh = mapped(examples::lumpy_torus(150),
                             Similarity{.scale = scale, .translation = {1e7 * scale, 0, -1e6 * scale}});
    Animation poses = examples::wobble(mesh, 2);
    for (Vec3& p : poses.frame(1)) p.y += 1e5 * scale;
    const Animation result = Transfer(mesh, mesh, correspond(mesh, mesh)).apply(poses, execution());
    EXPECT_LT(distance(result.positions(), poses.positions(), diagonal(mesh.positions)), 1e-6) << scale;
  }
}

TEST_P(Transfers, RigidityAveragesAStretchWithNone) {
  // With S = diag(2, 1) and R = I, a‖F − S‖² + r‖F − R‖² is least at a stretch of (2a + r) / (a + r).
  const Mesh rest = sheet(6);
  for (const auto& [a, r] : {std::pair{1.0, 0.0}, {1.0, 1.0}, {0.5, 2.0}}) {
    const Transfer transfer(rest, rest, correspond(rest, rest), {.rigidity = r, .animation_weight = a});
    const Animation result = transfer.apply(frames_of({sheet(6, 2)}), execution());
    EXPECT_NEAR(result.frame(0)[5].x - result.frame(0)[0].x, (2 * a + r) / (a + r), 1e-5);
  }
}

TEST_P(Transfers, PaintedWeightsActWhereTheyArePainted) {
  const Mesh rest = sheet(11);
  std::vector<double> painted;
  painted.reserve(rest.vertex_count());
  for (const Vec3& p : rest.positions) painted.push_back(p.x > 0.45 ? 3 : 0);
  const Animation result = Transfer(rest, rest, correspond(rest, rest), {.rigidity = painted})
                               .apply(frames_of({sheet(11, 2)}), execution());
  EXPECT_NEAR(result.frame(0)[56].x - result.frame(0)[55].x, 0.2, 2e-3);
  EXPECT_NEAR(result.frame(0)[65].x - result.frame(0)[64].x, 0.125, 2e-3);
}

TEST_P(Transfers, TheEnergyIsTheClosedForms) {
  // At rest, F = R = I and S = diag(2, 1); then F = diag(1.5, 1). The sheet's area is 1/2 at a diagonal of 1.
  const Mesh rest = sheet(4);
  TransferWorkspace workspace(
      Transfer(rest, rest, correspond(rest, rest), {.rigidity = 1.0, .iterations = 3, .tolerance = 0}),
      execution());
  workspace.record_history(true);
  const FrameReport report =
      solved(workspace, frames_of({sheet(4, 2)}), sheet(4, 2).vertex_count()).reports[0];
  ASSERT_EQ(report.history.size(), 3);
  EXPECT_NEAR(report.history[0].energy, 0.5, 1e-6);
  EXPECT_NEAR(report.history[2].energy, 0.25, 1e-6);
  EXPECT_LT(report.history[2].step, 1e-6);
}

TEST_P(Transfers, UnitsAndAxesOfTheTargetDoNotChangeItsMotion) {
  const Unlike pair;
  const Animation poses = examples::wobble(pair.source, 2);
  const auto solve = [&](const Mesh& target) {
    return Transfer(pair.source, target, correspond(pair.source, target, pair.markers), {.rigidity = 0.5})
        .apply(poses, execution());
  };
  const Similarity change{{{1, 0, 0}, {0, 0, -1}, {0, 1, 0}}, 128, {300, 0, 0}};
  Animation expected = solve(pair.target);
  for (Vec3& p : expected.positions()) p = change(p);
  EXPECT_LT(distance(solve(mapped(pair.target, change)).positions(), expected.positions(),
                     128 * diagonal(pair.target.positions)),
            1e-3);
}

/// Flips, repeats and splits faces, and adds flat ones, a fin, a loose piece and a stray vertex.
Mesh spoiled(const Mesh& tidy, std::mt19937& random) {
  Mesh mesh{.positions = tidy.positions};
  const auto add_vertex = [&](Vec3 p) {
    mesh.positions.push_back(p);
    return static_cast<Index>(mesh.vertex_count() - 1);
  };
  for (Triangle t : triangulate(tidy)) {
    const auto fate = random() % 16;
    if (fate == 0) std::swap(t[0], t[1]);
    if (fate == 1) mesh.add_face(t);
    if (fate == 2) mesh.add_face({t[0], t[1], t[0]});
    if (fate == 3) {
      mesh.add_face({t[0], t[1], add_vertex(0.5 * (tidy.positions[t[0]] + tidy.positions[t[1]]))});
    }
    if (fate == 4) mesh.add_face({t[0], t[1], add_vertex(tidy.positions[t[0]] + Vec3{0, 0, 0.1})});
    for (Index& v : t) v = fate == 5 ? add_vertex(tidy.positions[v]) : v;
    mesh.add_face(t);
  }
  append(mesh, mapped(sheet(3), Similarity{.scale = 0.2, .translation = {1.2, 0, 0.6}}));
  add_vertex({0, 0, 0});
  return mesh;
}

TEST_P(Transfers, UntidyMeshesFollowARigidMotionWhole) {
  std::mt19937 random(11);
  const Unlike pair;
  for (int trial = 0; trial < 3; ++trial) {
    const Mesh target = spoiled(pair.target, random);
    const Similarity motion{rotation_about({1, -2.0 * trial, 0.5}, 1 + trial), 1, {1, 2, 3}};
    const Transfer own(target, target, correspond(target, target), {.rigidity = 0.5 * trial});
    EXPECT_LT(distance(own.apply(frames_of({mapped(target, motion)}), execution()).frame(0),
                       mapped(target, motion).positions, 4),
              1e-5);
    EXPECT_THAT(joined(own.notes()),
                ::testing::AllOf(HasSubstr("no area"), HasSubstr("repeated"), HasSubstr("joined"),
                                 HasSubstr("non-manifold"), HasSubstr("follow the nearest")));

    // From another mesh, the motion is the source's as seen through the alignment.
    const Correspondence map = correspond(pair.source, target, pair.markers);
    const Similarity& align = map.alignment;
    const Mesh expected = mapped(target, [&](const Vec3& p) {
      return align(motion(transpose(align.rotation) * (p - align.translation) / align.scale));
    });
    const Animation result =
        Transfer(pair.source, target, map).apply(frames_of({mapped(pair.source, motion)}), execution());
    EXPECT_LT(distance(result.frame(0), expected.positions, 4), 1e-5);
  }
}

TEST_P(Transfers, PiecesThatTouchAtRestPartWhenTheSourcesDo) {
  Mesh lids = sheet(4);
  append(lids, mapped(sheet(4), Similarity{.translation = {0, 1, 0}}));
  Mesh open = lids;
  for (std::size_t v = 16; v < 32; ++v) open.positions[v].y += 0.3;
  EXPECT_LT(
      distance(Transfer(lids, lids, correspond(lids, lids)).apply(frames_of({open}), execution()).frame(0),
               open.positions),
      1e-5);
}

/// A sheet with a slit along the middle of its row 4, and a pose in which the lower lip has dropped.
std::pair<Mesh, Mesh> lips() {
  Mesh rest = sheet(9);
  Mesh open = rest;
  for (Index v = 38; v <= 42; ++v) {
    std::replace(rest.corners.begin(), rest.corners.begin() + 128, v,
                 static_cast<Index>(rest.vertex_count()));
    rest.positions.push_back(rest.positions[v]);
    open.positions.push_back(rest.positions[v] - Vec3{0, 0.05, 0});
  }
  return {rest, open};
}

TEST_P(Transfers, LipsInTriangleSoupOpenWhereTheSourcesDo) {
  const auto [source, open] = lips();
  Mesh soup;
  std::vector<Index> origin;
  std::vector<Marker> markers;
  for (const Triangle& t : triangulate(source)) {
    for (const Index v : t) {
      if (v == 0 || v == 8 || v == 72) markers.push_back({v, static_cast<Index>(origin.size())});
      soup.positions.push_back(source.positions[v] + Vec3{2e-5 * std::sin(origin.size()), 0, 0});
      origin.push_back(v);
    }
    const auto end = static_cast<Index>(origin.size());
    soup.add_face({end - 3, end - 2, end - 1});
  }
  const Animation result =
      Transfer(source, soup, correspond(source, soup, markers)).apply(frames_of({open}), execution());
  std::vector<Vec3> expected;
  expected.reserve(origin.size());
  for (const Index v : origin) expected.push_back(open.positions[v]);
  EXPECT_LT(distance(result.frame(0), expected), 1e-3);
}

TEST_P(Transfers, ABallStaysWhileTheSkinNextToItSlides) {
  const Mesh skin = sheet(41);
  Mesh target = skin;
  const Mesh ball = grid(12, 7, Wrap::kAround, [](Index i, Index j) {
    return Vec3{0.5, 0.5, -0.061} + rotation_about({0, 0, 1}, 0.5236 * i) *
                                        (rotation_about({0, 1, 0}, 0.1 + 0.49 * j) * Vec3{0, 0, 0.06});
  });
  append(target, ball);
  const Mesh blink = mapped(skin, [](const Vec3& p) {
    return p + Vec3{0, 0.25 * std::max(0.0, 0.08 - norm(p - Vec3{0.5, 0.5, 0})), 0};
  });
  const std::vector<Marker> markers{{0, 0}, {40, 40}, {1640, 1640}};
  const Animation result =
      Transfer(skin, target, correspond(skin, target, markers)).apply(frames_of({blink}), execution());
  EXPECT_NEAR(result.frame(0)[840].y, 0.52, 1e-4);
  EXPECT_LT(distance(result.frame(0).subspan(skin.vertex_count()), ball.positions), 1e-3);
}

TEST_P(Transfers, LashesGoWithTheSkinThatTheyGrowFrom) {
  const Mesh skin = sheet(41);
  Mesh target = skin;
  append(target, grid(7, 3, Wrap::kNone, [](Index i, Index j) {
           return Vec3{0.425 + 0.025 * i, 0.5 + 0.02 * j, 0.001 + 0.02 * j};
         }));
  const Mesh blink = mapped(skin, [](const Vec3& p) {
    return p - Vec3{0, 0.25 * std::max(0.0, 0.08 - norm(p - Vec3{0.5, 0.5, 0})), 0};
  });
  const std::vector<Marker> markers{{0, 0}, {40, 40}, {1640, 1640}};
  const Animation result =
      Transfer(skin, target, correspond(skin, target, markers)).apply(frames_of({blink}), execution());
  for (Index i = 0; i < 7; ++i) {
    const Index tip = 41 * 41 + 14 + i;
    EXPECT_NEAR(result.frame(0)[tip].y - target.positions[tip].y, blink.positions[837 + i].y - 0.5, 1e-3)
        << i;
  }
}

TEST(Transfer, AMapIsHeldToItsMeshes) {
  const Unlike pair;
  const Correspondence map = correspond(pair.source, pair.target, pair.markers);
  Mesh renumbered = pair.target;
  for (Index& v : renumbered.corners) v = v * 37 % 192;
  EXPECT_THAT(error_of([&] { Transfer(pair.source, renumbered, map); }), HasSubstr("renumbered"));

  const Similarity change{{{1, 0, 0}, {0, 0, -1}, {0, 1, 0}}, 100, {7, 0, 0}};
  const Transfer changed(pair.source, mapped(pair.target, change), map);
  EXPECT_THAT(joined(changed.notes()), HasSubstr("aligned again"));
  const Animation poses = examples::wobble(pair.source, 1);
  Animation expected = Transfer(pair.source, pair.target, map).apply(poses, {Backend::kCpu});
  for (Vec3& p : expected.positions()) p = change(p);
  EXPECT_LT(distance(changed.apply(poses, {Backend::kCpu}).positions(), expected.positions(), 400), 0.01);
}

TEST(Correspond, SaysWhatItAssumedAndWhatLooksWrong) {
  Unlike pair;
  EXPECT_THAT(correspond(pair.source, pair.target, pair.markers).notes, ::testing::IsEmpty());
  const Mesh turned = mapped(
      pair.target, [](const Vec3& p) { return rotation_about({0, 0, 1}, 0.2) * Vec3{p.x, p.y, 3 * p.z}; });
  EXPECT_THAT(joined(correspond(pair.source, turned, pair.markers).notes), HasSubstr("--align free"));
  EXPECT_NEAR(
      correspond(pair.source, turned, pair.markers, {.alignment = Alignment::kFree}).alignment.rotation.y.x,
      std::sin(0.2), 0.03);
  pair.markers[0].target = 12;
  EXPECT_THAT(joined(correspond(pair.source, pair.target, pair.markers).notes),
              HasSubstr("marker 0 12 fits far worse"));
  for (std::size_t m = 0; m < 12; ++m) pair.markers[m].target = static_cast<Index>(m * m * 7 % 192);
  EXPECT_THAT(joined(correspond(pair.source, pair.target, pair.markers).notes), HasSubstr("fit badly"));
}

TEST(Correspond, TheSameQuadsSplitAndWoundOtherwiseNeedNoMarkers) {
  const Mesh quads = sheet(5);
  Mesh triangles{.positions = quads.positions};
  for (std::size_t f = 0; f < quads.face_count(); ++f) {
    const auto q = quads.face(f);
    triangles.add_face({q[3], q[1], q[0]});
    triangles.add_face({q[3], q[2], q[1]});
  }
  EXPECT_TRUE(correspond(quads, triangles).same_vertices);
}

TEST_P(Transfers, APartialSourceDrivesTheWholeTarget) {
  const Mesh target = sheet(13, 3);
  const Mesh patch = sheet(4);
  const std::vector<Marker> markers{{0, 0}, {3, 4}, {12, 156}, {15, 160}};
  const Correspondence map = correspond(patch, target, markers);
  EXPECT_EQ(map.matched_count(), 2 * 4 * 12);
  const Similarity motion{rotation_about({0, 1, 1}, 2.5), 1, {0, 1, 0}};
  const Animation result =
      Transfer(patch, target, map).apply(frames_of({mapped(patch, motion)}), execution());
  EXPECT_LT(distance(result.frame(0), mapped(target, motion).positions), 1e-4);
}

TEST_P(Transfers, ACollapsedPoseGivesAFiniteResult) {
  const Mesh rest = sheet(4);
  const Animation result = Transfer(rest, rest, correspond(rest, rest), {.rigidity = 1.0})
                               .apply(frames_of({sheet(4, 0)}), execution());
  // Halfway between the collapse and the rest shape.
  EXPECT_NEAR(norm(result.frame(0)[3] - result.frame(0)[0]), 0.5, 1e-5);
}

TEST_P(Transfers, BadPosesAreNamed) {
  const Mesh rest = sheet(4);
  const Transfer transfer(rest, rest, correspond(rest, rest), {.rigidity = 1.0, .iterations = 3});
  Animation poses = examples::wobble(rest, 20);
  poses.frame(17)[9].z = std::nan("");
  EXPECT_THAT(error_of([&] { std::ignore = transfer.apply(poses, execution()); }),
              HasSubstr("pose 17: vertex 9 is NaN"));
  EXPECT_THAT(error_of([&] { std::ignore = transfer.apply(frames_of({sheet(5)}), execution()); }),
              HasSubstr("the poses have 25 vertices"));
  EXPECT_EQ(transfer.apply(Animation(), execution()).frame_count(), 0);
}

TEST_P(Transfers, TargetsThatShareASourceGetTheirOwnResults) {
  const Unlike pair;
  const Mesh second = examples::lumpy_torus(768, 0.3);
  const std::vector<Transfer> transfers{
      Transfer(pair.source, pair.target, correspond(pair.source, pair.target, pair.markers),
               {.rigidity = 1.0, .iterations = 4}),
      Transfer(pair.source, second, correspond(pair.source, second))};
  const Animation poses = examples::wobble(pair.source, 3);
  std::array results{Animation(pair.target.vertex_count(), 3), Animation(second.vertex_count(), 3)};
  TransferWorkspace(transfers, execution())
      .apply(poses.view(), std::array{results[0].view(), results[1].view()});
  for (std::size_t t = 0; t < 2; ++t) {
    EXPECT_EQ(distance(results[t].positions(), transfers[t].apply(poses, execution()).positions()), 0);
  }
  const std::vector<Transfer> strangers{transfers[0], Transfer(second, second, correspond(second, second))};
  EXPECT_THAT(error_of([&] { TransferWorkspace(strangers, execution()); }), HasSubstr("different sources"));
}

TEST(Transfer, PlansRepeatWhenMadeAndUsedOnSeveralThreads) {
  const Unlike pair;
  const Animation poses = examples::wobble(pair.source, 2);
  const auto solve = [&] {
    return Transfer(pair.source, pair.target, correspond(pair.source, pair.target, pair.markers))
        .apply(poses, {Backend::kCpu});
  };
  std::array<Animation, 3> results;
  {
    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (Animation& result : results) threads.emplace_back([&] { result = solve(); });
  }
  for (const Animation& result : results) EXPECT_EQ(distance(result.positions(), solve().positions()), 0);
}

TEST(Transfer, BadArgumentsAreNamed) {
  const Unlike pair;
  const Correspondence map = correspond(pair.target, pair.target);
  const auto with = [&](const RigidityOptions& options) {
    return error_of([&] { Transfer(pair.target, pair.target, map, options); });
  };
  EXPECT_THAT(with({.rigidity = -1.0}), HasSubstr("the rigidity is -1"));
  EXPECT_THAT(with({.rigidity = std::vector<double>(5)}), HasSubstr("has 5 values"));
  EXPECT_THAT(with({.rigidity_scale = 0}), HasSubstr("rigidity scale"));
  EXPECT_THAT(with({.animation_weight = 0.0}), HasSubstr("nothing moves it"));
  EXPECT_THAT(with({.handles = {192}}), HasSubstr("handle vertex 192 is out of range"));
  EXPECT_THAT(with({.iterations = 0}), HasSubstr("0 iterations"));
  EXPECT_THAT(error_of([&] { Transfer(pair.source, pair.target, map); }), HasSubstr("make the map again"));
  const auto marked = [&](const std::vector<Marker>& markers) {
    return error_of(
        [&] { correspond(pair.source, pair.target, markers, {.find_markers = MarkerSearch::kOff}); });
  };
  EXPECT_THAT(marked({}), HasSubstr("markers are needed"));
  EXPECT_THAT(marked({{0, 0}, {1, 1}}), HasSubstr("at least three"));
  EXPECT_THAT(marked({{0, 0}, {1, 192}}), HasSubstr("marker 1: target vertex 192 is out of range"));
}

}  // namespace
}  // namespace pliant::test
