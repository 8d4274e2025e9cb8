#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "pliant/rigging.hpp"
#include "rigging/fitting.hpp"
#include "rigging/hard_parts.hpp"

namespace pliant::rigging {

/// A character whose anatomy has been found, ready for any skeleton.
class BareBody {
 public:
  /// Nothing if it stands on no legs. `wanted` is as for `BodyAlone`.
  static std::optional<BareBody> find(const Mesh& mesh, std::span<const char> wanted = {});
  /// Leaves out hidden objects, and any but these parts. Throws `InputError`, with the cause, in place of
  /// nothing.
  static BareBody require(const Asset& character, const std::vector<std::string>& parts);

  /// `character` is what it was found in.
  [[nodiscard]] Asset rigged(Asset character, const retargeting::Figure& like,
                             const RigOptions& options) const;
  /// The built-in skeleton that suits it, if there is one.
  [[nodiscard]] std::optional<Asset> stock() const;
  /// For each vertex, whether it is in a hard piece that is worn or carried, and so is not the body itself. A
  /// piece with one of the `spared` vertices is not.
  [[nodiscard]] std::vector<char> find_gear(std::span<const Index> spared) const;

  anatomy::Physique physique;
  /// In the physique's coordinates, and wound outwards. Its vertices are the whole mesh's.
  Surface surface;

 private:
  static std::optional<BareBody> find(const Mesh& mesh, std::span<const char> wanted,
                                      std::string_view& obstacle);

  /// For each vertex, whether it is left out.
  std::vector<char> is_scenery_;
};

}  // namespace pliant::rigging
