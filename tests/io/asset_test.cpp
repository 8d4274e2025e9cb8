#include "files/input_file.hpp"
#include "formats/gltf/document.hpp"
#include "support/gltf.hpp"
#include "support/rigs.hpp"
#include "support/support.hpp"

namespace pliant::test {
namespace {

using io::Json;

std::vector<std::string> bones_of(const Asset& asset) {
  std::vector<std::string> names;
  for (const Joint& joint : asset.skeleton.joints) {
    if (joint.is_bone) names.push_back(joint.name);
  }
  std::ranges::sort(names);
  return names;
}

Json json_of(const std::filesystem::path& path) { return io::gltf::Document(path).root().raw(); }

/// Six times the volume under the faces, whose sign tells which way they wind.
double volume_of(const Mesh& mesh) {
  double sum = 0;
  for (std::size_t f = 0; f < mesh.face_count(); ++f) {
    const std::span<const Index> face = mesh.face(f);
    sum += determinant({mesh.positions[face[0]], mesh.positions[face[1]], mesh.positions[face[2]]});
  }
  return sum;
}

class AssetFiles : public ::testing::Test {
 protected:
  [[nodiscard]] Asset through(const char* name, const Asset& asset, const AssetOptions& options = {}) const {
    write_asset(scratch_ / name, asset, options);
    return read_asset(scratch_ / name);
  }

  /// A triangle on each of two nodes.
  static GltfFile two_objects() {
    GltfFile file;
    const std::size_t mesh = file.mesh({{"POSITION", file.floats({0, 0, 0, 1, 0, 0, 0, 1, 0}, "VEC3")}});
    file.json["nodes"] = {{{"mesh", mesh}, {"name", "a"}}, {{"mesh", mesh}, {"name", "b"}}};
    return file;
  }

