#include "io/played_source.hpp"

#include <algorithm>
#include <limits>
#include <map>

#include "interrupt.hpp"
#include "io/clip_times.hpp"
#include "playback/player.hpp"
#include "rig/clips.hpp"

namespace pliant::io {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();

/// The times between which a blendshape may have a weight.
struct Lifetime {
  double from = kNever;
  double to = -kNever;
};

Lifetime lifetime_of(const Track& track) {
  const bool is_cubic = track.interpolation == Track::Interpolation::kCubic;
  const std::size_t each = is_cubic ? 3 : 1;
  Lifetime life;
  for (std::size_t i = 0; i < track.values.size(); ++i) {
    if (track.values[i] == 0) continue;
    const std::size_t key = i / each;
    life.from = std::min(life.from, key == 0 ? -kNever : track.times[key - 1]);
    life.to = key + 1 == track.times.size() ? kNever : track.times[key + 1];
  }
  return life;
}

/// Plays a clip with only those blendshapes in memory that its frames need at the time. A baked animation has
/// one for each frame, and so streams; a face's are each read once.
class StreamedClip {
 public:
  StreamedClip(const ShownFile& file, Clip clip)
      : file_(file), lifetimes_(file.outline().blendshapes.size()), tracks_(lifetimes_.size()) {
    for (std::size_t s = 0; s < lifetimes_.size(); ++s) {
      if (file.outline().blendshapes[s].weight != 0) lifetimes_[s] = {-kNever, kNever};
    }
    for (Track& track : clip.tracks) {
      if (track.property != Track::Property::kWeight) {
        joints_.tracks.push_back(std::move(track));
        continue;
      }
      lifetimes_[track.target] = lifetime_of(track);
      tracks_[track.target] = std::move(track);
    }
  }

  /// The times rise.
  void play(playback::Player& player, std::span<const double> times, FrameView frames, Verifier* verifier) {
    // A run brings about this many offsets of a baked animation into memory.
    constexpr std::size_t kRunPoints = 250'000;
    const std::size_t most = lifetimes_.empty() ? 64 * kRunPoints : kRunPoints;
    for (std::size_t first = 0, count = 0; first < times.size(); first += count) {
      check_interrupt();
      count = std::min(most / frames.vertices + 1, times.size() - first);
      load(times[first], times[first + count - 1]);
      player.load(shapes_);
      player.load(clip_);
      player.play(times.subspan(first, count), frames.slice(first, count), {.verifier = verifier});
    }
  }

 private:
  void load(double from, double to) {
    std::vector<Index> needed;
    for (Index s = 0; s < lifetimes_.size(); ++s) {
      // At the very ends of its lifetime a weight is 0, though a time's rounding may count as inside.
      if (lifetimes_[s].from <= to && lifetimes_[s].to >= from) needed.push_back(s);
    }
    if (clip_ && std::ranges::includes(loaded_, needed)) return;
    auto shapes = std::make_shared<kernels::ShapeTables>();
    Clip clip = joints_;
    for (const Index s : needed) {
      const auto number = static_cast<Index>(shapes->weights.size());
      playback::add_shape(*shapes, file_.outline().blendshapes[s].weight, offsets_of(s));
      if (tracks_[s]) clip.tracks.emplace_back(*tracks_[s]).target = number;
    }
    loaded_ = std::move(needed);
    shapes_ = std::move(shapes);
    clip_ = std::make_shared<const kernels::ClipTables>(playback::tables_of(clip));
  }

  [[nodiscard]] Offsets offsets_of(Index shape) const {
    const auto found = std::ranges::lower_bound(loaded_, shape);
    if (found == loaded_.end() || *found != shape) return file_.offsets(shape);
    const auto first = static_cast<std::ptrdiff_t>(shapes_->starts[found - loaded_.begin()]);
    const auto end = static_cast<std::ptrdiff_t>(shapes_->starts[found - loaded_.begin() + 1]);
    return {{shapes_->vertices.begin() + first, shapes_->vertices.begin() + end},
            {shapes_->offsets.begin() + first, shapes_->offsets.begin() + end}};
  }

  const ShownFile& file_;
  Clip joints_;
  /// These two are by blendshape.
  std::vector<Lifetime> lifetimes_;
  std::vector<std::optional<Track>> tracks_;
  /// The blendshapes in the tables, rising.
  std::vector<Index> loaded_;
  std::shared_ptr<const kernels::ShapeTables> shapes_;
  std::shared_ptr<const kernels::ClipTables> clip_;
};

class PlayedSource : public FrameSource {
 public:
  PlayedSource(std::shared_ptr<Performer> performer, Clip clip, Notes notes)
      : performer_(std::move(performer)),
        clip_(performer_->file(), std::move(clip)),
        notes_(std::move(notes)) {}

  [[nodiscard]] std::size_t vertex_count() const final {
    return performer_->file().outline().mesh.vertex_count();
  }
  [[nodiscard]] Notes notes() const final { return notes_; }
  void read(std::size_t first, FrameView frames) final { play(first, frames, nullptr); }

 protected:
  [[nodiscard]] virtual double time_of(std::size_t frame) const = 0;
  [[nodiscard]] virtual playback::Player& player() const = 0;

