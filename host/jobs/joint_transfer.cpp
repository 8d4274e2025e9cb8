// A transfer in which joints drive joints.

#include "jobs/joint_transfer.hpp"

#include <algorithm>
#include <atomic>

#include "core/fail.hpp"
#include "io/motions.hpp"
#include "io/shape_files.hpp"
#include "jobs/bare_people.hpp"
#include "jobs/findings.hpp"
#include "jobs/input.hpp"
#include "jobs/run.hpp"
#include "jobs/showing.hpp"
#include "pliant/retarget.hpp"
#include "quality/faults.hpp"
#include "retarget/plan.hpp"
#include "rig/clips.hpp"
#include "rig/joints.hpp"

namespace pliant::jobs {
namespace {

/// Whoever gives one of these wants the surfaces paired.
constexpr std::array kSurfaceOptions{"markers",
                                     "source-markers",
                                     "map",
                                     "find-markers",
                                     "source-mask",
                                     "max-distance",
                                     "align",
                                     "blendshapes",
                                     "turn-poses",
                                     "rigidity",
                                     "animation-weight",
                                     "handles",
                                     "rigidity-scale",
                                     "iterations",
                                     "local-iterations",
                                     "tolerance",
                                     "solver",
                                     "acceleration",
                                     "weld",
                                     "face",
                                     "features",
                                     "given-features",
                                     "painted-rigidity",
                                     "painted-animation-weight",
                                     "painted-source-mask",
                                     "handle-vertices"};

/// Why joints cannot do this job, as a clause; empty if they may.
std::string obstacle_in(const TransferJob& job, const Strings& outputs) {
  const JobTable given(job);
  const JobTable blank(TransferJob{});
  for (const std::string_view name : kSurfaceOptions) {
    const auto value_in = [&](const JobTable& all) {
      return std::ranges::find(all.table.rows(), name, &Option::name)->get();
    };
    if (value_in(given) != value_in(blank)) {
      return fmt::format("--{} is for a transfer between surfaces", name);
    }
  }
  if (job.rest_pose == RestPose::kStored) return "--rest-pose stored is for a transfer between surfaces";
  return std::ranges::any_of(outputs, io::names_shapes) ? "{shape} is for a transfer between surfaces" : "";
}

struct Target {
  std::size_t index = 0;
  /// Null if it is bare.
  io::SharedFile file{};
  Asset asset{};
  /// One for each of the job's motions.
  std::vector<Retarget> plans{};
  RetargetOptions options{};
  std::vector<Clip> clips{};
  /// One for each of the job's motions.
  std::vector<quality::Sample> samples{};
  quality::Faults faults{};
  quality::UnresolvedFrames unresolved{};
  Notes notes{};
  /// If its output does not keep its rig.
  std::optional<Showing> showing{};
};

class JointTransfer {
 public:
  JointTransfer(const TransferJob& job, const Strings& outputs, Context& context)
      : job_(job),
        outputs_(outputs),
        context_(context),
        insists_(job.method == TransferMethod::kJoints || !job.joint_map.empty() ||
                 !job.save_joint_map.empty() || !job.keep_joints.empty() || !job.rig_corrections.empty()) {}

  std::vector<Json> run() {
    std::vector<Json> entries(outputs_.size());
    if (!gather()) return entries;
    context_.note(notes_);
    if (findings_ != nullptr) keep_only(findings_->clip);
    retarget();
    finish();
    for (Target& target : targets_) entries[target.index] = sum_up(target);
    if (findings_ != nullptr) {
      findings_->pairs = targets_[0].plans[0].joint_map();
      findings_->motion = std::move(motions_[0]);
      findings_->rig.emplace(std::move(targets_[0].asset)).clips = std::move(targets_[0].clips);
    }
    return entries;
  }

 private:
  /// Always false, if it returns.
  [[nodiscard]] bool decline(std::string_view reason) const {
    if (insists_) fail("joints cannot drive joints here: {}", reason);
    return false;
  }

