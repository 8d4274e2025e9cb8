// Morphs, and the matchings that they need.

#include <deque>

#include "core/fail.hpp"
#include "core/progress.hpp"
#include "files/input_file.hpp"
#include "files/sequence.hpp"
#include "formats/formats.hpp"
#include "jobs/pairing.hpp"
#include "jobs/run.hpp"
#include "mesh/triangulate.hpp"
#include "morph/plan.hpp"

namespace pliant::jobs {
namespace {

using Meshes = std::vector<std::shared_ptr<const Mesh>>;

bool has_concave_facet(const Mesh& mesh) {
  for (std::size_t f = 0; f < mesh.face_count(); ++f) {
    const std::span<const Index> face = mesh.face(f);
    const auto at = [&](std::size_t c) { return mesh.positions[face[c % face.size()]]; };
    const Vec3 normal = polygon_normal(mesh.positions, face);
    for (std::size_t c = 0; c < face.size(); ++c) {
      if (dot(cross(at(c + 1) - at(c), at(c + 2) - at(c + 1)), normal) < -1e-4 * dot(normal, normal)) {
        return true;
      }
    }
  }
  return false;
}

void check(const MorphJob& job) {
  const std::size_t pairs = job.meshes.size() / 2;
  if (job.meshes.size() % 2 == 1) {
    fail("got {}; a morph takes two, or two for each output", counted(job.meshes.size(), "mesh"));
  }
  for (const auto& [flag, values] :
       {std::pair("--output", &job.output), std::pair("--matching", &job.matching),
        std::pair("--use-matching", &job.use_matching)}) {
    if (!values->empty() && values->size() != pairs) {
      fail("{} is given {}, for {} of meshes", flag, counted(values->size(), "time"), counted(pairs, "pair"));
    }
  }
  const bool surface = job.method == MorphMethod::kSurface;
  if (surface && (job.power || !job.matching.empty() || !job.use_matching.empty())) {
    fail("--power, --matching and --use-matching are for --method facets");
  }
  if (!surface && !job.markers.empty()) fail("--markers are for --method surface");
  if (!surface && !job.source_markers.empty()) fail("--source-markers are for --method surface");
  if (surface && job.staging.stagger > 0) fail("--stagger is for --method facets, as one skin moves as one");
  for (const std::string& name : job.output) {
    io::output_format(name);
    if (job.staging.blend_colors && job.frames > 1 && !io::NumberedName::parse(name)) {
      fail("{}: only a sequence such as name.%04d.ply holds colours that change, as --blend-colors needs",
           name);
    }
  }
  for (const std::string& name : job.matching) {
    if (io::extension_of(name) != ".npy") fail("{}: a matching is written as .npy", name);
    // Opened and dropped, so that a bad path fails before the work.
    std::ignore = io::OutputFile(name);
  }
}

/// Backends may settle in different matchings, so the key of a plan that follows from one holds this too.
std::string backend_key(const Context& context) {
  return std::string(to_string(context.execution().backend));
}

std::vector<Matching> matchings_for(const MorphJob& job, const Meshes& meshes, Context& context) {
  std::vector<Matching> matchings;
  for (const std::string& path : job.use_matching) {
    const std::size_t first = 2 * matchings.size();
    const std::vector<Index>& main = matchings.emplace_back(Matching{read_matching(path)}).main;
    blaming(path, [&] { morph::check_matching(*meshes[first], *meshes[first + 1], main); });
  }
  if (!matchings.empty()) return matchings;

  Workload workload;
  for (std::size_t m = 0; m < meshes.size(); m += 2) {
    workload = workload + matching_workload(meshes[m]->face_count(), meshes[m + 1]->face_count());
  }
  const Execution execution = context.choose(workload);
  const auto search = [&] {
    std::vector<std::vector<Vec3>> centroids(meshes.size());
    for (std::size_t m = 0; m < meshes.size(); ++m) centroids[m] = facet_centroids(*meshes[m]);
    std::vector<PointPair> pairs(meshes.size() / 2);
    for (std::size_t p = 0; p < pairs.size(); ++p) pairs[p] = {centroids[2 * p], centroids[2 * p + 1]};
    const double start = context.seconds();
    std::vector<Matching> found = match_points(pairs, {job.power.value_or(1), true}, execution);
    return std::pair(std::move(found), context.seconds() - start);
  };
  const auto searched = context.plan(plan_key(job) + backend_key(context),
                                     meshes.size() * meshes[0]->face_count() * sizeof(Index), search);
  matchings = searched->first;
  context.report("matching_backend", to_string(execution.backend));
  context.report("matching_seconds", searched->second);
  std::vector<double> distances;
  for (const Matching& matching : matchings) {
    distances.push_back(matching.distance);
    context.say(fmt::format("matched {}, with a summed distance of {:.6g}",
                            counted(matching.main.size(), "facet"), matching.distance));
  }
  context.report("distances", distances);
  return matchings;
}

/// The job as it would be for one pair alone.
MorphJob for_pair(const MorphJob& all, std::size_t pair) {
  MorphJob job = all;
  job.meshes = {all.meshes[2 * pair], all.meshes[2 * pair + 1]};
  job.markers = value_for(all.markers, "--markers", pair, all.output.size(), "pair");
  job.source_markers = value_for(all.source_markers, "--source-markers", pair, all.output.size(), "pair");
  job.target_markers = value_for(all.target_markers, "--target-markers", pair, all.output.size(), "pair");
  job.use_matching = value_for(all.use_matching, "--use-matching", pair, all.output.size(), "pair");
  return job;
}

/// Each frame is a mesh of its own.
void write_with_colors(const Morph& morph, const std::string& path, std::size_t frames, Context& context) {
  MorphWorkspace workspace(morph, context.choose(morph.workload(frames)));
  const ApplyOptions verified{.verifier = context.verifier(frames)};
  Animation one(morph.mesh().vertex_count(), 1);
  const auto mesh_at = [&](std::size_t f) {
    const std::vector<double> amount = progress_of(f, 1, frames);
    Mesh mesh = morph.mesh();
    mesh.notes = workspace.apply(amount, one.view(), verified);
    if (!mesh.notes.empty()) context.outcome().converged = false;
    mesh.positions.assign(one.positions().begin(), one.positions().end());
    mesh.colors = morph.colors(amount[0]);
    return mesh;
  };
  write_changing_faces(path, frames, mesh_at, context);
}

}  // namespace

void execute(const MorphJob& job, Context& context) {
  check(job);
  Meshes meshes;
  for (const std::string& path : job.meshes) meshes.push_back(context.mesh(path));
  const bool surface = job.method == MorphMethod::kSurface;
  const std::vector<Matching> matchings =
      surface ? std::vector<Matching>() : matchings_for(job, meshes, context);
  const std::string matched_on = backend_key(context);

  struct Written {
    std::size_t pair;
    Morph morph;
    AnimationWriter writer;
  };
  std::deque<Written> waiting;
  const auto publish = [&] {
    for (; !waiting.empty(); waiting.pop_front()) {
      auto& [pair, morph, writer] = waiting.front();
      context.commit(writer, job.output[pair]);
      if (!job.matching.empty()) write_matching(job.matching[pair], matchings[pair].main);
      context.wrote(job.output[pair], job.frames, counted_vertices(morph.mesh().vertex_count()));
    }
  };
  for (std::size_t p = 0; p < job.output.size(); ++p) {
    const Mesh& a = *meshes[2 * p];
    const Mesh& b = *meshes[2 * p + 1];
    const MorphJob one = for_pair(job, p);
    const PointMarkers given =
        given_markers(one.markers[0], one.source_markers[0], one.target_markers[0], a, b);
    context.note(given.notes);
    const Morph morph =
        *context.plan(plan_key(one) + matched_on, kPlanBytes * (a.vertex_count() + b.vertex_count()), [&] {
          if (!surface) return Morph::facets(a, b, matchings[p].main, job.staging);
          return Morph::surface(a, b, given.markers, job.staging);
        });
    context.note(a.notes);
    context.note(morph.notes());
    if (job.staging.blend_colors) {
      write_with_colors(morph, job.output[p], job.frames, context);
      if (!job.matching.empty()) write_matching(job.matching[p], matchings[p].main);
      continue;
    }
    if (!surface && io::extension_of(job.output[p]) == ".glb" && has_concave_facet(b)) {
      context.note(
          {fmt::format("{}: a GLB's triangles are fixed in its first frame, and may spill out of the concave "
                       "facets of {}; a sequence such as name.%04d.obj is exact",
                       job.output[p], b.name)});
    }
    waiting.push_back({p, morph, {job.output[p], morph.mesh(), job.frames, context.write_options()}});
    MorphWorkspace workspace(morph, context.choose(morph.workload(job.frames)));
    const ApplyOptions verified{.verifier = context.verifier(job.frames)};
    context.stream(
        waiting.back().writer, job.frames, workspace.chunk_frames(), [&](std::size_t first, FrameView chunk) {
          const Notes notes = workspace.apply(progress_of(first, chunk.frames, job.frames), chunk, verified);
          if (!notes.empty()) context.outcome().converged = false;
          context.note(notes);
        });
    // A later pair that fails its verification leaves no output of this one either.
    if (verified.verifier == nullptr) publish();
  }
  publish();
}

}  // namespace pliant::jobs
