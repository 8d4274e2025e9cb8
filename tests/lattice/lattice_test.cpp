#include <random>

#include "examples/lattices.hpp"
#include "support/support.hpp"

namespace pliant::test {
namespace {

using enum Basis;
using examples::scattered;
using examples::shaken_box;
using examples::shaken_ring;

constexpr Execution kReference{.backend = Backend::kReference};
constexpr Affine kMap{{{1.1, 0.2, 0}, {-0.3, 0.9, 0.1}, {0, 0.4, 1.5}}, {0.3, -0.2, 0.1}};

template <class Map>
std::vector<Vec3> through(std::vector<Vec3> points, Map map) {
  std::transform(points.begin(), points.end(), points.begin(), map);
  return points;
}

LatticeLayout random_layout(std::mt19937& random) {
  LatticeLayout layout{.outside = static_cast<Outside>(random() % 3)};
  for (int a = 0; a < 3; ++a) {
    layout.basis[a] = static_cast<Basis>(random() % 6);
    layout.size[a] =
        static_cast<Index>(layout.basis[a] == kPiecewiseBezier ? 1 + 3 * (random() % 3) : 1 + random() % 7);
  }
  return layout;
}

LatticeReport report_of(const Tool& tool, std::span<const Vec3> points, const Execution& execution) {
  std::vector<Vec3> result(points.size());
  const Deformation job{Lattice(tool), frame_of(points), tool.deformed, frame_of(result)};
  return LatticeWorkspace(execution).apply({&job, 1})[0];
}

PLIANT_ON_EACH_BACKEND(Lattices);

TEST_P(Lattices, OneRaisedPointGivesEachBasisItsOwnCurve) {
  // Halfway from point 2 to the raised point 3, of seven.
  for (const auto& [basis, height] : {std::pair(kLinear, 0.5),
                                      {kBspline, 23.0 / 48},
                                      {kCatmullRom, 9.0 / 16},
                                      {kCardinal, 0.5 + 0.71 / 8},
                                      {kPiecewiseBezier, std::pow(2.5 / 3, 3)},
                                      {kBezier, 20 * std::pow(2.5 / 6 * 3.5 / 6, 3)}}) {
    Tool tool{.layout = {.size = {7, 1, 1}, .basis = {basis, basis, basis}},
              .rest = box_lattice({7, 1, 1}, {}, {6, 0, 0})};
    tool.deformed = tool.rest;
    tool.deformed[3].y = 1;
    EXPECT_NEAR(deform({{{2.5, 0, 9}}}, tool, 1, execution()).positions()[0].y, height, 1e-6);
  }
}

TEST_P(Lattices, RandomBoxesMatchTheReferenceAtAnyScaleAndPlace) {
  std::mt19937 random(3);
  for (std::uint32_t trial = 0; trial < 40; ++trial) {
    Tool tool = shaken_box(random_layout(random), trial);
    const std::vector<Vec3> points = scattered(70, {-0.9, -0.9, -0.9}, {0.9, 0.9, 0.9}, trial);
    const Animation expected = deform(points, tool, 1, kReference);
    const double scale = std::pow(10.0, static_cast<double>(random() % 41) - 20);
    const Similarity place{.scale = scale, .translation = {300 * scale, 0, 0}};
    tool.rest = through(tool.rest, place);
    tool.deformed = through(tool.deformed, place);
    EXPECT_LT(distance(deform(through(points, place), tool, 1, execution()).positions(),
                       through({expected.positions().begin(), expected.positions().end()}, place), scale),
              1e-5)
        << trial;
  }
}

TEST_P(Lattices, ACurvedLatticeGivesItsAffineMapWithEveryBasis) {
  for (const Basis basis : {kBezier, kPiecewiseBezier, kBspline, kLinear, kCatmullRom, kCardinal}) {
    Tool tool = shaken_ring({.size = {4, 13, 4}, .basis = {basis, basis, basis}}, 0.3, 1);
    tool.deformed = through(tool.rest, kMap);
    const std::vector<Vec3> points =
        through(scattered(200, {0.35, 0.05, -0.5}, {0.42, 4.6, 0.5}, 2),
                [](const Vec3& p) { return Vec3{p.x * std::cos(p.y), p.x * std::sin(p.y), p.z}; });
    EXPECT_LT(distance(deform(points, tool, 1, execution()).positions(), through(points, kMap)), 1e-5)
        << static_cast<int>(basis);
  }
}

TEST_P(Lattices, EveryPointOfATwistedLatticeIsFoundWhereItWasPut) {
  // A box lattice with its final shape as a coil puts points there; the coil as an initial lattice takes them
  // back.
  const LatticeLayout layout{.size = {40, 3, 3}, .basis = {kBspline, kCatmullRom, kLinear}, .curved = true};
  const std::vector<Vec3> box = box_lattice(layout.size, {}, {1, 1, 1});
  const std::vector<Vec3> coil = through(box, [](const Vec3& p) {
    return Vec3{(1 + 0.8 * p.y) * std::cos(18 * p.x), (1 + 0.8 * p.y) * std::sin(18 * p.x),
                2 * p.x + 0.6 * p.z};
  });
  std::vector<Vec3> points = scattered(600, {}, {1, 1, 1}, 4);
  points.insert(points.end(), box.begin(), box.end());
  const Animation coiled = deform(points, {"", layout, box, coil}, 1, kReference);
  EXPECT_LT(distance(deform(coiled.positions(), {"", layout, coil, box}, 1, execution()).positions(), points),
            1e-5);
}

TEST_P(Lattices, PointsOnAndBesideACollapsedAxisAreFound) {
  std::vector<Vec3> points = scattered(100, {-0.03, -0.03, -0.45}, {0.03, 0.03, 0.45}, 1);
  for (int k = -45; k <= 45; ++k) points.push_back({0, 0, 0.01 * k});
  for (const Basis basis : {kBspline, kLinear, kCatmullRom, kCardinal}) {
    const Tool cylinder = shaken_ring(
        {.size = {4, 12, 5}, .basis = {basis, basis, basis}, .closed = {false, true, false}}, 0, 1);
    Tool sphere = cylinder;
    sphere.rest = through(cylinder.rest, [](const Vec3& p) {
      const double latitude = 180 * kDegree * p.z;
      return Vec3{p.x * std::cos(latitude), p.y * std::cos(latitude),
                  std::hypot(p.x, p.y) * std::sin(latitude)};
    });
    for (Tool tool : {cylinder, sphere}) {
      tool.deformed = through(tool.rest, kMap);
      EXPECT_LT(distance(deform(points, tool, 1, execution()).positions(), through(points, kMap)), 1e-5)
          << static_cast<int>(basis);
    }
  }
}

TEST_P(Lattices, OutsidePointsStayOrFadeWithoutAJump) {
  Tool tool{.layout = {.size = {4, 4, 4}}, .rest = box_lattice({4, 4, 4}, {}, {1, 1, 1})};
  tool.deformed = through(tool.rest, [](const Vec3& p) { return p + Vec3{0, 1, 0}; });
  const std::vector<Vec3> points{{1, 0, 1},     {1.001, 0, 1}, {1.125, 0, 1},
                                 {1.249, 0, 1}, {1.3, 0, 1},   {-1e20, 0, 0}};
  const auto lifts = [&](Outside outside, bool curved) {
    tool.layout.outside = outside;
    tool.layout.curved = curved;
    std::vector<double> heights;
    for (const Animation result = deform(points, tool, 1, execution()); const Vec3& p : result.positions()) {
      heights.push_back(p.y);
    }
    return heights;
  };
  const auto near = [](const std::vector<double>& values) {
    return ::testing::Pointwise(::testing::DoubleNear(1e-4), values);
  };
  EXPECT_THAT(lifts(Outside::kExtend, false), near({1, 1, 1, 1, 1, 1}));
  for (const bool curved : {false, true}) {
    EXPECT_THAT(lifts(Outside::kKeep, curved), near({1, 0, 0, 0, 0, 0}));
    EXPECT_THAT(lifts(Outside::kFade, curved), near({1, 1, 0.5, 0, 0, 0}));
    EXPECT_EQ(report_of(tool, points, execution()).outside, 2);
  }
}

TEST_P(Lattices, NormalsStayPerpendicularToTheDeformedSurface) {
  for (const Tool& tool : {shaken_box({.size = {5, 6, 4}, .outside = Outside::kFade, .fade = 1}, 1),
                           shaken_ring({.size = {3, 9, 4}, .closed = {false, true, false}}, 0.1, 2)}) {
    const Vec3 normal = normalized({1, 2, 2});
    const std::vector<Vec3> points = scattered(40, {0.2, 0.1, -0.45}, {0.6, 0.5, 0.45}, 5);
    const std::vector<Vec3> normals(points.size(), normal);
    std::vector<Vec3> moved(points.size());
    std::vector<Vec3> turned(points.size());
    const Deformation job{Lattice(tool),     frame_of(points), tool.deformed, frame_of(moved), {}, {},
                          frame_of(normals), frame_of(turned)};
    LatticeWorkspace(execution()).apply({&job, 1});
    const auto tangents = [&](const Vec3& along) {
      const auto at = [&](double step) {
        return deform(through(points, Affine{{}, step * along}), tool, 1, kReference);
      };
      std::vector<Vec3> result(points.size());
      const std::array sides{at(1e-3), at(-1e-3)};
      for (std::size_t i = 0; i < result.size(); ++i) {
        result[i] = sides[0].positions()[i] - sides[1].positions()[i];
      }
      return result;
    };
    const std::array first = {tangents(normalized({2, -1, 0})),
                              tangents(cross(normal, normalized({2, -1, 0})))};
    for (std::size_t i = 0; i < points.size(); ++i) {
      EXPECT_LT(norm(turned[i] - normalized(cross(first[0][i], first[1][i]))), 1e-3);
    }
    EXPECT_GT(distance(turned, normals), 0.1);
  }
}

TEST_P(Lattices, APointHasTheSameBitsInAnyBatch) {
  const std::vector<Vec3> points =
      scattered(GetParam() == Backend::kCpu ? 9001 : 601, {-1, -1, -0.6}, {1, 1, 0.6}, 6);
  for (const Tool& tool : {shaken_box({.size = {5, 4, 6}}, 1), shaken_ring({.size = {3, 8, 2}}, 0.4, 1)}) {
    const Animation all = deform(points, tool, 67, execution());
    Execution lean = execution();
    lean.threads = 1;
    lean.memory = 1000;
    EXPECT_EQ(distance(deform(points, tool, 67, lean).positions(), all.positions()), 0);
    EXPECT_EQ(
        distance(deform(std::span(points).last(131), tool, 1, lean).positions(), all.frame(66).last(131)), 0);
    EXPECT_EQ(distance(all.frame(0), points), 0);
  }
}

TEST_P(Lattices, PointsThatFailToEmbedAreCountedAndStay) {
  // Its middle is pinched to a plane, in which Newton's method has no direction.
  Tool tool{.layout = {.size = {4, 2, 2}, .basis = {kLinear, kLinear, kLinear}},
            .rest = box_lattice({4, 2, 2}, {}, {3, 1, 1})};
  for (Vec3& p : tool.rest) p.y = p.x == 1 || p.x == 2 ? p.x : p.x + p.y;
  tool.deformed = through(tool.rest, kMap);
  const std::vector<Vec3> points{{1.5, 1.7, 0.5}, {0.2, 0.4, 0.5}, {9, 9, 9}};
  const LatticeReport report = report_of(tool, points, execution());
  EXPECT_EQ(report.failed, 1);
  EXPECT_EQ(report.outside, 1);
  EXPECT_LT(
      distance(deform(points, tool, 1, execution()).positions(), {{points[0], kMap(points[1]), points[2]}}),
      1e-5);
}

TEST_P(Lattices, ANanIsAnErrorWhereverItIs) {
  for (const Tool& tool : {shaken_box({}, 1), shaken_ring({.size = {2, 6, 2}}, 0.5, 1)}) {
    for (const std::size_t at : {0, 17, 34}) {
      std::vector<Vec3> points(35);
      points[at].y = at == 0 ? std::numeric_limits<double>::infinity() : std::nan("");
      EXPECT_THAT(error_of([&] { deform(points, tool, 1, execution()); }), HasSubstr("of 1 point is NaN"));
    }
  }
}

TEST(Lattice, FindsTheCellsThatFoldOver) {
  Tool tool{.layout = {.size = {5, 2, 2}, .basis = {kLinear, kLinear, kLinear}},
            .rest = box_lattice({5, 2, 2}, {}, {-4, 1, 1})};
  const auto pushed = [&](double by) {
    return through(tool.rest, [&](Vec3 p) { return p.x == -2 ? p - Vec3{by, 0, 0} : p; });
  };
  EXPECT_THAT(Lattice(tool).folded_cells(pushed(0.9)), ElementsAre());
  EXPECT_THAT(Lattice(tool).folded_cells(pushed(1.1)), ElementsAre(LatticeSize{2, 0, 0}));
  EXPECT_THAT(Lattice(tool.layout, pushed(1.1)).folded_cells(pushed(1.1)), ElementsAre(LatticeSize{2, 0, 0}));
  // A B-spline smooths that push away, and a cylinder's axis is no fold.
  tool.layout.basis[0] = kBspline;
  EXPECT_THAT(Lattice(tool).folded_cells(pushed(1.1)), ElementsAre());
  const Lattice cylinder(shaken_ring({.size = {3, 8, 2}, .closed = {false, true, false}}, 0, 1));
  EXPECT_THAT(cylinder.folded_cells(cylinder.rest()), ElementsAre());
}

TEST(Lattice, FindsASplineThatOvershootsBetweenUnevenPoints) {
  std::vector<Vec3> rest = box_lattice({5, 2, 2}, {-1, 0, 0}, {1, 1, 1});
  for (Vec3& p : rest) p.x *= std::abs(p.x) == 1 ? 1 : 0.2;
  EXPECT_EQ(
      Lattice({.size = {5, 2, 2}, .basis = {kCatmullRom, kLinear, kLinear}}, rest).folded_cells(rest).size(),
      2);
}

TEST(Lattice, AThinPlateWithASlightCamberIsNoBox) {
  std::vector<Vec3> rest = box_lattice({3, 2, 2}, {}, {700, 100, 0.05});
  EXPECT_FALSE(Lattice({.size = {3, 2, 2}}, rest).is_curved());
  for (Vec3& p : rest) p.z += p.x == 350 ? 0.04 : 0;
  EXPECT_TRUE(Lattice({.size = {3, 2, 2}}, rest).is_curved());
}

TEST(Lattice, PointsMayBeDeformedInPlace) {
  const Tool tool = shaken_ring({.size = {2, 6, 2}}, 0.5, 1);
  const Animation expected = deform(tool.rest, tool, 3);
  Animation frames(tool.rest.size(), 3);
  std::copy(tool.rest.begin(), tool.rest.end(), frames.positions().begin());
  std::vector<Vec3> lattices;
  for (const double share : {0.0, 0.5, 1.0}) std::ranges::copy(tool.at(share), std::back_inserter(lattices));
  LatticeWorkspace().apply(
      std::vector<Deformation>{{Lattice(tool), frames.view().slice(0), lattices, frames.view()}});
  EXPECT_TRUE(std::ranges::equal(frames.positions(), expected.positions()));
}

TEST(Lattice, RefusesJobsThatDoNotFit) {
  const Tool tool = shaken_ring({.size = {2, 6, 2}}, 0.5, 1);
  std::vector<Vec3> points(3);
  LatticeWorkspace workspace(kReference);
  const Deformation good{Lattice(tool), frame_of(points), tool.deformed, frame_of(points)};
  const Embedding embedding = workspace.embed(good.lattice, good.points);
  const auto error = [&](auto spoil) {
    std::vector jobs{good, good};
    spoil(jobs[1]);
    return error_of([&] { workspace.apply(jobs); });
  };
  EXPECT_THAT(error([](Deformation& job) { job.result = {}; }),
              HasSubstr("job 1: result has 0 entries, where 3"));
  EXPECT_THAT(error([](Deformation& job) { job.deformed = job.deformed.first(5); }),
              HasSubstr("whole number of frames"));
  EXPECT_THAT(error([](Deformation& job) { job.placement.linear.x = {}; }), HasSubstr("flattens"));
  EXPECT_THAT(error([&](Deformation& job) { job.placement = kMap, job.embedding = &embedding; }),
              HasSubstr("another lattice, placement"));
}

TEST(Lattice, AToolSurvivesItsFile) {
  const Scratch scratch;
  Tool tool = shaken_ring(
      {{3, 6, 2}, {kCardinal, kPiecewiseBezier, kBezier}, {false, true, false}, Outside::kFade, 0.3, true},
      0.2, 1);
  tool.strength = 0.7;
  write_tool(scratch / "a.json", tool);
  const Tool read = read_tool(scratch / "a.json");
  EXPECT_EQ(read.layout, tool.layout);
  EXPECT_EQ(read.at(1), tool.at(1));
}

}  // namespace
}  // namespace pliant::test
