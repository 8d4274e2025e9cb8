#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "pliant/asset.hpp"
#include "pliant/skin.hpp"
#include "shared/skinning.hpp"

namespace pliant::skinning {

/// One bone's share in a vertex.
struct Influence {
  Index bone = 0;
  /// Into `BoundMesh::binds`.
  Index bind = 0;
  double weight = 0;
  /// Where this bone alone puts the vertex at rest. A file's joints may be stored in another pose than they
  /// were bound in, and then each puts it elsewhere.
  Vec3 rest{};
};

/// A skin as an asset: the root, which is no bone, then the mesh's node, and then the bones. Throws
/// `InputError` if its parts do not agree.
Asset asset_of(const Skin& skin);

/// A skinned mesh as a fit sees it: its bones make rigid motions from the rest pose, which are called
/// *poses*. A vertex that no bone holds stays at rest.
class BoundMesh {
 public:
  /// `bones` are the asset's joints that may move, in order. Any other goes with the nearest above it.
  BoundMesh(const Asset& asset, std::span<const Index> bones);
  explicit BoundMesh(const Skin& skin);

  /// The heaviest comes first.
  [[nodiscard]] std::span<const Influence> influences_of(std::size_t v) const {
    return std::span(influences_).subspan(starts_[v], starts_[v + 1] - starts_[v]);
  }
  [[nodiscard]] std::vector<Vec3> posed(std::span<const Affine> poses) const;
  /// With only these vertices.
  [[nodiscard]] BoundMesh part(std::span<const std::size_t> vertices) const;
  /// What takes an offset at rest to the one in the asset's own coordinates for this vertex.
  [[nodiscard]] Mat3 to_stored(std::size_t v) const;
  /// What the poses make of an offset at rest, which is added before the skin is applied.
  [[nodiscard]] Mat3 carrier(std::size_t v, std::span<const Affine> poses) const;

  std::vector<Vec3> rest;
  /// One for each bone, parents first. There may be several roots.
  std::vector<Skin::Joint> joints;

 private:
  struct Bind {
    /// `kNoIndex` for one that stays.
    Index bone = kNoIndex;
    /// From the asset's coordinates to those at rest.
    Affine place{};
  };

  BoundMesh() = default;
  /// Works out `rest` and the influences from the skin.
  void settle();

  std::vector<Bind> binds_;
  /// As the skinning kernel takes it, with each vertex's heaviest bind first.
  kernels::fast::Skin<double> skin_;
  std::vector<std::size_t> skin_starts_{0};
  /// Without the binds that stay.
  std::vector<Influence> influences_;
  std::vector<std::size_t> starts_{0};
};

}  // namespace pliant::skinning
