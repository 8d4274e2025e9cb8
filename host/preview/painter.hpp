#pragma once

#include <vector>

#include "formats/palette.hpp"
#include "mesh/normals.hpp"
#include "preview/camera.hpp"
#include "preview/raster.hpp"

namespace pliant::preview {

/// Draws frames of one mesh, on any threads. Its arguments have to outlive it.
class Painter {
 public:
  Painter(const Mesh& mesh, const Camera& camera, const PreviewOptions& options, bool floor, Notes& notes);

  [[nodiscard]] Raster draw(std::size_t number, const PreviewFrame& frame) const;

 private:
  void draw_floor(std::size_t number, std::span<const Vec3> positions, Raster& tile) const;
  void draw_surface(std::size_t number, const PreviewFrame& frame, Raster& tile) const;
  void draw_marks(std::size_t number, const PreviewFrame& frame, Raster& tile) const;

  const Mesh& mesh_;
  const Camera& camera_;
  const PreviewOptions& options_;
  bool floor_;
  std::vector<Triangle> triangles_;
  Normals normals_;
  io::Palette palette_;
};

}  // namespace pliant::preview
