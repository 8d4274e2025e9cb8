// A glTF's clips or morph targets as frames.

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "io/clip_times.hpp"
#include "io/formats.hpp"
#include "io/gltf/geometry.hpp"
#include "io/text.hpp"
#include "io/units.hpp"

namespace pliant::io {
namespace {

using gltf::Geometry;
using gltf::has_extra;

std::vector<std::string> clip_names(const gltf::Document& document) {
  std::vector<std::string> names;
  for (const JsonView& clip : document.root().list("animations")) {
    names.push_back(clip.text_or("name", std::to_string(names.size())));
  }
  return names;
}

/// The clips that `--clip` names: one by name or number, or several with plus signs between them.
std::vector<std::size_t> chosen_clips(const JsonView& root, const std::vector<std::string>& clips,
                                      std::string_view choice) {
  const auto find = [&](std::string_view word) {
    const auto named = static_cast<std::size_t>(std::find(clips.begin(), clips.end(), word) - clips.begin());
    return named < clips.size() ? named : static_cast<std::size_t>(parse_integer(word).value_or(-1));
  };
  if (choice.empty()) return {0};
  std::vector<std::size_t> chosen;
  for (std::string_view rest = choice;;) {
    const std::size_t end = find(rest) < clips.size() ? std::string_view::npos : rest.find('+');
    chosen.push_back(find(rest.substr(0, end)));
    if (chosen.back() >= clips.size()) {
      root.error("there is no clip {}; the file has {}", excerpt(rest.substr(0, end)),
                 clips.empty() ? "none" : one_line(fmt::format("{}", fmt::join(clips, ", "))));
    }
    if (end == std::string_view::npos) return chosen;
    rest.remove_prefix(end + 1);
  }
}

/// Morph targets of one name, as on a face and its teeth, are one blendshape.
struct Blendshapes {
  Blendshapes(const gltf::Document& document, const gltf::NodeTree& tree) {
    std::map<std::string, std::size_t> index;
    // The number of the mesh's first target, if they have no names. The pieces of one mesh share it.
    std::size_t first = 0;
    for (const std::size_t node : tree.shown()) {
      const std::size_t count = tree.rest()[node].weights.size();
      if (count == 0) continue;
      const JsonView json = document.root()["nodes"].at(node);
      if (!has_extra(json, gltf::kContinuesMesh)) first = names.size();
      const JsonView mesh = document.entry("meshes", json["mesh"]);
      const std::vector<JsonView> given =
          mesh.has("extras") ? mesh["extras"].list("targetNames") : std::vector<JsonView>();
      for (std::size_t k = 0; k < count; ++k) {
        std::string name = k < given.size() ? given[k].text() : fmt::format("target_{}", first + k);
        // Two targets of one mesh stay two, whatever they are called.
        while (index.contains(name) && targets[index[name]].back().first == node) {
          name += fmt::format("_{}", k);
        }
        const auto [entry, added] = index.try_emplace(name, names.size());
        if (added) names.push_back(name);
        targets.resize(names.size());
        targets[entry->second].emplace_back(node, k);
      }
    }
  }

  std::vector<std::string> names;
  /// For each name, its nodes and their targets.
  std::vector<std::vector<std::pair<std::size_t, std::size_t>>> targets;
};

class GltfSource final : public SerialSource {
 public:
  GltfSource(const Path& path, const ReadOptions& options)
      : geometry_(path), shapes_(geometry_.document(), geometry_.tree()) {
    const JsonView root = geometry_.document().root();
    const std::vector<std::string> clips = clip_names(geometry_.document());
    if (options.rest != nullptr && !options.turn) find_conversion(path, *options.rest);
    if (options.blendshapes && shapes_.names.empty()) {
      root.error("there are no morph targets to read as blendshapes");
    }
    if (options.blendshapes || (clips.empty() && options.clip.empty())) {
      frame_count_ = std::max<std::size_t>(shapes_.names.size(), 1);
      return;
    }
    const std::vector<std::size_t> chosen = chosen_clips(root, clips, options.clip);
    for (const std::size_t clip : chosen) {
      clip_.add(geometry_.document(), root["animations"].at(clip), geometry_.tree().rest());
    }
    const JsonView animation = root["animations"].at(chosen[0]);
    const bool stated = animation.has("extras") && animation["extras"].has("fps") &&
                        animation["extras"]["fps"].raw().is_number();
    const double own = stated ? animation["extras"]["fps"].number() : 0;
    fps_ = options.fps.value_or(own >= 1e-3 && own <= 1e6 ? own : kDefaultFps);
    const auto pose_at = [this](double time, std::span<Vec3> positions) { play(time, positions); };
    times_.emplace(ClipTimes::Clip{path.string(), clip_.first_key(), clip_.last_key(),
                                   geometry_.vertex_count(), pose_at},
                   fps_);
    frame_count_ = times_->frame_count();
    notes_.insert(notes_.end(), times_->notes().begin(), times_->notes().end());
    if (options.clip.empty() && clips.size() > 1) {
      notes_.emplace_back(
          one_line(fmt::format("{}: read the clip {}, and not {}; --clip picks others or all, or several to "
                               "play together, as in 0+1",
                               path.string(), clips[0], fmt::join(clips.begin() + 1, clips.end(), ", "))));
    }
  }

