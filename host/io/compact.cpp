#include "io/compact.hpp"

#include <fmt/format.h>

#include "core/fail.hpp"
#include "files/input_file.hpp"
#include "files/text.hpp"
#include "pliant/skin.hpp"

namespace pliant::io {

void check_compact(const Path& path, const WriteOptions& options) {
  const std::string name = path.string();
  const Format& format = output_format(path);
  const auto& [bones, own_skeleton, max_error, compress, no_bones] = options.compact;
  if (format.is_skeleton && (max_error || (bones == 0 && !own_skeleton))) {
    fail("{}: it holds only a skeleton, and these frames have none; give --bones, without --max-error", name);
  }
  if (!options.compact.fits() && !compress) return;
  if (format.write_asset == nullptr) {
    fail(
        "{}: --bones, --max-error and --compress are for a .glb output, and the first two also for FBX and "
        "USD",
        name);
  }
  if (!is_gltf(path) && (compress || options.instances)) {
    fail("{}: {} for a .glb output", name, compress ? "--compress is" : "a lake or a crowd with bones is");
  }
  if (bones > kMaxBones) fail("{}: {} bones are past the limit of {}", name, bones, kMaxBones);
  if (own_skeleton && (bones > 0 || options.instances)) {
    fail("{}: --bones target poses one mesh's own skeleton, so it takes no number, lake or crowd", name);
  }
  if (max_error && !(*max_error >= 1e-6 && *max_error <= 1)) {
    fail("{}: --max-error is a share of the diagonal from 1e-6 to 1, not {}", name, *max_error);
  }
  if ((bones > 0 || max_error) && !options.blendshape_names.empty()) {
    fail(
        "{}: these frames are named blendshapes, which --bones and --max-error would lose; --compress keeps "
        "them",
        name);
  }
}

void check_instances(const Path& path, const Instances& instances, const Mesh& mesh) {
  std::size_t vertices = 0;
  for (const Mesh& shape : instances.shapes) validate(shape);
  for (Index m = 0; m < instances.members.size(); ++m) {
    const auto& [shape, placement, name, repeats] = instances.members[m];
    const bool has_model = repeats == kNoIndex || (repeats < m && instances.members[repeats].shape == shape &&
                                                   instances.members[repeats].repeats == kNoIndex);
    const bool placed = placement.scale > 0 && std::abs(determinant(placement.rotation) - 1) < 1e-4 &&
                        is_finite(placement({1, 1, 1}));
    if (shape >= instances.shapes.size() || !has_model || !placed) {
      fail(
          "{}: instance {} needs a shape, a placement that only turns, scales and moves it, and no model but "
          "an "
          "earlier one of that shape",
          path.string(), m);
    }
    vertices += instances.shapes[shape].vertex_count();
  }
  if (vertices != mesh.vertex_count()) {
    fail("{}: the instances have {}, and the mesh has {}", path.string(), counted_vertices(vertices),
         mesh.vertex_count());
  }
}

void check_clips(const Path& path, const WriteOptions& options, std::size_t frame_count, Notes& notes) {
  const std::vector<NamedClip>& clips = options.clips;
  std::vector<std::string> starts;
  std::size_t frames = 0;
  for (const NamedClip& clip : clips) {
    if (clip.frames == 0 || clip.frames > frame_count) {
      fail("{}: the clip {} has {} of the {}", path.string(), excerpt(clip.name), clip.frames,
           counted(frame_count, "frame"));
    }
    starts.push_back(fmt::format("{} from frame {}", clip.name, std::exchange(frames, frames + clip.frames)));
  }
  if (!clips.empty() && frames != frame_count) {
    fail("{}: the clips have {}, and the output has {}", path.string(), counted(frames, "frame"),
         frame_count);
  }
  // A format that is given an asset keeps its clips apart, or says itself that it cannot.
  const Format& format = output_format(path);
  const bool gets_asset = format.write_asset != nullptr && (format.sink == nullptr || options.compact.fits());
  if (clips.size() > 1 && !gets_asset && !is_gltf(path)) {
    notes.emplace_back(one_line(fmt::format(
        "{}: only a GLB or an FBX keeps clips of frames apart, so here they follow one another: {}",
        path.string(), fmt::join(starts, ", "))));
  }
}

std::string describe(const Compaction& compaction) {
  const std::string furthest =
      fmt::format("every vertex is within {:.2g} of the diagonal of its frames", compaction.max_error);
  if (!compaction.rms_error) return "after rounding, " + furthest;
  return fmt::format("with {} and {}, {}, and the RMS error is {:.2g}", counted(compaction.bones, "bone"),
                     counted(compaction.shapes, "morph target"), furthest, *compaction.rms_error);
}

}  // namespace pliant::io
