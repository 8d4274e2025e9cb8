#include <algorithm>
#include <deque>
#include <mutex>

#include "contact/timeline.hpp"
#include "core/fail.hpp"
#include "core/frame_rate.hpp"
#include "core/parallel.hpp"
#include "device/backend.hpp"
#include "interrupt.hpp"
#include "pliant/animation.hpp"
#include "pliant/retarget.hpp"
#include "retarget/curve.hpp"
#include "retarget/root_motion.hpp"
#include "retarget/side_tracks.hpp"
#include "retarget/tables.hpp"
#include "rig/clips.hpp"
#include "rig/validate.hpp"
#include "shared/contact_rows.hpp"

namespace pliant {
namespace retargeting {
namespace {

using kernels::Moment;
using Plans = std::vector<std::shared_ptr<const Plan>>;

/// How far a key may be dropped from, in radians or as a share of the target's size. The keys that two
/// backends keep can differ, so it is well within their agreement.
constexpr double kRedundant = 2e-5;
/// A joint that keeps this near to its rest is not moved by the clip, whose numbers are only rounded.
constexpr double kStill = 1e-3;

/// Whether the hips go somewhere in this clip, and no root takes them there.
bool leaves_root_behind(const Plan& plan, const Clip& clip) {
  const Figure& source = plan.source;
  const std::vector<Joint>& joints = source.body.skeleton.joints;
  const auto placed_at = [&](double time) {
    Pose pose{Transforms(joints.size()), std::vector<double>(plan.shapes.size())};
    std::ranges::transform(joints, pose.joints.begin(), &Joint::rest);
    sample(clip, time, pose);
    return composed(source.body.skeleton, pose.joints, source.scene);
  };
  const Transforms start = placed_at(0);
  const Transforms end = placed_at(clip.duration);
  const auto way_of = [&](Index j) {
    return j == kNoIndex ? Vec3{} : end[j].translation - start[j].translation;
  };
  return is_travel(source.body, way_of(source.pelvis())) &&
         norm(way_of(source.body.carrier())) < 0.01 * source.body.size;
}

/// A frame of channels as points: two axes of each rotation, and each translation over the target's size.
std::vector<Vec3> as_points(std::span<const Keyed> all, const float* frame, std::size_t stride) {
  std::vector<Vec3> points;
  for (const Keyed& keyed : all) {
    const auto at = [&](std::size_t i) { return double{frame[(keyed.channel + i) * stride]}; };
    const Vec3 three{at(0), at(1), at(2)};
    if (keyed.property == Track::Property::kTranslation) {
      points.push_back(keyed.size > 0 ? three / keyed.size : three);
    } else {
      const Mat3 axes = Quaternion{at(3), three}.matrix();
      points.insert(points.end(), {axes.x, axes.y});
    }
  }
  return points;
}

/// Targets that one engine poses together: all that have no contact, or one that has.
class Troupe {
 public:
  /// `numbers` are the plans' places among the workspace's, and `memory` is this one's share of the device's.
  Troupe(Plans plans, std::vector<std::size_t> numbers, const Device& device, std::size_t memory)
      : plans_(std::move(plans)),
        numbers_(std::move(numbers)),
        tables_(plans_),
        engine_(device.retarget_engine(tables_.kernel)) {
    const kernels::fast::ContactView contact = kernels::fast::view_of(tables_.kernel.contact);
    const std::size_t bytes =
        sizeof(float) * (tables_.kernel.channels + contact.kept_rows() + contact.scratch_rows());
    // On the host, a chunk's channels are still in the cache when they become keys. Contact computes some
    // frames beyond each chunk's ends, so its chunks are longer.
    const std::size_t room = device.backend() == Backend::kCuda ? std::size_t{1} << 28U
                             : has_contact()                    ? std::size_t{1} << 24U
                                                                : device.concurrency() << 20U;
    chunk_frames_ = std::max<std::size_t>(std::min(memory, room) / bytes, 256);
  }

