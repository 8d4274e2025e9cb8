// Rest poses, mirror images, pieces and the ground.

#include "core/similarity.hpp"
#include "support/figures.hpp"
#include "support/support.hpp"

namespace pliant::test {
namespace {

using testing::Contains;
using testing::Not;

TEST(RestPoses, AnAIsMatchedToATByDefault) {
  const Person tee;
  const Mesh source = tee.mesh();
  for (const double arms : {30.0, 50.0}) {
    const Person low{.arms = arms, .cell = 0.04};
    const Mesh target = low.mesh();
    const Correspondence map = correspond(source, target);
    const Animation unmatched =
        Transfer(source, target, map, {.match_pose = false}).apply(frames_of({source}));
    EXPECT_LT(checks::relative_distance(unmatched.positions(), target.positions, 1), 1e-5);
    EXPECT_LT(rest_misfit(tee.with_arm_turned(source, {0, 0, 1}, -arms), target, map),
              rest_misfit(source, target, map));

    const Transfer matched(source, target, map);
    EXPECT_THAT(matched.notes(), Contains(HasSubstr("turned 2 limbs")));
    const Animation frames = matched.apply(frames_of({source, tee.with_arm_turned(source, {0, 0, 1}, -70)}));
    const Vec3 tip = low.hand(1) + 0.04 * normalized(low.hand(1) - low.shoulder(1));
    const Index hand = vertex_near(target, tip);
    const double size = diagonal(target.positions);
    for (const auto& [frame, degrees] : {std::pair{0, arms}, {1, arms - 70}}) {
      const Vec3 expected = low.shoulder(1) + rotation_about({0, 0, 1}, degrees * kDegree) *
                                                  (target.positions[hand] - low.shoulder(1));
      EXPECT_LT(norm(frames.frame(frame)[hand] - expected), 0.02 * size) << arms << ' ' << frame;
    }
    const Index belly = vertex_near(target, {0, low.hips + 0.2, 0.2});
    EXPECT_LT(norm(frames.frame(0)[belly] - target.positions[belly]), 0.004 * size);
  }
}

TEST(RestPoses, AnotherBuildIsNoOtherPose) {
  const Mesh source = Person().mesh();
  const Mesh target = Person{.arms = 5, .hips = 0.75, .girth = 1.4, .cell = 0.04}.mesh();
  EXPECT_THAT(Transfer(source, target, correspond(source, target)).notes(),
              Not(Contains(HasSubstr("rest pose"))));
}

TEST(Surroundings, AFloorOrASecondFigureTakesNoPartInThePairing) {
  const Mesh source = Person{.cell = 0.05}.mesh();
  const Mesh target = Person{.girth = 1.2, .cell = 0.06}.mesh();
  const Correspondence alone = correspond(source, target);
  const auto beside = [](Mesh mesh, const Mesh& other, const Vec3& shift) {
    const auto first = static_cast<Index>(mesh.vertex_count());
    mesh.parts = {{0, "body"}, {static_cast<Index>(mesh.face_count()), "other"}};
    for (const Vec3& p : other.positions) mesh.positions.push_back(p + shift);
    for (std::size_t f = 0; f < other.face_count(); ++f) {
      mesh.add_face({first + other.face(f)[0], first + other.face(f)[1], first + other.face(f)[2]});
    }
    return mesh;
  };
  const Mesh floor{
      .positions = {{-2, 0, -2}, {0, 0, 3}, {2, 0, -2}}, .face_offsets = {0, 3}, .corners = {0, 1, 2}};
  EXPECT_EQ(correspond(beside(source, floor, {0, -0.02, 0}), beside(target, floor, {0, -0.02, 0})).pairs,
            alone.pairs);
  EXPECT_EQ(correspond(beside(source, target, {2, 0, 0}), beside(target, source, {0, 0, 1}), {},
                       {.source_parts = {"body"}, .target_parts = {"body"}})
                .pairs,
            alone.pairs);
}

PLIANT_ON_EACH_BACKEND(Bodies);

TEST_P(Bodies, AMirrorImageGetsTheMirroredMotion) {
  const Person person{.cell = 0.06};
  const Mesh source = person.mesh();
  const Mesh pose = person.with_arm_turned(source, {0, 1, 0}, -70);
  const auto mirror = [](const Vec3& p) { return Vec3{2 * p.z, 2 * p.y, 2 * p.x}; };
  const Mesh target = mapped(source, mirror);
  std::vector<Marker> markers;
  for (Index v = 0; v < source.vertex_count(); v += 23) markers.push_back({v, v});
  for (const std::vector<Marker>& given : {markers, {}}) {
    const Scratch folder;
    const Correspondence map = correspond(source, target, given);
    EXPECT_THAT(map.notes, Contains(HasSubstr("mirror image")));
    write_map(folder / "map", map);
    const Animation frames =
        Transfer(source, target, read_map(folder / "map")).apply(frames_of({pose}), execution());
    EXPECT_LT(distance(frames.frame(0), mapped(pose, mirror).positions, diagonal(target.positions)), 1e-3);
  }
}

TEST(Mirrors, ASheetThatIsBentTheOtherWayIsNone) {
  const auto sheet = [](double bend) {
    return grid(8, 8, Wrap::kNone, [&](Index column, Index row) {
      return Vec3{column - 3.5, 1.5 * row, bend * std::pow(column - 3.5, 2)};
    });
  };
  EXPECT_GT(determinant(correspond(sheet(0.01), sheet(-0.01)).alignment.rotation), 0);
}

TEST_P(Bodies, OverlappingPiecesStayTogether) {
  const Person person{.cell = 0.05};
  const Person stout{.hips = 0.8, .girth = 1.3, .cell = 0.055};
  const Mesh source = person.mesh();
  const Mesh upper = stout.mesh(stout.hips + 0.15);
  const Mesh lower = stout.mesh(-1, stout.hips + 0.22);
  const Mesh target = both(upper, lower);
  const Transfer transfer(source, target, correspond(source, target));
  EXPECT_THAT(transfer.notes(), Contains(HasSubstr("tied 1 piece")));
  const Animation frames =
      transfer.apply(frames_of({person.with_arm_turned(source, {0, 0, 1}, 80)}), execution());
  for (const double z : {-0.2, 0.2}) {
    const Index a = vertex_near(upper, {0, stout.hips + 0.18, z});
    const auto b = static_cast<Index>(upper.vertex_count() + vertex_near(lower, {0, stout.hips + 0.18, z}));
    EXPECT_LT(norm(frames.frame(0)[a] - frames.frame(0)[b] - (target.positions[a] - target.positions[b])),
              2e-3);
  }
}

TEST(Pieces, PartWhereTheSourcesDo) {
  const auto two_balls = [](double cell) {
    const Mesh ball = examples::isosurface([](const Vec3& p) { return norm(p) - 1; },
                                           {{-1.5, -1.51, -1.52}, {1.5, 1.5, 1.5}}, cell);
    const Mesh other = mapped(ball, [](const Vec3& p) { return p + Vec3{1.9, 0, 0}; });
    return both(ball, other);
  };
  const auto parted = [](Mesh mesh) {
    for (std::size_t v = mesh.vertex_count() / 2; v < mesh.vertex_count(); ++v) mesh.positions[v].x += 3;
    return mesh;
  };
  const Mesh source = two_balls(0.25);
  const Mesh target = two_balls(0.2);
  std::vector<Marker> markers;
  for (Index v = 0; v < source.vertex_count(); v += 17) {
    if (std::abs(source.positions[v].x - 0.95) > 0.5) {
      markers.push_back({v, vertex_near(target, source.positions[v])});
    }
  }
  const Animation frames =
      Transfer(source, target, correspond(source, target, markers)).apply(frames_of({parted(source)}));
  EXPECT_LT(distance(frames.frame(0), parted(target).positions), 0.1);
}

/// A strip along y of three vertices a row. Rows 4 and 5 lie on one line: on each other, or shifted along it.
Mesh doubled_strip(double shift) {
  return grid(3, 10, Wrap::kNone, [&](Index column, Index row) {
    return Vec3{column + (row == 5 ? shift : 0), row - (row > 4 ? 1.0 : 0), 0};
  });
}

TEST_P(Bodies, FacesWithNoAreaStillHoldTheirSidesTogether) {
  for (const double shift : {0.0, 0.3}) {
    const Mesh mesh = doubled_strip(shift);
    const std::vector<Index> handles{0, 1, 2, 27, 28, 29};
    std::vector<Vec3> places(handles.size());
    std::ranges::transform(handles, places.begin(),
                           [&](Index v) { return mesh.positions[v] + Vec3{0, v > 2 ? 2.0 : 0, 0}; });
    Animation positions;
    positions.add_frame(places);
    const Animation frames = Arap(mesh, {.handles = handles}).apply(positions, execution());
    // The strip stretches evenly, so its middle goes half the way.
    for (Index v = 12; v < 18; ++v) EXPECT_NEAR(frames.frame(0)[v].y, 5, 0.03) << shift << ' ' << v;
  }
}

struct Footing {
  double sunk = 0;
  double afloat = 0;
  double slid = 0;
};

/// Of a person's frames in `Person::walk`, in which the foot on the side of x is planted in even steps.
Footing footing_of(const Mesh& rest, const Animation& frames, std::size_t frames_a_step) {
  const auto lowest = [](std::span<const Vec3> points) { return std::ranges::min(points, {}, &Vec3::y).y; };
  const double floor = lowest(rest.positions);
  Footing footing;
  for (std::size_t f = 0; f + 1 < frames.frame_count(); ++f) {
    footing.sunk = std::max(footing.sunk, floor - lowest(frames.frame(f)));
    footing.afloat = std::max(footing.afloat, lowest(frames.frame(f)) - floor);
    const Index sole = vertex_near(rest, {f / frames_a_step % 2 == 0 ? 0.17 : -0.17, -0.1, 0.1});
    footing.slid += norm(frames.frame(f + 1)[sole] - frames.frame(f)[sole]);
  }
  return footing;
}

TEST_P(Bodies, ShortLegsNeitherSinkNorSlideOnTheGround) {
  const Person tall{.cell = 0.05};
  const Person low{.hips = 0.6, .girth = 1.1, .cell = 0.055};
  const Mesh source = tall.mesh();
  const Mesh rest = low.mesh();
  // The target has z up, and other units.
  const Similarity map{rotation_about({1, 0, 0}, 90 * kDegree), 100, {5, 6, 7}};
  const Mesh target = mapped(rest, map);
  const Correspondence pairs = correspond(source, target);
  for (const double turn : {0.0, 0.35}) {
    const auto walked = [&](bool ground) {
      Animation frames = Transfer(source, target, pairs, {.ground = ground})
                             .apply(tall.walk(source, 4, 4, turn), execution());
      for (Vec3& p : frames.positions()) p = inverse(map)(p);
      return frames;
    };
    const Animation frames = walked(true);
    const Footing footing = footing_of(rest, frames, 4);
    const double way = norm(centroid(frames.frame(16)) - centroid(frames.frame(0)));
    EXPECT_LT(footing.sunk, 1e-5);
    EXPECT_LT(footing.afloat, 0.005);
    EXPECT_LT(footing.slid, 0.02 * way) << turn;
    EXPECT_GT(footing_of(rest, walked(false), 4).slid, 2 * footing.slid);
    EXPECT_NEAR(way / (4 * 0.45), low.hips / tall.hips, 0.08);
  }
}

TEST_P(Bodies, GroundAgreesWithTheReferenceAndLetsAClipLeaveIt) {
  const Person person{.cell = 0.06};
  const Mesh source = person.mesh();
  const Mesh target =
      mapped(source, [](const Vec3& p) { return Vec3{1.3 * p.x, p.y < 0.8 ? 0.7 * p.y : p.y - 0.24, p.z}; });
  Animation poses = person.walk(source, 2, 3, 0.5);
  for (const double rise : {-0.3, 1.0}) {
    poses.add_frame(mapped(source, Similarity{.translation = {0, rise, 0}}).positions);
  }
  const Transfer transfer(source, target, correspond(source, target), {.ground = true});
  const Animation frames = transfer.apply(poses, execution());
  const double size = diagonal(target.positions);
  EXPECT_LT(
      distance(frames.positions(), transfer.apply(poses, {.backend = Backend::kReference}).positions(), size),
      1e-4);
  const Mesh below = mapped(target, Similarity{.translation = {0, -0.3 * 0.7, 0}});
  EXPECT_LT(distance(frames.frame(7), below.positions, size), 2e-3);
  EXPECT_NEAR(centroid(frames.frame(8)).y - centroid(target.positions).y, 0.7, 0.03);
}

TEST(Ground, IsRefusedWhereItHasNoMeaning) {
  const Mesh tube = examples::square_tube();
  EXPECT_THAT(error_of([&] { Arap(tube, {.handles = {0}, .ground = true}); }), HasSubstr("for a transfer"));
  EXPECT_THAT(
      error_of([&] { Transfer(tube, tube, correspond(tube, tube), {.handles = {0}, .ground = true}); }),
      HasSubstr("--handles"));
}

}  // namespace
}  // namespace pliant::test
