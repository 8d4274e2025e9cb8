// Biovision's BVH: a tree of joints, each with an offset and a list of channels, and then a row of numbers
// for each frame.

#include <algorithm>
#include <array>
#include <cmath>

#include "core/frame_rate.hpp"
#include "files/text.hpp"
#include "formats/bvh/limits.hpp"
#include "formats/formats.hpp"
#include "rig/clips.hpp"

namespace pliant::io {
namespace bvh {
namespace {

/// The rate whose frame time was rounded, or cut off, to give `seconds`.
double rate_meant_by(double seconds) {
  // Floats blur a time by less than this share of it, and NTSC's rates lie ten times as far from whole ones.
  constexpr double kBlur = 1e-4;
  // 0.017 stands for a 60th of a second, but 0.03 is too far from a 30th to be sure.
  constexpr double kFurthest = 0.025;
  const double whole = std::max(1.0, std::round(1 / seconds));
  if (std::abs(whole * seconds - 1) < kBlur) return whole;
  double last_digit = 1;
  while (std::abs(std::remainder(seconds, last_digit)) > 1e-6 * seconds) last_digit /= 10;
  for (const double fps : {24.0, 30.0, 48.0, 60.0, 72.0, 90.0, 96.0, 120.0, 240.0, 24 / 1.001, 30 / 1.001,
                           60 / 1.001, 120 / 1.001, 240 / 1.001, whole}) {
    const double lost = 1 / fps - seconds;
    const bool has_its_digits = lost >= -last_digit / 2 && lost < last_digit;
    if (std::abs(lost) < (has_its_digits ? kFurthest : kBlur) * seconds) return fps;
  }
  return 1 / seconds;
}

/// A file's words, wherever its lines break. A brace or a colon is a word too, and comments are skipped.
class Words {
 public:
  Words(std::string_view text, std::string name) : lines_(text, std::move(name)) {}

  /// At the line of the last word that was looked at.
  [[nodiscard]] const Lines& lines() const { return lines_; }

  /// Empty at the end.
  std::string_view peek() {
    line_ = trimmed(line_);
    while (line_.empty() || line_.starts_with('#') || line_.starts_with("//")) {
      if (!lines_.next(line_)) return line_ = {};
    }
    const auto is_mark = [](char c) { return c == '{' || c == '}' || c == ':'; };
    if (is_mark(line_[0])) return line_.substr(0, 1);
    return {line_.begin(), std::ranges::find_if(line_, [&](char c) { return is_space(c) || is_mark(c); })};
  }

  std::string_view take() {
    const std::string_view word = peek();
    line_.remove_prefix(word.size());
    return word;
  }

  /// Takes the next word if it is this one, in any letter case.
  bool accept(std::string_view keyword) {
    if (lower_case(peek()) != lower_case(keyword)) return false;
    take();
    return true;
  }

  [[noreturn]] void miss(std::string_view expected) {
    const std::string_view found = peek();
    if (!found.empty()) lines_.error("expected {}, and found {}", expected, excerpt(found));
    fail("{}:{}: expected {}, but the file ends; is it cut short?", lines_.name(), lines_.number(), expected);
  }

  /// The rest of the line, up to a brace that opens a block.
  std::string_view take_name() {
    std::size_t end = line_.find('{');
    // A brace within a name has the block's own on the next line.
    if (trimmed(lines_.rest().substr(0, kLookAhead)).starts_with('{')) end = std::string_view::npos;
    const std::string_view name = line_.substr(0, end);
    line_.remove_prefix(name.size());
    return trimmed(name);
  }

  double take_number(std::string_view what) {
    const std::string_view word = take();
    if (const std::optional<double> value = parse_number(word); value && std::isfinite(*value)) return *value;
    // Only spaces separate numbers, so a comma is the decimal mark of an exporter's locale.
    std::string pointed(word);
    std::ranges::replace(pointed, ',', '.');
    return lines_.finite(parse_number(pointed) ? pointed : word, what);
  }

  std::int64_t take_integer(std::string_view what) { return lines_.integer(take(), what); }

  /// Skips the next line that has words, and counts them.
  std::size_t skip_row() {
    std::size_t count = 0;
    for (peek(); !line_.starts_with('#') && !take_word(line_).empty(); line_ = trimmed(line_)) ++count;
    return count;
  }

