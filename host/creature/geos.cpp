#include "creature/geos.hpp"

#define GEOS_USE_ONLY_R_API
#include <geos_c.h>

#include <algorithm>
#include <map>

#include "core/fail.hpp"
#include "creature/tangle.hpp"

namespace pliant::creature {
namespace {

/// Segments in a quarter circle.
constexpr int kRoundness = 3;

/// A GEOS context, and the geometries made in it.
class Geos {
 public:
  Geos() {
    GEOSContext_setErrorMessageHandler_r(
        context_, [](const char* message, void* to) { *static_cast<std::string*>(to) = message; }, &error_);
  }
  Geos(const Geos&) = delete;
  Geos& operator=(const Geos&) = delete;
  ~Geos() {
    for (GEOSGeometry* geometry : owned_) GEOSGeom_destroy_r(context_, geometry);
    GEOS_finish_r(context_);
  }

  const GEOSGeometry* lines(std::span<const Line> all) {
    std::vector<GEOSGeometry*> parts(all.size());
    for (std::size_t i = 0; i < all.size(); ++i) {
      parts[i] = GEOSGeom_createLineString_r(context_, sequence(all[i]));
    }
    return own(GEOSGeom_createCollection_r(context_, GEOS_MULTILINESTRING, parts.data(),
                                           static_cast<unsigned>(parts.size())));
  }

  const GEOSGeometry* polygon(Line ring) {
    ring.push_back(ring[0]);
    return own(GEOSGeom_createPolygon_r(context_, GEOSGeom_createLinearRing_r(context_, sequence(ring)),
                                        nullptr, 0));
  }

  const GEOSGeometry* buffer(const GEOSGeometry* of, double radius) {
    return own(GEOSBuffer_r(context_, of, radius, kRoundness));
  }
  const GEOSGeometry* triangles(const GEOSGeometry* of) {
    return own(GEOSConstrainedDelaunayTriangulation_r(context_, of));
  }

  /// All that lies within any of the rings, which may cross themselves.
  const GEOSGeometry* area_within(std::span<const Line> all) {
    std::vector<const GEOSGeometry*> valid;
    for (const Line& ring : all) {
      if (ring.size() > 2) valid.push_back(own(GEOSMakeValid_r(context_, polygon(ring))));
    }
    std::vector<GEOSGeometry*> parts(valid.size());
    for (std::size_t i = 0; i < parts.size(); ++i) parts[i] = GEOSGeom_clone_r(context_, valid[i]);
    return own(GEOSUnaryUnion_r(
        context_, own(GEOSGeom_createCollection_r(context_, GEOS_GEOMETRYCOLLECTION, parts.data(),
                                                  static_cast<unsigned>(parts.size())))));
  }
  const GEOSGeometry* intersection(const GEOSGeometry* a, const GEOSGeometry* b) {
    return own(GEOSIntersection_r(context_, a, b));
  }
  const GEOSGeometry* simplified(const GEOSGeometry* of, double error) {
    return own(GEOSSimplify_r(context_, of, error));
  }
  bool covers(const GEOSGeometry* a, const GEOSGeometry* b) { return GEOSCovers_r(context_, a, b) == 1; }

  /// Appends the lines in a geometry, or the outer rings of its polygons.
  void collect(const GEOSGeometry* geometry, int type, std::vector<Line>& found) {
    const int own_type = GEOSGeomTypeId_r(context_, geometry);
    for (int i = 0; own_type >= GEOS_MULTIPOINT && i < GEOSGetNumGeometries_r(context_, geometry); ++i) {
      collect(GEOSGetGeometryN_r(context_, geometry, i), type, found);
    }
    if (own_type != type || GEOSisEmpty_r(context_, geometry) != 0) return;
    const GEOSCoordSequence* points = GEOSGeom_getCoordSeq_r(
        context_, type == GEOS_POLYGON ? GEOSGetExteriorRing_r(context_, geometry) : geometry);
    unsigned count = 0;
    GEOSCoordSeq_getSize_r(context_, points, &count);
    Line& line = found.emplace_back(count);
    for (unsigned k = 0; k < count; ++k) GEOSCoordSeq_getXY_r(context_, points, k, &line[k].x, &line[k].y);
  }

  /// The outer ring of each polygon, the largest first.
  std::vector<Line> rings(const GEOSGeometry* polygons) {
    std::vector<Line> all;
    collect(polygons, GEOS_POLYGON, all);
    std::erase_if(all, [](const Line& ring) { return ring.size() < 4; });
    for (Line& ring : all) {
      ring.pop_back();
      if (signed_area(ring) < 0) std::reverse(ring.begin(), ring.end());
    }
    std::stable_sort(all.begin(), all.end(),
                     [](const Line& a, const Line& b) { return signed_area(a) > signed_area(b); });
    return all;
  }

