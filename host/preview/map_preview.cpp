// A map as matching colours: a pattern that fills the source's space, and is looked up on the target through
// the pairs.

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "files/output_file.hpp"
#include "interrupt.hpp"
#include "mesh/bounds.hpp"
#include "mesh/normals.hpp"
#include "mesh/triangle.hpp"
#include "pliant/preview.hpp"
#include "preview/sheet.hpp"

namespace pliant {
namespace {

using preview::kOversampling;

constexpr Vec3 kGrey{0.42, 0.42, 0.42};

/// One of the two meshes, in the target's space.
struct Side {
  Side(const Mesh& mesh, const std::vector<Triangle>& its_triangles, const Similarity& placement)
      : triangles(its_triangles), pair_counts(triangles.size()) {
    for (const Vec3& p : mesh.positions) positions.push_back(placement(p));
    normals = vertex_normals(mesh, positions);
    on_source = positions;
  }

  [[nodiscard]] Corners corners(std::size_t t) const { return corners_of(positions, triangles[t]); }

  /// The box of the paired triangles once they are turned; of all, if none is paired.
  [[nodiscard]] Bounds paired_bounds(const Mat3& turn) const {
    Bounds box;
    for (std::size_t t = 0; t < triangles.size(); ++t) {
      if (pair_counts[t] == 0) continue;
      for (const Index v : triangles[t]) box.add(turn * positions[v]);
    }
    return box.empty() ? bounds(turn) : box;
  }

  [[nodiscard]] Bounds bounds(const Mat3& turn) const {
    Bounds box;
    for (const Vec3& p : positions) box.add(turn * p);
    return box;
  }

  const std::vector<Triangle>& triangles;
  std::vector<Index> pair_counts;
  std::vector<Vec3> positions;
  std::vector<Vec3> normals;
  /// Where each vertex looks up its colour.
  std::vector<Vec3> on_source;
};

/// A map names triangles, and no places within them, so a coarse source would show as blocks on a fine
/// target. Each round puts every target triangle on the nearest points of its own source triangles, and then
/// averages those moves at the vertices. That is smooth where the pairs allow it, and stays torn where they
/// are.
void carry_colors(const Correspondence& map, const Side& source, Side& target) {
  constexpr int kRounds = 24;
  for (int round = 0; round < kRounds; ++round) {
    check_interrupt();
    std::vector<Vec3> moves(target.positions.size());
    std::vector<double> weights(moves.size());
    for (const auto& [s, t] : map.pairs) {
      const Corners driver = source.corners(s);
      const Vec3 place =
          round == 0 ? driver.centre()
                     : driver.closest_point(corners_of(target.on_source, target.triangles[t]).centre());
      const Vec3 move = place - target.corners(t).centre();
      const double weight = 1.0 / target.pair_counts[t];
      for (const Index v : target.triangles[t]) {
        moves[v] += weight * move;
        weights[v] += weight;
      }
    }
    for (std::size_t v = 0; v < moves.size(); ++v) {
      if (weights[v] > 0) target.on_source[v] = target.positions[v] + moves[v] / weights[v];
    }
  }
}

/// Hue runs up and forwards, and strength from side to side, so that a mirrored map shows. It is never grey.
class Pattern {
 public:
  Pattern(const Side& source, const Mat3& upright) : upright_(upright), box_(source.paired_bounds(upright)) {
    constexpr double kCells = 18;
    const Vec3 size = box_.size();
    cell_ = std::max({size.x, size.y, size.z, 1e-300}) / kCells;
  }

  Vec3 operator()(const Vec3& place) const {
    const Vec3 p = upright_ * place - box_.centre();
    const auto share = [&](int axis) { return p[axis] / std::max(box_.size()[axis], 4 * cell_); };
    const double hue = 0.45 + 0.25 * share(0) + 0.75 * share(1) + 0.35 * share(2);
    const double strength = std::clamp(0.8 + 0.35 * share(0), 0.6, 0.98);
    // Cells are off centre, so that a flat mesh or a plane of symmetry does not lie between two of them.
    double cells = 0;
    for (int axis = 0; axis < 3; ++axis) cells += std::floor(p[axis] / cell_ + 0.41);
    const double value = std::fmod(cells, 2) == 0 ? 0.95 : 0.55;
    Vec3 color;
    for (int k = 0; k < 3; ++k) {
      const double wave = std::clamp(0.5 + 0.7 * std::cos(360 * kDegree * (hue - k / 3.0)), 0.0, 1.0);
      color[k] = value * (1 - strength + strength * wave * wave);
    }
    return color;
  }

