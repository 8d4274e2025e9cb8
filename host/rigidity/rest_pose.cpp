// Only whole slices of a limb are compared with the source. All round a slice, differences of shape cancel, so
// a belly or a muzzle is not taken for a pose.

#include "rigidity/rest_pose.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/cholesky.hpp"
#include "core/fail.hpp"
#include "core/similarity.hpp"
#include "core/sparse_builder.hpp"

namespace pliant::rigidity {
namespace {

double tune(const char* n, double v) { const char* e = getenv(n); return e ? atof(e) : v; }
constexpr int kSlices = 16;

/// Weighted sums over places on the target and their counterparts on the source.
struct Moments {
  double weight = 0;
  Vec3 target{};
  Vec3 source{};
  Mat3 products{{}, {}, {}};

  void add(const Moments& other, double share) {
    weight += share * other.weight;
    target += share * other.target;
    source += share * other.source;
    products = products + share * other.products;
  }

  /// From the target to the source.
  [[nodiscard]] Rotation turn() const {
    if (!(weight > 0)) return {};
    return Rotation::of(nearest_rotation(products + (-1 / weight) * outer(source, target)).value_or(Mat3{}));
  }
};

std::vector<Moments> moments_of_patches(const Model& model, const Patchwork& patches) {
  std::vector<Moments> all(patches.size());
  for (const auto& [t, patch, area] : patches.parts) {
    if (!model.driven(t)) continue;
    const Vec3 own = model.surface.corners(t).centre();
    for (const Match& match : model.matches_of(t)) {
      const Vec3 other = model.from_source(corners_of(model.source.rest, match.vertices).centre());
      all[patch].add({1, own, other, outer(other, own)}, area * match.share);
    }
  }
  return all;
}

Rotation between_turns(const Rotation& a, const Rotation& b, double share) {
  const double sign = a.inner(b) < 0 ? -1 : 1;
  return Rotation{(1 - share) * a.w + share * sign * b.w, (1 - share) * a.v + share * sign * b.v}.unit();
}

/// Finds the points that best have these edges, each drawn weakly to a goal.
class EdgeFit {
 public:
  explicit EdgeFit(std::size_t count) : rows_(count), sums_(count) {}

  void add_edge(Index from, Index to, const Vec3& edge) {
    rows_.add(from, -1);
    rows_.add(to, 1);
    rows_.end_row();
    sums_[from] -= edge;
    sums_[to] += edge;
  }
  void add_goal(Index point, const Vec3& goal, double weight) {
    rows_.add(point, std::sqrt(weight));
    rows_.end_row();
    sums_[point] += weight * goal;
  }

  std::vector<Vec3> solve() && {
    const kernels::SparseMatrix rows = std::move(rows_).finish();
    const kernels::SparseMatrix matrix = multiply(transpose(rows), rows);
    const std::vector<Index> order = elimination_order(matrix);
    std::vector<Vec3> values(order.size());
    for (std::size_t i = 0; i < order.size(); ++i) values[i] = sums_[order[i]];
    solve_in_place(factorize(permuted(matrix, order)), values);
    for (std::size_t i = 0; i < order.size(); ++i) sums_[order[i]] = values[i];
    return std::move(sums_);
  }

