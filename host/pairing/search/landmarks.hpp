#pragma once

#include <optional>
#include <span>
#include <vector>

#include "pliant/correspondence.hpp"
#include "rigging/bare_body.hpp"

namespace pliant::pairing {

/// Two bodies of one kind: both people, or both creatures on as many legs.
class Kin {
 public:
  /// Nothing for any other two. The flags are as for `BodyAlone`.
  static std::optional<Kin> find(const Mesh& source, const Mesh& target,
                                 std::span<const char> source_faces = {},
                                 std::span<const char> target_faces = {});

  [[nodiscard]] bool are_people() const { return source.physique.is_person; }
  /// Without that, the markers may be the wrong way round.
  [[nodiscard]] bool show_fronts() const {
    return source.physique.shows_front && target.physique.shows_front;
  }
  /// For people, they lie around the trunk, the head, each limb and each digit. For creatures they are only
  /// on the feet, which says which way round they are.
  [[nodiscard]] std::vector<Marker> markers() const;
  [[nodiscard]] FoundMarkers found() const {
    std::vector<Marker> all = markers();
    const std::size_t count = all.size();
    return {.markers = std::move(all), .found = count};
  }

  rigging::BareBody source;
  rigging::BareBody target;
};

}  // namespace pliant::pairing
