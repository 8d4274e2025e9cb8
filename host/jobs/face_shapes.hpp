#pragma once

#include <span>
#include <string>
#include <vector>

#include "jobs/json.hpp"
#include "pliant/transfer.hpp"

namespace pliant::jobs {

/// Finishes and measures one target's named shapes, if it is a face.
class FaceShapes {
 public:
  /// Turns the eyes in `shapes`, where their names ask for that.
  void add(const Transfer& transfer, std::span<const std::string> names, ConstFrameView poses,
           FrameView shapes);

  /// Warnings about `output`, which name the shapes.
  [[nodiscard]] Notes notes(const std::string& output) const;
  [[nodiscard]] Json report() const;

 private:
  std::vector<std::pair<std::string, ShapeQuality>> measured_;
  /// Those that look somewhere, with no eyeball to do it.
  std::vector<std::string> staring_;
};

}  // namespace pliant::jobs
