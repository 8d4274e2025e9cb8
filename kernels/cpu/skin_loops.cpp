// Frames fill the lanes, but for the choice of weights, where vertices do.

#include "cpu/skin_loops.hpp"

#include <algorithm>
#include <array>

#include "cpu/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/skin_loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pliant::kernels::cpu::HWY_NAMESPACE {

#include "cpu/lanes.inl"

using Tag = hn::CappedTag<float, kTileFrames>;
using Wide = Lanes<Tag>;

template <class R>
PLIANT_LANE R load(const float* from) {
  return R::load(from);
}

PLIANT_LANE void store(Wide value, float* to) { value.store(to); }

#include "shared/skin_math.inl"

void sum_all_frames(const fast::PoseBatch& batch, std::size_t run) {
  for (std::size_t f = 0; f < batch.stride; f += Wide::kCount) sum_run<Wide>(batch, run, f);
}

void measure_all_frames(const fast::MissBatch& batch, std::size_t run) {
  for (std::size_t f = 0; f < batch.stride; f += Wide::kCount) measure_run<Wide>(batch, run, f);
}

void sweep_tile(const fast::PoseBatch& batch, std::span<const Index> order, int sweeps, std::size_t frame) {
  for (std::size_t f = frame; f < frame + kTileFrames; f += Wide::kCount) {
    for (const Index b : order) join_runs<Wide>(batch, b, f);
    for (int sweep = 0; sweep < sweeps; ++sweep) {
      for (const Index b : order) place_bone<Wide>(batch, b, f);
    }
  }
}

/// A number for each vertex of a group.
using Column = std::array<float, Wide::kCount>;

template <std::size_t kSize>
PLIANT_LANE std::array<Wide, kSize> lanes_of(const std::array<Column, kSize>& columns) {
  std::array<Wide, kSize> values;  // NOLINT(*-member-init)
  for (std::size_t k = 0; k < kSize; ++k) values[k] = Wide::load(columns[k].data());
  return values;
}

void weigh_vertices(std::span<WeightTask> tasks, const float* points, const float* poses, std::size_t frames,
                    std::size_t stride, float smoothing) {
  std::array<Column, fast::kProducts> form{};
  Candidates<Column> weights{};
  Candidates<Column> prior{};
  Column counts{};
  weights[0].fill(1);
  for (std::size_t first = 0; first < tasks.size(); first += Wide::kCount) {
    const std::span group = tasks.subspan(first, std::min(Wide::kCount, tasks.size() - first));
    for (std::size_t v = 0; v < group.size(); ++v) {
      Products<Wide> products;  // NOLINT(*-member-init)
      for (Wide& product : products) product = Wide(0.0F);
      for (std::size_t f = 0; f < frames; f += Wide::kCount) {
        add_misses(group[v], points + 3 * stride * (first + v) + f, poses + f, stride, products);
      }
      for (std::size_t k = 0; k < fast::kProducts; ++k) {
        form[k][v] = hn::GetLane(hn::SumOfLanes(Tag(), products[k].raw));
      }
      for (std::size_t k = 0; k < kCandidates; ++k) {
        weights[k][v] = group[v].weights[k];
        prior[k][v] = group[v].prior[k];
      }
      counts[v] = static_cast<float>(group[v].count);
    }
    Candidates<Wide> chosen = lanes_of(weights);
    const Column misfits = to_array(
        choose_weights(lanes_of(form), Wide(smoothing), Wide::load(counts.data()), lanes_of(prior), chosen));
    for (std::size_t k = 0; k < kCandidates; ++k) {
      const Column column = to_array(chosen[k]);
      for (std::size_t v = 0; v < group.size(); ++v) group[v].weights[k] = column[v];
    }
    for (std::size_t v = 0; v < group.size(); ++v) group[v].misfit = misfits[v];
  }
}

}  // namespace pliant::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pliant::kernels::cpu {

HWY_EXPORT(sum_all_frames);
HWY_EXPORT(measure_all_frames);
HWY_EXPORT(sweep_tile);
HWY_EXPORT(weigh_vertices);

void sum_pulls(const fast::PoseBatch& batch, std::size_t run) {
  HWY_DYNAMIC_DISPATCH(sum_all_frames)(batch, run);
}

void measure_misses(const fast::MissBatch& batch, std::size_t run) {
  HWY_DYNAMIC_DISPATCH(measure_all_frames)(batch, run);
}

void place_bones(const fast::PoseBatch& batch, std::span<const Index> order, int sweeps, std::size_t frame) {
  HWY_DYNAMIC_DISPATCH(sweep_tile)(batch, order, sweeps, frame);
}

void share_weights(std::span<WeightTask> tasks, const float* points, const float* poses, std::size_t frames,
                   std::size_t stride, float smoothing) {
  HWY_DYNAMIC_DISPATCH(weigh_vertices)(tasks, points, poses, frames, stride, smoothing);
}

}  // namespace pliant::kernels::cpu
#endif