  bool gather() {
    if (job_.method == TransferMethod::kSurface) return decline("--method surface pairs no joints");
    if (const std::string obstacle = obstacle_in(job_, outputs_); !obstacle.empty()) return decline(obstacle);
    const auto may_have_rig = [](const std::string& path) {
      const io::Format* const format = io::find_format(path);
      return format != nullptr && format->open_asset != nullptr;
    };
    targets_.resize(outputs_.size());
    std::atomic<bool> is_reading = std::ranges::all_of(job_.poses, may_have_rig);
    context_.side_by_side(targets_.size() + 1, [&](std::size_t task) {
      if (task == 0) {
        if (!is_reading) return;
        motions_ = context_.stage({"read clips"}, [&] {
          return io::read_motions({job_.poses.begin(), job_.poses.end()},
                                  {.fps = job_.common.fps, .clips = job_.clip}, job_.source, notes_);
        });
        is_reading = false;
        return;
      }
      const std::string& path = job_.target[task - 1];
      const auto open = [&] { return io::open_asset_file(path); };
      const io::SharedFile file = may_have_rig(path) ? context_.stage({"read", path}, open) : nullptr;
      const Target& target =
          targets_[task - 1] = {task - 1, file && rig::has_bones(file->outline.skeleton) ? file : nullptr};
      // A thread that would only wait for the clips takes the mesh for a person's.
      if (!target.file && is_reading && !context_.has_cache_folder()) bare_.look_ahead(path);
    });
    if (motions_.empty() && !trace_source()) {
      return decline("the poses are no clips of a skeleton, nor frames of a person");
    }
    std::vector<char> is_planned(outputs_.size());
    context_.side_by_side(targets_.size(),
                          [&](std::size_t t) { is_planned[targets_[t].index] = plan(targets_[t]) ? 1 : 0; });
    std::erase_if(targets_, [&](const Target& target) { return is_planned[target.index] == 0; });
    return !targets_.empty();
  }

  /// A source that has only frames gets a skeleton, for the targets whose build its surface does not fit.
  bool trace_source() {
    const std::string source = job_.source.empty() ? Input::first_file(job_.poses).string() : job_.source;
    std::erase_if(targets_, [&](const Target& target) {
      return !insists_ && !bare_.differ_in_build(source, job_.target[target.index]);
    });
    std::optional<Asset> motion = targets_.empty() ? std::nullopt : bare_.traced_motion(source);
    if (motion) motions_.push_back(std::move(*motion));
    return is_traced_ = motion.has_value();
  }

  [[nodiscard]] Retarget pair(const Asset& motion, const Target& target) const {
    constexpr std::size_t kContactBytes = 500'000;
    const std::string& path = job_.target[target.index];
    validate(motion);
    validate(target.asset);
    const auto keeper = [&](const retargeting::Plan& plan, const retargeting::Plan::ContactMaker& make) {
      const Digest digest = Digest("contact")(motion, plan.source, target.asset, plan.target, target.options);
      return *context_.kept(digest, path, kContactBytes,
                            [&] { return context_.stage({"pair", path}, make); });
    };
    return retargeting::Plan::handle_of({motion, target.asset, target.options, keeper});
  }

  /// Among clips of several skeletons, a pair is for those that have its source's joint.
  [[nodiscard]] JointMap pairs_for(const Asset& motion, JointMap pairs) const {
    std::erase_if(pairs, [&](const JointPair& pair) {
      const auto has_it = [&](const Asset& its) { return its.skeleton.find(pair.source) != kNoIndex; };
      return !pair.source.empty() && !has_it(motion) && std::ranges::any_of(motions_, has_it);
    });
    return pairs;
  }

  /// False if the surfaces say more than the skeletons do.
  bool plan(Target& target) {
    const std::string& path = job_.target[target.index];
    const auto own = [&](const Strings& files, std::string_view flag) {
      return value_for(files, flag, target.index, outputs_.size(), "target");
    };
    const std::string map = own(job_.joint_map, "--joint-map");
    const std::string corrections = own(job_.rig_corrections, "--rig-corrections");
    if (target.file && !corrections.empty()) {
      fail("{}: it has a skeleton of its own, and --rig-corrections is for a new one; pliant rig replaces it",
           path);
    }
    const JointMap pairs = map.empty() ? JointMap() : read_joint_map(map);
    std::optional<Asset> asset =
        target.file
            ? io::whole_asset(*target.file)
            : bare_.rigged_for(motions_, path, insists_, pairs,
                               corrections.empty() ? RigCorrections() : read_rig_corrections(corrections));
    if (!asset) return false;
    target.asset = std::move(*asset);
    target.notes = target.asset.mesh.notes;
    std::ranges::copy(even_out_scales(target.asset), std::back_inserter(target.notes));
    target.options = {{},
                      job_.keep_joints,
                      job_.correspond.source_parts,
                      target.file ? job_.correspond.target_parts : Strings{},
                      job_.solve.match_pose.value_or(true),
                      job_.solve.ground.value_or(true),
                      job_.solve.contact.value_or(true)};
    for (const Asset& motion : motions_) {
      target.options.joint_map = pairs_for(motion, pairs);
      const Retarget& plan = target.plans.emplace_back(pair(motion, target));
      const bool has_surfaces = !motion.mesh.corners.empty() && !target.asset.mesh.corners.empty();
      if (has_surfaces && !insists_) {
        if (std::min(rig::bone_count(motion.skeleton), rig::bone_count(target.asset.skeleton)) < 3) {
          return false;
        }
        if (plan.paired_share() < 0.5) {
          context_.note({fmt::format(
              "{}: only {:.0f}% of its skeleton is like that of {}, so their surfaces are paired; "
              "--method joints or a --joint-map uses the joints all the same",
              target.asset.mesh.name, 100 * plan.paired_share(), motion.mesh.name)});
          return false;
        }
      }
      std::ranges::copy(plan.notes(motion.clips), std::back_inserter(target.notes));
    }
    return true;
  }