  struct Checks {
    Verifier* verifier;
    std::span<const std::size_t> frames;
    /// The troupes take turns at the verifier.
    std::mutex& turn;
  };

  /// Adds the tracks to each of its targets' clips.
  void apply(std::span<const Clip> clips, std::span<const Moment> moments,
             const kernels::cpu::Threads& threads, const Checks& checks,
             std::vector<std::vector<Clip>>& results) {
    const kernels::MotionTables motion = tables_.motion_of(clips);
    engine_->load(motion);
    const std::optional<contact::Timeline> timeline = survey(moments);
    const std::vector<Keyed>& keyed = tables_.keyed;
    std::vector<std::optional<Curve>> curves(keyed.size());
    std::vector tracks(keyed.size(), std::vector<std::optional<Track>>(clips.size()));
    std::vector<float> channels;
    unresolved_.clear();
    for (std::size_t first = 0; first < moments.size(); first += chunk_frames_) {
      check_interrupt();
      const std::span chunk = moments.subspan(first, std::min(chunk_frames_, moments.size() - first));
      const std::size_t stride = run(*engine_, moments, timeline, first, chunk.size(), channels);
      require_finite(channels);
      for (std::size_t f = 0; has_contact() && f < chunk.size(); ++f) {
        const float* const last = &channels[channels.size() - 3 * stride + f];
        unresolved_.push_back({last[0], last[stride], last[2 * stride]});
      }
      for (const std::size_t f : checks.frames) {
        if (f - first >= chunk.size()) continue;
        const std::unique_ptr<kernels::RetargetEngine> twin =
            Device(Device::on_reference()).retarget_engine(tables_.kernel);
        twin->load(motion);
        std::vector<float> expected;
        const std::size_t count = run(*twin, moments, timeline, f, 1, expected);
        const std::scoped_lock lock(checks.turn);
        checks.verifier->compare(
            f, frame_of(as_points(keyed, channels.data() + (f - first), stride)),
            frame_of(as_points(keyed, expected.data(), count)),
            {plans_[0]->source.body.name, 1,
             has_contact() ? kernels::contact::kAgreement : Verifier::Standard().agreement});
      }
      threads.for_each(keyed.size(), [&](std::size_t k) {
        const std::size_t width = Track::width_of(keyed[k].property);
        for (std::size_t f = 0; f < chunk.size(); ++f) {
          if (!curves[k]) {
            curves[k].emplace(keyed[k].joint, keyed[k].property, kRedundant * keyed[k].size);
            curves[k]->reserve(std::ranges::equal_range(moments, chunk[f].clip, {}, &Moment::clip).size());
          }
          const auto part = [&](std::size_t i) { return channels[(keyed[k].channel + i) * stride + f]; };
          curves[k]->add(chunk[f].time, {part(0), part(1), part(2), width == 4 ? part(3) : 0});
          if (!ends_clip(moments, first + f)) continue;
          tracks[k][chunk[f].clip] = finish(keyed[k], *curves[k]);
          curves[k].reset();
        }
      });
    }
    for (std::size_t k = 0; k < keyed.size(); ++k) {
      for (std::size_t c = 0; c < tracks[k].size(); ++c) {
        if (tracks[k][c]) results[numbers_[keyed[k].target]][c].tracks.push_back(std::move(*tracks[k][c]));
      }
    }
  }

  [[nodiscard]] bool has(std::size_t target) const { return std::ranges::count(numbers_, target) > 0; }
  [[nodiscard]] std::span<const Unresolved> unresolved() const { return unresolved_; }

 private:
  [[nodiscard]] bool has_contact() const { return !tables_.kernel.contact.empty(); }
  static bool ends_clip(std::span<const Moment> moments, std::size_t f) {
    return f + 1 == moments.size() || moments[f + 1].clip != moments[f].clip;
  }

