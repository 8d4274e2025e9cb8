// As-Rigid-As-Possible Deformation Transfer for Facial Animation (SIGGRAPH 2016), one frame at a time.
//
// Minimises Σ area·(a‖F − S‖² + r‖F − R‖²) over the target's triangles.

#include "../rigidity.hpp"

#include <algorithm>
#include <cmath>

#include "reference/adjoint.hpp"
#include "reference/contact.hpp"
#include "reference/settle.hpp"

namespace pliant::kernels::reference {
namespace {

Vector3d scaled_normal(const Vector3d& edge1, const Vector3d& edge2) {
  const Vector3d normal = edge1.cross(edge2);
  return normal.norm() > 0 ? Vector3d(normal / std::sqrt(normal.norm())) : normal;
}

struct Source {
  const SourceTables& tables;
  std::vector<Vec3> pose;
  Vector field;
  Vec3 travel;
};

/// Of half the Hessian, among the free rows.
DirectSolver factor_of(Index size, std::span<const Element> elements, const Solids& solids) {
  DirectSolver::Entries entries;
  for (const Element& element : elements) {
    const Gradient slopes = (Gradient() << -1, -1, 1, 0, 0, 1).finished() * inverse_edges(element.rest);
    const Eigen::Matrix3d own = (element.animation + element.rigidity) * slopes * slopes.transpose();
    const Triangle& nodes = element.rest.nodes;
    for (int i = 0; i < 3; ++i) {
      for (int j = 0; j < 3; ++j) {
        if (nodes[i] <= nodes[j] && nodes[j] < size) entries.emplace_back(nodes[i], nodes[j], own(i, j));
      }
    }
  }
  solids.add_hessian(size, entries);
  return {size, entries};
}

/// A target's tables, written out in full.
struct Layout {
  Layout(const SourceTables& source, const TargetTables& target) : tables(target) {
    for (std::size_t e = 0; e < target.elements.size(); ++e) {
      const Element& element = elements.emplace_back(target.elements[e]);
      for (Index k = target.term_offsets[e]; k < target.term_offsets[e + 1]; ++k) {
        terms.push_back(target.term(source, e, k, element.rest.tangents));
      }
    }
    direct = target.system.is_direct() ? factor_of(target.free_count, elements, Solids(target.elements))
                                       : DirectSolver(target.system.coarsest);
  }

  const TargetTables& tables;
  std::vector<Element> elements;
  std::vector<SourceTerm> terms;
  DirectSolver direct{0, {}};
};

class Target final : public RigidityKernels {
 public:
  Target(const Layout& layout, Source& source)
      : tables_(layout.tables),
        elements_(layout.elements),
        solids_(tables_.elements),
        terms_(layout.terms),
        source_(source),
        linear_(tables_.system, layout.direct),
        u_(tables_.row_count()),
        previous_(tables_.free_count, Vector3d::Zero()),
        goals_(elements_.size()),
        fitted_(elements_.size()),
        rotations_(elements_.size()),
        relaxed_(elements_.size()),
        translations_(tables_.pieces.size()) {}

  void paint(std::span<const double> rigidity) override {
    for (std::size_t e = 0; e < elements_.size(); ++e) {
      elements_[e] = tables_.elements.painted(e, elements_[e].rest, rigidity);
    }
    solids_.paint(rigidity);
    linear_.replace(factor_of(tables_.free_count, elements_, solids_));
  }

  void start(const HandleMotion& handles) override {
    solids_.start(source_.field);
    restart();
    std::fill(u_.begin(), u_.end(), Vector3d::Zero());
    for (Index h = 0; h < tables_.handle_count; ++h) {
      u_[tables_.free_count + h] = to_eigen(handles.displacements[h]);
    }
    handle_travel_ = handles.travel.empty() ? Vec3{} : handles.travel[0];

    const Vector& field = source_.field;
    for (std::size_t t = 0; t < goals_.size(); ++t) {
      const RestTriangle& rest = elements_[t].rest;
      goals_[t] = tangents(rest);
      for (Index k = tables_.term_offsets[t]; k < tables_.term_offsets[t + 1]; ++k) {
        const auto& [vertices, normal, coefficients] = terms_[k];
        Eigen::Matrix3d change;
        change << field[vertices[1]] - field[vertices[0]], field[vertices[2]] - field[vertices[0]],
            field[normal];
        goals_[t] += change * columns(to_eigen(coefficients[0]), to_eigen(coefficients[1]));
      }
      rotations_[t] = polar_rotation(rest, goals_[t]);
    }
  }

