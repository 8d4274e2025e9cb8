#include "io/fbx/take.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/rotation.hpp"

namespace pliant::io::fbx {

Take::Take(const Scene& scene, const Object& stack)
    : scene_(&scene), start_(std::numeric_limits<double>::infinity()), stop_(-start_) {
  const Document& document = scene.document();
  document.file().spend(scene.channels().size());
  for (std::size_t c = 0; c < scene.channels().size(); ++c) {
    channels_.emplace(&scene.channels()[c].object(), c);
  }
  const std::vector<const Object*> layers = stack.all("AnimationLayer");
  for (const Object* layer : layers) add_layer(*layer, layer == layers[0]);

  const Properties properties = document.properties(stack);
  const double start = properties.number("LocalStart", 0) / document.ticks_per_second();
  const double stop = properties.number("LocalStop", 0) / document.ticks_per_second();
  if (start < stop || start_ > stop_) {
    start_ = start;
    stop_ = std::max(start, stop);
  }
}

void Take::add_layer(const Object& layer, bool is_base) {
  const Properties properties = scene_->document().properties(layer);
  if (properties.number("Mute", 0) != 0) return;
  Blend blend;
  if (!is_base) {
    // A layer adds (0), overrides whatever its weight (1), or overrides by its weight (2).
    const double mode = properties.number("BlendMode", 0);
    blend = {mode == 0, mode == 1 ? 1 : std::clamp(properties.number("Weight", 100) / 100, 0.0, 1.0),
             properties.number("RotationAccumulationMode", 0) == 0,
             properties.number("ScaleAccumulationMode", 0) == 0};
    fades_layers_ = fades_layers_ || std::ranges::any_of(layer.members, [](const Object::Link& link) {
                      return link.property == "Weight" && !link.object->members.empty();
                    });
  }
  for (const Object* curves : layer.all("AnimationCurveNode")) {
    scene_->document().file().spend(curves->owners.size());
    for (const auto& [owner, property] : curves->owners) {
      const auto* const slot = std::ranges::find(Placement::kNames, property);
      if (const std::optional<std::size_t> node = scene_->nodes().find(owner);
          node && slot != Placement::kNames.end()) {
        add_track(*curves, {*node, static_cast<Placement::Slot>(slot - Placement::kNames.begin()), blend});
      }
      if (property != "DeformPercent") continue;
      for (auto [entry, end] = channels_.equal_range(owner); entry != end; ++entry) {
        add_track(*curves, {.target = entry->second, .blend = blend});
      }
    }
  }
}

void Take::add_track(const Object& curves, Track track) {
  const Document& document = scene_->document();
  document.file().spend(sizeof(Track) / sizeof(double) + curves.members.size());
  const Properties properties = document.properties(curves);
  const std::array<std::string_view, 3> axes{track.slot ? "d|X" : "d|DeformPercent", "d|Y", "d|Z"};
  // An axis with neither a curve nor a value stays as it is stored.
  Vec3 stored = track.slot ? scene_->nodes().stored()[track.target].values[*track.slot]
                           : Vec3{scene_->channels()[track.target].stored_weight()};
  if (track.blend.adds) {
    stored = track.slot == Placement::kScaling && track.blend.composes_scales ? Vec3{1, 1, 1} : Vec3{};
  }
  for (int a = 0; a < 3; ++a) {
    track.constant[a] = properties.number(axes[a], stored[a]);
    const auto link = std::ranges::find_if(curves.members, [&](const Object::Link& member) {
      return member.property == axes[a] && member.object->is("AnimationCurve");
    });
    if (link == curves.members.end()) continue;
    Curve curve(document, *link->object);
    if (curve.empty()) continue;
    start_ = std::min(start_, curve.first_key());
    stop_ = std::max(stop_, curve.last_key());
    moves_ = moves_ || curve.changes();
    keyed_ = true;
    track.curves[a] = std::move(curve);
  }
  tracks_.push_back(std::move(track));
}

void Take::sample(double time, Pose& pose) const {
  for (const Track& track : tracks_) {
    Vec3 value = track.constant;
    for (int a = 0; a < 3; ++a) {
      if (const std::optional<Curve>& curve = track.curves[a]) value[a] = curve->at(time);
    }
    if (track.slot) {
      place(track, value, pose.nodes[track.target]);
      continue;
    }
    double& weight = pose.weights[track.target];
    weight = track.blend.adds ? weight + track.blend.weight * value.x
                              : std::lerp(weight, value.x, track.blend.weight);
  }
}

void Take::place(const Track& track, const Vec3& value, Placement& placement) const {
  const Blend& blend = track.blend;
  Vec3& below = placement.values[track.slot.value_or(Placement::kTranslation)];
  if (track.slot == Placement::kRotation && blend.composes_turns && (blend.adds || blend.weight != 1)) {
    const auto turn = [&](const Vec3& degrees) { return scene_->nodes().turn(track.target, degrees); };
    Rotation change =
        Rotation::of(blend.adds ? turn(value) : transpose(turn(below) * placement.layered) * turn(value));
    if (change.w < 0) change = change.scaled(-1);
    placement.layered = placement.layered * rotation_by(blend.weight * change.vector());
  } else if (track.slot == Placement::kScaling && blend.composes_scales &&
             (blend.adds || blend.weight != 1)) {
    const auto power = [](double scale, double share) {
      return share == 0 ? 1 : std::copysign(std::pow(std::abs(scale), share), scale);
    };
    for (int a = 0; a < 3; ++a) {
      below[a] = power(below[a], blend.adds ? 1 : 1 - blend.weight) * power(value[a], blend.weight);
    }
  } else if (blend.adds) {
    below += blend.weight * value;
  } else {
    below = (1 - blend.weight) * below + blend.weight * value;
    if (track.slot == Placement::kRotation) placement.layered = {};
  }
}

}  // namespace pliant::io::fbx
