#include "support/support.hpp"

namespace pliant::test {
namespace {

/// Two unit squares side by side, from (10, 0, 0). Vertices 0 to 2 are the lower row.
Mesh squares(double scale) {
  Mesh mesh;
  for (const double y : {0, 1}) {
    for (const double x : {10, 11, 12}) mesh.positions.push_back(scale * Vec3{x, y, 0});
  }
  mesh.add_face({0, 1, 4, 3});
  mesh.add_face({1, 2, 5, 4});
  return mesh;
}

class Points : public ::testing::Test {
 protected:
  [[nodiscard]] PointMarkers read(std::string_view from, std::string_view to) const {
    return read_point_markers(scratch.write("a.txt", from), scratch.write("b.txt", to), source, target);
  }
  [[nodiscard]] std::string error(std::string_view from, std::string_view to = "0\n1\n2\n") const {
    return error_of([&] { std::ignore = read(from, to); });
  }

  Scratch scratch;
  Mesh source = squares(1);
  Mesh target = squares(100);
};

TEST_F(Points, EveryFormGivesTheSameVertices) {
  for (const char* text : {
           "12 1 0\n10.1 0.9 0.01\n11.2 0 0\n",
           "z;y;x\n0;1;12\n0;0,9;10,1\n0;0;11,2\n",
           ",x,y,z\n0,12,1,0\n1,10,1,0\n2,11,0,0\n",
           "left ear 12 1 0\nnose 10 1 0\ntail 11 0 0\n",
           "5\n3\n1\n",
           "name,vertex\near,5\nnose,3\ntail,1\n",
           "triangle,u,v\n2,0.1,0.1\n1,0.1,0.2\n0,0.2,0.7\n",
           "[[12, 1, 0], [10, 1, 0], [11, 0, 0]]",
           R"([{"x": 12, "y": 1, "z": 0}, {"z": 0, "x": 10, "y": 1}, {"x": 11, "y": 0, "z": 0}])",
           R"({"points": {"z": [12, 1, 0], "b": [10, 1, 0], "m": [11, 0, 0]}})",
           // Triangle 1 is the corners 0, 4 and 3, and u and v weigh the first two.
           "[[2, 0.1, 0.1], [1, 0.1, 0.2], [0, 0.2, 0.7]]",
           R"({"Point01": [3, 0, 1], "Point02": [1, 0, 0], "Point03": [2, 1, 0]})",
           R"(<!DOCTYPE PickedPoints><PickedPoints><DocumentData><User name="a"/></DocumentData>
              <point y="1" x="12" z="0" active="1" name="0"/><point x="10" y="1" z="0" name="1"/>
              <point x="11" y="0" z="1e-17" name="2"/></PickedPoints>)",
       }) {
    const PointMarkers found = read(text, "1000 0 0\n1100 0 0\n1200 0 0\n");
    EXPECT_THAT(found.markers, ElementsAre(Marker{5, 0}, Marker{3, 1}, Marker{1, 2})) << text;
    EXPECT_THAT(found.notes, ElementsAre()) << text;
  }
}

TEST_F(Points, NamesPairThemInAnyOrder) {
  const PointMarkers found = read("name,x,y,z\nEar,12,1,0\nnose,10,1,0\nhorn,10,0,0\ntail,11,0,0\n",
                                  R"({"tail": 2, "ear": 0, "nose": 1})");
  EXPECT_THAT(found.markers, ElementsAre(Marker{5, 0}, Marker{3, 1}, Marker{1, 2}));
  EXPECT_THAT(found.notes, ElementsAre(HasSubstr("a.txt:4: the point 'horn' is left out")));
  EXPECT_THAT(read(R"({"1": 5, "0": 3})", R"({"0": 1, "1": 0})").markers,
              ElementsAre(Marker{5, 0}, Marker{3, 1}));
  EXPECT_THAT(error("name,vertex\near,5\near,3\n", R"({"ear": 0, "nose": 1})"),
              HasSubstr("a.txt:3: the name 'ear' is given twice"));
}

TEST_F(Points, ThoseCountedFromZeroAndFromOneArePairedInOrder) {
  const PointMarkers found = read(R"({"p0": 5, "p1": 3, "p2": 1})", R"({"p1": 0, "p2": 1, "p3": 2})");
  EXPECT_THAT(found.markers, ElementsAre(Marker{5, 0}, Marker{3, 1}, Marker{1, 2}));
  EXPECT_THAT(found.notes, ElementsAre(HasSubstr("paired in order")));
}

TEST_F(Points, OneThatIsSwitchedOffKeepsItsPlaceInTheOrder) {
  const PointMarkers found = read(R"(<PickedPoints><point x="12" y="1" z="0"/>
      <point x="0" y="0" z="0" active="0" name="nose"/><point x="11" y="0" z="0"/></PickedPoints>)",
                                  "0\n1\n2\n");
  EXPECT_THAT(found.markers, ElementsAre(Marker{5, 0}, Marker{1, 2}));
  EXPECT_THAT(found.notes, ElementsAre(HasSubstr("a.txt:2: the point 'nose' is switched off")));
}

