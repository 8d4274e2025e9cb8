// Walks an SVG's elements, and collects what they draw.

#include <algorithm>
#include <cmath>
#include <map>
#include <pugixml.hpp>
#include <set>
#include <utility>

#include "files/text.hpp"
#include "formats/svg/svg.hpp"
#include "mesh/bounds.hpp"

namespace pliant::io::svg {
namespace {

using Line = Drawing::Line;

constexpr int kMostDepth = 200;
constexpr std::size_t kMostElements = 200'000;
/// Of the clipping that is done: for each line, its points and those of its borders.
constexpr std::size_t kMostClippedPoints = 2'000'000;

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
  /// Within a clipping path, where every shape counts whatever its paint.
  bool clips = false;
  /// An element's own, which its children do not inherit.
  std::string_view clip_path{};
  bool masked = false;

  void set(std::string_view property, std::string_view value) {
    const bool painted = value != "none" && value != "transparent";
    if (value == "inherit" || value.empty()) return;
    if (property == "fill") filled = painted;
    if (property == "stroke") stroked = painted;
    if (property == "fill-opacity" && parse_number(value) == 0) filled = false;
    if ((property == "display" && value == "none") || (property == "opacity" && parse_number(value) == 0)) {
      shown = false;
    }
    if (property == "clip-path") clip_path = value == "none" ? "" : value;
    if (property == "mask") masked = value != "none";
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
  Reader(const std::string& text, std::string name, const Clip& clip)
      : text_(text), clip_(clip), drawing_{std::move(name)} {}

  Drawing run() {
    // An element has at most two tags, and those that are not drawn get some room too.
    if (static_cast<std::size_t>(std::ranges::count(text_, '<')) > 5 * kMostElements) {
      fail("{}: the elements are past the limit of {}", drawing_.name, kMostElements);
    }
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
    for (const std::string_view what : ignored_) {
      drawing_.notes.emplace_back(fmt::format("{}: {}", drawing_.name, what));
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
    const bool filled = (style.filled || style.clips) && kind != "line";
    if (style.visible && kind == "text") ignored_.insert("its text is left out");
    if (style.visible && kind == "image") ignored_.insert("its images are left out");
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

  /// Removes what has been drawn since there were as many lines as `counts` says, and returns it.
  Drawing take_since(const std::pair<std::size_t, std::size_t>& counts) {
    const auto take = [](std::vector<Line>& lines, std::size_t count) {
      std::vector<Line> tail(std::move_iterator(lines.data() + count),
                             std::move_iterator(lines.data() + lines.size()));
      lines.resize(count);
      return tail;
    };
    return {.strokes = take(drawing_.strokes, counts.first), .shapes = take(drawing_.shapes, counts.second)};
  }

  [[nodiscard]] std::pair<std::size_t, std::size_t> line_counts() const {
    return {drawing_.strokes.size(), drawing_.shapes.size()};
  }

  /// The shapes of the clipping path that `style` names, in the drawing's space.
  std::optional<std::vector<Line>> borders_of(const Style& style, const Drawing& content, int depth) {
    std::string_view id =
        style.clip_path.substr(std::min(style.clip_path.find('#'), style.clip_path.size() - 1) + 1);
    id = id.substr(0, id.find_first_of(")\"' "));
    const auto found = by_id_.find(id);
    if (found == by_id_.end() || local_name(found->second.name()) != "clipPath") return {};
    Affine space = style.transform;
    if (std::string_view(found->second.attribute("clipPathUnits").value()) == "objectBoundingBox") {
      if (!is_invertible(space)) return {};
      const Affine to_own = inverse(space);
      Bounds box;
      for (const std::vector<Line>* lines : {&content.shapes, &content.strokes}) {
        for (const Line& line : *lines) {
          for (const Vec3& p : line) box.add(to_own(p));
        }
      }
      space =
          space * Affine{{{box.size().x, 0, 0}, {0, box.size().y, 0}, {0, 0, 1}}, {box.low.x, box.low.y, 0}};
    }
    const auto before = line_counts();
    // One path may clip every element, and is not part of the drawing.
    const std::size_t points = points_;
    visit(found->second, {.transform = space, .clips = true}, depth + 1, true);
    clipped_points_ += std::exchange(points_, points) - points;
    return take_since(before).shapes;
  }

  /// Clips what the element has drawn.
  void clip(const Style& style, const std::pair<std::size_t, std::size_t>& before, int depth) {
    Drawing content = take_since(before);
    const auto borders =
        clipped_points_ > kMostClippedPoints ? std::nullopt : borders_of(style, content, depth);
    bool is_modest = borders.has_value();
    const auto count_points = [&](const std::vector<Line>& lines) {
      std::size_t count = 0;
      for (const Line& line : lines) {
        count += line.size();
        is_modest = is_modest && std::ranges::all_of(line, [](const Vec3& p) { return dot(p, p) < 1e60; });
      }
      return count;
    };
    clipped_points_ +=
        count_points(content.strokes) + count_points(content.shapes) +
        (borders ? count_points(*borders) * (content.strokes.size() + content.shapes.size()) : 0);
    std::optional<Drawing> kept;
    if (borders && is_modest && clipped_points_ <= kMostClippedPoints) {
      kept = blaming(drawing_.name, [&] { return clip_(content, *borders); });
    }
    if (!kept) {
      ignored_.insert(
          "clipping that is too intricate, or has no <clipPath>, is ignored, so the outline may be too "
          "large");
    }
    Drawing& result = kept ? *kept : content;
    std::ranges::move(result.strokes, std::back_inserter(drawing_.strokes));
    std::ranges::move(result.shapes, std::back_inserter(drawing_.shapes));
  }

  void visit(const pugi::xml_node& node, Style style, int depth, bool used = false) {
    const auto before = line_counts();
    style.clip_path = {};
    style.masked = false;
    const std::string_view kind = local_name(node.name());
    const bool group = kind == "svg" || kind == "g" || kind == "a" || kind == "switch" ||
                       (used && (kind == "symbol" || (style.clips && kind == "clipPath")));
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
    if (line_counts() == before) return;
    if (style.masked) ignored_.insert("its masks are ignored, so the outline may be too large");
    if (!style.clip_path.empty()) clip(style, before, depth);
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
  const Clip& clip_;
  Drawing drawing_;
  pugi::xml_document document_;
  std::map<std::string, pugi::xml_node, std::less<>> by_id_;
  std::map<std::string, std::string> rules_;
  Vec3 page_;
  std::size_t elements_ = 0;
  std::size_t points_ = 0;
  std::size_t clipped_points_ = 0;
  /// Notes, without the file's name.
  std::set<std::string_view> ignored_;
};

}  // namespace

Drawing read_drawing(const std::string& text, std::string name, const Clip& clip) {
  return Reader(text, std::move(name), clip).run();
}

}  // namespace pliant::io::svg
