#pragma once

#include "character/face/rig.hpp"

namespace pliant::character {

/// Gives the nodes of teeth, eyeballs, hair and the like their bones, and keeps lids out of the eyeballs and
/// lips out of the teeth. Returns the centres of the balls that stand for those. Pieces further than `fade`
/// from the skin do not follow it at all.
std::vector<Vec3> settle_loose_pieces(const FaceRig& face, const Model& model, double fade,
                                      std::vector<kernels::FaceTables::Vertex>& nodes);

}  // namespace pliant::character
