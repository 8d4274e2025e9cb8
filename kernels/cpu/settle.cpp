#include "cpu/settle.hpp"

#include <array>

#include "shared/settle.hpp"

namespace pliant::kernels::cpu {

void settle(const SourceTables& source, const TargetTables& target, PointsIn poses, std::size_t count,
            PointsOut frames) {
  const FaceTables& tables = target.face;
  const fast::FaceView face{
      tables.samples.data(), tables.terms.data(), tables.eyes.data(), tables.vertices.data(),
      source.rest.data(),    target.rest.data(),  tables.head};
  std::array<fast::BoneState, FaceTables::kBones> bones;
  std::array<fast::LidState, std::size_t{2} * FaceTables::kStations> lids{};
  for (std::size_t f = 0; f < count; ++f) {
    const PointsIn pose = poses.from(f * source.rest.size());
    const PointsOut frame = frames.from(f * target.rest.size());
    for (Index b = 0; b < bones.size(); ++b) bones[b] = fast::BoneFit(face, b, pose, fast::Alone())(frame);
    const fast::PosedFace posed(face, pose, bones.data());
    for (const std::size_t e : {0U, 1U}) {
      if (tables.eyes[e].has_lids) posed.close_lids(tables.eyes[e], frame, &lids[e * FaceTables::kStations]);
    }
    frame.visit([&](auto points) {
      for (std::size_t v = 0; v < target.rest.size(); ++v) {
        points.set(v, posed.settled(v, points[v], lids.data()));
      }
    });
  }
}

}  // namespace pliant::kernels::cpu
