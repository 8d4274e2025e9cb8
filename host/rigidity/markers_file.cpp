#include <algorithm>

#include "io/input_file.hpp"
#include "io/table.hpp"
#include "io/text.hpp"
#include "rigidity/map.hpp"

namespace pliant {
namespace {

using io::Table;

/// The items under `markers:`, each left on its own line number, or nothing if there is no such key.
std::optional<std::string> yaml_items(std::string_view text) {
  std::optional<std::string> items;
  std::string blank;
  bool inside = false;
  io::Lines lines(text, "");
  for (std::string_view line; lines.next(line); (items ? *items : blank) += '\n') {
    line = io::trimmed(line.substr(0, line.find('#')));
    if (io::lower_case(line).starts_with("markers:")) {
      if (!items) items = blank;
      inside = true;
      // A flow list: ["1:2", "3:4"].
      line = io::trimmed(line.substr(8));
      for (const char c : line) *items += c == ',' ? '\n' : c == '[' || c == ']' ? ' ' : c;
    } else if (inside && !line.empty()) {
      const bool key = !line.starts_with('-') && !line.starts_with('"') && !io::is_digit(line[0]);
      inside = !key;
      if (inside) *items += line.substr(line.starts_with('-') ? 1 : 0);
    }
  }
  if (items) std::replace_if(items->begin(), items->end(), [](char c) { return c == '"' || c == '\''; }, ' ');
  return items;
}

/// A `.cons` file's rows, after the count that it starts with.
std::span<const Table::Row> counted_rows(const Table& table) {
  const Table::Row& first = table.rows()[0];
  if (Table::number_count(first) != 1) {
    fail("{}: a .cons file starts with the number of markers", table.place(first));
  }
  const std::size_t count = table.index(first, 0, "count");
  if (count != table.rows().size() - 1) {
    fail("{}: the file states {}, but has {}; is it cut short?", table.place(first), counted(count, "marker"),
         table.rows().size() - 1);
  }
  return std::span(table.rows()).subspan(1);
}

std::vector<Marker> read(const std::filesystem::path& path, const Mesh* source, const Mesh* target) {
  const std::string text = io::read_text(path);
  const Table table(yaml_items(text).value_or(text), path.string(), Table::Columns::kSeveral, ':');
  const std::span rows = io::extension_of(path) == ".cons" ? counted_rows(table) : std::span(table.rows());
  if (rows.empty()) fail("{}: there are no markers", table.name());

  const auto source_column = table.column({"source", "src", "from"});
  const auto target_column = table.column({"target", "tgt", "dst", "to"});
  const bool named = source_column && target_column && source_column != target_column &&
                     std::max(*source_column, *target_column) < rows[0].cells.size();
  std::vector<Marker> markers;
  for (const Table::Row& row : rows) {
    if (const std::size_t count = Table::number_count(row); !named && count > 2) {
      fail(
          "{}: a marker is a source and a target vertex, but this line has {} values; name the columns "
          "'source' and "
          "'target' in a header if there are others",
          table.place(row), count);
    }
    markers.push_back({table.index(row, named ? *source_column : 0, "source vertex"),
                       table.index(row, named ? *target_column : 1, "target vertex")});
    if (source != nullptr) rigidity::check_marker(table.place(row), markers.back(), *source, *target);
  }
  return markers;
}

}  // namespace

std::vector<Marker> read_markers(const std::filesystem::path& path) { return read(path, nullptr, nullptr); }

std::vector<Marker> read_markers(const std::filesystem::path& path, const Mesh& source, const Mesh& target) {
  return read(path, &source, &target);
}

}  // namespace pliant
