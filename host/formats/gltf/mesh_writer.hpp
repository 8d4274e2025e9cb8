#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "formats/gltf/builder.hpp"
#include "formats/gltf/materials.hpp"
#include "formats/gltf/primitives.hpp"

namespace pliant::io::gltf {

/// What frames of this mesh have to arrive as. Offsets and normals are differences, which floats blur sooner.
Scalar scalar_for(std::span<const Vec3> positions);

/// Adds one mesh to a GLB, with its morph targets and its skin's weights.
class MeshWriter {
 public:
  struct Style {
    /// How many morph targets there may be.
    std::size_t targets = 1;
    /// What positions are multiples of, or 0.
    double step = 0;
    /// Whether to save bytes by 16-bit indices, and by sparse morph targets.
    bool lean = false;
  };

  /// A pose, or a morph target's offsets, for each written vertex.
  struct Values {
    std::vector<float> positions;
    /// One for each primitive.
    std::vector<Range> ranges;
    /// Empty for a mesh without faces.
    std::vector<float> normals;
  };

  struct Influence {
    /// Its place in the skin.
    Index joint = 0;
    double weight = 0;
  };

  /// The mesh has to outlive it.
  MeshWriter(Builder& builder, const Mesh& mesh, const Style& style);

  [[nodiscard]] const Normals& normals() const { return normals_; }
  [[nodiscard]] const Primitives& split() const { return split_; }
  [[nodiscard]] const Values& base() const { return base_; }
  [[nodiscard]] std::size_t target_count() const { return targets_.size(); }

  /// Fills `values` with a pose less the base, if there is one yet. Several threads may do so at once.
  /// Returns the furthest that a vertex was rounded.
  double encode(std::span<const Vec3> positions, Values& values, std::vector<Vec3>& scratch) const;
  /// Fills `values` with offsets for each of the mesh's vertices, and for each of `normals()`.
  void spread(std::span<const float> offsets, std::span<const Vec3> normal_offsets, Values& values) const;
  void find_ranges(Values& values) const;

  /// The positions are stored less `origin`. `normals` is empty, or takes the place of those that `normals()`
  /// works out. Returns the furthest that a vertex was rounded.
  double add_base(std::span<const Vec3> positions, const Vec3& origin = {},
                  std::span<const Vec3> normals = {});
  /// Its positions are multiples of `step`, unless that is 0.
  void add_target(const Values& offsets, double step);
  /// For each of the mesh's vertices.
  void add_influences(std::span<const std::vector<Influence>> influences);
  /// The targets are blendshapes from now on, and the one that arrives as the kth has `places[k]`. Without
  /// places they stay in order, and without weights each has 0.
  void name_targets(std::vector<std::string> names, std::vector<std::size_t> places,
                    std::vector<double> weights = {});

  /// Returns the meshes in the file that it became: one, unless it has more primitives than an engine takes.
  /// `materials` may be null for a mesh without faces.
  std::vector<std::size_t> commit(const std::string& name, Materials* materials);
  /// What the file could not keep, once the mesh is committed.
  void add_notes(Notes& notes) const;

 private:
  /// By attribute, each primitive's accessor.
  using Accessors = std::vector<std::pair<std::string, Runs>>;

  /// `value(i, k)` is component k of written vertex i.
  template <class Number, class Value>
  void add_attribute(std::string name, const Elements& elements, const Value& value);
  void add_fixed_attributes(std::size_t uv_sets_needed);
  Json primitives(Materials* materials);

  Builder& builder_;
  const Mesh& mesh_;
  Style style_;
  Normals normals_;
  Primitives split_;
  Vec3 origin_;
  Values base_;
  Accessors attributes_;
  std::vector<Accessors> targets_;
  std::vector<std::string> names_;
  std::vector<std::size_t> places_;
  std::vector<double> weights_;
  bool lacks_uvs_ = false;
};

/// Of the mesh's one object, if it has one with a name; else of the file.
std::string name_for(const Mesh& mesh, const std::filesystem::path& file);

}  // namespace pliant::io::gltf
