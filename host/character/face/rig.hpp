#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "character/face/pair.hpp"
#include "pliant/transfer.hpp"

namespace pliant::character {

/// What a transfer keeps of its two faces, in order to turn the eyes of its shapes and to measure them.
class FaceRig {
 public:
  /// In the user's units.
  struct Eyeball {
    std::vector<Index> vertices{};
    Vec3 centre{};
    /// How far it turns for a full look aside, and up or down.
    std::array<double, 2> radians{};
  };

  FaceRig(const FacePair& pair, const Mesh& target);

  /// For each of the target's vertices.
  [[nodiscard]] std::span<const Index> nodes() const { return nodes_; }
  [[nodiscard]] const std::optional<Eyeball>& eyeball(std::size_t eye) const { return eyeballs_[eye]; }
  /// Whether a piece is nearer to the skull than to the body.
  [[nodiscard]] bool is_on_head(Index piece) const { return is_on_head_[piece] != 0; }

  /// As `Transfer` has them.
  [[nodiscard]] const FaceFeatures& features() const { return features_; }
  bool turn_eyes(std::string_view name, std::span<Vec3> shape) const;
  [[nodiscard]] ShapeQuality measure(std::span<const Vec3> pose, std::span<const Vec3> shape) const;

 private:
  /// One face as it is looked at. Its triangles are those near the features, on the mesh's own vertices.
  struct Sight {
    explicit Sight(const Head& head);

    /// The area of each eye that shows, and that of eyes and teeth which lie over the outside of the skin.
    [[nodiscard]] std::array<double, 3> areas_in(std::span<const Vec3> vertices) const;

    Similarity placing;
    std::size_t vertex_count;
    std::array<std::optional<Rim>, 3> rims;
    std::vector<Triangle> triangles;
    /// The skin outside of the rims that is seen at rest; and eyes and teeth.
    std::vector<Index> outside;
    std::vector<Index> hard;
    std::array<double, 3> at_rest{};

   private:
    /// Adds what lies in these columns and rows of two views.
    void add_areas(const anatomy::FrontView& skin, const anatomy::FrontView& inner,
                   const anatomy::FrontView& window, double sign, std::array<double, 3>& areas) const;

    /// At rest, in the head's coordinates.
    std::vector<Vec3> rest_;
    anatomy::FrontView skin_;
    anatomy::FrontView inner_;
  };

  void turn(const Eyeball& ball, const Vec3& axis, double radians, std::span<Vec3> shape) const;

  std::vector<Vec3> rest_;
  std::vector<Index> nodes_;
  FaceFeatures features_;
  std::array<std::optional<Eyeball>, 2> eyeballs_;
  std::vector<char> is_on_head_;
  /// The vertices of each eyeball and each row of teeth.
  std::vector<std::vector<Index>> hard_parts_;
  std::optional<std::array<Index, 2>> lips_;
  Sight source_;
  Sight target_;
};

}  // namespace pliant::character
