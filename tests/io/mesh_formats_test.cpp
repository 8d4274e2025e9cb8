#include <random>

#include "files/bytes.hpp"
#include "support/support.hpp"

namespace pliant::test {
namespace {

const std::vector<Vec3> kHouse{{0, 0, 0}, {2, 0, 0},  {2, 1, 0}, {1, 1.5, 0},
                               {0, 1, 0}, {2, 0, -3}, {2, 1, -3}};
const std::vector<Index> kHouseCorners{0, 1, 2, 3, 4, 1, 5, 6, 2, 2, 6, 3};

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::string utf16(std::u16string_view text, std::endian order = std::endian::little) {
  std::string bytes;
  for (const char16_t unit : text) io::append(bytes, unit, order);
  return bytes;
}

std::u16string widened(std::string_view ascii) { return {ascii.begin(), ascii.end()}; }

std::string reading(std::string_view name, std::string_view bytes) {
  const Scratch scratch;
  return error_of([&] { read_mesh(scratch.write(name, bytes)); });
}

TEST(Obj, KeepsPolygonsUvsColoursAndNames) {
  const Mesh mesh = read_mesh(sample("house.obj"));
  EXPECT_EQ(mesh.positions, kHouse);
  EXPECT_EQ(mesh.corners, kHouseCorners);
  EXPECT_THAT(mesh.face_offsets, ElementsAre(0, 5, 9, 12));
  EXPECT_EQ(mesh.uvs[mesh.corner_uvs[11]], (Uv{0.75, 1}));
  EXPECT_EQ(mesh.colors[5], (Color{0.5, 0.5, 0.5, 1}));
  EXPECT_THAT(mesh.parts, ElementsAre(Part{0, "house", "front wall", "brick"},
                                      Part{1, "house", "side", "brick"}, Part{2, "house", "side", "slate"}));
}

TEST(Obj, TakesContinuedLinesSeparatorsAndLaterVertices) {
  const Scratch scratch;
  const Mesh mesh = read_mesh(
      scratch.write("a.obj", "My mesh\nf 1 2 \\\n 3 # a face\nv 0.5, 0, +0\nv;1,5;0;0\nV\t0 1e0 0 1\nl 1 2"));
  EXPECT_THAT(mesh.positions, ElementsAre(Vec3{0.5, 0, 0}, Vec3{1.5, 0, 0}, Vec3{0, 1, 0}));
  EXPECT_THAT(mesh.corners, ElementsAre(0, 1, 2));
  EXPECT_THAT(joined(mesh.notes), HasSubstr("1 line or curve"));
}

TEST(Obj, ErrorsNameTheLineAndCause) {
  const std::string three = "v 0 0 0\nv 1 0 0\nv 0 1 0\n";
  EXPECT_THAT(reading("a.obj", three + "v 1 nan 0\n"), HasSubstr("a.obj:4: the coordinate 'nan' is NaN"));
  EXPECT_THAT(reading("a.obj", three + "v 1 1e999 0\n"), HasSubstr("is infinite"));
  EXPECT_THAT(reading("a.obj", three + "v 1 2"), HasSubstr("cut short"));
  EXPECT_THAT(reading("a.obj", three + "f 1//1 2//1 3"), HasSubstr("cut short"));
  EXPECT_THAT(reading("a.obj", three + "f 1 2 4\n"), HasSubstr("a.obj:4: a face uses vertex 4"));
  EXPECT_THAT(reading("a.obj", three + "f 0 1 2\n"), HasSubstr("counts from 1"));
  EXPECT_THAT(reading("a.obj", "v 0,5 1,5 2,5\n"), HasSubstr("decimal marks"));
  EXPECT_THAT(reading("a.obj", ""), HasSubstr("empty"));
  EXPECT_THAT(reading("a.3ds", "x"), HasSubstr("cannot read '.3ds'"));
  EXPECT_THAT(reading("a.abc", "x"), HasSubstr("Alembic; import it into Blender and export USD"));
}

TEST(Ply, ReadsAnyElementOrderStripsAndColours) {
  const Mesh mesh = read_mesh(sample("house.ply"));
  EXPECT_EQ(mesh.positions, kHouse);
  EXPECT_THAT(mesh.corners, ElementsAre(0, 1, 2, 3, 4, 1, 5, 2, 2, 5, 6, 2, 6, 3));
  EXPECT_EQ(mesh.colors[5], (Color{0.2F, 0.2F, 0.2F, 1}));
}

TEST(Ply, ReadsBothByteOrders) {
  const Scratch scratch;
  for (const auto& [name, order] : {std::pair{"big", std::endian::big}, {"little", std::endian::little}}) {
    std::string bytes =
        std::string("ply\r\nformat binary_") + name +
        "_endian 1.0\r\nelement vertex 3\r\nproperty short x\r\nproperty float y\r\nproperty double z\r\n"
        "element face 1\r\nproperty list ushort uint vertex_index\r\nend_header\r\n";
    for (int v = 0; v < 3; ++v) {
      io::append(bytes, static_cast<std::int16_t>(-v), order);
      io::append(bytes, 0.5F, order);
      io::append(bytes, 0.1 * v, order);
    }
    io::append(bytes, std::uint16_t{3}, order);
    for (const Index v : {2, 0, 1}) io::append(bytes, v, order);
    const Mesh mesh = read_mesh(scratch.write("a.ply", bytes));
    EXPECT_EQ(mesh.positions[2], (Vec3{-2, 0.5, 0.2}));
    EXPECT_THAT(mesh.corners, ElementsAre(2, 0, 1));
  }
}

TEST(Off, ReadsFaceColoursAndCountsRunIntoTheKeyword) {
  const Mesh mesh = read_mesh(sample("house.off"));
  EXPECT_EQ(mesh.positions, kHouse);
  EXPECT_EQ(mesh.corners, kHouseCorners);
  EXPECT_EQ(mesh.face_colors[0], (Color{1, 0, 0, 1}));
  const Scratch scratch;
  EXPECT_EQ(read_mesh(scratch.write("a.off", "OFF3 1 0\n0 0 0\n1 0 0\n0 1 0\n3 0 1 2")).face_count(), 1);
}

TEST(Stl, MergesCornersInTextAndInBinaryThatStartsWithSolid) {
  const Mesh text = read_mesh(sample("roof.stl"));
  EXPECT_THAT(text.corners, ElementsAre(0, 1, 2, 1, 3, 2));
  std::string bytes = "solid roof";
  bytes.resize(80, ' ');
  io::append(bytes, std::uint32_t{2});
  for (std::size_t f = 0; f < 2; ++f) {
    bytes.append(12, '\0');
    for (const Index v : text.face(f)) {
      for (int axis = 0; axis < 3; ++axis) io::append(bytes, static_cast<float>(text.positions[v][axis]));
    }
    bytes.append(2, '\0');
  }
  const Scratch scratch;
  const Mesh binary = read_mesh(scratch.write("a.STL", bytes));
  EXPECT_EQ(binary.corners, text.corners);
  EXPECT_LT(distance(binary.positions, text.positions), 1e-7);
}

TEST(TextMeshes, ReadTheSameHoweverTheyWereSaved) {
  const Scratch scratch;
  for (const std::string name : {"house.obj", "house.ply", "house.off", "roof.stl"}) {
    const Mesh expected = read_mesh(sample(name));
    const std::string text = io::read_file(sample(name));
    for (const std::string& variant :
         {replaced(text, "\n", "\r\n"), replaced(text, "\n", "\r"), replaced(text, "\n", " \n\n"),
          replaced(text, " ", "\t"), "\xEF\xBB\xBF" + text, text.substr(0, text.size() - 1),
          utf16(u'\uFEFF' + widened(text)), utf16(u'\uFEFF' + widened(text), std::endian::big)}) {
      const Mesh mesh = read_mesh(scratch.write("Größe é " + name, variant));
      EXPECT_EQ(mesh.positions, expected.positions) << name;
      EXPECT_EQ(mesh.corners, expected.corners) << name;
    }
  }
}

TEST(TextMeshes, Utf16NeedsItsMarkAndWholeCharacters) {
  for (const std::string name : {"house.obj", "house.ply", "house.off", "roof.stl"}) {
    const std::u16string text = widened(io::read_file(sample(name)));
    for (const std::endian order : {std::endian::little, std::endian::big}) {
      EXPECT_THAT(reading(name, utf16(text, order)), HasSubstr("UTF-8")) << name;
    }
    EXPECT_THAT(reading(name, utf16(u'\uFEFF' + text) + 'v'),
                HasSubstr(name + ": the file is UTF-16, and ends"));
    for (const char16_t half : {u'\xD83D', u'\xDC1F'}) {
      EXPECT_THAT(reading(name, utf16(u'\uFEFF' + text + half)), HasSubstr("half of a surrogate pair"))
          << name;
    }
  }
}

TEST(TextMeshes, NamesKeepTheirLetters) {
  const Scratch scratch;
  const std::string triangle = "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n";
  const Mesh wide = read_mesh(scratch.write("a.obj", utf16(u"\uFEFFo é魚🐟\n" + widened(triangle))));
  EXPECT_EQ(wide.parts.at(0).object, "é魚🐟");
  EXPECT_EQ(joined(wide.notes), "");

  // Windows-1252. A lead byte of UTF-8 at the end of a line must not swallow the next.
  const Mesh narrow = read_mesh(scratch.write("b.obj", "o caf\xE9\n# \xA9 Ren\xE9\n" + triangle));
  EXPECT_EQ(narrow.positions, wide.positions);
  EXPECT_THAT(joined(narrow.notes), HasSubstr("the name 'caf\uFFFD' is not UTF-8"));
  write_mesh(scratch / "c.obj", narrow);
  EXPECT_THAT(io::read_file(scratch / "c.obj"), HasSubstr("o caf\xE9\n"));
}

TEST(Headers, ThatClaimTooMuchAreRefused) {
  EXPECT_THAT(
      reading(
          "a.ply",
          "ply\nformat binary_little_endian 1.0\nelement vertex 150000000\nproperty float x\nend_header\n"),
      HasSubstr("more than the file holds"));
  EXPECT_THAT(reading("a.off", "OFF\n150000000 1 0\n"), HasSubstr("more than the file holds"));
  EXPECT_THAT(reading("a.stl", std::string(80, '\0') + "\xFF\xFF\xFF\x7F"),
              HasSubstr("claims 2147483647 triangles"));
  EXPECT_THAT(reading("a.mdd", "\x01\x01\x01\x01\x01\x01\x01\x01"), HasSubstr("more than the file holds"));
}

TEST(RoundTrip, KeepsRandomPolygonsAndTheirAttributes) {
  const Scratch scratch;
  std::mt19937 random(9);
  std::uniform_real_distribution<double> real(-1e3, 1e3);
  for (int trial = 0; trial < 20; ++trial) {
    Mesh mesh;
    for (int v = 0; v < 300; ++v) {
      mesh.positions.push_back({real(random), 1e-9 * real(random), 1e9 + real(random)});
      mesh.uvs.push_back({static_cast<double>(random() % 64) / 64, 0.25});
      mesh.colors.push_back({static_cast<float>(random() % 256) / 255, 0, 1, 1});
    }
    for (int f = 0; f < 10; ++f) {
      std::vector<Index> face(3 + random() % (trial == 0 ? 290 : 5));
      for (Index& v : face) {
        v = static_cast<Index>(random() % 300);
        mesh.corner_uvs.push_back(trial % 2 == 0 ? v : static_cast<Index>(random() % 300));
      }
      mesh.add_face(face);
    }
    for (const char* name : {"a.obj", "a.ply"}) {
      write_mesh(scratch / name, mesh);
      const Mesh back = read_mesh(scratch / name);
      EXPECT_EQ(back.positions, mesh.positions);
      EXPECT_TRUE(same_faces(back, mesh));
      EXPECT_EQ(back.colors, mesh.colors);
      for (std::size_t c = 0; c < mesh.corners.size(); ++c) {
        ASSERT_EQ(back.uvs[back.corner_uvs[c]], mesh.uvs[mesh.corner_uvs[c]]);
      }
    }
  }
}

TEST(RoundTrip, NamesStayText) {
  const Scratch scratch;
  Mesh mesh = read_mesh(sample("house.obj"));
  mesh.parts = {{0, "a\nv 9 9 9", "say \"hi\"\\", "caf\xE9"}};
  write_mesh(scratch / "a.obj", mesh);
  EXPECT_EQ(read_mesh(scratch / "a.obj").positions, kHouse);
  EXPECT_EQ(read_mesh(scratch / "a.obj").corners, kHouseCorners);
  write_mesh(scratch / "a.glb", mesh);
  EXPECT_THAT(read_mesh(scratch / "a.glb").parts,
              ElementsAre(Part{0, "a\nv 9 9 9", "say \"hi\"\\", "caf%E9"}));
}

TEST(Normals, AreRecomputedAndKeepHardEdges) {
  const Scratch scratch;
  const Mesh mesh = read_mesh(sample("house.obj"));
  write_animation(scratch / "a.obj", mesh,
                  frames_of({mapped(mesh, [](const Vec3& p) { return Vec3{p.x, -p.z, p.y}; })}));
  const std::string text = io::read_file(scratch / "a.obj");
  EXPECT_THAT(text, HasSubstr("vn 0 -1 0\n"));
  EXPECT_THAT(text, HasSubstr("vn 1 0 0\n"));
}

}  // namespace
}  // namespace pliant::test
