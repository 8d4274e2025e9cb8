// An FBX scene as an asset, with its takes as clips.

#include <algorithm>

#include "core/frame_rate.hpp"
#include "formats/fbx/take.hpp"
#include "formats/formats.hpp"

namespace pliant::io {
namespace fbx {
namespace {

double stated_fps(const Properties& settings) {
  // By the file's "time mode". The first is the default, and 0 stands for a rate that is stated apart.
  constexpr std::array<double, 19> kRates{30,         120,        100,        60, 50,   48,         30, 30,
                                          30 / 1.001, 30 / 1.001, 25,         24, 1000, 24 / 1.001, 0,  96,
                                          72,         60 / 1.001, 120 / 1.001};
  const double mode = settings.number("TimeMode", 0);
  double rate = mode >= 0 && mode < kRates.size() ? kRates[static_cast<std::size_t>(mode)] : 0;
  if (rate == 0) rate = settings.number("CustomFrameRate", 0);
  return is_frame_rate(rate) ? rate : kRates[0];
}

bool has_curves(const Object& stack) {
  return std::ranges::any_of(stack.all("AnimationLayer"), [](const Object* layer) {
    return std::ranges::any_of(layer->all("AnimationCurveNode"),
                               [](const Object* curves) { return !curves->members.empty(); });
  });
}

class FbxFile final : public AssetFile {
 public:
  explicit FbxFile(const Path& path)
      : document_(path), scene_(document_), fps_(stated_fps(document_.settings())) {
    outline = build_asset(scene_);
    has_stub_clips = true;
    for (const Object& object : document_.objects()) {
      if (!object.is("AnimationStack")) continue;
      outline.clips.push_back(
          {object.label.empty() ? std::to_string(takes_.size()) : object.name(), 0, fps_});
      takes_.push_back({&object, has_curves(object)});
    }
    for (const Scene::Instance& instance : scene_.instances()) bound_at.push_back(bound_place(instance));
  }

  [[nodiscard]] bool has_keys(std::size_t clip) const override { return takes_[clip].has_curves; }

 private:
  struct Listed {
    const Object* stack;
    bool has_curves;
    bool was_read = false;
  };

  /// By the topmost joint that holds it.
  [[nodiscard]] std::optional<Affine> bound_place(const Scene::Instance& instance) const {
    const std::optional<Skin>& skin = scene_.geometries()[instance.geometry].skin;
    if (!skin || skin->clusters().empty()) return {};
    const Skin::Cluster& top = *std::ranges::min_element(
        skin->clusters(), {},
        [&](const Skin::Cluster& cluster) { return scene_.nodes().joint(cluster.node); });
    return top.bound * top.from_mesh * scene_.nodes().stored()[instance.node].geometric();
  }

  Clip read_clip(std::size_t index, std::optional<double> fps, Notes& notes) const override {
    // A take counts once towards what the file may unpack to, however many jobs ask for it.
    const std::size_t spent = document_.file().spent();
    if (takes_[index].was_read) document_.file().set_spent(0);
    Clip clip = Take(scene_, *takes_[index].stack).bake(fps.value_or(fps_), notes);
    if (std::exchange(takes_[index].was_read, true)) document_.file().set_spent(spent);
    clip.name = outline.clips[index].name;
    return clip;
  }

  Document document_;
  Scene scene_;
  double fps_;
  mutable std::vector<Listed> takes_;
};

}  // namespace
}  // namespace fbx

std::unique_ptr<AssetFile> open_fbx(const Path& path) { return std::make_unique<fbx::FbxFile>(path); }

}  // namespace pliant::io
