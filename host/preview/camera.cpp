#include "preview/camera.hpp"

#include <algorithm>
#include <cmath>

#include "preview/sheet.hpp"

namespace pliant::preview {
namespace {

/// The mean over a window, which shrinks at the ends so that steady travel is followed exactly.
std::vector<Vec3> steadied(std::span<const Vec3> path, std::size_t reach) {
  std::vector<Vec3> sums{{}};
  for (const Vec3& p : path) sums.push_back(sums.back() + (p - path[0]));
  std::vector<Vec3> steady(path.size());
  for (std::size_t f = 0; f < path.size(); ++f) {
    const std::size_t own = std::min({reach, f, path.size() - 1 - f});
    steady[f] = path[0] + (sums[f + own + 1] - sums[f - own]) / static_cast<double>(2 * own + 1);
  }
  return steady;
}

}  // namespace

Camera::Camera(const PreviewOptions& options)
    : view(view_of(options)), up(transpose(upright(options)) * Vec3{0, 1, 0}), options_(options) {}

void Camera::add_frame(std::span<const Vec3> points, std::span<const Vec3> marks,
                       std::span<const Vec3> aimed) {
  Bounds& box = boxes_.emplace_back();
  for (const Vec3& p : points) {
    box.add(view * p);
    floor_level = std::min(floor_level, dot(p, up));
  }
  for (const Vec3& p : marks) box.add(view * p);
  subject_size = std::max(subject_size, box.diagonal());
  if (!aimed.empty()) {
    is_aimed_ = true;
    Bounds focus;
    for (const Vec3& p : aimed) focus.add(view * p);
    box = focus.diagonal() > 0 ? focus : focus.grown(std::max(box.size().x, box.size().y) / 2);
  }
  centres_.push_back(box.centre());
}

void Camera::aim(bool film, bool floor) {
  const auto size_about_centres = [&] {
    Vec3 size;
    for (std::size_t f = 0; f < boxes_.size(); ++f) {
      for (int a = 0; a < 2; ++a) {
        size[a] = std::max(
            {size[a], 2 * (boxes_[f].high[a] - centres_[f][a]), 2 * (centres_[f][a] - boxes_[f].low[a])});
      }
    }
    return size;
  };
  Bounds all;
  for (const Bounds& box : boxes_) all.add(std::array{box.low, box.high});
  const Vec3 own = size_about_centres();
  // By default it stands still, unless the subject travels so far that it would be small.
  const bool travels = std::max(all.size().x, all.size().y) >= 1.4 * std::max(own.x, own.y);
  if (!options_.follow.value_or(is_aimed_ || travels)) {
    std::ranges::fill(centres_, all.centre());
  } else if (film && !is_aimed_) {
    centres_ = steadied(centres_, static_cast<std::size_t>(options_.fps / 3));
  }
  const Vec3 size = size_about_centres();
  const double longer = std::max({size.x, size.y, 1e-300});
  const auto side = [&](double extent) {
    const auto pixels =
        static_cast<int>(options_.tile_size * std::clamp(extent / longer + (floor ? 0.16 : 0.08), 0.5, 1.0));
    return film ? pixels + pixels % 2 : pixels;
  };
  width = side(size.x);
  height = side(size.y);
  scale_ = options_.zoom * (floor ? 0.85 : 0.9) * options_.tile_size * kOversampling / longer;
}

Vec3 Camera::middle() const {
  return 0.5 * kOversampling * Vec3{static_cast<double>(width), static_cast<double>(height), 0};
}

}  // namespace pliant::preview
