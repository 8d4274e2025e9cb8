// A skeleton into a bare mesh.

#include "core/fail.hpp"
#include "formats/formats.hpp"
#include "jobs/findings.hpp"
#include "jobs/run.hpp"
#include "pliant/rigging.hpp"

namespace pliant::jobs {

void execute(const RigJob& job, Context& context) {
  if (io::output_format(job.output).write_asset == nullptr) {
    fail("{}: this format cannot hold a rig; write .glb, .fbx or .usd", job.output);
  }
  RigOptions options = job.rig;
  if (!job.rig_corrections.empty()) options.corrections = read_rig_corrections(job.rig_corrections);
  Asset bare = read_asset(job.mesh);
  Asset asset = job.like.empty() ? add_rig(std::move(bare), options)
                                 : add_rig(std::move(bare), read_asset(job.like), options);
  context.note(asset.mesh.notes);
  if (Findings* const findings = context.workbench().findings) {
    findings->rig = std::move(asset);
    return;
  }
  write_rigged(job.output, asset, context);
  sum_up(asset, job.output, context);
}

}  // namespace pliant::jobs
