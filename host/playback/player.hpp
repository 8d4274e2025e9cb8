#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "device/backend.hpp"
#include "pliant/asset.hpp"
#include "pliant/verify.hpp"

namespace pliant::playback {

/// An asset's joints and skin, as the kernels take them.
struct Rig {
  /// The asset is valid and has vertices, and none of them is to be hidden.
  explicit Rig(const Asset& asset);

  /// Of playing so many frames.
  [[nodiscard]] Workload workload(std::size_t frames) const;

  /// For messages.
  std::string name;
  kernels::RigTables tables;
};

void add_shape(kernels::ShapeTables& tables, double weight, const Offsets& offsets);
kernels::ShapeTables tables_of(const Blendshapes& blendshapes);
kernels::ClipTables tables_of(const Clip& clip);

/// A rig on one backend, with the blendshapes and the clip that it was last given.
class Player {
 public:
  Player(std::shared_ptr<const Rig> rig, const Device& device);

  [[nodiscard]] const Device& device() const { return device_; }
  /// Each does nothing for the tables that it has already.
  void load(std::shared_ptr<const kernels::ShapeTables> shapes);
  void load(std::shared_ptr<const kernels::ClipTables> clip);
  void play(std::span<const double> times, FrameView frames, const ApplyOptions& options = {});

 private:
  std::shared_ptr<const Rig> rig_;
  std::shared_ptr<const kernels::ShapeTables> shapes_;
  std::shared_ptr<const kernels::ClipTables> clip_;
  Device device_;
  std::unique_ptr<kernels::PlaybackEngine> engine_;
  /// On the reference backend, once a frame has been verified.
  std::unique_ptr<Player> twin_;
};

/// An asset's vertices where no clip moves them, worked out on this thread. It is as `Rig` needs it.
std::vector<Vec3> rest_positions(const Asset& asset, const kernels::ShapeTables& shapes);

}  // namespace pliant::playback
