#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "anatomy/head/head.hpp"
#include "core/disjoint_sets.hpp"
#include "core/fail.hpp"
#include "mesh/name.hpp"
#include "mesh/parts.hpp"

namespace pliant::anatomy {
namespace {

Index node_of(const Mesh& mesh, const Surface& surface, Index vertex) {
  if (vertex >= mesh.vertex_count() || surface.node_of[vertex] == kNoIndex) {
    fail("{}: its features name vertex {}, which is in none of its faces; it has {}, counted from 0",
         name_of(mesh, "target"), vertex, counted_vertices(mesh.vertex_count()));
  }
  return surface.node_of[vertex];
}

bool has_word(std::string_view name, std::string_view words) {
  return std::ranges::any_of(std::views::split(words, '|'), [&](const auto& word) {
    return name.find(std::string_view(word.begin(), word.end())) != std::string::npos;
  });
}

/// Gives the nodes that only these faces have pieces of their own, and returns the pieces that they are then
/// in.
std::set<Index> set_apart(const Mesh& mesh, const Surface& surface, std::span<const char> faces,
                          std::vector<Index>& piece_of, std::vector<std::string>& names) {
  std::vector<char> is_shared(piece_of.size());
  std::vector<char> is_mixed(names.size());
  const auto for_nodes = [&](bool chosen, const auto& visit) {
    for (std::size_t f = 0; f < faces.size(); ++f) {
      for (const Index v : (faces[f] != 0) == chosen ? mesh.face(f) : std::span<const Index>()) {
        if (surface.node_of[v] != kNoIndex) visit(surface.node_of[v]);
      }
    }
  };
  for_nodes(false, [&](Index node) { is_shared[node] = is_mixed[piece_of[node]] = 1; });
  DisjointSets things(piece_of.size());
  for (const Triangle& t : surface.triangles) {
    for (int k = 0; k < 3; ++k) {
      if (is_shared[t[k]] + is_shared[t[(k + 1) % 3]] == 0) things.join(t[k], t[(k + 1) % 3]);
    }
  }
  std::map<Index, Index> added;
  std::set<Index> pieces;
  for_nodes(true, [&](Index node) {
    if (is_shared[node] != 0) return;
    if (piece_of[node] < is_mixed.size() && is_mixed[piece_of[node]] != 0) {
      piece_of[node] = added.emplace(things.find(node), is_mixed.size() + added.size()).first->second;
    }
    pieces.insert(piece_of[node]);
  });
  names.resize(is_mixed.size() + added.size());
  return pieces;
}

std::vector<Index> sheets_of(const Surface& surface, std::span<const Index> piece_of, std::size_t pieces) {
  // Pieces that only touch share fewer vertices than this, or than this share of the smaller's.
  constexpr std::size_t kFewest = 20;
  constexpr double kLeastShare = 0.1;
  // Each object's own transform rounds its vertices differently.
  constexpr double kGrain = 2e-5;
  const double grain = kGrain * used_bounds(surface.positions, surface.triangles).diagonal();
  std::vector<Vec3> cells;
  cells.reserve(surface.positions.size());
  for (const Vec3& p : surface.positions) {
    cells.push_back({std::round(p.x / grain), std::round(p.y / grain), std::round(p.z / grain)});
  }
  const std::vector<Index> first = equal_points(cells);
  std::vector<double> sizes(pieces);
  std::map<std::pair<Index, Index>, std::size_t> shared;
  for (Index node = 0; node < first.size(); ++node) {
    ++sizes[piece_of[node]];
    if (first[node] != node) ++shared[std::minmax(piece_of[node], piece_of[first[node]])];
  }
  DisjointSets sheets(pieces);
  for (const auto& [pair, count] : shared) {
    const auto [a, b] = pair;
    if (count >= kFewest && static_cast<double>(count) > kLeastShare * std::min(sizes[a], sizes[b]) &&
        within_factor(sizes[a], sizes[b], 1 / kLeastShare)) {
      sheets.join(a, b);
    }
  }
  std::vector<Index> sheet_of(pieces);
  for (Index piece = 0; piece < pieces; ++piece) sheet_of[piece] = sheets.find(piece);
  return sheet_of;
}

}  // namespace

HeadLabels::HeadLabels(const Mesh& mesh, const Surface& surface, const FaceFeatures& given)
    : piece_of(surface.piece_of), names(surface.piece_count) {
  std::vector<char> is_lash(mesh.face_count());
  for (std::size_t p = 0; p < mesh.parts.size(); ++p) {
    const auto& [first, object, group, material] = mesh.parts[p];
    std::string name = fmt::format("{} {} {}", object, group, material);
    for (char& c : name) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    const std::size_t end = p + 1 < mesh.parts.size() ? mesh.parts[p + 1].first_face : mesh.face_count();
    std::fill_n(is_lash.begin() + first, end - first, has_word(name, kLashWords) ? 1 : 0);
    for (std::size_t f = first; f < end; ++f) {
      const Index node = surface.node_of[mesh.face(f)[0]];
      if (node != kNoIndex && is_lash[f] == 0 && names[piece_of[node]].empty()) names[piece_of[node]] = name;
    }
  }
  for (const Index piece : set_apart(mesh, surface, is_lash, piece_of, names)) names[piece] = "lash";
  std::map<Index, Role> known;
  for (const auto& [member, role] : kPieceRoles) {
    const FaceFeatures::Pieces& pieces = given.*member;
    if (!pieces.parts.empty()) {
      for (const Index piece :
           set_apart(mesh, surface, faces_of_parts(mesh, pieces.parts, "target"), piece_of, names)) {
        known[piece] = role;
      }
    }
    for (const Index v : pieces.vertices) known[piece_of[node_of(mesh, surface, v)]] = role;
  }
  roles.resize(names.size());
  for (const auto& [piece, role] : known) roles[piece] = role;
  sheet_of = sheets_of(surface, piece_of, names.size());
  for (std::size_t r = 0; r < kRimLines.size(); ++r) {
    const FaceFeatures::Lines& rim = given.*kRimLines[r];
    if (rim.upper.empty() != rim.lower.empty()) {
      fail("{}: an eye or a mouth among its features needs both an upper line and a lower",
           name_of(mesh, "target"));
    }
    for (const Index v : rim.upper) lines[r][0].push_back(node_of(mesh, surface, v));
    for (const Index v : rim.lower) lines[r][1].push_back(node_of(mesh, surface, v));
  }
}

bool HeadLabels::calls(Index piece, std::string_view words) const { return has_word(names[piece], words); }

Surface HeadLabels::applied_to(Surface surface) const {
  surface.piece_of = piece_of;
  surface.piece_count = static_cast<Index>(names.size());
  // A triangle is of its first node's piece.
  for (Index t = 0; t < surface.triangles.size(); ++t) {
    Triangle& nodes = surface.triangles[t];
    const auto first =
        std::ranges::max_element(nodes, {}, [&](Index node) { return piece_of[node]; }) - nodes.begin();
    std::ranges::rotate(nodes, nodes.begin() + first);
    std::ranges::rotate(surface.neighbours[t], surface.neighbours[t].begin() + first);
  }
  return surface;
}

}  // namespace pliant::anatomy
