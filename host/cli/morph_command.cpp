// pliant morph.

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "core/fail.hpp"
#include "core/progress.hpp"
#include "io/formats.hpp"
#include "io/input_file.hpp"
#include "mesh/triangulate.hpp"
#include "morph/plan.hpp"

namespace pliant::cli {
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

void check(const MorphArguments& arguments, Context& context) {
  const std::size_t pairs = arguments.meshes.size() / 2;
  if (arguments.meshes.size() % 2 == 1) {
    fail("got {}; a morph takes two, or two for each output", counted(arguments.meshes.size(), "mesh"));
  }
  for (const auto& [flag, values] :
       {std::pair("-o", &arguments.outputs), std::pair("--matching", &arguments.matchings),
        std::pair("--use-matching", &arguments.saved_matchings)}) {
    if (!values->empty() && values->size() != pairs) {
      fail("{} is given {}, for {} of meshes", flag, counted(values->size(), "time"), counted(pairs, "pair"));
    }
  }
  if (arguments.surface &&
      (arguments.power || !arguments.matchings.empty() || !arguments.saved_matchings.empty())) {
    fail("--power, --matching and --use-matching are for --method facets");
  }
  if (!arguments.surface && !arguments.markers.empty()) fail("--markers are for --method surface");
  Strings inputs = arguments.meshes;
  for (const Strings* list : {&arguments.markers, &arguments.saved_matchings}) {
    inputs.insert(inputs.end(), list->begin(), list->end());
  }
  Strings outputs = arguments.outputs;
  for (const std::string& name : outputs) io::output_format(name);
  for (const std::string& name : arguments.matchings) {
    if (io::extension_of(outputs.emplace_back(name)) != ".npy") {
      fail("{}: a matching is written as .npy", name);
    }
    // Opened and dropped, so that a bad path fails before the work.
    std::ignore = io::OutputFile(name);
  }
  context.protect(inputs, outputs);
}

std::vector<Matching> matchings_for(const MorphArguments& arguments, const Meshes& meshes, Context& context) {
  std::vector<Matching> matchings;
  for (const std::string& path : arguments.saved_matchings) {
    const std::size_t first = 2 * matchings.size();
    const std::vector<Index>& main = matchings.emplace_back(Matching{read_matching(path)}).main;
    blaming(path, [&] { morph::check_matching(*meshes[first], *meshes[first + 1], main); });
  }
  if (!matchings.empty()) return matchings;

  const auto search = [&] {
    std::vector<std::vector<Vec3>> centroids(meshes.size());
    for (std::size_t m = 0; m < meshes.size(); ++m) centroids[m] = facet_centroids(*meshes[m]);
    std::vector<PointPair> pairs(meshes.size() / 2);
    for (std::size_t p = 0; p < pairs.size(); ++p) pairs[p] = {centroids[2 * p], centroids[2 * p + 1]};
    const double start = context.seconds();
    std::vector<Matching> found =
        match_points(pairs, {arguments.power.value_or(1), true}, context.execution());
    return std::pair(std::move(found), context.seconds() - start);
  };
  const auto searched = context.plan(fmt::format("{} {}{}", json_strings(arguments.meshes),
                                                 arguments.power.value_or(1), context.backend_key()),
                                     meshes.size() * meshes[0]->face_count() * sizeof(Index), search);
  matchings = searched->first;
  context.report("matching_seconds", fmt::format("{:.6f}", searched->second));
  std::vector<double> distances;
  for (const Matching& matching : matchings) {
    distances.push_back(matching.distance);
    context.say(fmt::format("matched {}, with a summed distance of {:.6g}",
                            counted(matching.main.size(), "facet"), matching.distance));
  }
  context.report("distances", fmt::format("[{}]", fmt::join(distances, ", ")));
  return matchings;
}

}  // namespace

void run_morph(const MorphArguments& arguments, Context& context) {
  check(arguments, context);
  Meshes meshes;
  for (const std::string& path : arguments.meshes) meshes.push_back(context.mesh(path));
  const std::size_t pairs = arguments.outputs.size();
  const std::vector<Matching> matchings =
      arguments.surface ? std::vector<Matching>() : matchings_for(arguments, meshes, context);

  for (std::size_t p = 0; p < pairs; ++p) {
    const Mesh& a = *meshes[2 * p];
    const Mesh& b = *meshes[2 * p + 1];
    const std::string markers = value_for(arguments.markers, "--markers", p, pairs, "pair");
    const std::string key =
        json_strings({arguments.meshes[2 * p], arguments.meshes[2 * p + 1], markers,
                      value_for(arguments.saved_matchings, "--use-matching", p, pairs, "pair")}) +
        fmt::format("{} {}{}", arguments.surface, arguments.power.value_or(1), context.backend_key());
    const Morph morph = *context.plan(key, kPlanBytes * (a.vertex_count() + b.vertex_count()), [&] {
      if (!arguments.surface) return Morph::facets(a, b, matchings[p].main);
      return Morph::surface(a, b, markers.empty() ? std::vector<Marker>() : read_markers(markers, a, b));
    });
    context.note(a.notes);
    context.note(morph.notes());
    if (!arguments.surface && io::extension_of(arguments.outputs[p]) == ".glb" && has_concave_facet(b)) {
      context.note(
          {fmt::format("{}: a GLB's triangles are fixed in its first frame, and may spill out of the concave "
                       "facets of {}; "
                       "a sequence such as name.%04d.obj is exact",
                       arguments.outputs[p], b.name)});
    }
    AnimationWriter writer(arguments.outputs[p], morph.mesh(), arguments.frames, context.write_options());
    MorphWorkspace workspace(morph, context.execution());
    Animation chunk;
    for (std::size_t done = 0; done < arguments.frames; done += chunk.frame_count()) {
      context.progress(done, arguments.frames);
      workspace.evaluate(progress_of(done, workspace.chunk_frames(), arguments.frames), chunk);
      writer.write(chunk);
    }
    context.note(writer.commit());
    if (!arguments.matchings.empty()) write_matching(arguments.matchings[p], matchings[p].main);
    context.wrote(arguments.outputs[p], arguments.frames, counted_vertices(morph.mesh().vertex_count()),
                  resolve_backend(context.execution()));
  }
}

}  // namespace pliant::cli
