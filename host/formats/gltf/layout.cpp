#include "formats/gltf/layout.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace pliant::io::gltf {
namespace {

bool share_vertices(const JsonView& a, const JsonView& b) {
  const auto same = [&](const char* key) {
    return a.has(key) == b.has(key) && (!a.has(key) || a[key].raw() == b[key].raw());
  };
  return same("attributes") && same("targets") && (!Document::is_draco(a) || same("extensions"));
}

void load_influences(Document& document, Layout::Block& block) {
  const JsonView attributes = block.primitive["attributes"];
  for (std::size_t set = 0; attributes.has(fmt::format("JOINTS_{}", set).c_str()); ++set) {
    const auto read = [&](std::string_view name) {
      return block.read(document.attribute(block.primitive, fmt::format("{}_{}", name, set).c_str(), 4));
    };
    // Whether they are needed is the node's affair.
    if (!attributes.has(fmt::format("WEIGHTS_{}", set).c_str())) {
      block.joints_needed = std::numeric_limits<double>::infinity();
      return;
    }
    block.joints.push_back(read("JOINTS"));
    block.weights.push_back(read("WEIGHTS"));
    for (std::size_t i = 0; i < 4 * block.count; ++i) {
      if (block.weights[set][i] == 0) continue;
      const double joint = block.joints[set][i];
      block.joints_needed = joint >= 0 ? std::max(block.joints_needed, std::floor(joint) + 1)
                                       : std::numeric_limits<double>::infinity();
    }
  }
}

}  // namespace

std::vector<double> Layout::Block::read(const Accessor& accessor) const {
  if (accessor.count() != count) {
    accessor.json().error("it has {} elements for {}", accessor.count(), counted_vertices(count));
  }
  return accessor.read();
}

Layout::Layout(Document& document, std::span<const std::size_t> meshes) {
  for (std::size_t piece = 0; piece < meshes.size(); ++piece) {
    add_piece(document, document.root()["meshes"].at(meshes[piece]), piece);
  }
}

void Layout::add_piece(Document& document, const JsonView& mesh, std::size_t piece) {
  std::map<std::size_t, std::size_t> block_of_positions;
  for (const JsonView& primitive : mesh.list("primitives")) {
    if (!primitive["attributes"].has("POSITION")) continue;
    const auto [entry, added] =
        block_of_positions.try_emplace(primitive["attributes"]["POSITION"].count(), blocks.size());
    if (added || !share_vertices(blocks[entry->second].primitive, primitive)) {
      entry->second = blocks.size();
      blocks.push_back(
          {primitive, piece, vertex_count, document.attribute(primitive, "POSITION", 3).count()});
      vertex_count += blocks.back().count;
    }
    std::size_t mode = primitive.has("mode") ? primitive["mode"].count(kFan + 1) : std::size_t{kTriangles};
    if (mode == kStrip && Document::is_draco(primitive)) mode = kTriangles;
    primitives.push_back({primitive, entry->second, mode});
    if (mode < kTriangles) continue;
    const std::optional<Accessor> indices = document.indices(primitive);
    const std::size_t count = indices ? indices->count() : blocks[entry->second].count;
    corner_count += mode == kTriangles ? count : 3 * (std::max<std::size_t>(count, 2) - 2);
  }
}

void Layout::load(Document& document) {
  for (Block& block : blocks) {
    block.positions = block.read(document.attribute(block.primitive, "POSITION", 3));
    load_influences(document, block);
  }
  restore_numbers(document);
}

/// Another program may have edited the mesh and kept the attribute. It counts only if it still leaves no gap,
/// and joins nothing but copies of one vertex in different blocks.
void Layout::restore_numbers(Document& document) {
  if (!std::ranges::all_of(blocks,
                           [](const Block& b) { return b.primitive["attributes"].has(kVertexNumber); })) {
    return;
  }
  std::vector<std::vector<Index>> numbers(blocks.size());
  // For each number, the last block and vertex to have it.
  std::vector<std::pair<const Block*, std::size_t>> holders(vertex_count);
  for (std::size_t b = 0; b < blocks.size(); ++b) {
    const Block& block = blocks[b];
    const JsonView index = block.primitive["attributes"][kVertexNumber];
    const std::size_t width = document.entry("accessors", index).text_or("type") == "VEC2" ? 2 : 1;
    const std::vector<double> values = block.read(document.attribute(block.primitive, kVertexNumber, width));
    for (std::size_t v = 0; v < block.count; ++v) {
      const double number = width == 1 ? values[v] : values[2 * v] + values[2 * v + 1];
      if (!(number >= 0 && number < static_cast<double>(vertex_count)) || number != std::trunc(number)) {
        return;
      }
      numbers[b].push_back(static_cast<Index>(number));
      const auto [other, twin] = std::exchange(holders[numbers[b].back()], {&block, v});
      if (other == &block ||
          (other != nullptr && point_at(other->positions, twin) != point_at(block.positions, v))) {
        return;
      }
    }
  }
  const auto is_held = [](const auto& holder) { return holder.first != nullptr; };
  if (!std::ranges::is_partitioned(holders, is_held)) return;
  vertex_count = static_cast<std::size_t>(std::ranges::count_if(holders, is_held));
  for (std::size_t b = 0; b < blocks.size(); ++b) blocks[b].numbers = std::move(numbers[b]);
}

}  // namespace pliant::io::gltf
