#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <cstdlib>

#include "files/bytes.hpp"
#include "formats/formats.hpp"
#include "mesh/appearance.hpp"
#include "support/support.hpp"

namespace pliant::test {
namespace {

using ::testing::IsEmpty;

constexpr double kTicks = 46186158000;

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  const std::size_t at = text.find(from);
  if (at == std::string::npos) throw std::logic_error("the text has no " + std::string(from));
  return text.replace(at, from.size(), to);
}

std::string hinge_with(std::string_view from, std::string_view to) {
  return replaced(io::read_file(sample("hinge.fbx")), from, to);
}

/// "Name=1,2,3" for each property.
std::string properties(std::initializer_list<std::string_view> list) {
  std::string text = "Properties70: {\n";
  for (const std::string_view entry : list) {
    const std::size_t mark = entry.find('=');
    text += fmt::format("P: \"{}\", \"\", \"\", \"\", {}\n", entry.substr(0, mark), entry.substr(mark + 1));
  }
  return text + "}\n";
}

/// The triangle of the three unit points on node 2, which hangs from node 3.
std::string triangle_scene(const std::string& own, const std::string& parent = "",
                           const std::string& objects = "", const std::string& connections = "") {
  return fmt::format(R"(FBXHeaderExtension: {{ FBXVersion: 7500 }}
Objects: {{
  Geometry: 1, "Geometry::", "Mesh" {{ Vertices: *9 {{ a: 1,0,0,0,1,0,0,0,1 }} PolygonVertexIndex: *3 {{ a: 0,1,-3 }} }}
  Model: 2, "Model::child", "Mesh" {{ {} }}
  Model: 3, "Model::parent", "Null" {{ {} }}
  {}
}}
Connections: {{ C: "OO",1,2 C: "OO",2,3 {} }})",
                     own, parent, objects, connections);
}

class Fbx : public ::testing::Test {
 protected:
  [[nodiscard]] std::filesystem::path saved(std::string_view bytes) const {
    return scratch_.write("a.fbx", bytes);
  }
  [[nodiscard]] std::string refusal(std::string_view bytes) const {
    return error_of([&] {
      read_mesh(saved(bytes));
      AnimationReader({saved(bytes)}).read();
    });
  }
  void expect_points(const std::string& text, const std::vector<Vec3>& expected) const {
    const Mesh mesh = read_mesh(saved(text));
    EXPECT_LT(distance(mesh.positions, expected), 1e-12) << ::testing::PrintToString(mesh.positions);
  }

  /// What a curve adds to x over three seconds, four times a second. Its keys are a second apart, from
  /// `start` on.
  [[nodiscard]] std::vector<double> played(const std::vector<double>& values, int flags,
                                           const std::string& shape = "0,0,0,0", const std::string& more = "",
                                           double start = 0) const {
    std::vector<double> times(values.size());
    for (std::size_t k = 0; k < times.size(); ++k) times[k] = (start + static_cast<double>(k)) * kTicks;
    const std::string objects = fmt::format(
        R"(AnimationStack: 4, "AnimStack::a", "" {{ {5} }} AnimationLayer: 5, "", "" {{}} AnimationCurveNode: 6, "", "" {{}}
           AnimationCurve: 7, "", "" {{ KeyTime: *{0} {{ a: {1:.0f} }} KeyValueFloat: *{0} {{ a: {2} }} KeyAttrFlags: *1 {{ a: {3} }}
             KeyAttrDataFloat: *4 {{ a: {4} }} KeyAttrRefCount: *1 {{ a: {0} }} {6} }})",
        values.size(), fmt::join(times, ","), fmt::join(values, ","), flags, shape,
        properties({"LocalStop=138558474000"}), more);
    const std::string text = triangle_scene(
        "", "", objects, R"(C: "OO",5,4 C: "OO",6,5 C: "OP",6,3,"Lcl Translation" C: "OP",7,6,"d|X")");
    const Animation frames = AnimationReader({saved(text)}, {.fps = 4}).read();
    std::vector<double> xs(frames.frame_count());
    for (std::size_t f = 0; f < xs.size(); ++f) xs[f] = frames.frame(f)[1].x;
    return xs;
  }

  Scratch scratch_;
};

