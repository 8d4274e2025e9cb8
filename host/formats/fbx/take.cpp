#include "formats/fbx/take.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "files/text.hpp"
#include "rig/clips.hpp"

namespace pliant::io::fbx {

Take::Take(const Scene& scene, const Object& stack)
    : scene_(&scene), name_(stack.name()), start_(std::numeric_limits<double>::infinity()), stop_(-start_) {
  const Document& document = scene.document();
  document.file().spend(scene.channels().size());
  for (std::size_t c = 0; c < scene.channels().size(); ++c) {
    channels_.emplace(std::pair(&scene.channels()[c].object(), scene.channels()[c].property()), c);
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
        add_driver(*curves, {*node, static_cast<Placement::Slot>(slot - Placement::kNames.begin()), blend});
      }
      for (auto [entry, end] = channels_.equal_range({owner, property}); entry != end; ++entry) {
        add_driver(*curves, {.target = entry->second, .blend = blend});
      }
    }
  }
}

void Take::add_driver(const Object& curves, Driver driver) {
  const Document& document = scene_->document();
  document.file().spend(sizeof(Driver) / sizeof(double) + curves.members.size());
  const Properties properties = document.properties(curves);
  const std::string first =
      fmt::format("d|{}", driver.slot ? "X" : scene_->channels()[driver.target].property());
  const std::array<std::string_view, 3> axes{first, "d|Y", "d|Z"};
  // An axis with neither a curve nor a value stays as it is stored.
  Vec3 stored = driver.slot ? scene_->nodes().stored()[driver.target].values[*driver.slot]
                            : Vec3{scene_->channels()[driver.target].stored_weight()};
  if (driver.blend.adds) {
    stored = driver.slot == Placement::kScaling && driver.blend.composes_scales ? Vec3{1, 1, 1} : Vec3{};
  }
  for (int a = 0; a < 3; ++a) {
    driver.constant[a] = properties.number(axes[a], stored[a]);
    const auto link = std::ranges::find_if(curves.members, [&](const Object::Link& member) {
      return member.property == axes[a] && member.object->is("AnimationCurve");
    });
    if (link == curves.members.end()) continue;
    Curve curve(document, *link->object);
    if (curve.empty()) continue;
    start_ = std::min(start_, curve.first_key());
    stop_ = std::max(stop_, curve.last_key());
    driver.curves[a] = std::move(curve);
  }
  drivers_.push_back(std::move(driver));
}

Vec3 Take::Driver::at(double time) const {
  Vec3 value = constant;
  for (int a = 0; a < 3; ++a) {
    if (const std::optional<Curve>& curve = curves[a]) value[a] = curve->at(time);
  }
  return value;
}

bool Take::Driver::is_stepped() const {
  return std::ranges::all_of(
      curves, [](const auto& curve) { return !curve || !curve->changes() || curve->is_stepped(); });
}

std::vector<double> Take::times_to_bake(double fps) const {
  const File& file = scene_->document().file();
  const std::size_t frames = rig::frames_in(stop_ - start_, fps, file.name());
  // A sample of a property takes about as long as unpacking this many numbers.
  const std::size_t cost = 2 * drivers_.size() + 1;
  file.spend(frames * cost);
  std::vector<double> keys;
  for (const Driver& driver : drivers_) {
    for (const std::optional<Curve>& curve : driver.curves) {
      if (!curve || !curve->changes()) continue;
      for (const double time : curve->key_times()) keys.push_back(time - start_);
    }
  }
  std::vector<double> times = rig::frames_and_keys(stop_ - start_, fps, keys);
  file.spend((std::max(times.size(), frames) - frames) * cost);
  return times;
}

