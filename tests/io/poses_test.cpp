// Rest poses, loops, and poses that were exported otherwise than their rest mesh.

#include <algorithm>
#include <numeric>
#include <random>

#include "mesh/same_vertices.hpp"
#include "support/gltf.hpp"
#include "support/support.hpp"

namespace pliant::test {
namespace {

using io::Json;
using ::testing::IsEmpty;

std::vector<float> quaternion(const Vec3& axis, double degrees) {
  const Vec3 v = std::sin(degrees * kDegree / 2) * axis;
  return {static_cast<float>(v.x), static_cast<float>(v.y), static_cast<float>(v.z),
          static_cast<float>(std::cos(degrees * kDegree / 2))};
}

/// As from Mixamo: an armature in centimetres with z down, over vertices in metres with y up. A figure from
/// `floor` to 2 above it has hips at its middle, a head at 1.5, and a hat that hangs from the head.
GltfFile figure(float floor, double hips_degrees, double head_degrees) {
  GltfFile file;
  const std::size_t body =
      file.mesh({{"POSITION", file.floats({0, floor, 0, 1, floor + 1, 0, 0, floor + 2, 0}, "VEC3")},
                 {"JOINTS_0", file.shorts({0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0}, "VEC4")},
                 {"WEIGHTS_0", file.floats({1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0}, "VEC4")}});
  const std::size_t hat = file.mesh({{"POSITION", file.floats({0, 0, -50, 10, 0, -50, 0, 0, -40}, "VEC3")}});
  std::vector<float> inverse_binds;
  for (const float height : {floor + 1, floor + 1.5F}) {
    inverse_binds.insert(inverse_binds.end(),
                         {100, 0, 0, 0, 0, 0, -100, 0, 0, 100, 0, 0, 0, 0, 100 * height, 1});
  }
  file.add("skins", {{"joints", {1, 2}}, {"inverseBindMatrices", file.floats(inverse_binds, "MAT4")}});
  file.add("nodes",
           {{"rotation", quaternion({1, 0, 0}, 90)}, {"scale", {0.01, 0.01, 0.01}}, {"children", {3, 1}}});
  file.add(
      "nodes",
      {{"translation", {0, 0, -100}}, {"rotation", quaternion({1, 0, 0}, hips_degrees)}, {"children", {2}}});
  file.add(
      "nodes",
      {{"translation", {0, 0, -50}}, {"rotation", quaternion({0, 1, 0}, head_degrees)}, {"children", {4}}});
  file.add("nodes", {{"mesh", body}, {"skin", 0}});
  file.add("nodes", {{"mesh", hat}});
  return file;
}

TEST(BindPose, StandsUprightInTheSceneWithWhatHangsFromItsJoints) {
  const Scratch scratch;
  const std::vector<Vec3> upright{{0, 0, 0}, {1, 1, 0}, {0, 2, 0}, {0, 2, 0}, {0.1, 2, 0}, {0, 1.9, 0}};
  for (const auto& [floor, hips] : {std::pair{0.0F, 12.0}, {0.0F, 85.0}, {-1.0F, 0.0}, {-1.0F, 85.0}}) {
    const auto path = figure(floor, hips, 40).write(scratch);
    EXPECT_GT(distance(read_mesh(path).positions, upright), 0.3);
    EXPECT_LT(distance(read_bind_pose(path).value(), upright), 1e-5) << floor << ' ' << hips;
  }
}

TEST(BindPose, IsNoneWithoutASkinOrWhereItIsStored) {
  const Scratch scratch;
  EXPECT_FALSE(read_bind_pose(figure(-1, 0, 0).write(scratch)));
  EXPECT_FALSE(read_bind_pose(sample("house.obj")));
  write_mesh(scratch / "a.glb", read_mesh(sample("house.obj")));
  EXPECT_FALSE(read_bind_pose(scratch / "a.glb"));
}

/// Two triangles, each on a node of its own.
GltfFile two_objects() {
  GltfFile file;
  const std::size_t mesh = file.mesh({{"POSITION", file.floats({0, 0, 0, 1, 0, 0, 0, 1, 0}, "VEC3")}});
  file.add("nodes", {{"mesh", mesh}, {"children", {1}}});
  file.add("nodes", {{"mesh", mesh}});
  return file;
}

TEST(Clips, ALoopHasEqualStepsAtAnyRate) {
  const Scratch scratch;
  GltfFile file = two_objects();
  std::vector<float> turns;
  for (const double degrees : {0, 120, 240, 360}) {
    std::ranges::copy(quaternion({0, 0, 1}, degrees), std::back_inserter(turns));
  }
  file.clip("spin", 1, "rotation", {0.1F, 0.45F, 0.8F, 1.15F}, turns);
  file.clip("travel", 0, "translation", {0.1F, 1.15F}, {0, 0, 0, 0, 0, 7});
  file.clip("swing", 1, "rotation", {0, 1.05F}, {turns.begin(), turns.begin() + 8});
  const auto path = file.write(scratch);
  for (const auto& [fps, steps] : {std::pair{24.0, 25}, {20.0, 21}, {7.0, 7}}) {
    AnimationReader reader({path}, {.fps = fps, .clip = "spin+travel"});
    EXPECT_EQ(reader.notes().size(), fps == 20 ? 0 : 1);
    const Animation frames = reader.read();
    ASSERT_EQ(frames.frame_count(), steps + 1);
    for (int f = 0; f <= steps; ++f) {
      const double angle = 360 * kDegree * f / steps;
      EXPECT_LT(norm(frames.frame(f)[4] - Vec3{std::cos(angle), std::sin(angle), 7.0 * f / steps}), 1e-5);
    }
  }
  // Anything else keeps its timing.
  EXPECT_EQ(read_animation(path, {.clip = "swing"}).frame_count(), 27);
  EXPECT_EQ(read_animation(path, {.clip = "travel"}).frame_count(), 29);
}

TEST(Clips, ThoseNotPlayedGetANote) {
  const Scratch scratch;
  GltfFile file = two_objects();
  file.clip("up", 0, "translation", {0, 1}, {0, 0, 0, 0, 1, 0});
  file.clip("in+out", 1, "translation", {0, 1}, {0, 0, 0, 0, 0, 2});
  file.clip("down", 0, "translation", {0, 1}, {0, 0, 0, 0, -1, 0});
  const auto path = file.write(scratch);
  EXPECT_THAT(joined(AnimationReader({path}).notes()), HasSubstr("read the clip up, and not in+out"));
  EXPECT_THAT(AnimationReader({path}, {.clip = "0"}).notes(), IsEmpty());
  EXPECT_EQ(read_animation(path, {.clip = "in+out"}).frame(24)[3], (Vec3{0, 0, 2}));
  EXPECT_EQ(read_animation(path, {.clip = "up+1"}).frame(24)[3], (Vec3{0, 1, 2}));
  EXPECT_THAT(error_of([&] { read_animation(path, {.clip = "up+"}); }), HasSubstr("there is no clip ''"));
}

/// A tube of quads with a polygon at one end, in two materials that take turns.
Mesh quad_tube() {
  constexpr Index kAround = 7;
  Mesh mesh;
  for (Index v = 0; v < 5 * kAround; ++v) {
    const Index ring = v / kAround;
    const double angle = 360 * kDegree * v / kAround;
    mesh.positions.push_back({std::cos(angle), 1.5 * ring, 0.6 * std::sin(angle)});
    if (ring == 4) continue;
    const Index next = ring * kAround + (v + 1) % kAround;
    if (v % kAround == 0) mesh.parts.push_back({v, "", "", ring % 2 == 0 ? "even" : "odd"});
    mesh.add_face({v, v + kAround, next + kAround, next});
  }
  mesh.add_face({0, 1, 2, 3, 4, 5, 6});
  return mesh;
}

Vec3 bent(const Vec3& p) { return rotation_about({0, 0, 1}, 0.2 * p.y) * p; }

/// Loose triangles, fanned from any corner, and the vertex that each of their corners came from.
std::pair<Mesh, std::vector<Index>> exported(const Mesh& mesh, const std::vector<Index>& faces) {
  std::pair<Mesh, std::vector<Index>> result;
  auto& [soup, origins] = result;
  for (const Index f : faces) {
    const std::span<const Index> face = mesh.face(f);
    for (std::size_t k = 1; k + 1 < face.size(); ++k) {
      const auto first = static_cast<Index>(origins.size());
      for (const std::size_t c : {std::size_t{0}, k, k + 1}) {
        origins.push_back(face[(c + f + 1) % face.size()]);
      }
      soup.add_face({first, first + 1, first + 2});
    }
  }
  for (const Index v : origins) soup.positions.push_back(mesh.positions[v]);
  return result;
}

TEST(SameVertices, AreFoundInBothDirections) {
  const Mesh rest = quad_tube();
  std::vector<Index> stored(rest.face_count());
  std::iota(stored.begin(), stored.end(), 0);
  std::vector<Index> grouped = stored;
  std::ranges::stable_sort(grouped, {}, [](Index f) { return std::min<Index>(f / 7, 3) % 2; });
  std::vector<Index> shuffled = stored;
  std::shuffle(shuffled.begin(), shuffled.end(), std::mt19937(1));  // NOLINT(cert-*)
  const Mesh moved = mapped(rest, [](const Vec3& p) { return 100 * p + Vec3{5, 6, 7}; });
  for (const auto& [soup, origins] : {exported(mapped(rest, bent), stored),
                                      exported(mapped(rest, bent), grouped), exported(moved, shuffled)}) {
    EXPECT_EQ(same_vertices(soup, rest), origins);
    const std::vector<Index> copies = same_vertices(rest, soup).value();
    for (Index v = 0; v < copies.size(); ++v) EXPECT_EQ(origins[copies[v]], v);
  }
  EXPECT_FALSE(same_vertices(rest, exported(mapped(rest, bent), shuffled).first));
  Mesh torn = exported(rest, stored).first;
  torn.positions[40].x += 0.1;
  EXPECT_FALSE(same_vertices(rest, torn));
}

TEST(Poses, SplitVerticesAreMatchedToTheRestMesh) {
  const Scratch scratch;
  Mesh rest = quad_tube();
  rest.positions.push_back({9, 9, 9});
  std::vector<Index> faces(rest.face_count());
  std::iota(faces.begin(), faces.end(), 0);
  const Mesh soup = exported(rest, faces).first;
  write_animation(scratch / "a.glb", soup, frames_of({soup, mapped(soup, bent)}));
  AnimationReader reader({scratch / "a.glb"}, {.rest = &rest});
  EXPECT_THAT(joined(reader.notes()), HasSubstr("matched corner by corner to the 36"));
  Mesh expected = mapped(rest, bent);
  expected.positions.back() = rest.positions.back();
  EXPECT_LT(distance(reader.read().frame(1), expected.positions), 1e-5);

  write_mesh(scratch / "a.obj", expected);
  EXPECT_LT(
      distance(read_animation(scratch / "a.obj", {.rest = &soup}).frame(0), mapped(soup, bent).positions),
      1e-7);

  faces.pop_back();
  write_mesh(scratch / "b.glb", exported(rest, faces).first);
  EXPECT_THAT(error_of([&] { read_animation(scratch / "b.glb", {.rest = &rest}); }),
              HasSubstr("glTF splits vertices"));
}

TEST(Poses, AGltfThatWasRenumberedInPartIsMatched) {
  const Scratch scratch;
  const Mesh rest = quad_tube();
  Mesh pose = mapped(rest, bent);
  std::reverse(pose.positions.begin(), pose.positions.begin() + 10);
  for (Index& v : pose.corners) v = v < 10 ? 9 - v : v;
  write_mesh(scratch / "a.glb", pose);
  const Animation frames = read_animation(scratch / "a.glb", {.rest = &rest});
  EXPECT_LT(distance(frames.frame(0), mapped(rest, bent).positions), 1e-6);
  write_mesh(scratch / "a.glb", mapped(rest, bent));
  EXPECT_THAT(AnimationReader({scratch / "a.glb"}, {.rest = &rest}).notes(), IsEmpty());
}

TEST(Poses, ACacheWithOtherAxesGetsANoteAndCanBeTurnedBack) {
  const Scratch scratch;
  const Mesh rest = quad_tube();
  const Mesh pose = mapped(rest, [](const Vec3& p) { return rotation_about({0, 0, 1}, 0.04 * p.y) * p; });
  const auto turned = [&](const Vec3& axis, double degrees) {
    return mapped(pose, [&](const Vec3& p) { return rotation_about(axis, degrees * kDegree) * p; });
  };
  const auto path = scratch / "a.mdd";
  for (const auto& [axis, degrees, word, turn] : {std::tuple{Vec3{1, 0, 0}, 90, "x270", QuarterTurn::kX270},
                                                  {{1, 0, 0}, -90, "x90", QuarterTurn::kX90},
                                                  {{0, 1, 0}, 90, "y270", QuarterTurn::kY270},
                                                  {{0, 1, 0}, -90, "y90", QuarterTurn::kY90},
                                                  {{0, 0, 1}, 90, "z270", QuarterTurn::kZ270},
                                                  {{0, 0, 1}, -90, "z90", QuarterTurn::kZ90}}) {
    write_animation(path, rest, frames_of({turned(axis, degrees)}));
    AnimationReader as_stored({path}, {.rest = &rest});
    EXPECT_THAT(joined(as_stored.notes()), HasSubstr(std::string("--turn-poses ") + word));
    EXPECT_LT(distance(as_stored.read().frame(0), turned(axis, degrees).positions), 1e-5);
    AnimationReader back({path}, {.rest = &rest, .turn = turn});
    EXPECT_THAT(back.notes(), IsEmpty());
    EXPECT_LT(distance(back.read().frame(0), pose.positions), 1e-5);
  }
  write_animation(path, rest, frames_of({turned({1, 0, 0}, 30), turned({1, 0, 0}, 90)}));
  EXPECT_THAT(AnimationReader({path}, {.rest = &rest}).notes(), IsEmpty());
}

}  // namespace
}  // namespace pliant::test
