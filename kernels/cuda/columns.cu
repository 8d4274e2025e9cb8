// A user's columns on a GPU. A thread is one column of one row, so a warp reads and writes whole lines.

#include <algorithm>

#include "../columns.hpp"
#include "cuda/conveyor.hpp"
#include "cuda/linear.cuh"

namespace pliant::kernels::cuda {
namespace {

constexpr std::size_t kMostLanes = 128;
/// A peak is found in this many runs of rows, and then among those.
constexpr std::size_t kPeakRuns = 256;

/// A caller's numbers, of either type.
template <class Void>
struct Numbers {
  BasicColumnView<Void> view;
  std::size_t first = 0;

  [[nodiscard]] __device__ double at(std::size_t row, std::size_t column) const {
    const std::size_t i = row * view.columns + first + column;
    return view.scalar == Scalar::kFloat ? static_cast<const float*>(view.data)[i]
                                         : static_cast<const double*>(view.data)[i];
  }
  __device__ void set(std::size_t row, std::size_t column, double value) const {
    const std::size_t i = row * view.columns + first + column;
    if (view.scalar == Scalar::kFloat) {
      static_cast<float*>(view.data)[i] = static_cast<float>(value);
    } else {
      static_cast<double*>(view.data)[i] = value;
    }
  }
};

/// Arrays of rows × `width`, of which the first `count` columns are in use. The others hold zeros.
struct Sheet {
  std::size_t rows;
  std::size_t width;
  std::size_t count;
};

__global__ void __launch_bounds__(kBlock)
    gather_columns(Numbers<const void> given, DeviceSpan<const Index> order, Sheet sheet,
                   DeviceSpan<double> b) {
  const std::size_t i = flat_thread();
  if (i < b.size()) {
    b[i] = i % sheet.width < sheet.count ? given.at(order[i / sheet.width], i % sheet.width) : 0;
  }
}

__global__ void __launch_bounds__(kBlock)
    scatter_columns(DeviceSpan<const double> x, DeviceSpan<const Index> order, Sheet sheet, double scale,
                    Numbers<void> result) {
  const std::size_t i = flat_thread();
  if (i < x.size() && i % sheet.width < sheet.count) {
    result.set(order[i / sheet.width], i % sheet.width, scale * x[i]);
  }
}

/// `peaks` has a row for each run.
__global__ void __launch_bounds__(kBlock)
    find_peaks(DeviceSpan<const double> values, DeviceSpan<double> peaks) {
  const std::size_t first = flat_thread();
  if (first >= peaks.size()) return;
  double peak = 0;
  for (std::size_t i = first; i < values.size(); i += peaks.size()) peak = higher(peak, values[i]);
  peaks[first] = peak;
}

__global__ void __launch_bounds__(kBlock)
    narrow_columns(DeviceSpan<const double> values, DeviceSpan<const double> peaks,
                   DeviceSpan<float> narrowed) {
  const std::size_t i = flat_thread();
  if (i < values.size()) narrowed[i] = static_cast<float>(values[i] / unit_of(peaks[i % peaks.size()]));
}

__global__ void __launch_bounds__(kBlock)
    add_columns(DeviceSpan<const float> solution, DeviceSpan<const double> peaks, DeviceSpan<double> added,
                DeviceSpan<double> x) {
  const std::size_t i = flat_thread();
  if (i < x.size()) x[i] += added[i] = unit_of(peaks[i % peaks.size()]) * solution[i];
}

struct WideMatrix {
  DeviceSpan<const Index> offsets;
  DeviceSpan<const Index> columns;
  DeviceSpan<const double> values;
};

__global__ void __launch_bounds__(kBlock)
    find_residuals(WideMatrix matrix, DeviceSpan<const double> b, DeviceSpan<const double> x,
                   std::size_t width, DeviceSpan<double> residual) {
  const std::size_t i = flat_thread();
  if (i >= b.size()) return;
  double sum = b[i];
  for (Index k = matrix.offsets[i / width], end = matrix.offsets[i / width + 1]; k < end; ++k) {
    sum -= matrix.values[k] * x[matrix.columns[k] * width + i % width];
  }
  residual[i] = sum;
}

/// A warp for each row.
__global__ void __launch_bounds__(kBlock)
    pair_entries(WideMatrix pattern, Numbers<const void> a, Numbers<const void> b, DeviceSpan<double> sums) {
  const std::size_t i = flat_thread() / kWarp;
  if (i + 1 >= pattern.offsets.size()) return;
  for (Index k = pattern.offsets[i], end = pattern.offsets[i + 1]; k < end; ++k) {
    const Index j = pattern.columns[k];
    double sum = 0;
    for (std::size_t c = threadIdx.x % kWarp; c < a.view.columns; c += kWarp) {
      sum += a.at(i, c) * b.at(j, c) + a.at(j, c) * b.at(i, c);
    }
    for (unsigned distance = kWarp / 2; distance > 0; distance /= 2) {
      sum += __shfl_down_sync(~0U, sum, distance);
    }
    if (threadIdx.x % kWarp == 0) sums[k] = sum;
  }
}

struct MatrixLayout {
  explicit MatrixLayout(const SparseMatrix& matrix)
      : offsets(matrix.offsets), columns(matrix.columns), values(matrix.values) {}

