#pragma once

#include <vector>

#include "jobs/context.hpp"
#include "quality/faults.hpp"
#include "quality/unresolved.hpp"

namespace pliant::jobs {

/// Carries a transfer's clips onto those of its targets whose joints the source's can drive, as `--method`
/// allows. `outputs` has a name for each target. Returns each target's entry in the report, which is null for
/// one that is left to the surface transfer.
std::vector<Json> transfer_joints(const TransferJob& job, const Strings& outputs, Context& context);

/// A report's "quality".
Json to_json(const quality::Faults& faults);
Json to_json(const quality::UnresolvedFrames& unresolved);

}  // namespace pliant::jobs
