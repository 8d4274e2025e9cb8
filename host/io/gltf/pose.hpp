#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "io/gltf/document.hpp"
#include "pliant/geometry.hpp"

// glTF 2.0's node tree, and the clips that move it.

namespace pliant::io::gltf {

/// From sixteen numbers, column by column.
inline Affine from_columns(const double* m) {
  return {{{m[0], m[4], m[8]}, {m[1], m[5], m[9]}, {m[2], m[6], m[10]}}, {m[12], m[13], m[14]}};
}

/// What a clip can change in a node.
struct NodePose {
  std::vector<double> translation{0, 0, 0};
  /// x, y, z, w.
  std::vector<double> rotation{0, 0, 0, 1};
  std::vector<double> scale{1, 1, 1};
  std::vector<double> weights;
};

Affine local_transform(const NodePose& pose);

using Pose = std::vector<NodePose>;

class NodeTree {
 public:
  /// Refuses cycles and shared children.
  explicit NodeTree(const Document& document);

  /// The nodes of the default scene, parents first.
  [[nodiscard]] const std::vector<std::size_t>& shown() const { return shown_; }
  /// All nodes, parents first.
  [[nodiscard]] const std::vector<std::size_t>& order() const { return order_; }
  [[nodiscard]] std::optional<std::size_t> parent(std::size_t node) const { return parents_[node]; }
  [[nodiscard]] const Pose& rest() const { return rest_; }
  [[nodiscard]] std::vector<Affine> world(const Pose& pose) const;

 private:
  [[nodiscard]] std::vector<std::size_t> below(const std::vector<std::size_t>& roots) const;

  Pose rest_;
  std::vector<std::optional<Affine>> matrices_;
  std::vector<std::optional<std::size_t>> parents_;
  std::vector<std::vector<std::size_t>> children_;
  std::vector<std::size_t> order_;
  std::vector<std::size_t> shown_;
};

class Clip {
 public:
  /// Adds an animation's channels, which override any earlier ones with their targets.
  void add(Document& document, const JsonView& animation, const Pose& rest);

  /// In seconds.
  [[nodiscard]] double first_key() const { return std::min(first_key_, last_key_); }
  [[nodiscard]] double last_key() const { return last_key_; }
  void sample(double time, Pose& pose) const;

 private:
  struct Channel {
    std::size_t node;
    std::vector<double> NodePose::* target;
    std::string interpolation;
    const std::vector<double>* times;
    Accessor values;
    /// The accessor's elements in one value.
    std::size_t elements;
  };

  const std::vector<double>& times_of(Document& document, const JsonView& sampler);
  static std::vector<double> sample(const Channel& channel, double time);

  /// By accessor, as channels share them.
  std::map<std::size_t, std::vector<double>> times_;
  std::vector<Channel> channels_;
  double first_key_ = std::numeric_limits<double>::infinity();
  double last_key_ = 0;
};

}  // namespace pliant::io::gltf
