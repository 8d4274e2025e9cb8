#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>

#include "checks/bench.hpp"
#include "checks/selftest.hpp"
#include "device/backend.hpp"
#include "device/frames.hpp"
#include "examples/lattices.hpp"
#include "examples/shapes.hpp"
#include "morph/normalize.hpp"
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

/// Each point of a ring holds the goal behind it, while the one ahead is nearer. No swap of two helps, so a
/// sweep has to turn them all at once.
double ring_error(const Execution& execution) {
  constexpr Index kCount = 41;
  const auto at = [](double place) {
    return Vec3{std::cos(360 * kDegree * place / kCount), std::sin(360 * kDegree * place / kCount), 0};
  };
  std::vector<Vec3> points;
  std::vector<Vec3> goals;
  std::vector<Index> held;
  kernels::Cover cover;
  for (Index i = 0; i < kCount; ++i) {
    points.push_back(at(i));
    goals.push_back(at(i + 0.3));
    held.push_back((i + kCount - 1) % kCount);
    cover.members.push_back(i);
  }
  std::vector<double> prices(kCount);
  const std::array problems{kernels::SwapProblem{points, goals, held, prices}};
  const std::unique_ptr<kernels::MatchEngine> engine = Device(execution).match_engine();
  engine->load(problems, false);
  const int swaps = engine->pass({}, std::array{1})[0];
  const kernels::Progress progress = engine->sweep(std::array{std::vector(1, cover)})[0];
  engine->store();
  if (swaps != 0 || held != cover.members) return std::numeric_limits<double>::infinity();
  return std::abs(progress.after / (kCount * norm(at(0.3) - at(0))) - 1);
}

double batch_error(const Execution& execution, Form form) {
  const std::vector<Vec3> a = facet_centroids(examples::lumpy_torus(form == Form::kShort ? 150 : 300));
  const std::vector<Vec3> b = examples::scattered(259, {-1, -1, 0}, {1, 1, 1}, 3);
  const std::array pairs{PointPair{a, b}, PointPair{std::span(a).first(1), std::span(b).first(33)}};
  const std::vector<Matching> found = match_points(pairs, {}, execution);
  const std::vector<Matching> expected = match_points(pairs, {}, kReference);
  return std::abs(found[0].distance / expected[0].distance - 1) +
         std::abs(found[1].distance / expected[1].distance - 1);
}

/// What scenes and facet morphs do between lattices: tasks of awkward sizes, with and without a second set.
Animation blends(const Execution& execution) {
  const Device device(execution);
  FrameBuffer stored(device.place(), execution.device);
  const kernels::PointsIn points = kernels::points_of(
      ConstFrameView(stored.assign(frame_of(examples::scattered(2100, {-1, -1, -1}, {1, 1, 1}, 4)))));
  const Affine turn{rotation_about({1, 2, 3}, 1), {4, 5, 6}};
  const std::array tasks{
      kernels::BlendTask{2049, points, turn, points.from(51), turn * turn, 0.3, points.from(3), {0.5, true}},
      kernels::BlendTask{1, points.from(7), turn}, kernels::BlendTask{33, points, {}, points, turn, 1}};
  Animation result(2049 + 1 + 33, 1);
  device.blend_engine()->run(tasks, kernels::points_of(result.view()), nullptr);
  return result;
}

Mesh posed(Mesh mesh) {
  const Animation pose = examples::wobble(mesh, 3);
  mesh.positions.assign(pose.frame(2).begin(), pose.frame(2).end());
  return mesh;
}

/// Two sets of the same size, normalised as the matching does it.
struct PointSets {
  PointSets(const Mesh& first, const Mesh& second) : a(facet_centroids(first)), b(facet_centroids(second)) {
    morph::normalize(a);
    morph::normalize(b);
  }

  /// Holds a matching to its definition, at any size: it is one to one, it has the distance that it states,
  /// and swaps no longer shorten it. The last is the share of a sample's distance that each member's best
  /// swap with any other facet would save.
  [[nodiscard]] double error(const Matching& found) const {
    constexpr std::size_t kCheckedFacets = 512;
    std::vector<Index> sorted = found.main;
    std::ranges::sort(sorted);
    if (sorted.size() != b.size() || sorted.back() >= a.size() ||
        std::ranges::adjacent_find(sorted) != sorted.end()) {
      return std::numeric_limits<double>::infinity();
    }
    std::vector<double> lengths(b.size());
    for (std::size_t i = 0; i < b.size(); ++i) lengths[i] = norm(a[found.main[i]] - b[i]);
    double sampled = 0;
    double saved = 0;
    for (const std::size_t i : spread(b.size(), kCheckedFacets)) {
      double best = 0;
      for (std::size_t k = 0; k < b.size(); ++k) {
        best = std::max(
            best, lengths[i] + lengths[k] - norm(a[found.main[i]] - b[k]) - norm(a[found.main[k]] - b[i]));
      }
      sampled += lengths[i];
      saved += best;
    }
    // A small matching ends with passes over all pairs until none swaps, so it is held to rounding.
    constexpr double kRounding = 1e-5;
    const double strictness = b.size() < 1000 ? kDistanceAgreement / kRounding : 1;
    return std::max(strictness * saved / sampled,
                    std::abs(std::reduce(lengths.begin(), lengths.end()) / found.distance - 1));
  }

  std::vector<Vec3> a;
  std::vector<Vec3> b;
};

/// One matching counts as a frame.
Timer time_matching(const Mesh& mesh, const BenchSettings& /*settings*/) {
  static constexpr MatchOptions kOptions{.power = 1, .normalize = true};
  const PointSets sets(mesh, posed(mesh));
  // The reference is slow, so it runs only on a small mesh.
  std::optional<double> expected;
  if (sets.a.size() <= 4000) expected = match_points(sets.a, sets.b, kOptions, kReference).distance;
  return [sets, expected](const Trial& trial) {
    if (trial.execution.backend == Backend::kReference && sets.a.size() > 10'000) return Timing{};
    const std::vector<PointPair> pairs(trial.frames.value_or(1), {sets.a, sets.b});
    std::vector<Matching> found;
    const double seconds =
        fastest(trial.repeats, [&] { found = match_points(pairs, kOptions, trial.execution); });
    double error = 0;
    for (const std::size_t f : spread(found.size(), kCheckedFrames)) {
      error =
          std::max({error, sets.error(found[f]), expected ? std::abs(found[f].distance / *expected - 1) : 0});
    }
    return Timing{.frames = pairs.size(), .seconds = seconds, .error = error};
  };
}

}  // namespace

std::vector<Check> morph_checks(Form form) {
  const Mesh torus = examples::lumpy_torus(100);
  return {
      {"matching on a line", 1e-4, sorting_error, false},
      {"turning a ring", 1e-4, ring_error, false},
      {"matching a batch", kDistanceAgreement, [form](const Execution& e) { return batch_error(e, form); }},
      against_reference("placing and blending points", 1e-12, 1, blends),
      solving(against_reference(
          "surface morph", 1e-4, diagonal(torus.positions),
          [morph = Morph::surface(torus, posed(torus))](const Execution& e) { return morph.frames(4, e); }))};
}

std::vector<BenchJob> morph_jobs() { return {{"matching", time_matching, kDistanceAgreement}}; }

}  // namespace pliant::checks