TEST_F(Fbx, ReadsPolygonsUvsAndMaterialsInTheFilesOrder) {
  for (const char* name : {"hinge.fbx", "hinge_binary.fbx"}) {
    const Mesh mesh = read_mesh(sample(name));
    EXPECT_LT(distance(mesh.positions,
                       std::vector<Vec3>{{0, 0, 0}, {1, 0, 0}, {1, 1, 0}, {0, 1, 0}, {1, 1, 0}, {0, 1, 0}}),
              1e-12);
    EXPECT_THAT(mesh.face_offsets, ElementsAre(0, 4, 7, 10));
    EXPECT_THAT(mesh.corners, ElementsAre(0, 1, 4, 3, 1, 2, 5, 1, 5, 4));
    EXPECT_THAT(mesh.uvs, ElementsAre(Uv{0, 0}, Uv{0.5, 1}));
    EXPECT_THAT(mesh.corner_uvs, ElementsAre(0, 0, 1, 1, 0, 0, 1, 0, 1, kNoIndex));
    EXPECT_THAT(mesh.parts, ElementsAre(Part{0, "strip", "", "oak"}, Part{1, "strip", "", "brass"}));
    EXPECT_THAT(mesh.appearance->gltf, HasSubstr("[1.0,0.5,0.0,1]"));
    EXPECT_EQ(mesh.appearance->meters_per_unit, 0.01);
    EXPECT_THAT(mesh.notes, IsEmpty());
  }
}

TEST_F(Fbx, PlaysTheFirstTakeThatMovesWithItsSkinAndInBetweens) {
  for (const char* name : {"hinge.fbx", "hinge_binary.fbx"}) {
    AnimationReader reader({sample(name)});
    EXPECT_EQ(reader.fps(), 24);
    EXPECT_THAT(joined(reader.notes()), HasSubstr("read the clip rig|bend, and not Take 001"));
    const Animation frames = reader.read();
    ASSERT_EQ(frames.frame_count(), 25);
    for (std::size_t f = 0; f < 25; ++f) {
      // One curve gives the elbow's degrees and the blendshape's per cent.
      const double x = 5.0 * static_cast<double>(f);
      const double c = std::cos(x * kDegree);
      const double s = std::sin(x * kDegree);
      const double lift = x < 50 ? 3 * x / 50 : 3 + (x - 50) / 50;
      const std::vector<Vec3> expected{{0, 0, lift}, {1, 0, 0}, {1 + c, s, 0},
                                       {0, 1, 0},    {1, 1, 0}, {1 + c - s, s + c, 0}};
      EXPECT_LT(distance(frames.frame(f), expected), 1e-12) << f;
    }
  }
}

TEST_F(Fbx, PicksTakesAndBlendshapes) {
  const auto path = sample("hinge.fbx");
  for (const char* clip : {"1", "rig|bend", "bend", "0+bend"}) {
    EXPECT_EQ(AnimationReader({path}, {.fps = 10, .clip = clip}).frame_count(), 11) << clip;
  }
  EXPECT_THAT(joined(AnimationReader({path}, {.clip = "0"}).notes()),
              HasSubstr("nothing moves in the clip Take 001"));
  EXPECT_THAT(error_of([&] { AnimationReader({path}, {.clip = "bend+"}); }),
              HasSubstr("the file has Take 001, rig|bend"));
  AnimationReader shapes({path}, {.blendshapes = true});
  EXPECT_THAT(shapes.frame_names(), ElementsAre("lift"));
  EXPECT_THAT(joined(shapes.notes()), HasSubstr("without its in-between shapes"));
  EXPECT_EQ(shapes.read().frame(0)[0], (Vec3{0, 0, 4}));
}

TEST_F(Fbx, GivesTheBindPose) {
  const std::vector<Vec3> flat{{0, 0, 0}, {1, 0, 0}, {2, 0, 0}, {0, 1, 0}, {1, 1, 0}, {2, 1, 0}};
  EXPECT_EQ(read_bind_pose(sample("hinge.fbx")), flat);
  EXPECT_EQ(read_bind_pose(saved(hinge_with("0,0,90", "0,0,0"))), std::nullopt);
  EXPECT_EQ(read_bind_pose(saved(triangle_scene(""))), std::nullopt);
}

