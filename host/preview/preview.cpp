#include "pliant/preview.hpp"

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "core/parallel.hpp"
#include "io/frame_checks.hpp"
#include "io/output_file.hpp"
#include "preview/film.hpp"
#include "preview/painter.hpp"
#include "preview/sheet.hpp"

namespace pliant {
namespace {

using preview::Camera;
using preview::Painter;
using preview::Picture;

void check_options(const std::filesystem::path& path, const Mesh& mesh, std::size_t count,
                   const PreviewOptions& options) {
  validate(mesh);
  preview::is_film(path) ? preview::check_view(path, count, kMaxFilmFrames, options)
                         : preview::check_sheet(path, count, options);
  if (!(options.zoom >= 0.01 && options.zoom <= 1000 && options.fps >= 1e-3 && options.fps <= 1e6)) {
    fail("{}: the zoom must lie between 0.01 and 1000, and the frame rate between 0.001 and a million",
         path.string());
  }
  for (const Index v : options.handles) {
    if (v >= mesh.vertex_count()) fail("{}: handle vertex {} is out of range", path.string(), v);
  }
}

void check_frame(const std::string& name, std::size_t number, const PreviewFrame& frame, const Mesh& mesh,
                 const PreviewOptions& options) {
  if (frame.positions.size() != mesh.vertex_count()) {
    fail("{}: the frames have {}, but the mesh has {}", name, counted_vertices(frame.positions.size()),
         mesh.vertex_count());
  }
  if ((!frame.colors.empty() && frame.colors.size() != mesh.vertex_count()) ||
      (!frame.lattice.empty() && frame.lattice.size() != options.lattice.point_count())) {
    fail("{}: frame {} has the wrong number of colours or control points", name, number);
  }
  for (const std::vector<Vec3>* points : {&frame.positions, &frame.lattice}) {
    if (!points->empty()) io::check_finite(frame_of(*points), name, number);
    if (std::ranges::any_of(*points, [](const Vec3& p) { return !(norm(p) < 1e100); })) {
      fail("{}: the coordinates are too large to draw", name);
    }
  }
}

/// Reads some frames in order, draws them at once, and hands `take` what `finish` makes of each, in order.
template <class Finish, class Take>
void for_each_tile(const Painter& painter, const PreviewSource& frame_at, std::size_t count, std::size_t step,
                   const Finish& finish, const Take& take) {
  const std::size_t together = std::min<std::size_t>(kernels::cpu::Threads::current_count(), 16);
  for (std::size_t first = 0; first < count; first += together * step) {
    check_interrupt();
    std::vector<PreviewFrame> frames;
    for (std::size_t f = first; f < count && frames.size() < together; f += step) {
      frames.push_back(frame_at(f));
    }
    std::vector<std::optional<std::invoke_result_t<Finish, std::size_t, preview::Raster>>> done(
        frames.size());
    share_out(frames.size(), [&](std::size_t i) {
      done[i] = finish(first + i * step, painter.draw(first + i * step, frames[i]));
    });
    for (std::size_t i = 0; i < done.size(); ++i) take(first + i * step, std::move(*done[i]));
  }
}

void write_sheet(const std::filesystem::path& path, const Painter& painter, const Camera& camera,
                 const PreviewSource& frame_at, int count, const PreviewOptions& options) {
  io::OutputFile file(path);
  const int fitting_rows =
      std::max(1, static_cast<int>(std::lround(std::sqrt(count * camera.width / (2.0 * camera.height)))));
  const int columns =
      options.columns > 0 ? std::min(options.columns, count) : (count + fitting_rows - 1) / fitting_rows;
  preview::Sheet sheet(count, columns, camera.width, camera.height, options);
  for_each_tile(
      painter, frame_at, count, 1, [](std::size_t /*f*/, preview::Raster tile) { return tile; },
      [&](std::size_t f, const preview::Raster& tile) { sheet.paste(static_cast<int>(f), tile); });
  file.write(sheet.png());
  file.commit();
}

Notes write_film(const std::filesystem::path& path, const Painter& painter, const Camera& camera,
                 const PreviewSource& frame_at, std::size_t count, const PreviewOptions& options) {
  constexpr std::size_t kSamples = 6;
  const auto picture = [&](std::size_t f, const preview::Raster& tile) {
    preview::Sheet sheet(1, 1, camera.width, camera.height, {.tile_size = options.tile_size});
    sheet.paste(0, tile);
    if (!options.labels.empty()) sheet.print(options.labels[f], 0);
    return std::move(sheet).picture();
  };
  const auto film = preview::open_film(path, {camera.width, camera.height, options.fps, options.start_frame});
  if (film->studies()) {
    std::vector<Picture> samples;
    for_each_tile(painter, frame_at, count, std::max<std::size_t>((count - 1) / kSamples, 1), picture,
                  [&](std::size_t /*f*/, Picture sample) { samples.push_back(std::move(sample)); });
    film->study(samples);
  }
  for_each_tile(painter, frame_at, count, 1, picture,
                [&](std::size_t /*f*/, const Picture& next) { film->write(next); });
  return film->commit();
}

}  // namespace

Notes write_preview(const std::filesystem::path& path, const Mesh& mesh, std::size_t count,
                    const PreviewSource& frame_at, const PreviewOptions& options) {
  check_options(path, mesh, count, options);
  const bool film = preview::is_film(path);
  const bool floor = options.floor.value_or(film);
  Camera camera(options);
  for (std::size_t f = 0; f < count; ++f) {
    check_interrupt();
    const PreviewFrame frame = frame_at(f);
    check_frame(path.string(), f, frame, mesh, options);
    camera.add_frame(frame.positions, frame.lattice);
  }
  camera.aim(film, floor);
  Notes notes;
  const Painter painter(mesh, camera, options, floor, notes);
  if (film) {
    std::ranges::move(write_film(path, painter, camera, frame_at, count, options), std::back_inserter(notes));
  } else {
    write_sheet(path, painter, camera, frame_at, static_cast<int>(count), options);
  }
  return notes;
}

void write_preview(const std::filesystem::path& path, const Mesh& mesh, const Animation& frames,
                   const PreviewOptions& options) {
  const auto frame_at = [&](std::size_t f) {
    return PreviewFrame{{frames.frame(f).begin(), frames.frame(f).end()}};
  };
  std::ignore = write_preview(path, mesh, frames.frame_count(), frame_at, options);
}

}  // namespace pliant
