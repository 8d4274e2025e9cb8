// Direct solves and conjugate gradients on the device. CG's scalars never visit the host.

#include "cuda/linear.cuh"
#include "cuda/thrust.cuh"

namespace pliant::kernels::cuda {
namespace {

__global__ void __launch_bounds__(kBlock) multiply_rows(MatrixView matrix, DeviceSpan<const float> x,
                                                        DeviceSpan<float> y, bool accumulate, Lanes lanes) {
  const auto [row, frame] = slot_of(flat_thread(), lanes);
  if (row + 1 >= matrix.offsets.size()) return;
  const Rows out(y, lanes, frame);
  out.set(row, matrix.add_product(row, Rows(x, lanes, frame), accumulate ? out[row] : zero3<float>()));
}

struct InnerProduct {
  DeviceSpan<const float> a;
  DeviceSpan<const float> b;
  Lanes lanes;

  __device__ Partial operator()(std::size_t row, unsigned frame) const {
    return {dot(Rows(a, lanes, frame)[row], Rows(b, lanes, frame)[row]), 0};
  }
};

struct JudgeResidual {
  CgRule rule;

  __device__ void operator()(FrameState& state, unsigned /*frame*/, Partial total) const {
    judge_cg_residual(state, total.sum, rule);
  }
};

struct ChooseStep {
  __device__ void operator()(FrameState& state, unsigned /*frame*/, Partial total) const {
    choose_cg_step(state, total.sum);
  }
};

/// The vectors of CG, element by element.
struct CgArrays {
  DeviceSpan<float> residual;
  DeviceSpan<float> solution;
  DeviceSpan<const float> preconditioned;
  DeviceSpan<float> direction;
  DeviceSpan<const FrameState> frames;
  Lanes lanes;
};

struct Redirect {
  CgArrays cg;
  bool first;

  __device__ void operator()(std::size_t i) const {
    const FrameState& state = cg.frames[slot_of(i, cg.lanes).frame];
    if (first) {
      cg.solution[i] = 0;
      cg.direction[i] = cg.preconditioned[i];
    } else if (state.cg_active != 0) {
      cg.direction[i] = fmaf(state.beta, cg.direction[i], cg.preconditioned[i]);
    }
  }
};

struct Descend {
  CgArrays cg;

  __device__ void operator()(std::size_t i) const {
    const float alpha = cg.frames[slot_of(i, cg.lanes).frame].alpha;
    if (alpha == 0) return;
    cg.solution[i] = fmaf(alpha, cg.direction[i], cg.solution[i]);
    cg.residual[i] = fmaf(-alpha, cg.preconditioned[i], cg.residual[i]);
  }
};

CgArrays cg_arrays(Linear& linear, Frames& frames) {
  return {linear.vector(kResidual),  linear.vector(kSolution), linear.vector(kPreconditioned),
          linear.vector(kDirection), frames.states(),          frames.lanes()};
}

}  // namespace

void multiply(const DeviceMatrix& matrix, DeviceSpan<const float> x, DeviceSpan<float> y, bool accumulate,
              const Frames& frames) {
  launch_flat(multiply_rows, frames.lanes().times(matrix.row_count()), frames.stream(), matrix.view(), x, y,
              accumulate, frames.lanes());
}

LinearLayout::LinearLayout(const LinearTables& tables, TriangularSolve triangular_solve)
    : vector_rows(tables.vector_rows) {
  if (triangular_solve == TriangularSolve::kCusparse && tables.factor.size() > 0) {
    for (const SparseMatrix& triangle : cholesky_triangles(by_rows(tables.factor))) {
      triangles.emplace_back(triangle);
    }
  } else {
    factor.emplace(BlockFactor(by_rows(tables.factor)));
  }
  for (const SparseMatrix& matrix : tables.matrices) {
    if (triangular_solve == TriangularSolve::kCusparse) {
      cusparse_matrices.emplace_back(matrix);
    } else {
      matrices.emplace_back(fast::rounded(matrix));
    }
  }
}

Linear::Linear(const LinearLayout& layout, Frames& frames)
    : layout_(layout), frames_(frames), poll_(frames, &FrameState::cg_active) {
  for (const std::size_t rows : layout.vector_rows) {
    frames.stream().clear(vectors_.emplace_back(frames.lanes().times(3 * rows)).span());
  }
}

Cusparse& Linear::cusparse() {
  return cusparse_ ? *cusparse_ : cusparse_.emplace(frames_.stream(), frames_.lanes().times(3));
}

void Linear::substitute(Index index) {
  if (layout_.factor) {
    if (!levels_) {
      between_solves_ = DeviceArray<float>(frames_.lanes().times(3 * layout_.factor->scratch_rows()));
      levels_ = make_routine([this, index](Graph& graph) {
        layout_.factor->solve(vector(index), between_solves_.span(), frames_.lanes(), graph);
      });
    }
    return frames_.stream().queue(levels_);
  }
  frames_.stream().flush();
  if (!solves_[1]) {
    between_solves_ = DeviceArray<float>(vector(index).size());
    solves_[0] = cusparse().solve(layout_.triangles[0], true, vector(index), between_solves_.span());
    solves_[1] = cusparse().solve(layout_.triangles[1], false, between_solves_.span(), vector(index));
  }
  for (const auto& solve : solves_) solve->run();
}

void Linear::multiply(const Product& product) {
  if (layout_.cusparse_matrices.empty()) {
    return cuda::multiply(layout_.matrices[product.matrix], vector(product.x), vector(product.y),
                          product.accumulate, frames_);
  }
  frames_.stream().flush();
  std::unique_ptr<Cusparse::Operation>& operation = products_[product.matrix];
  if (!operation) {
    operation = cusparse().product(layout_.cusparse_matrices[product.matrix], vector(product.x),
                                   vector(product.y), product.accumulate);
  }
  operation->run();
}

void Linear::cg_redirect(const CgRule& rule) {
  if (rule.first) poll_.restart();
  const CgArrays cg = cg_arrays(*this, frames_);
  frames_.reduce(layout_.vector_rows[kSolution], InnerProduct{cg.residual, cg.preconditioned, cg.lanes},
                 JudgeResidual{rule});
  for_each_index(cg.solution.size(), frames_.stream(), Redirect{cg, rule.first});
}

void Linear::cg_descend() {
  const CgArrays cg = cg_arrays(*this, frames_);
  frames_.reduce(layout_.vector_rows[kSolution], InnerProduct{cg.direction, cg.preconditioned, cg.lanes},
                 ChooseStep{});
  for_each_index(cg.solution.size(), frames_.stream(), Descend{cg});
}

}  // namespace pliant::kernels::cuda
