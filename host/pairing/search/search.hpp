#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "anatomy/face.hpp"
#include "anatomy/head/head.hpp"
#include "pairing/search/elastic.hpp"

// The search for markers. docs/characters.md describes it.

namespace pliant::pairing {

using anatomy::Head;
using anatomy::kHidden;

inline constexpr double kDoubtful = 0.5;

/// What a search came to.
struct Finding {
  std::vector<NodePair> pairs{};
  /// How alike the shapes are, and how much better this answer is than the next. At 0 there is nothing to go
  /// by, below a half there is doubt, and from 1 on there is none.
  double likeness = 0;
  double lead = 1;
  /// Of a face's eyes and mouth, those that were not found on the target.
  std::size_t missed_openings = 0;
};

/// One of the two meshes, wound outwards.
class Subject {
 public:
  Subject(const Mesh& its_mesh, std::string_view role);

  /// Measures `exposure`, which all that follows needs.
  void look(anatomy::Look how);
  /// It has the nodes of `surface`. It is made when it is first asked for, as most faces are found without.
  [[nodiscard]] const Proxy& proxy() const;

  const Mesh& mesh;
  Surface surface;
  /// Whether most of its faces were wound inwards, as after a reflection.
  bool inside_out = false;
  anatomy::Exposure exposure;

 private:
  mutable std::optional<Proxy> proxy_;
};

/// The features of a mask or a head, which are looked for on the other mesh.
struct FaceTemplate {
  /// Nothing for any other mesh.
  static std::optional<FaceTemplate> find(const Subject& source);

  Proxy proxy;
  std::optional<Head> head;
  bool has_openings = false;
  /// Whether the face is all that there is of the source.
  bool is_mask = false;
};

/// A head that shows its eyes as pieces, or its eyes and mouth as openings.
std::optional<Head> find_head(const Subject& subject, const anatomy::HeadLabels& labels);

/// Finds the face on the target, which may be a mask, a head or a whole body.
Finding search_faces(const Subject& source, const FaceTemplate& face, const Subject& target,
                     std::span<const NodePair> given, bool mirrored);

/// `given` are nodes that have to meet. With `mirrored`, the target is taken for a reflection.
Finding search_bodies(const Proxy& source, const Proxy& target, std::span<const NodePair> given,
                      bool mirrored);

/// Up to `count` pairs of nodes, spread over the surface, on which a fit and its reverse agree. Without a
/// reverse, they are those that the fit brings closest.
std::vector<NodePair> pick_pairs(const ElasticFit& fit, const ElasticFit* reverse, std::size_t count);

}  // namespace pliant::pairing
