// Reads a million-vertex OBJ with Pliant and with tinyobjloader, one thread each, from the page cache.

#include <benchmark/benchmark.h>
#include <fmt/os.h>
#include <tiny_obj_loader.h>

#include <array>

#include "examples/shapes.hpp"
#include "mesh/triangulate.hpp"
#include "pliant/io.hpp"
#include "support/scratch.hpp"

namespace {

struct Files {
  Files() {
    const pliant::Mesh mesh = pliant::examples::lumpy_torus(1'000'000);
    vertices = mesh.vertex_count();
    faces = 2 * mesh.face_count();
    for (const bool full : {false, true}) {
      auto file = fmt::output_file(paths[full ? 1 : 0]);
      for (const auto& [x, y, z] : mesh.positions) {
        file.print("v {:.6f} {:.6f} {:.6f}\n", x, y, z);
        if (full) file.print("vt {:.6f} {:.6f}\nvn {:.4f} {:.4f} {:.4f}\n", x, y, z, x, y);
      }
      for (const auto& [a, b, c] : pliant::triangulate(mesh)) {
        file.print(fmt::runtime(full ? "f {0}/{0}/{0} {1}/{1}/{1} {2}/{2}/{2}\n" : "f {} {} {}\n"), a + 1,
                   b + 1, c + 1);
      }
    }
  }

  pliant::test::Scratch scratch;
  /// Positions alone, and with UVs and normals.
  std::array<std::string, 2> paths{scratch / "plain.obj", scratch / "full.obj"};
  std::size_t vertices = 0;
  std::size_t faces = 0;
};

template <class Read>
void time_reading(benchmark::State& state, Read read) {
  static const Files kFiles;
  while (state.KeepRunning()) {
    if (read(kFiles.paths[state.range(0)]) != std::pair(kFiles.vertices, kFiles.faces)) {
      state.SkipWithError("wrong counts");
    }
  }
}

void with_pliant(benchmark::State& state) {
  time_reading(state, [](const std::string& path) {
    const pliant::Mesh mesh = pliant::read_mesh(path);
    return std::pair(mesh.vertex_count(), mesh.face_count());
  });
}

void with_tinyobjloader(benchmark::State& state) {
  time_reading(state, [](const std::string& path) {
    tinyobj::ObjReaderConfig config;
    config.triangulate = false;
    config.vertex_color = false;
    tinyobj::ObjReader reader;
    reader.ParseFromFile(path, config);
    return std::pair(reader.GetAttrib().vertices.size() / 3,
                     reader.GetShapes().at(0).mesh.num_face_vertices.size());
  });
}

void settings(benchmark::internal::Benchmark* run) {
  run->ArgName("uvs_and_normals")->DenseRange(0, 1)->Iterations(5)->Unit(benchmark::kMillisecond);
}

BENCHMARK(with_pliant)->Apply(settings);
BENCHMARK(with_tinyobjloader)->Apply(settings);

}  // namespace
