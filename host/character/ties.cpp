#include "character/ties.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <utility>

#include "core/disjoint_sets.hpp"
#include "mesh/name.hpp"
#include "mesh/patch_graph.hpp"
#include "mesh/touches.hpp"

namespace pliant::character {
namespace {

/// As shares of the diagonal: how near pieces have to be, and the length of skin that is as stiff as a tie.
constexpr double kTouchReach = 0.005;
constexpr double kTieLength = 0.01;
/// Places that are further apart than this, along the source, only happen to touch, as a hand does a thigh.
constexpr double kNeighbourly = 0.12;
/// A face with no area, or a cut, should not give at all. An ordinary edge has a weight near 1.
constexpr double kSliverWeight = 100;

/// A link whose second column is the way from `node` to the nearest point between `a` and `b`.
struct Tie {
  Tie(const Surface& surface, Index node, Index a, Index b) {
    const Vec3 edge = surface.positions[b] - surface.positions[a];
    const Vec3 from_a = surface.positions[node] - surface.positions[a];
    const double share = std::clamp(dot(from_a, edge) / dot(edge, edge), 0.0, 1.0);
    link.rest = {{node, a, b}, kAnyTangents, 0, 1 - share, share};
    gap = share * edge - from_a;
  }

  Link link;
  Vec3 gap;
};

/// Numbers the pieces afresh, with those that links join as one. Returns how many fewer there are.
Index merge_linked_pieces(Model& model) {
  Surface& surface = model.surface;
  DisjointSets sets(surface.piece_count);
  for (const Link& link : model.links) {
    sets.join(surface.piece_of[link.rest.nodes[0]], surface.piece_of[link.rest.nodes[1]]);
  }
  std::vector<Index> numbers = sets.representatives();
  std::vector<char> held;
  std::vector<char> solved;
  for (Index piece = 0; piece < numbers.size(); ++piece) {
    const bool first = numbers[piece] == piece;
    numbers[piece] = first ? static_cast<Index>(held.size()) : numbers[numbers[piece]];
    held.resize(held.size() + (first ? 1 : 0));
    solved.resize(held.size());
    held[numbers[piece]] = std::max(held[numbers[piece]], model.piece_held[piece]);
    solved[numbers[piece]] = std::max(solved[numbers[piece]], model.piece_solved[piece]);
  }
  for (Index& piece : surface.piece_of) piece = numbers[piece];
  model.piece_held = std::move(held);
  model.piece_solved = std::move(solved);
  const auto count = static_cast<Index>(model.piece_held.size());
  return std::exchange(surface.piece_count, count) - count;
}

/// Tells whether two of the source's vertices are neighbours along its surface.
class Neighbourhoods {
 public:
  Neighbourhoods(const Mesh& source, const Correspondence& map)
      : surface_(
            make_surface(name_of(source, "source"), source.positions, map.source_triangles, Weld::kAuto)),
        patches_(surface_, 600) {}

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

void tie_slivers(std::span<const Triangle> triangles, Model& model) {
  const Surface& surface = model.surface;
  if (surface.triangles.size() == triangles.size()) return;
  for (Triangle t : triangles) {
    for (Index& vertex : t) vertex = surface.node_of[vertex];
    if (std::ranges::count(t, kNoIndex) > 0 || t[0] == t[1] || t[1] == t[2] || t[0] == t[2]) continue;
    if (corners_of(surface.positions, t).usable(1)) continue;
    const auto opposite = [&](int k) {
      return norm(surface.positions[t[(k + 1) % 3]] - surface.positions[t[(k + 2) % 3]]);
    };
    std::ranges::rotate(t, t.begin() + std::ranges::max({0, 1, 2}, {}, opposite));
    model.links.emplace_back(Tie(surface, t[0], t[1], t[2]).link).weight = kSliverWeight;
  }
  merge_linked_pieces(model);
  std::erase_if(model.links, [&](const Link& link) {
    return model.piece_solved[surface.piece_of[link.rest.nodes[0]]] == 0;
  });
}

void tie_slits(Model& model) {
  const Surface& surface = model.surface;
  for (const auto [own, other, next] : surface.across_slits) {
    const Triangle nodes{surface.node_of[own], surface.node_of[other], surface.node_of[next]};
    if (std::ranges::count(nodes, kNoIndex) > 0 || nodes[0] == nodes[1] || nodes[0] == nodes[2] ||
        nodes[1] == nodes[2] || model.piece_solved[surface.piece_of[nodes[0]]] == 0) {
      continue;
    }
    Link& link = model.links.emplace_back(Tie(surface, nodes[0], nodes[1], nodes[2]).link);
    link.weight = kSliverWeight;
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
    link.weight = std::min(touch.area / (kTieLength * kTieLength), 10.0) * model.animation[link.follows];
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
  return merge_linked_pieces(model);
}

}  // namespace pliant::character
