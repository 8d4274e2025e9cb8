#include "contact/timeline.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "contact_method.hpp"
#include "core/ramp.hpp"
#include "mesh/bounds.hpp"

namespace pliant::contact {
namespace {

constexpr std::size_t kPoints = kernels::ContactTables::kSolePoints;
// Lengths are shares of the height, and times are in seconds.
/// How far smoothing reaches each way. It spreads as a Gaussian of 32 ms does.
constexpr double kReach = 0.085;
/// No body takes its hands and feet this far, on average, from one frame to the next. Such frames are
/// unrelated poses.
constexpr double kCut = 0.2;
/// A clip whose ends are this alike is a loop. So is one whose ends are no further apart than so many of its
/// steps there, since a loop is often stored without its last frame.
constexpr double kSeam = 0.005;
constexpr double kSeamSteps = 1.5;
/// A sole is still below the first speed, and moves from the second on.
constexpr std::array kMoving{0.1, 0.3};
/// It is on the floor below the first height, and off it from the second on.
constexpr std::array kLifted{0.03, 0.08};
/// What has been the lowest thing and still for so long stands on something.
constexpr double kStanding = 0.15;
/// That is another floor if it is this far from the first, and not merely a careless clip.
constexpr std::array kOtherLevel{0.02, 0.05};
/// How long a planted sole remembers its place, and how long a free one takes to forget it.
constexpr double kMemory = 20;
constexpr double kRelease = 0.08;

/// One frame's survey.
struct Survey {
  std::span<const float> rows;

