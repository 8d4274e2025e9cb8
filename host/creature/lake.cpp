// Stocks a lake with variations on some drawings.

#include <algorithm>
#include <cmath>
#include <random>

#include "core/fail.hpp"
#include "cpu/threads.hpp"
#include "creature/anatomy.hpp"

namespace pliant {
namespace {

/// Beyond this many, creatures differ in size, speed and path, but share their shapes.
constexpr std::size_t kMostSpecies = 128;
constexpr int kPathPoints = 8;

/// The standard library's distributions differ between its makers, and a seed must not.
class Random {
 public:
  explicit Random(std::uint32_t seed) : engine_(seed) {}

  double between(double low, double high) {
    return std::lerp(low, high, static_cast<double>(engine_()) / std::mt19937::max());
  }
  Vec3 within(const Vec3& half) {
    return {between(-half.x, half.x), between(-half.y, half.y), between(-half.z, half.z)};
  }

 private:
  std::mt19937 engine_;
};

struct Variation {
  /// Of the outline's width, its taper and its bow.
  Vec3 outline;
  double thickness = 1;
};

/// The creature made slimmer or fatter, tapered and bowed. Its head stays at the same end.
Creature varied(const Creature& model, const Kit& kit, CreatureOptions options, const Variation& variation) {
  const Vec3 forward = model.forward();
  const Vec3 up{-forward.y, forward.x, 0};
  const Vec3& change = variation.outline;
  Drawing::Line outline;
  for (const Vec3& p : model.outline()) {
    const double along = dot(p, forward);
    outline.push_back(along * forward +
                      (dot(p, up) * std::exp(change.x + change.y * along) + change.z * along * along) * up);
  }
  options.thickness = std::clamp(options.thickness * variation.thickness, 0.01, 10.0);
  options.head = forward;
  return Creature({.shapes = {outline}}, kit, options);
}

}  // namespace

Notes stock_lake(Population& population, std::span<const Drawing> drawings, const Kit& kit,
                 const LakeOptions& options) {
  if (options.count > kMaxCreatures - population.size()) {
    fail("{} creatures are past the limit of {}", options.count, kMaxCreatures);
  }
  if (drawings.empty()) fail("a lake needs a drawing");
  const std::size_t wanted = std::min(options.count, kMostSpecies);
  Notes notes;
  std::vector<Creature> species;
  const auto colored = [&](std::size_t shape) {
    CreatureOptions own = options.creature;
    // Counted on from those that swim already.
    if (options.vary_colors) own.hue += creature::hue_of_shape(population.size() + shape);
    return own;
  };
  for (const Drawing& drawing : drawings) {
    try {
      if (species.size() == wanted) break;
      species.emplace_back(drawing, kit, colored(species.size()));
      notes.insert(notes.end(), drawing.notes.begin(), drawing.notes.end());
    } catch (const InputError& error) {
      if (species.empty() && &drawing == &drawings.back()) throw;
      notes.emplace_back(fmt::format("{}; it is left out", error.what()));
    }
  }
  Random random(options.seed);
  const std::size_t models = species.size();
  std::vector<Variation> variations(wanted - models);
  for (Variation& variation : variations) {
    variation = {random.within({0.3, 0.5, 0.35}), random.between(0.75, 1.25)};
  }
  while (species.size() < wanted) species.push_back(species[0]);
  kernels::cpu::in_parallel(variations.size(), [&](std::size_t v) {
    species[models + v] = varied(species[v % models], kit, colored(models + v), variations[v]);
  });

  std::size_t vertices = population.vertex_count();
  for (std::size_t c = 0; c < options.count; ++c) vertices += species[c % species.size()].vertex_count();
  if (options.most_vertices && vertices > *options.most_vertices) {
    fail("the lake has {} vertices, past the limit of {} for a file", vertices, *options.most_vertices);
  }

  const Vec3 shore =
      options.swimmer.size * (0.4 + 0.9 * std::cbrt(static_cast<double>(options.count))) * Vec3{1, 0.5, 0.6};
  for (std::size_t c = 0; c < options.count; ++c) {
    Swimmer swimmer = options.swimmer;
    swimmer.position += random.within(shore);
    swimmer.turn = random.between(-0.6, 0.6) + (c % 2 == 0 ? 0 : 180 * kDegree);
    swimmer.size *= random.between(0.6, 1.3);
    swimmer.speed *= random.between(0.7, 1.3);
    swimmer.phase = random.between(0, 1);
    std::array<Vec3, kPathPoints> path{};
    for (Vec3& point : path) point = options.swimmer.position + random.within(1.3 * shore);
    population.set_path(population.add(species[c % species.size()], swimmer), path, true);
  }
  if (options.avoid) population.set_avoidance(true);
  if (options.vary_colors && species[0].mesh().colors.empty()) {
    notes.emplace_back("the kit has no vertex colours to vary");
  }
  return notes;
}

}  // namespace pliant
