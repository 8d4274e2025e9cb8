// Walks an SVG's elements, and collects what they draw.

#include <algorithm>
#include <cmath>
#include <map>
#include <pugixml.hpp>

#include "io/svg/svg.hpp"
#include "io/text.hpp"
#include "mesh/bounds.hpp"

namespace pliant::io::svg {
namespace {

using Line = Drawing::Line;

constexpr int kMostDepth = 200;
constexpr std::size_t kMostElements = 200'000;

std::string_view local_name(const char* name) {
  const std::string_view whole(name);
  return whole.substr(whole.find(':') + 1);
}

/// Calls `visit` with each piece of the text between separators, trimmed.
template <class Visit>
void for_each_piece(std::string_view text, char separator, Visit visit) {
  for (std::size_t end = 0; !text.empty(); text.remove_prefix(std::min(end + 1, text.size()))) {
    end = std::min(text.find(separator), text.size());
    visit(trimmed(text.substr(0, end)));
  }
}

struct Style {
  Affine transform;
  bool filled = true;
  bool stroked = false;
  bool shown = true;
  bool visible = true;

  void set(std::string_view property, std::string_view value) {
    const bool painted = value != "none" && value != "transparent";
    if (value == "inherit" || value.empty()) return;
    if (property == "fill") filled = painted;
    if (property == "stroke") stroked = painted;
    if (property == "fill-opacity" && parse_number(value) == 0) filled = false;
    if ((property == "display" && value == "none") || (property == "opacity" && parse_number(value) == 0)) {
      shown = false;
    }
    if (property == "visibility") visible = value == "visible";
  }

  void declare(std::string_view declarations) {
    for_each_piece(declarations, ';', [&](std::string_view one) {
      if (const std::size_t colon = one.find(':'); colon != std::string_view::npos) {
        set(trimmed(one.substr(0, colon)), trimmed(one.substr(colon + 1)));
      }
    });
  }
};

class Reader : pugi::xml_tree_walker {
 public:
  Reader(const std::string& text, std::string name) : text_(text), drawing_{std::move(name)} {}

  Drawing run() {
    const pugi::xml_parse_result parsed =
        document_.load_buffer(text_.data(), text_.size(), pugi::parse_default, pugi::encoding_utf8);
    if (!parsed) {
      fail("{}: the XML is cut short or not valid: {}", place(parsed.offset), parsed.description());
    }
    const pugi::xml_node root = document_.document_element();
    if (local_name(root.name()) != "svg") fail("{}: this is XML, but not SVG", drawing_.name);
    document_.traverse(*this);
    blaming(drawing_.name, [&] {
      const std::vector<double> box = parse_numbers(root.attribute("viewBox").value());
      page_ = box.size() == 4 ? Vec3{box[2], box[3], 0}
                              : Vec3{parse_length(root.attribute("width").value(), 100),
                                     parse_length(root.attribute("height").value(), 100), 0};
    });
    // SVG's y runs down.
    visit(root, {.transform = {{{1, 0, 0}, {0, -1, 0}, {0, 0, 1}}, {}}}, 0);
    while (drop_background()) {
    }
    if (drawing_.shapes.empty() && drawing_.strokes.empty()) {
      fail("{}: it has no visible path or shape; text and images are not read", drawing_.name);
    }
    return std::move(drawing_);
  }

 private:
  [[nodiscard]] std::string place(std::ptrdiff_t offset) const {
    return fmt::format(
        "{}:{}", drawing_.name,
        1 + std::count(text_.begin(),
                       text_.begin() + std::clamp<std::ptrdiff_t>(offset, 0, std::ssize(text_)), '\n'));
  }

  /// Notes ids, and the style sheets' rules for a single tag, class or id.
  bool for_each(pugi::xml_node& node) override {
    if (node.attribute("id")) by_id_.emplace(node.attribute("id").value(), node);
    if (local_name(node.name()) != "style") return true;
    for_each_piece(node.child_value(), '}', [&](std::string_view rule) {
      const std::size_t open = std::min(rule.find('{'), rule.size());
      for_each_piece(rule.substr(0, open), ',', [&](std::string_view selector) {
        rules_[std::string(selector)].append(rule.substr(std::min(open + 1, rule.size()))) += ';';
      });
    });
    return true;
  }

  void restyle(const pugi::xml_node& node, Style& style) const {
    const auto apply = [&](const std::string& selector) {
      if (const auto rule = rules_.find(selector); rule != rules_.end()) style.declare(rule->second);
    };
    for (const pugi::xml_attribute& attribute : node.attributes()) {
      style.set(attribute.name(), trimmed(attribute.value()));
    }
    apply(std::string(local_name(node.name())));
    for_each_piece(node.attribute("class").value(), ' ',
                   [&](std::string_view name) { apply("." + std::string(name)); });
    apply(std::string("#") + node.attribute("id").value());
    style.declare(node.attribute("style").value());
    style.transform = style.transform * parse_transform(node.attribute("transform").value());
  }

