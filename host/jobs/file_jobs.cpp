// Converting and describing files.

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cpu/threads.hpp"
#include "interrupt.hpp"
#include "io/blendshapes.hpp"
#include "io/formats.hpp"
#include "io/input_file.hpp"
#include "io/sequence.hpp"
#include "io/shape_files.hpp"
#include "io/text.hpp"
#include "jobs/input.hpp"
#include "pliant/inspect.hpp"

namespace pliant::jobs {
namespace {

using io::is_gltf;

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

}  // namespace

WriteOptions write_options(const AnimationReader& input, bool blendshapes, const std::string& output,
                           const Mesh* keeping, Context& context) {
  if (context.options().fps && input.fps() && context.options().fps != input.fps()) {
    context.note(
        {fmt::format("{}: the frames are kept as they are, so they play at {:g} a second in place of {:g}",
                     output, *context.options().fps, *input.fps())});
  }
  // Some files have nothing but blendshapes to give.
  const bool named = blendshapes || input.is_blendshapes();
  WriteOptions options = context.write_options(input.fps().value_or(kDefaultFps));
  if (io::names_shapes(output) || (named && io::output_format(output).blendshapes != nullptr)) {
    options.blendshape_names = input.frame_names();
  }
  if (io::names_shapes(output)) context.protect_shapes(output, options.blendshape_names);
  if (SampleFrames samples = input.sample_frames().value_or(SampleFrames{}); samples != SampleFrames{}) {
    if (io::extension_of(output) == ".pc2") {
      if (options.start_frame != 0) samples.start = static_cast<double>(options.start_frame);
      options.sample_frames = samples;
    } else if (samples != SampleFrames{static_cast<double>(options.start_frame), 1}) {
      context.note(
          {fmt::format("{}: the input's samples start at frame {:g} and are {:g} apart, which only a PC2 "
                       "keeps; here each is "
                       "one frame, which --start-frame and --fps place in time",
                       output, samples.start, samples.step)});
    }
  }
  // The plain form of one clip keeps the name that scripts know it by.
  if (const std::vector<NamedClip> clips = input.clips();
      options.blendshape_names.empty() && (clips.size() > 1 || options.compact.fits())) {
    options.clips = clips;
  }
  if (keeping != nullptr) options.keep_blendshapes_of = keeping->name;
  return options;
}

void carry_out(const ConvertJob& job, Context& context) {
  const io::Format& format = io::output_format(job.output);
  Input input(job, context);
  const std::size_t available = input.frames.frame_count();
  if (job.frame >= available) {
    fail("--frame {}: the input has {}, counted from 0", job.frame.value_or(0), counted(available, "frame"));
  }
  // One mesh file holds one shape. A scene that has a rest shape of its own gives that, unless told
  // otherwise.
  const bool one_mesh =
      format.encoder != nullptr && !io::NumberedName::parse(job.output) && !io::names_shapes(job.output);
  const io::Format* const source = io::find_format(job.input[0]);
  const bool is_scene =
      is_gltf(job.input[0]) || (source != nullptr && source->clips != nullptr && !source->is_cache);
  const bool implied_rest = one_mesh && !job.frame && job.input.size() == 1 &&
                            (is_scene || input.frames.is_blendshapes()) && job.mesh.empty();
  const bool rest = job.rest || implied_rest;
  if (implied_rest && !job.rest && available > 1) {
    context.note({fmt::format(
        "{}: wrote the mesh at rest, without its {}; use --frame, or a sequence such as name.%04d{}",
        job.output, counted(available, "frame"), format.extension)});
  }
  if (input.mesh.face_count() == 0 && job.mesh.empty() && io::input_format(input.mesh.name).is_cache &&
      (format.encoder != nullptr || is_gltf(job.output))) {
    context.note(
        {fmt::format("{}: a point cache has no faces, so only points are written; --mesh supplies them",
                     input.mesh.name)});
  }

  const std::size_t count = rest || job.frame ? 1 : available;
  WriteOptions options = context.write_options();
  if (count == available && !rest) {
    // An input's own blendshapes may be the frames already.
    const bool own = job.mesh.empty() || io::identity_of(job.mesh) == io::identity_of(job.input[0]);
    const bool apart = !own || !(job.blendshapes || input.frames.is_blendshapes());
    options =
        write_options(input.frames, job.blendshapes, job.output, apart ? &input.mesh : nullptr, context);
  } else if (job.frame && io::names_shapes(job.output)) {
    options.blendshape_names = {input.frames.frame_names()[*job.frame]};
    context.protect_shapes(job.output, options.blendshape_names);
  }
  AnimationWriter writer(job.output, input.mesh, count, options);
  if (rest) writer.write(input.mesh.positions);
  input.frames.skip(job.frame.value_or(0));
  // A chunk stays in the threads' caches between reading and writing, and has a frame for each to encode.
  constexpr std::size_t kThreadPoints = 100'000;
  const std::size_t vertices = input.frames.vertex_count();
  // Where the bytes are only copied, a second thread would cost half as much CPU time again, to save a sixth.
  const auto is_raw = [](const std::string& path) {
    return io::extension_of(path) == ".npy" || io::extension_of(path) == ".pc2";
  };
  const bool copied = input.frames.scalar() == Scalar::kFloat && is_raw(job.input[0]) && is_raw(job.output);
  const auto threads = static_cast<unsigned>(copied ? 1 : kernels::cpu::Threads::current_count());
  context.stream({.frames = rest ? 0 : count,
                  .chunk_frames = threads * (kThreadPoints / vertices + 1),
                  .input = {vertices, input.frames.scalar()},
                  .read = [&](FrameView chunk) { input.frames.read(chunk); },
                  .write = [&](std::size_t /*output*/, ConstFrameView chunk) { writer.write(chunk); }},
                 threads);
  context.outcome().frames = count;
  context.commit(writer, job.output);
  context.say(fmt::format("wrote {}: {} of {}", job.output, counted(count, "frame"),
                          counted_vertices(input.mesh.vertex_count())));
}

void carry_out(const InfoJob& job, Context& context) {
  Input input(job, context);
  const Mesh& mesh = input.mesh;
  const MeshReport report = inspect(mesh);
  Json facts;
  facts["vertices"] = mesh.vertex_count();
  facts["faces"] = mesh.face_count();
  facts["triangles"] = report.triangles;
  facts["quads"] = report.quads;
  facts["ngons"] = report.ngons;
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
  const std::filesystem::path first = Input::first_file(job.input);
  const io::GltfContents contents =
      is_gltf(first) ? io::list_gltf(first) : io::GltfContents{{}, io::blendshapes_in(first)};
  const auto clips_of = io::input_format(first).clips;
  facts["clips"] = clips_of != nullptr ? clips_of(first) : contents.clips;
  // A baked clip has a morph target for each frame, which is not worth listing.
  const bool baked = is_gltf(first) && contents.blendshapes.size() > 1 &&
                     contents.blendshapes.size() == input.frames.frame_count() && input.frames.fps();
  facts["blendshapes"] = baked ? Strings() : contents.blendshapes;
  if (const auto fault = input.frames.frame_count() > 1 ? fault_in(input.frames, context) : std::nullopt) {
    facts["unusable"] = *fault;
    context.note({*fault});
  }
  context.print(job.json ? dump(facts, 2) + '\n' : as_table(facts));
}

}  // namespace pliant::jobs
