// Describing files.

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "files/text.hpp"
#include "interrupt.hpp"
#include "io/blendshapes.hpp"
#include "io/chosen_clips.hpp"
#include "jobs/input.hpp"
#include "pliant/inspect.hpp"
#include "rig/clips.hpp"

namespace pliant::jobs {
namespace {

/// The names that a mesh's parts use, each once.
Strings distinct(const Mesh& mesh, std::string Part::* name) {
  Strings names;
  std::set<std::string> seen{""};
  for (const Part& part : mesh.parts) {
    if (seen.insert(part.*name).second) names.push_back(part.*name);
  }
  return names;
}

/// A line for each fact that is not an empty list.
std::string as_table(const Json& facts) {
  std::string table;
  for (const auto& [key, value] : facts.items()) {
    std::string label = key;
    std::replace(label.begin(), label.end(), '_', ' ');
    std::string text;
    for (const Json& item : value) {
      if (!text.empty()) text += item.is_string() ? ", " : " ";
      text += item.is_string()         ? io::one_line(io::to_utf8(item.get_ref<const std::string&>()))
              : item.is_number_float() ? fmt::format("{:g}", item.get<double>())
                                       : dump(item);
    }
    if (!value.empty()) table += fmt::format("{:<20}{}\n", label, text);
  }
  return table;
}

/// Reads all the frames, and returns why a solve would refuse one, if it would.
std::optional<std::string> fault_in(AnimationReader& reader, Context& context) {
  constexpr std::size_t kChunkPoints = 100'000;
  try {
    while (reader.frames_left() > 0) {
      check_interrupt();
      reader.read(kChunkPoints / reader.vertex_count() + 1);
      context.progress(reader.frame_count() - reader.frames_left(), reader.frame_count());
    }
  } catch (const InputError& error) {
    return error.what();
  }
  return {};
}

Strings bones_of(const io::SharedFile& file) {
  Strings names;
  for (const Joint& joint : file ? std::span(file->outline.skeleton.joints) : std::span<const Joint>()) {
    if (joint.is_bone) names.push_back(joint.name);
  }
  return names;
}

/// Of a file that has only a skeleton.
Json describe_motion(const InfoJob& job, const io::SharedFile& file, Context& context) {
  Notes notes = file->outline.mesh.notes;
  const io::Take take{job.clip.size() == 1 && job.clip[0] != "all" ? job.clip[0] : ""};
  const std::optional<Clip> clip = io::take_clip(io::ShownFile(file), take, job.common.fps, notes);
  context.note(notes);
  Json facts{{"vertices", 0}, {"faces", 0}};
  if (clip) {
    const double fps = job.common.fps.value_or(clip->fps.value_or(kDefaultFps));
    facts["frames"] = rig::frames_in(clip->duration, fps, file->outline.mesh.name);
    facts["fps"] = fps;
  }
  facts["joints"] = bones_of(file);
  facts["clips"] =
      io::clips_in(file->outline.mesh.name, [&](const io::Path& /*path*/) { return io::SharedFile(file); });
  return facts;
}

}  // namespace

void execute(const InfoJob& job, Context& context) {
  const std::filesystem::path first = Input::first_file(job.input);
  const io::SharedFile file = io::open_asset_file(first);
  const auto print = [&](const Json& facts) {
    context.print(job.json ? dump(facts, 2) + '\n' : as_table(facts));
  };
  if (file && file->outline.mesh.positions.empty() && job.mesh.empty()) {
    return print(describe_motion(job, file, context));
  }
  Input input(job, context);
  const Mesh& mesh = input.mesh;
  const MeshReport report = inspect(mesh);
  Json facts;
  facts["vertices"] = mesh.vertex_count();
  facts["faces"] = mesh.face_count();
  facts["triangles"] = report.triangles;
  facts["quads"] = report.quads;
  facts["ngons"] = report.ngons;
  if (io::input_format(first).read_volume != nullptr) {
    facts["tetrahedra"] = read_tet_mesh(first).tetrahedra.size();
  }
  facts["frames"] = input.frames.frame_count();
  if (const std::optional<double> fps = input.frames.fps()) facts["fps"] = *fps;
  facts["components"] = report.components;
  facts["boundary_edges"] = report.boundary_edges;
  facts["non_manifold_edges"] = report.non_manifold_edges;
  facts["clashing_edges"] = report.clashing_edges;
  facts["zero_area_faces"] = report.zero_area_faces;
  facts["repeated_faces"] = report.repeated_faces;
  facts["unused_vertices"] = report.unused_vertices;
  facts["duplicate_vertices"] = report.duplicate_vertices;
  facts["min"] = Json{report.low.x, report.low.y, report.low.z};
  facts["max"] = Json{report.high.x, report.high.y, report.high.z};
  facts["uv_sets"] = (mesh.corner_uvs.empty() ? 0 : 1) + mesh.extra_uvs.size();
  facts["vertex_colors"] = !mesh.colors.empty();
  facts["objects"] = distinct(mesh, &Part::object);
  facts["groups"] = distinct(mesh, &Part::group);
  facts["materials"] = distinct(mesh, &Part::material);
  facts["joints"] = bones_of(file);
  facts["clips"] = io::clips_in(first, [&](const io::Path& /*path*/) { return io::SharedFile(file); });
  facts["blendshapes"] = io::StoredShapes(first, mesh).names();
  if (const auto fault = input.frames.frame_count() > 1 ? fault_in(input.frames, context) : std::nullopt) {
    facts["unusable"] = *fault;
    context.note({*fault});
  }
  print(facts);
}

}  // namespace pliant::jobs
