// Point lists, and Quick, Draw! files.

#include <algorithm>
#include <array>
#include <utility>

#include "creature/geos.hpp"
#include "files/columns.hpp"
#include "files/input_file.hpp"
#include "files/json.hpp"
#include "formats/svg/svg.hpp"
#include "pliant/creature.hpp"

namespace pliant {
namespace {

using io::JsonView;
using Line = Drawing::Line;
using Path = std::filesystem::path;

/// Far more than a drawing within the limits needs.
constexpr io::SizeLimit kOfOneDrawing{std::size_t{64} << 20U, "a drawing"};
constexpr io::SizeLimit kOfManyDrawings{std::size_t{4} << 30U, "a file of drawings"};

/// Refuses what is far too large before the parser takes memory for it. A point is seldom more than four
/// values.
io::Json parse_drawing(std::string_view text, const std::string& name) {
  if (static_cast<std::size_t>(std::ranges::count(text, ',')) > 10 * kMaxDrawingPoints) {
    fail("{}: its points are past the limit of {}; simplify it", name, kMaxDrawingPoints);
  }
  return io::parse_strict_json(text, name);
}

Drawing from_table(const Path& path) {
  enum : std::uint8_t { kStroke, kX, kY };
  const io::Table table(io::read_text(path, kOfOneDrawing), path.string(), {.most_rows = kMaxDrawingPoints});
  const io::Columns columns = bind_columns(
      table, std::array{io::Field{"stroke", "", io::Field::Need::kIfNamed}, io::kXField, io::kYField});
  if (!columns.named && !columns.spare.empty() && columns.spare.back() > columns[kY] &&
      table.contents()[columns.first].counts_rows) {
    fail("{}: the first column seems to number the rows; name the columns in a header such as index,x,y",
         path.string());
  }
  Drawing drawing{path.string()};
  double current = 0;
  table.for_each_row([&](const io::Row& row) {
    const double number = columns.of[kStroke] ? row.number(columns[kStroke], "stroke") : 0;
    if (std::exchange(current, number) != number || drawing.strokes.empty()) drawing.strokes.emplace_back();
    drawing.strokes.back().push_back({row.number(columns[kX], "x"), row.number(columns[kY], "y"), 0});
  });
  return drawing;
}

/// Each stroke is a list of x and a list of y, which runs down; the raw files add times.
std::vector<Line> quick_draw_strokes(const JsonView& json) {
  std::vector<Line> strokes;
  std::ignore = json["drawing"];
  for (const JsonView& stroke : json.list("drawing")) {
    const std::vector<double> x = stroke.at(0).numbers();
    const std::vector<double> y = stroke.at(1).numbers(x.size());
    Line& line = strokes.emplace_back(x.size());
    for (std::size_t i = 0; i < x.size(); ++i) line[i] = {x[i], -y[i], 0};
  }
  return strokes;
}

Line line_of(const JsonView& list) {
  Line line(list.size());
  for (std::size_t i = 0; i < line.size(); ++i) {
    const JsonView p = list.at(i);
    line[i] = p.raw().is_object() ? Vec3{p["x"].number(), p["y"].number(), 0}
                                  : Vec3{p.at(0).number(), p.at(1).number(), 0};
    if (p.raw().is_array() && p.size() > 3) p.error("a point is [x, y], but this has {} numbers", p.size());
  }
  return line;
}

Drawing from_json(const Path& path) {
  const io::Json document = parse_drawing(io::read_text(path, kOfOneDrawing), path.string());
  JsonView json(document, path.string());
  if (json.has("drawing")) return {path.string(), quick_draw_strokes(json)};
  if (json.raw().is_object()) {
    json.allow_only({"version", "points", "strokes"});
    if (json.has("version")) json.require_version();
    if (json.has("points") && json.has("strokes")) json.error(R"(give "points" or "strokes", not both)");
    json = json[json.has("strokes") ? "strokes" : "points"];
  }
  const bool several =
      json.size() > 0 && json.raw()[0].is_array() && (json.raw()[0].empty() || !json.raw()[0][0].is_number());
  Drawing drawing{path.string()};
  for (std::size_t s = 0; s < (several ? json.size() : 1); ++s) {
    drawing.strokes.push_back(line_of(several ? json.at(s) : json));
  }
  return drawing;
}

/// Only the lines that are wanted are parsed. Returns how many drawings it passed.
std::size_t read_lines(const Path& path, std::size_t first, std::size_t most,
                       std::vector<Drawing>& drawings) {
  const std::string text = io::read_text(path, kOfManyDrawings);
  io::Lines lines(text, path.string());
  std::size_t index = 0;
  for (std::string_view line; drawings.size() < most && lines.next(line);) {
    if (line.empty() || index++ < first) continue;
    const std::string place = fmt::format("{}:{}", path.string(), lines.number());
    const io::Json json = parse_drawing(line, place);
    drawings.push_back(
        {fmt::format("{} (drawing {})", path.string(), index - 1), quick_draw_strokes({json, place})});
  }
  return index;
}

}  // namespace

std::vector<Drawing> read_drawings(const Path& path, std::size_t first, std::size_t most) {
  const std::string extension = io::extension_of(path);
  std::vector<Drawing> drawings;
  std::size_t count = 1;
  if (most == 0) return drawings;
  if (extension == ".ndjson" || extension == ".jsonl") {
    count = read_lines(path, first, most, drawings);
  } else if (extension != ".svg" && extension != ".json" && extension != ".csv" && extension != ".tsv" &&
             extension != ".txt") {
    fail("{}: a drawing is .svg, .ndjson, or points in .csv, .txt or .json", path.string());
  } else if (first == 0) {
    drawings.push_back(extension == ".svg"    ? io::svg::read_drawing(io::read_text(path, kOfOneDrawing),
                                                                      path.string(), creature::clipped)
                       : extension == ".json" ? from_json(path)
                                              : from_table(path));
  }
  if (drawings.empty()) {
    fail("{}: there is no drawing {}: it has {}, counted from 0", path.string(), first, count);
  }
  return drawings;
}

Drawing read_drawing(const Path& path, std::size_t index) {
  return std::move(read_drawings(path, index, 1)[0]);
}

}  // namespace pliant
