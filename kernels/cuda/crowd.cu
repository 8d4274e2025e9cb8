// Crowds on CUDA: one launch steps every agent, and one blends their clips. The agents stay on the device.

#include "cuda/channel.hpp"
#include "cuda/math.cuh"
#include "cuda/parcel.hpp"
#include "shared/agents.hpp"

namespace pliant::kernels::cuda {
namespace {

__global__ void __launch_bounds__(kBlock) start_agents(fast::CrowdView view, std::size_t count, Index state) {
  if (flat_thread() < count) view.start(flat_thread(), state);
}

__global__ void __launch_bounds__(kBlock)
    order_agents(fast::CrowdView view, CrowdOrders orders, DeviceSpan<Index> values) {
  const std::size_t i = flat_thread();
  if (i < values.size()) values[i] = view.order(orders, orders.first + i, values[i]);
}

__global__ void __launch_bounds__(kBlock) step_agents(fast::CrowdView view, std::size_t count, Tick now) {
  if (flat_thread() < count) view.step(flat_thread(), now);
}

/// A block for each agent, and a thread for each coordinate. `positions` starts at the first agent's.
template <class Number>
__global__ void __launch_bounds__(kBlock)
    blend_clips(fast::CrowdView view, std::size_t first, Tick now, Number* positions) {
  using Samples = std::array<fast::ClipSample, kMostFading + 1>;
  PLIANT_SHARED(Samples, samples);
  const Index layers = view.layer_count(first + blockIdx.x, now);
  if (threadIdx.x < layers) samples[threadIdx.x] = view.sample(first + blockIdx.x, threadIdx.x, now);
  __syncthreads();
  const auto count = static_cast<unsigned>(3 * view.vertex_count);
  const Vec3 centre = view.centre;
  for (unsigned i = threadIdx.x; i < count; i += kBlock) {
    float sum = 0;
    for (Index layer = 0; layer < layers; ++layer) {
      const auto [earlier, later, earlier_weight, later_weight] = samples[layer];
      sum = mul_add(later_weight, later[i], mul_add(earlier_weight, earlier[i], sum));
    }
    positions[std::size_t{blockIdx.x} * count + i] =
        static_cast<Number>(centre[static_cast<int>(i % 3)] + sum);
  }
}

class Engine final : public CrowdEngine {
 public:
  Engine(const Execution& execution, const CrowdTables& tables)
      : device_(execution.device), channel_(execution), tables_(tables) {}

  void start(std::size_t count, Index state) override {
    const DeviceScope scope(device_);
    agents_ = DeviceArray<Agent>(count);
    due_ = DeviceArray<Tick>(count);
    view_ = fast::view_of(
        tables_, [&](const auto& values) { return on_device_.add(values); }, agents_.span().data(),
        due_.span().data());
    on_device_.upload(stream_);
    stream_.clear(agents_.span());
    launch_flat(start_agents, count, stream_, view_, count, state);
  }

  void order(const CrowdOrders& orders, std::span<Index> values) override {
    const DeviceScope scope(device_);
    if (values_.device.size() < values.size()) values_ = Staged<Index>(values.size());
    values_.upload(values, stream_);
    launch_flat(order_agents, values.size(), stream_, view_, orders,
                values_.device.span().first(values.size()));
    std::copy_n(values_.download(values.size(), stream_).begin(), values.size(), values.begin());
  }

  void step(Tick now) override {
    const DeviceScope scope(device_);
    launch_flat(step_agents, agents_.size(), stream_, view_, agents_.size(), now);
  }

  Agent agent(std::size_t index) override {
    const DeviceScope scope(device_);
    stream_.wait();
    Agent found;
    download_bytes(&found, view_.agents + index, sizeof(found));
    return found;
  }

  void pose(Tick now, PointsOut positions, CudaStream producer) override {
    const DeviceScope scope(device_);
    channel_.fill(
        positions, producer, agents_.size(), [&](std::size_t agent) { return agent * tables_.vertex_count; },
        [&](std::size_t first, std::size_t end, PointsOut to) {
          to.visit([&]<class Number>(Coordinates<Number> numbers) {
            launch(blend_clips<Number>, static_cast<unsigned>(end - first), kBlock, 0, stream_, view_, first,
                   now, numbers.data);
          });
        });
  }

 private:
  int device_;
  Channel channel_;
  const Stream& stream_ = channel_.stream;
  const CrowdTables& tables_;
  Parcel on_device_;
  Staged<Index> values_;
  DeviceArray<Agent> agents_;
  DeviceArray<Tick> due_;
  fast::CrowdView view_{};
};

}  // namespace

std::unique_ptr<CrowdEngine> crowd_engine(const Execution& execution, const CrowdTables& tables) {
  const DeviceScope scope(execution.device);
  return std::make_unique<Engine>(execution, tables);
}

}  // namespace pliant::kernels::cuda
