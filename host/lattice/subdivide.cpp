#include "lattice/subdivide.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/fail.hpp"
#include "lattice/cells.hpp"
#include "lattice/plan.hpp"
#include "mesh/name.hpp"
#include "mesh/require_faces.hpp"

namespace pliant::lattice {
namespace {

/// A triangle is probed on a grid with this many steps a side, and with three steps to a cell where it spans
/// several: a small lattice could otherwise lie between the probes.
constexpr int kFewestSteps = 4;
constexpr int kMostSteps = 48;
constexpr double kStepsPerCell = 3;
/// The probes are held to this share of the error, which leaves the rest for what lies between them.
constexpr double kProbedShare = 0.75;
constexpr std::size_t kProbesAtOnce = std::size_t{1} << 18U;

/// Calls `visit` with the barycentric coordinates of a triangle's grid.
template <class Visit>
void for_each_probe(int steps, Visit visit) {
  for (const Vec3& corner : {Vec3{1, 0, 0}, Vec3{0, 1, 0}, Vec3{0, 0, 1}}) visit(corner);
  for (int i = 0; i < steps; ++i) {
    for (int j = i == 0 ? 1 : 0; j < steps && i + j <= steps; ++j) {
      visit(Vec3{1.0 * i, 1.0 * j, 1.0 * (steps - i - j)} / steps);
    }
  }
}

class Subdivision {
 public:
  Subdivision(const Mesh& mesh, double error, const std::function<void(Probes&)>& deform)
      : name_(name_of(mesh, "mesh")), error_(error), deform_(deform), refinement_(mesh) {
    const double size = diagonal(positions());
    if (!(error >= 1e-6 * size && error < 1e300)) {
      fail("{}: the error to subdivide to is {:g}, and must be at least {:.3g}, a millionth of the diagonal",
           name_, error, 1e-6 * size);
    }
    shortest_edge_ = size > 0 ? 0.1 * error * diagonal(mesh.positions) / size : 0;
  }

  Mesh run() {
    for (std::vector<Index> pending = refinement_.new_triangles(); !pending.empty();) {
      refinement_.split(too_coarse(pending));
      if (refinement_.triangle_count() > kMaxSubdividedTriangles) {
        fail("{}: an error of {:g} needs more than the limit of {} triangles; allow a larger one", name_,
             error_, kMaxSubdividedTriangles);
      }
      pending = refinement_.new_triangles();
    }
    Mesh result = refinement_.mesh(positions());
    if (torn_) {
      result.notes.emplace_back(
          fmt::format("{}: the surface tears where it leaves a lattice whose border moves, so the error is "
                      "not met there; use \"fade\"",
                      name_));
    }
    return result;
  }

 private:
  struct Trial {
    Index triangle;
    int steps;
  };

  /// The refined mesh's vertices, deformed.
  [[nodiscard]] std::vector<Vec3> positions() const {
    const std::vector<SurfacePoint>& vertices = refinement_.vertices();
    std::vector<Index> order(vertices.size());
    std::iota(order.begin(), order.end(), 0U);
    std::sort(order.begin(), order.end(),
              [&](Index a, Index b) { return vertices[a].vertices[0] < vertices[b].vertices[0]; });
    Probes probes;
    for (const Index v : order) probes.add_group({&vertices[v], 1});
    deform_(probes);
    std::vector<Vec3> deformed(vertices.size());
    for (std::size_t i = 0; i < order.size(); ++i) deformed[order[i]] = probes.group(i)[0];
    return deformed;
  }

  std::vector<Index> too_coarse(const std::vector<Index>& triangles) {
    std::vector<Index> coarse;
    std::vector<Trial> trials(triangles.size());
    std::transform(triangles.begin(), triangles.end(), trials.begin(),
                   [](Index t) { return Trial{t, kFewestSteps}; });
    while (!trials.empty()) {
      std::vector<Trial> again;
      for (std::span<const Trial> left = trials; !left.empty();) {
        left = left.subspan(judge_some(left, coarse, again));
      }
      trials = std::move(again);
    }
    return coarse;
  }

