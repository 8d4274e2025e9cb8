// A GIF with one palette for all its frames, so that nothing flickers. A frame holds only the pixels that
// change.

#include <gif_lib.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/fail.hpp"
#include "core/point_index.hpp"
#include "core/similarity.hpp"
#include "files/output_file.hpp"
#include "mesh/bounds.hpp"
#include "preview/film.hpp"

namespace pliant::preview {
namespace {

/// The last entry of the palette, which stands for the pixel of the frame before.
constexpr int kUnchanged = 255;
/// Players slow down any frame that lasts fewer hundredths of a second.
constexpr long kShortestDelay = 2;

/// Cuts the colours up into boxes, always through the mean of the box whose colours differ the most.
std::vector<Vec3> palette_of(std::vector<Vec3> colors) {
  const auto spread_of = [](std::span<const Vec3> box) {
    const Vec3 mean = centroid(box);
    return std::accumulate(box.begin(), box.end(), 0.0,
                           [&](double sum, const Vec3& c) { return sum + dot(c - mean, c - mean); });
  };
  std::vector<std::pair<double, std::span<Vec3>>> boxes{{spread_of(colors), colors}};
  while (boxes.size() < kUnchanged) {
    auto& widest = *std::ranges::max_element(boxes, {}, [](const auto& box) { return box.first; });
    const std::span<Vec3> box = widest.second;
    if (widest.first < 0.1) break;
    Bounds bounds;
    bounds.add(box);
    const int axis = std::ranges::max({0, 1, 2}, {}, [&](int a) { return bounds.size()[a]; });
    const std::span<Vec3> upper = std::ranges::partition(
        box, [&, middle = centroid(box)](const Vec3& c) { return c[axis] < middle[axis]; });
    const std::span<Vec3> lower = box.first(box.size() - upper.size());
    widest = {spread_of(lower), lower};
    boxes.emplace_back(spread_of(upper), upper);
  }
  std::vector<Vec3> palette(boxes.size());
  std::ranges::transform(boxes, palette.begin(), [](const auto& box) { return centroid(box.second); });
  return palette;
}

Vec3 color_at(const Picture& picture, std::size_t pixel) {
  return {static_cast<double>(picture[3 * pixel]), static_cast<double>(picture[3 * pixel + 1]),
          static_cast<double>(picture[3 * pixel + 2])};
}

class Gif final : public FilmSink {
 public:
  Gif(const std::filesystem::path& path, const FilmShape& shape)
      : file_(path), shape_(shape), shown_(static_cast<std::size_t>(shape.width) * shape.height, kUnchanged) {
    if (!gif_) throw std::bad_alloc();
  }

  [[nodiscard]] bool studies() const override { return true; }

  void study(std::span<const Picture> samples) override {
    constexpr std::size_t kMostPixels = 200'000;
    const std::size_t all = samples.size() * shown_.size();
    std::vector<Vec3> colors;
    for (std::size_t i = 0; i < all; i += all / kMostPixels | 1U) {
      colors.push_back(color_at(samples[i / shown_.size()], i % shown_.size()));
    }
    std::array<GifColorType, 256> entries{};
    std::ranges::transform(
        palette_.emplace(palette_of(std::move(colors))).points(), entries.begin(), [](const Vec3& c) {
          const auto byte = [](double value) { return static_cast<GifByteType>(std::lround(value)); };
          return GifColorType{byte(c.x), byte(c.y), byte(c.z)};
        });
    const ColorMapObject map{entries.size(), 8, false, entries.data()};
    EGifSetGifVersion(gif_.get(), true);
    check(EGifPutScreenDesc(gif_.get(), shape_.width, shape_.height, 8, 0, &map));
    const std::array<GifByteType, 3> loop_for_ever{1, 0, 0};
    check(EGifPutExtensionLeader(gif_.get(), APPLICATION_EXT_FUNC_CODE));
    check(EGifPutExtensionBlock(gif_.get(), 11, "NETSCAPE2.0"));
    check(EGifPutExtensionBlock(gif_.get(), loop_for_ever.size(), loop_for_ever.data()));
    check(EGifPutExtensionTrailer(gif_.get()));
  }

  void write(const Picture& picture) override {
    const long delay = std::lround(100 * static_cast<double>(++frames_) / shape_.fps) - time_;
    if (delay < kShortestDelay && frames_ > 1) {
      ++dropped_;
      return;
    }
    const GraphicsControlBlock control{
        DISPOSE_DO_NOT, false, static_cast<int>(std::clamp(delay, kShortestDelay, 65535L)), kUnchanged};
    time_ += std::max(delay, kShortestDelay);
    std::array<GifByteType, 4> extension{};
    EGifGCBToExtension(&control, extension.data());
    check(EGifPutExtension(gif_.get(), GRAPHICS_EXT_FUNC_CODE, extension.size(), extension.data()));
    check(EGifPutImageDesc(gif_.get(), 0, 0, shape_.width, shape_.height, false, nullptr));
    std::vector<GifPixelType> pixels(shown_.size());
    for (std::size_t i = 0; i < pixels.size(); ++i) {
      GifPixelType& entry = entries_[picture[3 * i] << 16U | picture[3 * i + 1] << 8U | picture[3 * i + 2]];
      if (entry == kUnchanged) entry = static_cast<GifPixelType>(palette_->nearest(color_at(picture, i)));
      pixels[i] = std::exchange(shown_[i], entry) == entry ? GifPixelType{kUnchanged} : entry;
    }
    check(EGifPutLine(gif_.get(), pixels.data(), static_cast<int>(pixels.size())));
    file_.write(std::exchange(bytes_, {}));
  }

  Notes commit() override {
    gif_.reset();
    file_.write(bytes_);
    file_.commit();
    if (dropped_ == 0) return {};
    return {fmt::format("{}: left out {}, as a GIF plays no more than 50 a second", file_.name(),
                        counted(dropped_, "frame"))};
  }

 private:
  static int collect(GifFileType* gif, const GifByteType* bytes, int count) {
    static_cast<std::string*>(gif->UserData)->append(bytes, bytes + count);
    return count;
  }

  void check(int status) const {
    if (status != GIF_OK) fail<OutputError>("{}: {}", file_.name(), GifErrorString(gif_->Error));
  }

  io::OutputFile file_;
  FilmShape shape_;
  std::string bytes_;
  std::unique_ptr<GifFileType, void (*)(GifFileType*)> gif_{
      EGifOpen(&bytes_, collect, nullptr), [](GifFileType* gif) { EGifCloseFile(gif, nullptr); }};
  std::optional<PointIndex> palette_;
  /// For each colour that has been met, its entry.
  std::vector<GifPixelType> entries_ = std::vector<GifPixelType>(std::size_t{1} << 24U, kUnchanged);
  std::vector<GifPixelType> shown_;
  std::size_t frames_ = 0;
  std::size_t dropped_ = 0;
  /// In hundredths of a second.
  long time_ = 0;
};

}  // namespace

std::unique_ptr<FilmSink> open_gif(const std::filesystem::path& path, const FilmShape& shape) {
  return std::make_unique<Gif>(path, shape);
}

}  // namespace pliant::preview
