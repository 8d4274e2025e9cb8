#include "pliant/transfer.hpp"

#include "rigidity/plan.hpp"

namespace pliant {

Transfer::Transfer(const Mesh& source, const Mesh& target, const Correspondence& map,
                   const RigidityOptions& options)
    : plan_(rigidity::make_plan(source, target, map, options, rigidity::SourceRole::kDrives)) {}

Animation Transfer::apply(const Animation& poses, const Execution& execution) const {
  return std::move(TransferWorkspace(*this, execution).apply(poses)[0].frames);
}

Animation Transfer::apply(const Animation& poses, const Animation& handles,
                          const Execution& execution) const {
  return std::move(TransferWorkspace(*this, execution).apply(poses, {&handles, 1})[0].frames);
}

const Notes& Transfer::notes() const { return plan_->notes; }

Solver Transfer::solver() const { return plan_->solver.kind; }

}  // namespace pliant
