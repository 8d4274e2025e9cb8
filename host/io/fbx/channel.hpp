#pragma once

#include "io/fbx/document.hpp"

namespace pliant::io::fbx {

/// One blendshape of one mesh: a weight, and the shapes that the mesh takes at certain weights.
class Channel {
 public:
  Channel(const Document& document, const Object& deformer, const Object& object, std::size_t vertex_count);

  [[nodiscard]] const Object& object() const { return *object_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  /// Weights are in per cent.
  [[nodiscard]] double stored_weight() const { return stored_weight_; }
  [[nodiscard]] bool has_in_betweens() const { return shapes_.size() > 2; }

  /// Adds the offsets at `weight`, which are linear between the shapes and go on straight beyond them.
  void apply(double weight, std::span<Vec3> points) const;

 private:
  struct Shape {
    double weight = 0;
    std::vector<Index> vertices{};
    std::vector<Vec3> offsets{};
  };

  static Shape read_shape(const Object& object, std::size_t vertex_count);

  const Object* object_;
  std::string name_;
  double stored_weight_ = 0;
  /// By weight, with the mesh's own at 0.
  std::vector<Shape> shapes_;
};

}  // namespace pliant::io::fbx
