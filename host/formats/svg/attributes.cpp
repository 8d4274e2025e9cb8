// Path data, transforms and lengths, as SVG 1.1 defines them.

#include <fast_float/fast_float.h>

#include <algorithm>
#include <cmath>

#include "core/progress.hpp"
#include "files/text.hpp"
#include "formats/svg/svg.hpp"

namespace pliant::io::svg {
namespace {

using Line = Drawing::Line;

constexpr int kCurveSteps = 12;

class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) {}

  /// The next character that is no separator; 0 at the end.
  char peek() {
    while (!text_.empty() && (is_space(text_[0]) || text_[0] == ',')) text_.remove_prefix(1);
    return text_.empty() ? '\0' : text_[0];
  }
  char take() {
    const char c = peek();
    text_.remove_prefix(c == '\0' ? 0 : 1);
    return c;
  }
  bool at_number() {
    const char c = peek();
    return is_digit(c) || c == '-' || c == '+' || c == '.';
  }

  double number() {
    if (peek() == '+') take();
    double value = 0;
    const auto [end, error] = fast_float::from_chars(text_.data(), text_.data() + text_.size(), value);
    if (error != std::errc() || !(std::abs(value) < 1e50)) expected("a number");
    text_.remove_prefix(static_cast<std::size_t>(end - text_.data()));
    return value;
  }
  Vec3 point() { return {number(), number(), 0}; }
  /// One digit, which may run into what follows.
  bool flag() {
    if (peek() != '0' && peek() != '1') expected("a flag, 0 or 1,");
    return take() == '1';
  }

  [[nodiscard]] std::string_view rest() const { return text_; }
  [[noreturn]] void expected(std::string_view what) const {
    fail("{} is needed at {}", what, text_.empty() ? "its end" : excerpt(text_));
  }

 private:
  std::string_view text_;
};

class PathReader {
 public:
  explicit PathReader(std::string_view data) : in_(data) {}

  std::vector<Line> run() {
    for (char command = 0; in_.peek() != 0;) {
      if (!in_.at_number() || command == 'z' || command == 'Z' || command == 0) {
        if (std::string_view(lines_.empty() ? "Mm" : "MmLlHhVvCcSsQqTtAaZz").find(in_.peek()) ==
            std::string_view::npos) {
          in_.expected(lines_.empty() ? "M or m" : "a path command");
        }
        command = in_.take();
      }
      draw(command);
      if (command == 'M' || command == 'm') command = command == 'M' ? 'L' : 'l';
      if (points_ > kMaxDrawingPoints) fail("its points are past the limit of {}", kMaxDrawingPoints);
    }
    return std::move(lines_);
  }

 private:
  void line_to(const Vec3& p) {
    if (std::exchange(closed_, false)) lines_.push_back({at_});
    lines_.back().push_back(at_ = p);
    ++points_;
  }

  void cubic_to(const Vec3& b, const Vec3& c, const Vec3& d) {
    const Vec3 a = at_;
    for (int step = 1; step <= kCurveSteps; ++step) {
      const double t = 1.0 * step / kCurveSteps;
      const Vec3 middle = lerp(b, c, t);
      line_to(lerp(lerp(lerp(a, b, t), middle, t), lerp(middle, lerp(c, d, t), t), t));
    }
  }

  /// On the unit circle that the ellipse is mapped to, the centre lies on the chord's bisector.
  void arc_to(const Vec3& origin) {
    const Vec3 radii = in_.point();
    const Mat3 axes = rotation_about({0, 0, 1}, kDegree * in_.number()) *
                      Mat3{{std::abs(radii.x), 0, 0}, {0, std::abs(radii.y), 0}, {0, 0, 1}};
    const bool large = in_.flag();
    const double sense = in_.flag() ? 1 : -1;
    const Vec3 end = origin + in_.point();
    const Vec3 middle = 0.5 * (at_ + end);
    const Vec3 half = inverse(axes) * (end - middle);
    const double reach = norm(half);
    // Radii that are too small for the chord grow to fit it.
    const double radius = std::max(1.0, reach);
    if (reach > 1e-12 && reach < 1e50) {
      const Vec3 centre = (large ? -sense : sense) * std::sqrt(radius * radius - reach * reach) / reach *
                          Vec3{-half.y, half.x, 0};
      const double small = 2 * std::asin(reach / radius);
      const double angle = sense * (large ? 360 * kDegree - small : small);
      const int steps = 1 + static_cast<int>(std::abs(angle) / (7.5 * kDegree));
      for (int step = 1; step < steps; ++step) {
        line_to(middle +
                axes * (centre + rotation_about({0, 0, 1}, angle * step / steps) * (-half - centre)));
      }
    }
    line_to(end);
  }

