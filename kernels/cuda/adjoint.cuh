#pragma once

// Warm starts and gradients on a GPU, in the stream and the lanes of a target's solve.

#include <array>
#include <vector>

#include "../adjoint.hpp"
#include "cuda/adjoint_kernels.cuh"
#include "cuda/conveyor.hpp"
#include "cuda/incidence.hpp"
#include "cuda/linear.cuh"

namespace pliant::kernels::cuda {

/// The result of `places_by_item`, on the device.
class DeviceIncidence {
 public:
  explicit DeviceIncidence(const SparseMatrix& by_item)
      : offsets_(by_item.offsets), places_(by_item.columns) {}

  [[nodiscard]] Incidence view() const { return {offsets_.view(), places_.view()}; }

 private:
  DeviceArray<Index> offsets_;
  DeviceArray<Index> places_;
};

/// A target's tables and the state of its solve, all of which outlive the adjoint's kernels.
struct SolveState {
  const TargetTables& tables;
  Elements elements;
  DeviceSpan<const fast::Face> faces;
  DeviceSpan<const fast::Carried> followers;
  DeviceSpan<const double> rest;
  /// How many of the lanes have a frame.
  const std::size_t& count;
  Frames& frames;
  LaggedPoll& poll;
  Conveyor& conveyor;
  DeviceSpan<float> u;
  DeviceSpan<float> previous;
  DeviceSpan<float> field;
  DeviceSpan<float> residual;
  DeviceSpan<float> forces;
};

class Adjoint final : public AdjointKernels {
 public:
  Adjoint(const AdjointTables& tables, const SolveState& solve)
      : solve_(solve),
        stream_(solve.frames.stream()),
        lanes_(solve.frames.lanes()),
        element_count_(solve.tables.elements.count()),
        sizes_(lanes_.count()) {
    for (const SparseMatrix& matrix : tables.matrices) matrices_.emplace_back(fast::rounded(matrix));
    for (const std::size_t count : tables.array_rows) {
      stream_.clear(arrays_.emplace_back(lanes_.times(3 * count)).span());
    }
  }
  Adjoint(const Adjoint&) = delete;
  Adjoint& operator=(const Adjoint&) = delete;
  ~Adjoint() override { stream_.drain(); }

  void load(PointsIn points, std::size_t frames, const Mat3& turn, bool positions) override {
    const std::size_t vertices = solve_.tables.rest.size();
    if (points.on_device) {
      check_on_device(points.address());
    } else {
      const DeviceSpan<std::byte> room = staging(points.bytes(frames * vertices));
      solve_.conveyor.upload<std::byte>({points.address(), room.size()}, room);
      points = points.like(room.data());
    }
    launch(load_rows, tile_grid(vertices, lanes_.count()), dim3(kWarp, kTileRows), 0, stream_,
           CallerFrames<PointsIn>{points, frames, vertices, turn},
           positions ? solve_.rest : DeviceSpan<const double>(), solve_.count, rows(kLoaded), lanes_);
  }

  void store(Index array, std::size_t count, const Mat3& turn, PointsOut points) override {
    if (points.on_device) check_on_device(points.address());
    const DeviceSpan<std::byte> room = staging(points.on_device ? 0 : points.bytes(solve_.count * count));
    launch(store_rows, tile_grid(count, solve_.count), dim3(kWarp, kTileRows), 0, stream_, rows(array),
           CallerFrames<PointsOut>{points.on_device ? points : points.like(room.data()), solve_.count, count,
                                   turn},
           solve_.frames.states(), lanes_);
    if (!points.on_device) solve_.conveyor.download<std::byte>(room, {points.address(), room.size()});
  }

  void sum_frames(Index array, Index other, std::span<Vec3> sums) override {
    std::vector<float> found(3 * sums.size());
    solve_.conveyor.fetch<float>(found, [&](float* room) {
      launch_flat(sum_lanes, kWarp * found.size(), stream_, rows(array),
                  other == kNoIndex ? DeviceSpan<float>() : rows(other), solve_.count,
                  DeviceSpan<float>::adopt(room, found.size()), lanes_);
    });
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += Coordinates<float>{found.data()}[i];
  }

  void multiply(const Product& product) override {
    cuda::multiply(matrices_[product.matrix], rows(product.x), rows(product.y), product.accumulate,
                   solve_.frames);
  }

  void keep(int passes) override {
    passes_ = static_cast<std::size_t>(passes);
    revive();
    // A linear solve has no rotations, but the gradient by its rigidity does.
    if (!is_solid() && (solve_.tables.rigid || arrays_[kWeightSeeds].size() > 0)) keep_rotations();
    stream_.copy_bytes(rows(kSolved).data(), solve_.u.data(), solve_.u.size() * sizeof(float),
                       cudaMemcpyDeviceToDevice);
    stream_.clear(solve_.u);
    if (!corners_) corners_.emplace(corners_by_node(solve_.tables.elements, solve_.tables.node_count));
  }

