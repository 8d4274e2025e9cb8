// arm.gltf has a unit square twice: as a strip, skinned to two joints and with a morph target that lifts its
// last corner by 2; and as a fan, under a node that mirrors it.

#include "formats/png.hpp"
#include "support/support.hpp"

namespace pliant::test {
namespace {

std::string edited_arm(std::string_view from, std::string_view to) {
  std::string text = io::read_file(sample("arm.gltf"));
  return text.replace(text.find(from), from.size(), to);
}

TEST(Gltf, ReadsStripsFansAndNodeTransforms) {
  const Mesh mesh = read_mesh(sample("arm.gltf"));
  const std::vector<Vec3> expected{{0, 0, 0}, {1, 0, 0},  {0, 1, 0}, {1, 1, 0},
                                   {0, 0, 5}, {-2, 0, 5}, {0, 1, 5}, {-2, 1, 5}};
  EXPECT_LT(distance(mesh.positions, expected), 1e-12);
  EXPECT_THAT(mesh.corners, ElementsAre(0, 1, 2, 1, 3, 2, 5, 4, 7, 7, 4, 6));
  EXPECT_EQ(mesh.uvs[1], (Uv{1, 1}));
  EXPECT_THAT(mesh.parts, ElementsAre(Part{0, "arm", "", "skin"}, Part{2, "mirror", "", ""}));
}

TEST(Gltf, SkinsAlongTheShortArc) {
  const Animation frames = read_animation(sample("arm.gltf"), {.fps = 3});
  ASSERT_EQ(frames.frame_count(), 4);
  // A third of the way, the joint at (1, 0, 0) has turned 30°, and holds 0.8 of the last corner.
  EXPECT_LT(norm(frames.frame(1)[3] - Vec3{1 - 0.8 * 0.5, 0.2 + 0.8 * std::sqrt(0.75), 0}), 1e-6);
}

TEST(Gltf, SamplesCubicAndSteppedChannelsOfANamedClip) {
  const Animation frames = read_animation(sample("arm.gltf"), {.fps = 2, .clip = "swell"});
  // Hermite from 0, leaving at a slope of 3, to 1: 1/2 + 3/8 halfway.
  EXPECT_NEAR(frames.frame(1)[3].z, 2 * 0.875, 1e-6);
  EXPECT_EQ(frames.frame(1)[4].z, 5);
  EXPECT_EQ(frames.frame(2)[4].z, 7);
  EXPECT_THAT(error_of([] { read_animation(sample("arm.gltf"), {.clip = "run"}); }),
              HasSubstr("no clip 'run'; the file has bend, swell"));
}

TEST(Gltf, BlendshapesKeepTheirNames) {
  const Scratch scratch;
  AnimationReader reader({sample("arm.gltf")}, {.blendshapes = true});
  EXPECT_THAT(reader.frame_names(), ElementsAre("lift"));
  write_animation(scratch / "a.glb", read_mesh(sample("arm.gltf")), reader.read(),
                  {.blendshape_names = {"smile"}});
  AnimationReader back({scratch / "a.glb"});
  EXPECT_THAT(back.frame_names(), ElementsAre("smile"));
  EXPECT_EQ(back.read().frame(0)[3].z, 2);
  EXPECT_THAT(io::read_file(scratch / "a.glb"), HasSubstr(R"("roughnessFactor":0.25)"));
}

TEST(Gltf, SplitVerticesFollowTheOriginalOnes) {
  const Scratch scratch;
  const Mesh mesh = read_mesh(sample("house.obj"));
  EXPECT_THAT(joined(write_mesh(scratch / "a.glb", mesh)), HasSubstr("3 copies after the original 7"));
  const Mesh back = read_mesh(scratch / "a.glb");
  EXPECT_EQ(distance(std::span(back.positions).first(7), mesh.positions), 0);
  EXPECT_EQ(back.face_count(), 6);
  EXPECT_EQ(back.parts[2], (Part{5, "house", "side", "slate"}));
  EXPECT_THAT(back.colors[5], ::testing::Pointwise(::testing::FloatEq(), mesh.colors[5]));
}

TEST(Gltf, EmbedsAnObjsMaterialsAndTextures) {
  const Scratch scratch;
  for (const char* name : {"house.obj", "house.mtl"}) scratch.write(name, io::read_file(sample(name)));
  EXPECT_THAT(joined(write_mesh(scratch / "a.glb", read_mesh(scratch / "house.obj"))),
              HasSubstr("a texture is left white"));
  const std::string png = io::encode_png(std::array<std::uint8_t, 6>{1, 2, 3, 4, 5, 6}, 2, 1);
  scratch.write("slate tiles.png", png);
  write_mesh(scratch / "a.glb", read_mesh(scratch / "house.obj"));
  write_mesh(scratch / "b.glb", read_mesh(scratch / "a.glb"));
  EXPECT_THAT(io::read_file(scratch / "b.glb"),
              ::testing::AllOf(HasSubstr(png), HasSubstr("[0.8,0.25,0.125,0.5]")));
}

TEST(Gltf, ALongAnimationIsSparseAndGetsANote) {
  const Scratch scratch;
  const Mesh mesh = read_mesh(sample("roof.stl"));
  const Animation frames = examples::wobble(mesh, 2100);
  EXPECT_THAT(joined(write_animation(scratch / "a.glb", mesh, frames, {.fps = 29.97})),
              HasSubstr("2100 morph targets are more than the 256"));
  EXPECT_LT(std::filesystem::file_size(scratch / "a.glb"), 2100 * 2100 * 4 / 2);
  EXPECT_LT(distance(read_animation(scratch / "a.glb").positions(), frames.positions()), 1e-6);
}

TEST(Gltf, UrisStayInTheModelsFolder) {
  const Scratch scratch;
  std::filesystem::create_directory(scratch / "model");
  const std::filesystem::path outside = scratch.write("outside.bin", std::string(1000, '\0'));
  scratch.write("model/in side.bin", std::string(1000, '\0'));
  std::filesystem::create_symlink(outside, scratch / "model/link.bin");
  const auto with_uri = [&](const std::string& uri) {
    return error_of([&] {
      read_mesh(
          scratch.write("model/a.gltf", edited_arm(R"("uri":")", R"("uri":")" + uri + R"(","name":")")));
    });
  };
  for (const std::string& uri :
       std::vector<std::string>{"../outside.bin", "%2E%2E/outside.bin", "..\\\\outside.bin", outside.string(),
                                "link.bin", "file://" + outside.string(), "https://example.invalid/a.bin"}) {
    EXPECT_THAT(with_uri(uri), HasSubstr("is not a file within the model's folder")) << uri;
  }
  EXPECT_THAT(with_uri("in%20side.bin"), HasSubstr("nothing was thrown"));
  EXPECT_THAT(with_uri("missing.bin"), HasSubstr("'missing.bin' cannot be read"));
}

TEST(Gltf, ErrorsNameThePlace) {
  const Scratch scratch;
  const auto reading = [&](const std::string& text) {
    return error_of([&] { read_mesh(scratch.write("a.gltf", text)); });
  };
  EXPECT_THAT(reading(edited_arm(R"("count":4)", R"("count":40000000)")),
              HasSubstr("accessors[0]: it claims"));
  EXPECT_THAT(reading(edited_arm(R"("children":[2])", R"("children":[1])")), HasSubstr("cycle"));
  EXPECT_THAT(reading(edited_arm(R"("mesh":1)", R"("mesh":7)")),
              HasSubstr("nodes[3].mesh: 7 is out of range"));
  EXPECT_THAT(reading(edited_arm("{", R"({"extensionsRequired":["EXT_unheard_of"],)")),
              HasSubstr("needs the extension"));
  EXPECT_THAT(reading(std::string(100'000, '[')), HasSubstr("deeper than the limit of 128"));
}

}  // namespace
}  // namespace pliant::test