  void require_finite(std::span<const float> numbers) const {
    if (!std::ranges::all_of(numbers, [](float x) { return std::isfinite(x); })) {
      fail("{}: its joints go too far for a float to hold", plans_[0]->source.body.name);
    }
  }

  std::optional<contact::Timeline> survey(std::span<const Moment> moments) {
    if (!has_contact()) return {};
    contact::Timeline timeline(tables_.kernel.contact);
    std::vector<float> frame(tables_.kernel.survey_rows());
    std::vector<float> rows;
    for (std::size_t first = 0; first < moments.size(); first += chunk_frames_) {
      check_interrupt();
      const std::size_t count = std::min(chunk_frames_, moments.size() - first);
      rows.resize(count * frame.size());
      engine_->survey(moments.subspan(first, count), rows);
      require_finite(rows);
      for (std::size_t f = 0; f < count; ++f) {
        for (std::size_t r = 0; r < frame.size(); ++r) frame[r] = rows[r * count + f];
        timeline.add(moments[first + f].time, frame);
        if (ends_clip(moments, first + f)) timeline.end_clip();
      }
    }
    return timeline;
  }

  /// Returns how many frames `channels` then has. Those that were asked for come first.
  std::size_t run(kernels::RetargetEngine& engine, std::span<const Moment> moments,
                  const std::optional<contact::Timeline>& timeline, std::size_t first, std::size_t count,
                  std::vector<float>& channels) const {
    const contact::Timeline::Window window =
        timeline ? timeline->window(first, count) : contact::Timeline::Window();
    std::vector<Moment> wider(window.frames.size());
    std::ranges::transform(window.frames, wider.begin(), [&](std::size_t f) { return moments[f]; });
    const std::span<const Moment> batch = timeline ? wider : moments.subspan(first, count);
    channels.resize(batch.size() * tables_.kernel.channels);
    engine.run(batch, window.cues(), channels);
    return batch.size();
  }

  [[nodiscard]] std::optional<Track> finish(const Keyed& keyed, Curve& curve) const {
    Track track = curve.finish();
    const Transform& rest = plans_[keyed.target]->target.body.skeleton.joints[keyed.joint].rest;
    if (keyed.is_optional &&
        curve.stays_near(track, rig::numbers_of(rest, keyed.property), kStill * keyed.size)) {
      return {};
    }
    return track;
  }

  Plans plans_;
  std::vector<std::size_t> numbers_;
  Tables tables_;
  std::unique_ptr<kernels::RetargetEngine> engine_;
  std::size_t chunk_frames_ = 0;
  std::vector<Unresolved> unresolved_;
};

}  // namespace
std::vector<double> times_of(const Clip& clip, std::optional<double> fps) {
  return fps ? rig::frame_times(clip.duration, *fps, clip.name) : rig::key_times(clip, frame_rate(clip));
}

}  // namespace retargeting

using namespace retargeting;

class RetargetWorkspace::State {
 public:
  State(Plans plans, const Execution& execution, const Workload& workload)
      : plans_(std::move(plans)), device_(execution, workload), threads_(thread_count(device_.execution())) {
    const std::size_t share = device_.memory() / (2 * plans_.size());
    Plans plain;
    std::vector<std::size_t> numbers;
    for (std::size_t t = 0; t < plans_.size(); ++t) {
      if (plans_[t]->contact.tables.empty()) {
        plain.push_back(plans_[t]);
        numbers.push_back(t);
      } else {
        troupes_.emplace_back(Plans{plans_[t]}, std::vector{t}, device_, share);
      }
    }
    if (!plain.empty()) troupes_.emplace_back(plain, numbers, device_, share * plain.size());
  }

  [[nodiscard]] const Execution& execution() const { return device_.execution(); }