  void pull_followers() override {
    each(solve_.followers.size(), pull_carried, solve_.followers, solve_.tables.node_count, rows(kSolved),
         rows(kRowSeeds), rows(kFollowerPulls), lanes_);
  }

  void begin() override {
    solve_.frames.reduce(solve_.tables.free_count, LargestEntry{rows(kNodeSeeds), lanes_},
                         StoreSize{sizes_.span()});
    scale(kNodeSeeds, true);
    stream_.clear(solve_.previous);
  }

  void pull(bool weights) override {
    const bool turns = !is_solid() && (solve_.tables.rigid || weights);
    const Tape tape{rows(kSolved), turns ? tape_[0].view() : DeviceSpan<const float4>(), fitted_seeds_.span(),
                    weights ? rows(kWeightSeeds) : DeviceSpan<float>()};
    Offers taken{offers_ ? offers_->view() : Incidence{}, {}};
    for (std::size_t pass = turns ? passes_ : 0; pass > 0; --pass) {
      each(element_count_, pull_blends, solve_.elements, tape, tape_[pass - 1].view(), taken,
           offered_[pass % 2].span());
      taken.seeds = offered_[pass % 2].view();
    }
    is_solid() ? each(element_count_, pull_solids, solve_.elements, tape, solve_.forces)
               : each(element_count_, pull_elements, solve_.elements, tape, taken, solve_.forces);
    each(solve_.tables.node_count, gather_forces, solve_.elements, corners_.value().view(), solve_.forces,
         rows(kNodeSeeds), solve_.residual);
  }

  void end() override {
    scale(kNodeSeeds, false);
    scale(kU, false);
    revive();
  }

  void pull_normals() override {
    const std::size_t first = solve_.field.size() / lanes_.times(3) - solve_.faces.size();
    each(solve_.faces.size(), pull_faces, solve_.faces, first, solve_.field, rows(kFieldSeeds),
         rows(kFacePulls), lanes_);
  }

 private:
  [[nodiscard]] bool is_solid() const { return solve_.tables.elements.is_solid(); }

  DeviceSpan<float> rows(Index array) {
    return array == kU        ? solve_.u
           : array == kField  ? solve_.field
           : array == kForces ? solve_.residual
                              : arrays_[array].span();
  }

  template <class Kernel, class... Args>
  void each(std::size_t items, Kernel kernel, const Args&... args) const {
    launch_flat(kernel, lanes_.times(items), stream_, args...);
  }

  DeviceSpan<std::byte> staging(std::size_t bytes) {
    if (staged_.size() < bytes) {
      stream_.wait();
      staged_ = {};
      staged_ = DeviceArray<std::byte>(bytes);
    }
    return staged_.span().first(bytes);
  }

  void scale(Index array, bool divide) {
    launch_flat(scale_frames, rows(array).size(), stream_, rows(array), sizes_.view(), divide, lanes_);
  }

  /// The states have been read just before, so their pinned copy is free.
  void revive() {
    solve_.frames.reset(solve_.count);
    solve_.poll.restart();
  }

  void keep_rotations() {
    while (tape_.size() < std::max<std::size_t>(passes_, 1)) tape_.emplace_back(lanes_.times(element_count_));
    if (passes_ > 0 && !offers_) {
      const kernels::Elements& elements = solve_.tables.elements;
      offers_.emplace(places_by_item(elements, element_count_,
                                     [&](std::size_t e) { return elements.joints[e].neighbours; }));
      fitted_seeds_ = DeviceArray<float4>(lanes_.times(element_count_));
      for (DeviceArray<float4>& seeds : offered_) {
        seeds = DeviceArray<float4>(lanes_.times(3 * element_count_));
      }
    }
    each(element_count_, fit_elements, solve_.elements, tape_[0].span());
    for (std::size_t pass = 1; pass < passes_; ++pass) {
      each(element_count_, relax_elements, solve_.elements,
           Pass{tape_[0].view(), tape_[pass - 1].view(), tape_[pass].span()});
    }
  }

  SolveState solve_;
  const Stream& stream_;
  Lanes lanes_;
  std::size_t element_count_;
  std::vector<DeviceMatrix> matrices_;
  std::vector<DeviceArray<float>> arrays_;
  DeviceArray<std::byte> staged_;
  DeviceArray<float> sizes_;
  std::size_t passes_ = 0;
  /// The fitted rotations, and the results of each pass but the last.
  std::vector<DeviceArray<float4>> tape_;
  DeviceArray<float4> fitted_seeds_;
  std::array<DeviceArray<float4>, 2> offered_;
  std::optional<DeviceIncidence> corners_;
  std::optional<DeviceIncidence> offers_;
};

}  // namespace pliant::kernels::cuda
