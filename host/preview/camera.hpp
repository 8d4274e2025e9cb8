#pragma once

#include <span>
#include <vector>

#include "mesh/bounds.hpp"
#include "pliant/preview.hpp"

namespace pliant::preview {

/// An orthographic camera, and a tile shape, that fit every frame at one scale.
class Camera {
 public:
  explicit Camera(const PreviewOptions& options);

  /// Each frame is shown to it in turn, and then `aim` is called once. It frames `aimed`, unless that is
  /// empty.
  void add_frame(std::span<const Vec3> points, std::span<const Vec3> marks, std::span<const Vec3> aimed);
  /// A film's camera moves smoothly, and its sides are even.
  void aim(bool film, bool floor);

  /// To samples of the tile, with z towards the viewer; and back.
  [[nodiscard]] Vec3 project(std::size_t frame, const Vec3& p) const {
    return scale_ * (view * p - centres_[frame]) + middle();
  }
  [[nodiscard]] Vec3 unproject(std::size_t frame, const Vec3& sample) const {
    return transpose(view) * ((sample - middle()) / scale_ + centres_[frame]);
  }

  Mat3 view;
  /// In the world.
  Vec3 up;
  /// Along that, the lowest point of any frame; and the largest diagonal.
  double floor_level = Bounds::kFar;
  double subject_size = 0;
  int width = 0;
  int height = 0;

 private:
  [[nodiscard]] Vec3 middle() const;

  const PreviewOptions& options_;
  std::vector<Bounds> boxes_;
  std::vector<Vec3> centres_;
  double scale_ = 1;
  bool is_aimed_ = false;
};

}  // namespace pliant::preview