TEST_F(Fbx, BlendsSkinsByMatricesOrDualQuaternions) {
  const auto halfway = [&](std::string_view method) {
    std::string text = hinge_with("Linear", method);
    text = replaced(text, "Deformer: 8,",
                    R"(Deformer: 20, "", "Cluster" { Indexes: *1 { a: 2 } Weights: *1 { a: 1 }
      Transform: *16 { a: 1,0,0,0,0,1,0,0,0,0,1,0,0,0,0,1 } TransformLink: *16 { a: 1,0,0,0,0,1,0,0,0,0,1,0,0,0,0,1 } }
      Deformer: 8,)");
    return read_mesh(saved(replaced(text, R"(C: "OO",3,7)", R"(C: "OO",3,7 C: "OO",20,6 C: "OO",2,20)")))
        .positions[2];
  };
  EXPECT_LT(norm(halfway("Linear") - Vec3{1.5, 0.5, 0}), 1e-12);
  EXPECT_LT(norm(halfway("DualQuaternion") - Vec3{1 + std::sqrt(0.5), std::sqrt(0.5), 0}), 1e-12);
}

TEST_F(Fbx, AppliesPivotsOffsetsAndTurnsInTheirOrder) {
  expect_points(
      triangle_scene(properties({"Lcl Rotation=0,0,90", "RotationPivot=1,0,0", "RotationOffset=0,0,5"})),
      {{1, 0, 5}, {0, -1, 5}, {1, -1, 6}});
  expect_points(triangle_scene(properties({"Lcl Scaling=2,3,4", "ScalingPivot=1,1,1", "ScalingOffset=10,0,0",
                                           "Lcl Rotation=0,0,180"})),
                {{-11, 2, -3}, {-9, -1, -3}, {-9, 2, 1}});
  // x and then z, or z and then x.
  expect_points(triangle_scene(properties({"Lcl Rotation=90,0,90", "RotationActive=1"})),
                {{0, 1, 0}, {0, 0, 1}, {1, 0, 0}});
  expect_points(triangle_scene(properties({"Lcl Rotation=90,0,90", "RotationActive=1", "RotationOrder=4"})),
                {{0, 0, 1}, {-1, 0, 0}, {0, -1, 0}});
  expect_points(
      triangle_scene(properties({"PreRotation=0,0,90", "PostRotation=-90,0,0", "RotationActive=1"})),
      {{0, 1, 0}, {0, 0, 1}, {1, 0, 0}});
  expect_points(triangle_scene(properties({"PreRotation=0,0,90"})), {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}});
  // The parent's geometric transform is not inherited.
  expect_points(triangle_scene(properties({"GeometricTranslation=0,0,1", "GeometricScaling=2,2,2",
                                           "Lcl Rotation=90,0,0"}),
                               properties({"GeometricTranslation=7,7,7"})),
                {{2, -1, 0}, {0, -1, 2}, {0, -3, 0}});
}

TEST_F(Fbx, InheritsScaleInThreeWays) {
  const auto child = [](std::string_view inheritance) {
    return triangle_scene(properties({inheritance, "Lcl Translation=1,0,0", "Lcl Rotation=0,0,90"}),
                          properties({"Lcl Scaling=3,1,1"}));
  };
  expect_points(child("InheritType=0"), {{3, 3, 0}, {2, 0, 0}, {3, 0, 1}});
  expect_points(child("InheritType=1"), {{3, 1, 0}, {0, 0, 0}, {3, 0, 1}});
  expect_points(child("InheritType=2"), {{3, 1, 0}, {2, 0, 0}, {3, 0, 1}});
  // From the template, where the node says nothing.
  expect_points("Definitions: { ObjectType: \"Model\" { PropertyTemplate: \"FbxNode\" { " +
                    properties({"InheritType=2"}) + "} } }\n" + child("Other=0"),
                {{3, 1, 0}, {2, 0, 0}, {3, 0, 1}});
}

TEST_F(Fbx, RepeatsInstancesAndKeepsMirroredFacesOutwards) {
  const Mesh mesh =
      read_mesh(saved(triangle_scene(properties({"Lcl Scaling=-1,1,1"}), "", "", R"(C: "OO",1,3)")));
  EXPECT_THAT(mesh.corners, ElementsAre(0, 2, 1, 3, 4, 5));
  EXPECT_EQ(mesh.positions[0], -mesh.positions[3]);
}

