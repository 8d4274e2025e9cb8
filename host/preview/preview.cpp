#include "pliant/preview.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>

#include "core/fail.hpp"
#include "core/parallel.hpp"
#include "files/output_file.hpp"
#include "preview/film.hpp"
#include "preview/panel.hpp"
#include "preview/sheet.hpp"

namespace pliant {
namespace {

using preview::Panel;
using preview::Picture;
using preview::Raster;
using preview::Sheet;

/// The subjects of a picture, from left to right. Their tiles have one size.
struct Lineup {
  std::deque<Panel> panels{};
  std::size_t frame_count = 0;
  int tile_width = 0;
  int tile_height = 0;

  [[nodiscard]] int size() const { return static_cast<int>(panels.size()); }
};

void check_options(const std::filesystem::path& path, std::size_t subjects, std::size_t frames,
                   const PreviewOptions& options) {
  if (subjects == 0 || subjects > kMaxPreviewSubjects) {
    fail("{}: a preview takes 1 to {} meshes side by side", path.string(), kMaxPreviewSubjects);
  }
  preview::is_film(path) ? preview::check_view(path, frames, kMaxFilmFrames, options)
                         : preview::check_sheet(path, frames, options, subjects);
  if (!(options.zoom >= 0.01 && options.zoom <= 1000 && options.fps >= 1e-3 && options.fps <= 1e6)) {
    fail("{}: the zoom must lie between 0.01 and 1000, and the frame rate between 0.001 and a million",
         path.string());
  }
}

/// Reads some frames in order, draws them at once, and hands `take` what `finish` makes of each frame's
/// tiles, in order.
template <class Finish, class Take>
void for_each_frame(const Lineup& lineup, std::size_t step, const Finish& finish, const Take& take) {
  const std::size_t together = std::min<std::size_t>(kernels::cpu::Threads::current_count(),
                                                     kMaxPreviewSubjects / lineup.panels.size());
  for (std::size_t first = 0; first < lineup.frame_count; first += together * step) {
    check_interrupt();
    std::vector<std::vector<PreviewFrame>> frames;
    for (std::size_t f = first; f < lineup.frame_count && frames.size() < together; f += step) {
      frames.emplace_back();
      for (const Panel& panel : lineup.panels) frames.back().push_back(panel.read(f));
    }
    std::vector<std::optional<std::invoke_result_t<Finish, std::size_t, std::vector<Raster>>>> done(
        frames.size());
    share_out(frames.size(), [&](std::size_t i) {
      std::vector<Raster> tiles;
      tiles.reserve(lineup.panels.size());
      for (const Panel& panel : lineup.panels) {
        tiles.push_back(panel.draw(first + i * step, frames[i][tiles.size()]));
      }
      done[i] = finish(first + i * step, std::move(tiles));
    });
    for (std::size_t i = 0; i < done.size(); ++i) take(first + i * step, std::move(*done[i]));
  }
}

void write_sheet(const std::filesystem::path& path, const Lineup& lineup, const PreviewOptions& options) {
  io::OutputFile file(path);
  const int count = static_cast<int>(lineup.frame_count);
  const double strip = count * lineup.size() * lineup.tile_width / static_cast<double>(lineup.tile_height);
  const int fitting_rows = std::max(1, static_cast<int>(std::lround(std::sqrt(strip / 2))));
  const int columns =
      options.columns > 0 ? std::min(options.columns, count) : (count + fitting_rows - 1) / fitting_rows;
  PreviewOptions captions{.tile_size = options.tile_size};
  for (const std::string& label : options.labels) {
    captions.labels.push_back(label);
    captions.labels.resize(captions.labels.size() + lineup.panels.size() - 1);
  }
  Sheet sheet(count * lineup.size(), columns * lineup.size(), lineup.tile_width, lineup.tile_height,
              captions);
  int pasted = 0;
  for_each_frame(
      lineup, 1, [](std::size_t /*f*/, std::vector<Raster> tiles) { return tiles; },
      [&](std::size_t /*f*/, const std::vector<Raster>& tiles) {
        for (const Raster& tile : tiles) sheet.paste(pasted++, tile);
      });
  file.write(sheet.png());
  file.commit();
}

Notes write_film(const std::filesystem::path& path, const Lineup& lineup, const PreviewOptions& options) {
  constexpr std::size_t kSamples = 6;
  const auto picture = [&](std::size_t f, const std::vector<Raster>& tiles) {
    Sheet sheet(lineup.size(), lineup.size(), lineup.tile_width, lineup.tile_height,
                {.tile_size = options.tile_size});
    for (int k = 0; k < lineup.size(); ++k) sheet.paste(k, tiles[static_cast<std::size_t>(k)]);
    if (!options.labels.empty()) sheet.print(options.labels[f], 0);
    return std::move(sheet).picture();
  };
  const auto film = preview::open_film(
      path, {lineup.size() * lineup.tile_width, lineup.tile_height, options.fps, options.start_frame});
  if (film->studies()) {
    std::vector<Picture> samples;
    for_each_frame(lineup, std::max<std::size_t>((lineup.frame_count - 1) / kSamples, 1), picture,
                   [&](std::size_t /*f*/, Picture sample) { samples.push_back(std::move(sample)); });
    film->study(samples);
  }
  for_each_frame(lineup, 1, picture, [&](std::size_t /*f*/, const Picture& next) { film->write(next); });
  return film->commit();
}

}  // namespace

Notes write_preview(const std::filesystem::path& path, std::span<const PreviewSubject> subjects,
                    const PreviewOptions& options) {
  Lineup lineup;
  for (const PreviewSubject& subject : subjects) {
    lineup.frame_count = std::max(lineup.frame_count, subject.frame_count);
  }
  check_options(path, subjects.size(), lineup.frame_count, options);
  Notes notes;
  PreviewOptions own = options;
  for (const PreviewSubject& subject : subjects) {
    own.aim = subject.aim.value_or(options.aim);
    const Panel& panel = lineup.panels.emplace_back(path, subject, own, notes);
    lineup.tile_width = std::max(lineup.tile_width, panel.width());
    lineup.tile_height = std::max(lineup.tile_height, panel.height());
    own.handles.clear();
  }
  for (Panel& panel : lineup.panels) panel.widen(lineup.tile_width, lineup.tile_height);
  if (preview::is_film(path)) {
    std::ranges::move(write_film(path, lineup, options), std::back_inserter(notes));
  } else {
    write_sheet(path, lineup, options);
  }
  return notes;
}

Notes write_preview(const std::filesystem::path& path, const Mesh& mesh, std::size_t count,
                    const PreviewSource& frame_at, const PreviewOptions& options) {
  return write_preview(path, std::array{PreviewSubject{mesh, count, frame_at}}, options);
}

void write_preview(const std::filesystem::path& path, const Mesh& mesh, const Animation& frames,
                   const PreviewOptions& options) {
  const auto frame_at = [&](std::size_t f) {
    return PreviewFrame{{frames.frame(f).begin(), frames.frame(f).end()}};
  };
  std::ignore = write_preview(path, mesh, frames.frame_count(), frame_at, options);
}

}  // namespace pliant
