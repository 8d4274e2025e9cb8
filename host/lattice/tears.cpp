#include "lattice/tears.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/fail.hpp"
#include "core/progress.hpp"
#include "cpu/threads.hpp"

namespace pliant::lattice {
namespace {

/// A smaller step at the border, over the mesh's diagonal, does not show.
constexpr double kLeastGap = 1e-3;
constexpr std::size_t kMostEdges = 256;
constexpr int kHalvings = 14;

class Probe {
 public:
  explicit Probe(const Affine& placement)
      : placement_(placement),
        workspace_({.backend = Backend::kCpu,
                    .threads = static_cast<unsigned>(kernels::cpu::Threads::current_count())}) {}

  std::vector<Vec3> motion(const Lattice& lattice, std::span<const Vec3> deformed,
                           std::span<const Vec3> points) {
    std::vector<Vec3> moved(points.size());
    const Deformation job{lattice, frame_of(points), deformed, frame_of(moved), placement_};
    workspace_.apply({&job, 1});
    for (std::size_t p = 0; p < points.size(); ++p) moved[p] -= points[p];
    return moved;
  }

  /// The points that go along when the whole lattice is shifted.
  std::vector<bool> held(const Lattice& lattice, std::span<const Vec3> points) {
    const Vec3 shift{diagonal(lattice.rest()), 0, 0};
    std::vector<Vec3> shifted(lattice.rest().begin(), lattice.rest().end());
    for (Vec3& p : shifted) p += shift;
    const std::vector<Vec3> moved = motion(lattice, shifted, points);
    const double half = norm(placement_.linear * shift) / 2;
    std::vector<bool> inside(points.size());
    for (std::size_t p = 0; p < points.size(); ++p) inside[p] = norm(moved[p]) > half;
    return inside;
  }

 private:
  Affine placement_;
  LatticeWorkspace workspace_;
};

/// The furthest that the border moves, where edges cross it; none if none does.
std::optional<double> widest_gap(const Mesh& mesh, const Deformation& job, const std::vector<bool>& inside,
                                 Probe& probe) {
  std::vector<std::array<Index, 2>> crossing;
  for (std::size_t f = 0; f < mesh.face_count(); ++f) {
    Index a = mesh.face(f).back();
    for (const Index b : mesh.face(f)) {
      if (inside[a] != inside[b]) crossing.push_back(inside[a] ? std::array{a, b} : std::array{b, a});
      a = b;
    }
  }
  const std::size_t count = std::min(crossing.size(), kMostEdges);
  if (count == 0) return {};
  const auto edge = [&](std::size_t e) { return crossing[e * crossing.size() / count]; };
  std::vector<double> within(count);
  std::vector<Vec3> points(count);
  const auto place = [&](double further) {
    for (std::size_t e = 0; e < count; ++e) {
      points[e] = lerp(mesh.positions[edge(e)[0]], mesh.positions[edge(e)[1]], within[e] + further);
    }
  };
  for (int halving = 1; halving <= kHalvings; ++halving) {
    const double step = std::ldexp(1, -halving);
    place(step);
    const std::vector<bool> held = probe.held(job.lattice, points);
    for (std::size_t e = 0; e < count; ++e) within[e] += held[e] ? step : 0;
  }
  place(0);
  const std::vector<Vec3> moved = probe.motion(job.lattice, job.deformed, points);
  double widest = 0;
  for (std::size_t e = 0; e < count; ++e) {
    const double weight =
        job.weights.empty() ? 1 : std::lerp(job.weights[edge(e)[0]], job.weights[edge(e)[1]], within[e]);
    widest = std::max(widest, weight * norm(moved[e]));
  }
  return widest;
}

/// How many outside points lie within the control points. A curved spline's volume is smaller than their
/// cage.
std::size_t count_caged(const Mesh& mesh, const Deformation& job, const std::vector<bool>& inside,
                        Probe& probe) {
  if (!job.lattice.is_curved() || std::ranges::equal(job.deformed, job.lattice.rest())) return 0;
  std::vector<Vec3> outside;
  for (std::size_t p = 0; p < inside.size(); ++p) {
    if (!inside[p] && (job.weights.empty() || job.weights[p] > 0)) outside.push_back(mesh.positions[p]);
  }
  if (outside.empty()) return 0;
  LatticeLayout straight = job.lattice.layout();
  straight.basis.fill(Basis::kLinear);
  try {
    const std::vector<bool> caged = probe.held(Lattice(straight, job.lattice.rest()), outside);
    return static_cast<std::size_t>(std::count(caged.begin(), caged.end(), true));
  } catch (const InputError&) {
    // The cage has no volume.
    return 0;
  }
}

}  // namespace

Notes tears_in(const Mesh& mesh, const Deformation& job, const std::string& tool, const std::string& object) {
  if (job.lattice.layout().outside != Outside::kKeep) return {};
  Probe probe(job.placement);
  const std::vector<bool> inside = probe.held(job.lattice, mesh.positions);
  const std::optional<double> gap = widest_gap(mesh, job, inside, probe);
  const bool tears = gap > kLeastGap * diagonal(mesh.positions);
  // A surface that passes whole through a still border shows that the border is where it was meant to be.
  if (gap && !tears) return {};
  const std::size_t caged = count_caged(mesh, job, inside, probe);
  if (!tears && caged == 0) return {};
  std::string text =
      fmt::format("{}: {} of the {} of {} lie outside the lattice and stay behind", tool,
                  std::count(inside.begin(), inside.end(), false), counted_vertices(inside.size()), object);
  if (tears) text += fmt::format(", so the surface tears by up to {:.3g}", gap.value_or(0));
  if (caged > 0) {
    text += fmt::format("; {} are within its control points, whose spline has a smaller volume", caged);
  }
  return {text + R"(; enlarge the lattice, or set "outside" to "fade")"};
}

}  // namespace pliant::lattice