  Scratch scratch_;
};

TEST_F(AssetFiles, KeepJointsShapesAndClips) {
  for (const char* name : {"a.glb", "a.fbx"}) {
    for (unsigned seed = 0; seed < 4; ++seed) {
      Asset asset = RandomRigs(seed).character();
      asset.mesh.uvs = {{0.5, 0.5}};
      asset.mesh.corner_uvs.resize(asset.mesh.corners.size());
      asset.mesh.extra_uvs = {std::vector<Uv>(asset.mesh.vertex_count(), {0.25, 0.75})};
      if (seed % 2 == 1) asset.units = {0.01, {{1, 0, 0}, {0, 0, 1}, {0, -1, 0}}};
      const Asset back = through(name, asset);
      EXPECT_EQ(bones_of(back), bones_of(asset));
      EXPECT_EQ(back.mesh.extra_uvs, asset.mesh.extra_uvs);
      ASSERT_EQ(back.blendshapes.size(), 2);
      EXPECT_EQ(back.blendshapes[1].name, "blink");
      EXPECT_NEAR(back.blendshapes[0].weight, 0.25, 1e-7);
      EXPECT_NEAR(volume_of(back.mesh) * determinant(back.units.matrix()) / determinant(asset.units.matrix()),
                  volume_of(asset.mesh), 1e-3)
          << name << seed;
      ASSERT_EQ(back.clips.size(), 2);
      for (std::size_t c = 0; c < 2; ++c) {
        EXPECT_EQ(back.clips[c].name, asset.clips[c].name);
        EXPECT_LT(distance(played_in_metres(back, c), played_in_metres(asset, c), asset.units.meters), 2e-5)
            << name << seed;
      }
    }
  }
}

TEST_F(AssetFiles, MayHaveOnlyASkeleton) {
  const Asset whole = RandomRigs(1).character();
  Asset skeleton{.skeleton = whole.skeleton};
  EXPECT_EQ(bones_of(through("still.glb", skeleton)), bones_of(whole));
  skeleton.clips = {whole.clips[0]};
  skeleton.clips[0].tracks.pop_back();
  EXPECT_EQ(through("moving.glb", skeleton).clips.at(0).tracks.size(), 11);
  EXPECT_THAT(error_of([&] { read_mesh(scratch_ / "moving.glb"); }), HasSubstr("only a skeleton"));
}

TEST_F(AssetFiles, KeepTheLengthAndTheInterpolationOfAClip) {
  using enum Track::Property;
  using enum Track::Interpolation;
  Asset asset = RandomRigs(2).character();
  asset.clips = {
      {"holds",
       2,
       {},
       {{1, kTranslation, kCubic, {0, 1}, {0, 0, 0, 0, 0, 0, 1, 2, 3, 3, 2, 1, 1, 1, 1, 9, 9, 9}}}},
      {"mixed", 1, {}, {{0, kWeight, kStep, {0, 0.5}, {0, 1}}, {1, kWeight, kLinear, {0, 1}, {1, 0}}}},
      {"early", 0.5, {}, {{2, kScale, kLinear, {-1, 1}, {1, 1, 1, 2, 2, 2}}}},
      {"empty", 1}};
  for (Clip& clip : asset.clips) clip.fps = 30;
  const Asset back = through("a.glb", asset);
  for (std::size_t c = 0; c < 4; ++c) {
    EXPECT_EQ(back.clips.at(c).duration, asset.clips[c].duration);
    EXPECT_LT(distance(played_in_metres(back, c), played_in_metres(asset, c)), 1e-5) << c;
  }
}

TEST_F(AssetFiles, KeepAVrmsExtensionsWhileClipsAndShapesComeAndGo) {
  GltfFile file = two_objects();
  file.json["nodes"][1]["mesh"] = file.mesh({{"POSITION", file.floats({0, 0, 1, 1, 0, 1, 0, 1, 1}, "VEC3")}});
  file.json["nodes"][1]["matrix"] = {0, 2, 0, 0, -2, 0, 0, 0, 0, 0, 2, 0, 0, 0, 5, 1};
  file.clip("long", 0, "translation", std::vector<float>(1000), std::vector<float>(3000, 1));
  file.clip("short", 0, "scale", {0, 1}, {1, 1, 1, 2, 2, 2});
  const Json vrm{{"VRMC_vrm", {{"humanoid", {{"humanBones", {{"hips", {{"node", 1}}}}}}}}}};
  file.json.update(
      {{"extensions", vrm}, {"extensionsUsed", {"VRMC_vrm"}}, {"cameras", {{{"type", "orthographic"}}}}});
  Asset asset = read_asset(file.write(scratch_));
  asset.clips.erase(asset.clips.begin());
  asset.blendshapes.push_back({"bulge", 1, 0, {{4}, {{1, 2, 3}}}});
  asset.clips.push_back(
      {"new",
       1,
       {},
       {{0, Track::Property::kWeight, Track::Interpolation::kLinear, {0, 1}, {0, 1}},
        {1, Track::Property::kTranslation, Track::Interpolation::kLinear, {0, 1}, {0, 0, 0, 4, 0, 0}}}});
  asset.skeleton.joints.push_back({"socket", 1, {{1, 2, 3}}, false});
  EXPECT_THAT(joined(write_asset(scratch_ / "a.fbx", asset)),
              HasSubstr("left out its file's cameras and extension"));
  EXPECT_THAT(write_asset(scratch_ / "a.vrm", asset), ::testing::IsEmpty());
  const Json json = json_of(scratch_ / "a.vrm");
  Json grown = vrm;
  grown["VRMC_vrm"]["expressions"]["custom"]["bulge"]["morphTargetBinds"] = {
      {{"node", 1}, {"index", 0}, {"weight", 1}}};
  EXPECT_EQ(json["extensions"], grown);
  EXPECT_EQ(json["nodes"][1]["name"], "b");
  EXPECT_EQ(json["nodes"][json["nodes"][1]["children"][0].get<std::size_t>()]["name"], "socket");
  EXPECT_TRUE(json.contains("cameras"));
  EXPECT_LT(std::filesystem::file_size(scratch_ / "a.vrm"), 4000);
  const Asset back = read_asset(scratch_ / "a.vrm");
  for (std::size_t c = 0; c < 2; ++c) {
    EXPECT_LT(distance(played_in_metres(back, c), played_in_metres(asset, c)), 1e-6);
  }

  asset.mesh.positions[0].x = 7;
  EXPECT_THAT(joined(write_asset(scratch_ / "b.vrm", asset)),
              HasSubstr("loses its file's cameras and extension VRMC_vrm"));
  EXPECT_EQ(read_mesh(scratch_ / "b.vrm").positions[0].x, 7);
}

TEST_F(AssetFiles, PlayClipsOfDifferentObjectsTogether) {
  GltfFile file = two_objects();
  file.clip("aAction", 0, "translation", {0, 1}, {0, 0, 0, 3, 0, 0});
  file.clip("bAction", 1, "translation", {0, 2}, {0, 0, 0, 0, 0, 4});
  AnimationReader together({file.write(scratch_)});
  EXPECT_THAT(warnings_among(together.notes()), ::testing::IsEmpty());
  const Animation frames = together.read();
  ASSERT_EQ(frames.frame_count(), 49);
  EXPECT_EQ(frames.frame(48)[0], (Vec3{3, 0, 0}));
  EXPECT_EQ(frames.frame(48)[3], (Vec3{0, 0, 4}));

  // With two for one object, they are alternatives.
  file.clip("aOther", 0, "scale", {0, 1}, {1, 1, 1, 2, 2, 2});
  AnimationReader first({file.write(scratch_)});
  EXPECT_THAT(joined(first.notes()), HasSubstr("read the clip aAction, and not bAction, aOther"));
  EXPECT_EQ(first.read().frame(24)[3], Vec3{});
}

TEST_F(AssetFiles, FollowAnimationPointers) {
  GltfFile file = two_objects();
  file.json["meshes"][0]["primitives"][0]["targets"] = {
      {{"POSITION", 0}}, {{"POSITION", file.floats(std::vector<float>(9, 2), "VEC3")}}};
  file.clip("slide", 0, "translation", {0, 1}, {0, 0, 0, 5, 0, 0});
  Json& clip = file.json["animations"][0];
  clip["samplers"].push_back(
      {{"input", clip["samplers"][0]["input"]}, {"output", file.floats({0, 1}, "SCALAR")}});
  const auto pointer = [](int sampler, const char* to) {
    return Json{
        {"sampler", sampler},
        {"target", {{"path", "pointer"}, {"extensions", {{"KHR_animation_pointer", {{"pointer", to}}}}}}}};
  };
  clip["channels"] = {pointer(0, "/nodes/0/translation"), pointer(1, "/nodes/1/weights/1"),
                      pointer(1, "/materials/0/alphaCutoff")};
  const Animation frames = read_animation(file.write(scratch_));
  EXPECT_EQ(frames.frame(12)[0], (Vec3{2.5, 0, 0}));
  EXPECT_EQ(frames.frame(12)[3], (Vec3{1, 1, 1}));
  write_asset(scratch_ / "a.glb", read_asset(file.write(scratch_)));
  EXPECT_EQ(json_of(scratch_ / "a.glb")["animations"][0]["channels"], file.json["animations"][0]["channels"]);
}

TEST_F(AssetFiles, KeepAnObjectThatIsScaledToNothingAtRest) {
  GltfFile file = two_objects();
  file.json["nodes"][1].update({{"scale", {0, 0, 0}}, {"translation", {5, 5, 5}}});
  file.clip("pop", 1, "scale", {0, 1}, {0, 0, 0, 2, 2, 2});
  Asset asset = read_asset(file.write(scratch_));
  asset.original = nullptr;
  EXPECT_EQ(play(through("a.glb", asset)).frame(24)[4], (Vec3{7, 5, 5}));
}

TEST_F(AssetFiles, AreSampledAtTheHighestOfTheirRates) {
  Asset asset = RandomRigs(3).character();
  asset.clips = {asset.clips[0]};
  write_asset(scratch_ / "fast.glb", asset);
  asset.clips[0].fps = 10;
  write_asset(scratch_ / "slow.glb", asset);
  for (const auto& [first, second] : {std::pair{"slow.glb", "fast.glb"}, {"fast.glb", "slow.glb"}}) {
    const AnimationReader reader({scratch_ / first, scratch_ / second}, {.clips = {"all"}});
    EXPECT_EQ(reader.fps(), 30);
    EXPECT_EQ(reader.frame_count(), 14);
  }
}

}  // namespace
}  // namespace pliant::test
