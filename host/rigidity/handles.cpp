#include <algorithm>
#include <array>
#include <iterator>

#include "files/columns.hpp"
#include "files/text.hpp"
#include "mesh/name.hpp"
#include "pliant/rigidity.hpp"

namespace pliant {
namespace {

using Need = io::Field::Need;

enum : std::uint8_t { kFrame, kVertex, kX, kY, kZ, kHold };
constexpr std::array kFields{io::Field{"frame", "", Need::kIfNamed}, io::kVertexField,
                             as(Need::kOptional, io::kXField),       as(Need::kOptional, io::kYField),
                             as(Need::kOptional, io::kZField),       io::Field{"hold", "", Need::kIfNamed}};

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
  if (releases_.contains(vertex) && releases_[vertex].contains(frame)) {
    fail("vertex {} both holds and lets go in frame {}", vertex, frame);
  }
  if (!keys_.contains(vertex)) vertices_.push_back(vertex);
  if (keys_[vertex].try_emplace(frame, position).first->second != position) {
    fail("vertex {} is given two different positions in frame {}", vertex, frame);
  }
  frame_count_ = std::max(frame_count_, frame + 1);
}

void Handles::let_go(Index vertex, std::size_t frame) {
  if (frame >= kMaxFrames) fail("frame {} is past the limit of {} frames", frame, kMaxFrames);
  if (keys_.contains(vertex) && keys_[vertex].contains(frame)) {
    fail("vertex {} both holds and lets go in frame {}", vertex, frame);
  }
  releases_[vertex].insert(frame);
  frame_count_ = std::max(frame_count_, frame + 1);
}

std::vector<std::uint8_t> Handles::held(std::size_t first, std::size_t count) const {
  std::vector<std::uint8_t> flags(count * vertices_.size());
  for (std::size_t i = 0; i < flags.size(); ++i) {
    const std::size_t frame = first + i / vertices_.size();
    const Index vertex = vertices_[i % vertices_.size()];
    const std::map<std::size_t, Vec3>& keys = keys_.at(vertex);
    const auto after = keys.upper_bound(frame);
    const bool early = after == keys.begin();
    const bool late = keys.size() > 1 && frame > keys.rbegin()->first;
    flags[i] = is_free_outside_ && (early || late) ? 0 : 1;
    if (const auto own = releases_.find(vertex); own != releases_.end()) {
      const auto release = own->second.lower_bound(early ? 0 : std::prev(after)->first);
      if (release != own->second.end() && *release <= frame) flags[i] = 0;
    }
  }
  if (std::ranges::count(flags, 0) == 0) flags.clear();
  return flags;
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
      // It does not set out for a key that it will take hold at anew.
      if (const auto own = releases_.find(vertices_[h]);
          own != releases_.end() &&
          own->second.upper_bound(before->first) != own->second.lower_bound(after->first)) {
        continue;
      }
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
    const Index hold = !lone && row.has(of[kHold]) ? row.index(columns[kHold], "hold") : 1;
    if (hold > 1) fail("{}: hold is 1, or 0 to let go, and not {}", row.place(), hold);
    try {
      hold == 1 ? handles.add_key(vertex, position, frame) : handles.let_go(vertex, frame);
    } catch (const InputError& error) {
      fail("{}: {}", row.place(), error.what());
    }
  });
  return handles;
}

}  // namespace pliant
