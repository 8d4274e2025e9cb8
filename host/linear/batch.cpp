// Many matrices of one pattern.

#include <algorithm>
#include <bit>

#include "core/fail.hpp"
#include "cpu/buffer.hpp"
#include "cpu/stack.hpp"
#include "device/backend.hpp"
#include "interrupt.hpp"
#include "linear/plan.hpp"
#include "memory.hpp"

namespace pliant {

struct linear::Batch {
  std::shared_ptr<const Plan> plan;
  /// Where the caller's were.
  ConstColumnView values;
  int device = 0;
  std::shared_ptr<void> memory{};

  [[nodiscard]] Workload workload(double columns) const {
    const auto count = static_cast<double>(values.rows);
    double operations = 0;
    for (const kernels::FactorPanel& panel : plan->exact().factor.panels) {
      operations += static_cast<double>(panel.value_count()) * panel.row_count;
    }
    const auto factor_bytes = static_cast<double>(sizeof(double) * plan->exact().factor.values.size());
    // A matrix counts as a frame.
    Workload work = plan->workload(1);
    work.frames = count;
    work.operations = 2 * (operations + columns * work.operations / 3);
    work.bytes = factor_bytes * (2 + columns);
    work.bus_bytes = columns * work.bus_bytes / 3 + static_cast<double>(sizeof(double) * values.columns);
    work.threads = std::ceil(count / 4);
    work.device_bytes += factor_bytes;
    return work;
  }

  /// Throws what making a system of that matrix would.
  void check(std::size_t matrix) const {
    ConstColumnView own = kernels::some_rows(values, matrix, 1);
    std::vector<std::byte> bytes(own.columns * kernels::bytes_of(own.scalar));
    if (own.place == Place::kDevice) {
      kernels::cuda::copy(own.data, bytes.data(), bytes.size(), Place::kHost, device, nullptr);
      own.data = bytes.data();
    }
    std::vector<double> wide(own.columns);
    kernels::visit(own, [&](const auto* numbers) { std::copy_n(numbers, wide.size(), wide.begin()); });
    blaming(fmt::format("matrix {}", matrix),
            [&] { Plan(plan->pattern, wide, Solver::kCholesky, plan->order()); });
  }
};

LinearBatch::LinearBatch(const LinearSystem& system, ConstColumnView values, int device, CudaStream stream) {
  if (system.solver() != Solver::kCholesky) {
    fail("a batch of matrices needs Cholesky, and this system has CG");
  }
  linear::check_view("the values", values, values.rows, system.entries());
  linear::Batch batch{system.plan_, values, device};
  const std::size_t bytes = values.rows * values.columns * kernels::bytes_of(values.scalar);
  if (values.place == Place::kDevice) {
    batch.memory = kernels::cuda::duplicate(values.data, bytes, device, stream);
  } else {
    batch.memory = {kernels::cpu::allocate(bytes), std::free};
    std::copy_n(static_cast<const std::byte*>(values.data), bytes,
                static_cast<std::byte*>(batch.memory.get()));
  }
  batch.values.data = batch.memory.get();
  batch_ = std::make_shared<const linear::Batch>(std::move(batch));
}

std::size_t LinearBatch::count() const { return batch_->values.rows; }
Workload LinearBatch::workload(std::size_t columns) const {
  return batch_->workload(static_cast<double>(columns));
}

class LinearBatchWorkspace::State {
 public:
  State(std::shared_ptr<const linear::Batch> batch, const Execution& execution)
      : batch_(std::move(batch)), device_(execution, batch_->workload(3)) {
    serve(batch_->values.place);
  }

  [[nodiscard]] const Execution& execution() const { return device_.execution(); }

