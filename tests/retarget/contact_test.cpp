// Contact on rigs and on surfaces, judged on the played meshes.

#include "examples/people.hpp"
#include "mesh/triangulate.hpp"
#include "pliant/playback.hpp"
#include "quality/unresolved.hpp"
#include "support/figures.hpp"
#include "support/support.hpp"

namespace pliant::test {
namespace {

using examples::with_flesh;

constexpr double kHeight = 1.86;
constexpr std::size_t kClapFrames = 31;

Asset built(double girth) { return with_flesh(examples::person({}), girth, 0.045); }

Asset clapper() {
  Asset asset = built(1);
  asset.clips = {examples::clap(asset, kClapFrames)};
  return asset;
}

/// By the sum of the solid angles (Van Oosterom and Strackee 1983).
double winding_number(std::span<const Vec3> points, std::span<const Triangle> triangles, const Vec3& p) {
  double sum = 0;
  for (const auto& [i, j, k] : triangles) {
    const Vec3 a = normalized(points[i] - p);
    const Vec3 b = normalized(points[j] - p);
    const Vec3 c = normalized(points[k] - p);
    sum += std::atan2(dot(a, cross(b, c)), 1 + dot(a, b) + dot(b, c) + dot(c, a));
  }
  return sum / (360 * kDegree);
}

/// Of a person in a T, the share of the forearms and hands that is inside the rest in a frame.
double share_inside(const Mesh& rest, std::span<const Vec3> frame) {
  std::vector<Triangle> body = triangulate(rest);
  std::erase_if(body, [&](const Triangle& t) {
    return std::abs(rest.positions[t[0]].x) > 0.22 && rest.positions[t[0]].y > 1.35;
  });
  double inside = 0;
  double all = 0;
  for (Index v = 0; v < frame.size(); ++v) {
    if (std::abs(rest.positions[v].x) < 0.46) continue;
    ++all;
    inside += std::abs(winding_number(frame, body, frame[v])) > 0.5 ? 1 : 0;
  }
  return inside / all;
}

/// How far the hand on the side of x is from the other, along x.
double gap_between_hands(const Mesh& rest, std::span<const Vec3> frame, double wrist) {
  std::array<double, 2> nearest{1, 1};
  for (Index v = 0; v < frame.size(); ++v) {
    const double x = rest.positions[v].x;
    if (std::abs(x) > wrist) nearest[x > 0] = std::min(nearest[x > 0], x > 0 ? frame[v].x : -frame[v].x);
  }
  return nearest[0] + nearest[1];
}

double lowest_of(std::span<const Vec3> points) { return std::ranges::min(points, {}, &Vec3::y).y; }

double jerk_of(const Animation& frames) {
  double sum = 0;
  for (std::size_t f = 3; f < frames.frame_count(); ++f) {
    for (std::size_t v = 0; v < frames.vertex_count(); ++v) {
      sum += norm(frames.frame(f)[v] - 3 * frames.frame(f - 1)[v] + 3 * frames.frame(f - 2)[v] -
                  frames.frame(f - 3)[v]);
    }
  }
  return sum;
}

Track sampled_track(Index joint, Track::Property property, std::size_t frames, const auto& value_at) {
  Track track{joint, property};
  for (std::size_t f = 0; f < frames; ++f) {
    const auto value = value_at(track.times.emplace_back(static_cast<double>(f) / 30));
    track.values.insert(track.values.end(), value.begin(), value.end());
  }
  return track;
}

PLIANT_ON_EACH_BACKEND(Contacts);

TEST_P(Contacts, ArmsStayOutOfAStoutBodyWithoutPoppingAndALoopStaysOne) {
  const Asset target = built(1.9);
  const Animation plain = play(retarget(clapper(), target, {.contact = false}, execution()), 0, 30);
  const Animation frames = play(retarget(clapper(), target, {}, execution()), 0, 30);
  EXPECT_GT(share_inside(target.mesh, plain.frame(0)), 0.2);
  for (const std::size_t f : {0U, 4U, 8U, 15U}) {
    EXPECT_LT(share_inside(target.mesh, frames.frame(f)), 0.03) << f;
  }
  EXPECT_LT(jerk_of(frames), 1.5 * jerk_of(plain));
  EXPECT_LT(distance(frames.frame(0), frames.frame(kClapFrames - 1), kHeight), 1e-4);
}

TEST(Contact, ALoopThatLacksItsLastFrameIsSmoothedAsOne) {
  Asset source = clapper();
  // It starts as the arms fall.
  for (Track& track : source.clips[0].tracks) {
    track.values.resize(track.values.size() - 4);
    track.times.pop_back();
    std::ranges::rotate(track.values, track.values.end() - 16);
  }
  source.clips[0].duration = source.clips[0].tracks[0].times.back();
  const Asset target = built(1.9);
  const Animation open = play(retarget(source, target), 0, 30);
  const Animation closed = play(retarget(clapper(), target), 0, 30);
  EXPECT_LT(distance(open.frame(0), closed.frame(kClapFrames - 5), kHeight), 1e-3);
}

TEST(Contact, UnrelatedPosesAreNotSmoothedTogether) {
  Asset source = clapper();
  Clip& clip = source.clips[0];
  for (Track& track : clip.tracks) {
    track.times.resize(3);
    track.values.resize(4);
    track.values.insert(track.values.end(), {0, 0, 0, 1, 0, 0, 0, 1});
    // From the sides to overhead.
    for (const std::size_t k : {4U, 8U}) {
      track.values[k + 2] = -track.values[2] * 0.6;
      track.values[k + 3] = std::sqrt(1 - track.values[k + 2] * track.values[k + 2]);
    }
  }
  clip.duration = 2.0 / 30;
  const Asset target = built(1.9);
  const Animation frames = play(retarget(source, target, {.ground = false}), 0, 30);
  const Animation plain = play(retarget(source, target, {.ground = false, .contact = false}), 0, 30);
  EXPECT_LT(share_inside(target.mesh, frames.frame(0)), 0.03);
  EXPECT_LT(distance(frames.frame(1), plain.frame(1), kHeight), 1e-4);
}

TEST(Contact, HandsMeetOnBroadShoulders) {
  Asset broad = examples::person({});
  broad.skeleton.joints[broad.skeleton.find("upper_arm.L")].rest.translation.x += 0.1;
  broad.skeleton.joints[broad.skeleton.find("upper_arm.R")].rest.translation.x -= 0.1;
  const Asset target = with_flesh(broad, 1, 0.045);
  const auto gap_with = [&](bool contact) {
    const Animation frames = play(retarget(clapper(), target, {.contact = contact}), 0, 30);
    return gap_between_hands(target.mesh, frames.frame(kClapFrames / 2), 0.82) / kHeight;
  };
  EXPECT_GT(gap_with(false), 0.08);
  EXPECT_NEAR(gap_with(true), 0, 0.015);
}

TEST(Contact, PosesThatTouchNothingAreLeftAlone) {
  std::mt19937 random(5);
  std::uniform_real_distribution<double> part(-0.15, 0.15);
  Asset source = built(1);
  Clip& clip = source.clips.emplace_back(Clip{"waving", 0.3, 30});
  for (const char* name : {"upper_arm.L", "upper_arm.R", "forearm.L", "forearm.R", "neck"}) {
    clip.tracks.push_back(
        sampled_track(source.skeleton.find(name), Track::Property::kRotation, 10, [&](double) {
          const Quaternion q = Quaternion{1, {part(random), part(random), part(random)}}.unit();
          return std::array{q.v.x, q.v.y, q.v.z, q.w};
        }));
  }
  const Asset target = built(1.7);
  EXPECT_LT(distance(play(retarget(source, target), 0, 30).positions(),
                     play(retarget(source, target, {.ground = false, .contact = false}), 0, 30).positions(),
                     kHeight),
            1e-3);
}

TEST(Contact, AJumpOntoAnotherLevelKeepsItsHeights) {
  for (const double step : {-0.4, 0.4}) {
    const auto level = [&](double time) {
      const double share = std::clamp(2 * time - 1, 0.0, 1.0);
      return step * share + 2 * share * (1 - share);
    };
    Asset source = built(1);
    source.clips = {{"jump", 1.5, 30, {sampled_track(2, Track::Property::kTranslation, 46, [&](double time) {
                       return std::array{0.0, 0.95 + level(time), 0.0};
                     })}}};
    const Asset target = built(1.5);
    const Animation frames = play(retarget(source, target), 0, 30);
    for (const std::size_t f : {0U, 10U, 22U, 38U, 45U}) {
      EXPECT_NEAR(lowest_of(frames.frame(f)) - lowest_of(target.mesh.positions),
                  level(static_cast<double>(f) / 30), 0.005 * kHeight)
          << step << ' ' << f;
    }
  }
}

TEST(Contact, AStoutBodyLiesOnTheFloorAndKeepsItsShape) {
  Asset source = built(1);
  const auto both_keys = [](Track::Property property, auto value) {
    return sampled_track(2, property, 2, [&](double) { return value; });
  };
  source.clips = {
      {"lying",
       1.0 / 30,
       30,
       {both_keys(Track::Property::kRotation, std::array{-std::sqrt(0.5), 0.0, 0.0, std::sqrt(0.5)}),
        both_keys(Track::Property::kTranslation, std::array{0.0, 0.14, 0.0})}}};
  const Asset target = built(1.7);
  const Animation frames = play(retarget(source, target), 0, 30);
  const std::span<const Vec3> frame = frames.frame(0);
  EXPECT_NEAR(lowest_of(frame), lowest_of(target.mesh.positions), 0.005 * kHeight);
  const Index back = vertex_near(target.mesh, {0, 1, -1});
  const Index belly = vertex_near(target.mesh, {0, 1, 1});
  EXPECT_NEAR(frame[belly].y - frame[back].y,
              norm(target.mesh.positions[belly] - target.mesh.positions[back]), 0.01);
}

TEST(Contact, BitsDependOnNeitherThreadsNorChunks) {
  Asset source = clapper();
  source.clips = {examples::wriggle(source, 700), examples::clap(source, 150)};
  const Retarget plan(source, built(1.8));
  RetargetWorkspace whole(plan, {.backend = Backend::kCpu, .threads = 1});
  RetargetWorkspace cut(plan, {.backend = Backend::kCpu, .threads = 3, .memory = 1});
  const std::vector<Clip> expected = whole.apply(source.clips)[0];
  EXPECT_TRUE(cut.apply(source.clips)[0] == expected);
  EXPECT_TRUE(std::ranges::equal(whole.unresolved(), cut.unresolved()));
  EXPECT_TRUE(whole.apply(std::span(source.clips).last(1))[0][0] == expected[1]);
}

TEST_P(Contacts, WhatCannotBeMendedIsReported) {
  const Asset source = clapper();
  const Asset target = built(1.9);
  const auto left_with = [&](const std::vector<std::string>& kept) {
    RetargetWorkspace workspace(Retarget(source, target, {.keep_joints = kept}), execution());
    workspace.apply(source.clips);
    return std::vector(workspace.unresolved().begin(), workspace.unresolved().end());
  };
  EXPECT_LT(left_with({})[0].overlap, 0.01);
  // Arms that stay in a T cannot clap.
  const std::vector<Unresolved> left = left_with({"collar*", "upper_arm*", "forearm*"});
  ASSERT_EQ(left.size(), kClapFrames);
  EXPECT_EQ(left[0].gap, 0);
  EXPECT_NEAR(left[kClapFrames / 2].gap, 2 * 0.7 / kHeight, 0.1);
}

TEST(UnresolvedFrames, RunsEndWithTheirClipsAndOnlyWhatShowsIsAWarning) {
  quality::UnresolvedFrames frames;
  frames.add("walk", 0, 0, {.overlap = 0.02F});
  frames.add("walk", 1, 0.25, {.floor = 0.004F, .overlap = 0.03F});
  EXPECT_THAT(frames.notes("out.glb"), testing::IsEmpty());
  frames.add("run", 2, 0.5, {.overlap = 0.08F});
  frames.add("run", 3, 0.6, {.overlap = 0.02F});
  ASSERT_EQ(frames.runs().size(), 2);
  EXPECT_EQ(frames.runs()[0].last, 1);
  EXPECT_THAT(frames.runs()[1].seconds, ElementsAre(0.5, 0.6));
  EXPECT_THAT(frames.notes("out.glb"),
              ElementsAre(HasSubstr("inside its body, by up to 8% of its height (run from 0.50 to 0.60 s)")));
}

/// A surface transfer of the clap between two meshes.
struct SurfaceClap {
  Asset source = clapper();
  Mesh target = built(1.7).mesh;
  Correspondence map = correspond(source.mesh, target);
  Animation poses = play(source, 0, 4);
};

TEST_P(Contacts, ASurfacesArmsStayOutToo) {
  const SurfaceClap job;
  const Transfer transfer(job.source.mesh, job.target, job.map);
  const Animation frames = transfer.apply(job.poses, execution());
  const Animation plain = Transfer(job.source.mesh, job.target, job.map, {.contact = false}).apply(job.poses);
  EXPECT_GT(share_inside(job.target, plain.frame(0)), 0.1);
  EXPECT_LT(share_inside(job.target, frames.frame(0)), 0.03);
  EXPECT_LT(
      distance(frames.positions(), transfer.apply(job.poses, {Backend::kReference}).positions(), kHeight),
      1e-4);
}

TEST_P(Contacts, TheGradientGoesThroughContact) {
  const SurfaceClap job;
  const Transfer transfer(job.source.mesh, job.target, job.map);
  Animation cotangent(job.target.vertex_count(), job.poses.frame_count());
  for (std::size_t i = 0; i < cotangent.positions().size(); ++i) {
    const Vec3& p = job.target.positions[i % job.target.vertex_count()];
    cotangent.positions()[i] = {p.x, std::abs(p.x), p.y};
  }
  const auto slope_of = [&](const Transfer& plan, const Animation& way) {
    Animation gradient = job.poses;
    TransferWorkspace(plan, execution()).gradient(job.poses.view(), {}, {cotangent.view(), gradient.view()});
    return std::inner_product(way.positions().begin(), way.positions().end(), gradient.positions().begin(),
                              0.0, std::plus(), dot);
  };
  Animation way = job.poses;
  for (Vec3& p : way.positions()) p = {p.x * (1.5 - p.y), 0.3 * p.y, p.x * p.x};
  const auto value_at = [&](double step) {
    Animation poses = job.poses;
    for (std::size_t i = 0; i < way.positions().size(); ++i) {
      poses.positions()[i] += step * way.positions()[i];
    }
    const Animation frames = transfer.apply(poses, {Backend::kReference});
    return std::inner_product(frames.positions().begin(), frames.positions().end(),
                              cotangent.positions().begin(), 0.0, std::plus(), dot);
  };
  const double expected = (value_at(1e-7) - value_at(-1e-7)) / 2e-7;
  EXPECT_NEAR(slope_of(transfer, way) / expected, 1, 3e-3);
  const Transfer plain(job.source.mesh, job.target, job.map, {.ground = false, .contact = false});
  EXPECT_GT(std::abs(slope_of(plain, way) / expected - 1), 0.03);
}

TEST(Contact, AClipOnTheLevelOfAnOriginInTheTrunkIsFound) {
  SurfaceClap job;
  const Mesh centred = mapped(job.source.mesh, [](const Vec3& p) { return p - Vec3{0, 1, 0}; });
  const TransferWorkspace workspace(Transfer(centred, job.target, correspond(centred, job.target)));
  EXPECT_LT(norm(workspace.onto_floor(job.poses.view()) - Vec3{0, -1, 0}), 0.02);
  EXPECT_THAT(workspace.pose_notes(job.poses.view()), ElementsAre(HasSubstr("will float")));
  EXPECT_EQ(workspace.onto_floor(frames_of({centred}).view()), Vec3{});
}

}  // namespace
}  // namespace pliant::test
