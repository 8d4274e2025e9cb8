#include "io/frame_spool.hpp"

#include <cstring>

#include "core/similarity.hpp"
#include "io/bytes.hpp"
#include "io/file_log.hpp"
#include "io/formats.hpp"

namespace pliant::io {

FrameSpool::FrameSpool(const Path& output, std::vector<Part> parts)
    : parts_(std::move(parts)), scratch_(output) {
  for (const Part& part : parts_) {
    offsets_.push_back(offsets_.back() + sizeof(Vec3) + 3 * sizeof(float) * part.count);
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
        for (int a = 0; a < 3; ++a) put(to_float32(p[a] - centre[a], scratch_.name()));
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
  const Vec3 centre{load<double>(bytes.data()), load<double>(&bytes[8]), load<double>(&bytes[16])};
  for (std::size_t v = 0; v < positions.size(); ++v) {
    const char* const at = &bytes[sizeof(Vec3) + 3 * sizeof(float) * v];
    positions[v] = centre + Vec3{load<float>(at), load<float>(at + 4), load<float>(at + 8)};
  }
}

}  // namespace pliant::io