std::vector<std::size_t> Take::changed_nodes() const {
  const Nodes& nodes = scene_->nodes();
  scene_->document().file().spend(nodes.size());
  std::vector<char> is_changed(nodes.size());
  std::vector<char> is_scaled(nodes.size());
  for (const Driver& driver : drivers_) {
    if (driver.slot) is_changed[driver.target] = 1;
    if (driver.slot == Placement::kScaling) is_scaled[driver.target] = 1;
  }
  std::vector<std::size_t> changed;
  for (const std::size_t n : nodes.order()) {
    const std::optional<std::size_t> parent = nodes.parent(n);
    if (parent && nodes.depends_on_parent(n) && is_scaled[*parent] != 0) is_changed[n] = is_scaled[n] = 1;
    if (is_changed[n] != 0) changed.push_back(n);
  }
  return changed;
}

void Take::bake_nodes(std::span<const double> times, Clip& clip) const {
  const Nodes& nodes = scene_->nodes();
  struct Baked {
    rig::JointKeys above;
    rig::JointKeys own;
    std::vector<const Driver*> drivers{};
  };
  const std::vector<std::size_t> changed = changed_nodes();
  scene_->document().file().spend(changed.size() * times.size());
  std::map<std::size_t, Baked> all;
  for (const std::size_t n : changed) {
    all.emplace(n, Baked{rig::JointKeys(nodes.joint(n) - 1), rig::JointKeys(nodes.joint(n))});
  }
  for (const Driver& driver : drivers_) {
    if (!driver.slot) continue;
    Baked& baked = all.at(driver.target);
    baked.drivers.push_back(&driver);
    const bool is_keyed =
        std::ranges::any_of(driver.curves, [](const auto& curve) { return curve.has_value(); });
    // The first three slots are in the order of the properties.
    if (is_keyed && *driver.slot <= Placement::kScaling) {
      baked.own.keep(static_cast<Track::Property>(*driver.slot));
    }
  }
  std::vector<Nodes::Scales> scales = nodes.stored_scales();
  for (const double time : times) {
    for (const std::size_t n : changed) {
      Baked& baked = all.at(n);
      Placement placement = nodes.stored()[n];
      for (const Driver* driver : baked.drivers) place(*driver, driver->at(start_ + time), placement);
      const auto [above, own] = nodes.local(n, placement, scales);
      if (nodes.undoes_scale(n)) baked.above.add(time, above);
      baked.own.add(time, own);
    }
  }
  const std::vector<Joint>& joints = nodes.skeleton().joints;
  for (const std::size_t n : changed) {
    Baked& baked = all.at(n);
    if (nodes.undoes_scale(n)) baked.above.move_into(clip, joints[nodes.joint(n) - 1].rest);
    const std::size_t first = clip.tracks.size();
    baked.own.move_into(clip, joints[nodes.joint(n)].rest);
    for (Track& track : std::span(clip.tracks).subspan(first)) {
      // A scale may follow from its parent's, whose curves are others.
      const bool is_own = track.property != Track::Property::kScale || !nodes.depends_on_parent(n);
      if (is_own && rig::moves(track) && std::ranges::all_of(baked.drivers, &Driver::is_stepped)) {
        track.interpolation = Track::Interpolation::kStep;
      }
    }
  }
}

void Take::bake_blendshapes(std::span<const double> times, Clip& clip) const {
  std::map<std::size_t, std::vector<const Driver*>> drivers_of;
  for (const Driver& driver : drivers_) {
    if (!driver.slot) drivers_of[driver.target].push_back(&driver);
  }
  if (drivers_of.empty()) return;
  for (const Scene::Instance& instance : scene_->instances()) {
    const Scene::Geometry& geometry = scene_->geometries()[instance.geometry];
    scene_->document().file().spend(geometry.end_channel - geometry.first_channel + 1);
    auto shape = static_cast<Index>(instance.first_blendshape);
    for (std::size_t c = geometry.first_channel; c < geometry.end_channel; ++c) {
      const Channel& channel = scene_->channels()[c];
      const Index first = std::exchange(shape, shape + static_cast<Index>(channel.stages().size()));
      const auto drivers = drivers_of.find(c);
      if (drivers == drivers_of.end()) continue;
      scene_->document().file().spend(times.size() * channel.stages().size());
      const bool steps = std::ranges::all_of(drivers->second, &Driver::is_stepped);
      const std::size_t first_track = clip.tracks.size();
      for (Index s = first; s < shape; ++s) {
        clip.tracks.push_back({s, Track::Property::kWeight,
                               steps ? Track::Interpolation::kStep : Track::Interpolation::kLinear});
      }
      for (const double time : times) {
        double percent = channel.stored_weight();
        for (const Driver* driver : drivers->second) {
          const double value = driver->at(start_ + time).x;
          percent = driver->blend.adds ? percent + driver->blend.weight * value
                                       : std::lerp(percent, value, driver->blend.weight);
        }
        const std::vector<double> weights = channel.weights_at(percent);
        for (std::size_t s = 0; s < weights.size(); ++s) {
          rig::add_key(clip.tracks[first_track + s], time, {weights[s]});
        }
      }
    }
  }
}

