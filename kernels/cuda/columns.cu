// A user's columns on a GPU. A thread is one column of one row, so a warp reads and writes whole lines.

#include <algorithm>

#include "../columns.hpp"
#include "cuda/column_port.hpp"
#include "cuda/linear.cuh"

namespace pliant::kernels::cuda {
namespace {

constexpr std::size_t kMostLanes = 128;
/// A peak is found in this many runs of rows, and then among those.
constexpr std::size_t kPeakRuns = 256;

/// Arrays of rows × `width`, of which the first `count` columns are in use. The others hold zeros.
struct Sheet {
  std::size_t rows;
  std::size_t width;
  std::size_t count;
};

__global__ void __launch_bounds__(kBlock)
    gather_columns(NumbersIn given, DeviceSpan<const Index> order, Sheet sheet, DeviceSpan<double> b) {
  const std::size_t i = flat_thread();
  if (i < b.size()) {
    b[i] = i % sheet.width < sheet.count ? given.at(order[i / sheet.width], i % sheet.width) : 0;
  }
}

__global__ void __launch_bounds__(kBlock)
    scatter_columns(DeviceSpan<const double> x, DeviceSpan<const Index> order, Sheet sheet, double scale,
                    NumbersOut result) {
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

/// A team of 2^`shift` threads takes a row of one matrix, and shares out its columns.
__global__ void __launch_bounds__(kBlock)
    pair_entries(WideMatrix pattern, NumbersIn a, NumbersIn b, unsigned shift, NumbersOut result) {
  const std::size_t size = pattern.offsets.size() - 1;
  const std::size_t row = flat_thread() >> shift;
  if (row >= a.view.rows) return;
  const unsigned team = 1U << shift;
  const unsigned rank = threadIdx.x & (team - 1);
  const unsigned mask = ~0U >> (kWarp - team) << (threadIdx.x % kWarp - rank);
  const std::size_t i = row % size;
  for (Index k = pattern.offsets[i], end = pattern.offsets[i + 1]; k < end; ++k) {
    const std::size_t other = row - i + pattern.columns[k];
    double sum = 0;
    for (std::size_t c = rank; c < a.view.columns; c += team) {
      sum += a.at(row, c) * b.at(other, c) + a.at(other, c) * b.at(row, c);
    }
    for (unsigned distance = team / 2; distance > 0; distance /= 2) {
      sum += __shfl_xor_sync(mask, sum, distance);
    }
    if (rank == 0) result.set(row / size, k, -0.5 * sum);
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

class Worker final : public ColumnWorker {
 public:
  Worker(const Layout& layout, std::size_t capacity)
      : layout_(layout),
        sheet_{layout.order.size(), capacity, 0},
        port_(stream_, layout.threads),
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
    each(gather_columns, port_.bring(block.b, block.first, block.count, block.producer), layout_.order.view(),
         sheet_, b_.span());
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
    port_.deliver(block.x, block.first, block.count, block.producer, [&](const NumbersOut& result) {
      each(scatter_columns, x_.view(), layout_.order.view(), sheet_, layout_.tables.scale, result);
    });
  }

 private:
  template <class Kernel, class... Args>
  void each(Kernel kernel, const Args&... args) const {
    launch_flat(kernel, b_.size(), stream_, args...);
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
  ColumnPort port_;
  Frames frames_;
  Linear linear_;
  DeviceArray<double> b_;
  DeviceArray<double> x_;
  DeviceArray<double> scratch_;
  DeviceArray<double> runs_;
  /// Of what is being solved for.
  Staged<double> peaks_;
  Staged<double> measured_;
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

 private:
  int device_;
  Layout layout_;
};

}  // namespace

std::unique_ptr<ColumnEngine> column_engine(const Execution& execution, const SystemTables& tables) {
  const DeviceScope scope(execution.device);
  return std::make_unique<Engine>(execution, tables);
}

void value_gradient(const Execution& execution, const ValueGradient& work) {
  const DeviceScope scope(execution.device);
  const MatrixLayout pattern(work.pattern);
  const cpu::Threads threads(execution.threads);
  Stream stream;
  std::array<ColumnPort, 3> ports{{{stream, threads}, {stream, threads}, {stream, threads}}};
  const std::size_t columns = work.x.columns;
  const NumbersIn adjoint = ports[0].bring(work.adjoint, 0, columns, work.producer);
  const NumbersIn x = ports[1].bring(work.x, 0, columns, work.producer);
  const unsigned shift = Lanes::holding(std::bit_floor(std::clamp<std::size_t>(columns, 1, kWarp))).shift;
  ports[2].deliver(work.result, 0, work.result.columns, work.producer, [&](const NumbersOut& result) {
    launch_flat(pair_entries, work.x.rows << shift, stream, pattern.view(), adjoint, x, shift, result);
  });
}

}  // namespace pliant::kernels::cuda
