#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "formats/gltf/document.hpp"

namespace pliant::io::gltf {

/// The attribute in which Pliant's own files number their vertices, where the primitives' order is not the
/// mesh's. A float holds it; past 2^24 it is the sum of two.
inline constexpr const char* kVertexNumber = "_PLIANT_VERTEX";

enum Mode : std::uint8_t { kPoints = 0, kTriangles = 4, kStrip = 5, kFan = 6 };

/// The vertices and primitives of one glTF mesh, which any number of nodes may show; or of the several that
/// Pliant wrote one mesh as.
struct Layout {
  /// Vertices that one or more primitives share.
  struct Block {
    JsonView primitive;
    /// Which of the meshes it is in.
    std::size_t piece;
    std::size_t first_vertex;
    std::size_t count;
    /// Each vertex's place in the mesh, unless they run on from `first_vertex`.
    std::vector<Index> numbers{};
    /// Three numbers a vertex.
    std::vector<double> positions{};
    /// Four numbers a vertex, for each set.
    std::vector<std::vector<double>> joints{};
    std::vector<std::vector<double>> weights{};
    /// One more than the highest joint that has a weight.
    double joints_needed = 0;

    [[nodiscard]] std::size_t vertex(std::size_t v) const {
      return numbers.empty() ? first_vertex + v : numbers[v];
    }
    /// The accessor's numbers, which has to have an element for each vertex.
    [[nodiscard]] std::vector<double> read(const Accessor& accessor) const;
  };

  struct Primitive {
    JsonView json;
    std::size_t block;
    std::size_t mode;
  };

  /// Only counts.
  Layout(Document& document, std::span<const std::size_t> meshes);
  /// Reads the vertices. `vertex_count` falls if several blocks turn out to hold the same ones.
  void load(Document& document);

  std::vector<Block> blocks;
  std::vector<Primitive> primitives;
  std::size_t vertex_count = 0;
  std::size_t corner_count = 0;

 private:
  void add_piece(Document& document, const JsonView& mesh, std::size_t piece);
  void restore_numbers(Document& document);
};

inline Vec3 point_at(const std::vector<double>& numbers, std::size_t i) {
  return {numbers[3 * i], numbers[3 * i + 1], numbers[3 * i + 2]};
}

}  // namespace pliant::io::gltf