TEST_F(Fbx, InterpolatesKeys) {
  const auto floats = [](float a, float b, float c) {
    return fmt::format("{},{},{},0", std::bit_cast<std::int32_t>(a), std::bit_cast<std::int32_t>(b),
                       std::bit_cast<std::int32_t>(c));
  };
  EXPECT_EQ(played({0, 8}, 0x2)[3], 0);
  EXPECT_EQ(played({0, 8}, 0x2)[4], 8);
  EXPECT_EQ(played({0, 8}, 0x102)[1], 8);
  EXPECT_EQ(played({0, 8}, 0x4)[1], 2);
  // Hermite's cubic with the slopes of 8 t³.
  EXPECT_NEAR(played({0, 8}, 0x408, floats(0, 24, 0))[2], 1, 1e-9);
  // With flat handles that reach 0.6 and 0.2 of the way, the Bézier's time at the parameter t is 1.8t − 1.2t²
  // + 0.4t³.
  const double reached = played({0, 1}, 0x3000408, fmt::format("0,0,{},0", 6000 + (2000 << 16)))[2];
  const double t = 0.5 - std::sin(std::asin(1 - 2 * reached) / 3);
  EXPECT_NEAR(1.8 * t - 1.2 * t * t + 0.4 * t * t * t, 0.5, 1e-9);
  // Catmull and Rom's spline holds a parabola, and is what both the automatic and the slack slopes give.
  EXPECT_NEAR(played({0, 1, 4, 9}, 0x2108)[6], 2.25, 1e-9);
  EXPECT_NEAR(played({0, 1, 4, 9}, 0x208)[6], 2.25, 1e-9);
  EXPECT_NEAR(played({0, 1, 4, 9}, 0x208, floats(1, 0, 0))[5], 1 + 3 * (3.0 / 16 - 2.0 / 64), 1e-9);
  EXPECT_EQ(played({0, 5, 5, 9}, 0x6108)[5], 5);
}

TEST_F(Fbx, TiltsAutomaticTangentsByTheirBias) {
  // The slope out of a key has this bias, and the slope into one has none. Half way between two keys,
  // Hermite's cubic lies above their mean by an eighth of the first slope less the second.
  const auto halfway = [&](const std::vector<double>& values, float bias, int flags = 0x108) {
    const std::vector<double> xs =
        played(values, flags, fmt::format("{},0,0,0", std::bit_cast<std::int32_t>(bias)));
    return std::vector{xs[2], xs[6]};
  };
  const auto are = [](double first, double second) {
    return ElementsAre(::testing::DoubleNear(first, 1e-9), ::testing::DoubleNear(second, 1e-9));
  };
  // The chords are 1, 3 and 5. The first key has only one to lean on.
  EXPECT_THAT(halfway({0, 1, 4, 9}, 100), are(0.5 + (1 - 2) / 8.0, 2.5 + (3 - 4) / 8.0));
  EXPECT_THAT(halfway({0, 1, 4, 9}, -500), are(0.5 + (1 - 2) / 8.0, 2.5 + (-3 - 4) / 8.0));
  // 200 past 500 adds 40 × 2², the way that the slope leans or else by the bias's sign.
  EXPECT_THAT(halfway({0, 1, 4, 9}, 700), are(0.5 + (161 - 2) / 8.0, 2.5 + (169 - 4) / 8.0));
  EXPECT_THAT(halfway({0, -1, -4, -9}, 700), are(-0.5 + (159 + 2) / 8.0, -2.5 + (-169 + 4) / 8.0));
  EXPECT_THAT(halfway({0, 1, 2, 3}, -700), are(0.5 - 160 / 8.0, 1.5 - 160 / 8.0));
  // Clamping comes after the bias: flat at the end, and else at most three times the lesser chord.
  EXPECT_THAT(halfway({0, 1, 4, 9}, 700, 0x4108), are(0.5 + (0 - 2) / 8.0, 2.5 + (3 - 4) / 8.0));
}