 private:
  /// Further than any indentation.
  static constexpr std::size_t kLookAhead = 1024;

  Lines lines_;
  std::string_view line_;
};

/// One number of every frame.
struct Channel {
  Track::Property property;
  int axis;
};

/// A joint that has channels, in the order of the rows' numbers.
struct Driven {
  Index joint;
  std::vector<Channel> channels;
};

class Reader {
 public:
  Reader(std::string_view text, const Path& path) : words_(text, path.string()) {
    asset_.mesh.name = path.string();
    read_hierarchy();
    read_motion(path.stem().string());
  }

  Asset take() { return std::move(asset_); }

 private:
  std::vector<Joint>& joints() { return asset_.skeleton.joints; }

  void warn(std::string_view text) {
    asset_.mesh.notes.emplace_back(fmt::format("{}: {}", asset_.mesh.name, text));
  }

  void read_hierarchy() {
    if (!words_.accept("HIERARCHY")) words_.miss("HIERARCHY, with which a BVH file starts");
    Index open = kNoIndex;
    while (true) {
      const bool takes_children = open == kNoIndex || joints()[open].is_bone;
      if (takes_children && (words_.accept("ROOT") || words_.accept("JOINT"))) {
        open = open_joint({std::string(words_.take_name()), open});
      } else if (open == kNoIndex) {
        if (!words_.accept("HIERARCHY")) break;
      } else if (takes_children && (words_.accept("End") || words_.accept("EndSite"))) {
        words_.take_name();
        open = open_joint({.name = joints()[open].name + "_end", .parent = open, .is_bone = false});
      } else if (words_.accept("OFFSET")) {
        for (int axis = 0; axis < 3; ++axis) {
          joints()[open].rest.translation[axis] = words_.take_number("offset");
        }
      } else if (words_.accept("CHANNELS")) {
        read_channels(open);
      } else if (words_.accept("}")) {
        open = joints()[open].parent;
      } else {
        words_.miss(fmt::format("OFFSET, CHANNELS, JOINT, End Site or the }} that closes {}",
                                excerpt(joints()[open].name)));
      }
    }
    if (joints().empty()) words_.miss("ROOT");
  }

  Index open_joint(Joint joint) {
    // Each of a joint's End Sites repeats its name.
    constexpr std::size_t kLongestName = 1024;
    if (joint.is_bone && joint.name.size() > kLongestName) {
      words_.lines().error("a joint's name is past the limit of {} bytes", kLongestName);
    }
    if (joints().size() == kMaxJoints) {
      words_.lines().error("the joints are past the limit of {}", kMaxJoints);
    }
    if (!words_.accept("{")) words_.miss(fmt::format("the {{ that opens {}", excerpt(joint.name)));
    joints().push_back(std::move(joint));
    return static_cast<Index>(joints().size() - 1);
  }

  Channel read_channel() {
    using enum Track::Property;
    for (const auto& [kind, property] :
         {std::pair{"position", kTranslation}, {"rotation", kRotation}, {"scale", kScale}}) {
      for (int axis = 0; axis < 3; ++axis) {
        if (words_.accept(fmt::format("{:c}{}", 'X' + axis, kind))) return {property, axis};
      }
    }
    words_.miss("a channel, such as Xposition, Yrotation or Zscale");
  }

  void read_channels(Index joint) {
    const std::int64_t count = words_.take_integer("count of channels");
    if (count < 0 || count > 9) words_.lines().error("a joint has 0 to 9 channels, and not {}", count);
    if (count == 0) return;
    has_channels_.resize(joints().size());
    if (std::exchange(has_channels_[joint], 1) != 0) {
      words_.lines().error("{} has CHANNELS twice", excerpt(joints()[joint].name));
    }
    driven_.push_back({joint, {}});
    for (std::int64_t c = 0; c < count; ++c) driven_.back().channels.push_back(read_channel());
    width_ += static_cast<std::size_t>(count);
  }