 private:
  SparseBuilder rows_;
  std::vector<Vec3> sums_;
};

}  // namespace

PoseDifference::PoseDifference(const Model& model, const Stance& stance)
    : model_(model), stance_(stance), turns_(stance.patches.size()) {
  const std::vector<Moments> moments = moments_of_patches(model, stance.patches);
  const std::vector<double>& along = stance.limbs.along;
  double area = 0;
  for (const Patchwork::Part& part : stance.patches.parts) area += part.area;
  for (const Limb& limb : stance.limbs.all) {
    // A slice has to be about as long as it is thick, to have a direction.
    const double length = norm(limb.end - limb.base) / 0.7;
    const double thickness = limb.area * area / (std::numbers::pi * length * length + 1e-30);
    const double window = std::max(tune("WIN", 0.08), tune("THICK", 0.5) * thickness);
    std::array<Rotation, kSlices + 1> slices;
    for (int s = 1; s <= kSlices; ++s) {
      Moments sum;
      for (const Index p : limb.patches) {
        const double middle = std::min(static_cast<double>(s) / kSlices, 1 - std::min(window, 0.5));
        sum.add(moments[p], std::exp(-0.5 * std::pow((along[p] - middle) / window, 2)));
      }
      slices[s] = sum.turn();
    }
    double degrees = 0;
    for (const Index p : limb.patches) {
      const int s = std::min(static_cast<int>(along[p] * kSlices), kSlices - 1);
      turns_[p] = between_turns(slices[s], slices[s + 1], along[p] * kSlices - s);
      const double cosine = std::clamp(dot(turns_[p](limb.direction()), limb.direction()), -1.0, 1.0);
      degrees += stance.patches.areas[p] / limb.area * std::acos(cosine) / kDegree;
    }
    degrees_.push_back(degrees);
    if (getenv("DBG")) { fmt::print(stderr, "limb ({:.2f} {:.2f} {:.2f}) window {:.2f} deg {:.0f}:", limb.end.x, limb.end.y, limb.end.z, window, degrees); for (auto& r : slices) fmt::print(stderr, " {:.0f}", 2 * std::acos(std::min(1.0, std::abs(r.w))) / kDegree); fmt::print(stderr, "\n"); }
  }
}

std::vector<Vec3> PoseDifference::move_patches() const {
  const Patchwork& patches = stance_.patches;
  EdgeFit fit(patches.size());
  for (Index p = 0; p < patches.size(); ++p) {
    fit.add_goal(p, patches.centres[p], stance_.limbs.limb_of[p] == kNoIndex ? 1e-2 : 1e-9);
    for (const Index q : patches.graph.columns_of(p)) {
      fit.add_edge(p, q, turns_[p](patches.centres[q] - patches.centres[p]));
    }
  }
  return std::move(fit).solve();
}

std::vector<Vec3> PoseDifference::undo(std::span<const Vec3> vertices) const {
  // The patches say where everything goes, across pieces too. The mesh's own edges then smooth out their borders.
  const Surface& surface = model_.surface;
  const Patchwork& patches = stance_.patches;
  const std::vector<Vec3> moved = move_patches();
  EdgeFit fit(surface.positions.size());
  std::vector<double> areas(surface.positions.size());
  for (Index t = 0; t < surface.triangles.size(); ++t) {
    for (std::size_t k = 0; k < 3; ++k) {
      const Index a = surface.triangles[t][k];
      const Index b = surface.triangles[t][(k + 1) % 3];
      fit.add_edge(a, b, turns_[patches.patch_of[a]](surface.positions[b] - surface.positions[a]));
      areas[a] += surface.corners(t).area() / 3;
    }
  }
  for (Index node = 0; node < areas.size(); ++node) {
    const Index p = patches.patch_of[node];
    fit.add_goal(node, moved[p] + turns_[p](surface.positions[node] - patches.centres[p]),
                 areas[node] / (patches.spacing * patches.spacing));
  }
  const std::vector<Vec3> nodes = std::move(fit).solve();
  const Vec3 lift = stance_.legs.empty() ? Vec3{} : (stance_.floor - lowest_along(nodes, stance_.up)) * stance_.up;

  const std::vector<Index> nearest = nearest_nodes(surface, vertices);
  std::vector<Vec3> result(vertices.size());
  for (std::size_t v = 0; v < result.size(); ++v) {
    const Vec3 offset = model_.from_target(vertices[v]) - surface.positions[nearest[v]];
    result[v] = model_.to_target(nodes[nearest[v]] + lift + turns_[patches.patch_of[nearest[v]]](offset));
  }
  return result;
}

bool poses_may_differ(const Model& model) {
  const double least = std::cos(12 * kDegree);
  double all = 0;
  double turned = 0;
  for (Index t = 0; t < model.surface.triangles.size(); ++t) {
    if (!model.driven(t)) continue;
    const Corners own = model.surface.corners(t);
    const Vec3 other = corners_of(model.source.rest, model.matches_of(t)[0].vertices).normal();
    all += own.area();
    turned += std::abs(dot(own.normal(), other)) < least ? own.area() : 0;
  }
  return turned > 0.01 * all;
}

}  // namespace pliant::rigidity
