#pragma once

#include <memory>
#include <string>

#include "jobs/context.hpp"
#include "pairing/correspond.hpp"

// What the jobs share that pair a source with a target.

namespace pliant::jobs {

/// The markers that a job's options give: a file of pairs, a file of points for each mesh, or none.
PointMarkers given_markers(const std::string& pairs, const std::string& source_points,
                           const std::string& target_points, const Mesh& source, const Mesh& target);

/// A source in the pose that is taken for its rest pose.
struct RestSource {
  /// Never `kAuto`.
  RestPose pose = RestPose::kStored;
  std::shared_ptr<const Mesh> mesh{};
};

/// Gives the map between a job's meshes, once for all of a session's jobs.
class Pairer {
 public:
  using SharedMesh = std::shared_ptr<const Mesh>;

  /// The meshes are the job's, as they are stored. If `map_file` is not empty, the map is read from it.
  Pairer(CorrespondJob job, std::string map_file, SharedMesh source, SharedMesh target, Context& context);

  /// Says which pose it took, if the source has two.
  [[nodiscard]] RestSource choose_rest(RestPose asked);
  /// The target in its bind pose if that suits this source far better than its stored one, which is then what
  /// is paired; else as it is stored.
  [[nodiscard]] SharedMesh choose_target(const RestSource& source);
  [[nodiscard]] std::shared_ptr<const pairing::Pairing> pair(const RestSource& source);

 private:
  [[nodiscard]] pairing::Pairing make(const Mesh& source) const;
  /// Sums up one that has just been made.
  [[nodiscard]] pairing::Pairing announced(pairing::Pairing pairing) const;

  CorrespondJob job_;
  std::string map_file_;
  SharedMesh stored_;
  SharedMesh stored_target_;
  SharedMesh target_ = stored_target_;
  Context& context_;
  /// A session may keep no plans, so the last one is kept here.
  std::pair<RestPose, std::shared_ptr<const pairing::Pairing>> last_;
};

Json to_json(const MapQuality& quality);
Json to_json(const FoundMarkers& markers);

}  // namespace pliant::jobs
