#pragma once

#include <vector>

#include "contact/faults.hpp"
#include "jobs/context.hpp"

namespace pliant::jobs {

/// Carries a transfer's clips onto those of its targets whose joints the source's can drive, as `--method`
/// allows. `outputs` has a name for each target. Returns each target's entry in the report, which is null for
/// one that is left to the surface transfer.
std::vector<Json> transfer_joints(const TransferJob& job, const Strings& outputs, Context& context);

/// A report's "quality".
Json to_json(const contact::Faults& faults);

}  // namespace pliant::jobs
