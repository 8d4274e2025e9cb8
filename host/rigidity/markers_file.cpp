#include <yaml-cpp/yaml.h>

#include <algorithm>

#include "io/input_file.hpp"
#include "io/table.hpp"
#include "io/text.hpp"
#include "rigidity/map.hpp"

namespace pliant {
namespace {

using io::Table;

/// Whether `markers:` opens a list, as opposed to being the title of a table.
bool has_yaml_list(std::string_view text) {
  constexpr std::string_view kKey = "markers:";
  bool after_key = false;
  io::Lines lines(text, "");
  for (std::string_view line; lines.next(line);) {
    const bool key = io::lower_case(line.substr(0, kKey.size())) == kKey;
    line = io::trimmed(line.substr(0, line.find('#')).substr(key ? kKey.size() : 0));
    if ((key || after_key) && (line.starts_with('[') || line.starts_with("- "))) return true;
    after_key = (key || after_key) && line.empty();
  }
  return false;
}

std::size_t line_of(const YAML::Mark& mark) { return static_cast<std::size_t>(mark.line) + 1; }

/// An item is "S:T", [S, T] or S: T.
Table::Row row_of(const YAML::Node& item, const std::string& name) {
  Table::Row row{line_of(item.Mark()), {}};
  const auto add = [&](const YAML::Node& value) {
    if (!value.IsScalar()) fail(R"({}:{}: a marker is written as - "SOURCE:TARGET")", name, row.line);
    std::string text = value.Scalar();
    std::replace_if(text.begin(), text.end(), [](char c) { return c == ':' || c == ','; }, ' ');
    for (std::string_view rest = text; !io::trimmed(rest).empty();) {
      row.cells.emplace_back(io::take_word(rest));
    }
  };
  if (item.IsSequence()) {
    for (const auto& value : item) add(value);
  } else if (item.IsMap() && item.size() == 1) {
    add(item.begin()->first);
    add(item.begin()->second);
  } else {
    add(item);
  }
  return row;
}

/// Appends the items of each `markers` key in `node`, or in the maps within it.
void add_yaml_rows(const YAML::Node& node, const std::string& name, std::vector<Table::Row>& rows) {
  if (!node.IsMap()) return;
  for (const auto& entry : node) {
    const YAML::Node& key = entry.first;
    const YAML::Node& value = entry.second;
    if (io::lower_case(key.Scalar()) != "markers") {
      // An alias points back in the file, perhaps at a map that holds it.
      if (value.Mark().pos > key.Mark().pos) add_yaml_rows(value, name, rows);
    } else if (value.IsSequence()) {
      for (const auto& item : value) rows.push_back(row_of(item, name));
    } else if (!value.IsNull()) {
      fail(R"({}:{}: the markers must be a list, with - "SOURCE:TARGET" on each line)", name,
           line_of(key.Mark()));
    }
  }
}

Table read_yaml(std::string text, const std::string& name) {
  // Text that was pasted from Markdown may still have its fences, which become comments.
  for (std::size_t at = 0; (at = text.find("```", at)) != std::string::npos; ++at) {
    if (at == 0 || text[at - 1] == '\n') text[at] = '#';
  }
  std::vector<Table::Row> rows;
  try {
    add_yaml_rows(YAML::Load(text), name, rows);
  } catch (const YAML::Exception& error) {
    fail("{}:{}: the YAML is not valid: {}", name, line_of(error.mark), io::one_line(io::to_utf8(error.msg)));
  }
  if (rows.empty()) {
    fail(R"({}: there are no markers; YAML lists them under markers:, as - "SOURCE:TARGET")", name);
  }
  return {std::move(rows), name};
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
  const std::string extension = io::extension_of(path);
  const bool yaml = extension == ".yml" || extension == ".yaml" || has_yaml_list(text);
  const Table table =
      yaml ? read_yaml(text, path.string()) : Table(text, path.string(), Table::Columns::kSeveral, ':');
  const std::span rows = extension == ".cons" ? counted_rows(table) : std::span(table.rows());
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
