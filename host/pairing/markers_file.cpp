#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <array>

#include "files/columns.hpp"
#include "files/input_file.hpp"
#include "files/output_file.hpp"
#include "files/text.hpp"
#include "pairing/map.hpp"
#include "pairing/points_file.hpp"

namespace pliant {
namespace {

using io::Row;

/// The parser takes some hundred times as much memory.
constexpr std::size_t kMaxYamlBytes = std::size_t{2} << 20U;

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
Row row_of(const YAML::Node& item, const std::string& name) {
  Row row{name, line_of(item.Mark())};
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
void add_yaml_rows(const YAML::Node& node, const std::string& name, std::vector<Row>& rows) {
  if (!node.IsMap()) return;
  for (const auto& entry : node) {
    const YAML::Node& key = entry.first;
    const YAML::Node& value = entry.second;
    if (io::lower_case(key.Scalar()) != "markers") {
      // An alias points back in the file, perhaps at a map that holds it.
      if (value.Mark().pos > key.Mark().pos) add_yaml_rows(value, name, rows);
    } else if (value.IsSequence()) {
      // An alias can repeat a list any number of times.
      if (rows.size() + value.size() > io::kMaxTableRows) {
        fail("{}: the markers are past the limit of {}", name, io::kMaxTableRows);
      }
      for (const auto& item : value) rows.push_back(row_of(item, name));
    } else if (!value.IsNull()) {
      fail(R"({}:{}: the markers must be a list, with - "SOURCE:TARGET" on each line)", name,
           line_of(key.Mark()));
    }
  }
}

std::vector<Row> read_yaml(std::string text, const std::string& name) {
  if (text.size() > kMaxYamlBytes) {
    fail("{}: the file is past the limit of {} MiB for YAML; list the pairs one a line", name,
         kMaxYamlBytes >> 20U);
  }
  // Text that was pasted from Markdown may still have its fences, which become comments.
  for (std::size_t at = 0; (at = text.find("```", at)) != std::string::npos; ++at) {
    if (at == 0 || text[at - 1] == '\n') text[at] = '#';
  }
  std::vector<Row> rows;
  try {
    add_yaml_rows(YAML::Load(text), name, rows);
  } catch (const YAML::Exception& error) {
    fail("{}:{}: the YAML is not valid: {}", name, line_of(error.mark), io::one_line(io::to_utf8(error.msg)));
  }
  if (rows.empty()) {
    fail(R"({}: there are no markers; YAML lists them under markers:, as - "SOURCE:TARGET")", name);
  }
  return rows;
}

/// A `.cons` file starts with the number of the rows that follow.
void check_count(const Row& first, std::size_t rows) {
  if (first.number_count() != 1) fail("{}: a .cons file starts with the number of markers", first.place());
  if (const std::size_t count = first.index(0, "count"); count != rows) {
    fail("{}: the file states {}, but has {}; is it cut short?", first.place(), counted(count, "marker"),
         rows);
  }
}

constexpr std::string_view kPointsAdvice =
    "points go in a file for each mesh, with --source-markers and --target-markers";

std::vector<Marker> read(const std::filesystem::path& path, const Mesh* source, const Mesh* target) {
  const std::string name = path.string();
  std::string text = io::read_text(path, {io::kMaxTableBytes, "a table"});
  const std::string extension = io::extension_of(path);
  std::vector<Marker> markers;
  const auto add = [&](const Row& row, const io::Columns& columns) {
    if (const std::size_t count = columns.value_count(row); !columns.named && count > 2) {
      fail(
          "{}: a marker is a source and a target vertex, but this line has {} values; name the columns "
          "'source' and "
          "'target' in a header if there are others; {}",
          row.place(), count, kPointsAdvice);
    }
    markers.push_back({row.index(columns[0], "source vertex"), row.index(columns[1], "target vertex")});
    if (source != nullptr) pairing::check_marker(row.place(), markers.back(), *source, *target);
  };

  if (extension == ".yml" || extension == ".yaml" || has_yaml_list(text)) {
    for (const Row& row : read_yaml(std::move(text), name)) add(row, {.of = {0, 1}});
    return markers;
  }
  if (pairing::holds_picked_points(text)) {
    fail("{}: this is not a list of pairs of vertex indices; {}", name, kPointsAdvice);
  }
  const io::Table table(std::move(text), name, {.extra_separator = ':'});
  const io::Columns columns =
      bind_columns(table, std::array{io::Field{"source src", "from"}, io::Field{"target tgt dst", "to"}});
  bool is_count = extension == ".cons";
  table.for_each_row([&](const Row& row) {
    if (std::exchange(is_count, false)) {
      check_count(row, table.row_count() - 1);
    } else {
      add(row, columns);
    }
  });
  if (markers.empty()) fail("{}: there are no markers", name);
  return markers;
}

}  // namespace

std::vector<Marker> read_markers(const std::filesystem::path& path) { return read(path, nullptr, nullptr); }

std::vector<Marker> read_markers(const std::filesystem::path& path, const Mesh& source, const Mesh& target) {
  return read(path, &source, &target);
}

void write_markers(const std::filesystem::path& path, std::span<const Marker> markers) {
  if (markers.empty()) fail("{}: there are no markers to write", path.string());
  const std::string extension = io::extension_of(path);
  if (extension == ".pp" || extension == ".json") {
    fail("{}: markers are written as pairs of vertices, in .txt, .csv, .tsv, .yml or .cons", path.string());
  }
  const bool yaml = extension == ".yml" || extension == ".yaml";
  const std::string_view separator = extension == ".csv" || extension == ".cons" ? ","
                                     : extension == ".tsv"                       ? "\t"
                                                                                 : " ";
  std::string text = yaml                   ? "markers:  # source:target\n"
                     : extension == ".cons" ? fmt::format("{}\n", markers.size())
                                            : fmt::format("source{}target\n", separator);
  for (const auto& [source, target] : markers) {
    text += yaml ? fmt::format("  - \"{}:{}\"\n", source, target)
                 : fmt::format("{}{}{}\n", source, separator, target);
  }
  io::write_file(path, text);
}

}  // namespace pliant
