// A skeleton into a bare mesh.

#include "core/fail.hpp"
#include "formats/formats.hpp"
#include "jobs/run.hpp"
#include "pliant/rigging.hpp"

namespace pliant::jobs {

void execute(const RigJob& job, Context& context) {
  if (io::output_format(job.output).write_asset == nullptr) {
    fail("{}: this format cannot hold a rig; write .glb, .fbx or .usd", job.output);
  }
  Asset bare = read_asset(job.mesh);
  Asset asset = job.like.empty() ? add_rig(std::move(bare), job.rig)
                                 : add_rig(std::move(bare), read_asset(job.like), job.rig);
  context.note(asset.mesh.notes);
  write_rigged(job.output, asset, context);
  sum_up(asset, job.output, context);
}

}  // namespace pliant::jobs
