#pragma once

#include <array>
#include <memory>
#include <string_view>
#include <vector>

#include "creature/skeleton.hpp"
#include "creatures.hpp"

namespace pliant::creature {

inline constexpr std::array<const char*, 5> kRoleNames{"head", "body", "junction", "tail", "fin"};

struct FittedKit {
  /// In the spaces' coordinates: x from 0 to 1, and y and z from −1 to 1 at the opening.
  std::array<Mesh, 5> meshes;
  std::array<kernels::PartTable, 5> tables{};
  std::vector<float> points;
  Notes notes;
};

struct Anatomy {
  std::string name;
  std::shared_ptr<const FittedKit> kit;
  MedialAxis skeleton;
  /// A space's part is its role.
  std::vector<kernels::Space> spaces;
  Index vertex_count = 0;
  /// Which side of its ribs the parts' +y goes to.
  bool left_is_up = false;
  double hue = 0;
  Notes notes;
};

/// The hue of a lake's n-th shape, past the first's. Steps of the golden angle keep all of them apart.
inline double hue_of_shape(std::size_t n) { return 0.381966 * static_cast<double>(n); }

/// Appends the creature at rest, carried by `placement`.
void append_at_rest(Mesh& all, const Anatomy& anatomy, const Affine& placement, const std::string& object);

}  // namespace pliant::creature
