// An FBX scene as one mesh, and its takes or blendshapes as frames.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/clip_times.hpp"
#include "io/fbx/take.hpp"
#include "io/formats.hpp"
#include "io/text.hpp"
#include "io/units.hpp"

namespace pliant::io {
namespace fbx {
namespace {

/// The file's takes, which are called clips elsewhere.
struct TakeList {
  explicit TakeList(const Document& document) {
    for (const Object& object : document.objects()) {
      if (!object.is("AnimationStack")) continue;
      stacks.push_back(&object);
      names.push_back(object.label.empty() ? std::to_string(names.size()) : object.name());
    }
  }

  /// By name, by number, or by the action's part of Blender's "Armature|action" if only one has it.
  [[nodiscard]] std::optional<std::size_t> find(std::string_view word) const {
    if (const auto named = std::ranges::find(names, word); named != names.end()) return named - names.begin();
    if (const auto number = static_cast<std::size_t>(parse_integer(word).value_or(-1));
        number < names.size()) {
      return number;
    }
    const auto has_action = [end = fmt::format("|{}", word)](const std::string& name) {
      return name.ends_with(end);
    };
    if (std::ranges::count_if(names, has_action) != 1) return {};
    return std::ranges::find_if(names, has_action) - names.begin();
  }

  std::vector<const Object*> stacks;
  std::vector<std::string> names;
};

/// Channels of one name, as on a face and its teeth, are one blendshape.
struct ShapeList {
  explicit ShapeList(const Scene& scene) {
    std::map<std::string, std::size_t> numbers;
    for (const Scene::Geometry& geometry : scene.geometries()) {
      for (std::size_t c = geometry.first_channel; c < geometry.end_channel; ++c) {
        std::string name = scene.channels()[c].name();
        // Two channels of one mesh stay two, whatever they are called.
        while (name.empty() ||
               (numbers.contains(name) && channels[numbers[name]].back() >= geometry.first_channel)) {
          name += fmt::format("_{}", c - geometry.first_channel);
        }
        const auto [entry, added] = numbers.try_emplace(name, names.size());
        if (added) names.push_back(name);
        channels.resize(names.size());
        channels[entry->second].push_back(c);
      }
    }
  }

  std::vector<std::string> names;
  std::vector<std::vector<std::size_t>> channels;
};

double stated_fps(const Properties& settings) {
  // By the file's "time mode". 0 stands for the default, and for a rate that is stated apart.
  constexpr std::array<double, 19> kRates{0,          120,        100,        60, 50,   48,         30, 30,
                                          30 / 1.001, 30 / 1.001, 25,         24, 1000, 24 / 1.001, 0,  96,
                                          72,         60 / 1.001, 120 / 1.001};
  const double mode = settings.number("TimeMode", 0);
  double rate = mode >= 0 && mode < kRates.size() ? kRates[static_cast<std::size_t>(mode)] : 0;
  if (rate == 0) rate = settings.number("CustomFrameRate", 0);
  return rate >= 1e-3 && rate <= 1e6 ? rate : kDefaultFps;
}

class FbxSource final : public SerialSource {
 public:
  FbxSource(const Path& path, const ReadOptions& options)
      : document_(path),
        scene_(document_),
        stored_(scene_.stored()),
        shapes_(scene_),
        notes_(scene_.notes()) {
    if (options.blendshapes && shapes_.names.empty()) {
      document_.file().error("there are no blendshapes in it");
    }
    if (options.rest != nullptr && !options.turn) find_conversion(*options.rest);
    if (!options.blendshapes) options.clip.empty() ? choose_default() : choose(options.clip);
    if (!takes_.empty()) {
      fps_ = options.fps.value_or(stated_fps(document_.settings()));
      set_times(*fps_);
    } else if (std::ranges::any_of(scene_.channels(), &Channel::has_in_betweens)) {
      note("each blendshape was read at its full weight, without its in-between shapes");
    }
  }

  [[nodiscard]] Notes notes() const override { return notes_; }
  [[nodiscard]] std::size_t vertex_count() const override { return scene_.vertex_count(); }
  [[nodiscard]] std::size_t frame_count() const override {
    return times_ ? times_->frame_count() : std::max<std::size_t>(shapes_.names.size(), 1);
  }
  [[nodiscard]] std::optional<double> fps() const override { return fps_; }
  [[nodiscard]] std::vector<std::string> frame_names() const override {
    return times_ ? std::vector<std::string>() : shapes_.names;
  }

  void read_frame(std::size_t frame, std::span<Vec3> positions) override {
    if (times_) return play((*times_)[frame], positions);
    Pose pose = stored_;
    if (!shapes_.names.empty()) {
      for (const std::size_t channel : shapes_.channels[frame]) pose.weights[channel] = 100;
    }
    evaluate(pose, positions);
  }

 private:
  void note(std::string_view text) {
    notes_.emplace_back(one_line(fmt::format("{}: {}", document_.file().name(), text)));
  }
  void describe(std::string_view text) {
    notes_.push_back(remark(one_line(fmt::format("{}: {}", document_.file().name(), text))));
  }

