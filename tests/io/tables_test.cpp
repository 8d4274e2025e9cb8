#include "support/support.hpp"

namespace pliant::test {
namespace {

class Tables : public ::testing::Test {
 protected:
  [[nodiscard]] std::vector<Marker> markers(std::string_view text, std::string_view name = "m.txt") const {
    return read_markers(scratch.write(name, text), mesh, mesh);
  }
  [[nodiscard]] std::vector<double> weights(std::string_view text) const {
    const Weights read = read_weights(scratch.write("w.csv", text), {.positions = std::vector<Vec3>(3)},
                                      WeightChannel::kRigidity);
    return {read.values().begin(), read.values().end()};
  }
  [[nodiscard]] Handles handles(std::string_view text) const {
    return read_handles(scratch.write("h.csv", text), mesh);
  }

  Scratch scratch;
  Mesh mesh = read_mesh(sample("house.obj"));
};

TEST_F(Tables, MarkersInEveryForm) {
  const std::vector<Marker> expected{{0, 1}, {2, 3}, {6, 5}};
  EXPECT_EQ(read_markers(sample("markers.csv")), expected);
  EXPECT_EQ(read_markers(sample("markers.yml")), expected);
  EXPECT_EQ(markers("3\n0, 1\n2, 3\n6, 5\n", "m.CONS"), expected);
  for (const char* text :
       {"0 1\n2 3\n6 5", "\uFEFF0\t1\r\n\r\n2\t3 # nose\r\n6\t5\r\n",
        "Cat to lion\nsource;target\n0;1\n;\n2;3\n6;5;tail\n", "target,source\n1,0\n3,2\n5,6\n",
        "\"0\",\"1\"\n\"2\",\"3\"\n6.0,5.0\n", ",source,target\n0,0,1\n1,2,3\n2,6,5\n",
        "name,source,target\near,0,1\nnose,2,3\ntail,6,5\n", "0 1\n2,3\n6\t5\n",
        "markers: [\"0:1\", \"2:3\", \"6:5\"]\n", "Markers: cat to lion\n0 1\n2 3\n6 5\n",
        "markers:\n0:1\n2:3\n6:5\n", "Ren\xE9\n0 1 # caf\xE9\n2 3\n6 5 t\xEAte\n"}) {
    EXPECT_EQ(markers(text), expected) << text;
  }
}

TEST_F(Tables, MarkersInEveryFormOfYaml) {
  for (const char* text :
       {"---\r\nMarkers:\r\n- '0:1'\r\n- 2:3\r\n- 6 5\r\n...\r\n", "```yaml\nmarkers: [0:1, 2:3, 6:5]\n```\n",
        "markers:\n  - [0, 1]\n  - 2: 3\n  - - 6\n    - 5\n", "{\"markers\": [[0, 1], \"2:3\",\n 6:5]}",
        "title: \"# caf\xE9\"\nnotes: |\n  markers:\n  - 4:4\nmarkers: [0:1, 2:3, 6:5]\n",
        "pairs: &all [0:1, 2:3, 6:5]\njob: &job\n  again: *job\n  markers: *all\n"}) {
    EXPECT_THAT(markers(text, "m.yaml"), ElementsAre(Marker{0, 1}, Marker{2, 3}, Marker{6, 5})) << text;
  }
}

TEST_F(Tables, BadYamlNamesItsLine) {
  const auto reading = [&](std::string_view text) {
    return error_of([&] { std::ignore = markers(text, "m.yml"); });
  };
  EXPECT_THAT(reading("markers: [0:1, 2:3,\n  4:4, 2:7]\n"),
              HasSubstr("m.yml:2: target vertex 7 is out of range"));
  EXPECT_THAT(reading("markers:\n  - 0:1\n\n  - 2\n"), HasSubstr("m.yml:4: the target vertex is missing"));
  EXPECT_THAT(reading("markers:\n  - ear:1\n"),
              HasSubstr("m.yml:2: the source vertex 'ear' is not a number"));
  EXPECT_THAT(reading("markers:\n  - 0:1\n    2:3\n"),
              HasSubstr("m.yml:2: a marker is a source and a target"));
  EXPECT_THAT(reading("markers:\n  - {a: 0, b: 1}\n"), HasSubstr("m.yml:2: a marker is written as"));
  EXPECT_THAT(reading("markers:\n  - \"0:1\"\n - \"2:3\"\n"), HasSubstr("m.yml:3: the YAML is not valid"));
  EXPECT_THAT(reading("a: 1\nmarkers: 3\n"), HasSubstr("m.yml:2: the markers must be a list"));
  EXPECT_THAT(reading("markers: " + std::string(100'000, '[')), HasSubstr("the YAML is not valid"));
  for (const char* text : {"markers:\n", "markers: []\n", "pairs:\n  - 0:1\n", ","}) {
    EXPECT_THAT(reading(text), HasSubstr("m.yml: there are no markers")) << text;
  }
}

TEST_F(Tables, JsonThatIsNotUtf8KeepsItsNumbersButCannotNameAFile) {
  const std::string states = "\"states\": [{\"name\": \"caf\xE9\", \"speed\": 2}], \"transitions\": []}";
  EXPECT_EQ(read_graph(scratch.write("a.json", "{\"version\": 1, " + states)).states.at(0).speed, 2);
  const auto named = scratch.write("b.json", "{\"version\": 1, \"mesh\": \"caf\xE9.obj\", " + states);
  EXPECT_THAT(error_of([&] { read_graph(named); }), HasSubstr("is not UTF-8; save it as UTF-8"));
}

TEST_F(Tables, BadMarkersNameTheirLine) {
  const auto reading = [&](std::string_view text, std::string_view name = "m.txt") {
    return error_of([&] { std::ignore = markers(text, name); });
  };
  EXPECT_THAT(reading("0 1\n\n2 7\n"), HasSubstr("m.txt:3: target vertex 7 is out of range"));
  EXPECT_THAT(reading("a: 1\nmarkers:\n  - \"9:0\"\n"), HasSubstr("m.txt:3: source vertex 9"));
  EXPECT_THAT(reading("0 1\n2"), HasSubstr("m.txt:2: the target vertex is missing"));
  EXPECT_THAT(reading("0 1\n2 -3\n"), HasSubstr("out of range"));
  EXPECT_THAT(reading("0 1\n2.5 3\n"), HasSubstr("not a whole number"));
  EXPECT_THAT(reading("0;1\n1.000;3\n"), HasSubstr("thousands separator"));
  EXPECT_THAT(reading("O1 1\n2 3\n"), HasSubstr("'O1' is not a number"));
  EXPECT_THAT(reading("source,target\nn/a,1\n2,3\n"), HasSubstr("m.txt:2: 'n/a' is not a number"));
  EXPECT_THAT(reading("0 1 2\n"), HasSubstr("this line has 3 values"));
  EXPECT_THAT(reading("3\n0, 1\n", "m.cons"), HasSubstr("states 3 markers, but has 1"));
}

TEST_F(Tables, WeightsInEveryForm) {
  for (const char* text : {"0.5\n1\n0.25\n", "0,5\r\n1\r\n0,25\r\n", "Rigidity, take 2\n\"0,5\"\n1\n2.5e-1\n",
                           "vertex;weight\n2;0,25\n0;0,5\n1;1\n", "vertex,weight\n0,0.5\n1,1\n2,0.25\n",
                           "animation,rigidity\n9,0.5\n9,1\n9,0.25\n"}) {
    EXPECT_THAT(weights(text), ElementsAre(0.5, 1, 0.25)) << text;
  }
  EXPECT_THAT(weights("vertex,weight\n0,5\n1,1\n2,0\n"), ElementsAre(5, 1, 0));
  EXPECT_EQ(read_weights(sample("house.obj"), mesh, WeightChannel::kRigidity).values()[0], 1);
  EXPECT_EQ(read_weights(sample("house.obj"), mesh, WeightChannel::kAnimation).values()[0], 0);
}

TEST_F(Tables, BadWeightsAreNamed) {
  const auto reading = [&](std::string_view text) { return error_of([&] { std::ignore = weights(text); }); };
  EXPECT_THAT(reading("1\n1\n"), HasSubstr("there are 2 weights, but the mesh has 3 vertices"));
  EXPECT_THAT(reading("1\n-1\n1\n"), HasSubstr("w.csv:2: the weight -1"));
  EXPECT_THAT(reading("nan\n1\n1\n"), HasSubstr("w.csv:1: the weight 'nan' is NaN"));
  EXPECT_THAT(reading("1\n#N/A\n1\n1\n"), HasSubstr("w.csv:2"));
  EXPECT_THAT(error_of([&] { read_weights(sample("house.off"), mesh, WeightChannel::kRigidity); }),
              HasSubstr("no vertex colours"));
}

TEST_F(Tables, HandlesStillAndAnimated) {
  for (const char* text : {"3\n1 2.5 0 -1\n", "vertex;x;y;z\n3;;;\n1;2,5;0;-1\n",
                           "x,y,z,vertex\n,,,3\n2.5,0,\xE2\x88\x92"
                           "1,1\n"}) {
    EXPECT_THAT(handles(text).vertices(), ElementsAre(3, 1)) << text;
    EXPECT_THAT(handles(text).sample().frame(0)[0], mesh.positions[3]);
    EXPECT_THAT(handles(text).sample().frame(0)[1], (Vec3{2.5, 0, -1}));
  }
  const Animation frames = read_handles(sample("handles.csv"), mesh).sample();
  ASSERT_EQ(frames.frame_count(), 5);
  EXPECT_EQ(handles("frame,vertex,x,y,z\n-,-,cm,cm,cm\n2,1,0,0,0\n").frame_count(), 3);
  EXPECT_EQ(frames.frame(1)[0], (Vec3{2.75, 0.25, 0.5}));

  const auto reading = [&](std::string_view text) { return error_of([&] { std::ignore = handles(text); }); };
  EXPECT_THAT(reading("0 1 2 0 0\n"), HasSubstr("need the header frame,vertex,x,y,z"));
  EXPECT_THAT(reading("1 2,5 0,5 1\n"), HasSubstr("decimal marks"));
  EXPECT_THAT(reading("1 0 0 0\n1 0 0 1\n"), HasSubstr("h.csv:2: vertex 1 is given two different positions"));
  EXPECT_THAT(reading("7\n"), HasSubstr("h.csv:1: vertex 7 is out of range"));
}

TEST_F(Tables, WeightsAreBoundByName) {
  for (const char* text :
       {"rigidity,vertex\n0.25,2\n0.5,0\n1,1\n", ",vertex,rigidity\n0,2,0.25\n1,0,0.5\n2,1,1\n",
        "weight,vertex\n0.5,0\n1,1\n0.25,2\n", ",weight\n2,0.25\n0,0.5\n1,1\n", ",0\n2,0.25\n0,0.5\n1,1\n",
        "# weight vertex\n0.25 2\n0.5 0\n1 1\n", "Vertex ID  Weight\n2 0.25\n0 0.5\n1 1\n",
        "x,y,z,Weight\n9,9,9,0.5\n8,8,8,1\n7,7,7,0.25\n", "Vertex weights\n0.5\n1\n0.25\n",
        "Rigidity for cat\n2 0.25\n0 0.5\n1 1\n", "vertex_group\n0.5\n1\n0.25\n", "2 0.25\n0 0.5\n1 1\n",
        "\"weight\"\n\"1\" 0.5\n\"2\" 1\n\"3\" 0.25\n",
        "id;vertexIndex;rigidity\n-;-;N\n0;2;0,25\n1;0;0,5\n2;1;1\n"}) {
    EXPECT_THAT(weights(text), ElementsAre(0.5, 1, 0.25)) << text;
  }
  const auto reading = [&](std::string_view text) { return error_of([&] { std::ignore = weights(text); }); };
  EXPECT_THAT(reading("vertex,weight\n0,\n1,\n2,\n"), HasSubstr("w.csv:2: the weight is missing"));
  EXPECT_THAT(reading("vertex\n0\n1\n2\n"), HasSubstr("no column is named rigidity"));
  EXPECT_THAT(reading("old weight,new weight\n0,1\n0,1\n0,1\n"),
              HasSubstr("either 'old weight' or 'new weight'"));
  EXPECT_THAT(reading("Weights painted\n0 0.5\n1 1\n2 0.25\n"), HasSubstr("seems to number the vertices"));
}

TEST_F(Tables, HandlesAreBoundByName) {
  for (const char* text :
       {"id,vert,x,y,z\n0,3,4,5,6\n", "point,x,z,y\n3,4,6,5\n", "i,z,y,x\n3,6,5,4\n", ",x,y,z\n3,4,5,6\n",
        "vertex,rest_x,rest_y,rest_z,x,y,z\n3,0,1,0,4,5,6\n",
        "Vertex_X,Vertex_Y,Vertex_Z,Vertex_ID\n4,5,6,3\n", "vertex z (mm) y (mm) x (mm)\n3 6 5 4\n",
        "# z,y,x,vertex\n6 5 4 3\n", "name,side,vertex,x,y,z\near,l,3,4,5,6\n",
        ",,vertex,z,y,x\n,,,cm,cm,cm\n,,3,6,5,4\n", "vertex,a,b,c\n3,4,5,6\n"}) {
    EXPECT_THAT(handles(text).vertices(), ElementsAre(3)) << text;
    EXPECT_EQ(handles(text).sample().frame(0)[0], (Vec3{4, 5, 6})) << text;
  }
  const auto reading = [&](std::string_view text) { return error_of([&] { std::ignore = handles(text); }); };
  EXPECT_THAT(reading("vertex,x0,y0,z0,x1,y1,z1\n3,0,1,0,4,5,6\n"),
              HasSubstr("either 'x0' or 'x1' may be the x"));
  EXPECT_THAT(reading("id,index,x,y,z\n0,3,4,5,6\n"), HasSubstr("h.csv:1: the header is unclear"));
  EXPECT_THAT(reading("vertex,x,y\n3,4,5\n"), HasSubstr("has to name the columns x, y and z"));
  EXPECT_THAT(reading("vertex,dx,dy,dz\n3,4,5,6\n"), HasSubstr("names offsets"));
}

TEST_F(Tables, MarkersAndDrawingsAreBoundByName) {
  for (const char* text : {"# target source\n1 0\n3 2\n", "target vertex source vertex\n1 0\n3 2\n",
                           "Cat to lion, from Ann\n0,1\n2,3\n", ",0,1\n0,0,1\n1,2,3\n", "ear 0 1\nnose 2 3\n",
                           "source name,source,target name,target\na,0,b,1\nc,2,d,3\n"}) {
    EXPECT_THAT(markers(text), ElementsAre(Marker{0, 1}, Marker{2, 3})) << text;
  }
  EXPECT_THAT(error_of([&] { std::ignore = markers("Target markers\n0 1\n"); }),
              HasSubstr("header is unclear"));
  for (const char* text :
       {"stroke,x,y\n-,mm,mm\n1,5,6\n1,7,8\n", "y,x\n6,5\n8,7\n", "Fish\nn,y,x\n,px,px\n0,6,5\n1,8,7\n"}) {
    EXPECT_THAT(read_drawing(scratch.write("d.csv", text)).strokes,
                ElementsAre(ElementsAre(Vec3{5, 6, 0}, Vec3{7, 8, 0})))
        << text;
  }
}

TEST_F(Tables, AVersion1MapOpensWholeAndIsWrittenBackUnchanged) {
  const Correspondence map = read_map(sample("house.map"));
  EXPECT_EQ(map.alignment({1, 1, 0}), (Vec3{3.5, 2, 5.5}));
  EXPECT_THAT(map.source_triangles, ElementsAre(Triangle{1, 5, 6}, Triangle{1, 6, 2}));
  EXPECT_EQ(map.pairs[1].source, 1);
  write_map(scratch / "a.map", map);
  const std::string text = io::read_file(sample("house.map"));
  EXPECT_EQ(io::read_file(scratch / "a.map"), text);

  const auto edited = [&](std::string_view from, std::string_view to) {
    return error_of([&] {
      read_map(scratch.write("b.map", std::string(text).replace(text.find(from), from.size(), to)));
    });
  };
  EXPECT_THAT(edited("\"version\": 1", "\"version\": 2"), HasSubstr("version 2"));
  EXPECT_THAT(edited("\"scale\"", "\"scael\""), HasSubstr("alignment: the key 'scael' is unknown"));
  EXPECT_THAT(edited("[0,0,1,0]", "[0,0,2,0]"), HasSubstr("pair 1"));
}

}  // namespace
}  // namespace pliant::test
