#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>
#include <optional>

#include "checks/bench.hpp"
#include "checks/selftest.hpp"
#include "examples/drawings.hpp"
#include "examples/lattices.hpp"
#include "examples/shapes.hpp"
#include "mesh/bounds.hpp"

namespace pliant::checks {
namespace {

/// One frame, with no time to swim before it.
constexpr std::array kNow{0.0};

/// Over a creature's size.
constexpr double kAgreement = 1e-4;
constexpr Execution kReference{.backend = Backend::kReference};

Population lake_of(std::size_t count, const Execution& execution) {
  Population population(execution);
  stock_lake(population, std::array{examples::fish()}, Kit(), {.count = count, .seed = 1});
  return population;
}

std::vector<Vec3> positions_of(Population& population) {
  std::vector<Vec3> positions(population.vertex_count());
  population.apply(kNow, frame_of(positions));
  return positions;
}

/// A hundred steps and a part of one, or a fifth of that, with a new member, a new target and a loss on the
/// way.
Animation swim(const Execution& execution, Form form) {
  const double share = form == Form::kShort ? 0.2 : 1;
  Population population = lake_of(3, execution);
  population.advance(0.25 * share);
  population.set_target(
      population.add(Creature(examples::fish(), Kit(built_in_parts(BuiltInKit::kDragon))), {.turn = 1}),
      {-2, 1, 1});
  population.advance(0.25 * share);
  population.set_target(0, {3, 0, 0});
  population.remove(1);
  population.advance(0.337 * share);
  Animation result;
  result.add_frame(positions_of(population));
  return result;
}

/// Some that start almost in one place.
Animation make_room(const Execution& execution, Form form) {
  Population population(execution);
  const Creature fish(examples::fish());
  for (const Vec3& place : examples::scattered(5, {-0.3, -0.3, -0.3}, {0.3, 0.3, 0.3}, 1)) {
    population.set_target(population.add(fish, {.position = place, .size = 1 + place.x}), {3, 0, 0});
  }
  population.set_avoidance(true);
  population.advance(form == Form::kShort ? 0.06 : 0.5);
  Animation result;
  result.add_frame(positions_of(population));
  return result;
}

double device_buffer_error(const Execution& execution) {
  Population population = lake_of(2, execution);
  const DevicePoints result(positions_of(population), execution);
  population.advance(0.5);
  population.apply(kNow, result.frames(population.vertex_count()));
  return relative_distance(result.read(), positions_of(population), 1);
}

/// Some of a lake's creatures, swimming on the reference. No creature's motion depends on another's.
class LakeSample {
 public:
  explicit LakeSample(std::size_t count) : population_(lake_of(count, kReference)) {
    // A creature's vertices follow those of all before it, whose number shows as they are removed.
    Population ruler = lake_of(count, kReference);
    const std::size_t total = ruler.vertex_count();
    const std::vector<std::size_t> kept = spread(count, kCheckedCreatures);
    const std::vector<Population::Id> ids = ruler.ids();
    for (std::size_t c = 0; c < count; ++c) {
      const std::size_t first = total - ruler.vertex_count();
      ruler.remove(ids[c]);
      if (std::ranges::binary_search(kept, c)) {
        ranges_.push_back({first, total - ruler.vertex_count() - first});
      } else {
        population_.remove(ids[c]);
      }
    }
  }

  void advance(double seconds) { population_.advance(seconds); }

  /// `read(first, count)` gives points of the whole lake.
  double error(const auto& read) {
    std::vector<Vec3> found;
    for (const auto [first, count] : ranges_) {
      std::ranges::copy(read(first, count), std::back_inserter(found));
    }
    return relative_distance(found, positions_of(population_), 1);
  }

 private:
  static constexpr std::size_t kCheckedCreatures = 32;
  struct Range {
    std::size_t first;
    std::size_t count;
  };