  [[nodiscard]] WideMatrix view() const { return {offsets.view(), columns.view(), values.view()}; }

  DeviceArray<Index> offsets;
  DeviceArray<Index> columns;
  DeviceArray<double> values;
};

struct Layout {
  const SystemTables& tables;
  MatrixLayout matrix;
  DeviceArray<Index> order;
  LinearLayout linear;
  cpu::Threads threads;
};

std::size_t bytes_of(Scalar scalar) { return scalar == Scalar::kFloat ? sizeof(float) : sizeof(double); }

class Worker final : public ColumnWorker {
 public:
  Worker(const Layout& layout, std::size_t capacity)
      : layout_(layout),
        sheet_{layout.order.size(), capacity, 0},
        frames_(Lanes::holding(capacity / 3), sheet_.rows, stream_),
        linear_(layout.linear, frames_),
        b_(sheet_.rows * capacity),
        x_(b_.size()),
        scratch_(b_.size()),
        runs_(kPeakRuns * capacity),
        peaks_(capacity),
        measured_(capacity) {}
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() override { stream_.drain(); }

  void load(const ColumnBlock& block, std::span<double> peaks) override {
    sheet_.count = block.count;
    Numbers<const void> given{block.b, block.first};
    if (block.b.place == Place::kDevice || block.x.place == Place::kDevice) stream_.follow(block.producer);
    if (block.b.place == Place::kDevice) {
      check_on_device(block.b.data);
    } else {
      const std::size_t bytes =
          for_each_row(block.b, block, [](const std::byte* user, std::byte* packed, std::size_t size) {
            std::copy_n(user, size, packed);
          });
      stream_.copy_bytes(scratch_.span().data(), packed_.span().data(), bytes, cudaMemcpyHostToDevice);
      given = {{scratch_.span().data(), block.b.scalar, Place::kDevice, sheet_.rows, block.count}};
    }
    each(gather_columns, given, layout_.order.view(), sheet_, b_.span());
    stream_.clear(x_.span());
    narrow(b_.view());
    std::ranges::copy(peaks_.download(block.count, stream_), peaks.begin());
  }

  LinearKernels& linear() override { return linear_; }

  void correct(std::span<double> changes) override {
    add_solution();
    measure(scratch_.view(), measured_);
    std::ranges::copy(measured_.download(changes.size(), stream_), changes.begin());
    measure(x_.view(), measured_);
    const std::span<const double> sizes = measured_.download(changes.size(), stream_);
    for (std::size_t c = 0; c < changes.size(); ++c) changes[c] /= unit_of(sizes[c]);
    each(find_residuals, layout_.matrix.view(), b_.view(), x_.view(), sheet_.width, scratch_.span());
    narrow(scratch_.view());
  }

  void store(const ColumnBlock& block) override {
    if (!block.refined) add_solution();
    const bool direct = block.x.place == Place::kDevice;
    if (direct) check_on_device(block.x.data);
    const Numbers<void> staged{
        {scratch_.span().data(), block.x.scalar, Place::kDevice, sheet_.rows, block.count}};
    each(scatter_columns, x_.view(), layout_.order.view(), sheet_, layout_.tables.scale,
         direct ? Numbers<void>{block.x, block.first} : staged);
    if (!direct) {
      stream_.copy_bytes(pinned(), scratch_.span().data(),
                         sheet_.rows * block.count * bytes_of(block.x.scalar), cudaMemcpyDeviceToHost);
    }
    stream_.wait();
    if (direct) return;
    for_each_row(block.x, block, [](std::byte* user, const std::byte* packed, std::size_t size) {
      std::copy_n(packed, size, user);
    });
  }

 private:
  template <class Kernel, class... Args>
  void each(Kernel kernel, const Args&... args) const {
    launch_flat(kernel, b_.size(), stream_, args...);
  }

