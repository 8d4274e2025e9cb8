#include "character/face/smoothing.hpp"

#include <algorithm>
#include <map>

#include "core/ramp.hpp"
#include "linear/screened.hpp"

namespace pliant::character {
namespace {

/// The lengths over which motion is smoothed: on open skin, at a corner of the lips, on a beard, and inside.
constexpr double kOpenBlur = 0.012;
constexpr double kCornerBlur = 0.06;
constexpr double kTrimBlur = 0.08;
constexpr double kInsideBlur = 0.5;
/// A lighter term moves nothing that can be seen.
constexpr float kLightest = 0.002F;

double blur_at(const Head& head, const anatomy::FrontView& view, double spread, Index node) {
  const Rim& lips = head.rims[Head::kMouth].value();
  const Vec3& p = head.surface.positions[node];
  if (head.role_of(node) == Role::kTrim) return kTrimBlur;
  const double front = lips.frames(p) ? lips.middle_at(p.x).z - 0.05 : view.at(p).z;
  const double to_corner = std::min(norm(p - lips.upper.front()), norm(p - lips.upper.back()));
  return spread * (kOpenBlur + kCornerBlur * (1 - ramp(to_corner, 0, 0.25 * spread))) +
         kInsideBlur * in_mouth(head, p) * ramp(front - p.z, 0.01, 0.06);
}

}  // namespace

Patch::Patch(const Surface& surface, std::span<const Index> members)
    : nodes(nodes_of(surface, members)),
      row_of(surface.positions.size()),
      triangles_(triangles_of(surface, members)) {
  for (const Index node : nodes) {
    row_of[node] = static_cast<Index>(points_.size());
    points_.push_back(surface.positions[node]);
  }
  for (Triangle& t : triangles_) t = {row_of[t[0]], row_of[t[1]], row_of[t[2]]};
}

void Patch::smooth(std::span<const double> lengths, std::span<float> values) const {
  if (!nodes.empty()) linear::smooth_over(points_, triangles_, lengths, values);
}

double in_mouth(const Head& head, const Vec3& p) {
  const std::optional<Rim>& lips = head.rims[Head::kMouth];
  if (!lips) return 0;
  const Vec3 off = p - lips->centre();
  return (1 - ramp(std::hypot(off.x / 1.3, off.y), 0.4, 0.65)) * (1 - ramp(-off.z, 1.3, 2));
}

void smooth_mouth(const Head& head, double gain, std::span<Terms> terms,
                  std::span<FaceTables::Vertex> nodes) {
  const Surface& surface = head.surface;
  const Vec3 centre = head.rims[Head::kMouth].value().centre();
  std::vector<Index> near = head.triangles_in({Role::kSkin, Role::kTrim});
  std::erase_if(near, [&](Index t) {
    const Vec3 p = surface.corners(t).centre();
    return norm(p - centre) > (head.is_skin(t) ? 0.9 : 2) && in_mouth(head, p) == 0;
  });
  const Patch patch(surface, near);
  anatomy::FrontView view(anatomy::kFaceBox, anatomy::kRimPixel);
  view.draw(surface.positions, surface.triangles, head.triangles_in({Role::kSkin}));

  // The first column is for the jaw, and the others for the source's vertices.
  std::map<Index, std::size_t> columns;
  Terms sources;
  std::vector<double> blurs;
  for (const Index node : patch.nodes) {
    blurs.push_back(blur_at(head, view, std::max(gain * gain, 1.0), node));
    for (const FaceTables::Term& term : terms[node]) {
      if (columns.emplace(term.vertex, sources.size() + 1).second) sources.push_back(term);
    }
  }
  const std::size_t width = sources.size() + 1;
  std::vector<float> values(patch.nodes.size() * width);
  for (const Index node : patch.nodes) {
    values[patch.row_of[node] * width] = nodes[node].skin.jaw;
    for (const FaceTables::Term& term : terms[node]) {
      values[patch.row_of[node] * width + columns[term.vertex]] += term.weight;
    }
  }
  patch.smooth(blurs, values);

  for (const Index node : patch.nodes) {
    const std::span row = std::span(values).subspan(patch.row_of[node] * width, width);
    nodes[node].skin.jaw = row[0] < kLightest ? 0 : row[0];
    terms[node].clear();
    float all = 0;
    float kept = 0;
    for (std::size_t k = 0; k < sources.size(); ++k) {
      all += row[k + 1];
      if (row[k + 1] <= kLightest) continue;
      kept += terms[node]
                  .emplace_back(FaceTables::Term{sources[k].vertex, row[k + 1] - kLightest, sources[k].jaw})
                  .weight;
    }
    for (FaceTables::Term& term : terms[node]) term.weight *= std::min(all / kept, 2.0F);
  }
}

}  // namespace pliant::character
