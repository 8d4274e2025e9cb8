#include "formats/fbx/curve.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace pliant::io::fbx {
namespace {

// A key's flags. They say how the curve leaves it.
constexpr std::uint32_t kStepKey = 0x2;
constexpr std::uint32_t kCubicKey = 0x8;
/// With `kStepKey`: the step comes first, and the next key's value holds.
constexpr std::uint32_t kStepAtOnce = 0x100;
constexpr std::uint32_t kTensionSlopes = 0x200;
constexpr std::uint32_t kStoredSlopes = 0x400;
constexpr std::uint32_t kFlatBesideEqual = 0x1000;
constexpr std::uint32_t kSlopeIgnoresSpacing = 0x2000;
constexpr std::uint32_t kNoOvershoot = 0x4000;
constexpr std::uint32_t kOutReach = 0x1000000;
constexpr std::uint32_t kNextInReach = 0x2000000;

/// The low 32 bits of a whole number.
std::uint32_t bits_of(double number) {
  return static_cast<std::uint32_t>(static_cast<std::int64_t>(std::abs(number) < 1e18 ? number : 0));
}

double bezier_at(double a, double b, double c, double d, double t) {
  const double s = 1 - t;
  return s * s * s * a + 3 * s * t * (s * b + t * c) + t * t * t * d;
}

/// Where a segment whose handles have these reaches has gone `share` of its time.
double bezier_parameter(double out_reach, double in_reach, double share) {
  if (out_reach == 1.0 / 3 && in_reach == 1.0 / 3) return share;
  double low = 0;
  double high = 1;
  for (int step = 0; step < 40; ++step) {
    const double middle = (low + high) / 2;
    (bezier_at(0, out_reach, 1 - in_reach, 1, middle) < share ? low : high) = middle;
  }
  return low;
}

/// The mean of two chords' slopes, moved `bias` per cent of the way to the one ahead, or if that is negative
/// to the one behind. MotionBuilder stores a key's velocity as a weight and such a bias, often of thousands.
double biased_slope(double behind, double ahead, double bias) {
  // Past five times the way, a term that grows as a square joins in. It also tilts a key on a straight line.
  constexpr double kLinearUpTo = 5;
  constexpr double kSquareSlope = 40;
  constexpr double kSameSlope = 1e-5;
  const double times = bias / 100;
  const double lean = (ahead - behind) / 2;
  const double excess = std::max(0.0, std::abs(times) - kLinearUpTo);
  return behind + lean + times * lean +
         std::copysign(kSquareSlope * excess * excess, std::abs(lean) > kSameSlope ? times * lean : times);
}

}  // namespace

Curve::Curve(const Document& document, const Object& object) {
  const File& file = document.file();
  const Records records = object.record.children();
  const std::vector<double> times = records.find("KeyTime").finite_numbers();
  const std::vector<double> values = records.find("KeyValueFloat").finite_numbers();
  if (times.size() != values.size()) {
    file.error("an animation curve has {} and {}", counted(times.size(), "time"),
               counted(values.size(), "value"));
  }
  if (!std::ranges::is_sorted(times)) file.error("an animation curve's keys are not in order of time");
  file.spend(5 * times.size());
  keys_.resize(times.size());
  for (std::size_t k = 0; k < keys_.size(); ++k) {
    keys_[k] = {times[k] / document.ticks_per_second(), values[k]};
  }
  shape_keys(records, file);

  const auto beyond = [&](std::string_view name) {
    const Records settings = records.find(name).children();
    const Value mode = settings.find("Type").value();
    return Beyond{static_cast<char>(mode.integer.value_or(mode.text.empty() ? 'C' : mode.text[0])),
                  static_cast<double>(settings.find("Repetition").value().integer.value_or(-1))};
  };
  before_ = beyond("Pre-Extrapolation");
  after_ = beyond("Post-Extrapolation");
}

/// Runs of keys share their flags and their shape.
void Curve::shape_keys(const Records& records, const File& file) {
  const std::vector<double> runs = records.find("KeyAttrRefCount").finite_numbers();
  const std::vector<double> flags = records.find("KeyAttrFlags").finite_numbers();
  const std::vector<double> shapes = records.find("KeyAttrDataFloat").numbers();
  if (flags.size() != runs.size() || shapes.size() != 4 * runs.size()) {
    file.error("the arrays that give an animation curve's interpolation differ in length");
  }
  // Text has had the floats' bits as integers since FBX 2012.
  const bool as_bits = !file.is_binary() && file.version() >= 7200;
  std::size_t k = 0;
  for (std::size_t run = 0; run < runs.size(); ++run) {
    Shape shape{};
    for (std::size_t i = 0; i < shape.size(); ++i) {
      const double stored = shapes[4 * run + i];
      shape[i] = as_bits ? std::bit_cast<float>(bits_of(stored))
                         : static_cast<float>(std::clamp(stored, -1e38, 1e38));
    }
    for (std::uint32_t left = bits_of(runs[run]); left > 0 && k < keys_.size(); --left, ++k) {
      keys_[k].flags = bits_of(flags[run]);
      shape_key(k, shape);
    }
  }
  if (k < keys_.size()) file.error("an animation curve has keys without their interpolation");
}

/// The slope from key k to the next; 0 where there is none.
double Curve::chord(std::size_t k) const {
  if (k >= keys_.size() - 1 || keys_[k + 1].time == keys_[k].time) return 0;
  return (keys_[k + 1].value - keys_[k].value) / (keys_[k + 1].time - keys_[k].time);
}

