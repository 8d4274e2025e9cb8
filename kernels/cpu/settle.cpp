#include "cpu/settle.hpp"

#include <array>
#include <vector>

#include "shared/settle.hpp"

namespace pliant::kernels::cpu {

void settle(const SourceTables& source, const TargetTables& target, PointsIn poses, std::size_t count,
            PointsOut frames) {
  const FaceTables& tables = target.face;
  const fast::FaceView face{tables.samples.data(),
                            tables.cell_offsets.data(),
                            tables.cell_vertices.data(),
                            tables.balls.data(),
                            tables.vertices.data(),
                            source.rest.data(),
                            target.rest.data(),
                            tables.cell_count(),
                            tables.teeth,
                            tables.alignment,
                            tables.size};
  std::array<fast::BoneState, FaceTables::kBones> bones;
  std::vector<double> cells(face.cell_count);
  for (std::size_t f = 0; f < count; ++f) {
    const PointsIn pose = poses.from(f * source.rest.size());
    const PointsOut frame = frames.from(f * target.rest.size());
    for (Index b = 0; b < bones.size(); ++b) bones[b] = fast::BoneFit(face, b, pose, fast::Alone())(frame);
    for (Index c = 0; c < cells.size(); ++c) {
      cells[c] = fast::cell_motion(face, c, pose, bones[FaceTables::kBase].on_source, fast::Alone());
    }
    frame.visit([&](auto points) {
      for (std::size_t v = 0; v < target.rest.size(); ++v) {
        points.set(v, fast::settled(face, v, points[v], bones.data(), cells.data()));
      }
    });
  }
}

}  // namespace pliant::kernels::cpu
