#include "checks/bench.hpp"
#include "checks/selftest.hpp"
#include "examples/drawings.hpp"

namespace pliant::checks {
namespace {

/// Over a creature's size.
constexpr double kAgreement = 1e-4;

Population lake_of(std::size_t count, const Execution& execution) {
  Population population(execution);
  stock_lake(population, std::array{examples::fish()}, Kit(), {.count = count, .seed = 1});
  return population;
}

std::vector<Vec3> positions_of(Population& population) {
  std::vector<Vec3> positions(population.vertex_count());
  population.read(positions);
  return positions;
}

/// A hundred steps and a part of one, with a new member, a new target and a loss on the way.
Animation swim(const Execution& execution) {
  Population population = lake_of(3, execution);
  population.advance(0.25);
  population.set_target(
      population.add(Creature(examples::fish(), Kit(built_in_parts(BuiltInKit::kDragon))), {.turn = 1}),
      {-2, 1, 1});
  population.advance(0.25);
  population.set_target(0, {3, 0, 0});
  population.remove(1);
  population.advance(0.337);
  Animation result;
  result.add_frame(positions_of(population));
  return result;
}

double device_buffer_error(const Execution& execution) {
  Population population = lake_of(2, execution);
  const DevicePoints result(positions_of(population), execution);
  population.advance(0.5);
  population.read({result.data(), 1, population.vertex_count()}, nullptr);
  return relative_distance(result.read(), positions_of(population), 1);
}

/// A frame is a sixtieth of a second for the whole lake, read as floats.
Timer time_lake(const Mesh& /*mesh*/, const BenchSettings& settings) {
  return [settings](const Trial& trial) {
    const Execution& execution = trial.execution;
    if (execution.backend == Backend::kReference && settings.creatures > 5000) return Timing{};
    Population population = lake_of(settings.creatures, execution);
    std::vector<float> positions(3 * population.vertex_count());
    const std::size_t frames = trial.frames.value_or(population.backend() == Backend::kReference ? 1 : 30);
    const auto seconds = [&](const auto& read) {
      read();
      return fastest(trial.repeats, [&] {
        for (std::size_t f = 0; f < frames; ++f) {
          population.advance(1.0 / 60);
          read();
        }
      });
    };
    Timing timing{.frames = frames,
                  .seconds = seconds([&] { population.read(positions); }),
                  .error = relative_distance(swim(execution).positions(),
                                             swim({.backend = Backend::kReference}).positions(), 1),
                  .work = {.bytes = static_cast<double>(positions.size() * sizeof(float))}};
    if (execution.backend != Backend::kCuda) return timing;
    const DevicePoints result(population.vertex_count(), execution);
    timing.resident_seconds =
        seconds([&] { population.read({result.data(), 1, population.vertex_count()}, nullptr); });
    timing.error = std::max(timing.error, device_buffer_error(execution));
    return timing;
  };
}

/// A frame is one creature, built from its stroke. That is the host's work, so only the CPU is timed.
Timer time_building(const Mesh& /*mesh*/, const BenchSettings& /*settings*/) {
  return [kit = Kit(), drawing = examples::fish()](const Trial& trial) {
    if (trial.execution.backend != Backend::kCpu) return Timing{};
    return Timing{.frames = 1,
                  .seconds = fastest(trial.repeats, [&] { std::ignore = Creature(drawing, kit).mesh(); })};
  };
}

}  // namespace

std::vector<Check> creature_checks() {
  return {against_reference("a changing lake", kAgreement, 1, swim),
          {"a lake in a device buffer", 1e-6, device_buffer_error, true, true}};
}

std::vector<BenchJob> creature_jobs() {
  return {
      {.name = "lake", .prepare = time_lake, .size = &BenchSettings::creatures, .smallest = 200},
      {.name = "new-creature", .prepare = time_building, .size = &BenchSettings::creatures, .smallest = 0}};
}

}  // namespace pliant::checks
