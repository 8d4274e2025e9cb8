#pragma once

#include <cstddef>

#include "device/backend.hpp"
#include "pliant/skin.hpp"
#include "skin/frames.hpp"

namespace pliant::skinning {

Workload fitting_workload(std::size_t vertices, std::size_t frames);

/// As the public `fit_skin`. `mesh` gives the faces and the rest pose.
Skin fit_skin(const Mesh& mesh, const Frames& frames, std::size_t bones, const Device& device);

}  // namespace pliant::skinning
