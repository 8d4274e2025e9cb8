#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "../linear.hpp"
#include "cpu/buffer.hpp"
#include "cpu/single.hpp"
#include "cpu/stack.hpp"

namespace pliant::kernels::cpu {

struct LinearLayout {
  explicit LinearLayout(const LinearTables& tables) : factor(tables.factor), vector_rows(tables.vector_rows) {
    for (const SparseMatrix& matrix : tables.matrices) matrices.push_back(fast::rounded(matrix));
  }

  const Factor& factor;
  std::vector<fast::Matrix> matrices;
  std::vector<Index> vector_rows;
};

class Linear final : public LinearKernels {
 public:
  Linear(const LinearLayout& layout, const Simd& simd, std::span<fast::FrameState> frames)
      : layout_(layout), simd_(simd), frames_(frames) {
    for (const std::size_t rows : layout.vector_rows) vectors_.emplace_back(rows * simd.row_floats());
    if (&simd == single_simd()) schedule_.emplace(layout.factor);
  }

  /// From now on each lane has a matrix of its own.
  void refactor(const StackTables& tables, ConstColumnView inputs) {
    if (!stack_) stack_.emplace(tables);
    stack_->factor(inputs);
  }

  void substitute(Index index) override {
    if (stack_) return stack_->substitute(vector(index), simd_.lanes());
    schedule_ ? single_frame_substitute(layout_.factor, *schedule_, vector(index))
              : simd_.substitute(layout_.factor, vector(index));
  }
  void multiply(const Product& product) override {
    simd_.multiply(layout_.matrices[product.matrix], vector(product.x), product.accumulate,
                   vector(product.y));
  }
  void cg_redirect(const CgRule& rule) override { simd_.cg_redirect(cg_vectors(), rule, frames_.data()); }
  void cg_descend() override { simd_.cg_descend(cg_vectors(), frames_.data()); }
  bool cg_may_continue() override {
    return std::any_of(frames_.begin(), frames_.end(),
                       [](const fast::FrameState& f) { return f.cg_active != 0; });
  }

  float* vector(Index index) { return vectors_[index].data(); }

 private:
  CgVectors cg_vectors() {
    return {layout_.vector_rows[kSolution], vector(kResidual), vector(kSolution), vector(kPreconditioned),
            vector(kDirection)};
  }

  const LinearLayout& layout_;
  const Simd& simd_;
  std::span<fast::FrameState> frames_;
  std::vector<Buffer> vectors_;
  std::optional<Stack> stack_;
  /// For a single frame.
  std::optional<FactorSchedule> schedule_;
};

}  // namespace pliant::kernels::cpu