  void play(std::size_t first, FrameView frames, Verifier* verifier) {
    std::vector<double> times(frames.frames);
    for (std::size_t f = 0; f < times.size(); ++f) times[f] = time_of(first + f);
    clip_.play(player(), times, frames, verifier);
    if (const std::optional<Mat3>& conversion = performer_->conversion) {
      const kernels::PointsOut points = kernels::points_of(frames);
      for (std::size_t i = 0; i < frames.points(); ++i) points.set(i, *conversion * points[i]);
    }
  }

  // NOLINTBEGIN(*-non-private-member-variables-in-classes)
  std::shared_ptr<Performer> performer_;
  StreamedClip clip_;
  Notes notes_;
  // NOLINTEND(*-non-private-member-variables-in-classes)
};

class ClipSource final : public PlayedSource {
 public:
  ClipSource(std::shared_ptr<Performer> performer, const Clip& clip, double fps, const std::string& file,
             Notes notes)
      : PlayedSource(std::move(performer), clip, std::move(notes)),
        name_(clip.name),
        fps_(fps),
        times_({file, rig::first_key(clip), clip.duration, vertex_count(),
                [this](double time, std::span<Vec3> positions) {
                  clip_.play(performer_->exact_player(), {&time, 1}, frame_of(positions), nullptr);
                }},
               fps) {
    notes_.insert(notes_.end(), times_.notes().begin(), times_.notes().end());
  }

  [[nodiscard]] std::size_t frame_count() const override { return times_.frame_count(); }
  [[nodiscard]] std::optional<double> fps() const override { return fps_; }
  [[nodiscard]] std::optional<std::string> clip_name() const override { return name_; }
  void read_verified(std::size_t first, FrameView frames, Verifier& verifier) override {
    play(first, frames, &verifier);
  }

 private:
  [[nodiscard]] double time_of(std::size_t frame) const override { return times_[frame]; }
  [[nodiscard]] playback::Player& player() const override { return performer_->player(); }

  std::string name_;
  double fps_;
  ClipTimes times_;
};

/// At second k, the blendshapes of the kth name have their full weight.
Clip one_by_one(const Blendshapes& shapes, std::span<const std::string> names) {
  std::map<std::string_view, double> seconds;
  for (const std::string& name : names) seconds.emplace(name, seconds.size());
  Clip clip;
  for (Index s = 0; s < shapes.size(); ++s) {
    const bool is_full = shapes[s].in_between_of == kNoIndex;
    const auto own = seconds.find(shapes[is_full ? s : shapes[s].in_between_of].name);
    if (own == seconds.end()) continue;
    clip.tracks.push_back({s,
                           Track::Property::kWeight,
                           Track::Interpolation::kStep,
                           {own->second - 0.5, own->second, own->second + 0.5},
                           {shapes[s].weight, is_full ? 1.0 : 0.0, shapes[s].weight}});
  }
  return clip;
}

class BlendshapeSource final : public PlayedSource {
 public:
  BlendshapeSource(const std::shared_ptr<Performer>& performer, std::vector<std::string> names, Notes notes)
      : PlayedSource(performer, one_by_one(performer->file().outline().blendshapes, names), std::move(notes)),
        names_(std::move(names)) {}

  [[nodiscard]] std::size_t frame_count() const override { return std::max<std::size_t>(names_.size(), 1); }
  [[nodiscard]] std::vector<std::string> frame_names() const override { return names_; }

 private:
  [[nodiscard]] double time_of(std::size_t frame) const override { return static_cast<double>(frame); }
  [[nodiscard]] playback::Player& player() const override { return performer_->exact_player(); }

  std::vector<std::string> names_;
};

}  // namespace

Performer::Performer(ShownFile file, const Execution& execution)
    : file_(std::move(file)), execution_(execution) {
  file_.require_mesh();
  rig_ = std::make_shared<const playback::Rig>(file_.outline());
}

Performer::~Performer() = default;

playback::Player& Performer::player() {
  if (execution_.backend == Backend::kCpu) return exact_player();
  if (!player_) player_ = std::make_unique<playback::Player>(rig_, Device(execution_));
  return *player_;
}

playback::Player& Performer::exact_player() {
  if (!exact_player_) {
    exact_player_ = std::make_unique<playback::Player>(rig_, Device({Backend::kCpu, execution_.threads}));
  }
  return *exact_player_;
}

std::unique_ptr<FrameSource> clip_source(std::shared_ptr<Performer> performer, const Clip& clip, double fps,
                                         const std::string& file, Notes notes) {
  return std::make_unique<ClipSource>(std::move(performer), clip, fps, file, std::move(notes));
}

std::unique_ptr<FrameSource> blendshape_source(const std::shared_ptr<Performer>& performer, Notes notes) {
  const ShownFile& file = performer->file();
  const auto is_in_between = [](const Blendshape& shape) { return shape.in_between_of != kNoIndex; };
  if (std::ranges::any_of(file.outline().blendshapes, is_in_between)) {
    notes.emplace_back(file.name() +
                       ": each blendshape was read at its full weight, without its in-between shapes");
  }
  return std::make_unique<BlendshapeSource>(performer, file.blendshape_names(), std::move(notes));
}

}  // namespace pliant::io
