// Free-form deformation as Sederberg and Parry (1986) and Coquillart (1990) describe it: find each point's
// (u, v, w) in the initial lattice, then sum the control points' motion there. Derivatives are differences.

#include "lattice.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

namespace pliant::kernels::reference {
namespace {

/// Control points along an axis, and their weights.
using Taps = std::vector<std::pair<int, double>>;

Taps bernstein(int first, int degree, double t) {
  Taps taps;
  taps.reserve(degree + 1);
  double binomial = 1;
  for (int i = 0; i <= degree; ++i) {
    taps.emplace_back(first + i, binomial * std::pow(t, i) * std::pow(1 - t, degree - i));
    binomial *= (degree - i) / (i + 1.0);
  }
  return taps;
}

/// The taps may lie past the lattice's ends.
Taps spline(Basis basis, int size, double u) {
  if (basis == Basis::kBezier) return bernstein(0, size - 1, u / (size - 1));
  if (basis == Basis::kPiecewiseBezier) {
    const double piece = std::floor(u / 3);
    return bernstein(3 * static_cast<int>(piece), 3, u / 3 - piece);
  }
  const auto i = static_cast<int>(std::floor(u));
  const double t = u - i;
  const double s = 1 - t;
  if (basis == Basis::kLinear) return {{i, s}, {i + 1, t}};
  if (basis == Basis::kBspline) {
    return {{i - 1, s * s * s / 6},
            {i, 2.0 / 3 - t * t * (2 - t) / 2},
            {i + 1, 2.0 / 3 - s * s * (2 - s) / 2},
            {i + 2, t * t * t / 6}};
  }
  // Hermite's cubic, whose slope at a point is the tension times the difference of its neighbours.
  const double tension = basis == Basis::kCardinal ? 0.71 : 0.5;
  const double leaving = tension * t * s * s;
  const double arriving = -tension * t * t * s;
  const double rise = t * t * (3 - 2 * t);
  return {{i - 1, -leaving}, {i, 1 - rise - arriving}, {i + 1, rise + leaving}, {i + 2, arriving}};
}

class Volume {
 public:
  explicit Volume(const LatticeTables& lattice) : lattice_(lattice), layout_(lattice.layout) {}

  /// Calls `visit` with each control point that counts there, and its weight.
  template <class Visit>
  void for_each_tap(const Vec3& parameters, const Visit& visit) const {
    const Taps along_u = taps(0, parameters.x);
    const Taps along_v = taps(1, parameters.y);
    for (const auto& [k, w] : taps(2, parameters.z)) {
      for (const auto& [j, v] : along_v) {
        for (const auto& [i, u] : along_u) visit((k * layout_.size[1] + j) * layout_.size[0] + i, u * v * w);
      }
    }
  }

  [[nodiscard]] Vec3 at(const std::vector<Vec3>& controls, const Vec3& parameters) const {
    Vec3 sum;
    for_each_tap(parameters, [&](std::size_t c, double weight) { sum += weight * controls[c]; });
    return sum;
  }

  /// The share of the motion that a point gets.
  [[nodiscard]] double reach(const Vec3& parameters) const {
    double share = 1;
    for (int a = 0; a < 3; ++a) {
      const double outside = excess(a, parameters[a]);
      if (outside <= lattice_.axes[a].slack) continue;
      const double t = std::min(1.0, outside / lattice_.axes[a].margin);
      share *= 1 - t * t * (3 - 2 * t);
    }
    return share;
  }

  /// Tries each cell that may hold the point, and keeps the place that the lattice reaches most.
  [[nodiscard]] Vec3 embed(const std::vector<Vec3>& rest, const Vec3& point) const {
    Vec3 best{kUnreached, kUnreached, kUnreached};
    double most = 0;
    for (const auto& [low, high, middle] : lattice_.cells) {
      bool within = true;
      for (int a = 0; a < 3; ++a) within = within && point[a] >= low[a] && point[a] <= high[a];
      if (!within) continue;
      Vec3 parameters{middle[0], middle[1], middle[2]};
      const bool converged = newton(rest, point, parameters);
      if (converged && reach(parameters) > most) {
        best = parameters;
        most = reach(parameters);
      } else if (!converged && most == 0 && is_inside(parameters)) {
        best.x = kUnembedded;
      }
      if (most > 0 && is_inside(best)) break;
    }
    return best;
  }

 private:
  [[nodiscard]] double excess(int a, double u) const {
    return std::max({0.0, -u, u - lattice_.axes[a].last});
  }

  [[nodiscard]] bool is_inside(const Vec3& p) const {
    return excess(0, p.x) <= lattice_.axes[0].slack && excess(1, p.y) <= lattice_.axes[1].slack &&
           excess(2, p.z) <= lattice_.axes[2].slack;
  }

