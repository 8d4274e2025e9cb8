// A piece is hard if nothing needs it to bend: it lies on one bone, is not the flesh of any other, and no
// seam of it has to follow another.

#include "rigging/hard_parts.hpp"

#include <map>

#include "core/disjoint_sets.hpp"
#include "mesh/regions.hpp"

namespace pliant::rigging {
namespace {

/// The share of a piece that one bone has to hold.
constexpr double kOnOneBone = 0.8;
/// The share of its area that other bones may hold along its seams.
constexpr double kStray = 0.005;
/// Of the height: the size of a buckle, and how far a prop stands clear of the body on average.
constexpr double kTrinket = 0.07;
constexpr double kClear = 0.02;
/// A halo or a fairy floats nearer than this.
constexpr double kOutOfReach = 0.3;

/// Areas, by the joints that hold them.
using Shares = std::map<Index, double>;

struct Piece {
  Shares held{};
  /// The same along its seams, and where it is nearest to the body.
  Shares seam{};
  Shares grip{};
  Bounds bounds{};
  double area = 0;
  double gap = 0;
  double least_gap = Bounds::kFar;
  bool is_open = false;
};

Index largest_of(const Shares& shares) {
  return std::ranges::max_element(shares, {}, &Shares::value_type::second)->first;
}

double share_of(const Shares& shares, Index joint) {
  double all = 0;
  for (const auto& [other, area] : shares) all += area;
  return shares.contains(joint) ? shares.at(joint) / all : 0;
}

enum class Rim : std::uint8_t { kNone, kFree, kSeam };

/// For each node. A seam is a rim that runs beside another piece's.
std::vector<Rim> find_rims(const Surface& surface) {
  std::vector<Rim> rims(surface.positions.size());
  std::map<std::array<long, 3>, std::vector<Index>> cubes;
  for (Index t = 0; t < surface.triangles.size(); ++t) {
    for (int k = 0; k < 3; ++k) {
      if (surface.neighbours[t][k] != kNoIndex) continue;
      const Vec3 p = surface.positions[surface.triangles[t][k]] / kClear;
      cubes[{std::lround(p.x), std::lround(p.y), std::lround(p.z)}].push_back(surface.triangles[t][k]);
    }
  }
  for (const auto& [cube, nodes] : cubes) {
    const auto is_other = [&, own = surface.piece_of[nodes[0]]](Index node) {
      return surface.piece_of[node] != own;
    };
    const Rim rim = std::ranges::any_of(nodes, is_other) ? Rim::kSeam : Rim::kFree;
    for (const Index node : nodes) rims[node] = rim;
  }
  return rims;
}

std::vector<Piece> measure_pieces(const Surface& surface, const Paint& paint, double cell) {
  std::vector<Piece> pieces(surface.piece_count);
  const std::vector<Rim> rims = find_rims(surface);
  for (Index node = 0; node < rims.size(); ++node) {
    Piece& piece = pieces[surface.piece_of[node]];
    piece.is_open = piece.is_open || rims[node] != Rim::kNone;
    piece.bounds.add(surface.positions[node]);
    piece.area += paint.areas[node];
    piece.gap += paint.areas[node] * paint.gaps[node];
    piece.least_gap = std::min(piece.least_gap, paint.gaps[node]);
  }
  for (Index node = 0; node < rims.size(); ++node) {
    Piece& piece = pieces[surface.piece_of[node]];
    for (std::size_t k = 0; k < paint.joints.size(); ++k) {
      if (paint.of(node)[k] < 1e-3F) continue;
      const double area = paint.areas[node] * paint.of(node)[k];
      piece.held[paint.joints[k]] += area;
      if (rims[node] == Rim::kSeam) piece.seam[paint.joints[k]] += area;
      if (paint.gaps[node] <= piece.least_gap + cell) piece.grip[paint.joints[k]] += area;
    }
  }
  return pieces;
}

/// A machine or a doll is mostly of closed pieces, and none reaches across an elbow or a knee.
bool is_jointed(std::span<const Piece> pieces, const Strands& strands) {
  double closed = 0;
  for (const Piece& piece : pieces) {
    if (piece.held.empty()) continue;
    for (const auto& [above, below] : strands.hinges) {
      if (piece.bounds.contains(above) && piece.bounds.contains(below)) return false;
    }
    closed += piece.is_open ? -piece.area : piece.area;
  }
  return !strands.hinges.empty() && closed > 0;
}

Shares by_plate(const Shares& shares, std::span<const Index> plates) {
  Shares joined;
  for (const auto& [joint, area] : shares) joined[plates[joint]] += area;
  return joined;
}

/// Whether little of it is the main flesh of other bones than the one that holds most.
bool has_one_bone(const Shares& own, const Shares& all) {
  const Index main = largest_of(own);
  double others = 0;
  for (const auto& [joint, area] : own) others += joint != main && area > 0.5 * all.at(joint) ? area : 0;
  return others < (1 - kOnOneBone) * own.at(main);
}

/// The bone that these places of a prop are on most; or a hand or the trunk, if that has any of them. A tail
/// also brushes a thigh.
Index bearer_of(const Shares& grip, const Strands& strands) {
  for (const Strands::Digits& digits : strands.hands) {
    double held = share_of(grip, digits.hand);
    for (const Strand& digit : digits.strands) {
      for (const Strand::Bone& bone : std::span(digit.bones).subspan(1)) held += share_of(grip, bone.joint);
    }
    if (held > 0.05) return digits.hand;
  }
  Shares trunk;
  for (const Strand::Bone& bone : strands.body[0].bones) trunk[bone.joint] = share_of(grip, bone.joint);
  return largest_of(trunk[largest_of(trunk)] > 0.05 ? trunk : grip);
}

/// Pieces that were set aside are one prop if their boxes overlap. One that stands clear of the body is hard.
void hold_props(std::span<const char> is_aside, const Strands& strands, std::vector<Piece>& pieces,
                std::vector<Hold>& holds) {
  const std::vector<Index> aside = members_of({is_aside.begin(), is_aside.end()});
  DisjointSets props(pieces.size());
  for (const Index a : aside) {
    for (const Index b : aside) {
      const Vec3 gap = pieces[a].bounds.centre() - pieces[b].bounds.centre();
      const Vec3 room = 0.5 * (pieces[a].bounds.size() + pieces[b].bounds.size());
      if (std::abs(gap.x) < room.x && std::abs(gap.y) < room.y && std::abs(gap.z) < room.z) props.join(a, b);
    }
  }
  std::map<Index, Piece> wholes;
  for (const Index p : aside) {
    Piece& whole = wholes[props.find(p)];
    whole.area += pieces[p].area;
    whole.gap += pieces[p].gap;
    whole.least_gap = std::min(whole.least_gap, pieces[p].least_gap);
  }
  for (const Index p : aside) {
    Piece& whole = wholes[props.find(p)];
    if (pieces[p].least_gap > whole.least_gap + kClear) continue;
    for (const auto& [joint, area] : pieces[p].grip) whole.grip[joint] += area;
  }
  for (const Index p : aside) {
    const Piece& whole = wholes[props.find(p)];
    if (whole.gap < kClear * whole.area) continue;
    holds[p] = {bearer_of(whole.grip, strands), true, true, whole.least_gap > kOutOfReach};
    pieces[p].held.clear();
  }
}

/// A bone's own flesh is the smallest piece around it that it holds much of. Its other hard pieces are gear.
void mark_gear(const Strand& strand, std::span<const Piece> pieces, const Shares& all,
               std::vector<Hold>& holds) {
  for (std::size_t i = 0; i < strand.bones.size(); ++i) {
    const Index joint = strand.bones[i].joint;
    const Vec3 middle = 0.5 * (strand.bones[i].start +
                               (i + 1 < strand.bones.size() ? strand.bones[i + 1].start : strand.end));
    const auto claim = [&](const Piece& piece) {
      const bool is_around = piece.bounds.contains(middle) && piece.held.contains(joint) &&
                             piece.held.at(joint) > 0.1 * all.at(joint);
      return is_around ? 1 / piece.held.at(joint) : 0;
    };
    const Piece& flesh = *std::ranges::max_element(pieces, {}, claim);
    for (Index p = 0; p < pieces.size() && claim(flesh) > 0; ++p) {
      if (holds[p].joint == joint && holds[p].is_hard && &pieces[p] != &flesh) holds[p].is_gear = true;
    }
  }
}

}  // namespace

std::vector<Hold> find_holds(const Surface& surface, const anatomy::Physique& body, const Strands& strands,
                             const Paint& paint) {
  std::vector<Piece> pieces = measure_pieces(surface, paint, body.solid.cell());
  std::vector<Hold> holds(pieces.size());
  hold_props(body.is_aside, strands, pieces, holds);
  Shares all;
  for (const Piece& piece : pieces) {
    for (const auto& [joint, area] : piece.held) all[joint] += area;
  }
  const bool is_machine = is_jointed(pieces, strands);
  const Shares plates = by_plate(all, strands.plates);
  for (Index p = 0; p < pieces.size(); ++p) {
    const Piece& piece = pieces[p];
    if (holds[p].is_hard) continue;
    const Index joint = largest_of(piece.held);
    double pulled = 0;
    for (const auto& [other, area] : piece.seam) pulled += other != joint ? area : 0;
    const bool is_whole = share_of(piece.held, joint) > kOnOneBone && pulled < kStray * piece.area;
    const bool is_trinket = piece.bounds.diagonal() < kTrinket && piece.seam.empty();
    holds[p] = {joint, is_machine ? has_one_bone(by_plate(piece.held, strands.plates), plates)
                                  : (is_whole || is_trinket) && has_one_bone(piece.held, all)};
  }
  for (const Strand& strand : strands.body) mark_gear(strand, pieces, all, holds);
  return holds;
}

}  // namespace pliant::rigging