  void local_step(int passes) override {
    solids_.fit(u_);
    for (std::size_t t = 0; t < fitted_.size(); ++t) {
      const RestTriangle& rest = elements_[t].rest;
      fitted_[t] = polar_rotation(rest, surface_gradient(rest, u_));
    }
    rotations_ = fitted_;
    for (int pass = 0; pass < passes; ++pass) {
      for (std::size_t t = 0; t < fitted_.size(); ++t) {
        relaxed_[t] = Quaterniond(blended(elements_[t], fitted_[t], rotations_).normalized());
      }
      rotations_.swap(relaxed_);
    }
  }

  void balance() override {
    Vector& residual = linear_.vector(kResidual);
    std::fill(residual.begin(), residual.end(), Vector3d::Zero());
    solids_.add_forces(u_, residual);
    for (std::size_t t = 0; t < goals_.size(); ++t) {
      const Element& element = elements_[t];
      const Gradient f = surface_gradient(element.rest, u_);
      const Gradient stress = element.animation * (goals_[t] - f) + element.rigidity * (rigid_goal(t) - f);
      add_forces(element.rest, stress, residual);
    }
  }

  LinearKernels& linear() override { return linear_; }

  void advance(const StepRule& rule) override {
    const Vector& step = linear_.vector(tables_.system.solution());
    double agreement = 0;
    status_.step = 0;
    for (Index i = 0; i < tables_.free_count; ++i) {
      u_[i] += step[i];
      status_.step = std::max(status_.step, step[i].norm());
      if (status_.iterations == 0 || !rule.accelerate) continue;
      agreement += step[i].dot(u_[i] - previous_[i]);
      status_.step = std::max(status_.step, kMotionShare * (u_[i] - previous_[i]).norm());
    }
    ++status_.iterations;
    path_ += status_.step;
    if (rule.memory > 0) {
      status_.step = std::max(status_.step, recent_ * (1 - rule.memory / status_.iterations));
    }
    recent_ = status_.step;
    if (rule.relative && path_ > 0) status_.step = status_.iterations * recent_ / path_;
    status_.met_tolerance = status_.step <= rule.tolerance;
    if (!rule.accelerate || rule.last || status_.met_tolerance) return;

    run_ = agreement > 0 ? run_ + 1 : 0;
    const double beta = run_ / (run_ + 1.0);
    for (Index i = 0; i < tables_.free_count; ++i) {
      const Vector3d result = u_[i];
      if (run_ > 0) u_[i] += beta * (result - previous_[i] + (rule.push + beta * rule.lag) * step[i]);
      previous_[i] = result - beta * rule.lag * step[i];
    }
  }

  bool may_continue() override { return !status_.met_tolerance; }

  void finish(PointsOut result, bool as_solved) override {
    Index row = tables_.node_count;
    for (const Follower& follower : tables_.followers) {
      const Quaterniond rotation = polar_rotation(follower.frame, surface_gradient(follower.frame, u_));
      const Vector3d offset = to_eigen(follower.offset);
      u_[row++] = u_[follower.anchor] + (rotation * offset - offset) +
                  follower.gain * (source_.field[follower.source] - source_.field[follower.source_anchor]);
    }
    for (Index r = 0; r < tables_.riders.row_count(); ++r) u_[row++] = row_product(tables_.riders, r, u_);
    for (std::size_t p = 0; p < translations_.size(); ++p) {
      const Piece& piece = tables_.pieces[p];
      translations_[p] = piece.parent == kNoIndex ? Vector3d::Zero() : translations_[piece.parent];
      for (Index r = piece.first_row; r < piece.end_row; ++r) {
        translations_[p] +=
            row_product(tables_.from_source, r, source_.field) + row_product(tables_.from_target, r, u_);
      }
    }
    const Vec3 source_travel = tables_.travel_scale * (tables_.orientation * source_.travel);
    std::vector<Vec3> frame(tables_.outputs.size());
    for (std::size_t v = 0; v < frame.size(); ++v) {
      const Output& output = tables_.outputs[v];
      const Vector3d moved = tables_.diagonal * (u_[output.row] + translations_[output.piece]);
      const Vec3& travel = tables_.pieces[output.piece].held != 0 ? handle_travel_ : source_travel;
      frame[v] = tables_.rest[v] + (travel + tables_.orientation * Vec3{moved.x(), moved.y(), moved.z()});
    }
    if (!as_solved && tables_.is_face()) settle(source_.tables, tables_, source_.pose, frame);
    if (!as_solved && tables_.has_contact()) {
      unresolved_ = correct_surface(tables_.contact, source_.pose, frame);
    }
    for (std::size_t v = 0; v < frame.size(); ++v) {
      result.set(v, frame[v]);
      status_.finite = status_.finite && is_finite(result[v]);
    }
  }