  /// The element as path data.
  [[nodiscard]] std::string path_of(const pugi::xml_node& node, std::string_view kind) const {
    const auto across = [&](const char* name) { return parse_length(node.attribute(name).value(), page_.x); };
    const auto down = [&](const char* name) { return parse_length(node.attribute(name).value(), page_.y); };
    if (kind == "path") return node.attribute("d").value();
    if (kind == "line") {
      return fmt::format("M{} {} {} {}", across("x1"), down("y1"), across("x2"), down("y2"));
    }
    if ((kind == "polyline" || kind == "polygon") && !trimmed(node.attribute("points").value()).empty()) {
      return fmt::format("M{}{}", node.attribute("points").value(), kind == "polygon" ? "z" : "");
    }
    if (kind != "circle" && kind != "ellipse" && kind != "rect") return "";
    double rx = across(kind == "circle" ? "r" : "rx");
    double ry = kind == "circle" ? rx : down("ry");
    rx = rx > 0 ? rx : ry;
    ry = ry > 0 ? ry : rx;
    const Vec3 size = kind == "rect" ? Vec3{across("width"), down("height"), 0} : Vec3{2 * rx, 2 * ry, 0};
    const Vec3 corner =
        kind == "rect" ? Vec3{across("x"), down("y"), 0} : Vec3{across("cx") - rx, down("cy") - ry, 0};
    if (!(size.x > 0 && size.y > 0)) return "";
    rx = std::clamp(rx, 0.0, size.x / 2);
    ry = std::clamp(ry, 0.0, size.y / 2);
    const auto arc = [&](double x, double y) {
      return fmt::format("a{} {} 0 0 1 {} {}", rx, ry, x * rx, y * ry);
    };
    return fmt::format("M{} {}h{}{}v{}{}h{}{}v{}{}z", corner.x + rx, corner.y, size.x - 2 * rx, arc(1, 1),
                       size.y - 2 * ry, arc(-1, 1), 2 * rx - size.x, arc(-1, -1), 2 * ry - size.y,
                       arc(1, -1));
  }

  void draw(const pugi::xml_node& node, std::string_view kind, const Style& style) {
    const bool filled = style.filled && kind != "line";
    if (!style.visible || (!filled && !style.stroked)) return;
    for (Line& line : parse_path(path_of(node, kind))) {
      points_ += line.size();
      if (points_ > kMaxDrawingPoints) {
        fail("the points are past the limit of {}", kMaxDrawingPoints);
      }
      std::transform(line.begin(), line.end(), line.begin(), style.transform);
      (filled ? drawing_.shapes : drawing_.strokes).push_back(std::move(line));
    }
  }

  void visit(const pugi::xml_node& node, Style style, int depth, bool used = false) {
    const std::string_view kind = local_name(node.name());
    const bool group =
        kind == "svg" || kind == "g" || kind == "a" || kind == "switch" || (used && kind == "symbol");
    try {
      if (depth > kMostDepth || ++elements_ > kMostElements) {
        fail("the elements are nested too deeply, refer to themselves, or are too many");
      }
      restyle(node, style);
      if (!style.shown) return;
      if (kind == "use" || (kind == "svg" && depth > 0)) {
        style.transform = style.transform * Affine{{},
                                                   {parse_length(node.attribute("x").value(), page_.x),
                                                    parse_length(node.attribute("y").value(), page_.y), 0}};
      }
      draw(node, kind, style);
    } catch (const InputError& error) {
      fail("{}: in {}: {}", place(node.offset_debug()), excerpt(kind), error.what());
    }
    for (pugi::xml_node child = node.first_child(); group && !child.empty(); child = child.next_sibling()) {
      visit(child, style, depth + 1);
    }
    for (const pugi::xml_attribute& attribute : node.attributes()) {
      if (kind != "use" || local_name(attribute.name()) != "href" || attribute.value()[0] != '#') continue;
      if (const auto target = by_id_.find(attribute.value() + 1); target != by_id_.end()) {
        visit(target->second, style, depth + 1, true);
      }
    }
  }

  /// Removes one upright rectangle that covers most of the drawing. False if there is none.
  bool drop_background() {
    Bounds all;
    for (const std::vector<Line>* lines : {&drawing_.shapes, &drawing_.strokes}) {
      for (const Line& line : *lines) all.add(line);
    }
    const auto is_background = [&](const Line& line) {
      double area = 0;
      for (std::size_t i = 1; i + 1 < line.size(); ++i) {
        area += cross(line[i] - line[0], line[i + 1] - line[0]).z / 2;
      }
      Bounds own;
      own.add(line);
      return std::abs(area) > std::max(0.94 * own.size().x * own.size().y, 0.7 * all.size().x * all.size().y);
    };
    if (const std::size_t count = drawing_.shapes.size() + drawing_.strokes.size();
        count < 2 || count > kMaxStrokes) {
      return false;
    }
    for (std::vector<Line>* lines : {&drawing_.shapes, &drawing_.strokes}) {
      const auto found = std::find_if(lines->begin(), lines->end(), is_background);
      if (found == lines->end()) continue;
      lines->erase(found);
      return true;
    }
    return false;
  }

  const std::string& text_;
  Drawing drawing_;
  pugi::xml_document document_;
  std::map<std::string, pugi::xml_node, std::less<>> by_id_;
  std::map<std::string, std::string> rules_;
  Vec3 page_;
  std::size_t elements_ = 0;
  std::size_t points_ = 0;
};

}  // namespace

Drawing read_drawing(const std::filesystem::path& path) {
  return Reader(read_text(path), path.string()).run();
}

}  // namespace pliant::io::svg
