#pragma once

#include <functional>
#include <string>
#include <vector>

#include "pliant/retarget.hpp"
#include "retarget/contact.hpp"

namespace pliant::retargeting {

/// How one of the target's joints moves.
struct Drive {
  Link link{};
  /// If not zero, the link's share is only of the twist about this axis.
  Vec3 twist{};
  /// Whether it gets keys only from a clip that moves it, as a jaw does and a leg does not.
  bool is_optional = true;
  /// Whether the user wants it left alone.
  bool is_kept = false;
};

struct Plan {
  using ContactMaker = std::function<RigContact()>;
  /// Contact is nearly all of the work. A keeper is shown the plan so far, and gives what the maker would.
  using ContactKeeper = std::function<RigContact(const Plan&, const ContactMaker&)>;

  Plan(const Asset& source_asset, const Asset& target_asset, const RetargetOptions& options,
       const ContactKeeper& keeper = {});

  static Retarget handle_of(Plan plan) { return Retarget(std::make_shared<const Plan>(std::move(plan))); }

  Figure source;
  Figure target;
  /// For each of the target's joints.
  std::vector<Drive> drives;
  /// The target where the source is in its reference pose, and where its hips then are in the scene.
  Transforms pose;
  Vec3 origin;
  /// The target's travel over the source's.
  double scale = 1;
  RigContact contact;
  /// Some files repeat a skeleton for each of a character's meshes. Each joint of a repeat, and its original.
  std::vector<std::pair<Index, Index>> repeats;

  struct Shape {
    std::string name;
    double weight = 0;
    /// The target's of that name.
    std::vector<Index> namesakes;
  };
  /// The source's blendshapes.
  std::vector<Shape> shapes;

  JointMap map;
  double paired_share = 0;
  Notes notes;
};

/// The times at which a clip is retargeted: its keys and its frames, or with `fps` that rate's frames alone.
std::vector<double> times_of(const Clip& clip, std::optional<double> fps);

}  // namespace pliant::retargeting
