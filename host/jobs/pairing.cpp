// Pairing for any job, and the jobs that do nothing else: correspond and markers.

#include "jobs/pairing.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "formats/formats.hpp"
#include "io/assets.hpp"
#include "jobs/run.hpp"
#include "pairing/map.hpp"

namespace pliant::jobs {
namespace {

/// A bind pose is symmetric, with its limbs apart, so a stored one has to fit this much better.
constexpr double kBetterFit = 0.5;
/// A target is compared under the map of its stored pose, which favours that.
constexpr double kBetterTarget = 0.9;

/// Null if the source has none but its stored pose.
std::shared_ptr<const Mesh> in_bind_pose(const std::string& path, const Mesh& stored, Context& context) {
  const std::shared_ptr<const Mesh> bound =
      context.plan(plan_key(CorrespondJob{.source = path}) + " bind", 48 * stored.vertex_count(), [&] {
        std::optional<std::vector<Vec3>> positions = io::bind_pose_of(stored);
        Mesh mesh = positions ? stored : Mesh();
        if (positions) mesh.positions = std::move(*positions);
        return mesh;
      });
  return bound->positions.empty() ? nullptr : bound;
}

/// Takes a mesh's hidden objects out of its side of a map that has them, with their pairs.
void leave_out_hidden(const Mesh& mesh, std::size_t& vertex_count, std::vector<Triangle>& triangles,
                      std::vector<Correspondence::Pair>& pairs, Index Correspondence::Pair::* side) {
  const std::vector<Index> vertices = io::shown_vertices(mesh);
  if (vertices.empty() || vertices.size() != vertex_count) return;
  vertex_count = mesh.vertex_count();
  std::vector<Index> numbers;
  std::vector<Triangle> shown;
  for (const auto& [a, b, c] : triangles) {
    const Triangle own{vertices[a], vertices[b], vertices[c]};
    const bool is_hidden = std::ranges::count(own, kNoIndex) > 0;
    numbers.push_back(is_hidden ? kNoIndex : static_cast<Index>(shown.size()));
    if (!is_hidden) shown.push_back(own);
  }
  triangles = std::move(shown);
  for (Correspondence::Pair& pair : pairs) pair.*side = numbers[pair.*side];
  std::erase_if(pairs, [&](const Correspondence::Pair& pair) { return pair.*side == kNoIndex; });
}

/// A map from before version 0.3 has an FBX file's hidden meshes.
void leave_out_hidden(Correspondence& map, const Mesh& source, const Mesh& target) {
  leave_out_hidden(source, map.source_vertex_count, map.source_triangles, map.pairs,
                   &Correspondence::Pair::source);
  leave_out_hidden(target, map.target_vertex_count, map.target_triangles, map.pairs,
                   &Correspondence::Pair::target);
  map.same_vertices = map.same_vertices && map.source_vertex_count == map.target_vertex_count;
}

/// So that a bad path fails before the work.
void check_output(const std::string& path, std::string_view what) {
  if (io::find_format(path) != nullptr) fail("{}: {}", path, what);
  std::ignore = io::OutputFile(path);
}

}  // namespace

PointMarkers given_markers(const std::string& pairs, const std::string& source_points,
                           const std::string& target_points, const Mesh& source, const Mesh& target) {
  if (!pairs.empty()) return {read_markers(pairs, source, target)};
  return source_points.empty() ? PointMarkers()
                               : read_point_markers(source_points, target_points, source, target);
}

Pairer::Pairer(CorrespondJob job, std::string map_file, SharedMesh source, SharedMesh target,
               Context& context)
    : job_(std::move(job)),
      map_file_(std::move(map_file)),
      stored_(std::move(source)),
      stored_target_(std::move(target)),
      context_(context) {}

RestSource Pairer::choose_rest(RestPose asked) {
  RestSource stored{RestPose::kStored, stored_};
  if (asked == RestPose::kStored) return stored;
  RestSource bind{RestPose::kBind, in_bind_pose(job_.source, *stored_, context_)};
  if (!bind.mesh) return stored;
  if (asked == RestPose::kBind) return bind;

  std::shared_ptr<const pairing::Pairing> pairing;
  try {
    pairing = pair(bind);
  } catch (const InputError&) {
    // If the stored pose fails too, its error is the one that counts.
    pairing = pair(stored);
  }
  const bool keep = rest_misfit(*stored_, *target_, pairing->map) <
                    kBetterFit * rest_misfit(*bind.mesh, *target_, pairing->map);
  context_.note({remark(fmt::format(
      "{}: its {} pose is taken for its rest pose, as it suits {}; --rest-pose {} takes the other",
      job_.source, keep ? "stored" : "bind", target_->name, keep ? "bind" : "stored"))});
  return keep ? stored : bind;
}

Pairer::SharedMesh Pairer::choose_target(const RestSource& source) {
  const SharedMesh bound = in_bind_pose(job_.target, *stored_target_, context_);
  if (!bound) return target_;
  try {
    const Correspondence& map = pair(source)->map;
    if (map.same_vertices ||
        rest_misfit(*source.mesh, *bound, map) > kBetterTarget * rest_misfit(*source.mesh, *target_, map)) {
      return target_;
    }
  } catch (const InputError&) {
    // A pose in which no markers are found does not suit.
    if (!map_file_.empty()) throw;
  }
  context_.note({remark(fmt::format("{}: its bind pose is taken for its rest pose, as it suits {}",
                                    job_.target, job_.source))});
  last_ = {};
  return target_ = bound;
}

std::shared_ptr<const pairing::Pairing> Pairer::pair(const RestSource& source) {
  if (last_.second && last_.first == source.pose) return last_.second;
  job_.rest_pose = source.pose;
  const std::string key =
      map_file_.empty()
          ? plan_key(job_)
          : plan_key(TransferJob{.source = job_.source, .target = job_.target, .map = map_file_});
  last_ = {source.pose, context_.plan(key + (target_ == stored_target_ ? "" : " bind"),
                                      16 * (stored_->corners.size() + target_->corners.size()),
                                      [&] { return announced(make(*source.mesh)); })};
  return last_.second;
}

pairing::Pairing Pairer::make(const Mesh& source) const {
  if (!map_file_.empty()) {
    pairing::Pairing saved{context_.stage({"read", map_file_}, [&] { return read_map(map_file_); })};
    leave_out_hidden(saved.map, source, *target_);
    pairing::check_map(map_file_, saved.map, source, *target_);
    return saved;
  }
  // Points were picked on the mesh as a viewer shows it.
  const PointMarkers given =
      given_markers(job_.markers, job_.source_markers, job_.target_markers, *stored_, *stored_target_);
  CorrespondOptions options = job_.correspond;
  if (!job_.source_mask.empty()) {
    const Weights mask = read_weights(job_.source_mask, source, WeightChannel::kAnimation);
    options.source_mask.assign(mask.values().begin(), mask.values().end());
  }
  const pairing::Bodies bodies{io::faces_of_body(*stored_), io::faces_of_body(*target_)};
  const auto pair_anew = [&] {
    return context_.stage({"pair", job_.target}, [&] {
      return pairing::pair_meshes(source, *target_, given.markers, options, bodies);
    });
  };
  pairing::Pairing pairing = context_.recalled(
      Digest("surfaces")(source, *target_, given.markers, options, bodies.source, bodies.target), job_.target,
      pair_anew);
  pairing.map.notes.insert(pairing.map.notes.begin(), given.notes.begin(), given.notes.end());
  return pairing;
}

pairing::Pairing Pairer::announced(pairing::Pairing pairing) const {
  const auto& [map, found] = pairing;
  if (!found.markers.empty()) {
    context_.describe(fmt::format(
        "{}: matched {} of {} from {}{}", target_->name, map.matched_count(),
        counted(map.target_triangles.size(), "triangle"), counted(found.markers.size(), "marker"),
        found.found == 0
            ? ""
            : fmt::format(", {} found with a confidence of {:.2f}", found.found, found.confidence)));
  }
  return pairing;
}

Json to_json(const MapQuality& quality) {
  return {{"target_covered", quality.target_covered},
          {"source_used", quality.source_used},
          {"distorted", quality.distorted},
          {"flipped", quality.flipped}};
}

Json to_json(const FoundMarkers& markers) {
  return {{"given", markers.markers.size() - markers.found},
          {"found", markers.found},
          {"confidence", markers.confidence}};
}

void execute(const CorrespondJob& job, Context& context) {
  check_output(job.output, "a map is JSON, not a mesh; name it .map or .json");
  const std::shared_ptr<const Mesh> stored = context.mesh(job.source);
  Pairer pairer(job, "", stored, context.mesh(job.target), context);
  const RestSource source = pairer.choose_rest(job.rest_pose);
  const std::shared_ptr<const Mesh> target = pairer.choose_target(source);
  const std::shared_ptr<const pairing::Pairing> pairing = pairer.pair(source);
  context.note(pairing->map.notes);
  const Correspondence& map = pairing->map;
  write_map(job.output, map);
  context.report("triangles", map.target_triangles.size());
  context.report("matched", map.matched_count());
  context.report("markers", to_json(pairing->markers));
  if (context.reporting()) context.report("pairing", to_json(assess(*source.mesh, *target, map)));
  context.say(fmt::format("wrote {}: {}, {:.2f} s", job.output, counted(map.pairs.size(), "pair"),
                          context.seconds()));
}

void execute(const MarkersJob& job, Context& context) {
  check_output(job.output, "markers are text, not a mesh; name it .txt, .csv or .yml");
  const std::shared_ptr<const Mesh> stored = context.mesh(job.source);
  const std::shared_ptr<const Mesh> target = context.mesh(job.target);
  const CorrespondJob pairing{.source = job.source,
                              .target = job.target,
                              .markers = job.markers,
                              .source_markers = job.source_markers,
                              .target_markers = job.target_markers};
  const RestSource source = Pairer(pairing, "", stored, target, context).choose_rest(job.rest_pose);
  const PointMarkers given =
      given_markers(job.markers, job.source_markers, job.target_markers, *stored, *target);
  context.note(given.notes);
  const FoundMarkers found = find_markers(*source.mesh, *target, given.markers);
  context.note(found.notes);
  write_markers(job.output, found.markers);
  context.report("markers", to_json(found));
  context.say(fmt::format("wrote {}: {}, with a confidence of {:.2f}, {:.2f} s", job.output,
                          counted(found.markers.size(), "marker"), found.confidence, context.seconds()));
}

}  // namespace pliant::jobs