  /// Returns how many of the trials it took.
  std::size_t judge_some(std::span<const Trial> trials, std::vector<Index>& coarse,
                         std::vector<Trial>& again) {
    Probes probes;
    std::vector<SurfacePoint> group;
    std::size_t count = 0;
    for (; count < trials.size() && probes.size() < kProbesAtOnce; ++count) {
      group.clear();
      for_each_probe(trials[count].steps,
                     [&](const Vec3& at) { group.push_back(refinement_.point(trials[count].triangle, at)); });
      probes.add_group(group);
    }
    deform_(probes);
    for (std::size_t g = 0; g < count; ++g) {
      const auto [triangle, steps] = trials[g];
      const std::span<const Vec3> found = probes.group(g);
      double worst = 0;
      std::size_t next = 0;
      for_each_probe(steps, [&](const Vec3& at) {
        worst = std::max(worst, norm(at.x * found[0] + at.y * found[1] + at.z * found[2] - found[next++]));
      });
      const double needed = std::ceil(kStepsPerCell * probes.cells(g));
      const bool wrong = worst > kProbedShare * error_;
      if (refinement_.longest_edge(triangle) <= shortest_edge_) {
        torn_ = torn_ || worst > error_;
      } else if (wrong || needed > kMostSteps) {
        coarse.push_back(triangle);
      } else if (needed > steps) {
        again.push_back({triangle, static_cast<int>(needed)});
      }
    }
    return count;
  }

  std::string name_;
  double error_;
  const std::function<void(Probes&)>& deform_;
  Refinement refinement_;
  /// Splitting ends here. A triangle so small that still misses the surface lies across a tear.
  double shortest_edge_ = 0;
  bool torn_ = false;
};

}  // namespace

void Probes::add_group(std::span<const SurfacePoint> points) {
  points_.insert(points_.end(), points.begin(), points.end());
  positions_.resize(points_.size());
  starts_.push_back(points_.size());
  cells_.push_back(0);
}

Probes::Range Probes::take(Range& range, std::size_t vertices) const {
  const Range whole = range;
  range.first_vertex += static_cast<Index>(vertices);
  const std::span<const SurfacePoint> points = std::span(points_).first(range.end).subspan(range.first);
  range.first +=
      std::partition_point(points.begin(), points.end(),
                           [&](const SurfacePoint& p) { return p.vertices[0] < range.first_vertex; }) -
      points.begin();
  return {whole.first, range.first, whole.first_vertex};
}

void Probes::interpolate(const Range& range, std::span<const Vec3> vertices) {
  for (std::size_t i = range.first; i < range.end; ++i) {
    positions_[i] = points_[i].blend(vertices, range.first_vertex);
  }
}

bool Probes::deform(const Range& range, const Deformation& job, LatticeWorkspace& workspace) {
  const kernels::LatticeTables& lattice = *job.lattice.tables();
  const Affine to_local = lattice.to_local * inverse(job.placement);
  for (auto g = static_cast<std::size_t>(std::lower_bound(starts_.begin(), starts_.end(), range.first) -
                                         starts_.begin());
       starts_[g] < range.end; ++g) {
    Bounds box;
    for (const Vec3& p : group(g)) box.add(to_local(p));
    cells_[g] = std::max(cells_[g], cells_across(lattice, box));
  }
  std::vector<double> weights(job.weights.empty() ? 0 : range.end - range.first);
  for (std::size_t i = 0; i < weights.size(); ++i) {
    weights[i] = points_[range.first + i].blend(job.weights, range.first_vertex);
  }
  const std::span<Vec3> result = positions(range);
  const std::vector<Vec3> points(result.begin(), result.end());
  const Deformation probing{job.lattice,      frame_of(points), job.deformed,
                            frame_of(result), job.placement,    weights};
  return workspace.apply({&probing, 1})[0].outside < points.size();
}

Mesh subdivide(const Mesh& mesh, double error, const std::function<void(Probes&)>& deform) {
  validate(mesh);
  require_faces(name_of(mesh, "mesh"), mesh.face_count());
  return Subdivision(mesh, error, deform).run();
}

}  // namespace pliant::lattice