  void draw(char command) {
    const Vec3 origin = command >= 'a' ? at_ : Vec3{};
    const char kind = command >= 'a' ? command : static_cast<char>(command - 'A' + 'a');
    const auto point = [&] { return origin + in_.point(); };
    // A smooth curve mirrors the last control point of one of its own degree.
    const auto mirrored = [&](std::string_view kinds) {
      return kinds.find(last_kind_) != std::string_view::npos ? 2 * at_ - control_ : at_;
    };
    if (kind == 'm') {
      lines_.push_back({at_ = point()});
      closed_ = false;
      ++points_;
    } else if (kind == 'z') {
      line_to(lines_.back().front());
      closed_ = true;
    } else if (kind == 'c' || kind == 's') {
      const Vec3 first = kind == 'c' ? point() : mirrored("cs");
      control_ = point();
      cubic_to(first, control_, point());
    } else if (kind == 'q' || kind == 't') {
      control_ = kind == 'q' ? point() : mirrored("qt");
      const Vec3 end = point();
      cubic_to(lerp(at_, control_, 2.0 / 3), lerp(end, control_, 2.0 / 3), end);
    } else if (kind == 'a') {
      arc_to(origin);
    } else {
      line_to(kind == 'l'   ? point()
              : kind == 'h' ? Vec3{origin.x + in_.number(), at_.y, 0}
                            : Vec3{at_.x, origin.y + in_.number(), 0});
    }
    last_kind_ = kind;
  }

  Scanner in_;
  std::vector<Line> lines_;
  std::size_t points_ = 0;
  Vec3 at_;
  Vec3 control_;
  char last_kind_ = 'm';
  bool closed_ = false;
};

Affine transform_of(std::string_view name, const std::vector<double>& n) {
  const auto plane = [](double a, double b, double c, double d, double e, double f) {
    return Affine{{{a, c, 0}, {b, d, 0}, {0, 0, 1}}, {e, f, 0}};
  };
  const std::size_t count = n.size();
  if (name == "matrix" && count == 6) return plane(n[0], n[1], n[2], n[3], n[4], n[5]);
  if (name == "translate" && (count == 1 || count == 2)) {
    return plane(1, 0, 0, 1, n[0], count == 2 ? n[1] : 0);
  }
  if (name == "scale" && (count == 1 || count == 2)) return plane(n[0], 0, 0, n.back(), 0, 0);
  if (name == "skewX" && count == 1) return plane(1, 0, std::tan(kDegree * n[0]), 1, 0, 0);
  if (name == "skewY" && count == 1) return plane(1, std::tan(kDegree * n[0]), 0, 1, 0, 0);
  if (name != "rotate" || (count != 1 && count != 3)) {
    fail("the transform {} with {} is unknown", excerpt(name), counted(count, "number"));
  }
  const Vec3 centre = count == 3 ? Vec3{n[1], n[2], 0} : Vec3{};
  return Affine{rotation_about({0, 0, 1}, kDegree * n[0]), centre} * Affine{{}, -centre};
}

}  // namespace

std::vector<Line> parse_path(std::string_view data) { return PathReader(data).run(); }

std::vector<double> parse_numbers(std::string_view text) {
  std::vector<double> numbers;
  for (Scanner in(text); in.peek() != 0;) numbers.push_back(in.number());
  return numbers;
}

Affine parse_transform(std::string_view text) {
  Affine all;
  for (Scanner in(text); in.peek() != 0 && trimmed(text) != "none";) {
    const std::string_view rest = in.rest();
    const std::size_t open = rest.find('(');
    const std::size_t close = rest.find(')', open);
    if (close == std::string_view::npos) in.expected("a transform such as scale(2)");
    all = all *
          transform_of(trimmed(rest.substr(0, open)), parse_numbers(rest.substr(open + 1, close - open - 1)));
    in = Scanner(rest.substr(close + 1));
  }
  return all;
}

double parse_length(std::string_view text, double whole) {
  Scanner in(text);
  if (in.peek() == 0 || trimmed(text) == "auto") return 0;
  const double value = in.number();
  for (const auto& [unit, size] : {std::pair("", 1.0),
                                   {"px", 1},
                                   {"%", whole / 100},
                                   {"pt", 96.0 / 72},
                                   {"pc", 16},
                                   {"mm", 96 / 25.4},
                                   {"cm", 96 / 2.54},
                                   {"in", 96},
                                   {"em", 16},
                                   {"ex", 8}}) {
    if (trimmed(in.rest()) == unit) return value * size;
  }
  in.expected("a unit such as px or mm");
}

}  // namespace pliant::io::svg