  /// Drops all the motions' clips but one.
  void keep_only(std::size_t clip) {
    std::size_t m = 0;
    for (; m < motions_.size() && clip >= motions_[m].clips.size(); ++m) clip -= motions_[m].clips.size();
    if (m == motions_.size()) fail("the poses have fewer clips than that");
    motions_[m].clips = {Clip(std::move(motions_[m].clips[clip]))};
    motions_ = {Asset(std::move(motions_[m]))};
    for (Target& target : targets_) target.plans = {target.plans[m]};
  }

  void retarget() {
    const std::optional<double> fps = job_.common.fps;
    Workload workload;
    for (std::size_t m = 0; m < motions_.size(); ++m) {
      const std::size_t frames = RetargetWorkspace::frame_count(motions_[m].clips, fps);
      frames_ += frames;
      for (const Target& target : targets_) workload = workload + target.plans[m].workload(frames);
    }
    const Execution execution = context_.choose(workload);
    Verifier* const verifier = context_.verifier(frames_);
    for (std::size_t m = 0; m < motions_.size(); ++m) {
      std::vector<Retarget> plans;
      plans.reserve(targets_.size());
      for (const Target& target : targets_) plans.push_back(target.plans[m]);
      RetargetWorkspace workspace(plans, execution);
      std::vector<std::vector<Clip>> results = context_.stage({"compute", "", execution.backend}, [&] {
        return workspace.apply(motions_[m].clips, fps, {.verifier = verifier});
      });
      context_.side_by_side(results.size(), [&](std::size_t t) {
        Target& target = targets_[t];
        std::span<const Unresolved> left = workspace.unresolved(t);
        for (std::size_t c = 0; !left.empty(); ++c) {
          const std::vector<double> times = retargeting::times_of(motions_[m].clips[c], fps);
          for (std::size_t f = 0; f < times.size(); ++f) {
            target.unresolved.add(results[t][c].name, f, times[f], left[f]);
          }
          left = left.subspan(times.size());
        }
        target.samples.emplace_back(motions_[m], target.asset, results[t]);
        std::ranges::move(results[t], std::back_inserter(target.clips));
      });
    }
  }

  [[nodiscard]] bool keeps_rig(const Target& target) const {
    const CompactOptions& compact = context_.options().compact;
    return io::output_format(outputs_[target.index]).write_asset != nullptr && compact.bones == 0 &&
           !compact.no_bones;
  }

  /// Measures each target, and writes it.
  void finish() {
    for (const Target& target : targets_) {
      context_.note(target.notes);
      context_.describe(fmt::format("{}: paired {} of its {} with those of {}", target.asset.mesh.name,
                                    paired_in(target), counted(target.plans[0].joint_map().size(), "joint"),
                                    motions_[0].mesh.name));
    }
    context_.side_by_side(2 * targets_.size(), [&](std::size_t task) {
      Target& target = targets_[task / 2];
      if (task % 2 == 0) {
        if (findings_ != nullptr) return;
        if (keeps_rig(target)) return write_rig(target, outputs_[target.index]);
        target.showing = showing_of(target);
        return;
      }
      for (const quality::Sample& sample : std::exchange(target.samples, {})) {
        context_.stage({"measure", job_.target[target.index]},
                       [&] { measure_faults(sample, target.options, target.faults); });
      }
    });
    std::vector<Showing> showings;
    for (Target& target : targets_) {
      if (target.showing) showings.push_back(std::move(*target.showing));
    }
    write_showings(showings, context_);
  }

