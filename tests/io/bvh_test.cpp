#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "support/support.hpp"

namespace pliant::test {
namespace {

using ::testing::IsEmpty;

/// Each bone's place in metres with y up, in the order of `names`.
std::vector<Vec3> bone_places(const Asset& asset, std::size_t clip, double time,
                              const std::vector<std::string>& names) {
  Pose pose = asset.rest_pose();
  if (clip < asset.clips.size()) pliant::sample(asset.clips[clip], time, pose);
  const std::vector<Affine> worlds = asset.skeleton.world(pose.joints);
  std::vector<Vec3> places(names.size());
  std::ranges::transform(names, places.begin(), [&](const std::string& name) {
    return asset.units.matrix() * worlds.at(asset.skeleton.find(name)).translation;
  });
  return places;
}

std::string wave_with(std::string_view from = "", std::string_view to = "") {
  std::string text = io::read_file(sample("wave.bvh"));
  for (std::size_t at = 0; !from.empty() && (at = text.find(from, at)) != std::string::npos;
       at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

/// A root with these channels, and a tip at (1, 2, 3) in it.
std::string one_joint(std::string_view channels, std::string_view row, std::string_view frame_time = "1") {
  return fmt::format(
      "HIERARCHY\nROOT a {{ OFFSET 10 20 30 CHANNELS {} End Site {{ OFFSET 1 2 3 }} }}\n"
      "MOTION\nFrames: 1\nFrame Time: {}\n{}\n",
      channels, frame_time, row);
}

class Bvh : public ::testing::Test {
 protected:
  [[nodiscard]] Asset parsed(std::string_view text) const {
    return read_asset(scratch_.write("wave.bvh", text));
  }
  [[nodiscard]] std::string refused(std::string_view text) const {
    return error_of([&] { return parsed(text); });
  }
  std::string written(const Asset& asset) {
    notes_ = write_asset(scratch_ / "out.bvh", asset);
    return io::read_file(scratch_ / "out.bvh");
  }

  Scratch scratch_;
  Notes notes_;
};

TEST_F(Bvh, ReadsASkeletonAndAClipNamedAfterTheFile) {
  const Asset asset = parsed(wave_with());
  EXPECT_THAT(asset.skeleton.joints,
              ElementsAre(Joint{"Hips", kNoIndex, {{0, 1, 0}}}, Joint{"rig:Upper Arm", 0, {{0.25, 0.5, 0}}},
                          Joint{"Hand", 1, {{0.5, 0, 0}}}, Joint{"Hand_end", 2, {{0.125, 0, 0}}, false},
                          Joint{"Leg", 0, {{0, -0.5, 0}}}, Joint{"Leg_end", 4, {{0, -0.5, 0}}, false}));
  ASSERT_EQ(asset.clips.size(), 1);
  EXPECT_EQ(asset.clips[0].name, "wave");
  EXPECT_EQ(asset.clips[0].fps, 30);
  EXPECT_EQ(asset.clips[0].duration, 2.0 / 30);
  EXPECT_THAT(asset.mesh.notes, IsEmpty());
  // A quarter turn about z and then one about x take the arm from x to z.
  EXPECT_LT(distance(bone_places(asset, 0, 1.0 / 30, {"Hips", "Hand", "Hand_end", "Leg_end"}),
                     std::vector<Vec3>{{0, 1, 0.5}, {0.25, 1.5, 1.25}, {0.25, 1.5, 1.375}, {0, 0.5, 1}}),
            1e-12);
}

TEST_F(Bvh, TakesAnyChannelsInAnyOrder) {
  const auto miss = [&](std::string_view channels, std::string_view row, const Vec3& tip) {
    return norm(bone_places(parsed(one_joint(channels, row)), 0, 0, {"a_end"})[0] - tip);
  };
  const auto turn = [](int axis, double degrees) {
    Vec3 direction;
    direction[axis] = 1;
    return rotation_about(direction, degrees * kDegree);
  };
  std::array axes{0, 1, 2};
  do {
    const auto [i, j, k] = axes;
    EXPECT_LT(
        miss(fmt::format("4 {:c}rotation Yposition {:c}rotation {:c}rotation", 'X' + i, 'X' + j, 'X' + k),
             "20 5 -70 130", Vec3{10, 5, 30} + turn(i, 20) * turn(j, -70) * turn(k, 130) * Vec3{1, 2, 3}),
        1e-12);
  } while (std::ranges::next_permutation(axes).found);
  EXPECT_LT(miss("3 Xscale Zrotation Zscale", "4 90 -1", {8, 24, 27}), 1e-12);
  EXPECT_LT(miss("0", "", {11, 22, 33}), 1e-12);
}

TEST_F(Bvh, ReadsTheTextHoweverItWasSaved) {
  const Asset plain = parsed(wave_with());
  std::string wide = "\xFF\xFE";
  for (const char c : wave_with()) wide += {c, '\0'};
  for (const std::string& text :
       {wave_with("\n", "\r\n"), wave_with("\n", "\r"), wave_with("\n", " \n\n"),
        "\xEF\xBB\xBF" + wave_with(), wide, "# A comment\n" + wave_with(), wave_with("Hips\n{", "Hips{"),
        wave_with("Arm\n\t{\n", "Arm { "), wave_with("End Site", "end site tip"),
        wave_with("rotation", "ROTATION"), wave_with("Frames: ", "frames :"), wave_with(" 0", "\t0"),
        wave_with(".", ","), wave_with("0 1 0 0 0 0 ", "0 1 0\n0 0 0\n"), wave_with(" 0.5", " +5e-1")}) {
    const Asset asset = parsed(text);
    EXPECT_EQ(asset.skeleton, plain.skeleton) << text;
    EXPECT_EQ(asset.clips, plain.clips) << text;
  }
  EXPECT_EQ(parsed(wave_with("Hand", "Hand {2}")).skeleton.joints[2].name, "Hand {2}");
}

TEST_F(Bvh, FindsTheRateThatAFrameTimeWasRoundedFrom) {
  for (const auto& [seconds, fps] : {std::pair{".0083333", 120.0},
                                     {"0.0083", 120},
                                     {"0.008", 125},
                                     {"0.008342", 120 / 1.001},
                                     {"0.033", 30},
                                     {"0.033000", 30},
                                     {"0.033367", 30 / 1.001},
                                     {"0.017", 60},
                                     {"0.0166", 60},
                                     {"0.04", 25},
                                     {"0.0417", 24},
                                     {"0.041708", 24 / 1.001},
                                     {"0.067", 15},
                                     {"0.08", 12.5},
                                     {"0.0345", 29},
                                     {"0.035", 1 / 0.035},
                                     {"2", 0.5}}) {
    EXPECT_EQ(parsed(one_joint("1 Xrotation", "5", seconds)).clips.at(0).fps, fps) << seconds;
  }
}

TEST_F(Bvh, CountsTheFramesItself) {
  for (const char* count : {"Frames: 0", "Frames: 2", "Frames: 4000000000000"}) {
    const Asset asset = parsed(wave_with("Frames: 3", count));
    EXPECT_EQ(asset.clips, parsed(wave_with()).clips);
    EXPECT_THAT(joined(asset.mesh.notes), HasSubstr("and holds 3"));
  }
  const std::string text = wave_with();
  const Asset still = parsed(text.substr(0, text.find("Frames")) + "Frames: 0\nFrame Time: 0\n");
  EXPECT_EQ(still.skeleton.joints.size(), 6);
  EXPECT_THAT(still.clips, IsEmpty());
  EXPECT_THAT(still.mesh.notes, IsEmpty());
}

TEST_F(Bvh, RefusesWhatItCouldMisread) {
  EXPECT_THAT(refused("v 0 0 0\n"), HasSubstr("wave.bvh:1: expected HIERARCHY"));
  EXPECT_THAT(refused(wave_with("3 Xrotation", "3 Wrotation")), HasSubstr(":9: expected a channel"));
  EXPECT_THAT(refused(wave_with("}\nMOTION", "MOTION")),
              HasSubstr("the } that closes 'Hips', and found 'MOTION'"));
  EXPECT_THAT(refused(wave_with().substr(0, 24)), HasSubstr("cut short"));
  EXPECT_THAT(refused(wave_with(" 0.75", "")),
              HasSubstr(":34: this row has 17 numbers, and the joints have 18"));
  EXPECT_THAT(refused(wave_with("-90\n0 ", "-90 0\n")), HasSubstr(":34: this row has 19 numbers"));
  EXPECT_THAT(refused(wave_with("45.5", "nan")), HasSubstr(":35: the channel's value 'nan' is NaN"));
  EXPECT_THAT(refused(wave_with("0.033333", "0")), HasSubstr(":32: a frame cannot last 0 seconds"));
  EXPECT_THAT(refused("HIERARCHY ROOT a { } MOTION Frames: 10000001 Frame Time: 1"),
              HasSubstr("past the limit"));
  EXPECT_THAT(refused(wave_with("Hips", std::string(1025, 'x'))),
              HasSubstr(":2: a joint's name is past the limit"));
}

TEST_F(Bvh, KeepsItsOwnJointsAndEndSites) {
  const Asset asset =
      parsed(wave_with("MOTION", "ROOT Ball { OFFSET 1 2 3 End Site { OFFSET 0 1 0 } }\nMOTION"));
  const std::string text = written(asset);
  EXPECT_THAT(notes_, IsEmpty());
  EXPECT_THAT(text, HasSubstr("Arm\n\t{\n\t\tOFFSET 0.25 0.5 0\n\t\tCHANNELS 3 "));
  EXPECT_THAT(text, HasSubstr("OFFSET 0.5 0 0\n\t\t\tCHANNELS 6 "));
  const Asset again = parsed(text);
  EXPECT_EQ(again.skeleton, asset.skeleton);
  EXPECT_EQ(again.clips.at(0).fps, 30);
  const std::vector<std::string> tips{"Hand_end", "Leg_end", "Ball_end"};
  EXPECT_LT(distance(bone_places(again, 0, 1, tips), bone_places(asset, 0, 1, tips)), 1e-7);
}

TEST_F(Bvh, WritesEveryBonesPlaceWhateverLiesAboveIt) {
  std::mt19937 random(7);
  const auto any = [&] { return std::uniform_real_distribution(-2.0, 2.0)(random); };
  const auto any_turn = [&] { return Quaternion{any(), {any(), any(), any()}}.unit(); };
  Asset asset;
  asset.units = {0.01, {{1, 0, 0}, {0, 0, 1}, {0, -1, 0}}};
  asset.clips = {{"walk", 1, 4}, {"run", 0.5, 2}};
  std::vector<std::string> names;
  for (Index j = 0; j < 24; ++j) {
    const Index parent = j % 12 == 0 ? kNoIndex : j - 1 - static_cast<Index>(random() % std::min(j, 3U));
    const Vec3 scale = j % 5 == 0 ? Vec3{any(), any(), any()} : Vec3{1, 1, 1};
    asset.skeleton.joints.push_back({fmt::format("joint {}", j),
                                     parent,
                                     {100 * Vec3{any(), any(), any()}, any_turn(), scale},
                                     j % 4 != 0});
    if (j % 4 != 0) names.push_back(asset.skeleton.joints[j].name);
    const auto property = static_cast<Track::Property>(j % 3);
    Track track{j, property, Track::Interpolation::kLinear, {0, 1}};
    for (int key = 0; key < 2; ++key) {
      const auto [w, v] = any_turn();
      track.values.insert(track.values.end(), {v.x, v.y, v.z});
      if (property == Track::Property::kRotation) track.values.push_back(w);
    }
    asset.clips[j % 2].tracks.push_back(track);
  }
  const Asset again = parsed(written(asset));
  EXPECT_THAT(joined(notes_), HasSubstr("start at these frames: walk 0, run 5"));
  EXPECT_EQ(again.clips.at(0).duration, 7.0 / 4);
  EXPECT_LT(distance(bone_places(again, 1, 0, names), bone_places(asset, 2, 0, names)), 1e-5);
  for (int frame = 0; frame < 8; ++frame) {
    EXPECT_LT(distance(bone_places(again, 0, frame / 4.0, names),
                       bone_places(asset, frame / 5, (frame % 5) / 4.0, names)),
              1e-5)
        << frame;
  }
}

TEST_F(Bvh, WritesAMirroredChainWithRotationsAlone) {
  Asset asset;
  const Quaternion tilt = Quaternion{1, {2, 3, 4}}.unit();
  asset.skeleton.joints = {{"armature", kNoIndex, {{}, tilt, {-3, 3, 3}}, false},
                           {"upper", 0, {{1, 0, 0}, tilt}},
                           {"lower", 1, {{0, 1, 0}, tilt}}};
  asset.clips = {{"bend", 1, 1, {{1, Track::Property::kRotation, {}, {1}, {0.6, 0, 0, 0.8}}}}};
  const std::string text = written(asset);
  EXPECT_THAT(text, HasSubstr("CHANNELS 3"));
  EXPECT_LT(distance(bone_places(parsed(text), 0, 1, {"lower"}), bone_places(asset, 0, 1, {"lower"})), 1e-6);
}

TEST_F(Bvh, WritesAnglesThatGoOnThroughWholeTurnsAndGimbalLock) {
  // A joint spins about each axis, so every order of rotations meets its lock.
  Asset asset;
  asset.clips = {{"spin", 24, 1}};
  for (Index j = 0; j < 3; ++j) {
    asset.skeleton.joints.push_back({});
    Track& track = asset.clips[0].tracks.emplace_back(Track{j, Track::Property::kRotation});
    for (int frame = 0; frame <= 24; ++frame) {
      Vec3 v;
      v[static_cast<int>(j)] = std::sin(15 * frame * kDegree);
      track.times.push_back(frame);
      track.values.insert(track.values.end(), {v.x, v.y, v.z, std::cos(15 * frame * kDegree)});
    }
  }
  std::string rows;
  for (int angle = 0; angle <= 720; angle += 30) {
    rows += fmt::format("0 0 0 0 {0} 0 0 0 0 0 0 {0} 0 0 0 {0} 0 0\n", angle);
  }
  EXPECT_THAT(written(asset), ::testing::EndsWith(rows));
}

TEST_F(Bvh, WritesOneFrameOfARigWithoutClipsUnderNamesThatReadBack) {
  Asset asset;
  asset.skeleton.joints = {
      {"a\nb{"}, {"twin", 0, {{0, 1, 0}}}, {"twin ", 1, {{0, 1, 0}}}, {"", 0, {{1, 0, 0}}}};
  const std::string text = written(asset);
  EXPECT_THAT(text, HasSubstr("Frames: 1\n"));
  EXPECT_EQ(bone_places(parsed(text), 0, 0, {"a b(", "twin", "twin.001", "joint.001"}),
            (std::vector<Vec3>{{0, 0, 0}, {0, 1, 0}, {0, 2, 0}, {1, 0, 0}}));
  for (Joint& joint : asset.skeleton.joints) joint.is_bone = false;
  EXPECT_THAT(error_of([&] { written(asset); }), HasSubstr("there are no bones"));
  EXPECT_EQ(io::read_file(scratch_ / "out.bvh"), text);
}

}  // namespace
}  // namespace pliant::test
