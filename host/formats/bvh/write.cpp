// BVH's joints have neither axes of their own nor scales. So each bone is written as it has turned in the
// scene since its rest pose, and a bone that those turns do not take to its place gets position channels.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "files/text.hpp"
#include "formats/bvh/limits.hpp"
#include "formats/formats.hpp"
#include "formats/names.hpp"
#include "rig/clips.hpp"
#include "rig/euler.hpp"
#include "rig/joints.hpp"

namespace pliant::io {
namespace bvh {
namespace {

using Order = rig::EulerOrder;
/// Biovision's own comes first.
constexpr std::array kOrders{Order{2, 0, 1}, Order{2, 1, 0}, Order{1, 0, 2},
                             Order{0, 1, 2}, Order{0, 2, 1}, Order{1, 2, 0}};

double entry_of(const Mat3& m, int row, int column) {
  return (row == 0 ? m.x : row == 1 ? m.y : m.z)[column];
}

/// With a space before each number, no exponents and no trailing zeros.
void append_three(std::string& text, const Vec3& numbers, int decimals) {
  for (int a = 0; a < 3; ++a) {
    fmt::format_to(std::back_inserter(text), " {:.{}f}", numbers[a], decimals);
    while (text.ends_with('0')) text.pop_back();
    if (text.ends_with('.')) text.pop_back();
    if (text.ends_with(" -0")) text.erase(text.size() - 2, 1);
  }
}

/// A name is the rest of its line, and a brace would open or close a block.
std::vector<std::string> names_on_lines(Skeleton skeleton) {
  for (Joint& joint : skeleton.joints) {
    joint.name = stored_name(trimmed(one_line(joint.name)));
    std::ranges::replace(joint.name, '{', '(');
    std::ranges::replace(joint.name, '}', ')');
  }
  return rig::unique_names(skeleton);
}

class Writer {
 public:
  Writer(const Asset& asset, std::string name) : asset_(asset), name_(std::move(name)) {
    rest_ = placed(asset.rest_pose());
    list_bones();
    count_frames();
    choose_channels();
  }

  void write(OutputFile& file) const {
    std::string text = hierarchy();
    text += fmt::format("MOTION\nFrames: {}\nFrame Time: {:.12f}\n", frames_, 1 / fps_);
    std::vector<Vec3> angles(bones_.size());
    for_each_frame([&](std::span<const Affine> locals) {
      constexpr int kAngleDecimals = 6;
      constexpr std::size_t kBytesAtOnce = 1U << 20U;
      const std::size_t start = text.size();
      for (std::size_t b = 0; b < bones_.size(); ++b) {
        if (bones_[b].slides) append_three(text, locals[b].translation, decimals_);
        angles[b] = rig::euler_angles(locals[b].linear, order_, angles[b]);
        append_three(text, angles[b], kAngleDecimals);
      }
      text.erase(start, 1).push_back('\n');
      if (text.size() > kBytesAtOnce) file.write(std::exchange(text, {}));
    });
    file.write(text);
  }

  [[nodiscard]] Notes notes() const {
    Notes notes;
    if (starts_.size() > 1) {
      notes.emplace_back(
          fmt::format("{}: a BVH file holds one clip, so the {} follow one another, at {:g} frames a second; "
                      "counting from "
                      "0, they start at these frames: {}",
                      name_, starts_.size(), fps_, fmt::join(starts_, ", ")));
    }
    const auto moves_shapes = [](const Clip& clip) {
      return std::ranges::any_of(clip.tracks, [](const Track& track) {
        return track.property == Track::Property::kWeight && rig::moves(track);
      });
    };
    if (std::ranges::any_of(asset_.clips, moves_shapes)) {
      notes.emplace_back(name_ +
                         ": BVH has no blendshapes, so their keys are left out; GLB and FBX keep them");
    }
    const auto scales_bones = [&](const Clip& clip) {
      return std::ranges::any_of(clip.tracks, [&](const Track& track) {
        // Exporters that bake a scale of 1 leave noise in it.
        const auto [least, most] = std::ranges::minmax(track.values);
        return track.property == Track::Property::kScale && rig::moves(track) &&
               most - least > 1e-3 * std::abs(most);
      });
    };
    if (std::ranges::any_of(asset_.clips, scales_bones)) {
      notes.emplace_back(name_ +
                         ": BVH has no scales, so their keys move the joints but will not stretch a skin");
    }
    if (!asset_.mesh.positions.empty()) {
      notes.push_back(remark(name_ + ": BVH holds only joints and their motion, so the mesh is left out"));
    }
    return notes;
  }