  Population population_;
  std::vector<Range> ranges_;
};

/// A frame is a sixtieth of a second for the whole lake, read as floats.
Timer time_lake(const Mesh& /*mesh*/, const BenchSettings& settings) {
  return [count = settings.creatures](const Trial& trial) {
    constexpr double kFrameSeconds = 1.0 / 60;
    const Execution& execution = trial.execution;
    const bool reference = execution.backend == Backend::kReference;
    if (reference && count > 5000) return Timing{};
    Population population = lake_of(count, execution);
    std::vector<float> positions(3 * population.vertex_count());
    const std::size_t frames = trial.frames.value_or(reference ? 1 : 30);
    const auto seconds = [&](const auto& read) {
      read();
      return fastest(trial.repeats, [&] {
        for (std::size_t f = 0; f < frames; ++f) {
          population.advance(kFrameSeconds);
          read();
        }
      });
    };
    Timing timing{.frames = frames,
                  .seconds = seconds([&] { population.apply(kNow, frame_of(positions)); }),
                  .work = {.bytes = static_cast<double>(positions.size() * sizeof(float))}};
    if (reference) return timing;

    const double played = kFrameSeconds * static_cast<double>(frames) * trial.repeats;
    LakeSample sample(count);
    sample.advance(played);
    timing.error = sample.error([&](std::size_t first, std::size_t points) {
      return widened(std::span(positions).subspan(3 * first, 3 * points));
    });
    if (execution.backend != Backend::kCuda) return timing;

    const DevicePoints result(population.vertex_count(), execution);
    timing.resident_seconds =
        seconds([&] { population.apply(kNow, result.frames(population.vertex_count())); });
    sample.advance(played);
    timing.error = std::max(*timing.error, sample.error([&](std::size_t first, std::size_t points) {
      return result.read(first, points);
    }));
    return timing;
  };
}

/// Whether each point of the stroke has a vertex near it, seen from the side. A creature lies about the
/// origin, with a longest side of 1.
bool follows(const Mesh& mesh, std::span<const Vec3> stroke) {
  constexpr double kNear = 0.05;
  Bounds box;
  box.add(stroke);
  return std::ranges::all_of(stroke, [&](const Vec3& drawn) {
    const Vec3 p = (drawn - box.centre()) / std::max(box.size().x, box.size().y);
    return std::ranges::any_of(mesh.positions,
                               [&](const Vec3& v) { return std::hypot(v.x - p.x, v.y - p.y) < kNear; });
  });
}

/// A frame is one creature, built from its stroke. That is the host's work, so only the CPU is timed. The
/// mesh has to follow the stroke, and to be what the reference's deformation makes of the parts at rest.
Timer time_building(const Mesh& /*mesh*/, const BenchSettings& /*settings*/) {
  return [kit = Kit(), drawing = examples::fish()](const Trial& trial) {
    if (trial.execution.backend != Backend::kCpu) return Timing{};
    std::optional<Creature> creature;
    Mesh mesh;
    const double seconds = fastest(trial.repeats, [&] { mesh = creature.emplace(drawing, kit).mesh(); });
    Population still(kReference);
    still.add(creature.value(), {.part_motion = 0});
    return Timing{.frames = 1,
                  .seconds = seconds,
                  .error = follows(mesh, drawing.strokes[0])
                               ? relative_distance(mesh.positions, positions_of(still), 1)
                               : std::numeric_limits<double>::infinity()};
  };
}

}  // namespace

std::vector<Check> creature_checks(Form form) {
  return {against_reference("a changing lake", kAgreement, 1,
                            [form](const Execution& e) { return swim(e, form); }),
          against_reference("creatures that make room", kAgreement, 1,
                            [form](const Execution& e) { return make_room(e, form); }),
          {"a lake in a device buffer", 1e-6, device_buffer_error, true, true}};
}

std::vector<BenchJob> creature_jobs() {
  return {
      {.name = "lake", .prepare = time_lake, .size = &BenchSettings::creatures, .smallest = 200},
      {.name = "new-creature", .prepare = time_building, .size = &BenchSettings::creatures, .smallest = 0}};
}

}  // namespace pliant::checks