/// Sets the handle out of key k and the one into the next. Slopes that follow from a rule are not stored.
void Curve::shape_key(std::size_t k, const Shape& shape) {
  Key& key = keys_[k];
  Handle unused;
  Handle& next = k + 1 < keys_.size() ? keys_[k + 1].in : unused;
  if ((key.flags & kStepKey) != 0) return;
  if ((key.flags & kCubicKey) == 0) {
    key.out.slope = next.slope = chord(k);
    return;
  }
  if ((key.flags & kTensionSlopes) != 0) {
    // Kochanek and Bartels' tension, continuity and bias.
    const double size = (1.0 - shape[0]) * (k == 0 || k + 1 == keys_.size() ? 1 : 0.5);
    const double behind = size * (1.0 + shape[2]) * chord(k - 1);
    const double ahead = size * (1.0 - shape[2]) * chord(k);
    key.in.slope = (1.0 - shape[1]) * behind + (1.0 + shape[1]) * ahead;
    key.out.slope = (1.0 + shape[1]) * behind + (1.0 - shape[1]) * ahead;
    return;
  }
  // Two reaches, in ten-thousandths, share a float's bits.
  const auto reaches = std::bit_cast<std::uint32_t>(shape[2]);
  if ((key.flags & kOutReach) != 0) key.out.reach = 1e-4 * (reaches & 0xFFFFU);
  if ((key.flags & kNextInReach) != 0) next.reach = 1e-4 * (reaches >> 16U);
  key.out.slope = shape[0];
  next.slope = shape[1];
  if ((key.flags & kStoredSlopes) != 0) return;
  key.in.slope = automatic_slope(k, -key.in.slope);
  key.out.slope = automatic_slope(k, key.out.slope);
}

double Curve::automatic_slope(std::size_t k, double bias) const {
  const Key& key = keys_[k];
  const double since = k > 0 ? key.time - keys_[k - 1].time : 0;
  const double until = k + 1 < keys_.size() ? keys_[k + 1].time - key.time : 0;
  const double behind = chord(k - 1);
  const double ahead = chord(k);
  const bool is_end = since == 0 || until == 0;
  const bool is_beside_equal = (since > 0 && behind == 0) || (until > 0 && ahead == 0);
  if (since + until == 0 || ((key.flags & kFlatBesideEqual) != 0 && is_beside_equal)) return 0;
  double slope = (since * behind + until * ahead) / (since + until);
  if ((key.flags & kSlopeIgnoresSpacing) == 0) {
    slope = is_end ? biased_slope(slope, slope, bias) : biased_slope(behind, ahead, bias);
  }
  if ((key.flags & kNoOvershoot) == 0) return slope;
  if (slope * behind <= 0 || slope * ahead <= 0) return 0;
  return std::copysign(
      std::min({std::abs(slope), std::abs(behind) / key.in.reach, std::abs(ahead) / key.out.reach}), slope);
}

bool Curve::changes() const {
  return std::ranges::any_of(keys_, [&](const Key& key) { return key.value != keys_[0].value; });
}

std::vector<double> Curve::key_times() const {
  std::vector<double> times(keys_.size());
  std::ranges::transform(keys_, times.begin(), &Key::time);
  return times;
}

bool Curve::is_stepped() const {
  return keys_.empty() || std::all_of(keys_.begin(), keys_.end() - 1,
                                      [](const Key& key) { return (key.flags & kStepKey) != 0; });
}

double Curve::at(double time) const {
  return time < first_key() || time > last_key() ? outside(time) : within(time);
}

double Curve::within(double time) const {
  // Ticks and frames round differently, and a frame that is meant to be on a step has to get it.
  constexpr double kSameTime = 1e-6;
  const auto next = std::ranges::upper_bound(keys_, time + kSameTime, {}, &Key::time);
  if (next == keys_.begin()) return next->value;
  const Key& key = next[-1];
  if (next == keys_.end() || time <= key.time + kSameTime) return key.value;
  if ((key.flags & kStepKey) != 0) return (key.flags & kStepAtOnce) != 0 ? next->value : key.value;
  const double span = next->time - key.time;
  const double share = (time - key.time) / span;
  if ((key.flags & kCubicKey) == 0) return std::lerp(key.value, next->value, share);
  return bezier_at(key.value, key.value + key.out.reach * span * key.out.slope,
                   next->value - next->in.reach * span * next->in.slope, next->value,
                   bezier_parameter(key.out.reach, next->in.reach, share));
}

/// The modes are K, to keep the slope; R, to repeat; M, to mirror; and A, to repeat and add up. Any other
/// holds.
double Curve::outside(double time) const {
  const bool early = time < first_key();
  const auto& [mode, repeats] = early ? before_ : after_;
  const Key& near = early ? keys_.front() : keys_.back();
  const Key& far = early ? keys_.back() : keys_.front();
  if (mode == 'K') return near.value + (time - near.time) * (early ? near.out : near.in).slope;
  if ((mode != 'R' && mode != 'M' && mode != 'A') || repeats == 0 || near.time == far.time) return near.value;
  double cycles = (time - near.time) / (near.time - far.time);
  if (repeats > 0) cycles = std::min(cycles, repeats);
  const double done = std::ceil(cycles) - 1;
  const bool backwards = mode == 'M' && std::fmod(done, 2) == 0;
  const double value =
      within(std::lerp(far.time, near.time, backwards ? 1 - (cycles - done) : cycles - done));
  return mode == 'A' ? value + (done + 1) * (near.value - far.value) : value;
}

}  // namespace pliant::io::fbx
