#include <fmt/format.h>

#include <algorithm>

#include "files/input_file.hpp"
#include "files/output_file.hpp"
#include "lattice/layout.hpp"
#include "lattice/names.hpp"
#include "lattice/tool_json.hpp"

namespace pliant {

using io::JsonView;

namespace lattice {

Vec3 read_point(const JsonView& json) {
  const std::vector<double> p = json.numbers(3);
  return {p[0], p[1], p[2]};
}

LatticeSize read_size(const JsonView& json) {
  const JsonView list = json["size"];
  std::ignore = list.numbers(3);
  LatticeSize size{};
  for (std::size_t a = 0; a < 3; ++a) size[a] = static_cast<Index>(list.at(a).count(kNoIndex));
  blaming(list.place(), [&] { check_size(size); });
  return size;
}

std::vector<Vec3> read_list(const JsonView& list, const LatticeSize& size) {
  std::vector<Vec3> points(list.size());
  for (std::size_t c = 0; c < points.size(); ++c) points[c] = read_point(list.at(c));
  blaming(list.place(), [&] { check_points(points, size, "the list"); });
  return points;
}

std::vector<Vec3> read_points(const JsonView& json, const char* key, const LatticeSize& size) {
  if (json.has("box")) {
    if (json.has(key)) json.error(R"(give "box" or "{}", not both)", key);
    json["box"].allow_only({"min", "max"});
    return box_lattice(size, read_point(json["box"]["min"]), read_point(json["box"]["max"]));
  }
  return read_list(json[key], size);
}

void read_moves(const JsonView& json, const LatticeSize& size, std::vector<Vec3>& points) {
  for (const JsonView& move : json.list("moves")) {
    const std::vector<double> values = move.numbers(6);
    const std::size_t point = (move.at(2).count(size[2]) * size[1] + move.at(1).count(size[1])) * size[0] +
                              move.at(0).count(size[0]);
    points[point] += {values[3], values[4], values[5]};
  }
  blaming(json.place(), [&] { check_points(points, size, "the lattice"); });
}

void read_layout(const JsonView& json, LatticeLayout& layout) {
  const auto for_axis = [](const JsonView& value, std::size_t a) {
    if (value.size() != 3) value.error("u, v and w need one entry each, but there are {}", value.size());
    return value.at(a);
  };
  for (std::size_t a = 0; a < 3; ++a) {
    if (json.has("basis")) {
      const JsonView basis = json["basis"];
      layout.basis[a] = (basis.raw().is_array() ? for_axis(basis, a) : basis).choice(basis_names());
    }
    if (json.has("closed")) layout.closed[a] = for_axis(json["closed"], a).boolean();
  }
  if (json.has("outside")) layout.outside = json["outside"].choice(outside_names());
  if (json.has("curved")) layout.curved = json["curved"].boolean();
  if (json.has("fade")) {
    layout.fade = json["fade"].number();
    if (layout.outside != Outside::kFade) {
      json["fade"].error(R"(this has no effect without "outside": "fade")");
    }
  }
  blaming(json.place(), [&] { check_layout(layout); });
}

}  // namespace lattice

Tool read_tool(const std::filesystem::path& path) {
  if (io::extension_of(path) == ".prm") return lattice::read_prm(path);
  const io::Json document = io::read_json(path);
  const JsonView json(document, path.string());
  if (json.has("root")) json.error("this is a scene, not a tool; pliant animate plays it");
  json.require_version();
  json.allow_only({"version", "size", "basis", "closed", "outside", "fade", "curved", "strength", "rest",
                   "box", "deformed", "moves"});
  Tool tool{.name = path.string(), .layout = {.size = lattice::read_size(json)}};
  const LatticeSize& size = tool.layout.size;
  lattice::read_layout(json, tool.layout);
  tool.rest = lattice::read_points(json, "rest", size);
  tool.deformed =
      json.has("moves") && !json.has("deformed") ? tool.rest : lattice::read_list(json["deformed"], size);
  lattice::read_moves(json, size, tool.deformed);
  if (json.has("strength")) tool.strength = json["strength"].number();
  blaming(json[json.has("box") ? "box" : "rest"].place(),
          [&] { std::ignore = Lattice(tool.layout, tool.rest); });
  return tool;
}

void write_tool(const std::filesystem::path& path, const Tool& tool) {
  if (io::extension_of(path) != ".json") fail("{}: a tool is written as .json", path.string());
  blaming(path.string(), [&] {
    std::ignore = Lattice(tool.layout, tool.rest);
    lattice::check_points(tool.at(1), tool.layout.size, "the final lattice");
  });
  const auto name_of = [](const auto& names, auto value) {
    return std::find_if(names.begin(), names.end(), [&](const auto& entry) { return entry.second == value; })
        ->first;
  };
  const LatticeLayout& layout = tool.layout;
  const auto basis = [&](int a) { return name_of(lattice::basis_names(), layout.basis[a]); };
  std::string text = fmt::format(
      "{{\n\"version\": 1,\n\"size\": [{}],\n\"basis\": [\"{}\", \"{}\", \"{}\"],\n\"outside\": \"{}\",\n",
      fmt::join(layout.size, ", "), basis(0), basis(1), basis(2),
      name_of(lattice::outside_names(), layout.outside));
  if (layout.outside == Outside::kFade) text += fmt::format("\"fade\": {},\n", layout.fade);
  if (layout.closed != std::array<bool, 3>{}) {
    text += fmt::format("\"closed\": [{}],\n", fmt::join(layout.closed, ", "));
  }
  if (layout.curved) text += "\"curved\": true,\n";
  text += fmt::format("\"strength\": {}", tool.strength);
  for (const auto& [key, points] : {std::pair("rest", &tool.rest), std::pair("deformed", &tool.deformed)}) {
    text += fmt::format(",\n\"{}\": [", key);
    for (const Vec3& p : *points) text += fmt::format("\n  [{}, {}, {}],", p.x, p.y, p.z);
    text.back() = '\n';
    text += ']';
  }
  io::write_file(path, text + "\n}\n");
}

}  // namespace pliant
