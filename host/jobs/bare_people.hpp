#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>

#include "jobs/context.hpp"
#include "rigging/bare_body.hpp"

namespace pliant::jobs {

/// Gives skeletons to the meshes of a transfer that have none, where joints do better than surfaces.
class BarePeople {
 public:
  /// Both have to outlive it.
  BarePeople(const TransferJob& job, Context& context) : job_(job), context_(context) {}

  /// A bare target with a skeleton in it for these motions. Nothing if they have a surface that should drive
  /// it: that does better between creatures, and alone carries blendshapes. `insists` leaves no such choice.
  /// `pairs` and `corrections` are those that were given for this target.
  std::optional<Asset> rigged_for(std::span<const Asset> motions, const std::string& target, bool insists,
                                  const JointMap& pairs, RigCorrections corrections);

  /// Analyses a target before it is known to need a skeleton.
  void look_ahead(const std::string& target);

  /// Whether the source is a person, and the target one of a build that its surface does not fit.
  bool differ_in_build(const std::string& source, const std::string& target);

  /// The source with a skeleton in it, and the job's poses as clips of that. Nothing unless it is a person,
  /// and they are frames.
  std::optional<Asset> traced_motion(const std::string& source);

 private:
  struct Found {
    std::shared_ptr<const Mesh> mesh;
    std::optional<rigging::BareBody> body;

    /// Null for any other body.
    [[nodiscard]] const rigging::BareBody* person() const {
      return body && body->physique.is_person ? &*body : nullptr;
    }
  };
  /// It is found once for all of a session's jobs.
  const Found& find(const std::string& path, const Strings& parts);
  bool compare_builds(const std::string& source, const std::string& target);
  NewRig make_rig(Asset asset, const std::string& target, retargeting::Figure figure,
                  const RigOptions& options, bool has_choice, bool may_be_stock);

  const TransferJob& job_;
  Context& context_;
  /// Targets are rigged side by side.
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const Found>> found_;
};

}  // namespace pliant::jobs
