// Frames of floats take quicker ways into files than doubles do, and have to give the same.

#include <cmath>

#include "mesh/float_pose.hpp"
#include "support/support.hpp"

namespace pliant::test {
namespace {

std::vector<float> as_floats(std::span<const Vec3> points) {
  std::vector<float> floats(3 * points.size());
  for (std::size_t i = 0; i < floats.size(); ++i) {
    floats[i] = static_cast<float>(points[i / 3][static_cast<int>(i % 3)]);
  }
  return floats;
}

TEST(FloatPose, HasTheNormalsOfDoublesAtAnyScale) {
  for (const double scale : {1e-25, 1.0, 1e25}) {
    // A pentagon, quads and triangles with hard edges, and a face with no area.
    Mesh mesh = mapped(read_mesh(sample("house.obj")), [&](const Vec3& p) {
      return scale * (p + Vec3{0.1 * p.y * p.z, 0, 0.2 * p.x * p.y});
    });
    mesh.add_face({0, 0, 1});
    mesh.corner_smoothing.resize(mesh.corners.size(), 12345);
    const Normals normals(mesh);
    const std::vector<Vec3> expected = normals.compute(mesh.positions);

    FloatPose pose;
    pose.assign(normals, as_floats(mesh.positions).data());
    std::vector<Index> order = normals.of_corner();
    order.push_back(kNoIndex);
    std::vector<float> found;
    pose.normal_offsets(order, std::vector<float>(3 * order.size(), 2), found);
    for (std::size_t i = 0; i < order.size(); ++i) {
      const Vec3 normal = order[i] == kNoIndex ? Vec3{0, 0, 1} : expected[order[i]];
      for (int a = 0; a < 3; ++a) EXPECT_NEAR(found[3 * i + a], normal[a] - 2, 1e-6) << scale << ' ' << i;
    }
  }
}

TEST(FloatFrames, ReachAGlbAsDoublesDo) {
  const Scratch scratch;
  const Mesh mesh = read_mesh(sample("house.obj"));
  const Animation frames = examples::wobble(mesh, 3);
  const std::vector<float> floats = as_floats(frames.positions());
  write_animation(scratch / "doubles.glb", mesh, frames);
  AnimationWriter writer(scratch / "floats.glb", mesh, 3);
  writer.write({floats.data(), Scalar::kFloat, Place::kHost, 3, mesh.vertex_count()});
  writer.commit();
  EXPECT_LT(distance(AnimationReader({scratch / "floats.glb"}).read().positions(),
                     AnimationReader({scratch / "doubles.glb"}).read().positions(), diagonal(mesh.positions)),
            1e-6);
}

TEST(FloatFrames, ThatAreNotFiniteLeaveACacheAsItWas) {
  const Scratch scratch;
  constexpr std::size_t kVertices = 300'001;
  std::vector<float> floats(3 * 3 * kVertices);
  for (std::size_t i = 0; i < floats.size(); ++i) floats[i] = static_cast<float>(i);
  const ConstFrameView frames{floats.data(), Scalar::kFloat, Place::kHost, 3, kVertices};
  AnimationWriter writer(scratch / "a.pc2", {.positions = std::vector<Vec3>(kVertices)}, 3);
  writer.write(frames.slice(0));
  // The first and the last number of the frame, and those on both sides of the file's 4 MiB.
  for (const std::size_t at :
       {3 * kVertices, std::size_t{1048567}, std::size_t{1048568}, 6 * kVertices - 1}) {
    const float number = std::exchange(floats[at], INFINITY);
    EXPECT_THAT(error_of([&] { writer.write(frames.slice(1)); }),
                HasSubstr("vertex " + std::to_string(at / 3 - kVertices) + " of frame 1 is NaN or infinite"));
    floats[at] = number;
  }
  writer.write(frames.slice(1, 2));
  writer.commit();
  EXPECT_TRUE(io::read_file(scratch / "a.pc2").substr(32) ==
              std::string_view(static_cast<const char*>(frames.data), frames.bytes()));
}

}  // namespace
}  // namespace pliant::test
