#include "creature/geos.hpp"

#define GEOS_USE_ONLY_R_API
#include <geos_c.h>

#include <algorithm>
#include <map>

#include "core/fail.hpp"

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

  /// The outer ring of each polygon, the largest first.
  std::vector<Line> rings(const GEOSGeometry* polygons) {
    std::vector<Line> all;
    for (int i = 0; i < GEOSGetNumGeometries_r(context_, polygons); ++i) {
      const GEOSCoordSequence* points = GEOSGeom_getCoordSeq_r(
          context_, GEOSGetExteriorRing_r(context_, GEOSGetGeometryN_r(context_, polygons, i)));
      unsigned count = 0;
      GEOSCoordSeq_getSize_r(context_, points, &count);
      if (count < 4) continue;
      Line& ring = all.emplace_back(count - 1);
      for (unsigned k = 0; k + 1 < count; ++k) {
        GEOSCoordSeq_getXY_r(context_, points, k, &ring[k].x, &ring[k].y);
      }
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

}  // namespace

double signed_area(std::span<const Vec3> ring) {
  double sum = 0;
  for (std::size_t i = 1; i + 1 < ring.size(); ++i) sum += cross(ring[i] - ring[0], ring[i + 1] - ring[0]).z;
  return sum / 2;
}

std::vector<Line> thickened(std::span<const Line> lines, double radius) {
  Geos geos;
  return geos.rings(geos.buffer(geos.lines(lines), radius));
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
