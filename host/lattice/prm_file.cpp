// PyGeM's .prm: an INI file with a turned box, and its control points' motion as fractions of its sides.

#include <algorithm>
#include <map>

#include "files/text.hpp"
#include "lattice/layout.hpp"
#include "lattice/tool_json.hpp"

namespace pliant::lattice {
namespace {

constexpr std::array<char, 3> kAxes{'x', 'y', 'z'};

/// A line of a value, which may go on over several.
struct Row {
  std::size_t line;
  std::vector<double> numbers;
};

class Entries {
 public:
  explicit Entries(const std::filesystem::path& path) : name_(path.string()) {
    const std::string text = io::read_text(path);
    io::Lines lines(text, name_);
    std::vector<Row>* rows = nullptr;
    for (std::string_view line; lines.next(line);) {
      if (line.empty() || line[0] == '#' || line[0] == ';') continue;
      if (line[0] == '[') {
        rows = nullptr;
        if (io::lower_case(line).find("radial") != std::string::npos) {
          lines.error("this is PyGeM's RBF file, not a lattice");
        }
        continue;
      }
      if (const std::size_t colon = line.find_first_of(":="); colon < line.find('#')) {
        rows = &add(key_of(line.substr(0, colon)), lines);
        line.remove_prefix(colon + 1);
      }
      if (rows == nullptr) lines.error("{} is not of the form \"key: value\"", io::excerpt(line));
      Row row{lines.number(), {}};
      for (std::string_view rest = lines.numbers(line); !io::trimmed(rest).empty();) {
        row.numbers.push_back(lines.finite(io::take_word(rest), "value"));
      }
      if (!row.numbers.empty()) rows->push_back(std::move(row));
    }
  }

  [[nodiscard]] const std::vector<Row>& rows(std::string_view stem, int axis) const {
    const auto found = entries_.find(fmt::format("{} {}", stem, kAxes[axis]));
    if (found == entries_.end()) {
      fail("{}: \"{} {}\" is missing; is the file cut short?", name_, stem, kAxes[axis]);
    }
    return found->second;
  }

  [[nodiscard]] Vec3 vector(std::string_view stem) const {
    Vec3 value;
    for (int a = 0; a < 3; ++a) {
      const std::vector<Row>& found = rows(stem, a);
      if (found.size() != 1 || found[0].numbers.size() != 1) {
        fail("{}: \"{} {}\" needs one number, with a point as its decimal mark", name_, stem, kAxes[a]);
      }
      value[a] = found[0].numbers[0];
    }
    return value;
  }

 private:
  static std::string key_of(std::string_view text) {
    std::string key;
    for (std::string_view word; !(word = io::take_word(text)).empty();) {
      // Early versions of PyGeM wrote "lenght".
      key += (key.empty() ? "" : " ") + (io::lower_case(word) == "lenght" ? "length" : io::lower_case(word));
    }
    return key;
  }

  std::vector<Row>& add(const std::string& key, const io::Lines& lines) {
    constexpr std::array<std::string_view, 5> kStems{"n control points ", "box length ", "box origin ",
                                                     "rotation angle ", "parameter "};
    if (key.empty() || std::find(kAxes.begin(), kAxes.end(), key.back()) == kAxes.end() ||
        std::find(kStems.begin(), kStems.end(), key.substr(0, key.size() - 1)) == kStems.end()) {
      lines.error("the key {} is unknown", io::excerpt(key));
    }
    const auto [entry, added] = entries_.try_emplace(key);
    if (!added) lines.error("the key {} is given twice", io::excerpt(key));
    return entry->second;
  }

  std::string name_;
  std::map<std::string, std::vector<Row>> entries_;
};

bool is_index(double value, double limit) {
  return value >= 0 && value < limit && value == std::trunc(value);
}

}  // namespace

Tool read_prm(const std::filesystem::path& path) {
  const Entries entries(path);
  Tool tool{.name = path.string(), .layout = {.basis = {Basis::kBezier, Basis::kBezier, Basis::kBezier}}};
  LatticeSize& size = tool.layout.size;
  const Vec3 counts = entries.vector("n control points");
  for (int a = 0; a < 3; ++a) {
    if (!is_index(counts[a] - 2, kMaxBezierSide - 1)) {
      fail("{}:{}: {} control points; the limits on a side are 2 and {}", tool.name,
           entries.rows("n control points", a)[0].line, counts[a], kMaxBezierSide);
    }
    size[a] = static_cast<Index>(counts[a]);
  }
  const Vec3 lengths = entries.vector("box length");
  tool.rest = box_lattice(size, {}, lengths);
  tool.deformed = tool.rest;
  for (int a = 0; a < 3; ++a) {
    for (const auto& [line, n] : entries.rows("parameter", a)) {
      if (n.size() != 4 || !is_index(n[0], size[0]) || !is_index(n[1], size[1]) || !is_index(n[2], size[2])) {
        fail("{}:{}: a row is i, j, k and a weight, with i, j, k counted from 0 in a lattice of {}",
             tool.name, line, to_string(size));
      }
      const auto point = static_cast<std::size_t>((n[2] * size[1] + n[1]) * size[0] + n[0]);
      tool.deformed[point][a] = tool.rest[point][a] + n[3] * lengths[a];
    }
  }
  const Vec3 angles = kDegree * entries.vector("rotation angle");
  const Affine place{rotation_about({1, 0, 0}, angles.x) * rotation_about({0, 1, 0}, angles.y) *
                         rotation_about({0, 0, 1}, angles.z),
                     entries.vector("box origin")};
  for (std::vector<Vec3>* points : {&tool.rest, &tool.deformed}) {
    std::transform(points->begin(), points->end(), points->begin(), place);
  }
  blaming(tool.name, [&] { check_points(tool.deformed, size, "the final lattice"); });
  std::ignore = Lattice(tool);
  return tool;
}

}  // namespace pliant::lattice