  [[nodiscard]] Taps taps(int a, double u) const {
    const auto size = static_cast<int>(layout_.size[a]);
    const Basis basis = layout_.basis[a];
    if (size == 1) return {{0, 1}};
    if (layout_.closed[a]) {
      Taps wrapped = spline(basis, size, u);
      for (auto& [i, weight] : wrapped) i = (i % size + size) % size;
      return wrapped;
    }
    const bool polynomial = basis == Basis::kBezier || basis == Basis::kPiecewiseBezier;
    if (!lattice_.curved && !polynomial && layout_.outside != Outside::kKeep) {
      return within(spline(basis, size, std::clamp(u, -2.0, size + 1.0)), size);
    }
    const double border = std::clamp(u, 0.0, size - 1.0);
    Taps inside = within(spline(basis, size, border), size);
    if (u == border || layout_.outside == Outside::kExtend) return inside;
    // Outside, the volume goes on along its tangent.
    const double step = u < 0 ? 1e-8 : -1e-8;
    std::vector<double> rise(size);
    for (const auto& [i, weight] : within(spline(basis, size, border + step), size)) rise[i] += weight;
    for (const auto& [i, weight] : inside) rise[i] -= weight;
    for (int i = 0; i < size; ++i) inside.emplace_back(i, (u - border) * rise[i] / step);
    return inside;
  }

  /// A point past an end of a box is that end's point. In a curved lattice it lies in line with the last two.
  [[nodiscard]] Taps within(const Taps& taps, int size) const {
    Taps real;
    for (const auto& [i, weight] : taps) {
      const int end = std::clamp(i, 0, size - 1);
      const int beyond = lattice_.curved ? std::abs(i - end) : 0;
      real.emplace_back(end, (1 + beyond) * weight);
      if (beyond > 0) real.emplace_back(i < 0 ? 1 : size - 2, -beyond * weight);
    }
    return real;
  }

  bool newton(const std::vector<Vec3>& rest, const Vec3& point, Vec3& parameters) const;

  const LatticeTables& lattice_;
  const LatticeLayout& layout_;
};

/// The matrix of a function's derivatives.
template <class Function>
Mat3 jacobian(const Function& function, const Vec3& at) {
  constexpr double kStep = 1e-6;
  const Vec3 here = function(at);
  const auto along = [&](const Vec3& axis) { return (function(at + kStep * axis) - here) / kStep; };
  return transpose({along({1, 0, 0}), along({0, 1, 0}), along({0, 0, 1})});
}

bool Volume::newton(const std::vector<Vec3>& rest, const Vec3& point, Vec3& parameters) const {
  const auto position = [&](const Vec3& p) { return at(rest, p); };
  for (int step = 0; step < kNewtonSteps; ++step) {
    const Vec3 miss = point - position(parameters);
    if (norm(miss) < 5e-8) return true;
    const Mat3 slopes = jacobian(position, parameters);
    const Vec3 move = inverse(transpose(slopes) * slopes + kNewtonDamping * dot(miss, miss) * Mat3{}) *
                      (transpose(slopes) * miss);
    if (!is_finite(move)) return false;
    for (int a = 0; a < 3; ++a) {
      const LatticeAxis& axis = lattice_.axes[a];
      parameters[a] += move[a];
      if (layout_.closed[a]) parameters[a] -= axis.last * std::floor(parameters[a] / axis.last);
      if (excess(a, parameters[a]) > axis.margin + 1) return false;
    }
  }
  return false;
}

std::vector<Vec3> embed_all(const LatticeTask& task, const std::vector<Vec3>& rest, LatticeCounts& counts) {
  const LatticeTables& lattice = *task.lattice;
  const LatticeArrays& arrays = task.arrays;
  const Volume volume(lattice);

  std::vector<Vec3> parameters(arrays.count);
  for (std::size_t i = 0; i < arrays.count; ++i) {
    const Vec3 local = task.to_local(arrays.points[i]);
    parameters[i] = !lattice.curved           ? local
                    : arrays.known != nullptr ? arrays.known[i]
                                              : volume.embed(rest, local);
    if (arrays.found != nullptr) arrays.found[i] = parameters[i];
    if (!is_finite(local) || (arrays.weights != nullptr && !std::isfinite(arrays.weights[i])) ||
        (arrays.normals && !is_finite(arrays.normals[i]))) {
      ++counts.invalid;
    } else if (volume.reach(parameters[i]) == 0) {
      ++(lattice.curved && parameters[i].x == kUnembedded ? counts.failed : counts.outside);
    }
  }

  return parameters;
}

/// A task's points in one frame after another.
class Mover {
 public:
  Mover(const LatticeTask& task, LatticeCounts& counts)
      : task_(task), volume_(*task.lattice), rest_(task.lattice->rest), motion_(rest_.size()) {
    for (Vec3& p : rest_) p = task.lattice->to_local(p);
    parameters_ = embed_all(task, rest_, counts);
  }