  void solve(ConstColumnView b, ColumnView x, CudaStream stream) {
    linear::check_view("b", b, count() * size(), b.columns);
    linear::check_view("x", x, count() * size(), b.columns);
    serve(b.place);
    serve(x.place);
    if (b.columns == 0) return;
    const std::size_t most = capacity();
    is_first_ = false;
    for (std::size_t first = 0; first < count(); first += most) {
      check_interrupt();
      const std::size_t matrices = std::min(most, count() - first);
      factor(first, matrices);
      const auto own = [&](auto view) { return kernels::some_rows(view, first * size(), matrices * size()); };
      if (const auto bad = stack_->solve(own(b), own(x), stream)) {
        fail("matrix {}: column {} of b has a NaN or an infinity", first + *bad / b.columns,
             *bad % b.columns);
      }
    }
  }

  void value_gradient(ConstColumnView adjoint, ConstColumnView x, ColumnView gradient, CudaStream stream) {
    linear::check_view("x", x, count() * size(), x.columns);
    linear::check_view("the adjoint", adjoint, count() * size(), x.columns);
    linear::check_view("the gradient", gradient, count(), batch_->values.columns);
    for (const Place place : {adjoint.place, x.place, gradient.place}) serve(place);
    if (count() > 0) device_.value_gradient({batch_->plan->pattern, adjoint, x, gradient, stream});
  }

 private:
  [[nodiscard]] std::size_t count() const { return batch_->values.rows; }
  [[nodiscard]] std::size_t size() const { return batch_->plan->order().size(); }

  /// The matrices that are factored at a time. A GPU's lanes are a power of two.
  [[nodiscard]] std::size_t capacity() const {
    const std::size_t bytes = sizeof(double) * (batch_->plan->exact().factor.values.size() + 4 * size());
    const std::size_t affordable = std::bit_floor(std::max<std::size_t>(device_.memory() / bytes, 1));
    // Fresh memory costs a CPU about what factoring does, so it is taken only once it is known to be of use.
    const bool streams = device_.backend() == Backend::kCpu && (is_first_ || affordable < count());
    return std::min(
        {count(), affordable, streams ? kernels::cpu::group_size() * device_.concurrency() : count()});
  }

  void serve(Place place) {
    if (!device_.must_move_for(place)) return;
    stack_.reset();
    held_.reset();
    device_ = Device(device_.on_cuda());
  }

  void factor(std::size_t first, std::size_t matrices) {
    if (held_ == std::pair(first, matrices)) return;
    held_.reset();
    if (!stack_) stack_ = device_.factor_stack(batch_->plan->stack(), capacity());
    const std::vector<char> doubts =
        stack_->factor(kernels::some_rows(batch_->values, first, matrices), nullptr);
    for (std::size_t m = 0; m < matrices; ++m) {
      if (doubts[m] != 0) batch_->check(first + m);
    }
    held_ = {first, matrices};
  }

  std::shared_ptr<const linear::Batch> batch_;
  Device device_;
  std::unique_ptr<kernels::FactorStack> stack_;
  /// The first of the matrices that are factored, and their number.
  std::optional<std::pair<std::size_t, std::size_t>> held_;
  bool is_first_ = true;
};

LinearBatchWorkspace::LinearBatchWorkspace(const LinearBatch& batch, const Execution& execution)
    : state_(std::make_unique<State>(batch.batch_, execution)) {}
LinearBatchWorkspace::LinearBatchWorkspace(LinearBatchWorkspace&&) noexcept = default;
LinearBatchWorkspace& LinearBatchWorkspace::operator=(LinearBatchWorkspace&&) noexcept = default;
LinearBatchWorkspace::~LinearBatchWorkspace() = default;

const Execution& LinearBatchWorkspace::execution() const { return state_->execution(); }

void LinearBatchWorkspace::solve(ConstColumnView b, ColumnView x, CudaStream stream) {
  state_->solve(b, x, stream);
}

void LinearBatchWorkspace::value_gradient(ConstColumnView adjoint, ConstColumnView x, ColumnView gradient,
                                          CudaStream stream) {
  state_->value_gradient(adjoint, x, gradient, stream);
}

}  // namespace pliant
