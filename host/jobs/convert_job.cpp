// Converting files.

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "core/fail.hpp"
#include "cpu/threads.hpp"
#include "files/file_log.hpp"
#include "files/input_file.hpp"
#include "files/sequence.hpp"
#include "formats/formats.hpp"
#include "formats/units.hpp"
#include "io/gather.hpp"
#include "io/shape_files.hpp"
#include "jobs/input.hpp"
#include "rig/joints.hpp"
#include "rig/objects.hpp"

namespace pliant::jobs {
namespace {

using io::is_gltf;

/// A BVH states no units, and one that is not in metres makes a giant in a format that does.
Notes doubt_units(const Asset& asset, const std::string& output) {
  constexpr double kLargestCreature = 10;
  if (!io::input_format(asset.mesh.name).is_skeleton || io::output_format(output).is_skeleton) return {};
  std::vector<Vec3> joints;
  for (const Affine& world : asset.skeleton.world()) joints.push_back(world.translation);
  const double size = diagonal(joints);
  if (size < kLargestCreature) return {};
  return {
      fmt::format("{}: BVH states no units, so its skeleton is taken to be {:.0f} metres across; if that is "
                  "centimetres, give --meters-per-unit 0.01",
                  asset.mesh.name, size)};
}

/// Writes the inputs as one asset, if they are the files of a rig and nothing asks for their frames.
bool convert_rig(const ConvertJob& job, Context& context) {
  const JobOptions& common = context.options();
  const CompactOptions& compact = common.compact;
  if (io::output_format(job.output).write_asset == nullptr || io::names_shapes(job.output) ||
      job.blendshapes || job.frame || job.turn_poses || compact.bones > 0 || compact.max_error ||
      compact.no_bones) {
    return false;
  }
  // With --bones target, the frames of a file that has a mesh are fitted anew.
  std::optional<Asset> asset = io::gather_asset({job.input.begin(), job.input.end()},
                                                {job.mesh, job.clip, common.fps, compact.own_skeleton});
  if (!asset) return false;
  if (job.rest) asset->clips.clear();
  for (const std::string& table : std::views::reverse(job.weights)) {
    context.note(add_performance(*asset, table, common.fps));
  }
  context.note(asset->mesh.notes);
  if (!common.meters_per_unit) context.note(doubt_units(*asset, job.output));
  write_rigged(job.output, *asset, context);
  sum_up(*asset, job.output, context);
  return true;
}

}  // namespace

void write_rigged(const std::string& output, Asset& asset, Context& context) {
  asset.units = io::units_of(asset.mesh, context.write_options());
  if (asset.mesh.appearance) {
    for (const Appearance::Image& image : asset.mesh.appearance->images) io::guard(image.file);
  }
  const AssetOptions options{context.options().compact.compress, context.options().start_frame};
  context.note(context.stage({"write", output}, [&] { return write_asset(output, asset, options); }));
}

void sum_up(const Asset& asset, const std::string& output, Context& context) {
  std::size_t frames = 0;
  for (const Clip& clip : asset.clips) {
    frames += static_cast<std::size_t>(std::min(clip.duration * frame_rate(clip) + 1.5, 1e18));
  }
  const std::size_t bones = rig::bone_count(asset.skeleton);
  context.outcome().frames = std::max<std::size_t>(frames, 1);
  context.report("frames", context.outcome().frames);
  context.report("vertices", asset.mesh.vertex_count());
  context.report("joints", bones);
  context.report("clips", asset.clips.size());
  const bool has_mesh = !io::output_format(output).is_skeleton;
  Strings parts;
  if (has_mesh && !asset.mesh.positions.empty()) parts.push_back(counted_vertices(asset.mesh.vertex_count()));
  if (bones > 0) parts.push_back(counted(bones, "joint"));
  if (has_mesh && !asset.blendshapes.empty()) {
    parts.push_back(counted(rig::blendshape_names(asset).size(), "blendshape"));
  }
  if (!asset.clips.empty()) parts.push_back(counted(asset.clips.size(), "clip"));
  context.say(fmt::format("wrote {}: {}", output, fmt::join(parts, ", ")));
}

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
  if (io::names_shapes(output) || (named && io::output_format(output).holds_blendshapes())) {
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

void execute(const ConvertJob& job, Context& context) {
  const io::Format& format = io::output_format(job.output);
  if (convert_rig(job, context)) return;
  if (!job.weights.empty()) {
    fail(
        "--weights adds a clip to a head that has blendshapes, in a GLB, VRM, FBX or USD file, and writes "
        "one of those "
        "with no --bones; convert that to get its frames");
  }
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
      is_gltf(job.input[0]) || (source != nullptr && source->open == nullptr && source->is_animated());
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
  Verifier* const verifier = input.frames.backend() && !rest ? context.verifier(count) : nullptr;
  context.stream({.frames = rest ? 0 : count,
                  .chunk_frames = threads * (kThreadPoints / vertices + 1),
                  .input = {vertices, input.frames.scalar()},
                  .read = [&](FrameView chunk) { input.frames.read(chunk, verifier); },
                  .write = [&](std::size_t /*output*/, ConstFrameView chunk) { writer.write(chunk); }},
                 threads);
  context.outcome().frames = count;
  if (const std::optional<Backend> backend = input.frames.backend()) context.ran_on(*backend);
  context.commit(writer, job.output);
  context.say(fmt::format("wrote {}: {} of {}", job.output, counted(count, "frame"),
                          counted_vertices(input.mesh.vertex_count())));
}

}  // namespace pliant::jobs
