#include <algorithm>
#include <iterator>

#include "io/table.hpp"
#include "io/text.hpp"
#include "mesh/name.hpp"
#include "pliant/rigidity.hpp"

namespace pliant {
namespace {

using io::Table;

struct Columns {
  std::optional<std::size_t> frame;
  std::size_t vertex = 0;
  std::array<std::size_t, 3> position{1, 2, 3};
  bool named = false;
};

Columns find_columns(const Table& table) {
  const auto vertex = table.column({"vertex", "handle", "vert", "index", "id"});
  const auto x = table.column({"x"});
  const auto y = table.column({"y"});
  const auto z = table.column({"z"});
  if (!vertex || !x || !y || !z) return {};
  return {table.column({"frame"}), table.column({"vertex"}).value_or(*vertex), {*x, *y, *z}, true};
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
  const Table table(io::read_text(path), path.string(), Table::Columns::kSeveral);
  const Columns columns = find_columns(table);
  Handles handles;
  for (const Table::Row& row : table.rows()) {
    const std::size_t count = Table::number_count(row);
    if (!columns.named && count != 1 && count != 4) {
      fail("{}: a handle is 'vertex' or 'vertex x y z', but this line has {} values{}", table.place(row),
           count, count == 5 ? "; animated handles need the header frame,vertex,x,y,z" : "");
    }
    // Among animated handles, a lone vertex is still one that is held at rest.
    const bool lone = row.cells.size() == 1;
    const Index vertex = table.index(row, lone ? 0 : columns.vertex, "vertex");
    if (vertex >= mesh.vertex_count()) {
      fail("{}: vertex {} is out of range: {} has {}, numbered from 0", table.place(row), vertex,
           name_of(mesh, "mesh"), counted_vertices(mesh.vertex_count()));
    }
    const auto blank = [&](std::size_t c) { return c >= row.cells.size() || row.cells[c].empty(); };
    const bool at_rest =
        lone ||
        (columns.named ? std::all_of(columns.position.begin(), columns.position.end(), blank) : count == 1);
    Vec3 position = mesh.positions[vertex];
    if (!at_rest) {
      position = {table.number(row, columns.position[0], "x coordinate"),
                  table.number(row, columns.position[1], "y coordinate"),
                  table.number(row, columns.position[2], "z coordinate")};
    }
    const std::size_t frame = columns.frame && !lone ? table.index(row, *columns.frame, "frame") : 0;
    try {
      handles.add_key(vertex, position, frame);
    } catch (const InputError& error) {
      fail("{}: {}", table.place(row), error.what());
    }
  }
  return handles;
}

}  // namespace pliant
