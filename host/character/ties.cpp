#include "character/ties.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <utility>

#include "mesh/name.hpp"
#include "mesh/patch_graph.hpp"
#include "mesh/touches.hpp"

namespace pliant::character {
namespace {

using rigidity::Link;
using rigidity::Match;
using rigidity::Model;
using rigidity::Tie;

/// As shares of the diagonal: how near pieces have to be, and the length of skin that is as stiff as a tie.
constexpr double kTouchReach = 0.005;
constexpr double kTieLength = 0.01;
/// Places that are further apart than this, along the source, only happen to touch, as a hand does a thigh.
constexpr double kNeighbourly = 0.12;
/// No tie is stiffer than this many ordinary edges.
constexpr double kStiffestTie = 10;
/// Patches about a third of `kNeighbourly` across are fine enough to measure it.
constexpr std::size_t kSourcePatches = 600;

/// Tells whether two of the source's vertices are neighbours along its surface.
class Neighbourhoods {
 public:
  Neighbourhoods(const Mesh& source, const Correspondence& map)
      : surface_(
            make_surface(name_of(source, "source"), source.positions, map.source_triangles, Weld::kAuto)),
        patches_(surface_, kSourcePatches) {}

  bool are_near(Index a, Index b) {
    if (surface_.node_of[a] == kNoIndex || surface_.node_of[b] == kNoIndex) return false;
    const Index patch = patches_.patch_of[surface_.node_of[a]];
    std::vector<double>& distances = distances_[patch];
    if (distances.empty()) distances = patches_.distances_from({&patch, 1});
    return distances[patches_.patch_of[surface_.node_of[b]]] < kNeighbourly * surface_.bounds.diagonal();
  }
  [[nodiscard]] bool are_in_one_piece(Index a, Index b) const {
    return surface_.piece_of[surface_.node_of[a]] == surface_.piece_of[surface_.node_of[b]];
  }

 private:
  Surface surface_;
  PatchGraph patches_;
  std::map<Index, std::vector<double>> distances_;
};

}  // namespace

void tie_slits(Model& model) {
  const Surface& surface = model.surface;
  for (const auto [own, other, next] : surface.across_slits) {
    const Triangle nodes{surface.node_of[own], surface.node_of[other], surface.node_of[next]};
    if (std::ranges::count(nodes, kNoIndex) > 0 || nodes[0] == nodes[1] || nodes[0] == nodes[2] ||
        nodes[1] == nodes[2] || model.piece_solved[surface.piece_of[nodes[0]]] == 0) {
      continue;
    }
    Link& link = model.links.emplace_back(Tie(surface, nodes[0], nodes[1], nodes[2]).link);
    link.weight = rigidity::kFirmLink;
    link.terms.push_back({{own, other, other}, own, {Vec3{}, Vec3{model.gain(), 0, 0}}});
  }
}

Index tie_pieces(const Mesh& source, const Correspondence& map, Model& model) {
  const Surface& surface = model.surface;
  if (std::ranges::count(model.piece_solved, 1) < 2) return 0;
  Neighbourhoods neighbourhoods(source, map);
  for (const Touch& touch : find_touches(surface, kTouchReach, model.piece_solved)) {
    if (!model.driven(touch.own) || !model.driven(touch.other)) continue;
    const Index own = model.source_vertex(touch.own);
    const Index other = model.source_vertex(touch.other);
    if (!neighbourhoods.are_near(own, other)) continue;

    const auto [a, b, c] = surface.triangles[touch.other];
    auto [link, gap] = std::ranges::min(
        {Tie(surface, touch.node, a, b), Tie(surface, touch.node, b, c), Tie(surface, touch.node, c, a)}, {},
        [](const Tie& tie) { return norm(tie.gap); });
    link.follows = model.animation[touch.own] < model.animation[touch.other] ? touch.own : touch.other;
    link.weight =
        std::min(touch.area / (kTieLength * kTieLength), kStiffestTie) * model.animation[link.follows];
    if (!neighbourhoods.are_in_one_piece(own, other)) {
      link.terms.push_back({{own, other, other}, own, {Vec3{}, Vec3{model.gain(), 0, 0}}});
      gap -= model.from_source(source.positions[other]) - model.from_source(source.positions[own]);
    }
    for (const Match& match : model.matches_of(touch.other)) {
      link.terms.push_back({match.vertices,
                            static_cast<Index>(model.source.rest.size()) + match.face,
                            {Vec3{}, model.coefficients(match, gap)}});
    }
    model.links.push_back(std::move(link));
  }
  return model.merge_linked_pieces();
}

}  // namespace pliant::character