 private:
  GEOSCoordSequence* sequence(const Line& line) {
    GEOSCoordSequence* points = GEOSCoordSeq_create_r(context_, static_cast<unsigned>(line.size()), 2);
    for (unsigned k = 0; k < line.size(); ++k) {
      GEOSCoordSeq_setXY_r(context_, points, k, line[k].x, line[k].y);
    }
    return points;
  }

  const GEOSGeometry* own(GEOSGeometry* geometry) {
    if (geometry == nullptr) fail("the outline is too tangled to repair ({})", error_);
    return owned_.emplace_back(geometry);
  }

  GEOSContextHandle_t context_ = GEOS_init_r();
  std::string error_;
  std::vector<GEOSGeometry*> owned_;
};

/// Thickens each half, and joins them. Filling the holes at every step is what keeps a scribble's crossings,
/// which grow with the square of its length, out of the work.
std::vector<Line> thickened_by_halves(std::span<const Line> pieces, double radius) {
  Geos geos;
  if (pieces.size() == 1) return geos.rings(geos.buffer(geos.lines(pieces), radius));
  std::vector<Line> rings = thickened_by_halves(pieces.first(pieces.size() / 2), radius);
  for (Line& ring : thickened_by_halves(pieces.subspan(pieces.size() / 2), radius)) {
    rings.push_back(std::move(ring));
  }
  return geos.rings(geos.area_within(rings));
}

}  // namespace

double signed_area(std::span<const Vec3> ring) {
  double sum = 0;
  for (std::size_t i = 1; i + 1 < ring.size(); ++i) sum += cross(ring[i] - ring[0], ring[i + 1] - ring[0]).z;
  return sum / 2;
}

std::vector<Line> thickened(std::span<const Line> lines, double radius) {
  if (is_tangled(lines, 2 * radius, {.crossings = 300, .near_pairs = 50'000})) {
    constexpr std::size_t kPiece = 4;
    std::vector<Line> pieces;
    for (const Line& line : lines) {
      for (std::size_t i = 0; i + 1 < line.size(); i += kPiece) {
        pieces.emplace_back(line.data() + i, line.data() + std::min(i + kPiece + 1, line.size()));
      }
    }
    // Each stroke's end leaves a tiny tooth, and thousands of those would slow what follows.
    Geos geos;
    return geos.rings(geos.simplified(geos.area_within(thickened_by_halves(pieces, radius)), radius / 50));
  }
  Geos geos;
  return geos.rings(geos.buffer(geos.lines(lines), radius));
}

std::optional<Drawing> clipped(const Drawing& drawing, std::span<const Line> borders) {
  // Lines are cut one by one, so only their crossings with the borders and themselves count.
  Geos geos;
  constexpr Tangle kMost{.crossings = 2000, .near_pairs = 2'000'000};
  if (is_tangled(borders, 0, kMost)) return {};
  std::vector<Line> outlines;
  geos.collect(geos.area_within(borders), GEOS_POLYGON, outlines);
  const GEOSGeometry* const window = geos.area_within(outlines);
  Drawing kept;
  for (const bool filled : {true, false}) {
    std::vector<Line>& to = filled ? kept.shapes : kept.strokes;
    for (const Line& line : filled ? drawing.shapes : drawing.strokes) {
      if (line.size() < 2) continue;
      outlines.push_back(line);
      if (is_tangled(outlines, 0, kMost)) return {};
      outlines.pop_back();
      const GEOSGeometry* const path = geos.lines({&line, 1});
      if (geos.covers(window, path)) {
        to.push_back(line);
      } else {
        geos.collect(geos.intersection(filled ? geos.area_within({&line, 1}) : path, window),
                     filled ? GEOS_POLYGON : GEOS_LINESTRING, to);
      }
    }
  }
  return kept;
}

std::vector<Line> grown(const Line& ring, double radius) {
  Geos geos;
  return geos.rings(geos.buffer(geos.polygon(ring), radius));
}

std::vector<Triangle> triangulate_ring(const Line& ring) {
  std::map<std::pair<double, double>, Index> index_of;
  for (Index i = 0; i < ring.size(); ++i) index_of[{ring[i].x, ring[i].y}] = i;
  Geos geos;
  std::vector<Triangle> triangles;
  for (const Line& corners : geos.rings(geos.triangles(geos.polygon(ring)))) {
    Triangle& triangle = triangles.emplace_back();
    for (std::size_t k = 0; k < 3; ++k) triangle[k] = index_of.at({corners[k].x, corners[k].y});
    std::sort(triangle.begin(), triangle.end());
  }
  if (triangles.size() + 2 != ring.size()) fail("the outline touches itself, and could not be triangulated");
  return triangles;
}

}  // namespace pliant::creature