  static std::size_t paired_in(const Target& target) {
    return static_cast<std::size_t>(std::ranges::count_if(
        target.plans[0].joint_map(), [](const JointPair& pair) { return !pair.source.empty(); }));
  }

  void write_rig(Target& target, const std::string& output) const {
    Asset& asset = target.asset;
    const JobOptions& common = context_.options();
    // The result is what a viewer should play first. `--bones target` asks for it to be added to the others.
    std::vector<Clip> first = std::move(target.clips);
    std::vector<Clip> second = std::exchange(asset.clips, {});
    if (common.compact.own_skeleton) {
      std::swap(first, second);
    } else if (io::output_format(output).is_skeleton) {
      // Its clips would run into one another.
      second.clear();
    }
    Notes renamed;
    for (std::vector<Clip>* const clips : {&first, &second}) {
      for (Clip& clip : *clips) rig::add_clip(asset.clips, std::move(clip), output, renamed);
    }
    context_.note(renamed);
    write_rigged(output, asset, context_);
    context_.wrote(output, frames_, counted(rig::bone_count(asset.skeleton), "joint"));
  }

  [[nodiscard]] Showing showing_of(Target& target) const {
    double rate = 0;
    for (const Clip& clip : target.clips) rate = std::max(rate, frame_rate(clip));
    Showing showing{outputs_[target.index], context_.mesh(job_.target[target.index]), &target.asset,
                    context_.write_options(rate)};
    WriteOptions& options = showing.options;
    options.keep_blendshapes_of = showing.mesh->name;
    std::vector<NamedClip> named;
    for (std::size_t c = 0; c < target.clips.size(); ++c) {
      const Clip& clip = target.clips[c];
      for (const double time : rig::frame_times(clip.duration, options.fps, clip.name)) {
        showing.moments.emplace_back(c, time);
      }
      named.push_back({clip.name, rig::frames_in(clip.duration, options.fps, clip.name)});
    }
    if (named.size() > 1 || options.compact.fits()) options.clips = named;
    target.asset.clips = std::move(target.clips);
    return showing;
  }

  Json sum_up(const Target& target) const {
    const std::string& output = outputs_[target.index];
    const JointMap& map = target.plans[0].joint_map();
    context_.note(target.faults.notes(output));
    context_.note(target.unresolved.notes(output));
    if (!job_.save_joint_map.empty()) {
      write_joint_map(names_for(job_.save_joint_map, job_.target, "target")[target.index], map);
    }
    return {{"target", target.asset.mesh.name},
            {"output", output},
            {"method", "joints"},
            {"traced", is_traced_},
            {"rigged", target.file == nullptr},
            {"quality", to_json(target.faults)},
            {"unresolved", to_json(target.unresolved)},
            {"vertices", target.asset.mesh.vertex_count()},
            {"joints",
             {{"count", map.size()},
              {"paired", paired_in(target)},
              {"body_paired", target.plans[0].paired_share()}}}};
  }

  const TransferJob& job_;
  const Strings& outputs_;
  Context& context_;
  BarePeople bare_{job_, context_};
  Findings* findings_ = context_.workbench().findings;
  bool insists_;
  bool is_traced_ = false;
  std::vector<Target> targets_;
  std::vector<Asset> motions_;
  Notes notes_;
  std::size_t frames_ = 0;
};

}  // namespace

Json to_json(const quality::Faults& faults) {
  Json all = Json::object();
  for (const quality::FaultKind& kind : quality::kFaultKinds) {
    const std::optional<quality::Fault>& fault = faults.*kind.member;
    if (!fault) continue;
    all[kind.key] = {{"amount", fault->amount},
                     {"shows", fault->amount > kind.visible},
                     {"clip", fault->clip},
                     {"seconds", fault->seconds},
                     {"vertex", fault->vertex == kNoIndex ? Json() : Json(fault->vertex)}};
  }
  return all;
}

Json to_json(const quality::UnresolvedFrames& unresolved) {
  Json all = Json::array();
  for (const quality::UnresolvedFrames::Run& run : unresolved.runs()) {
    all.push_back({{"kind", quality::UnresolvedFrames::kKinds[run.kind]},
                   {"clip", run.clip},
                   {"frames", {run.first, run.last}},
                   {"seconds", run.seconds},
                   {"amount", run.worst},
                   {"shows", run.shows()}});
  }
  return all;
}

std::vector<Json> transfer_joints(const TransferJob& job, const Strings& outputs, Context& context) {
  return JointTransfer(job, outputs, context).run();
}

}  // namespace pliant::jobs
