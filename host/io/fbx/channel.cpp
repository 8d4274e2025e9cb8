#include "io/fbx/channel.hpp"

#include <algorithm>
#include <cmath>

#include "io/text.hpp"

namespace pliant::io::fbx {

Channel::Channel(const Document& document, const Object& deformer, const Object& object,
                 std::size_t vertex_count)
    : object_(&object), name_(object.name()) {
  // Maya puts the deformer's name first.
  if (const std::string prefix = deformer.name() + '.'; name_.starts_with(prefix)) {
    name_.erase(0, prefix.size());
  }
  const Records records = object.record.children();
  stored_weight_ = document.properties(object).number(
      "DeformPercent", records.find("DeformPercent").value().number.value_or(0));
  for (const Object* shape : object.all("Geometry", "Shape")) {
    shapes_.push_back(read_shape(*shape, vertex_count));
  }

  const std::vector<double> weights = records.find("FullWeights").finite_numbers();
  if (shapes_.size() == 1 && weights.size() > 1 && weights.size() == shapes_[0].offsets.size()) {
    // Blender keeps a shape key's vertex group here.
    for (std::size_t i = 0; i < weights.size(); ++i) {
      shapes_[0].offsets[i] = weights[i] / 100 * shapes_[0].offsets[i];
    }
  } else if (weights.size() >= shapes_.size()) {
    for (std::size_t s = 0; s < shapes_.size(); ++s) shapes_[s].weight = weights[s];
  } else if (shapes_.size() > 1) {
    document.file().error("the blendshape {} has {} for {}", excerpt(name_),
                          counted(weights.size(), "weight"), counted(shapes_.size(), "shape"));
  }
  if (shapes_.size() == 1 && shapes_[0].weight == 0) shapes_[0].weight = 100;
  if (std::ranges::find(shapes_, 0.0, &Shape::weight) == shapes_.end()) shapes_.emplace_back();
  std::ranges::stable_sort(shapes_, {}, &Shape::weight);
}

Channel::Shape Channel::read_shape(const Object& object, std::size_t vertex_count) {
  const Records records = object.record.children();
  const Record indexes = records.find("Indexes");
  const std::vector<double> vertices = indexes.numbers();
  const std::vector<double> offsets = records.find("Vertices").finite_numbers(3);
  if (offsets.size() != 3 * vertices.size()) {
    object.record.file->error("the shape {} has {} for {}", excerpt(object.name()),
                              counted(offsets.size() / 3, "offset"), counted_vertices(vertices.size()));
  }
  Shape shape{100, std::vector<Index>(vertices.size()), std::vector<Vec3>(vertices.size())};
  for (std::size_t i = 0; i < vertices.size(); ++i) {
    shape.vertices[i] = index_below(vertices[i], vertex_count, indexes);
    shape.offsets[i] = {offsets[3 * i], offsets[3 * i + 1], offsets[3 * i + 2]};
  }
  return shape;
}

void Channel::apply(double weight, std::span<Vec3> points) const {
  if (shapes_.size() < 2) return;
  const auto above =
      std::ranges::upper_bound(shapes_.begin() + 1, shapes_.end() - 1, weight, {}, &Shape::weight);
  const Shape& low = above[-1];
  const double share = above->weight > low.weight ? (weight - low.weight) / (above->weight - low.weight) : 1;
  const auto add = [&](double amount, const Shape& shape) {
    for (std::size_t i = 0; amount != 0 && i < shape.vertices.size(); ++i) {
      points[shape.vertices[i]] += amount * shape.offsets[i];
    }
  };
  add(1 - share, low);
  add(share, *above);
}

}  // namespace pliant::io::fbx
