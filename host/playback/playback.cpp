#include "pliant/playback.hpp"

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "core/frame_rate.hpp"
#include "device/frames.hpp"
#include "interrupt.hpp"
#include "mesh/name.hpp"
#include "playback/player.hpp"
#include "rig/clips.hpp"
#include "rig/objects.hpp"

namespace pliant {

struct playback::Plan {
  explicit Plan(const Asset& asset)
      : rig(std::make_shared<const Rig>(asset)),
        shapes(std::make_shared<const kernels::ShapeTables>(tables_of(asset.blendshapes))) {
    for (const Clip& clip : asset.clips) {
      clips.push_back(std::make_shared<const kernels::ClipTables>(tables_of(clip)));
    }
  }

  std::shared_ptr<const Rig> rig;
  std::shared_ptr<const kernels::ShapeTables> shapes;
  std::vector<std::shared_ptr<const kernels::ClipTables>> clips;
  std::shared_ptr<const kernels::ClipTables> no_clip = std::make_shared<const kernels::ClipTables>();
};

namespace {

void check_clip_number(std::size_t clip, std::size_t count, std::string_view name) {
  if (clip >= count) {
    fail("{}: there is no clip {}; it has {}, counted from 0", name, clip, counted(count, "clip"));
  }
}

}  // namespace

Playback::Playback(const Asset& asset) {
  validate(asset);
  if (asset.mesh.positions.empty()) {
    fail("{}: it has no mesh to play; add its clips to a character that has one",
         name_of(asset.mesh, "asset"));
  }
  plan_ = rig::has_hidden(asset) ? std::make_shared<const playback::Plan>(rig::shown_part(asset))
                                 : std::make_shared<const playback::Plan>(asset);
}

std::size_t Playback::vertex_count() const { return plan_->rig->tables.skin.points.size(); }
std::size_t Playback::clip_count() const { return plan_->clips.size(); }
Workload Playback::workload(std::size_t frames) const { return plan_->rig->workload(frames); }

PlaybackWorkspace::PlaybackWorkspace(const Playback& playback, const Execution& execution)
    : plan_(playback.plan_),
      player_(std::make_unique<playback::Player>(
          plan_->rig, Device(execution, playback.workload(static_cast<std::size_t>(Workload::kEndless))))) {}

PlaybackWorkspace::PlaybackWorkspace(PlaybackWorkspace&&) noexcept = default;
PlaybackWorkspace& PlaybackWorkspace::operator=(PlaybackWorkspace&&) noexcept = default;
PlaybackWorkspace::~PlaybackWorkspace() = default;

const Execution& PlaybackWorkspace::execution() const { return player_->device().execution(); }

void PlaybackWorkspace::apply(std::optional<std::size_t> clip, std::span<const double> times,
                              FrameView frames, const ApplyOptions& options) {
  if (clip) check_clip_number(*clip, plan_->clips.size(), plan_->rig->name);
  if (!std::ranges::all_of(times, [](double time) { return std::isfinite(time); })) {
    fail("a time is not finite");
  }
  check_frames("the output", frames, times.size(), plan_->rig->tables.skin.points.size());
  if (player_->device().must_move_for(frames.place)) {
    player_ = std::make_unique<playback::Player>(plan_->rig, Device(player_->device().on_cuda()));
  }
  player_->load(plan_->shapes);
  player_->load(clip ? plan_->clips[*clip] : plan_->no_clip);
  // About a tenth of a second's work, after which Ctrl-C is heard.
  const std::size_t most = (std::size_t{1} << 25U) / std::max<std::size_t>(frames.vertices, 1024) + 1;
  for (std::size_t first = 0; first < times.size(); first += most) {
    check_interrupt();
    const std::size_t count = std::min(most, times.size() - first);
    player_->play(times.subspan(first, count), frames.slice(first, count), options);
  }
}

Animation play(const Asset& asset, std::size_t clip, std::optional<double> fps, const Execution& execution) {
  const Playback playback(asset);
  const std::string name = name_of(asset.mesh, "asset");
  check_clip_number(clip, asset.clips.size(), name);
  if (fps) check_fps(*fps);
  const std::vector<double> times =
      rig::frame_times(asset.clips[clip].duration, fps.value_or(frame_rate(asset.clips[clip])), name);
  Animation frames(playback.vertex_count(), times.size());
  const BackendChoice choice = choose_backend(execution, playback.workload(times.size()));
  frames.notes() = choice.notes;
  PlaybackWorkspace(playback, choice.execution).apply(clip, times, frames.view());
  return frames;
}

}  // namespace pliant
