#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "scene/track_json.hpp"

namespace pliant::scene {
namespace {

using io::JsonView;
using Value = std::vector<double>;

constexpr double kLargest = 1e30;

Interpolation read_interpolation(const JsonView& json, Interpolation fallback) {
  if (!json.has("interpolation")) return fallback;
  return json["interpolation"].choice<Interpolation>({{"step", Interpolation::kStep},
                                                      {"linear", Interpolation::kLinear},
                                                      {"smooth", Interpolation::kSmooth}});
}

Track read_track(const JsonView& json, const std::function<Value(const JsonView&)>& read_value) {
  const auto bounded = [&](const JsonView& at) {
    const Value value = read_value(at);
    if (std::any_of(value.begin(), value.end(), [](double x) { return std::abs(x) > kLargest; })) {
      at.error("this is past the limit of {:g}", kLargest);
    }
    return value;
  };
  if (json.raw().is_array() && json.size() > 0 && json.at(0).raw().is_object()) {
    json.error(R"(keys go in an object: {{"keys": [...]}})");
  }
  if (!json.raw().is_object()) return {.values = {bounded(json)}};
  json.allow_only({"keys", "interpolation"});
  Track track{read_keys(json, "value"), {}};
  for (const JsonView& key : json.list("keys")) {
    if (track.values.emplace_back(bounded(key["value"])).size() != track.values[0].size()) {
      key["value"].error("a rotation's keys are all angles, or all quaternions");
    }
  }
  return track;
}

double inner(const Value& a, const Value& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

Value read_rotation(const JsonView& json) {
  Value value = json.numbers();
  if (value.size() == 3) return value;
  const double length = std::sqrt(inner(value, value));
  if (value.size() != 4 || std::abs(length - 1) > 0.05) {
    json.error("a rotation is three angles in degrees, or a unit quaternion [x, y, z, w]");
  }
  for (double& x : value) x /= length;
  return value;
}

}  // namespace

std::vector<Key> read_keys(const JsonView& json, const char* payload) {
  if (json["keys"].size() == 0) json["keys"].error("at least one key is needed");
  const Interpolation usual = read_interpolation(json, Interpolation::kLinear);
  std::vector<Key> keys;
  for (const JsonView& key : json.list("keys")) {
    key.allow_only({"time", "interpolation", payload});
    const double time = key["time"].number();
    if (std::abs(time) > 1e9) key["time"].error("this is past the limit of 1e9 seconds");
    if (!keys.empty() && time <= keys.back().time) {
      key["time"].error("{} does not come after {}; the keys' times must rise", time, keys.back().time);
    }
    keys.push_back({time, read_interpolation(key, usual)});
  }
  return keys;
}

Track read_number_track(const JsonView& json) {
  return read_track(json, [](const JsonView& value) { return Value{value.number()}; });
}

Motion read_motion(const JsonView& json) {
  Motion motion;
  if (json.has("translation")) {
    motion.translation =
        read_track(json["translation"], [](const JsonView& value) { return value.numbers(3); });
  }
  if (json.has("scale")) {
    motion.scale = read_track(json["scale"], [](const JsonView& value) {
      return value.raw().is_number() ? Value(3, value.number()) : value.numbers(3);
    });
  }
  if (json.has("rotation")) motion.rotation = read_track(json["rotation"], read_rotation);
  std::vector<Value>& turns = motion.rotation.values;
  for (std::size_t k = 1; k < turns.size() && turns[k].size() == 4; ++k) {
    if (inner(turns[k - 1], turns[k]) < 0) {
      std::transform(turns[k].begin(), turns[k].end(), turns[k].begin(), std::negate());
    }
  }
  return motion;
}

}  // namespace pliant::scene
