// Real strokes are open, cross themselves, and come in any order. So they are joined where they nearly meet
// and drawn with a thick pen; the outline is the border of the largest blot, with most of the pen's width
// taken back. Lengths are over the drawing's longest side.

#include "creature/outline.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "core/fail.hpp"
#include "core/progress.hpp"
#include "creature/tangle.hpp"
#include "mesh/bounds.hpp"

namespace pliant::creature {
namespace {

struct Pen {
  double radius;
  double taken_back;
  /// Points nearer than this to the one before are dropped.
  double detail;
};
constexpr Pen kStrokePen{0.03, 0.016, 0.015};
constexpr Pen kShapePen{0.006, 0.004, 0.005};

/// A stroke's end is joined to any line this near.
constexpr double kJoiningGap = 0.1;
constexpr double kSampleSpacing = 0.016;
constexpr double kMostSamples = 400;
constexpr std::size_t kMostSegments = 5000;

double length_of(const Line& line) {
  double sum = 0;
  for (std::size_t i = 1; i < line.size(); ++i) sum += norm(line[i] - line[i - 1]);
  return sum;
}

Bounds bounds_of(std::span<const Line> lines) {
  Bounds box;
  for (const Line& line : lines) box.add(line);
  return box;
}

double longest_side(const Bounds& box) { return std::max(box.size().x, box.size().y); }

void fit_to_unit(std::span<Line> lines) {
  const Bounds box = bounds_of(lines);
  for (Line& line : lines) {
    for (Vec3& p : line) p = Vec3{p.x - box.centre().x, p.y - box.centre().y, 0} / longest_side(box);
  }
}

void check(const Drawing& drawing) {
  std::size_t points = 0;
  for (const std::vector<Line>* lines : {&drawing.strokes, &drawing.shapes}) {
    for (const Line& line : *lines) {
      points += line.size();
      if (!std::all_of(line.begin(), line.end(), [](const Vec3& p) { return dot(p, p) < 1e200; })) {
        fail("a point is NaN or far too large");
      }
    }
  }
  if (points == 0) fail("nothing is drawn");
  if (points > kMaxDrawingPoints) {
    fail("its {} points are past the limit of {}; simplify it", points, kMaxDrawingPoints);
  }
  if (const std::size_t lines = drawing.strokes.size() + drawing.shapes.size(); lines > kMaxStrokes) {
    fail("its {} strokes are past the limit of {}", lines, kMaxStrokes);
  }
}

void require_breadth(std::span<const Line> lines) {
  const auto furthest = [&](auto distance) {
    Vec3 best = lines[0][0];
    for (const Line& line : lines) {
      for (const Vec3& p : line) best = distance(p) > distance(best) ? p : best;
    }
    return best;
  };
  const Vec3 a = furthest([&](const Vec3& p) { return norm(p - lines[0][0]); });
  const Vec3 along = normalized(furthest([&](const Vec3& p) { return norm(p - a); }) - a);
  const auto aside = [&](const Vec3& p) { return norm(cross(p - a, along)); };
  if (aside(furthest(aside)) < 0.01) {
    fail("it is a straight line, which has no inside; draw the creature's outline");
  }
}

void thin_out(std::vector<Line>& lines, double detail) {
  std::size_t segments = 0;
  for (Line& line : lines) {
    const Vec3 last = line.back();
    Line kept{line[0]};
    for (const Vec3& p : line) {
      if (norm(p - kept.back()) >= detail) kept.push_back(p);
    }
    if (kept.size() > 1) kept.back() = last;
    line = std::move(kept);
    segments += line.size() - 1;
  }
  std::erase_if(lines, [](const Line& line) { return line.size() < 2; });
  if (lines.empty()) fail("it has only dots; draw the creature's outline");
  if (segments > kMostSegments) {
    fail("it is a scribble of {} segments, past the limit of {}", segments, kMostSegments);
  }
}

struct End {
  Vec3 point;
  std::size_t stroke;
  bool first;
};

/// The nearest point of another stroke, or of a part of its own that the stroke has come back to; or any
/// that the pen reaches.
Vec3 nearest_to(const End& end, std::span<const Line> strokes) {
  Vec3 best{Bounds::kFar, 0, 0};
  for (std::size_t s = 0; s < strokes.size(); ++s) {
    const Line& line = strokes[s];
    double travelled = 0;
    for (std::size_t i = 1; i < line.size(); ++i) {
      const Vec3& from = end.first ? line[i - 1] : line[line.size() - i];
      const Vec3 edge = (end.first ? line[i] : line[line.size() - i - 1]) - from;
      const double t = std::clamp(dot(end.point - from, edge) / std::max(dot(edge, edge), 1e-30), 0.0, 1.0);
      const double gap = norm(from + t * edge - end.point);
      if ((s != end.stroke || travelled + t * norm(edge) > 3 * gap + kJoiningGap) &&
          gap < norm(best - end.point)) {
        best = from + t * edge;
        if (gap <= kStrokePen.radius) return best;
      }
      travelled += norm(edge);
    }
  }
  return best;
}

bool crosses(const Vec3& a, const Vec3& b, std::span<const Line> lines) {
  const Vec3 from = lerp(a, b, 0.1);
  const Vec3 to = lerp(a, b, 0.9);
  return std::any_of(lines.begin(), lines.end(), [&](const Line& line) {
    return std::adjacent_find(line.begin(), line.end(), [&](const Vec3& p, const Vec3& q) {
             return cross_each_other(from, to, p, q);
           }) != line.end();
  });
}

/// Straight lines that close the gaps between the strokes.
std::vector<Line> bridges(std::span<const Line> strokes) {
  std::vector<Line> added;
  std::vector<End> loose;
  std::vector<double> lengths(strokes.size());
  for (std::size_t s = 0; s < strokes.size(); ++s) {
    lengths[s] = length_of(strokes[s]);
    for (const End& end : {End{strokes[s].front(), s, true}, End{strokes[s].back(), s, false}}) {
      const Vec3 nearest = nearest_to(end, strokes);
      const double gap = norm(nearest - end.point);
      if (gap > kStrokePen.radius && gap < kJoiningGap) added.push_back({end.point, nearest});
      if (gap > kStrokePen.radius) loose.push_back(end);
    }
  }
  // Wider gaps are closed from end to end, the narrowest first, if they are short beside their strokes. A
  // lone stroke is closed however far apart its ends are, as in the paper, unless it winds like a snake.
  std::vector<std::tuple<double, std::size_t, std::size_t>> gaps;
  for (std::size_t i = 0; i < loose.size(); ++i) {
    for (std::size_t k = 0; k < i; ++k) {
      const double gap = norm(loose[i].point - loose[k].point);
      if (strokes.size() == 1 || gap < 0.55 * std::min(lengths[loose[i].stroke], lengths[loose[k].stroke])) {
        gaps.emplace_back(gap, i, k);
      }
    }
  }
  std::sort(gaps.begin(), gaps.end());
  std::vector<bool> joined(loose.size());
  for (const auto& [gap, i, k] : gaps) {
    if (joined[i] || joined[k] || crosses(loose[i].point, loose[k].point, strokes)) continue;
    joined[i] = joined[k] = true;
    added.push_back({loose[i].point, loose[k].point});
  }
  return added;
}

Line resampled(Line ring) {
  ring.push_back(ring[0]);
  const double length = length_of(ring);
  const double count = std::clamp(std::round(length / kSampleSpacing), 12.0, kMostSamples);
  Line samples;
  double start = 0;
  for (std::size_t i = 1; i < ring.size(); ++i) {
    const double end = start + norm(ring[i] - ring[i - 1]);
    for (double at = 0; (at = (static_cast<double>(samples.size()) + 0.5) * length / count) < end;) {
      samples.push_back(lerp(ring[i - 1], ring[i], (at - start) / (end - start)));
    }
    start = end;
  }
  Line smooth = samples;
  for (std::size_t i = 0, n = samples.size(); i < n; ++i) {
    smooth[i] = (samples[(i + n - 1) % n] + 4 * samples[i] + samples[(i + 1) % n]) / 6;
  }
  return smooth;
}

Line largest(std::vector<Line> rings) {
  if (rings.empty()) fail("it is too thin to have an inside");
  return std::move(rings[0]);
}

}  // namespace

Line trace_outline(const Drawing& drawing, Notes& notes) {
  check(drawing);
  // Filled shapes are the figure, unless they are only details, such as an eye, among its strokes.
  const bool filled =
      1.5 * longest_side(bounds_of(drawing.shapes)) > longest_side(bounds_of(drawing.strokes));
  std::vector<Line> lines = drawing.shapes;
  std::erase_if(lines, [](const Line& line) { return line.empty(); });
  for (Line& shape : lines) shape.push_back(shape[0]);
  if (!filled) {
    std::copy_if(drawing.strokes.begin(), drawing.strokes.end(), std::back_inserter(lines),
                 [](const Line& line) { return !line.empty(); });
  }
  if (!(longest_side(bounds_of(lines)) > 1e-200)) fail("it is a single dot; draw the creature's outline");
  fit_to_unit(lines);
  const Pen pen = filled ? kShapePen : kStrokePen;
  thin_out(lines, pen.detail);
  require_breadth(lines);
  for (Line& bridge : filled ? std::vector<Line>() : bridges(lines)) lines.push_back(std::move(bridge));

  const std::vector<Line> blots = thickened(lines, pen.radius);
  Line ring = largest(blots);
  if (blots.size() > 1 && signed_area(blots[1]) > 0.25 * signed_area(ring)) {
    notes.emplace_back(
        fmt::format("{}: it has several figures, and the largest became the creature", drawing.name));
  }
  // A figure that is little more than its pen, such as a snake of one line, keeps that width.
  if (filled || signed_area(ring) > 1.4 * pen.radius * length_of(ring)) {
    ring = largest(grown(ring, -pen.taken_back));
  }
  fit_to_unit({&ring, 1});
  // Even samples can make the sides of a thin limb touch.
  ring = largest(grown(resampled(ring), 0));
  fit_to_unit({&ring, 1});
  return ring;
}

}  // namespace pliant::creature
