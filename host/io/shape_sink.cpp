#include "io/shape_sink.hpp"

#include "core/fail.hpp"
#include "formats/units.hpp"
#include "rig/clips.hpp"

namespace pliant::io {
namespace {

/// Frames times vertices. An FBX of more would be past its 4 GiB.
constexpr std::size_t kMostPoints = 100'000'000;

class ShapeSink final : public FrameSink {
 public:
  ShapeSink(const Format& format, const SinkRequest& request)
      : format_(format),
        path_(request.path),
        options_(request.options),
        places_(request.places),
        is_still_(request.frame_count == 1 && options_.blendshape_names.empty() && options_.clips.empty()) {
    if (request.frame_count * request.mesh.vertex_count() > kMostPoints) {
      fail("{}: a blendshape for each of {} is past the limit of {} points; add --bones or --max-error",
           path_.string(), counted(request.frame_count, "frame"), kMostPoints);
    }
    // So that a bad path fails before the work.
    std::ignore = OutputFile(path_);
    asset_.mesh = request.mesh;
    asset_.units = units_of(request.mesh, options_);
    asset_.blendshapes.resize(is_still_ ? 0 : request.frame_count);
  }

  [[nodiscard]] Scalar scalar() const override { return Scalar::kDouble; }

  void write(ConstFrameView frames) override {
    std::vector<Vec3> scratch;
    for (std::size_t f = 0; f < frames.frames; ++f, ++written_) {
      const std::span<const Vec3> frame = doubles_of(frames, f, scratch);
      if (is_still_) return asset_.mesh.positions.assign(frame.begin(), frame.end());
      const std::size_t place = places_.empty() ? written_ : places_[written_];
      Blendshape& shape = asset_.blendshapes[place];
      shape.name = options_.blendshape_names.empty() ? fmt::format("frame_{}", place)
                                                     : options_.blendshape_names[place];
      for (Index v = 0; v < frame.size(); ++v) {
        if (frame[v] == asset_.mesh.positions[v]) continue;
        shape.points.indices.push_back(v);
        shape.points.values.push_back(frame[v] - asset_.mesh.positions[v]);
      }
    }
  }

  Notes commit() override {
    Notes notes;
    if (!is_still_ && options_.blendshape_names.empty()) add_clips(notes);
    const Notes more = format_.write_asset(path_, asset_, {options_.compact.compress, options_.start_frame});
    notes.insert(notes.end(), more.begin(), more.end());
    return notes;
  }

 private:
  /// Each frame has weight 1 on its own blendshape alone.
  void add_clips(Notes& notes) {
    Index shape = 0;
    for (const auto& [name, frames] :
         options_.clips.empty() ? std::vector<NamedClip>{{"", written_}} : options_.clips) {
      const std::vector<double> times = rig::frame_times(frames, options_.fps);
      Clip clip{name, times.back(), options_.fps};
      for (std::size_t f = 0; f < frames; ++f) {
        Track& track = clip.tracks.emplace_back(Track{shape++, Track::Property::kWeight});
        if (f > 0) rig::add_key(track, times[f - 1], {});
        rig::add_key(track, times[f], {1});
        if (f + 1 < frames) rig::add_key(track, times[f + 1], {});
      }
      rig::add_clip(asset_.clips, std::move(clip), path_.string(), notes);
    }
  }

  const Format& format_;
  Path path_;
  WriteOptions options_;
  std::vector<std::size_t> places_;
  /// A single frame is written as the mesh itself.
  bool is_still_;
  Asset asset_;
  std::size_t written_ = 0;
};

}  // namespace

std::unique_ptr<FrameSink> shape_sink(const Format& format, const SinkRequest& request) {
  return std::make_unique<ShapeSink>(format, request);
}

}  // namespace pliant::io
