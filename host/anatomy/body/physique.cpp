#include "anatomy/body/physique.hpp"

#include <algorithm>

#include "anatomy/body/reader.hpp"
#include "core/similarity.hpp"

namespace pliant::anatomy {
namespace {

std::optional<Physique> physique_in(const Surface& surface, Stand stand, std::string_view& obstacle) {
  using enum BodyReader::Outcome;
  // A turn, and a few props in each hand.
  constexpr int kTries = 5;
  bool has_turned = false;
  for (int tries = 0; tries < kTries; ++tries) {
    BodyReader reader(surface, stand);
    const BodyReader::Outcome outcome = reader.read();
    if (outcome == kFound) return std::move(reader.body());
    if (obstacle.empty()) obstacle = reader.obstacle();
    if (outcome == kFailed || (outcome == kFacesBack && std::exchange(has_turned, true))) break;
    stand.is_aside = reader.body().is_aside;
    if (outcome == kFacesBack) stand.placing = Similarity{{.x = {-1, 0, 0}, .z = {0, 0, -1}}} * stand.placing;
  }
  return {};
}

}  // namespace

std::optional<Physique> find_physique(const Surface& surface, std::string_view& obstacle) {
  // Almost anything has legs of a kind, some way up. So only stands near the best are read; and the usual
  // one, in which a whole person is no accident.
  constexpr double kNearBest = 0.5;
  constexpr double kUsualWillDo = 0.1;
  const std::vector<Stand> stands = find_stands(surface);
  obstacle = {};
  const auto usual = std::ranges::find_if(stands, &Stand::is_usual);
  std::optional<Physique> as_usual;
  if (usual != stands.end() && usual->merit > kUsualWillDo * stands[0].merit) {
    as_usual = physique_in(surface, *usual, obstacle);
  }
  if (as_usual && as_usual->is_person && as_usual->shows_front) return as_usual;
  // A person with z up lies face down where y is, and may stand there as well as a beast does.
  const auto z_up =
      std::ranges::find_if(stands, [](const Stand& stand) { return stand.placing.rotation.y.z > 0.9; });
  if (z_up != stands.end() && z_up != stands.begin() && z_up->merit >= kNearBest * stands[0].merit) {
    std::string_view unused;
    std::optional<Physique> upright = physique_in(surface, *z_up, unused);
    if (upright && upright->is_person && upright->shows_front) return upright;
  }
  for (auto stand = stands.begin(); stand != stands.end() && stand->merit >= kNearBest * stands[0].merit;
       ++stand) {
    // A bird also stands on its raised wings.
    if (as_usual && !as_usual->is_person && stand->placing.rotation.y.y < -0.9) return as_usual;
    if (std::optional<Physique> physique =
            stand == usual ? as_usual : physique_in(surface, *stand, obstacle)) {
      return physique;
    }
  }
  if (obstacle.empty()) obstacle = "it has no bulk that stands on legs";
  return {};
}

}  // namespace pliant::anatomy