 private:
  Mat3 upright_;
  Bounds box_;
  double cell_ = 1;
};

/// What is paired with some of its surroundings; or the whole mesh, if that is not much larger.
Bounds framed(const Side& side, const Mat3& view) {
  const Bounds all = side.bounds(view);
  const Bounds paired = side.paired_bounds(view);
  const auto longer = [](const Bounds& box) { return std::max(box.size().x, box.size().y); };
  if (longer(all) <= 1.5 * longer(paired)) return all;
  const Vec3 margin = 0.1 * longer(paired) * Vec3{1, 1, 0};
  return {paired.low - margin, paired.high + margin};
}

void check(const std::string& name, const Mesh& source, const Mesh& target, const Correspondence& map) {
  const auto check_side = [&](const Mesh& mesh, std::string_view role, std::size_t vertex_count,
                              const std::vector<Triangle>& triangles) {
    validate(mesh);
    if (mesh.vertex_count() != vertex_count) {
      fail("{}: the map is for a {} of {}, but this one has {}", name, role, counted_vertices(vertex_count),
           mesh.vertex_count());
    }
    const auto fits = [&](const Triangle& t) { return std::max({t[0], t[1], t[2]}) < vertex_count; };
    if (!std::all_of(triangles.begin(), triangles.end(), fits)) {
      fail("{}: the map uses a vertex that the {} does not have", name, role);
    }
  };
  check_side(source, "source", map.source_vertex_count, map.source_triangles);
  check_side(target, "target", map.target_vertex_count, map.target_triangles);
  for (const auto& [s, t] : map.pairs) {
    if (s >= map.source_triangles.size() || t >= map.target_triangles.size()) {
      fail("{}: a pair names a triangle that the map does not have", name);
    }
  }
}

}  // namespace

void write_map_preview(const std::filesystem::path& path, const Mesh& source, const Mesh& target,
                       const Correspondence& map, const PreviewOptions& options) {
  preview::check_sheet(path, 2, options);
  check(path.string(), source, target, map);
  io::OutputFile file(path);
  std::array sides{Side(source, map.source_triangles, map.alignment), Side(target, map.target_triangles, {})};
  for (const Side& side : sides) {
    const auto is_modest = [](const Vec3& p) { return norm(p) < 1e100; };
    if (!std::all_of(side.positions.begin(), side.positions.end(), is_modest)) {
      fail("{}: the coordinates are too large to draw", path.string());
    }
  }
  for (const auto& [s, t] : map.pairs) {
    ++sides[0].pair_counts[s];
    ++sides[1].pair_counts[t];
  }
  carry_colors(map, sides[0], sides[1]);

  const Mat3 view = preview::view_of(options);
  const std::array frames{framed(sides[0], view), framed(sides[1], view)};
  const double width = std::max(frames[0].size().x, frames[1].size().x);
  const double height = std::max(frames[0].size().y, frames[1].size().y);
  const double longer = std::max({width, height, 1e-300});
  const auto pixels = [&](double extent) {
    return static_cast<int>(options.tile_size * std::clamp(extent / longer + 0.08, 0.5, 1.0));
  };
  const double scale = 0.9 * options.tile_size * kOversampling / longer;
  const Vec3 middle{0.5 * kOversampling * pixels(width), 0.5 * kOversampling * pixels(height), 0};

  const std::function<Vec3(const Vec3&)> pattern = Pattern(sides[0], preview::upright(options));
  preview::Sheet sheet(2, options.columns == 1 ? 1 : 2, pixels(width), pixels(height), options);
  for (std::size_t k = 0; k < sides.size(); ++k) {
    const Side& side = sides[k];
    preview::Raster tile = sheet.blank_tile();
    for (std::size_t t = 0; t < side.triangles.size(); ++t) {
      const bool paired = side.pair_counts[t] > 0;
      const auto sample = [&](std::size_t corner) {
        const Index v = side.triangles[t][corner];
        return preview::Sample{scale * (view * side.positions[v] - frames[k].centre()) + middle,
                               view * side.normals[v], paired ? side.on_source[v] : kGrey};
      };
      const std::array corners{sample(0), sample(1), sample(2)};
      paired ? tile.draw_triangle(corners, pattern) : tile.draw_triangle(corners);
    }
    sheet.paste(static_cast<int>(k), tile);
  }
  file.write(sheet.png());
  file.commit();
}

}  // namespace pliant
