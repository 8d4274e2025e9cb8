// Contact on the CPU. Frames fill the SIMD lanes, and neighbours in time are alike, so a whole vector can
// pass over the parts that are far apart.

#include "cpu/contact.hpp"

#include <algorithm>
#include <atomic>

#include "cpu/targets.hpp"
#include "shared/surface_contact.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/contact.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pliant::kernels::cpu::HWY_NAMESPACE {
namespace contact_loops {

// clang-format off
#include "cpu/lanes.inl"
#include "cpu/tile_rows.inl"
#include "shared/row_math.inl"
#include "shared/contact_shapes.inl"
#include "shared/contact_aims.inl"
#include "shared/contact_round.inl"
// clang-format on

}  // namespace contact_loops

/// The round after the last takes no step.
void contact_round(const fast::ContactView& view, int round, bool is_smoothed, std::size_t frames,
                   float* tile, float* spare) {
  using namespace contact_loops;
  const fast::Round own(round, is_smoothed);
  for (std::size_t first = 0; first < frames; first += Frames::kCount) {
    const contact_loops::TileRows kept{tile + first};
    const contact_loops::TileRows scratch{spare + first};
    if (round == 0) aim_frame<Frames>(view, kept, scratch);
    pose_hinges<Frames>(view, own.copy, kept);
    measure_frame<Frames>(view, kept, scratch);
    if (round < contact::kRounds) {
      take_step<Frames>(view, own, kept, scratch);
    } else {
      find_unresolved<Frames>(view, kept, scratch);
    }
  }
}

}  // namespace pliant::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pliant::kernels::cpu {

HWY_EXPORT(contact_round);

void Contact::solve(std::size_t frames, const Fill& fill, const ContactCues& cues, const Threads& threads) {
  const std::size_t tiles = (frames + kTile - 1) / kTile;
  const std::size_t workers = std::min(threads.count(), tiles);
  const auto reserve = [](Buffer& buffer, std::size_t size) {
    if (buffer.size() < size) buffer = Buffer(size);
  };
  reserve(kept_, tiles * view_.kept_rows() * kTile);
  reserve(scratch_, workers * view_.scratch_rows() * kTile);
  const bool has_cues = view_.has_cues;
  const auto run = [&](int round, std::size_t tile, float* scratch) {
    const std::size_t first = tile * kTile;
    const std::size_t count = std::min(kTile, frames - first);
    const Index copy = fast::Round(round, has_cues).copy;
    if (round == 0) {
      fill(tile, scratch, kept(tile));
      const std::size_t size = has_cues ? view_.cue_size : 0;
      for (std::size_t i = 0; i < size * kTile; ++i) {
        scratch[view_.cues() * kTile + i] =
            cues.values[(first + std::min(i % kTile, count - 1)) * size + i / kTile];
      }
    } else if (copy != fast::Round(round - 1, has_cues).copy) {
      for (std::size_t f = first; f < first + count; ++f) smooth(f, copy, cues);
    }
    HWY_DYNAMIC_DISPATCH(contact_round)(view_, round, has_cues, count, kept(tile), scratch);
  };
  // Only smoothing needs the other tiles to have caught up.
  for (int first = 0, end = 0; first <= contact::kRounds; first = end) {
    end = has_cues && first < contact::kSmoothedRounds ? first + 1 : contact::kRounds + 1;
    std::atomic<std::size_t> next = 0;
    threads.for_each(workers, [&](std::size_t worker) {
      for (std::size_t tile = next++; tile < tiles; tile = next++) {
        for (int round = first; round < end; ++round) {
          run(round, tile, scratch_.data() + worker * view_.scratch_rows() * kTile);
        }
      }
    });
  }
}

void Contact::smooth(std::size_t frame, Index copy, const ContactCues& cues) {
  const auto corrections = [&](std::size_t f, Index which) {
    return kept(f / kTile) + view_.correction(which, 0) * kTile + f % kTile;
  };
  const std::size_t end = 3 * kTile * view_.hinge_count;
  float* const to = corrections(frame, copy);
  for (std::size_t i = 0; i < end; i += kTile) to[i] = 0;
  for (Index k = cues.starts[frame]; k < cues.starts[frame + 1]; ++k) {
    const auto [other, weight] = cues.neighbours[k];
    const float* const from = corrections(other, 1 - copy);
    for (std::size_t i = 0; i < end; i += kTile) to[i] += weight * from[i];
  }
}

Unresolved Contact::unresolved(std::size_t frame) {
  const float* const entries = kept(frame / kTile) + view_.unresolved() * kTile + frame % kTile;
  return {entries[0], entries[kTile], entries[2 * kTile]};
}

void SurfaceCorrector::apply(PointsIn poses, std::size_t source_size, std::size_t count, PointsOut frames) {
  constexpr std::size_t kTile = Contact::kTile;
  const fast::SurfaceView view = fast::view_of(surface_);
  const std::size_t size = surface_.riders.size();
  const Vec3* const solved = room(count, frames);
  const auto fill = [&](std::size_t tile, float* source, float* target) {
    const std::size_t own = std::min(kTile, count - tile * kTile);
    const auto place = [&](const fast::PointsView& points, std::size_t total, PointsIn all,
                           std::size_t vertices, double travel, float* rows) {
      for (std::size_t lane = 0; lane < own; ++lane) {
        const std::size_t f = tile * kTile + lane;
        const Vec3 origin = travel * view.origin(poses.from(f * source_size));
        all.from(f * vertices).visit([&, points](auto frame) {
          float* entry = rows + lane;
          for (Index p = 0; p < total; ++p, entry += 3 * kTile) {
            const Vec3 at = points(frame, p) - origin;
            entry[0] = static_cast<float>(at.x);
            entry[kTile] = static_cast<float>(at.y);
            entry[2 * kTile] = static_cast<float>(at.z);
          }
        });
      }
      for (float* row = rows; own < kTile && row < rows + 3 * total * kTile; row += kTile) {
        std::fill(row + own, row + kTile, row[own - 1]);
      }
    };
    place(view.source, surface_.tables.source_radii.size(), poses, source_size, 1, source);
    place(view.target, surface_.tables.target_radii.size(), {solved}, size, view.travel, target);
  };
  contact_.solve(count, fill, {}, alone_);
  for (std::size_t f = 0; f < count; ++f) {
    const Vec3 origin = view.origin(poses.from(f * source_size));
    for (std::size_t h = 0; h < moves_.size(); ++h) {
      moves_[h] = view.own_move(
          contact_.moves(f / kTile) + h * fast::ContactView::kMoveRows * kTile + f % kTile, kTile, origin);
    }
    frames.from(f * size).visit([&](auto points) {
      for (std::size_t v = 0; v < size; ++v) {
        points.set(v, fast::ridden(surface_.tables.hinges.data(), moves_.data(), view.riders[v],
                                   solved[f * size + v]));
      }
    });
  }
}

}  // namespace pliant::kernels::cpu
#endif
