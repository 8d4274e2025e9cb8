// Finding markers, on generated bodies and faces whose true counterparts are known.

#include "anatomy/limbs.hpp"
#include "core/similarity.hpp"
#include "examples/masks.hpp"
#include "examples/quadrupeds.hpp"
#include "mesh/triangulate.hpp"
#include "support/figures.hpp"
#include "support/support.hpp"

namespace pliant::test {
namespace {

using testing::Contains;
using testing::IsEmpty;

/// How far from `expected` the target's end is, of the marker that is nearest to `place` on the source.
double miss(const FoundMarkers& found, const Mesh& source, const Mesh& target, const Vec3& place,
            const Vec3& expected) {
  const Marker marker = std::ranges::min(
      found.markers, {}, [&](const Marker& m) { return norm(source.positions[m.source] - place); });
  return norm(target.positions[marker.target] - expected);
}

Mesh ball(double cell) {
  return examples::isosurface([](const Vec3& p) { return norm(p) - 1; },
                              {{-1.31, -1.32, -1.33}, {1.3, 1.3, 1.3}}, cell);
}

TEST(Limbs, APersonHasFiveWhateverItsPoseAndPieces) {
  for (const Person& person : {Person{}, Person{.arms = 55, .girth = 1.3, .cell = 0.05}}) {
    const Mesh upper = person.mesh(person.hips + 0.2);
    const Mesh lower = person.mesh(-1, person.hips + 0.25);
    for (const Mesh& mesh : {person.mesh(), both(upper, lower)}) {
      const anatomy::Limbs limbs(
          PatchGraph(make_surface("", mesh.positions, triangulate(mesh), Weld::kAuto), 900));
      ASSERT_EQ(limbs.all.size(), 5);
      for (const Vec3& tip :
           {person.hand(-1), person.hand(1), Person::toe(-1), Person::toe(1), person.nose()}) {
        EXPECT_EQ(std::ranges::count_if(
                      limbs.all, [&](const anatomy::Limb& limb) { return norm(limb.end - tip) < 0.25; }),
                  1);
      }
    }
  }
}

TEST(FindMarkers, KeepsLeftAndFrontUnderTurnsScalesNumberingsAndRemeshings) {
  std::mt19937 random(17);
  std::uniform_real_distribution<double> unit;
  const Person one;
  const Mesh source = one.mesh();
  for (int trial = 0; trial < 4; ++trial) {
    const Person other{50 * unit(random), 0.75 + 0.3 * unit(random), 0.9 + 0.4 * unit(random),
                       0.03 + 0.02 * unit(random)};
    // The last is off the axes.
    const Similarity map{trial < 3 ? quarter_turns()[random() % 24] : rotation_about({1, 2, 3}, 0.9),
                         std::pow(10, 4 * unit(random) - 2),
                         {3, -7, 5}};
    const Mesh target = renumbered(mapped(other.mesh(), map), random);
    const FoundMarkers found = find_markers(source, target);
    EXPECT_THAT(found.notes, IsEmpty());
    EXPECT_GE(found.confidence, 0.5);
    for (const double side : {-1.0, 1.0}) {
      EXPECT_LT(miss(found, source, target, one.hand(side), map(other.hand(side))), 0.12 * map.scale)
          << trial;
      EXPECT_LT(miss(found, source, target, Person::toe(side), map(Person::toe(side))), 0.12 * map.scale)
          << trial;
    }
  }
}

TEST(FindMarkers, PairsADogWithASauropodAsTheirSkeletonsDoAndRepeats) {
  const examples::Quadrupeds animals = examples::make_quadrupeds();
  const FoundMarkers found = find_markers(animals.dog, animals.sauropod);
  EXPECT_GE(found.confidence, 0.5);
  EXPECT_EQ(find_markers(animals.dog, animals.sauropod).markers, found.markers);
  double sum = 0;
  for (const auto& [from, to] : animals.markers) {
    sum += miss(found, animals.dog, animals.sauropod, animals.dog.positions[from],
                animals.sauropod.positions[to]);
  }
  EXPECT_LT(sum / static_cast<double>(animals.markers.size()), 0.06 * diagonal(animals.sauropod.positions));
}

TEST(FindMarkers, RefusesABallOntoABody) {
  EXPECT_THAT(error_of([] { correspond(ball(0.15), Person().mesh()); }),
              HasSubstr("give a few with --markers"));
}

TEST(FindMarkers, DoubtsAShapeWithNoFrontUntilAMarkerShowsIt) {
  // Without feet and head, a person is the same from behind.
  const Person one;
  const Person other{.girth = 1.2, .cell = 0.04};
  const Mesh source = one.mesh(0.2, one.hips + 0.62);
  const Mesh target = other.mesh(0.2, other.hips + 0.62);
  const FoundMarkers doubtful = find_markers(source, target);
  EXPECT_LT(doubtful.confidence, 0.5);
  EXPECT_THAT(doubtful.notes, Contains(HasSubstr("may be swapped")));

  for (const double side : {-1.0, 1.0}) {
    const std::array given{Marker{vertex_near(source, one.hand(1)), vertex_near(target, other.hand(side))}};
    const FoundMarkers guided = find_markers(source, target, given);
    EXPECT_EQ(guided.markers[0], given[0]);
    EXPECT_GE(guided.confidence, 0.5);
    EXPECT_LT(miss(guided, source, target, one.hand(-1), other.hand(-side)), 0.12);
  }
}

TEST(FindMarkers, CompletesAFewThatLeaveOutALimb) {
  const Person one;
  const Person other{.arms = 30, .cell = 0.045};
  const Mesh source = one.mesh();
  const Mesh target = other.mesh();
  std::vector<Marker> given{{vertex_near(source, one.nose()), vertex_near(target, other.nose())}};
  for (const double side : {-1.0, 1.0}) {
    given.push_back({vertex_near(source, Person::toe(side)), vertex_near(target, Person::toe(side))});
  }
  EXPECT_THAT(correspond(source, target, given).notes, Contains(HasSubstr("more were found")));
  EXPECT_THAT(correspond(source, target, given, {.find_markers = MarkerSearch::kOff}).notes,
              testing::Not(Contains(HasSubstr("more were found"))));
}

TEST(FindMarkers, TakesAnInsideOutTargetForAMirrorImageAndSaysSo) {
  const Person one;
  const Mesh source = one.mesh();
  const auto swap_axes = [](const Vec3& p) { return Vec3{p.z, p.y, p.x}; };
  const Mesh target = mapped(Person{.cell = 0.045}.mesh(), swap_axes);
  const FoundMarkers found = find_markers(source, target);
  EXPECT_THAT(found.notes, Contains(HasSubstr("wound inwards")));
  EXPECT_LT(miss(found, source, target, one.hand(1), swap_axes(one.hand(1))), 0.12);
}

TEST(FindMarkers, ClosesTheEyeOfAHeadInOtherAxes) {
  const examples::Mask mask = examples::open_mask();
  const examples::Mask head = examples::mask_head();
  const Mesh target = mapped(head.mesh, Similarity{quarter_turns()[13], 30, {1, 2, 3}});
  const Animation frames =
      Transfer(mask.mesh, target, correspond(mask.mesh, target)).apply(expressions_of(mask));
  const auto gap = [&](std::span<const Vec3> frame, double x) {
    return norm(frame[head.at({x, 0.4, 1})] - frame[head.at({x, 0.4, -1})]);
  };
  EXPECT_LT(gap(frames.frame(examples::kBlink), 0.4), 0.15 * gap(target.positions, 0.4));
  EXPECT_NEAR(gap(frames.frame(examples::kBlink), -0.4), gap(target.positions, -0.4), 1e-3);
}

TEST(Correspond, FitsAVeryFineSourceAsItDoesACoarseOne) {
  const Mesh target = Person{.girth = 1.2}.mesh();
  const Person fine{.cell = 0.0085};
  const Mesh source = fine.mesh();
  ASSERT_GT(triangulate(source).size(), 60'000);
  const Animation frames = Transfer(source, target, correspond(source, target))
                               .apply(frames_of({fine.with_arm_turned(source, {0, 1, 0}, -60)}));
  EXPECT_LT(distance(frames.frame(0), fine.with_arm_turned(target, {0, 1, 0}, -60).positions,
                     diagonal(target.positions)),
            0.02);
}

}  // namespace
}  // namespace pliant::test
