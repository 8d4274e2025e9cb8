// Creatures on CUDA: one launch steps every skeleton, and one deforms every part. The states stay on the
// device.

#include <algorithm>

#include "cuda/channel.hpp"
#include "cuda/math.cuh"
#include "cuda/parcel.hpp"
#include "shared/avoidance.hpp"

namespace pliant::kernels::cuda {
namespace {

#include "shared/creature_math.inl"

constexpr unsigned kCreatureThreads = 4 * kWarp;

__global__ void __launch_bounds__(kBlock) step_skeletons(fast::LakeView lake, std::size_t count, int steps) {
  if (flat_thread() < count) step_creature(lake, flat_thread(), steps);
}

__global__ void __launch_bounds__(kBlock)
    enter_grid(fast::LakeView lake, fast::Grid grid, std::size_t count) {
  const std::size_t m = flat_thread();
  if (m < count) {
    grid.bodies[m].next = atomicExch(&fast::place_body(lake, grid, m), static_cast<Index>(m + 1));
  }
}

__global__ void __launch_bounds__(kBlock)
    feel_crowd(fast::LakeView lake, fast::Grid grid, std::size_t count) {
  if (flat_thread() < count) fast::feel_neighbours(lake, grid, flat_thread());
}

/// A block for each creature, a warp for each of its spaces in turn, and a lane for each vertex. `positions`
/// starts at the first creature's.
__global__ void __launch_bounds__(kCreatureThreads)
    deform_parts(fast::LakeView lake, std::size_t first, double lead, PointsOut positions) {
  const Member member = lake.members[first + blockIdx.x];
  const Species species = lake.species[member.species];
  const RootState& root = lake.roots[first + blockIdx.x];
  const Vec3 head = root.position + lead * member.size * root.velocity;
  const std::size_t first_vertex = member.first_vertex - lake.members[first].first_vertex;
  for (Index s = threadIdx.x / kWarp; s < species.space_count; s += kCreatureThreads / kWarp) {
    const Space space = lake.spaces[species.first_space + s];
    const PartTable table = lake.parts[space.part];
    const PartPose part(lake, table, root.clock, member.part_motion);
    const PosedPlane near = pose_plane<float>(space.planes[0], lake.states + member.first_joint, lead);
    const PosedPlane far = pose_plane<float>(space.planes[1], lake.states + member.first_joint, lead);
    for (Index v = threadIdx.x % kWarp; v < table.count; v += kWarp) {
      const Point local = place_point(near, far, part, v, [](const float* from) { return *from; });
      positions.set(first_vertex + space.first_vertex + v, head + member.size * to_wide(local));
    }
  }
}

class Engine final : public CreatureEngine {
 public:
  Engine(const Execution& execution, Lake& lake)
      : device_(execution.device), channel_(execution), lake_(lake) {}

  void send_all() override {
    const DeviceScope scope(device_);
    stream_.wait();
    tables_.clear();
    roots_ = DeviceArray(lake_.roots);
    states_ = DeviceArray(lake_.states);
    view_ = {tables_.add(lake_.parts),
             tables_.add(lake_.part_points),
             tables_.add(lake_.species),
             tables_.add(lake_.joints),
             tables_.add(lake_.spaces),
             tables_.add(lake_.members),
             nullptr,
             nullptr,
             roots_.span().data(),
             states_.span().data()};
    tables_.upload(stream_);
    send_orders();
  }

  void send_orders() override {
    const DeviceScope scope(device_);
    stream_.wait();
    orders_.clear();
    view_.orders = orders_.add(lake_.orders);
    view_.path_points = orders_.add(lake_.path_points);
    orders_.upload(stream_);
  }

  void fetch_states() override {
    const DeviceScope scope(device_);
    stream_.wait();
    download_bytes(lake_.roots.data(), view_.roots, roots_.size() * sizeof(RootState));
    download_bytes(lake_.states.data(), view_.states, states_.size() * sizeof(JointState));
  }

  void step(int steps) override {
    const DeviceScope scope(device_);
    launch_flat(step_skeletons, lake_.members.size(), stream_, view_, lake_.members.size(), steps);
  }

  void look_around() override {
    const DeviceScope scope(device_);
    const std::size_t count = lake_.members.size();
    if (bodies_.size() != count) {
      stream_.wait();
      bodies_ = DeviceArray<fast::Body>(count);
      firsts_ = DeviceArray<Index>(fast::slots_for(count));
    }
    stream_.clear(firsts_.span());
    const fast::Grid grid{bodies_.span().data(), firsts_.span().data(), static_cast<Index>(firsts_.size()),
                          2 * lake_.reach};
    launch_flat(enter_grid, count, stream_, view_, grid, count);
    launch_flat(feel_crowd, count, stream_, view_, grid, count);
  }

  void deform(double lead, PointsOut positions, CudaStream producer) override {
    const DeviceScope scope(device_);
    const std::vector<Member>& members = lake_.members;
    channel_.fill(
        positions, producer, members.size(),
        [&](std::size_t m) { return m < members.size() ? members[m].first_vertex : lake_.vertex_count; },
        [&](std::size_t first, std::size_t end, PointsOut to) {
          launch(deform_parts, static_cast<unsigned>(end - first), kCreatureThreads, 0, stream_, view_, first,
                 lead, to);
        });
  }

 private:
  int device_;
  Channel channel_;
  const Stream& stream_ = channel_.stream;
  Lake& lake_;
  Parcel tables_;
  Parcel orders_;
  DeviceArray<RootState> roots_;
  DeviceArray<JointState> states_;
  DeviceArray<fast::Body> bodies_;
  DeviceArray<Index> firsts_;
  fast::LakeView view_{};
};

}  // namespace

std::unique_ptr<CreatureEngine> creature_engine(const Execution& execution, Lake& lake) {
  const DeviceScope scope(execution.device);
  return std::make_unique<Engine>(execution, lake);
}

}  // namespace pliant::kernels::cuda