  [[nodiscard]] Vec3 travel() const { return {rows[0], 0, rows[1]}; }
  [[nodiscard]] Vec3 source(std::size_t p) const {
    return {rows[2 + 6 * p], rows[3 + 6 * p], rows[4 + 6 * p]};
  }
  [[nodiscard]] Vec3 target(std::size_t p) const {
    return {rows[5 + 6 * p], rows[6 + 6 * p], rows[7 + 6 * p]};
  }
  /// The mean distance between the source's points, without its travel.
  [[nodiscard]] double distance_to(const Survey& other) const {
    const std::size_t count = (rows.size() - 2) / 6;
    double sum = 0;
    for (std::size_t p = 0; p < count; ++p) sum += norm(source(p) - other.source(p));
    return sum / static_cast<double>(std::max<std::size_t>(count, 1));
  }
};

}  // namespace

void Timeline::add(double time, std::span<const float> survey) {
  const std::size_t frame = links_.size();
  if (frame == first_) last_ = opening_ = {survey.begin(), survey.end()};
  const Survey now{survey};
  const Survey before{last_};
  const double seconds = frame == first_ ? 0 : time - times_.back();
  links_.emplace_back();
  last_step_ = now.distance_to(before);
  if (frame == first_ + 1) first_step_ = last_step_;
  if (frame > first_ && now.distance_to(before) < kCut) {
    links_[frame][0] = {frame - 1, seconds};
    links_[frame - 1][1] = {frame, seconds};
  }
  times_.push_back(time);
  values_.resize(values_.size() + cue_size_);
  for (std::size_t first = 0; first < soles_ * kPoints; first += kPoints) {
    const auto level = [&](std::size_t p) { return 0.5 * (now.source(p).y + before.source(p).y); };
    double lowest = Bounds::kFar;
    double height = Bounds::kFar;
    for (std::size_t p = first; p < first + kPoints; ++p) {
      lowest = std::min(lowest, level(p));
      height = std::min(height, now.source(p).y);
    }
    // A sole that rolls is still at the points that bear on the floor.
    double total = 0;
    Vec3 theirs;
    Vec3 own;
    for (std::size_t p = first; p < first + kPoints; ++p) {
      const double share = 1 - ramp(level(p) - lowest, 0, kernels::contact::kSoftness);
      total += share;
      theirs += share * (now.source(p) - before.source(p));
      own += share * (now.target(p) - before.target(p));
    }
    const double way = norm(theirs / total + now.travel() - before.travel());
    treads_.push_back({static_cast<float>(height), static_cast<float>(seconds > 0 ? way / seconds : 0),
                       (own - travel_ * theirs) / total});
  }
  last_.assign(survey.begin(), survey.end());
}

void Timeline::end_clip() {
  const std::size_t last = links_.size() - 1;
  const double seam = Survey{opening_}.distance_to({last_});
  const double step = std::max(first_step_, last_step_);
  if (times_.size() > 2 && seam < std::clamp(kSeamSteps * step, kSeam, kCut)) {
    const double seconds = seam < std::max(step / 4, 1e-4) ? 0 : times_[1] - times_[0];
    links_[first_][0] = {last, seconds};
    links_[last][1] = {first_, seconds};
  }
  if (soles_ > 0) find_floor();
  for (std::size_t sole = 0; sole < soles_; ++sole) plant(sole);
  first_ = links_.size();
  times_.clear();
  treads_.clear();
}

/// It is at the level of whatever stands, and goes evenly from one such level to the next.
void Timeline::find_floor() {
  std::map<double, double> levels;
  std::size_t since = first_ + 1;
  std::size_t known = since;
  const auto lowest = [&](std::size_t f) {
    return std::ranges::min(std::span(&tread(f, 0), soles_), {}, &Tread::height);
  };
  for (std::size_t f = first_ + 1; f < links_.size(); ++f) {
    if (lowest(f).speed > kMoving[0] || links_[f][0].frame == kNone) known = since = f + 1;
    if (since > f || times_[f - first_] - times_[since - 1 - first_] < kStanding) continue;
    for (; known <= f; ++known) {
      const double level = lowest(known).height;
      levels[times_[known - first_]] = level * ramp(std::abs(level), kOtherLevel[0], kOtherLevel[1]);
    }
  }
  for (std::size_t f = first_; !levels.empty() && f < links_.size(); ++f) {
    const double time = times_[f - first_];
    const auto next = levels.lower_bound(time);
    const auto& [from, low] = *std::prev(next, next == levels.begin() ? 0 : 1);
    const auto& [to, high] = *std::prev(next, next == levels.end() ? 1 : 0);
    value(f, 0) = static_cast<float>(to > from ? std::lerp(low, high, (time - from) / (to - from)) : low);
  }
}

/// The least shifts that undo a planted sole's slip: a chain of springs through time, stiff where the
/// source's is still on the floor and slack elsewhere, each of whose ends is drawn to no shift at all. A loop
/// goes round three times, and the middle one counts.
void Timeline::plant(std::size_t sole) {
  const std::size_t frames = times_.size();
  const bool is_loop = links_[first_][0].frame != kNone;
  const std::size_t lap = frames - 1;
  const std::size_t count = is_loop ? 3 * lap + 1 : frames;
  // Thomas's algorithm. A row is eliminated as soon as the spring to the next is known.
  std::vector<double> diagonals(count, 1e-9);
  std::vector<double> springs(count);
  std::vector<Vec3> shifts(count);
  for (std::size_t i = 1; i < count; ++i) {
    const std::size_t f = first_ + (i - 1) % lap + 1;
    if (links_[f][0].frame == kNone) continue;
    const auto& [height, speed, slip] = tread(f, sole);
    const double planted =
        (1 - ramp(speed, kMoving[0], kMoving[1])) * (1 - ramp(height - value(f, 0), kLifted[0], kLifted[1]));
    const double seconds = std::max(links_[f][0].seconds, 1e-4);
    const double memory = kRelease * std::pow(kMemory / kRelease, planted);
    const double spring = springs[i] = memory * memory / seconds;
    const Vec3 pull = (spring - kRelease * kRelease / seconds) * slip;
    diagonals[i - 1] += seconds / 2 + spring;
    shifts[i - 1] += pull;
    diagonals[i] += seconds / 2 + spring - spring * spring / diagonals[i - 1];
    shifts[i] = spring / diagonals[i - 1] * shifts[i - 1] - pull;
  }
  for (std::size_t i = count; i-- > 0;) {
    shifts[i] = (shifts[i] + (i + 1 < count ? springs[i + 1] * shifts[i + 1] : Vec3{})) / diagonals[i];
  }
  for (std::size_t f = 0; f < frames; ++f) {
    const Vec3& shift = shifts[is_loop ? lap + f % lap : f];
    value(first_ + f, 1 + 2 * sole) = static_cast<float>(shift.x);
    value(first_ + f, 2 + 2 * sole) = static_cast<float>(shift.z);
  }
}

/// Each neighbour counts for the time that it stands for. The weights add up to 1.
std::vector<std::pair<std::size_t, double>> Timeline::around(std::size_t frame) const {
  constexpr std::size_t kMostEachWay = 64;
  const auto span_of = [&](std::size_t f) {
    return std::min(links_[f][0].seconds, kReach) + std::min(links_[f][1].seconds, kReach) + 1e-9;
  };
  std::vector<std::pair<std::size_t, double>> all{{frame, span_of(frame)}};
  for (const int way : {0, 1}) {
    Link link = links_[frame][way];
    for (std::size_t k = 0; link.frame != kNone && link.seconds < kReach && k < kMostEachWay; ++k) {
      all.emplace_back(link.frame, span_of(link.frame) * std::pow(1 - std::pow(link.seconds / kReach, 2), 2));
      link = {links_[link.frame][way].frame, link.seconds + links_[link.frame][way].seconds};
    }
  }
  double total = 0;
  for (const auto& [other, weight] : all) total += weight;
  for (auto& [other, weight] : all) weight /= total;
  return all;
}

Timeline::Window Timeline::window(std::size_t first, std::size_t count) const {
  Window window;
  std::vector<std::size_t>& frames = window.frames;
  frames.resize(count);
  std::iota(frames.begin(), frames.end(), first);
  std::map<std::size_t, std::size_t> others;
  // Each round of smoothing reaches one ring further. What is beyond the last is wrong too late to matter.
  for (std::size_t k = 0, ring = 0, ring_end = count; k < frames.size(); ++k) {
    if (k == ring_end) std::tie(ring, ring_end) = std::pair(ring + 1, frames.size());
    const bool is_rim = ring == kernels::contact::kSmoothedRounds;
    for (const auto& [frame, weight] : is_rim ? std::vector{std::pair(frames[k], 1.0)} : around(frames[k])) {
      const std::size_t place =
          frame - first < count ? frame - first : others.emplace(frame, frames.size()).first->second;
      if (place == frames.size()) frames.push_back(frame);
      window.neighbours.push_back({static_cast<Index>(place), static_cast<float>(weight)});
    }
    window.starts.push_back(static_cast<Index>(window.neighbours.size()));
    const std::span own = std::span(values_).subspan(frames[k] * cue_size_, cue_size_);
    window.values.insert(window.values.end(), own.begin(), own.end());
  }
  return window;
}

}  // namespace pliant::contact