 private:
  struct Bone {
    Index joint = 0;
    /// The joint of the bone above it, or `kNoIndex`.
    Index parent = kNoIndex;
    std::size_t depth = 0;
    Vec3 offset{};
    std::optional<Vec3> end_site{};
    /// Whether it has position channels.
    bool slides = false;
  };

  /// Each joint in metres with y up: its place, and its axes without any scale but a mirror's at rest.
  [[nodiscard]] std::vector<Affine> placed(const Pose& pose) const {
    const std::vector<Joint>& joints = asset_.skeleton.joints;
    std::vector<Affine> worlds = asset_.skeleton.world(pose.joints);
    for (std::size_t j = 0; j < joints.size(); ++j) {
      Vec3 mirror;
      for (int a = 0; a < 3; ++a) mirror[a] = joints[j].rest.scale[a] < 0 ? -1 : 1;
      const Mat3& above = joints[j].parent == kNoIndex ? asset_.units.axes : worlds[joints[j].parent].linear;
      worlds[j] = {above * pose.joints[j].rotation.matrix() * scaling_by(mirror),
                   asset_.units.matrix() * worlds[j].translation};
      if (!std::isfinite(norm(worlds[j].translation))) {
        fail("{}: the joint {} lies too far away to be written", name_, excerpt(joints[j].name));
      }
    }
    return worlds;
  }

  /// Depth first, as the file has them.
  void list_bones() {
    const std::vector<Joint>& joints = asset_.skeleton.joints;
    const std::vector<std::vector<Index>> children = rig::children_of(asset_.skeleton);
    std::vector<Bone> waiting;
    for (auto j = static_cast<Index>(joints.size()); j-- > 0;) {
      if (joints[j].parent == kNoIndex) waiting.push_back({j});
    }
    while (!waiting.empty()) {
      Bone bone = waiting.back();
      waiting.pop_back();
      const bool is_bone = joints[bone.joint].is_bone;
      const Vec3& place = rest_[bone.joint].translation;
      for (std::size_t c = children[bone.joint].size(); c-- > 0;) {
        const Index child = children[bone.joint][c];
        waiting.push_back({child, is_bone ? bone.joint : bone.parent, bone.depth + (is_bone ? 1 : 0)});
        if (!joints[child].is_bone && children[child].empty() && joints[child].name.ends_with("_end")) {
          bone.end_site = rest_[child].translation - place;
        }
      }
      if (!is_bone) continue;
      bone.slides = bone.parent == kNoIndex;
      bone.offset = bone.slides ? place : place - rest_[bone.parent].translation;
      bones_.push_back(bone);
      size_ = std::max(size_, norm(place - rest_[bones_[0].joint].translation));
    }
    if (size_ == 0) size_ = 1;
    decimals_ = std::clamp(8 - static_cast<int>(std::ceil(std::log10(size_))), 1, 24);
  }

  void count_frames() {
    if (asset_.clips.empty()) return;
    fps_ = 0;
    for (const Clip& clip : asset_.clips) fps_ = std::max(fps_, frame_rate(clip));
    frames_ = 0;
    for (const Clip& clip : asset_.clips) {
      starts_.push_back(fmt::format("{} {}", one_line(clip.name), frames_));
      frames_ += rig::frames_in(clip.duration, fps_, name_);
    }
  }

  /// Calls `visit` with each bone's rotation and position within its parent, as BVH has them.
  template <class Visit>
  void for_each_frame(Visit visit) const {
    std::vector<Affine> locals(bones_.size());
    const auto visit_pose = [&](const Pose& pose) {
      std::vector<Affine> worlds = placed(pose);
      for (std::size_t b = 0; b < bones_.size(); ++b) {
        Affine& own = worlds[bones_[b].joint];
        own.linear = own.linear * transpose(rest_[bones_[b].joint].linear);
        const Affine above = bones_[b].parent == kNoIndex ? Affine{} : worlds[bones_[b].parent];
        const Mat3 back = transpose(above.linear);
        locals[b] = {back * own.linear, back * (own.translation - above.translation)};
      }
      visit(locals);
    };
    if (asset_.clips.empty()) visit_pose(asset_.rest_pose());
    for (const Clip& clip : asset_.clips) {
      Pose pose = asset_.rest_pose();
      for (const double time : rig::frame_times(clip.duration, fps_, name_)) {
        sample(clip, time, pose);
        visit_pose(pose);
      }
    }
  }

