#include <algorithm>
#include <array>
#include <iterator>

#include "io/columns.hpp"
#include "io/text.hpp"
#include "mesh/name.hpp"
#include "pliant/rigidity.hpp"

namespace pliant {
namespace {

using Need = io::Field::Need;

enum : std::uint8_t { kFrame, kVertex, kX, kY, kZ };
constexpr std::array kFields{io::Field{"frame", "", Need::kIfNamed}, io::kVertexField,
                             as(Need::kOptional, io::kXField), as(Need::kOptional, io::kYField),
                             as(Need::kOptional, io::kZField)};

void check_position_columns(const io::Table& table, const io::Columns& columns) {
  const auto& of = columns.of;
  const bool all = of[kX] && of[kY] && of[kZ];
  if (!all && (of[kX] || of[kY] || of[kZ] || columns.spare.size() > 1)) {
    fail("{}: the header has to name the columns x, y and z", table.name());
  }
  const auto names_offset = [&](const io::Table::Heading& heading) {
    return heading.row.has(of[kX]) && io::lower_case(heading.row.cells[columns[kX]]) == "dx";
  };
  if (std::ranges::any_of(table.headings(), names_offset)) {
    fail("{}: the header names offsets, but handles are positions; give those as x, y and z", table.name());
  }
}

}  // namespace

void Handles::add_key(Index vertex, const Vec3& position, std::size_t frame) {
  if (!is_finite(position)) fail("the handle on vertex {} is NaN or infinite", vertex);
  if (frame >= kMaxFrames) fail("frame {} is past the limit of {} frames", frame, kMaxFrames);
  if (!keys_.contains(vertex)) vertices_.push_back(vertex);
  if (keys_[vertex].try_emplace(frame, position).first->second != position) {
    fail("vertex {} is given two different positions in frame {}", vertex, frame);
  }
  frame_count_ = std::max(frame_count_, frame + 1);
}

Animation Handles::sample(std::size_t first, std::size_t count) const {
  Animation frames(vertices_.size(), count);
  for (std::size_t h = 0; h < vertices_.size(); ++h) {
    const std::map<std::size_t, Vec3>& keys = keys_.at(vertices_[h]);
    for (std::size_t f = 0; f < count; ++f) {
      const auto after = keys.upper_bound(first + f);
      const auto before = after == keys.begin() ? after : std::prev(after);
      Vec3& position = frames.frame(f)[h] = before->second;
      if (after == keys.begin() || after == keys.end()) continue;
      const double share =
          static_cast<double>(first + f - before->first) / static_cast<double>(after->first - before->first);
      position += share * (after->second - before->second);
    }
  }
  return frames;
}

Handles read_handles(const std::filesystem::path& path, const Mesh& mesh) {
  const io::Table table(path, {});
  const io::Columns columns = bind_columns(table, kFields);
  check_position_columns(table, columns);
  Handles handles;
  table.for_each_row([&](const io::Row& row) {
    const std::size_t count = columns.value_count(row);
    if (!columns.named && count != 1 && count != 4) {
      fail("{}: a handle is 'vertex' or 'vertex x y z', but this line has {} values{}", row.place(), count,
           count == 5 ? "; animated handles need the header frame,vertex,x,y,z" : "");
    }
    // Among animated handles, a lone vertex is still one that is held at rest.
    const bool lone = row.cells.size() == 1;
    const Index vertex = row.index(lone ? 0 : columns[kVertex], "vertex");
    if (vertex >= mesh.vertex_count()) {
      fail("{}: vertex {} is out of range: {} has {}, numbered from 0", row.place(), vertex,
           name_of(mesh, "mesh"), counted_vertices(mesh.vertex_count()));
    }
    const auto& of = columns.of;
    const bool placed = columns.named ? row.has(of[kX]) || row.has(of[kY]) || row.has(of[kZ]) : count > 1;
    Vec3 position = mesh.positions[vertex];
    if (placed && !lone) {
      position = {row.number(columns[kX], "x coordinate"), row.number(columns[kY], "y coordinate"),
                  row.number(columns[kZ], "z coordinate")};
    }
    const std::size_t frame = of[kFrame] && !lone ? row.index(columns[kFrame], "frame") : 0;
    try {
      handles.add_key(vertex, position, frame);
    } catch (const InputError& error) {
      fail("{}: {}", row.place(), error.what());
    }
  });
  return handles;
}

}  // namespace pliant
