#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "cpu/buffer.hpp"
#include "cpu/threads.hpp"
#include "points.hpp"
#include "shared/contact_rows.hpp"

namespace pliant::kernels::cpu {

/// Contact for a batch of frames. They lie in *tiles*, whose rows have an entry for each of `kTile` frames.
class Contact {
 public:
  static constexpr std::size_t kTile = 16;

  /// It refers to the tables.
  explicit Contact(const ContactTables& tables) : view_(fast::view_of(tables)) {}

  /// Places one tile's points. Entries beyond the last frame have to repeat it.
  using Fill = std::function<void(std::size_t tile, float* source, float* target)>;
  void solve(std::size_t frames, const Fill& fill, const ContactCues& cues, const Threads& threads);
  /// A tile's rows of the moves, and after them those of what is unresolved.
  [[nodiscard]] float* moves(std::size_t tile) { return kept(tile) + view_.move(0) * kTile; }
  [[nodiscard]] Unresolved unresolved(std::size_t frame);

 private:
  [[nodiscard]] float* kept(std::size_t tile) { return kept_.data() + tile * view_.kept_rows() * kTile; }
  void smooth(std::size_t frame, Index copy, const ContactCues& cues);

  fast::ContactView view_;
  Buffer kept_;
  Buffer scratch_;
};

/// Corrects solved frames. They come as doubles, so that floats in the result are those that doubles round
/// to.
class SurfaceCorrector {
 public:
  explicit SurfaceCorrector(const SurfaceContact& surface)
      : surface_(surface), contact_(surface.tables), moves_(surface.tables.hinges.size()) {}

  /// Where so many frames are to be solved into, on their way to `result`.
  [[nodiscard]] Vec3* room(std::size_t count, PointsOut result) {
    if (result.wide == nullptr) solved_.resize(count * surface_.riders.size());
    return result.wide != nullptr ? result.wide : solved_.data();
  }
  void apply(PointsIn poses, std::size_t source_size, std::size_t count, PointsOut frames);
  [[nodiscard]] Unresolved unresolved(std::size_t frame) { return contact_.unresolved(frame); }

 private:
  const SurfaceContact& surface_;
  Contact contact_;
  std::vector<Affine> moves_;
  std::vector<Vec3> solved_;
  Threads alone_{1};
};

}  // namespace pliant::kernels::cpu
