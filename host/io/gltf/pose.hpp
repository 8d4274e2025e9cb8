#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "io/gltf/document.hpp"
#include "pliant/geometry.hpp"

// glTF 2.0's node tree, and the clips that move it.

namespace pliant::io::gltf {

struct Affine {
  Mat3 linear;
  Vec3 translation;

  /// From sixteen numbers, column by column.
  static Affine from_columns(const double* m) {
    return {{{m[0], m[4], m[8]}, {m[1], m[5], m[9]}, {m[2], m[6], m[10]}}, {m[12], m[13], m[14]}};
  }
  Vec3 operator()(const Vec3& p) const { return linear * p + translation; }
  Affine operator*(const Affine& inner) const { return {linear * inner.linear, (*this)(inner.translation)}; }
};

/// What a clip can change in a node.
struct NodePose {
  std::vector<double> translation{0, 0, 0};
  /// x, y, z, w.
  std::vector<double> rotation{0, 0, 0, 1};
  std::vector<double> scale{1, 1, 1};
  std::vector<double> weights;
};

using Pose = std::vector<NodePose>;

class NodeTree {
 public:
  /// Refuses cycles and shared children.
  explicit NodeTree(const Document& document);

  /// The nodes of the default scene, parents first.
  [[nodiscard]] const std::vector<std::size_t>& shown() const { return shown_; }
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
  Clip(Document& document, const JsonView& animation, const Pose& rest);

  /// In seconds, from time 0.
  [[nodiscard]] double duration() const { return duration_; }
  void sample(double time, Pose& pose) const;

 private:
  struct Channel {
    std::size_t node;
    std::vector<double> NodePose::* target;
    std::string interpolation;
    std::vector<double> times;
    Accessor values;
    /// The accessor's elements in one value.
    std::size_t elements;
  };

  static std::vector<double> sample(const Channel& channel, double time);

  std::vector<Channel> channels_;
  double duration_ = 0;
};

}  // namespace pliant::io::gltf
