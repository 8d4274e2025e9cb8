// What a file holds beyond its vertices is kept where the output has room, and gets a note where it has none.

#include <draco/compression/encode.h>
#include <draco/mesh/triangle_soup_mesh_builder.h>

#include "files/bytes.hpp"
#include "formats/png.hpp"
#include "mesh/same_vertices.hpp"
#include "support/gltf.hpp"
#include "support/support.hpp"

namespace pliant::test {
namespace {

using io::Json;
using ::testing::AllOf;
using ::testing::IsEmpty;
using ::testing::Not;

constexpr std::string_view kTriangle = "v 0 0 0\nv 1 0 0\nv 0 1 0\n";

Json json_of(const std::filesystem::path& glb) {
  const std::string bytes = io::read_file(glb);
  return Json::parse(bytes.substr(20, io::load<std::uint32_t>(&bytes[12])));
}

std::string png_of(std::uint8_t grey) { return io::encode_png(std::array{grey, grey, grey}, 1, 1); }

TEST(Glb, HoldsADistantMeshsOffsetInItsNode) {
  const Scratch scratch;
  const Mesh near = examples::lumpy_torus(192);
  const Mesh mesh = mapped(near, [](const Vec3& p) { return p + Vec3{512345.4, 4123456.7, 210}; });
  const Animation frames = examples::wobble(mesh, 3);
  EXPECT_THAT(joined(write_animation(scratch / "a.glb", mesh, frames)), Not(HasSubstr("origin")));
  EXPECT_LT(distance(read_mesh(scratch / "a.glb").positions, mesh.positions), 1e-6);
  EXPECT_LT(distance(read_animation(scratch / "a.glb").positions(), frames.positions()), 1e-6);
  for (const char* name : {"a.pc2", "a.mdd"}) {
    EXPECT_THAT(joined(write_mesh(scratch / name, mesh)), HasSubstr("this file's floats blur them"));
    EXPECT_THAT(write_mesh(scratch / name, near), IsEmpty());
  }
}

TEST(Glb, EachPrimitiveHasItsOwnVerticesAndTheirOrderComesBack) {
  const Scratch scratch;
  Mesh mesh{.positions = {{0, 0, 0}, {1, 0, 0}, {9, 9, 9}, {0, 1, 0}, {1, 1, 0}, {2, 0, 0}}};
  mesh.add_face({1, 5, 4});
  mesh.add_face({0, 1, 3});
  mesh.parts = {{0, "a", "", "red"}, {1, "b", "", "blue"}};
  const Animation frames = examples::wobble(mesh, 3);
  write_animation(scratch / "a.glb", mesh, frames);
  Json json = json_of(scratch / "a.glb");
  for (const auto& [primitive, count] : {std::pair{0, 3}, {1, 4}}) {
    Json& own = json["meshes"][0]["primitives"][primitive];
    EXPECT_EQ(json["accessors"][own["attributes"]["POSITION"].get<int>()]["count"], count);
    EXPECT_EQ(json["accessors"][own["targets"][2]["NORMAL"].get<int>()]["count"], count);
  }
  const Mesh back = read_mesh(scratch / "a.glb");
  EXPECT_EQ(back.positions, mesh.positions);
  EXPECT_EQ(back.corners, mesh.corners);
  EXPECT_EQ(back.parts, mesh.parts);
  EXPECT_LT(distance(read_animation(scratch / "a.glb").positions(), frames.positions()), 1e-6);
}

TEST(Gltf, NumbersThatAnEditMadeStaleAreIgnored) {
  const Scratch scratch;
  const auto first_x = [&](const std::vector<float>& numbers) {
    GltfFile file;
    file.add("nodes", {{"mesh", file.mesh({{"POSITION", file.floats({5, 0, 0, 6, 0, 0, 7, 1, 0}, "VEC3")},
                                           {"_PLIANT_VERTEX", file.floats(numbers, "SCALAR")}})}});
    return read_mesh(file.write(scratch)).positions[0].x;
  };
  EXPECT_EQ(first_x({2, 1, 0}), 7);
  EXPECT_EQ(first_x({1, 1, 0}), 5);
  EXPECT_EQ(first_x({3, 1, 0}), 5);
  EXPECT_EQ(first_x({1.5, 1, 0}), 5);
}

TEST(Gltf, InstancesAreExpanded) {
  const Scratch scratch;
  GltfFile file;
  const Json attributes{{"TRANSLATION", file.floats({0, 0, 0, 0, 0, 3}, "VEC3")},
                        {"ROTATION", file.floats({0, 0, 0, 1, 0, 0, 1, 0}, "VEC4")},
                        {"SCALE", file.floats({1, 1, 1, -2, 1, 1}, "VEC3")}};
  file.add("nodes", {{"mesh", file.mesh({{"POSITION", file.floats({0, 0, 0, 1, 0, 0, 0, 1, 0}, "VEC3")}})},
                     {"translation", {10, 0, 0}},
                     {"extensions", {{"EXT_mesh_gpu_instancing", {{"attributes", attributes}}}}}});
  const Mesh mesh = read_mesh(file.write(scratch));
  EXPECT_EQ(mesh.positions,
            (std::vector<Vec3>{{10, 0, 0}, {11, 0, 0}, {10, 1, 0}, {10, 0, 3}, {12, 0, 3}, {10, -1, 3}}));
  EXPECT_THAT(mesh.corners, ElementsAre(0, 1, 2, 3, 5, 4));
}

/// The mesh's triangles through Draco's own encoder, with each vertex's x and y as its UV.
GltfFile with_draco(const Mesh& mesh) {
  draco::TriangleSoupMeshBuilder builder;
  builder.Start(static_cast<int>(mesh.face_count()));
  const int uv = builder.AddAttribute(draco::GeometryAttribute::TEX_COORD, 2, draco::DT_FLOAT32);
  const int position = builder.AddAttribute(draco::GeometryAttribute::POSITION, 3, draco::DT_FLOAT32);
  for (Index f = 0; f < mesh.face_count(); ++f) {
    std::array<std::array<float, 3>, 3> p{};
    for (int k = 0; k < 9; ++k) {
      p[k / 3][k % 3] = static_cast<float>(mesh.positions[mesh.face(f)[k / 3]][k % 3]);
    }
    for (const int attribute : {uv, position}) {
      builder.SetAttributeValuesForFace(attribute, draco::FaceIndex(f), p[0].data(), p[1].data(),
                                        p[2].data());
    }
  }
  draco::Encoder encoder;
  encoder.SetAttributeQuantization(draco::GeometryAttribute::POSITION, 16);
  draco::EncoderBuffer buffer;
  EXPECT_TRUE(encoder.EncodeMeshToBuffer(*builder.Finalize(), &buffer).ok());

  GltfFile file;
  file.bytes.assign(buffer.data(), buffer.size());
  file.add("bufferViews", {{"buffer", 0}, {"byteLength", buffer.size()}});
  for (const char* type : {"VEC3", "VEC2"}) {
    file.add("accessors", {{"componentType", 5126}, {"type", type}, {"count", mesh.vertex_count()}});
  }
  file.add("nodes", {{"mesh", file.mesh({{"POSITION", 0}, {"TEXCOORD_0", 1}})}});
  Json& primitive = file.json["meshes"][0]["primitives"][0];
  primitive["indices"] =
      file.add("accessors", {{"componentType", 5123}, {"type", "SCALAR"}, {"count", mesh.corners.size()}});
  primitive["extensions"]["KHR_draco_mesh_compression"] = {
      {"bufferView", 0}, {"attributes", {{"POSITION", position}, {"TEXCOORD_0", uv}}}};
  file.json["extensionsRequired"] = {"KHR_draco_mesh_compression"};
  return file;
}

TEST(Gltf, DracoMatchesItsPlainTwin) {
  const Scratch scratch;
  write_mesh(scratch / "plain.glb", examples::lumpy_torus(192));
  const Mesh plain = read_mesh(scratch / "plain.glb");
  GltfFile file = with_draco(plain);
  const Mesh packed = read_mesh(file.write(scratch));
  const std::vector<Index> twins = same_vertices(packed, plain).value();
  for (std::size_t v = 0; v < twins.size(); ++v) {
    const Vec3& p = plain.positions[twins[v]];
    EXPECT_LT(norm(packed.positions[v] - p), 2e-5 * diagonal(plain.positions));
    EXPECT_EQ(packed.uvs[v], (Uv{p.x, 1 - p.y}));
  }
  GltfFile repeated = file;
  for (int copy = 1; copy < 20; ++copy) {
    Json primitive = file.json["meshes"][0]["primitives"][0];
    primitive["extensions"]["KHR_draco_mesh_compression"]["bufferView"] =
        repeated.add("bufferViews", file.json["bufferViews"][0]);
    repeated.json["meshes"][0]["primitives"].push_back(primitive);
  }
  EXPECT_THAT(error_of([&] { read_mesh(repeated.write(scratch)); }),
              HasSubstr("more bytes than the files hold"));
  file.json["bufferViews"][0]["byteLength"] = file.bytes.size() / 2;
  EXPECT_THAT(error_of([&] { read_mesh(file.write(scratch)); }), HasSubstr("the Draco data is damaged"));
}

TEST(Glb, AWebpTextureHasItsExtensionAndEveryTextureItsUvs) {
  const Scratch scratch;
  scratch.write("a.webp", "RIFF....WEBPVP8L....");
  scratch.write("a.mtl", "newmtl skin\nmap_Kd a.webp\n");
  const Mesh mesh =
      read_mesh(scratch.write("a.obj", "mtllib a.mtl\n" + std::string(kTriangle) + "usemtl skin\nf 1 2 3\n"));
  EXPECT_THAT(joined(write_mesh(scratch / "a.glb", mesh)), HasSubstr("a texture needs UVs"));
  write_mesh(scratch / "b.glb", read_mesh(scratch / "a.glb"));
  for (const char* name : {"a.glb", "b.glb"}) {
    Json json = json_of(scratch / name);
    EXPECT_EQ(json["textures"][0].dump(), R"({"extensions":{"EXT_texture_webp":{"source":0}}})");
    EXPECT_EQ(json["extensionsUsed"].dump(), R"(["EXT_texture_webp"])");
    EXPECT_EQ(json["extensionsRequired"], json["extensionsUsed"]);
    EXPECT_TRUE(json["meshes"][0]["primitives"][0]["attributes"].contains("TEXCOORD_0"));
  }
}

TEST(Glb, KeepsNormalMapsAndNamesTheMapsThatItCannot) {
  const Scratch scratch;
  scratch.write("a.png", png_of(1));
  const auto path = scratch.write(
      "a.obj", "mtllib a.mtl\n" + std::string(kTriangle) + "vt 0 0\nusemtl skin\nf 1/1 2/1 3/1\n");
  for (const char* library : {"newmtl skin\nnorm -bm 0.5 a.png\n",
                              "# Blender 4.2 MTL File\nnewmtl skin\nmap_Bump -bm 0.5 a.png\n"}) {
    scratch.write("a.mtl", library);
    EXPECT_THAT(write_mesh(scratch / "a.glb", read_mesh(path)), IsEmpty());
    EXPECT_EQ(json_of(scratch / "a.glb")["materials"][0]["normalTexture"].dump(),
              R"({"index":0,"scale":0.5})");
  }
  scratch.write("a.mtl", "newmtl skin\nbump a.png\nmap_Ks a.png\n");
  EXPECT_THAT(joined(write_mesh(scratch / "a.glb", read_mesh(path))), HasSubstr("bump (a bump map), map_ks"));
  std::filesystem::remove(scratch / "a.mtl");
  EXPECT_THAT(joined(write_mesh(scratch / "a.glb", read_mesh(path))), HasSubstr("a.mtl is missing"));
}

std::string ply_of(std::string_view comments, std::string_view face_properties, std::string_view faces) {
  return fmt::format(
      "ply\nformat ascii 1.0\n{}element vertex 3\nproperty float x\nproperty float y\nproperty float z\n"
      "element face 2\nproperty list uchar int vertex_indices\n{}end_header\n0 0 0\n1 0 0\n0 1 0\n{}",
      comments, face_properties, faces);
}

TEST(Ply, TexturesGoToGlbAndPly) {
  const Scratch scratch;
  scratch.write("Front side.png", png_of(1));
  scratch.write("back.png", png_of(2));
  const Mesh mesh = read_mesh(
      scratch.write("a.ply", ply_of("comment TextureFile Front side.png\ncomment TextureFile back.png\n",
                                    "property list uchar float texcoord\nproperty int texnumber\n",
                                    "3 0 1 2 6 0 0 1 0 0 1 1\n3 0 2 1 6 0 0 0 1 1 0 0\n")));
  std::filesystem::create_directory(scratch / "out");
  EXPECT_THAT(write_mesh(scratch / "out/b.ply", mesh), IsEmpty());
  const Mesh copy = read_mesh(scratch / "out/b.ply");
  EXPECT_THAT(copy.parts, ElementsAre(Part{0, "", "", "back"}, Part{1, "", "", "Front side"}));
  EXPECT_THAT(write_mesh(scratch / "a.glb", copy), IsEmpty());
  EXPECT_THAT(io::read_file(scratch / "a.glb"), AllOf(HasSubstr(png_of(1)), HasSubstr(png_of(2))));
  EXPECT_EQ(json_of(scratch / "a.glb")["meshes"][0]["primitives"][0]["material"], 1);
  EXPECT_THAT(joined(write_mesh(scratch / "a.obj", mesh)), HasSubstr("no place for a PLY's textures"));
}

TEST(Ply, UndeclaredValuesAreSkippedOnlyIfEveryRecordHasThem) {
  const Scratch scratch;
  const auto read = [&](std::string_view faces) {
    return read_mesh(scratch.write("a.ply", ply_of("", "", faces)));
  };
  const Mesh mesh = read("3 0 1 2 9 9 9\n3 0 2 1 9 9 9\n");
  EXPECT_THAT(mesh.corners, ElementsAre(0, 1, 2, 0, 2, 1));
  EXPECT_THAT(joined(mesh.notes), HasSubstr("left out 3 values at the end of each 'face' record"));
  const auto with_property = [&](std::string_view line) {
    return read_mesh(scratch.write("a.ply", ply_of("", line, "3 0 1 2 9\n3 0 2 1 9\n")));
  };
  EXPECT_THAT(with_property("property\u00A0int flags\n").notes, IsEmpty());
  EXPECT_THAT(error_of([&] { with_property("proprety int flags\n"); }), HasSubstr("more values"));
  EXPECT_THAT(error_of([&] { read("3 0 1 2\n3 0 2 1 9\n"); }), HasSubstr("more values"));
  EXPECT_THAT(error_of([&] { read("3 0 1 2 9\n3 0 2 1\n"); }), HasSubstr("fewer values"));
}

}  // namespace
}  // namespace pliant::test
