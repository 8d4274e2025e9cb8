#pragma once

#include "rigidity/face/face.hpp"

namespace pliant::rigidity {

/// Gives the nodes of teeth, eyeballs, hair and the like their bones, and keeps the other nodes out of the eyeballs.
/// Returns the eyeballs' centres. Pieces further than `fade` from the skin do not follow it at all.
std::vector<Vec3> settle_loose_pieces(const Face& face, const Model& model, double fade, std::vector<kernels::FaceTables::Vertex>& nodes);

}  // namespace pliant::rigidity