  void read_status(std::span<FrameStatus> status) override {
    status[0] = status_;
    status[0].cg_iterations = linear_.iterations;
    status[0].cg_failed = linear_.failed;
  }

  void read_unresolved(std::span<Unresolved> left) override { left[0] = unresolved_; }

  void read_energy(std::span<double> energy) override {
    energy[0] = solids_.energy(u_);
    for (std::size_t t = 0; t < goals_.size(); ++t) {
      const Element& element = elements_[t];
      const Gradient f = surface_gradient(element.rest, u_);
      energy[0] += element.animation * (f - goals_[t]).squaredNorm() +
                   element.rigidity * (f - rigid_goal(t)).squaredNorm();
    }
  }

  std::unique_ptr<AdjointKernels> adjoint(const AdjointTables& tables) override {
    return make_adjoint(tables, {source_.tables, tables_, elements_, solids_, goals_, u_, source_.field,
                                 linear_.vector(kResidual), status_, [this] { restart(); }});
  }

 private:
  void restart() {
    status_ = {};
    run_ = 0;
    path_ = recent_ = 0;
    linear_.iterations = 0;
    linear_.failed = false;
  }

  [[nodiscard]] Gradient rigid_goal(std::size_t t) const {
    return rotations_[t].toRotationMatrix() * tangents(elements_[t].rest);
  }

  const TargetTables& tables_;
  std::vector<Element> elements_;
  Solids solids_;
  const std::vector<SourceTerm>& terms_;
  Source& source_;
  Linear linear_;
  Vector u_;
  Vector previous_;
  /// S, in each element's tangents.
  std::vector<Gradient> goals_;
  std::vector<Quaterniond> fitted_;
  std::vector<Quaterniond> rotations_;
  std::vector<Quaterniond> relaxed_;
  Vector translations_;
  Vec3 handle_travel_;
  FrameStatus status_;
  Unresolved unresolved_;
  int run_ = 0;
  /// The sum of the steps, and the last as it counts under the rule's memory.
  double path_ = 0;
  double recent_ = 0;
};

class Worker final : public RigidityWorker {
 public:
  Worker(const SourceTables& source, const std::vector<Layout>& targets)
      : tables_(source), source_{source, source.rest, Vector(source.field_rows()), {}} {
    for (const Layout& target : targets) targets_.push_back(std::make_unique<Target>(target, source_));
  }

  void load(const PoseBuffer& poses) override {
    Vector& field = source_.field;
    source_.travel = poses.points[tables_.pivot] - tables_.rest[tables_.pivot];
    std::size_t row = 0;
    for (; row < tables_.rest.size(); ++row) {
      source_.pose[row] = poses.points[row];
      field[row] = to_eigen(poses.points[row] - tables_.rest[row] - source_.travel) / tables_.diagonal;
    }
    for (std::size_t f = 0; f < tables_.faces.size(); ++f) {
      const auto [v, edge1, edge2] = tables_.face(f);
      field[row++] = scaled_normal(to_eigen(edge1) + (field[v[1]] - field[v[0]]),
                                   to_eigen(edge2) + (field[v[2]] - field[v[0]])) -
                     scaled_normal(to_eigen(edge1), to_eigen(edge2));
    }
  }

  RigidityKernels& target(std::size_t index) override { return *targets_[index]; }

 private:
  const SourceTables& tables_;
  Source source_;
  std::vector<std::unique_ptr<Target>> targets_;
};

class Engine final : public RigidityEngine {
 public:
  Engine(const SourceTables& source, const TargetList& targets) : source_(source) {
    for (const TargetTables* target : targets) targets_.emplace_back(source, *target);
  }

  [[nodiscard]] std::size_t frame_bytes() const override {
    std::size_t bytes = source_.field_rows() * sizeof(Vector3d);
    for (const Layout& target : targets_) {
      bytes += target.elements.size() * (sizeof(Gradient) + 3 * sizeof(Quaterniond));
      bytes += (target.tables.system.vector_rows.size() + 2) * target.tables.row_count() * sizeof(Vector3d);
    }
    return bytes;
  }
  [[nodiscard]] std::vector<std::size_t> capacities() const override { return {1}; }
  [[nodiscard]] std::unique_ptr<RigidityWorker> make_worker(std::size_t /*capacity*/) const override {
    return std::make_unique<Worker>(source_, targets_);
  }

 private:
  const SourceTables& source_;
  std::vector<Layout> targets_;
};

}  // namespace

std::unique_ptr<RigidityEngine> upload(const SourceTables& source, const TargetList& targets) {
  return std::make_unique<Engine>(source, targets);
}

}  // namespace pliant::kernels::reference