  void read_motion(std::string clip_name) {
    if (!words_.accept("MOTION")) {
      if (!words_.peek().empty()) words_.miss("MOTION or another ROOT");
      warn("it has no MOTION, so it is only a skeleton; is it cut short?");
      return;
    }
    if (!words_.accept("Frames")) words_.miss("Frames");
    words_.accept(":");
    const std::int64_t stated = words_.take_integer("count of frames");
    if (stated < 0) words_.lines().error("there cannot be {} frames", stated);
    if (!words_.accept("FrameTime") && !(words_.accept("Frame") && words_.accept("Time"))) {
      words_.miss("Frame Time");
    }
    words_.accept(":");
    const double seconds = words_.take_number("frame time");
    const Lines at_time = words_.lines();
    const std::size_t frames = count_frames(static_cast<std::size_t>(stated));
    if (frames == 0) return;

    Clip clip{std::move(clip_name)};
    if (is_frame_rate(1 / seconds)) {
      clip.fps = rate_meant_by(seconds);
    } else if (frames > 1) {
      at_time.error("a frame cannot last {} seconds; at 30 frames a second, Frame Time is 0.0333333",
                    seconds);
    }
    read_frames(frames, clip);
    asset_.clips.push_back(std::move(clip));
  }

  /// Looks over the rows before any is stored. Either each is a frame, or they wrap anywhere and add up to
  /// the frames that are stated. Anything else could give one joint's numbers to another.
  std::size_t count_frames(std::size_t stated) {
    Words rest = words_;
    std::size_t numbers = 0;
    std::size_t first_row = 0;
    std::optional<std::pair<Lines, std::size_t>> misfit;
    while (const std::size_t count = rest.skip_row()) {
      if (numbers == 0) first_row = count;
      if (count != width_ && !misfit) misfit.emplace(rest.lines(), count);
      numbers += count;
    }
    const std::size_t frames = width_ == 0 ? stated : numbers / width_;
    if (misfit && (first_row == width_ || frames != stated || frames * width_ != numbers)) {
      misfit->first.error("this row has {}, and the joints have {}", counted(misfit->second, "number"),
                          counted(width_, "channel"));
    }
    if (frames > kMaxFrames || numbers > kMostNumbers) {
      fail("{}: its {} of {} are past the limit of {} frames or {} numbers; cut it into shorter files",
           asset_.mesh.name, counted(frames, "frame"), counted(width_, "channel"), kMaxFrames, kMostNumbers);
    }
    if (frames != stated) {
      warn(fmt::format("it states {} and holds {}, which were read{}", counted(stated, "frame"), frames,
                       frames < stated ? "; is it cut short?" : ""));
    }
    return frames;
  }

  /// A position takes the place of the offset along its axis, and each rotation is about the axes that those
  /// before it leave.
  Transform read_transform(const Driven& driven) {
    Transform local = joints()[driven.joint].rest;
    for (const auto& [property, axis] : driven.channels) {
      const double value = words_.take_number("channel's value");
      if (property == Track::Property::kRotation) {
        Quaternion turn{std::cos(value * kDegree / 2)};
        turn.v[axis] = std::sin(value * kDegree / 2);
        local.rotation = local.rotation * turn;
      } else {
        (property == Track::Property::kScale ? local.scale : local.translation)[axis] = value;
      }
    }
    return local;
  }

  void read_frames(std::size_t frames, Clip& clip) {
    const auto time_of = [&](std::size_t frame) { return static_cast<double>(frame) / clip.fps.value_or(1); };
    clip.duration = time_of(frames - 1);
    std::vector<rig::JointKeys> keys;
    keys.reserve(driven_.size());
    for (const Driven& driven : driven_) keys.emplace_back(driven.joint);
    for (std::size_t f = 0; f < frames; ++f) {
      for (std::size_t d = 0; d < keys.size(); ++d) keys[d].add(time_of(f), read_transform(driven_[d]));
    }
    for (std::size_t d = 0; d < keys.size(); ++d) keys[d].move_into(clip, joints()[driven_[d].joint].rest);
  }

  Words words_;
  Asset asset_;
  std::vector<Driven> driven_;
  std::vector<char> has_channels_;
  /// The numbers in a frame.
  std::size_t width_ = 0;
};

}  // namespace
}  // namespace bvh

std::unique_ptr<AssetFile> open_bvh(const Path& path) {
  const std::string text = read_text(path, {bvh::kMostFileBytes, "a BVH file"});
  return std::make_unique<AssetFile>(bvh::Reader(text, path).take());
}

}  // namespace pliant::io
