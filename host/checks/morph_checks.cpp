#include <algorithm>
#include <cmath>

#include "checks/bench.hpp"
#include "checks/selftest.hpp"
#include "examples/lattices.hpp"
#include "examples/shapes.hpp"
#include "pliant/morph.hpp"

namespace pliant::checks {
namespace {

constexpr Execution kReference{.backend = Backend::kReference};
/// Two backends may settle in different matchings once one swap has been rounded differently.
constexpr double kDistanceAgreement = 5e-3;

/// Points on a line are best matched in order, and a swap mends any two that are not.
double sorting_error(const Execution& execution) {
  std::vector<Vec3> a = examples::scattered(45, {}, {1, 0, 0}, 1);
  std::vector<Vec3> b = examples::scattered(45, {}, {1, 0, 0}, 2);
  const double found = match_points(a, b, {.power = 2}, execution).distance;
  for (std::vector<Vec3>* set : {&a, &b}) {
    std::sort(set->begin(), set->end(), [](const Vec3& p, const Vec3& q) { return p.x < q.x; });
  }
  double least = 0;
  for (std::size_t i = 0; i < a.size(); ++i) least += dot(a[i] - b[i], a[i] - b[i]);
  return std::abs(found / least - 1);
}

double batch_error(const Execution& execution) {
  const std::vector<Vec3> a = facet_centroids(examples::lumpy_torus(300));
  const std::vector<Vec3> b = examples::scattered(259, {-1, -1, 0}, {1, 1, 1}, 3);
  const std::array pairs{PointPair{a, b}, PointPair{std::span(a).first(1), std::span(b).first(33)}};
  const std::vector<Matching> found = match_points(pairs, {}, execution);
  const std::vector<Matching> expected = match_points(pairs, {}, kReference);
  return std::abs(found[0].distance / expected[0].distance - 1) +
         std::abs(found[1].distance / expected[1].distance - 1);
}

Mesh posed(Mesh mesh) {
  const Animation pose = examples::wobble(mesh, 3);
  mesh.positions.assign(pose.frame(2).begin(), pose.frame(2).end());
  return mesh;
}

/// One matching counts as a frame.
Timer time_matching(const Mesh& mesh, const BenchSettings& /*settings*/) {
  return [a = facet_centroids(mesh), b = facet_centroids(posed(mesh))](const Trial& trial) {
    const Execution& execution = trial.execution;
    // The reference tries every pair. So the check is on a sample, and a large mesh is not timed there.
    const auto sample = [](std::span<const Vec3> all) {
      std::vector<Vec3> some(std::min<std::size_t>(all.size(), 2000));
      for (std::size_t i = 0; i < some.size(); ++i) some[i] = all[i * all.size() / some.size()];
      return some;
    };
    const auto distance = [&](const Execution& e) {
      return match_points(sample(a), sample(b), {1, true}, e).distance;
    };
    if (execution.backend == Backend::kReference && a.size() > 10'000) return Timing{};
    const std::vector<PointPair> pairs(trial.frames.value_or(1), {a, b});
    return Timing{.frames = pairs.size(),
                  .seconds = fastest(trial.repeats, [&] { match_points(pairs, {1, true}, execution); }),
                  .error = std::abs(distance(execution) / distance(kReference) - 1)};
  };
}

}  // namespace

std::vector<Check> morph_checks() {
  const Mesh torus = examples::lumpy_torus(100);
  return {{"matching on a line", 1e-4, sorting_error, false},
          {"matching a batch", kDistanceAgreement, batch_error},
          against_reference("surface morph", 1e-4, diagonal(torus.positions),
                            [morph = Morph::surface(torus, posed(torus))](const Execution& e) {
                              return morph.frames(4, e);
                            })};
}

std::vector<BenchJob> morph_jobs() { return {{"matching", time_matching, kDistanceAgreement}}; }

}  // namespace pliant::checks