TEST_F(Fbx, ExtendsCurvesPastTheirKeys) {
  const auto beyond = [&](std::string_view settings) {
    const std::vector<double> xs =
        played({0, 4}, 0x4, "0,0,0,0",
               fmt::format("Pre-Extrapolation: {{ {0} }} Post-Extrapolation: {{ {0} }}", settings), 1.1);
    return std::vector{xs[2], xs[10]};
  };
  const auto are = [](double early, double late) {
    return ElementsAre(::testing::DoubleNear(early, 1e-9), ::testing::DoubleNear(late, 1e-9));
  };
  EXPECT_THAT(beyond("Type: C"), are(0, 4));
  EXPECT_THAT(beyond("Type: R"), are(1.6, 1.6));
  EXPECT_THAT(beyond("Type: M"), are(2.4, 2.4));
  EXPECT_THAT(beyond("Type: A"), are(-2.4, 5.6));
  EXPECT_THAT(beyond("Type: R Repetition: 0"), are(0, 4));
}

/// A take of a second from `start` on, in which x of a property of one object goes from 1 to 2.
std::pair<std::string, std::string> take_on(int object, std::string_view property, double start = 0,
                                            std::string_view axis = "X") {
  return {
      fmt::format(
          R"(AnimationStack: 4, "AnimStack::a", "" {{ {0} }} AnimationLayer: 5, "", "" {{}} AnimationCurveNode: 6, "", "" {{}}
            AnimationCurve: 7, "", "" {{ KeyTime: *2 {{ a: {1:.0f},{2:.0f} }} KeyValueFloat: *2 {{ a: 1,2 }} KeyAttrFlags: *1 {{ a: 4 }}
              KeyAttrDataFloat: *4 {{ a: 0,0,0,0 }} KeyAttrRefCount: *1 {{ a: 2 }} }})",
          properties({fmt::format("LocalStart={:.0f}", start * kTicks),
                      fmt::format("LocalStop={:.0f}", (start + 1) * kTicks)}),
          start * kTicks, (start + 1) * kTicks),
      fmt::format(R"(C: "OO",5,4 C: "OO",6,5 C: "OP",6,{},"{}" C: "OP",7,6,"d|{}")", object, property, axis)};
}

TEST_F(Fbx, StartsAClipWhereItsTakeStartsAtThirtyFramesASecond) {
  for (const double start : {0.0, 4.0, 3600.0, -2.0}) {
    const auto [objects, connections] = take_on(3, "Lcl Translation", start);
    AnimationReader reader({saved(triangle_scene("", "", objects, connections))});
    EXPECT_EQ(reader.fps(), 30);
    const Animation frames = reader.read();
    ASSERT_EQ(frames.frame_count(), 31) << start;
    EXPECT_NEAR(frames.frame(15)[1].x, 1.5, 1e-9) << start;
  }
}

TEST_F(Fbx, InheritsAScaleThatATakeChanges) {
  const auto last_frame = [&](std::string_view inheritance) {
    const auto [objects, connections] = take_on(3, "Lcl Scaling");
    const auto path = saved(triangle_scene(
        properties({inheritance, "Lcl Translation=1,0,0", "Lcl Rotation=0,0,90"}), "", objects, connections));
    const Animation frames = read_animation(path);
    return std::vector(frames.frame(30).begin(), frames.frame(30).end());
  };
  EXPECT_LT(distance(last_frame("InheritType=0"), std::vector<Vec3>{{2, 2, 0}, {1, 0, 0}, {2, 0, 1}}), 1e-12);
  EXPECT_LT(distance(last_frame("InheritType=1"), std::vector<Vec3>{{2, 1, 0}, {0, 0, 0}, {2, 0, 1}}), 1e-12);
  EXPECT_LT(distance(last_frame("InheritType=2"), std::vector<Vec3>{{2, 1, 0}, {1, 0, 0}, {2, 0, 1}}), 1e-12);
}

TEST_F(Fbx, ReadsTheBlendshapesOf2011) {
  const auto [objects, connections] = take_on(1, "Taller", 0, "Taller");
  const std::string text =
      replaced(triangle_scene("", "", objects, connections), "Vertices: *9",
               properties({"Taller=50"}) +
                   R"(Shape: "Taller" { Indexes: *1 { a: 1 } Vertices: *3 { a: 0,100,0 } } Vertices: *9)");
  EXPECT_EQ(read_mesh(saved(text)).positions[1].y, 51);
  EXPECT_THAT(AnimationReader({saved(text)}, {.blendshapes = true}).frame_names(), ElementsAre("Taller"));
  EXPECT_NEAR(read_animation(saved(text)).frame(30)[1].y, 3, 1e-12);
}