  std::vector<std::vector<Clip>> apply(std::span<const Clip> clips, std::optional<double> fps,
                                       Verifier* verifier) {
    const Figure& source = plans_[0]->source;
    if (fps) check_fps(*fps);
    std::vector<std::vector<double>> times;
    std::vector<Moment> moments;
    std::vector results(plans_.size(), std::vector<Clip>());
    for (const Clip& clip : clips) {
      blaming(source.body.name, [&] {
        rig::check(clip, source.body.skeleton.joints.size(), plans_[0]->shapes.size());
        times.push_back(times_of(clip, fps));
      });
      const float under_hips = leaves_root_behind(*plans_[0], clip) ? 1 : 0;
      for (const double time : times.back()) {
        moments.push_back({time, static_cast<Index>(times.size() - 1), under_hips});
      }
      for (std::vector<Clip>& own : results) {
        own.push_back({clip.name, times.back().back(), fps.value_or(frame_rate(clip))});
      }
    }
    const std::vector<std::size_t> checked =
        verifier == nullptr ? std::vector<std::size_t>() : verifier->pass(moments.size());
    std::mutex turn;
    // A library of clips has too few frames to fill a GPU with one troupe.
    threads_.run([&] {
      share_out(troupes_.size(), [&](std::size_t t) {
        troupes_[t].apply(clips, moments, threads_, {verifier, checked, turn}, results);
      });
    });
    for (std::size_t t = 0; t < results.size(); ++t) {
      for (std::size_t c = 0; c < clips.size(); ++c) {
        add_side_tracks(*plans_[t], clips[c], times[c], results[t][c]);
      }
    }
    return results;
  }

  [[nodiscard]] std::span<const Unresolved> unresolved(std::size_t target) const {
    if (target >= plans_.size()) fail("the workspace has no target {}", target);
    return std::ranges::find_if(troupes_, [&](const Troupe& troupe) { return troupe.has(target); })
        ->unresolved();
  }

 private:
  Plans plans_;
  Device device_;
  kernels::cpu::Threads threads_;
  std::deque<Troupe> troupes_;
};

RetargetWorkspace::RetargetWorkspace(const Retarget& retarget, const Execution& execution)
    : RetargetWorkspace(std::span(&retarget, 1), execution) {}

RetargetWorkspace::RetargetWorkspace(std::span<const Retarget> retargets, const Execution& execution) {
  constexpr std::size_t kMostTargets = 65'535;
  if (retargets.empty() || retargets.size() > kMostTargets) {
    fail("a workspace takes from 1 to {} targets", kMostTargets);
  }
  Plans plans;
  Workload workload;
  for (const Retarget& retarget : retargets) {
    const Body& source = plans.emplace_back(retarget.plan_)->source.body;
    if (source.skeleton != plans[0]->source.body.skeleton || source.pose != plans[0]->source.body.pose) {
      fail("{}: the targets of one workspace need the same source", retarget.plan_->target.body.name);
    }
    workload = workload + retarget.workload(static_cast<std::size_t>(Workload::kEndless));
  }
  state_ = std::make_unique<State>(std::move(plans), execution, workload);
}

RetargetWorkspace::RetargetWorkspace(RetargetWorkspace&&) noexcept = default;
RetargetWorkspace& RetargetWorkspace::operator=(RetargetWorkspace&&) noexcept = default;
RetargetWorkspace::~RetargetWorkspace() = default;

const Execution& RetargetWorkspace::execution() const { return state_->execution(); }

std::vector<std::vector<Clip>> RetargetWorkspace::apply(std::span<const Clip> clips,
                                                        std::optional<double> fps,
                                                        const ApplyOptions& options) {
  return state_->apply(clips, fps, options.verifier);
}

std::span<const Unresolved> RetargetWorkspace::unresolved(std::size_t target) const {
  return state_->unresolved(target);
}

std::size_t RetargetWorkspace::frame_count(std::span<const Clip> clips, std::optional<double> fps) {
  std::size_t count = 0;
  for (const Clip& clip : clips) count += times_of(clip, fps).size();
  return count;
}

}  // namespace pliant