  [[nodiscard]] Notes notes() const override { return notes_; }
  [[nodiscard]] std::size_t vertex_count() const override { return geometry_.vertex_count(); }
  [[nodiscard]] std::size_t frame_count() const override { return frame_count_; }
  [[nodiscard]] std::optional<double> fps() const override {
    return times_ ? std::optional(fps_) : std::nullopt;
  }
  [[nodiscard]] std::vector<std::string> frame_names() const override {
    return times_ ? std::vector<std::string>() : shapes_.names;
  }

  void read_frame(std::size_t frame, std::span<Vec3> positions) override {
    if (times_) return play((*times_)[frame], positions);
    gltf::Pose pose = geometry_.tree().rest();
    if (!shapes_.names.empty()) {
      for (const auto& [node, target] : shapes_.targets[frame]) pose[node].weights[target] = 1;
    }
    evaluate(pose, positions);
  }

 private:
  void find_conversion(const Path& path, const Mesh& mesh) {
    const gltf::NodeTree& tree = geometry_.tree();
    std::vector<Vec3> rest(geometry_.vertex_count());
    geometry_.evaluate(tree.rest(), rest);
    PoseFile file{path.string(), {}, rest};
    const std::size_t top = tree.shown()[0];
    const Affine root = local_transform(tree.rest()[top]);
    if (has_extra(geometry_.document().root()["nodes"].at(top), gltf::kConvertsUnits) &&
        is_invertible(root)) {
      file.converted_by = root.linear;
    }
    conversion_ = pose_conversion(file, mesh, notes_);
  }

  void evaluate(const gltf::Pose& pose, std::span<Vec3> positions) {
    geometry_.evaluate(pose, positions);
    if (conversion_) std::ranges::transform(positions, positions.begin(), Affine{*conversion_});
  }

  void play(double time, std::span<Vec3> positions) {
    gltf::Pose pose = geometry_.tree().rest();
    // Rounded as the keys' times are, so that a frame on a key gets exactly that key.
    clip_.sample(static_cast<float>(time), pose);
    evaluate(pose, positions);
  }

  Geometry geometry_;
  Blendshapes shapes_;
  gltf::Clip clip_;
  /// None where the frames are blendshapes.
  std::optional<ClipTimes> times_;
  /// Into the units and axes of the mesh that the frames are poses of.
  std::optional<Mat3> conversion_;
  Notes notes_;
  double fps_ = kDefaultFps;
  std::size_t frame_count_ = 1;
};

}  // namespace

std::unique_ptr<FrameSource> open_gltf(const Path& path, const ReadOptions& options) {
  return std::make_unique<GltfSource>(path, options);
}

std::vector<std::string> gltf_clips(const Path& path) { return clip_names(gltf::Document(path)); }

GltfContents list_gltf(const Path& path) {
  const gltf::Document document(path);
  return {clip_names(document), Blendshapes(document, gltf::NodeTree(document)).names};
}

std::vector<std::string> gltf_blendshapes(const Path& path) {
  const gltf::Document document(path);
  const std::vector<JsonView> clips = document.root().list("animations");
  const std::vector<JsonView> meshes = document.root().list("meshes");
  if (!clips.empty() && has_extra(clips[0], "fps") &&
      document.root()["asset"].text_or("generator") == "Pliant" &&
      std::ranges::none_of(meshes, [&](const JsonView& mesh) { return has_extra(mesh, "targetNames"); })) {
    return {};
  }
  return Blendshapes(document, gltf::NodeTree(document)).names;
}

}  // namespace pliant::io