TEST_F(Fbx, WarnsOfKeysOnASkinnedMeshsOwnNode) {
  const auto warnings = [&](int keyed) {
    const auto [objects, connections] = take_on(keyed, "Lcl Translation");
    const std::string skin =
        R"(Deformer: 8, "", "Skin" {} Deformer: 9, "", "Cluster" { Indexes: *3 { a: 0,1,2 } Weights: *3 { a: 1,1,1 }
      Transform: *16 { a: 1,0,0,0,0,1,0,0,0,0,1,0,0,0,0,1 } TransformLink: *16 { a: 1,0,0,0,0,1,0,0,0,0,1,0,0,0,0,1 } })";
    const auto path = saved(
        triangle_scene("", "", objects + skin, connections + R"( C: "OO",8,1 C: "OO",9,8 C: "OO",3,9)"));
    return joined(warnings_among(AnimationReader({path}).notes()));
  };
  EXPECT_THAT(warnings(2), HasSubstr("the keys on the skinned mesh 'child' were not played"));
  EXPECT_EQ(warnings(3), "");
}

TEST_F(Fbx, HidesAMeshWithTheNodeAboveItUnlessATakeShowsIt) {
  const auto vertices = [&](const std::string& parent, const std::pair<std::string, std::string>& take = {}) {
    return read_mesh(saved(triangle_scene("", parent, take.first + R"( Model: 10, "Model::other", "Mesh" {})",
                                          take.second + R"( C: "OO",1,10)")))
        .vertex_count();
  };
  EXPECT_EQ(vertices(""), 6);
  EXPECT_EQ(vertices(properties({"Visibility=0"})), 3);
  EXPECT_EQ(vertices(properties({"Visibility=0"}), take_on(3, "Visibility", 0, "Visibility")), 6);
}

TEST_F(Fbx, JoinsLayers) {
  const auto last_frame = [&](std::initializer_list<std::string_view> layer) {
    std::string text =
        hinge_with("AnimationCurve: 17,", fmt::format(R"(AnimationLayer: 20, "", "" {{ {} }}
      AnimationCurveNode: 21, "", "" {{ {} }} AnimationCurve: 17,)",
                                                      properties(layer), properties({"d|Z=60"})));
    text = replaced(text, R"(C: "OO",16,14)",
                    R"(C: "OO",16,14 C: "OO",20,13 C: "OO",21,20 C: "OP",21,3,"Lcl Rotation")");
    const Vec3 tip = AnimationReader({saved(text)}).read().frame(24)[2];
    return std::atan2(tip.y, tip.x - 1) / kDegree;
  };
  EXPECT_NEAR(last_frame({"Weight=50"}), 150, 1e-9);
  EXPECT_NEAR(last_frame({"BlendMode=1", "Weight=25"}), 60, 1e-9);
  EXPECT_NEAR(last_frame({"BlendMode=2", "Weight=25"}), 105, 1e-9);
  EXPECT_NEAR(last_frame({"Mute=1"}), 120, 1e-9);
}

TEST_F(Fbx, NotesWhatItLeavesOut) {
  const auto notes = [&](const std::string& text) { return joined(read_mesh(saved(text)).notes); };
  EXPECT_THAT(notes(triangle_scene("", "", R"(Geometry: 9, "", "NurbsSurface" {})")),
              HasSubstr("1 shape without polygons"));
  EXPECT_THAT(notes(triangle_scene("", "", R"(Constraint: 9, "", "Aim" {})")),
              HasSubstr("left out 1 constraint"));
  EXPECT_THAT(notes(triangle_scene(properties({"Visibility=0"}))), HasSubstr("it has 1 hidden mesh"));
  EXPECT_THAT(notes(hinge_with("1,2,-6, 1,5,-5", "1,2,5,-5, 1,-5")), HasSubstr("fewer than three corners"));
  EXPECT_THAT(notes(hinge_with(R"(C: "OO",3,7)", "")), HasSubstr("joints that are not in the file"));
  EXPECT_THAT(notes(hinge_with(R"("TimeMode", "enum", "", "", 11)", R"("UpAxis", "", "", "", 2)")),
              HasSubstr("its axes are not y up"));
}

