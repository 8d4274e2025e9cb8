#include "rigidity/repaint.hpp"

#include "core/fail.hpp"
#include "rigidity/matrix.hpp"

namespace pliant::rigidity {
namespace {

std::shared_ptr<Plan> copy_to_paint(const Plan& plan, std::size_t values) {
  if (!plan.why_no_gradient.empty()) {
    fail("{}: its rigidity is part of its plan, as {}", plan.target_name, plan.why_no_gradient);
  }
  auto copy = std::make_shared<Plan>(plan);
  copy->painting.rigidities = values;
  if (values > 0) copy->gauge.restrain();
  return copy;
}

}  // namespace

std::shared_ptr<const Plan> repaint(const Plan& plan, const Weights& rigidity) {
  const std::shared_ptr<Plan> copy = copy_to_paint(plan, rigidity.values().size());
  check_weights(rigidity.values(), "rigidity", plan.target_name, plan.painting.vertices);
  kernels::Elements& elements = copy->target.elements;
  std::vector<double> painted(elements.count() - elements.links.size());
  paint_elements(plan.painting, elements, rigidity.values(), painted);
  elements.rigidity = {};
  for (const double value : painted) elements.rigidity.append(value);
  copy->target.rigid = std::ranges::max(painted) > 0;
  factor(*copy, plan.solver.kind);
  return copy;
}

std::shared_ptr<const Plan> paint_by_frame(const Plan& plan) {
  if (plan.solver.kind != Solver::kCholesky) {
    fail("{}: a rigidity for each frame needs --solver cholesky", plan.target_name);
  }
  const std::shared_ptr<Plan> copy = copy_to_paint(plan, plan.painting.vertices);
  copy->target.rigid = true;
  if (plan.target.elements.is_solid()) copy->contrast = kMaxWeight;
  copy->target.stack = std::make_shared<kernels::StackTables>(stack_of(plan.target));
  copy->target.system.factor = {};
  return copy;
}

}  // namespace pliant::rigidity
