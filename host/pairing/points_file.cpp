#include "pairing/points_file.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <pugixml.hpp>

#include "files/columns.hpp"
#include "files/json.hpp"
#include "files/text.hpp"

namespace pliant::pairing {
namespace {

using io::Field;
using io::JsonView;
using Need = Field::Need;

constexpr io::SizeLimit kLimit{std::size_t{8} << 20U, "a list of points"};

PickedPoints from_meshlab(const std::string& text, const std::string& name) {
  pugi::xml_document document;
  const pugi::xml_parse_result parsed =
      document.load_buffer(text.data(), text.size(), pugi::parse_default, pugi::encoding_utf8);
  std::size_t line = 1;
  std::size_t counted_to = 0;
  const auto line_at = [&](std::ptrdiff_t offset) {
    for (; counted_to < text.size() && std::cmp_less(counted_to, offset); ++counted_to) {
      line += text[counted_to] == '\n' ? 1 : 0;
    }
    return line;
  };
  if (!parsed) fail("{}:{}: the XML is not valid: {}", name, line_at(parsed.offset), parsed.description());
  const pugi::xml_node root = document.child("PickedPoints");
  if (root.empty()) fail("{}: this XML is not MeshLab's picked points, as it has no <PickedPoints>", name);
  PickedPoints list{name};
  for (const pugi::xml_node point : root.children("point")) {
    io::Row row{name, line_at(point.offset_debug())};
    PickedPoint& picked = list.points.emplace_back(PickedPoint{row.place(), point.attribute("name").value()});
    if (!point.attribute("active").as_bool(true)) continue;
    for (const char* axis : {"x", "y", "z"}) {
      row.cells.emplace_back(io::trimmed(point.attribute(axis).value()));
    }
    picked.where = Vec3{row.number(0, "x"), row.number(1, "y"), row.number(2, "z")};
  }
  return list;
}

void add_point(const JsonView& json, std::string name, PickedPoints& list) {
  PickedPoint& point = list.points.emplace_back(PickedPoint{json.place(), std::move(name)});
  list.are_bare_triples = list.are_bare_triples && json.raw().is_array();
  if (json.raw().is_number()) {
    point.where = static_cast<Index>(json.count(kNoIndex));
  } else if (json.raw().is_array()) {
    const std::vector<double> values = json.numbers(3);
    point.where = Vec3{values[0], values[1], values[2]};
  } else if (json.has("triangle")) {
    point.where = OnTriangle{static_cast<Index>(json["triangle"].count(kNoIndex)), json["u"].number(),
                             json["v"].number()};
  } else if (json.has("position")) {
    const std::vector<double> values = json["position"].numbers(3);
    point.where = Vec3{values[0], values[1], values[2]};
  } else if (!json.raw().is_null()) {
    point.where = Vec3{json["x"].number(), json["y"].number(), json["z"].number()};
  }
  if (point.name.empty()) point.name = json.text_or("name", json.text_or("label"));
}

/// An object's keys in the order of the file, which the parser does not keep.
std::vector<std::string> keys_in_order(const std::string& text, int depth) {
  std::vector<std::string> keys;
  std::ignore =
      io::Json::parse(io::to_utf8(text), [&](int at, io::Json::parse_event_t event, io::Json& value) {
        if (event == io::Json::parse_event_t::key && at == depth) keys.push_back(value.get<std::string>());
        return true;
      });
  return keys;
}

PickedPoints from_json(const std::string& text, const std::string& name) {
  const io::Json document = io::parse_strict_json(text, name);
  JsonView json(document, name);
  const bool wrapped = json.has("points");
  if (wrapped) {
    json.allow_only({"version", "points"});
    if (json.has("version")) json.require_version();
    json = json["points"];
  }
  PickedPoints list{.name = name, .are_bare_triples = true};
  if (json.raw().is_object()) {
    for (const std::string& key : keys_in_order(text, wrapped ? 2 : 1)) {
      add_point(json[key.c_str()], key, list);
    }
  } else {
    for (std::size_t p = 0; p < json.size(); ++p) add_point(json.at(p), "", list);
  }
  return list;
}

PickedPoints from_table(std::string text, const std::string& name) {
  enum : std::uint8_t { kX, kY, kZ, kTriangle, kU, kV, kVertex, kName };
  constexpr std::array kFields{as(Need::kOptional, io::kXField),
                               as(Need::kOptional, io::kYField),
                               as(Need::kOptional, io::kZField),
                               Field{"triangle tri", "", Need::kIfNamed},
                               Field{"u", "", Need::kIfNamed},
                               Field{"v", "", Need::kIfNamed},
                               Field{io::kVertexField.names, "", Need::kIfNamed},
                               Field{"name label", "landmark marker point id", Need::kLabel}};
  const io::Table table(std::move(text), name, {});
  const io::Columns columns = bind_columns(table, kFields);
  const auto& of = columns.of;
  const bool in_space = of[kX] && of[kY] && of[kZ];
  const bool on_triangles = of[kTriangle] && of[kU] && of[kV];
  if (!in_space && !on_triangles && !of[kVertex]) {
    fail("{}: the header has to name the columns x, y and z; or triangle, u and v; or vertex", name);
  }
  PickedPoints list{name};
  table.for_each_row([&](const io::Row& row) {
    PickedPoint& point = list.points.emplace_back(
        PickedPoint{row.place(), row.has(of[kName]) ? row.cells[columns[kName]] : ""});
    if (const std::string label = io::lower_case(point.name); label == "total" || label == "sum") {
      fail("{}: this seems to be a spreadsheet's total; remove it, or give the point another name",
           row.place());
    }
    const std::size_t count = columns.value_count(row);
    if (!columns.named && count != (table.contents().size() > columns.first + 2 ? 3 : 1)) {
      fail(
          "{}: a point is 'x y z', or a vertex, but this line has {}; name the columns in a header such as "
          "name,x,y,z",
          row.place(), counted(count, "value"));
    }
    if (columns.named ? in_space : count == 3) {
      point.where =
          Vec3{row.number(columns[kX], "x"), row.number(columns[kY], "y"), row.number(columns[kZ], "z")};
    } else if (on_triangles) {
      point.where = OnTriangle{row.index(columns[kTriangle], "triangle"), row.number(columns[kU], "u"),
                               row.number(columns[kV], "v")};
    } else {
      point.where = row.index(of[kVertex].value_or(columns.first), "vertex");
    }
  });
  return list;
}

}  // namespace

bool holds_picked_points(std::string_view text) {
  text = io::trimmed(text);
  return (text.starts_with('<') && text.ends_with('>')) || (text.starts_with('[') && text.ends_with(']')) ||
         (text.starts_with('{') && text.ends_with('}'));
}

PickedPoints read_picked_points(const std::filesystem::path& path) {
  std::string text = io::read_text(path, kLimit);
  const std::string name = path.string();
  const char first = io::trimmed(text).front();
  PickedPoints list = first == '<'                   ? from_meshlab(text, name)
                      : first == '[' || first == '{' ? from_json(text, name)
                                                     : from_table(std::move(text), name);
  if (list.points.empty()) fail("{}: there are no points", name);
  return list;
}

}  // namespace pliant::pairing