TEST_F(Fbx, TakesTexturesOnlyFromItsOwnFolder) {
  const auto image = [&](std::string_view name) {
    std::filesystem::create_directory(scratch_ / "model");
    const std::string text =
        hinge_with("Material: 5,",
                   fmt::format(R"(Texture: 20, "", "" {{ RelativeFilename: "{}" }} Material: 5,)", name));
    const auto path = scratch_.write(
        "model/a.fbx", replaced(text, R"(C: "OO",3,7)", R"(C: "OO",3,7 C: "OP",20,5,"DiffuseColor")"));
    return read_mesh(path).appearance->images.at(0);
  };
  scratch_.write("oak.png", "x");
  EXPECT_THAT(image("../oak.png").problem, HasSubstr("is not in the folder"));
  const auto beside = scratch_.write("model/oak.png", "x");
  EXPECT_EQ(image(R"(C:\art\oak.png)").file, beside);
}

TEST_F(Fbx, RefusesDamageByName) {
  EXPECT_THAT(refusal("v 0 0 0\n"), HasSubstr("this is not an FBX file"));
  EXPECT_THAT(refusal(hinge_with("FBXVersion: 7400", "FBXVersion: 6100")), HasSubstr("FBX 2011 or later"));
  EXPECT_THAT(refusal(hinge_with("*18", "*19")),
              HasSubstr("a.fbx:6: the array 'Vertices' does not hold the 19 numbers"));
  EXPECT_THAT(refusal(hinge_with("2,1,0 }", "2,-1.#IND,0 }")),
              HasSubstr("entry 16 of the array 'Vertices' is not a finite"));
  EXPECT_THAT(refusal(hinge_with("1,5,-5", "1,6,-5")), HasSubstr("the index 6, where there are 6"));
  EXPECT_THAT(refusal(hinge_with("a: 2,5", "a: 2,-1")), HasSubstr("the index -1"));
  EXPECT_THAT(refusal(hinge_with("0,46186158000", "46186158000,0")), HasSubstr("not in order of time"));
  EXPECT_THAT(refusal(hinge_with(R"(C: "OO",1,2)", "")), HasSubstr("only a skeleton; give the character"));
  EXPECT_THAT(refusal(triangle_scene("", "", "", R"(C: "OO",3,2)")), HasSubstr("its own ancestor"));
  for (const char* name : {"hinge.fbx", "hinge_binary.fbx"}) {
    const std::string bytes = io::read_file(sample(name));
    for (std::size_t size = 100; size + 1 < bytes.size(); size += 97) {
      EXPECT_THAT(refusal(bytes.substr(0, size)), HasSubstr("a.fbx")) << size;
    }
  }
}

