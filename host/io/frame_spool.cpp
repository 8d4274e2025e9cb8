#include "io/frame_spool.hpp"

#include <cstring>

#include "core/similarity.hpp"
#include "files/bytes.hpp"
#include "files/file_log.hpp"
#include "formats/formats.hpp"

namespace pliant::io {
namespace {

template <class Number>
Vec3 point_at(const char* bytes) {
  return {load<Number>(bytes), load<Number>(bytes + sizeof(Number)),
          load<Number>(bytes + 2 * sizeof(Number))};
}

}  // namespace

FrameSpool::FrameSpool(const Path& output, std::vector<Part> parts, Scalar scalar)
    : parts_(std::move(parts)),
      width_(scalar == Scalar::kFloat ? sizeof(float) : sizeof(double)),
      scratch_(output) {
  for (const Part& part : parts_) {
    offsets_.push_back(offsets_.back() + sizeof(Vec3) + 3 * width_ * part.count);
  }
}

void FrameSpool::write(ConstFrameView frames) {
  std::vector<Vec3> widened;
  std::string bytes(offsets_.back(), '\0');
  for (std::size_t f = 0; f < frames.frames; ++f) {
    char* at = bytes.data();
    const auto put = [&](auto value) {
      at = static_cast<char*>(std::memcpy(at, &value, sizeof value)) + sizeof value;
    };
    for (const auto& [first, count] : parts_) {
      const std::span<const Vec3> points = doubles_of(frames.slice(f).run(first, count), 0, widened);
      const Vec3 centre = centroid(points);
      put(centre);
      for (const Vec3& p : points) {
        for (int a = 0; a < 3; ++a) {
          const float narrow = to_float32(p[a] - centre[a], scratch_.name());
          width_ == sizeof(float) ? put(narrow) : put(p[a] - centre[a]);
        }
      }
    }
    scratch_.write(bytes);
  }
}

void FrameSpool::finish() {
  const FileLogScope unlogged(nullptr);
  input_.emplace(scratch_.temporary());
}

void FrameSpool::read(std::size_t frame, std::size_t part, std::span<Vec3> positions) const {
  const std::string bytes =
      input_.value().read(frame * offsets_.back() + offsets_[part], offsets_[part + 1] - offsets_[part]);
  const Vec3 centre = point_at<double>(bytes.data());
  for (std::size_t v = 0; v < positions.size(); ++v) {
    const char* const at = &bytes[sizeof(Vec3) + 3 * width_ * v];
    positions[v] = centre + (width_ == sizeof(float) ? point_at<float>(at) : point_at<double>(at));
  }
}

}  // namespace pliant::io
