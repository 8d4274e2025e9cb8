#include "scene/clip.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

namespace pliant::scene {
namespace {

class FileFrames final : public Source {
 public:
  FileFrames(std::filesystem::path path, const std::string& clip, std::shared_ptr<const Mesh> mesh,
             double fps, bool loop, Notes& notes)
      : path_(std::move(path)),
        mesh_(std::move(mesh)),
        options_{.clip = clip, .rest = mesh_.get()},
        loop_(loop) {
    const AnimationReader reader({path_}, options_);
    notes.insert(notes.end(), reader.notes().begin(), reader.notes().end());
    frames_ = reader.frame_count();
    fps_ = reader.fps().value_or(fps);
  }

  [[nodiscard]] double duration() const override { return static_cast<double>(frames_ - 1) / fps_; }

  void sample(std::span<const double> times, const Execution& /*execution*/,
              Animation& frames) const override {
    // Each stored frame is read once, in order, and added to all the results that have a share of it.
    std::vector<std::tuple<std::size_t, std::size_t, double>> shares;
    const auto count = static_cast<double>(frames_);
    for (std::size_t f = 0; f < times.size(); ++f) {
      const double at = std::round(times[f] * fps_ * 1e6) / 1e6;
      const double place = loop_ ? at - count * std::floor(at / count) : std::clamp(at, 0.0, count - 1);
      const double t = place - std::floor(place);
      shares.emplace_back(static_cast<std::size_t>(place) % frames_, f, 1 - t);
      if (t > 0) shares.emplace_back((static_cast<std::size_t>(place) + 1) % frames_, f, t);
    }
    std::sort(shares.begin(), shares.end());
    std::fill(frames.positions().begin(), frames.positions().end(), Vec3{});
    AnimationReader reader({path_}, options_);
    Animation stored;
    std::size_t next = 0;
    for (const auto& [frame, result, share] : shares) {
      if (frame >= next) {
        reader.skip(frame - std::exchange(next, frame + 1));
        stored = reader.read(1);
      }
      for (std::size_t v = 0; v < stored.positions().size(); ++v) {
        frames.frame(result)[v] += share * stored.positions()[v];
      }
    }
  }

 private:
  std::filesystem::path path_;
  std::shared_ptr<const Mesh> mesh_;
  ReadOptions options_;
  bool loop_;
  std::size_t frames_ = 0;
  double fps_ = 0;
};

}  // namespace

std::shared_ptr<const Source> open_clip(const std::filesystem::path& path, const std::string& clip,
                                        std::shared_ptr<const Mesh> mesh, double fps, bool loop,
                                        Notes& notes) {
  return std::make_shared<const FileFrames>(path, clip, std::move(mesh), fps, loop, notes);
}

}  // namespace pliant::scene
