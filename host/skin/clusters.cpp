#include "skin/clusters.hpp"

#include <algorithm>
#include <queue>
#include <tuple>

#include "core/disjoint_sets.hpp"
#include "interrupt.hpp"

namespace pliant::skinning {
namespace {

double squared_size(const Mat3& m) { return dot(m.x, m.x) + dot(m.y, m.y) + dot(m.z, m.z); }

/// The most that the trace of Rᵀ m can be for a rotation R. It is the largest root of a quartic (Theobald
/// 2005), which Newton's method reaches from any `bound` above it.
double best_trace(const Mat3& m, double bound) {
  const double size = squared_size(m);
  const double minors = 4 * squared_size(cofactors(m));
  const double volume = 8 * determinant(m);
  double root = std::min(bound, std::sqrt(size + std::sqrt(3 * minors)));
  for (int step = 0; step < 30; ++step) {
    const double excess = root * root - size;
    const double value = excess * excess - minors - volume * root;
    const double slope = 4 * root * excess - volume;
    if (!(value > 1e-9 * root * slope && slope > 0)) break;
    root -= value / slope;
  }
  return root;
}

/// A set of nodes, as all that its best rigid motions depend on.
struct Body {
  struct Moments {
    Vec3 centre;
    /// About the centres: of the squared distances in the frame and at rest, and of frame ⊗ rest.
    double spread = 0;
    Mat3 covariance{{}, {}, {}};
  };

  double mass = 0;
  Vec3 centre;
  std::vector<Moments> frames;
  double misfit = 0;
  std::vector<Index> neighbours;
  /// Counts its merges, which outdate its offers.
  Index age = 0;
};

Body::Moments joined(const Body& a, const Body& b, std::size_t f) {
  const double reduced = a.mass * b.mass / (a.mass + b.mass);
  const Vec3 rest = b.centre - a.centre;
  const Vec3 posed = b.frames[f].centre - a.frames[f].centre;
  return {a.frames[f].centre + (reduced / a.mass) * posed,
          a.frames[f].spread + b.frames[f].spread + reduced * (dot(rest, rest) + dot(posed, posed)),
          a.frames[f].covariance + b.frames[f].covariance + outer(reduced * posed, rest)};
}

class Merging {
 public:
  explicit Merging(const Level& level) : bodies_(level.size()), sets_(level.size()) {
    for (Index a = 0; a < level.size(); ++a) {
      Body& body = bodies_[a];
      body.mass = level.mass[a];
      body.centre = level.rest[a];
      body.frames.resize(level.frames.frame_count());
      for (std::size_t f = 0; f < body.frames.size(); ++f) body.frames[f].centre = level.frames.frame(f)[a];
      for (const auto& [b, bond] : level.neighbours_of(a)) {
        body.neighbours.push_back(b);
        if (b < a) offer(b, a);
      }
    }
  }

  Clusters down_to(std::size_t count) {
    for (std::size_t left = bodies_.size(); !offers_.empty();) {
      const Offer best = offers_.top();
      offers_.pop();
      if (bodies_[best.a].age != best.ages[0] || bodies_[best.b].age != best.ages[1]) continue;
      if (left <= count && !is_rigid(best)) break;
      check_interrupt();
      merge(best);
      --left;
    }
    Clusters clusters{.cluster_of = sets_.representatives()};
    for (Index a = 0; a < bodies_.size(); ++a) {
      const Index first = clusters.cluster_of[a];
      if (first == a) clusters.misfit += bodies_[a].misfit;
      clusters.cluster_of[a] = first == a ? static_cast<Index>(clusters.count++) : clusters.cluster_of[first];
    }
    return clusters;
  }

 private:
  struct Offer {
    double cost;
    Index a;
    Index b;
    std::array<Index, 2> ages;
    double misfit;

    friend bool operator<(const Offer& x, const Offer& y) {
      return std::tie(y.cost, y.a, y.b) < std::tie(x.cost, x.a, x.b);
    }
  };

  /// Whether one bone would do for both, to 1e-5 of the diagonal.
  [[nodiscard]] bool is_rigid(const Offer& offer) const {
    const Body& first = bodies_[offer.a];
    return offer.misfit <
           1e-10 * (first.mass + bodies_[offer.b].mass) * static_cast<double>(first.frames.size());
  }

  void offer(Index a, Index b) {
    const Body& first = bodies_[a];
    const Body& second = bodies_[b];
    double misfit = 0;
    double spread = 0;
    for (std::size_t f = 0; f < first.frames.size(); ++f) {
      const Body::Moments both = joined(first, second, f);
      misfit += both.spread - 2 * best_trace(both.covariance, both.spread / 2);
      spread += both.spread - first.frames[f].spread - second.frames[f].spread;
    }
    // Where the motion leaves the choice open, compact parts come first.
    constexpr double kCompactness = 1e-5;
    offers_.push({misfit - first.misfit - second.misfit + kCompactness * spread,
                  std::min(a, b),
                  std::max(a, b),
                  {bodies_[std::min(a, b)].age, bodies_[std::max(a, b)].age},
                  misfit});
  }

  void merge(const Offer& taken) {
    Body& kept = bodies_[taken.a];
    Body& gone = bodies_[taken.b];
    for (std::size_t f = 0; f < kept.frames.size(); ++f) kept.frames[f] = joined(kept, gone, f);
    kept.centre += gone.mass / (kept.mass + gone.mass) * (gone.centre - kept.centre);
    kept.mass += gone.mass;
    kept.misfit = std::max(taken.misfit, 0.0);
    ++kept.age;
    ++gone.age;
    sets_.join(taken.a, taken.b);

    std::vector<Index>& around = kept.neighbours;
    around.insert(around.end(), gone.neighbours.begin(), gone.neighbours.end());
    for (Index& other : around) other = sets_.find(other);
    std::erase(around, taken.a);
    std::ranges::sort(around);
    around.erase(std::unique(around.begin(), around.end()), around.end());
    for (const Index other : around) offer(taken.a, other);
  }

  std::vector<Body> bodies_;
  DisjointSets sets_;
  std::priority_queue<Offer> offers_;
};

}  // namespace

Clusters rigid_clusters(const Level& level, std::size_t count) { return Merging(level).down_to(count); }

}  // namespace pliant::skinning
