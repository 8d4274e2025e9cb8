#include <algorithm>

#include "core/fail.hpp"
#include "core/frame_rate.hpp"
#include "cpu/threads.hpp"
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

std::vector<double> times_of(const Clip& clip, std::optional<double> fps) {
  return fps ? rig::frame_times(clip.duration, *fps, clip.name) : rig::key_times(clip, frame_rate(clip));
}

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

}  // namespace
}  // namespace retargeting

using namespace retargeting;

class RetargetWorkspace::State {
 public:
  State(Plans plans, const Execution& execution, const Workload& workload)
      : plans_(std::move(plans)),
        tables_(plans_),
        device_(execution, workload),
        engine_(device_.retarget_engine(tables_.kernel)),
        threads_(thread_count(device_.execution())) {}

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
    const kernels::MotionTables motion = tables_.motion_of(clips);
    engine_->load(motion);
    run(moments, motion, verifier, results);
    for (std::size_t t = 0; t < results.size(); ++t) {
      for (std::size_t c = 0; c < clips.size(); ++c) {
        add_side_tracks(*plans_[t], clips[c], times[c], results[t][c]);
      }
    }
    return results;
  }

 private:
  [[nodiscard]] std::size_t chunk_frames() const {
    // On the host, a chunk's channels are still in the cache when they become keys.
    const std::size_t bytes = device_.backend() == Backend::kCuda
                                  ? std::min<std::size_t>(device_.memory() / 4, 1U << 26U)
                                  : 1U << 20U;
    return std::max<std::size_t>(bytes / (sizeof(float) * (tables_.kernel.channels + 1)), 256) *
           device_.concurrency();
  }

  void run(std::span<const Moment> moments, const kernels::MotionTables& motion, Verifier* verifier,
           std::vector<std::vector<Clip>>& results) {
    const std::vector<Keyed>& keyed = tables_.keyed;
    std::vector<std::optional<Curve>> curves(keyed.size());
    std::vector tracks(keyed.size(), std::vector<std::optional<Track>>(results[0].size()));
    std::vector<float> channels;
    for (std::size_t first = 0; first < moments.size(); first += chunk_frames()) {
      check_interrupt();
      const std::span chunk = moments.subspan(first, std::min(chunk_frames(), moments.size() - first));
      channels.resize(chunk.size() * tables_.kernel.channels);
      engine_->run(chunk, channels);
      if (!std::ranges::all_of(channels, [](float x) { return std::isfinite(x); })) {
        fail("{}: its joints go too far for a float to hold", plans_[0]->source.body.name);
      }
      if (verifier != nullptr) verify(*verifier, chunk, motion, channels);
      threads_.for_each(keyed.size(), [&](std::size_t k) {
        const std::size_t width = Track::width_of(keyed[k].property);
        for (std::size_t f = 0; f < chunk.size(); ++f) {
          if (!curves[k]) {
            curves[k].emplace(keyed[k].joint, keyed[k].property, kRedundant * keyed[k].size);
            curves[k]->reserve(std::ranges::equal_range(moments, chunk[f].clip, {}, &Moment::clip).size());
          }
          const auto part = [&](std::size_t i) {
            return channels[(keyed[k].channel + i) * chunk.size() + f];
          };
          curves[k]->add(chunk[f].time, {part(0), part(1), part(2), width == 4 ? part(3) : 0});
          if (first + f + 1 < moments.size() && moments[first + f + 1].clip == chunk[f].clip) continue;
          tracks[k][chunk[f].clip] = finish(keyed[k], *curves[k]);
          curves[k].reset();
        }
      });
    }
    for (std::size_t k = 0; k < keyed.size(); ++k) {
      for (std::size_t c = 0; c < tracks[k].size(); ++c) {
        if (tracks[k][c]) results[keyed[k].target][c].tracks.push_back(std::move(*tracks[k][c]));
      }
    }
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

  void verify(Verifier& verifier, std::span<const Moment> chunk, const kernels::MotionTables& motion,
              std::span<const float> channels) {
    for (const std::size_t f : verifier.pass(chunk.size())) {
      const std::unique_ptr<kernels::RetargetEngine> twin =
          Device(Device::on_reference()).retarget_engine(tables_.kernel);
      twin->load(motion);
      std::vector<float> expected(tables_.kernel.channels);
      twin->run(chunk.subspan(f, 1), expected);
      const std::vector<Vec3> ours = as_points(tables_.keyed, channels.data() + f, chunk.size());
      const std::vector<Vec3> theirs = as_points(tables_.keyed, expected.data(), 1);
      verifier.compare(f, frame_of(ours), frame_of(theirs), {plans_[0]->source.body.name});
    }
  }

  Plans plans_;
  Tables tables_;
  Device device_;
  std::unique_ptr<kernels::RetargetEngine> engine_;
  kernels::cpu::Threads threads_;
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

std::size_t RetargetWorkspace::frame_count(std::span<const Clip> clips, std::optional<double> fps) {
  std::size_t count = 0;
  for (const Clip& clip : clips) count += times_of(clip, fps).size();
  return count;
}

}  // namespace pliant
