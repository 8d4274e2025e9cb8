#include "formats/fbx/channel.hpp"

#include <algorithm>
#include <cmath>

#include "files/text.hpp"
#include "rig/objects.hpp"

namespace pliant::io::fbx {
namespace {

Offsets read_offsets(const Record& shape, std::string_view name, std::size_t vertex_count) {
  const Records records = shape.children();
  const Record indexes = records.find("Indexes");
  const std::vector<double> vertices = indexes.numbers();
  const std::vector<double> numbers = records.find("Vertices").finite_numbers(3);
  if (numbers.size() != 3 * vertices.size()) {
    shape.file->error("the shape {} has {} for {}", excerpt(name), counted(numbers.size() / 3, "offset"),
                      counted_vertices(vertices.size()));
  }
  Offsets offsets{std::vector<Index>(vertices.size()), std::vector<Vec3>(vertices.size())};
  for (std::size_t i = 0; i < vertices.size(); ++i) {
    offsets.indices[i] = index_below(vertices[i], vertex_count, indexes);
    offsets.values[i] = {numbers[3 * i], numbers[3 * i + 1], numbers[3 * i + 2]};
  }
  return offsets;
}

}  // namespace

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
    stages_.push_back({100, read_offsets(shape->record, shape->name(), vertex_count)});
  }

  const std::vector<double> weights = records.find("FullWeights").finite_numbers();
  if (stages_.size() == 1 && weights.size() > 1 && weights.size() == stages_[0].offsets.values.size()) {
    // Blender keeps a shape key's vertex group here.
    std::vector<Vec3>& offsets = stages_[0].offsets.values;
    for (std::size_t i = 0; i < weights.size(); ++i) offsets[i] = weights[i] / 100 * offsets[i];
  } else if (weights.size() >= stages_.size()) {
    for (std::size_t s = 0; s < stages_.size(); ++s) stages_[s].percent = weights[s];
  } else if (stages_.size() > 1) {
    document.file().error("the blendshape {} has {} for {}", excerpt(name_),
                          counted(weights.size(), "weight"), counted(stages_.size(), "shape"));
  }
  put_full_shape_first();
}

Channel::Channel(const Object& geometry, const Properties& weights, const Record& shape,
                 std::size_t vertex_count)
    : object_(&geometry),
      property_(shape.value().text),
      name_(property_),
      stored_weight_(weights.number(property_, 0)),
      stages_{{100, read_offsets(shape, name_, vertex_count)}} {
  put_full_shape_first();
}

void Channel::put_full_shape_first() {
  if (stages_.empty()) stages_.push_back({100, {}});
  if (stages_.size() == 1 && stages_[0].percent == 0) stages_[0].percent = 100;
  const auto find_knots = [this] {
    knots_.clear();
    for (std::size_t s = 0; s < stages_.size(); ++s) knots_.emplace_back(stages_[s].percent, s);
    if (std::ranges::find(stages_, 0.0, &Stage::percent) == stages_.end()) {
      knots_.emplace_back(0, stages_.size());
    }
    std::ranges::sort(knots_);
  };
  if (const auto full = std::ranges::find(stages_, 100.0, &Stage::percent); full != stages_.end()) {
    std::rotate(stages_.begin(), full, full + 1);
  } else {
    find_knots();
    const std::vector<double> weights = weights_at(100);
    Stage blend{100, {}};
    for (std::size_t s = 0; s < weights.size(); ++s) {
      std::ranges::copy(stages_[s].offsets.indices, std::back_inserter(blend.offsets.indices));
      for (const Vec3& offset : stages_[s].offsets.values) {
        blend.offsets.values.push_back(weights[s] * offset);
      }
    }
    // A lone shape lies on the line from the mesh to that one.
    if (stages_.size() == 1) stages_.clear();
    stages_.insert(stages_.begin(), std::move(blend));
  }
  for (Stage& stage : stages_) rig::tidy(stage.offsets);
  find_knots();
}

std::vector<double> Channel::weights_at(double percent) const {
  const auto above = std::ranges::upper_bound(knots_.begin() + 1, knots_.end() - 1, percent, {},
                                              &std::pair<double, std::size_t>::first);
  const auto& [low, low_stage] = above[-1];
  const double share = above->first > low ? (percent - low) / (above->first - low) : 1;
  std::vector<double> weights(stages_.size() + 1);
  weights[low_stage] = 1 - share;
  weights[above->second] = share;
  weights.pop_back();
  return weights;
}

}  // namespace pliant::io::fbx