  void find_conversion(const Mesh& mesh) {
    Appearance stated;
    state_units(document_, stated);
    std::vector<Vec3> rest(vertex_count());
    scene_.evaluate(stored_, rest);
    conversion_ = pose_conversion({document_.file().name(), units_of(stated), rest}, mesh, notes_);
  }

  void evaluate(const Pose& pose, std::span<Vec3> positions) const {
    scene_.evaluate(pose, positions);
    if (conversion_) std::ranges::transform(positions, positions.begin(), Affine{*conversion_});
  }

  /// Exporters add takes that are empty or still, such as Mixamo's "Take 001". So the default is the first
  /// that moves; or failing that, in a file without blendshapes, the first that has keys.
  void choose_default() {
    TakeList list(document_);
    std::size_t chosen = 0;
    for (std::size_t t = 0; t < list.stacks.size() && (takes_.empty() || !takes_[0].moves()); ++t) {
      Take take(scene_, *list.stacks[t]);
      if (!take.moves() && (take.empty() || !takes_.empty() || !shapes_.names.empty())) continue;
      takes_.clear();
      takes_.push_back(std::move(take));
      chosen = t;
    }
    if (takes_.empty() || list.names.size() == 1) return;
    const bool others_move =
        std::any_of(list.stacks.begin() + static_cast<std::ptrdiff_t>(chosen) + 1, list.stacks.end(),
                    [&](const Object* stack) { return Take(scene_, *stack).moves(); });
    const std::string name = list.names[chosen];
    list.names.erase(list.names.begin() + static_cast<std::ptrdiff_t>(chosen));
    const std::string text = fmt::format(
        "read the clip {}, and not {}; --clip picks others or all, or several to play together, as in 0+1",
        name, fmt::join(list.names, ", "));
    others_move ? note(text) : describe(text);
  }

  /// One take, or several with plus signs between them.
  void choose(std::string_view rest) {
    const TakeList list(document_);
    for (std::size_t end = 0; end != std::string_view::npos;
         rest.remove_prefix(std::min(end, rest.size() - 1) + 1)) {
      end = list.find(rest) ? std::string_view::npos : rest.find('+');
      const std::optional<std::size_t> found = list.find(rest.substr(0, end));
      if (!found) {
        document_.file().error(
            "there is no clip {}; the file has {}", excerpt(rest.substr(0, end)),
            list.names.empty() ? "none" : one_line(fmt::format("{}", fmt::join(list.names, ", "))));
      }
      if (!takes_.emplace_back(scene_, *list.stacks[*found]).moves()) {
        note("nothing moves in the clip " + list.names[*found]);
      }
    }
  }

  void set_times(double fps) {
    const double start = std::ranges::min_element(takes_, {}, &Take::start)->start();
    const double stop = std::ranges::max_element(takes_, {}, &Take::stop)->stop();
    origin_ = std::min(start, 0.0);
    const auto pose_at = [this](double time, std::span<Vec3> positions) { play(time, positions); };
    const ClipTimes& times = times_.emplace(
        ClipTimes::Clip{document_.file().name(), start - origin_, stop - origin_, vertex_count(), pose_at},
        fps);
    notes_.insert(notes_.end(), times.notes().begin(), times.notes().end());
    // Scenes that count from frame 1 are too common to remark on.
    if (const double first = origin_ + times[0]; first != 0) {
      describe(
          fmt::format("the first frame is where the clip starts, at the scene's frame {:g}", first * fps));
    } else if (start * fps > 1.5) {
      describe(fmt::format("frames count from time 0, and the clip starts at frame {:g}", start * fps));
    }
    if (std::ranges::any_of(takes_, &Take::fades_layers)) {
      note("the keys on an animation layer's weight were not played; merge the layers on export");
    }
  }

  void play(double time, std::span<Vec3> positions) const {
    Pose pose = stored_;
    for (const Take& take : takes_) take.sample(origin_ + time, pose);
    evaluate(pose, positions);
  }

  Document document_;
  Scene scene_;
  Pose stored_;
  ShapeList shapes_;
  Notes notes_;
  /// Into the units and axes of the mesh that the frames are poses of.
  std::optional<Mat3> conversion_;
  /// These are empty where the frames are blendshapes.
  std::vector<Take> takes_;
  std::optional<double> fps_;
  std::optional<ClipTimes> times_;
  /// The scene's time at the clip's time 0, which is earlier only for a take that starts before it.
  double origin_ = 0;
};

}  // namespace
}  // namespace fbx

Mesh read_fbx(const Path& path) {
  const fbx::Document document(path);
  return build_mesh(fbx::Scene(document));
}

std::unique_ptr<FrameSource> open_fbx(const Path& path, const ReadOptions& options) {
  return std::make_unique<fbx::FbxSource>(path, options);
}

std::vector<std::string> fbx_clips(const Path& path) { return fbx::TakeList(fbx::Document(path)).names; }

std::vector<std::string> fbx_blendshapes(const Path& path) {
  const fbx::Document document(path);
  return fbx::ShapeList(fbx::Scene(document)).names;
}

std::optional<std::vector<Vec3>> fbx_bind_pose(const Path& path) {
  const fbx::Document document(path);
  return fbx::Scene(document).bind_pose();
}

}  // namespace pliant::io