  void set_frame(std::size_t f) {
    for (std::size_t c = 0; c < motion_.size(); ++c) {
      motion_[c] = task_.to_points * (task_.deformed[f * motion_.size() + c] - task_.lattice->rest[c]);
    }
  }

  [[nodiscard]] Vec3 moved(std::size_t i) const {
    return task_.arrays.points[i] + displacement(i, parameters_[i]);
  }

  /// Of the moved point by the point.
  [[nodiscard]] Mat3 slopes(std::size_t i) const {
    Mat3 to_parameters = task_.to_local.linear;
    if (task_.lattice->curved && is_reached(i)) {
      to_parameters = inverse(jacobian([&](const Vec3& p) { return volume_.at(rest_, p); }, parameters_[i])) *
                      to_parameters;
    }
    return Mat3{} +
           jacobian([&](const Vec3& p) { return displacement(i, p); }, parameters_[i]) * to_parameters;
  }

  void pull_controls(std::size_t i, const Vec3& seed, Vec3* controls) const {
    if (!is_reached(i)) return;
    const Vec3 own = gain(i, parameters_[i]) * (transpose(task_.to_points) * seed);
    volume_.for_each_tap(parameters_[i], [&](std::size_t c, double weight) { controls[c] += weight * own; });
  }

 private:
  [[nodiscard]] bool is_reached(std::size_t i) const { return volume_.reach(parameters_[i]) > 0; }
  [[nodiscard]] double gain(std::size_t i, const Vec3& p) const {
    return (task_.arrays.weights != nullptr ? task_.arrays.weights[i] : 1) * volume_.reach(p);
  }
  [[nodiscard]] Vec3 displacement(std::size_t i, const Vec3& p) const {
    return is_reached(i) ? gain(i, p) * volume_.at(motion_, p) : Vec3{};
  }

  const LatticeTask& task_;
  Volume volume_;
  std::vector<Vec3> rest_;
  std::vector<Vec3> motion_;
  std::vector<Vec3> parameters_;
};

void run_task(const LatticeTask& task, LatticeCounts& counts) {
  const LatticeArrays& arrays = task.arrays;
  Mover mover(task, counts);
  for (std::size_t f = 0; f < arrays.frames && counts.invalid == 0; ++f) {
    mover.set_frame(f);
    for (std::size_t i = 0; i < arrays.count; ++i) {
      arrays.result.set(f * arrays.count + i, mover.moved(i));
      if (!arrays.normals) continue;
      const Vec3 normal = cofactors(mover.slopes(i)) * arrays.normals[i];
      arrays.result_normals.set(f * arrays.count + i,
                                normalized(is_finite(normal) ? normal : arrays.normals[i]));
    }
  }
}

std::size_t pull_task(const LatticePull& pull) {
  const LatticeArrays& arrays = pull.task.arrays;
  LatticeCounts counts;
  Mover mover(pull.task, counts);
  std::vector<Vec3> sums(pull.by_points ? arrays.count : 0);
  for (std::size_t f = 0; f < arrays.frames && counts.invalid == 0; ++f) {
    mover.set_frame(f);
    for (std::size_t i = 0; i < arrays.count; ++i) {
      const Vec3 seed = pull.cotangent[f * arrays.count + i];
      counts.invalid += is_finite(seed) ? 0 : 1;
      if (pull.by_controls != nullptr) {
        mover.pull_controls(i, seed, pull.by_controls + f * pull.task.lattice->rest.size());
      }
      if (!pull.by_points) continue;
      const Vec3 pulled = transpose(mover.slopes(i)) * seed;
      sums[i] += is_finite(pulled) ? pulled : seed;
    }
  }
  for (std::size_t i = 0; i < sums.size(); ++i) pull.by_points.set(i, sums[i]);
  return counts.invalid;
}

class Engine final : public LatticeEngine {
 public:
  void run(std::span<const LatticeTask> tasks, std::span<LatticeCounts> counts,
           CudaStream /*producer*/) override {
    for (std::size_t t = 0; t < tasks.size(); ++t) run_task(tasks[t], counts[t]);
  }
  std::size_t pull(const LatticePull& pull, CudaStream /*producer*/) override { return pull_task(pull); }
};

}  // namespace

std::unique_ptr<LatticeEngine> lattice_engine() { return std::make_unique<Engine>(); }

}  // namespace pliant::kernels::reference