void Take::add_notes(const Clip& clip, double fps, Notes& notes) const {
  const auto note = [&](std::string_view text, bool is_warning) {
    notes.emplace_back(one_line(fmt::format("{}: {}", scene_->document().file().name(), text)), is_warning);
  };
  if (start_ != 0) {
    note(fmt::format("the clip {} starts at the scene's frame {:g}", name_, start_ * fps), false);
  }
  if (fades_layers_) {
    note("the keys on an animation layer's weight were not played; merge the layers on export", true);
  }

  const std::vector<Joint>& joints = scene_->nodes().skeleton().joints;
  std::set<Index> travelling;
  for (const Track& track : clip.tracks) {
    // Exporters that bake every node leave noise in one that stands still.
    const std::size_t width = Track::width_of(track.property);
    for (std::size_t i = 0; i < track.values.size() && track.property != Track::Property::kWeight; ++i) {
      const double first = track.values[i % width];
      if (std::abs(track.values[i] - first) > 1e-3 * (1 + std::abs(first))) travelling.insert(track.target);
    }
  }
  for (const Scene::Instance& instance : scene_->instances()) {
    const std::optional<Skin>& skin = scene_->geometries()[instance.geometry].skin;
    const Index own = scene_->nodes().joint(instance.node);
    if (!skin || skin->clusters().empty() || !travelling.contains(own)) continue;
    Index above = scene_->nodes().joint(skin->clusters()[0].node);
    while (above != kNoIndex && above != own) above = joints[above].parent;
    if (above == own) continue;
    note(fmt::format("the keys on the skinned mesh {} were not played, as only its joints move a skin; Maya "
                     "adds them to "
                     "the joints' motion, so put them on the root joint",
                     excerpt(joints[own].name)),
         true);
  }
}

Clip Take::bake(double fps, Notes& notes) const {
  Clip clip{name_, stop_ - start_, fps};
  const std::vector<double> times = times_to_bake(fps);
  bake_nodes(times, clip);
  bake_blendshapes(times, clip);
  add_notes(clip, fps, notes);
  return clip;
}

void Take::place(const Driver& driver, const Vec3& value, Placement& placement) const {
  const Blend& blend = driver.blend;
  Vec3& below = placement.values[driver.slot.value_or(Placement::kTranslation)];
  if (driver.slot == Placement::kRotation && blend.composes_turns && (blend.adds || blend.weight != 1)) {
    const auto turn = [&](const Vec3& degrees) { return scene_->nodes().turn(driver.target, degrees); };
    Quaternion change =
        Quaternion::of(blend.adds ? turn(value) : transpose(turn(below) * placement.layered) * turn(value));
    if (change.w < 0) change = change.scaled(-1);
    placement.layered = placement.layered * rotation_by(blend.weight * change.vector());
  } else if (driver.slot == Placement::kScaling && blend.composes_scales &&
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
    if (driver.slot == Placement::kRotation) placement.layered = {};
  }
}

}  // namespace pliant::io::fbx
