#include "rigging/stock.hpp"

#include <fmt/format.h>

#include "retarget/poses.hpp"

namespace pliant::rigging {
namespace {

/// In metres, with y up and the front along z.
class Stock {
 public:
  struct Bone {
    std::string name;
    Vec3 start;
  };

  explicit Stock(std::string name) : asset_{.mesh = {.name = std::move(name)}} {
    add({"Root", {}}, kNoIndex, {});
  }

  /// Each bone ends where the next starts, and the last entry only marks an end.
  void chain(std::string_view parent, const std::vector<Bone>& bones) {
    Index above = asset_.skeleton.find(parent);
    Quaternion turn;
    for (std::size_t i = 0; i < bones.size(); ++i) {
      if (i + 1 < bones.size()) {
        turn = retargeting::least_turn({0, 1, 0}, bones[i + 1].start - bones[i].start);
      }
      above = add(bones[i], above, turn);
    }
  }

  /// A limb on the left and its image. `parent` gets a side too if it has none without.
  void pair(std::string_view parent, const std::vector<Bone>& bones) {
    for (const auto& [side, sign] : {std::pair("Left", 1.0), {"Right", -1.0}}) {
      std::vector<Bone> own = bones;
      for (auto& [name, start] : own) {
        name.insert(0, side);
        start.x *= sign;
      }
      chain(fmt::format("{}{}", asset_.skeleton.find(parent) == kNoIndex ? side : "", parent), own);
    }
  }

  [[nodiscard]] const Asset& asset() const { return asset_; }

 private:
  Index add(const Bone& bone, Index parent, const Quaternion& turn) {
    const Affine& own = world_.emplace_back(Affine{turn.matrix(), bone.start});
    asset_.skeleton.joints.push_back(
        {bone.name, parent, Transform::of(parent == kNoIndex ? own : inverse(world_[parent]) * own)});
    return static_cast<Index>(world_.size() - 1);
  }

  Asset asset_;
  std::vector<Affine> world_;
};

}  // namespace

Asset stock_person() {
  Stock stock("the built-in person");
  stock.chain("Root", {{"Hips", {0, 0.98, 0}},
                       {"Spine", {0, 1.08, 0}},
                       {"Spine1", {0, 1.19, 0}},
                       {"Spine2", {0, 1.31, 0}},
                       {"Neck", {0, 1.49, 0}},
                       {"Head", {0, 1.58, 0}},
                       {"HeadTop_End", {0, 1.8, 0}}});
  stock.pair("Spine2", {{"Shoulder", {0.05, 1.44, 0}},
                        {"Arm", {0.18, 1.44, 0}},
                        {"ForeArm", {0.45, 1.44, 0}},
                        {"Hand", {0.71, 1.44, 0}},
                        {"HandMiddle1", {0.81, 1.44, 0}},
                        {"HandMiddle2", {0.85, 1.44, 0}},
                        {"HandMiddle3", {0.88, 1.44, 0}},
                        {"HandMiddle_End", {0.9, 1.44, 0}}});
  const auto digit = [&](std::string_view name, const Vec3& start, const Vec3& way) {
    const auto named = [&](std::string_view end) { return fmt::format("Hand{}{}", name, end); };
    stock.pair("Hand", {{named("1"), start},
                        {named("2"), start + 0.44 * way},
                        {named("3"), start + 0.76 * way},
                        {named("_End"), start + way}});
  };
  digit("Thumb", {0.74, 1.43, 0.03}, {0.07, -0.03, 0.06});
  digit("Index", {0.807, 1.44, 0.022}, {0.085, 0, 0});
  digit("Ring", {0.805, 1.44, -0.021}, {0.085, 0, 0});
  digit("Pinky", {0.798, 1.44, -0.041}, {0.07, 0, 0});
  stock.pair("Hips", {{"UpLeg", {0.09, 0.93, 0}},
                      {"Leg", {0.09, 0.51, 0}},
                      {"Foot", {0.09, 0.09, 0}},
                      {"ToeBase", {0.09, 0.02, 0.13}},
                      {"Toe_End", {0.09, 0.02, 0.2}}});
  return stock.asset();
}

Asset stock_quadruped() {
  Stock stock("the built-in quadruped");
  stock.chain("Root", {{"Hips", {0, 1, -0.45}},
                       {"Spine", {0, 1, -0.25}},
                       {"Spine1", {0, 1, 0}},
                       {"Spine2", {0, 1, 0.25}},
                       {"Neck", {0, 1.05, 0.52}},
                       {"Neck1", {0, 1.17, 0.66}},
                       {"Head", {0, 1.3, 0.8}},
                       {"Head_End", {0, 1.25, 1.15}}});
  stock.chain("Hips", {{"Tail1", {0, 1, -0.62}},
                       {"Tail2", {0, 0.97, -0.78}},
                       {"Tail3", {0, 0.94, -0.94}},
                       {"Tail4", {0, 0.91, -1.1}},
                       {"Tail_End", {0, 0.88, -1.26}}});
  stock.pair("Hips", {{"UpLeg", {0.13, 0.94, -0.45}},
                      {"Leg", {0.13, 0.63, -0.38}},
                      {"Foot", {0.13, 0.36, -0.53}},
                      {"ToeBase", {0.13, 0.1, -0.5}},
                      {"Toe_End", {0.13, 0.01, -0.42}}});
  stock.pair("Spine2", {{"Arm", {0.13, 0.94, 0.45}},
                        {"ForeArm", {0.13, 0.63, 0.38}},
                        {"Hand", {0.13, 0.33, 0.41}},
                        {"FingerBase", {0.13, 0.1, 0.41}},
                        {"Finger_End", {0.13, 0.01, 0.49}}});
  return stock.asset();
}

}  // namespace pliant::rigging
