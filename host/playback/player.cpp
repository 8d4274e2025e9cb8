#include "playback/player.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "device/frames.hpp"
#include "mesh/name.hpp"

namespace pliant::playback {

Rig::Rig(const Asset& asset) : name(name_of(asset.mesh, "asset")) {
  for (const Joint& joint : asset.skeleton.joints) {
    tables.parents.push_back(joint.parent);
    tables.rest.push_back(joint.rest);
  }
  std::vector<MeshObject> objects = asset.objects;
  if (objects.empty()) {
    objects.push_back({.joint = static_cast<Index>(tables.rest.size()),
                       .end_vertex = static_cast<Index>(asset.mesh.vertex_count())});
    tables.parents.push_back(kNoIndex);
    tables.rest.emplace_back();
  }
  // Only the binds that hold a vertex cost a frame anything.
  std::vector<Index> numbers(asset.binding.binds.size(), kNoIndex);
  const auto number_of = [&](Index& number, const Binding::Bind& bind) {
    if (number == kNoIndex) {
      number = static_cast<Index>(tables.binds.size());
      tables.binds.push_back(bind);
    }
    return number;
  };
  kernels::SkinTables& skin = tables.skin;
  skin.points = asset.mesh.positions;
  skin.dual_shares = asset.binding.dual_shares;
  skin.starts.reserve(skin.points.size() + 1);
  skin.influences.reserve(std::max(skin.points.size(), asset.binding.influences.size()));
  for (const MeshObject& object : objects) {
    Index own = kNoIndex;
    for (std::size_t v = object.first_vertex; v < object.end_vertex; ++v) {
      const std::span<const Binding::Influence> influences = asset.binding.of(v);
      double total = 0;
      for (const Binding::Influence& influence : influences) total += influence.weight;
      for (const auto& [bind, weight] : influences) {
        skin.influences.push_back({number_of(numbers[bind], asset.binding.binds[bind]), weight / total});
      }
      if (influences.empty()) {
        skin.influences.push_back({number_of(own, {object.joint, object.inverse_bind}), 1});
      }
      skin.starts.push_back(skin.influences.size());
    }
  }
}

Workload Rig::workload(std::size_t frames) const {
  const auto vertices = static_cast<double>(tables.skin.points.size());
  const auto influences = static_cast<double>(tables.skin.influences.size());
  const auto joints = static_cast<double>(tables.rest.size() + tables.binds.size());
  return {.frames = static_cast<double>(frames),
          .operations = 24 * influences + 21 * vertices + 150 * joints,
          .bytes = 12 * vertices + 200 * joints,
          .bus_bytes = 12 * vertices,
          .launches = 2.0 / 256,
          .device_bytes = 64 * vertices + 16 * influences + 400 * joints};
}

void add_shape(kernels::ShapeTables& tables, double weight, const Offsets& offsets) {
  tables.weights.push_back(weight);
  tables.vertices.insert(tables.vertices.end(), offsets.indices.begin(), offsets.indices.end());
  tables.offsets.insert(tables.offsets.end(), offsets.values.begin(), offsets.values.end());
  tables.starts.push_back(tables.vertices.size());
}

kernels::ShapeTables tables_of(const Blendshapes& blendshapes) {
  kernels::ShapeTables tables;
  for (const Blendshape& shape : blendshapes) add_shape(tables, shape.weight, shape.points);
  return tables;
}

kernels::ClipTables tables_of(const Clip& clip) {
  kernels::ClipTables tables;
  std::set<std::pair<Index, Track::Property>> taken;
  for (const auto& [target, property, interpolation, times, values] : std::views::reverse(clip.tracks)) {
    if (!taken.emplace(target, property).second) continue;
    tables.curves.push_back(
        {target, property, interpolation, times.size(), tables.times.size(), tables.values.size()});
    tables.times.insert(tables.times.end(), times.begin(), times.end());
    tables.values.insert(tables.values.end(), values.begin(), values.end());
  }
  // A GPU's neighbouring threads then take the same branches.
  std::ranges::stable_sort(tables.curves, {}, &kernels::ClipTables::Curve::property);
  return tables;
}

Player::Player(std::shared_ptr<const Rig> rig, const Device& device)
    : rig_(std::move(rig)), device_(device), engine_(device.playback_engine(rig_->tables)) {}

void Player::load(std::shared_ptr<const kernels::ShapeTables> shapes) {
  if (shapes == shapes_) return;
  engine_->load(*shapes);
  shapes_ = std::move(shapes);
}

void Player::load(std::shared_ptr<const kernels::ClipTables> clip) {
  if (clip == clip_) return;
  engine_->load(*clip);
  clip_ = std::move(clip);
}

void Player::play(std::span<const double> times, FrameView frames, const ApplyOptions& options) {
  if (times.empty()) return;
  engine_->play(times, kernels::points_of(frames), options.stream);
  verify(options.verifier, frames, device_.execution().device, [&](std::size_t f, Animation& expected) {
    if (!twin_) twin_ = std::make_unique<Player>(rig_, Device(Device::on_reference()));
    twin_->load(shapes_);
    twin_->load(clip_);
    twin_->play(times.subspan(f, 1), expected.view());
    // The tables' points need not be in the scene's units, so the frame gives the size.
    const double size = diagonal(expected.positions());
    return Verifier::Standard{rig_->name, size > 0 ? size : 1};
  });
}

std::vector<Vec3> rest_positions(const Asset& asset, const kernels::ShapeTables& shapes) {
  const Rig rig(asset);
  const std::unique_ptr<kernels::PlaybackEngine> engine =
      Device({.backend = Backend::kCpu, .threads = 1}).playback_engine(rig.tables);
  engine->load(shapes);
  std::vector<Vec3> positions(asset.mesh.vertex_count());
  engine->play(std::array{0.0}, {.wide = positions.data()}, nullptr);
  return positions;
}

}  // namespace pliant::playback