TEST_F(Fbx, RefusesWhatIsPastALimitBeforeTakingMemory) {
  EXPECT_THAT(refusal(hinge_with("*18", "*3000000000000")),
              HasSubstr("does not hold the 3000000000000 numbers"));
  EXPECT_THAT(refusal(hinge_with("0,46186158000", "0,9000000000000000000")),
              HasSubstr("past the limit of 10000000 frames"));

  // A mesh whose vertices claim to be packed as tightly as deflate allows.
  const auto packed = [](std::uint32_t count, std::uint32_t stored) {
    std::string bytes("Kaydara FBX Binary  \0\x1A\0", 23);
    io::append(bytes, std::uint32_t{7400});
    const auto record = [&](
                            std::string_view name, const std::string& values,
                            const std::function<void()>& children = [] {}) {
      const std::size_t start = bytes.size();
      bytes.append(8, '\0');
      io::append(bytes, static_cast<std::uint32_t>(values.size()));
      bytes += static_cast<char>(name.size()) + std::string(name) + values;
      children();
      io::store(&bytes[start], static_cast<std::uint32_t>(bytes.size()));
    };
    const auto text = [](const std::string& s) {
      return "S" + std::string{static_cast<char>(s.size()), 0, 0, 0} + s;
    };
    std::string array = "d";
    for (const std::uint32_t field : {count, std::uint32_t{1}, stored}) io::append(array, field);
    record("Objects", "", [&] {
      record("Geometry", "C\1" + text("") + text("Mesh"),
             [&] { record("Vertices", array + std::string(stored, '\0')); });
      record("Model", "C\2");
    });
    record("Connections", "", [&] { record("C", text("OO") + "C\1C\2"); });
    return bytes + std::string(13, '\0');
  };
  EXPECT_THAT(refusal(packed(3'000'000'000, 100)), HasSubstr("does not hold the 3000000000 numbers"));
  EXPECT_THAT(refusal(packed(120'000'000, 1'000'000)), HasSubstr("it unpacks to more than 240"));
  EXPECT_THAT(refusal(packed(300, 100)), HasSubstr("'Vertices' is damaged"));

  const auto repeated = [](std::string_view text, std::size_t times) {
    std::string all;
    for (std::size_t i = 0; i < times; ++i) all += fmt::format(fmt::runtime(text), i + 10);
    return all;
  };
  std::string crowd = triangle_scene("", "", repeated("Model: {} ", 2001), repeated("C: \"OO\",1,{} ", 2001));
  crowd = replaced(crowd, "*9 { a: ", "*300009 { a: " + repeated("0,0,0,", 100'000));
  EXPECT_THAT(refusal(crowd), HasSubstr("the vertices are past the limit of 200000000"));

  std::filesystem::resize_file(saved(""), (std::size_t{4} << 30U) + 1);
  EXPECT_THAT(error_of([&] { read_mesh(scratch_ / "a.fbx"); }), HasSubstr("past the limit of 4 GiB"));
}

TEST_F(Fbx, StepsOverRecordsOfAnyDepth) {
  std::string deep;
  for (int level = 0; level < 100'000; ++level) deep += "A:{";
  EXPECT_EQ(read_mesh(saved(triangle_scene(deep + std::string(100'000, '}')))).vertex_count(), 3);
}

TEST_F(Fbx, MatchesTheFramesOfMayaMaxAndBlender) {
  const char* const data = std::getenv("PLIANT_TEST_DATA");  // NOLINT(concurrency-mt-unsafe)
  if (data == nullptr) GTEST_SKIP() << "PLIANT_TEST_DATA is not set";
  const std::filesystem::path folder = std::filesystem::path(data) / "characters" / "fbx";
  const auto check = [&](std::string_view file, std::string_view frames,
                         std::initializer_list<std::size_t> numbers, const std::string& clip = "") {
    const Mesh rest = read_mesh(folder / file);
    const Animation played = AnimationReader({folder / file}, {.clip = clip}).read();
    // The files are numbered by the scene's frames, and Maya's takes start at 1.
    const std::size_t start = file.starts_with("maya") ? 1 : 0;
    for (const std::size_t number : numbers) {
      const Mesh expected = read_mesh(folder / fmt::format("{}_{}.obj", frames, number));
      ASSERT_LT(number, played.frame_count());
      ASSERT_EQ(rest.face_offsets, expected.face_offsets) << file;
      // 3ds Max renumbers an OBJ's vertices, so its faces have to say which is which.
      if (!file.starts_with("max")) {
        EXPECT_EQ(rest.corners, expected.corners) << file;
      }
      std::vector<Vec3> found(expected.vertex_count());
      for (std::size_t c = 0; c < rest.corners.size(); ++c) {
        found[expected.corners[c]] = played.frame(number - start)[rest.corners[c]];
      }
      EXPECT_LT(distance(found, expected.positions, diagonal(expected.positions)), 1e-4)
          << file << ' ' << number;
    }
  };
  check("blender_279_sausage_7400_binary.fbx", "blender_279_sausage_spin", {15}, "Spin");
  check("max_transformed_skin_7500_binary.fbx", "max_transformed_skin", {5, 15});
  check("maya_blend_inbetween_7500_binary.fbx", "maya_blend_inbetween", {30, 65});
  check("maya_game_sausage_7500_ascii_wiggle.fbx", "maya_game_sausage_wiggle", {10, 18});
  check("maya_game_sausage_7500_binary_wiggle.fbx", "maya_game_sausage_wiggle", {10, 18});
  const Mesh still = read_mesh(folder / "maya_advanced_skinned_pivot.obj");
  EXPECT_LT(distance(read_mesh(folder / "maya_advanced_skinned_pivot_7700_binary.fbx").positions,
                     still.positions, diagonal(still.positions)),
            1e-3);
}

}  // namespace
}  // namespace pliant::test
