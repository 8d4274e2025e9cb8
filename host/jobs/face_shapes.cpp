#include "jobs/face_shapes.hpp"

#include <fmt/format.h>

#include "core/parallel.hpp"
#include "device/frames.hpp"
#include "files/text.hpp"
#include "rig/name_match.hpp"

namespace pliant::jobs {

void FaceShapes::add(const Transfer& transfer, std::span<const std::string> names, ConstFrameView poses,
                     FrameView shapes) {
  if (!transfer.is_face()) return;
  const std::size_t first = measured_.size();
  measured_.resize(first + names.size());
  std::vector<char> has_eyes(names.size());
  share_out(names.size(), [&](std::size_t f) {
    const Animation pose = to_animation(poses.slice(f));
    Animation shape = to_animation(shapes.slice(f));
    has_eyes[f] = transfer.turn_eyes(names[f], shape.frame(0)) ? 1 : 0;
    copy_frames(shape.view(), shapes.slice(f));
    measured_[first + f] = {names[f], transfer.assess_shape(pose.frame(0), shape.frame(0)).value()};
  });
  for (std::size_t f = 0; f < names.size(); ++f) {
    if (has_eyes[f] == 0) staring_.push_back(names[f]);
  }
}

Notes FaceShapes::notes(const std::string& output) const {
  std::vector<std::string> faults;
  for (const auto& [name, quality] : measured_) {
    if (rig::shape_key(name).starts_with("eyeblink") && !quality.eyes[0] && !quality.eyes[1]) {
      faults.push_back(fmt::format("{} has no open eye to shut", name));
    } else if (const std::string fault = quality.fault(); !fault.empty()) {
      faults.push_back(fmt::format("{} {}", name, fault));
    }
  }
  Notes notes;
  if (!faults.empty()) {
    notes.emplace_back(fmt::format("{}: {}; --features says what is what, if that was mistaken", output,
                                   io::one_line(fmt::format("{}", fmt::join(faults, ", ")))));
  }
  if (!staring_.empty()) {
    notes.emplace_back(
        fmt::format("{}: no eyeball was found, so only the lids move in {}; --features names one that is a "
                    "piece of its own",
                    output, io::one_line(fmt::format("{}", fmt::join(staring_, ", ")))));
  }
  return notes;
}

Json FaceShapes::report() const {
  Json all = Json::array();
  for (const auto& [name, quality] : measured_) {
    Json eyes = Json::array();
    for (const std::optional<ShapeQuality::Eye>& eye : quality.eyes) {
      eyes.push_back(eye ? Json{{"showing", eye->showing}, {"source", eye->source}} : Json());
    }
    all.push_back({{"name", name},
                   {"eyes", std::move(eyes)},
                   {"lips", quality.lips ? Json(*quality.lips) : Json()},
                   {"stretch", quality.stretch},
                   {"through", quality.through}});
  }
  return all;
}

}  // namespace pliant::jobs