TEST_F(Points, APointStaysOnItsOwnSheet) {
  source.positions.insert(source.positions.end(), {{10.4, 0.4, 0.02}, {10.5, 0.4, 0.02}, {10.4, 0.5, 0.02}});
  source.add_face({6, 7, 8});
  EXPECT_THAT(
      markers_at(std::array{Vec3{10.4, 0.4, 0}}, std::array{Vec3{1200, 0, 0}}, source, target).markers,
      ElementsAre(Marker{0, 2}));
}

TEST_F(Points, DoubtAndFaultsAreNamed) {
  EXPECT_THAT(read("ear 12 1 0.1\nnose 10 1 0\n", "0\n1\n").notes,
              ElementsAre(HasSubstr("a.txt:1: the point 'ear' is 0.1 from the source")));
  EXPECT_THAT(error("12 1 0\n1000 100 0\n11 0 0\n"), HasSubstr("a.txt:2: the point is 993 from the source"));
  EXPECT_THAT(error("12 1 0\n10 1 0\n"), HasSubstr("has 2 points, but"));
  EXPECT_THAT(error("[[0, 0.2, 0.2], [4, 0.2, 0.2]]"), HasSubstr("[1]: triangle 4 is out of range"));
  EXPECT_THAT(error("7 12 1 0\n"), HasSubstr("this line has 4 values"));
  EXPECT_THAT(error("x,y\n12,1\n"), HasSubstr("has to name the columns x, y and z"));
  EXPECT_THAT(error("<PickedPoints><point x='1' y='2'/></PickedPoints>"), HasSubstr("the z is missing"));
  for (Vec3& p : source.positions) p.x -= 10;
  EXPECT_THAT(error("[[0, 0.5, 0], [1, 1, 0], [2, 0, 0]]"),
              HasSubstr("points in space or points on triangles"));
  for (const char* text : {"<PickedPoints></PickedPoints>", "[[0, 0.3, 0.3]]", "0.5 1 2\n"}) {
    EXPECT_THAT(error_of([&] { read_markers(scratch.write("m.txt", text)); }), HasSubstr("--source-markers"));
  }
}

TEST_F(Points, WrittenMarkersAreReadBack) {
  const std::vector<Marker> markers{{0, 1}, {1200, 345}, {6, 5}};
  for (const char* name : {"m.txt", "m.csv", "m.tsv", "m.yml", "m.cons", "m"}) {
    write_markers(scratch / name, markers);
    EXPECT_EQ(read_markers(scratch / name), markers) << name;
  }
  EXPECT_EQ(io::read_file(scratch / "m.csv"), "source,target\n0,1\n1200,345\n6,5\n");
}

}  // namespace
}  // namespace pliant::test
