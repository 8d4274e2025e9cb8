#pragma once

#include "formats/fbx/document.hpp"
#include "pliant/rig.hpp"

namespace pliant::io::fbx {

/// One blendshape of one mesh: a weight, and the shapes that the mesh takes at certain weights.
class Channel {
 public:
  struct Stage {
    double percent = 0;
    Offsets offsets{};
  };

  Channel(const Document& document, const Object& deformer, const Object& object, std::size_t vertex_count);
  /// As FBX 2011 has it: a record within the geometry, whose weight is among the geometry's properties.
  Channel(const Object& geometry, const Properties& weights, const Record& shape, std::size_t vertex_count);

  /// What a take's curves drive.
  [[nodiscard]] const Object& object() const { return *object_; }
  [[nodiscard]] std::string_view property() const { return property_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  /// In per cent.
  [[nodiscard]] double stored_weight() const { return stored_weight_; }
  /// The shape at 100 per cent, and then any in-betweens.
  [[nodiscard]] const std::vector<Stage>& stages() const { return stages_; }
  /// For each stage. The mesh goes straight from one to the next, and on beyond the last.
  [[nodiscard]] std::vector<double> weights_at(double percent) const;

 private:
  void put_full_shape_first();

  const Object* object_;
  std::string_view property_ = "DeformPercent";
  std::string name_;
  double stored_weight_ = 0;
  std::vector<Stage> stages_;
  /// Each stage's per cent and place, rising. The place after the last is the mesh itself.
  std::vector<std::pair<double, std::size_t>> knots_;
};

}  // namespace pliant::io::fbx