  std::byte* pinned() {
    if (packed_.span().empty()) packed_ = PinnedArray<std::byte>(b_.size() * sizeof(double));
    return packed_.span().data();
  }

  /// Calls `copy` with the block's part of each of the caller's rows, and its place among the pinned ones.
  /// Returns their bytes.
  template <class Void, class Copy>
  std::size_t for_each_row(BasicColumnView<Void> view, const ColumnBlock& block, const Copy& copy) {
    using Byte = std::conditional_t<std::is_const_v<Void>, const std::byte, std::byte>;
    const std::size_t size = bytes_of(view.scalar);
    std::byte* const packed = pinned();
    layout_.threads.for_ranges(sheet_.rows, 4096, [&](std::size_t first, std::size_t end) {
      for (std::size_t i = first; i < end; ++i) {
        copy(static_cast<Byte*>(view.data) + (i * view.columns + block.first) * size,
             packed + i * block.count * size, block.count * size);
      }
    });
    return sheet_.rows * block.count * size;
  }

  void measure(DeviceSpan<const double> values, Staged<double>& peaks) {
    launch_flat(find_peaks, runs_.size(), stream_, values, runs_.span());
    launch_flat(find_peaks, sheet_.width, stream_, runs_.view(), peaks.device.span());
  }

  /// Fills `kResidual`, and starts its solve. The stream has been waited for since the last start.
  void narrow(DeviceSpan<const double> values) {
    measure(values, peaks_);
    each(narrow_columns, values, peaks_.device.view(), linear_.vector(kResidual));
    frames_.reset(frames_.lanes().count());
  }

  void add_solution() {
    each(add_columns, linear_.vector(layout_.tables.linear.solution()), peaks_.device.view(), scratch_.span(),
         x_.span());
  }

  const Layout& layout_;
  Sheet sheet_;
  Stream stream_;
  Frames frames_;
  Linear linear_;
  DeviceArray<double> b_;
  DeviceArray<double> x_;
  DeviceArray<double> scratch_;
  DeviceArray<double> runs_;
  /// Of what is being solved for.
  Staged<double> peaks_;
  Staged<double> measured_;
  PinnedArray<std::byte> packed_;
};

class Engine final : public ColumnEngine {
 public:
  Engine(const Execution& execution, const SystemTables& tables)
      : device_(execution.device),
        layout_{tables, MatrixLayout(tables.matrix), DeviceArray(tables.order),
                LinearLayout(tables.linear, execution.triangular_solve), cpu::Threads(execution.threads)} {}

  [[nodiscard]] std::vector<std::size_t> capacities() const override {
    std::vector<std::size_t> all;
    for (std::size_t lanes = 1; lanes <= kMostLanes; lanes *= 2) all.push_back(3 * lanes);
    return all;
  }

  [[nodiscard]] std::shared_ptr<void> enter_thread() const override {
    return std::make_shared<DeviceScope>(device_);
  }

  [[nodiscard]] std::unique_ptr<ColumnWorker> make_worker(std::size_t capacity) const override {
    return std::make_unique<Worker>(layout_, capacity);
  }

  void pair_rows(const SparseMatrix& pattern, ConstColumnView a, ConstColumnView b, std::span<double> sums,
                 CudaStream producer) const override {
    const DeviceScope scope(device_);
    const MatrixLayout entries(pattern);
    std::vector<DeviceArray<std::byte>> copies;
    Stream stream;
    Conveyor conveyor(stream, layout_.threads);
    if (a.place == Place::kDevice) stream.follow(producer);
    for (ConstColumnView* view : {&a, &b}) {
      if (view->place == Place::kDevice) {
        check_on_device(view->data);
        continue;
      }
      const DeviceSpan<std::byte> room =
          copies.emplace_back(view->rows * view->columns * bytes_of(view->scalar)).span();
      conveyor.upload<std::byte>({static_cast<const std::byte*>(view->data), room.size()}, room);
      view->data = room.data();
    }
    conveyor.fetch(sums, [&](double* room) {
      launch_flat(pair_entries, std::size_t{kWarp} * pattern.row_count(), stream, entries.view(),
                  Numbers<const void>{a}, Numbers<const void>{b},
                  DeviceSpan<double>::adopt(room, sums.size()));
    });
  }

 private:
  int device_;
  Layout layout_;
};

}  // namespace

std::unique_ptr<ColumnEngine> column_engine(const Execution& execution, const SystemTables& tables) {
  const DeviceScope scope(execution.device);
  return std::make_unique<Engine>(execution, tables);
}

}  // namespace pliant::kernels::cuda
