#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "../linear.hpp"
#include "cuda/cusparse.hpp"
#include "cuda/frames.cuh"
#include "cuda/substitution.cuh"

namespace pliant::kernels::cuda {

/// A system's tables on the device: each either for Pliant's kernel or for cuSPARSE's.
struct LinearLayout {
  LinearLayout(const LinearTables& tables, TriangularSolve triangular_solve);

  std::vector<Index> vector_rows;
  std::optional<DeviceFactor> factor;
  std::vector<DeviceMatrix> matrices;
  std::vector<CsrMatrix> triangles;
  std::vector<CsrMatrix> cusparse_matrices;
};

/// y = matrix · x, or y += matrix · x, in all the lanes.
void multiply(const DeviceMatrix& matrix, DeviceSpan<const float> x, DeviceSpan<float> y, bool accumulate,
              const Frames& frames);

class Linear final : public LinearKernels {
 public:
  Linear(const LinearLayout& layout, Frames& frames);

  void substitute(Index index) override;
  void multiply(const Product& product) override;
  void cg_redirect(const CgRule& rule) override;
  void cg_descend() override;
  bool cg_may_continue() override { return poll_.may_be_set(); }

  /// In place of the layout's factor.
  void substitute_by(Routine solve) { levels_ = std::move(solve); }
  DeviceSpan<float> vector(Index index) { return vectors_[index].span(); }

 private:
  Cusparse& cusparse();

  const LinearLayout& layout_;
  Frames& frames_;
  LaggedPoll poll_;
  std::vector<DeviceArray<float>> vectors_;
  DeviceArray<float> between_solves_;
  /// Calls are set up on first use. The factor and each matrix always have the same operands.
  Routine levels_;
  std::optional<Cusparse> cusparse_;
  std::array<std::unique_ptr<Cusparse::Operation>, 2> solves_;
  std::map<Index, std::unique_ptr<Cusparse::Operation>> products_;
};

}  // namespace pliant::kernels::cuda