  void check_limits() const {
    const auto sliding = static_cast<std::size_t>(std::ranges::count_if(bones_, &Bone::slides));
    if (frames_ > kMaxFrames || frames_ * 3 * (bones_.size() + sliding) > kMostNumbers) {
      fail("{}: {} of {} are past the limit of {} frames or {} numbers; write fewer clips, or a lower rate",
           name_, counted(frames_, "frame"), counted(bones_.size(), "joint"), kMaxFrames, kMostNumbers);
    }
  }

  /// Many readers take one order of rotations for a whole file. It is the one that is least often near gimbal
  /// lock, where a small turn takes large angles.
  void choose_channels() {
    // Shares of a bone's length and of the skeleton's size, which files' floats leave of a bone that is
    // fixed.
    constexpr double kOfLength = 1e-5;
    constexpr double kOfSize = 1e-7;
    const double near_lock = std::sin(80 * kDegree);
    check_limits();
    std::array<std::size_t, kOrders.size()> locks{};
    for_each_frame([&](std::span<const Affine> locals) {
      for (std::size_t b = 0; b < bones_.size(); ++b) {
        Bone& bone = bones_[b];
        bone.slides |=
            norm(locals[b].translation - bone.offset) > kOfLength * norm(bone.offset) + kOfSize * size_;
        for (std::size_t o = 0; o < locks.size(); ++o) {
          locks[o] += std::abs(entry_of(locals[b].linear, kOrders[o][0], kOrders[o][2])) > near_lock ? 1 : 0;
        }
      }
    });
    order_ = kOrders[std::ranges::min_element(locks) - locks.begin()];
    check_limits();
  }

  [[nodiscard]] std::string hierarchy() const {
    std::string text = "HIERARCHY\n";
    const auto add_line = [&](std::size_t depth, std::string_view line) {
      // Or else a long chain's tabs would grow as its square.
      constexpr std::size_t kMostTabs = 64;
      text.append(std::min(depth, kMostTabs), '\t').append(line).push_back('\n');
    };
    const auto open_block = [&](std::size_t depth, std::string_view title, const Vec3& offset) {
      std::string line = "OFFSET";
      append_three(line, offset, decimals_);
      add_line(depth, title);
      add_line(depth, "{");
      add_line(depth + 1, line);
    };
    const std::vector<std::string> names = names_on_lines(asset_.skeleton);
    const std::string rotations = fmt::format("{:c}rotation {:c}rotation {:c}rotation", 'X' + order_[0],
                                              'X' + order_[1], 'X' + order_[2]);
    for (std::size_t b = 0; b < bones_.size(); ++b) {
      const Bone& bone = bones_[b];
      open_block(bone.depth, (bone.depth == 0 ? "ROOT " : "JOINT ") + names[bone.joint], bone.offset);
      add_line(bone.depth + 1,
               (bone.slides ? "CHANNELS 6 Xposition Yposition Zposition " : "CHANNELS 3 ") + rotations);
      const std::size_t next_depth = b + 1 < bones_.size() ? bones_[b + 1].depth : 0;
      if (bone.end_site || next_depth <= bone.depth) {
        // Readers need every chain to end in one. Where none is known, the last bone goes straight on.
        const Vec3 onward = bone.depth == 0 ? Vec3{0, size_ / 10, 0} : bone.offset / 2;
        open_block(bone.depth + 1, "End Site", bone.end_site.value_or(onward));
        add_line(bone.depth + 1, "}");
      }
      for (std::size_t depth = bone.depth + 1; depth-- > next_depth;) add_line(depth, "}");
    }
    return text;
  }

  const Asset& asset_;
  std::string name_;
  std::vector<Affine> rest_;
  std::vector<Bone> bones_;
  /// From the first bone to the furthest, at rest.
  double size_ = 0;
  /// Of lengths.
  int decimals_ = 0;
  double fps_ = kDefaultFps;
  std::size_t frames_ = 1;
  /// Each clip's name and first frame.
  std::vector<std::string> starts_;
  Order order_{};
};

}  // namespace
}  // namespace bvh

Notes write_bvh(const Path& path, const Asset& asset, const AssetOptions& /*options*/) {
  if (!rig::has_bones(asset.skeleton)) {
    fail(
        "{}: BVH holds only a skeleton and its motion, and there are no bones; write a GLB, or fit bones to "
        "the frames with --bones",
        path.string());
  }
  OutputFile file(path);
  const bvh::Writer writer(asset, path.string());
  writer.write(file);
  file.commit();
  return writer.notes();
}

}  // namespace pliant::io
