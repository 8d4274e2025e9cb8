#include <sys/resource.h>

#include <csignal>

#include "support/support.hpp"

namespace pliant::test {
namespace {

using namespace std::string_literals;

class Animations : public ::testing::Test {
 protected:
  Scratch scratch;
  Mesh mesh = read_mesh(sample("house.off"));
  Animation frames = examples::wobble(mesh, 12);
};

TEST_F(Animations, SurviveEveryFormatInAnyChunks) {
  for (const char* name : {"a.npy", "a.PC2", "a.mdd", "a.glb", "a.%04d.obj", "a%d.ply"}) {
    write_animation(scratch / name, mesh, frames, {.fps = 30});
    AnimationReader reader({scratch / name});
    ASSERT_EQ(reader.frame_count(), 12) << name;
    EXPECT_LT(distance(reader.read(5).positions(), frames.positions().first(35)), 1e-6) << name;
    reader.skip(4);
    EXPECT_LT(distance(reader.read(5).positions(), frames.positions().last(21)), 1e-6) << name;
    EXPECT_EQ(reader.read(5).frame_count(), 0);
  }
  EXPECT_EQ(AnimationReader({scratch / "a.mdd"}).fps(), 30);
  EXPECT_EQ(AnimationReader({scratch / "a.glb"}).fps(), 30);
}

TEST_F(Animations, CachesHaveTheDocumentedBytes) {
  const Mesh point{.positions = {{1, 2, -2}}};
  write_mesh(scratch / "a.pc2", point);
  EXPECT_EQ(io::read_file(scratch / "a.pc2"),
            "POINTCACHE2\0\1\0\0\0\1\0\0\0\0\0\0\0\0\0\x80\x3F\1\0\0\0\0\0\x80\x3F\0\0\0\x40\0\0\0\xC0"s);
  write_mesh(scratch / "a.mdd", point);
  EXPECT_EQ(io::read_file(scratch / "a.mdd"), "\0\0\0\1\0\0\0\1\0\0\0\0\x3F\x80\0\0\x40\0\0\0\xC0\0\0\0"s);
}

TEST_F(Animations, SequencesRunInTheOrderOfTheirNumbers) {
  write_animation(scratch / "f%d.obj", mesh, frames);
  std::vector<std::filesystem::path> globbed(std::filesystem::directory_iterator(scratch / ""), {});
  std::sort(globbed.begin(), globbed.end());
  EXPECT_LT(distance(AnimationReader(globbed).read().positions(), frames.positions()), 1e-8);
  EXPECT_LT(distance(read_animation(scratch / "f*.obj").positions(), frames.positions()), 1e-8);
  // An order that no shell gives is the user's own.
  EXPECT_LT(
      distance(AnimationReader({scratch / "f3.obj", scratch / "f10.obj", scratch / "f1.obj"}).read().frame(0),
               frames.frame(3)),
      1e-8);

  std::filesystem::remove(scratch / "f4.obj");
  EXPECT_THAT(joined(AnimationReader({scratch / "f%d.obj"}).notes()), HasSubstr("jump from 3 to 5"));
  EXPECT_THAT(joined(write_mesh(scratch / "f%d.obj", mesh)),
              HasSubstr("moved 10 files of an earlier, longer sequence"));
  EXPECT_THAT(error_of([&] { read_animation(scratch / "g%04d.obj"); }), HasSubstr("no file matches"));
}

TEST_F(Animations, AnUnfinishedOutputLeavesTheEarlierOneWhole) {
  for (const char* name : {"a.npy", "a.glb", "a.%d.obj"}) {
    write_animation(scratch / name, mesh, frames);
    const std::ptrdiff_t files = scratch.file_count();
    {
      AnimationWriter writer(scratch / name, mesh, 20);
      writer.write(mesh.positions);
      EXPECT_THAT(error_of([&] { writer.commit(); }), HasSubstr("only 1 of 20 frames"));
    }
    EXPECT_EQ(scratch.file_count(), files);
    EXPECT_LT(distance(read_animation(scratch / name).positions(), frames.positions()), 1e-6);
  }
}

TEST_F(Animations, AFullDiskIsAnErrorAndLeavesNothing) {
  rlimit before{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &before), 0);
  const rlimit small{500, before.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const std::string message =
      error_of<OutputError>([&] { write_animation(scratch / "a.npy", mesh, frames); });
  setrlimit(RLIMIT_FSIZE, &before);
  EXPECT_THAT(message, HasSubstr("a.npy: cannot be written"));
  EXPECT_EQ(scratch.file_count(), 0);
}

TEST_F(Animations, WhatCannotBeWrittenIsNamed) {
  const auto writing = [&](std::string_view name) {
    return error_of([&] { write_animation(scratch / name, mesh, frames); });
  };
  EXPECT_THAT(writing("a.obj"), HasSubstr("a.%04d.obj"));
  EXPECT_THAT(writing("a.stl"), HasSubstr("cannot write '.stl'"));
  EXPECT_THAT(writing("missing/a.npy"), HasSubstr("its folder does not exist"));
  frames.frame(3)[2].x = 1e300;
  EXPECT_THAT(writing("a.pc2"), HasSubstr("32-bit floats"));
  frames.frame(3)[2].x = std::nan("");
  EXPECT_THAT(writing("a.%d.ply"), HasSubstr("vertex 2 of frame 3 is NaN"));
  EXPECT_EQ(scratch.file_count(), 0);
}

TEST_F(Animations, APoseThatDoesNotFitTheRestMeshIsNamed) {
  EXPECT_THAT(error_of([&] { read_animation(sample("roof.stl"), {.rest = &mesh}); }),
              HasSubstr("roof.stl: it has 4 vertices, but"));
  write_mesh(scratch / "a.obj", mesh);
  const std::string text = io::read_file(scratch / "a.obj");
  EXPECT_THAT(error_of([&] {
                read_animation(scratch.write("cut.obj", text.substr(0, text.rfind("f "))), {.rest = &mesh});
              }),
              HasSubstr("cut.obj: the file is cut short"));
}

TEST_F(Animations, APoseOrPaintWithRenumberedVerticesIsRefused) {
  Mesh rest = examples::lumpy_torus(192);
  rest.colors.resize(192);
  Mesh renumbered = rest;
  for (Index& v : renumbered.corners) v = v * 37 % 192;
  for (const char* name : {"a.obj", "a.glb"}) {
    write_mesh(scratch / name, renumbered);
    // Each face keeps its place in the list, which is enough to follow a glTF's corners.
    EXPECT_THAT(error_of([&] { read_animation(scratch / name, {.rest = &rest}); }),
                HasSubstr(io::extension_of(name) == ".obj" ? "numbered otherwise" : "nothing was thrown"));
    EXPECT_THAT(error_of([&] { read_weights(scratch / name, rest, WeightChannel::kRigidity); }),
                HasSubstr("numbered otherwise"));
    write_mesh(scratch / name, rest);
    EXPECT_EQ(read_animation(scratch / name, {.rest = &rest}).frame_count(), 1);
  }
}

TEST_F(Animations, ASequenceStartsWhereItIsTold) {
  write_animation(scratch / "a.%04d.obj", mesh, frames, {.start_frame = 1001});
  EXPECT_LT(distance(read_mesh(scratch / "a.1003.obj").positions, frames.frame(2)), 1e-8);
}

}  // namespace
}  // namespace pliant::test
