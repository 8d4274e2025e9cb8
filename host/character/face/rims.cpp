#include "character/face/rims.hpp"

#include <algorithm>
#include <cmath>

#include "core/ramp.hpp"

namespace pliant::character {
namespace {

/// The weight of all the links across one opening. The skin around it has a stiffness of about 3.
constexpr double kContactWeight = 200;
/// This share of the width at each corner gets no link, as both sides meet there anyway.
constexpr double kUnlinkedCorner = 0.04;
/// Mouths whose widths are within these ratios part equally far. Beyond them the parting grows with the
/// width.
constexpr double kNarrowerMouth = 0.75;
constexpr double kWiderMouth = 1.33;
/// A mean gap of less than the first share of the width is closed, and one of more than the second is open.
constexpr double kClosedGap = 0.06;
constexpr double kOpenGap = 0.14;
/// Both gaps vanish at the corners. This share of each mean gap is added, which keeps their ratio steady
/// there.
constexpr double kGapPadding = 0.2;
/// The limits of that ratio, for a rim that is outlined badly.
constexpr double kLeastRatio = 0.1;
constexpr double kMostRatio = 8;

/// How many times further the target's sides move apart than the source's do.
class ClosingRatio {
 public:
  ClosingRatio(const RimPair& pair, double scale) : pair_(pair), scale_(scale) {
    constexpr int kStations = 16;
    for (int i = 0; i < kStations; ++i) {
      const auto [source, target] = gaps((i + 0.5) / kStations);
      source_mean_ += source / kStations;
      target_mean_ += target / kStations;
    }
  }

  double operator()(double fraction) const {
    // Open lids close together, whatever their gaps. Closed lips have no gap to compare, so they part equally
    // far, unless one mouth is much the wider.
    const double width = scale_ * pair_.source.width;
    const double wider = pair_.target.width / width;
    const double equal = wider / std::clamp(wider, kNarrowerMouth, kWiderMouth);
    const double open = ramp(source_mean_ / width, kClosedGap, kOpenGap);
    if (open == 0) return equal;
    const auto [source, target] = gaps(fraction);
    return std::lerp(equal,
                     std::clamp((target + kGapPadding * target_mean_) / (source + kGapPadding * source_mean_),
                                kLeastRatio, kMostRatio),
                     open);
  }

 private:
  [[nodiscard]] std::pair<double, double> gaps(double fraction) const {
    const Vec3& up = pair_.source.up;
    return {std::max(scale_ * dot(pair_.source.gap_at(fraction), up), 0.0),
            std::max(dot(pair_.target.gap_at(fraction), up), 0.0)};
  }

  const RimPair& pair_;
  double scale_;
  double source_mean_ = 0;
  double target_mean_ = 0;
};

}  // namespace

void link_rims(const RimPair& pair, std::span<const Index> source_vertex_of, const rigidity::WideFrame& frame,
               rigidity::Model& model) {
  const double scale = model.alignment.scale / model.diagonal;
  const ClosingRatio ratio(pair, scale);
  const anatomy::Opening& rim = pair.target;
  const auto source_vertex = [&](std::size_t side, Index point) {
    return source_vertex_of[pair.source.sides[side][point].node];
  };
  for (std::size_t side = 0; side < 2; ++side) {
    for (const auto& [node, place] : rim.sides[side]) {
      const double fraction = rim.fraction_of(place);
      if (fraction < kUnlinkedCorner || fraction > 1 - kUnlinkedCorner) continue;
      const auto [first, second, share] = rim.station(1 - side, fraction);
      const auto [near1, near2, near_share] = pair.source.station(side, fraction);
      const auto [far1, far2, far_share] = pair.source.station(1 - side, fraction);
      const double gain = ratio(fraction) * model.gain();
      const Vec3 left = (side == 0 ? 1 : -1) *
                        (rim.gap_at(fraction) - ratio(fraction) * scale * pair.source.gap_at(fraction));

      rigidity::Link link{{{node, rim.sides[1 - side][first].node, rim.sides[1 - side][second].node},
                           rigidity::kAnyTangents,
                           0,
                           1 - share,
                           share},
                          kContactWeight / static_cast<double>(2 * rim.sides[side].size()),
                          frame.terms({}, left)};
      const Index origin = source_vertex(side, near1);
      link.terms.push_back({{origin, source_vertex(1 - side, far1), source_vertex(1 - side, far2)},
                            origin,
                            {{{}, {gain * (1 - far_share), gain * far_share, 0}}}});
      link.terms.push_back(
          {{origin, source_vertex(side, near2), origin}, origin, {{{}, {-gain * near_share, 0, 0}}}});
      model.links.push_back(std::move(link));
    }
  }
}

}  // namespace pliant::character
