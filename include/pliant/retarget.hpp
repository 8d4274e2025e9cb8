#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "pliant/asset.hpp"
#include "pliant/backend.hpp"
#include "pliant/contact.hpp"
#include "pliant/verify.hpp"

// One skeleton's clips on another skeleton. See docs/retargeting.md.

namespace pliant::retargeting {
struct Plan;
}

#pragma GCC visibility push(default)
namespace pliant {

/// In the source's or the target's whole skeleton.
inline constexpr std::size_t kMaxRetargetJoints = 10'000;

/// What one of the target's joints turns with. A name that a skeleton repeats has a number, as in "tail.001".
struct JointPair {
  std::string target{};
  /// Empty if it has no partner.
  std::string source{};
  /// If not empty, the joint turns this share of the way from `source` to another of the source's.
  std::string towards{};
  double share = 0;

  friend bool operator==(const JointPair&, const JointPair&) = default;
};
using JointMap = std::vector<JointPair>;

JointMap read_joint_map(const std::filesystem::path& path);
void write_joint_map(const std::filesystem::path& path, const JointMap& map);

struct RetargetOptions {
  /// These pairs take the place of those that are found. The joints that it leaves out keep theirs.
  JointMap joint_map{};
  /// Joints of the target that get no keys. `*` stands for any letters.
  std::vector<std::string> keep_joints{};
  /// Objects or materials that say which of a file's characters is meant. By default the source is the one
  /// that its clips move, and the target is the largest.
  std::vector<std::string> source_parts{};
  std::vector<std::string> target_parts{};
  /// Turns the target's limbs into the source's rest pose first.
  bool match_pose = true;
  /// Keeps the target above the floor, and on it and still wherever the source is.
  bool ground = true;
  /// Keeps its limbs out of its body, and makes its hands touch what the source's do.
  bool contact = true;
};

/// A plan: how one target's joints follow one source's. It is immutable, cheap to copy, and can be shared
/// between threads.
class Retarget {
 public:
  /// A source without a mesh may rest in any pose, or in none; how it stands is then read from its clips.
  /// Throws `InputError` unless both are valid and have bones.
  Retarget(const Asset& source, const Asset& target, const RetargetOptions& options = {});

  /// An entry for each of the target's bones.
  [[nodiscard]] const JointMap& joint_map() const;
  /// The share of the target's body, by the length of its bones, that has a partner.
  [[nodiscard]] double paired_share() const;
  /// What is in doubt about the pairs; and what the target has no part for in these clips.
  [[nodiscard]] Notes notes(std::span<const Clip> clips = {}) const;
  [[nodiscard]] Workload workload(std::size_t frames) const;

 private:
  friend class RetargetWorkspace;
  friend struct retargeting::Plan;
  explicit Retarget(std::shared_ptr<const retargeting::Plan> plan) : plan_(std::move(plan)) {}

  std::shared_ptr<const retargeting::Plan> plan_;
};

/// One thread uses it at a time.
class RetargetWorkspace {
 public:
  explicit RetargetWorkspace(const Retarget& retarget, const Execution& execution = {});
  /// Several targets of one source, which is sampled once for all. Each gets the result it would get alone.
  explicit RetargetWorkspace(std::span<const Retarget> retargets, const Execution& execution = {});
  RetargetWorkspace(RetargetWorkspace&&) noexcept;
  RetargetWorkspace& operator=(RetargetWorkspace&&) noexcept;
  ~RetargetWorkspace();

  [[nodiscard]] const Execution& execution() const;
  /// For each target, each of these clips of the source. They are exact at their own keys and at their
  /// frames; or with `fps`, at that rate's frames alone.
  std::vector<std::vector<Clip>> apply(std::span<const Clip> clips, std::optional<double> fps = {},
                                       const ApplyOptions& options = {});
  /// What contact left on a target in the last `apply`, in each frame of one clip after another. It is empty
  /// for a target that has no contact.
  [[nodiscard]] std::span<const Unresolved> unresolved(std::size_t target = 0) const;
  /// How many frames that computes, for a `Verifier`.
  static std::size_t frame_count(std::span<const Clip> clips, std::optional<double> fps = {});

 private:
  class State;
  std::unique_ptr<State> state_;
};

/// Joints cannot turn without shear below a node that is scaled unevenly. This moves any such scale into the
/// joints' places and the skin, which leaves the bound mesh as it looks, and says so.
Notes even_out_scales(Asset& character);

/// The target with all the source's clips before its own. What was assumed is added to its mesh's notes.
Asset retarget(const Asset& source, Asset target, const RetargetOptions& options = {},
               const Execution& execution = {});

}  // namespace pliant
#pragma GCC visibility pop
