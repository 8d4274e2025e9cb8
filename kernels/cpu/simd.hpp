#pragma once

#include <cstddef>
#include <span>

#include "factor.hpp"
#include "points.hpp"
#include "shared/float_tables.hpp"
#include "shared/frame_state.hpp"

// The CPU's hot loops, compiled for each instruction set and chosen at run time.
//
// A frame is a SIMD lane. Vectors are rows × 3 × lanes floats, and rotations are elements × 4 × lanes.

namespace pliant::kernels::cpu {

inline constexpr std::size_t kMaxLanes = 16;

/// The current rotations: `previous` as they are, or relaxed once more if `fitted` is set. Leaving the last
/// pass to the reader saves writing its result. Both are null in a linear problem.
struct RotationView {
  const float* previous = nullptr;
  const float* fitted = nullptr;
  /// The weights that blend them and pull towards them, if each frame has its own; see `fast::paint`.
  const float* painted = nullptr;
};

/// CG's vectors, of `rows` rows.
struct CgVectors {
  Index rows = 0;
  float* residual = nullptr;
  float* solution = nullptr;
  float* preconditioned = nullptr;
  float* direction = nullptr;
};

/// The loops for one vector width. `frames` has an entry for each lane.
class Simd {
 public:
  virtual ~Simd() = default;

  [[nodiscard]] virtual std::size_t lanes() const = 0;
  /// The length of a vector's row.
  [[nodiscard]] virtual std::size_t row_floats() const = 0;
  [[nodiscard]] virtual const char* instruction_set() const = 0;

  /// Fills the field's first rows from `frames` poses, less each one's `travel`.
  virtual void load(const SourceTables& source, PointsIn poses, std::size_t frames, const Vec3* travel,
                    float* field) const = 0;
  /// Writes `count` frames, and marks those that are not finite. `translations` is pieces × 3 × lanes.
  virtual void store(const TargetTables& target, const float* u, const double* translations,
                     std::size_t count, PointsOut result, fast::FrameState* frames) const = 0;

  virtual void source_normals(std::span<const fast::Face> faces, Index first_row, float* field) const = 0;
  /// Adds the source's forces to `load`, and writes its polar rotations unless `rotations` is null.
  virtual void start(const fast::Target& target, const Index* term_offsets, const float* field, float* load,
                     float* rotations) const = 0;
  virtual void fit(const fast::Target& target, const float* u, float* fitted) const = 0;
  virtual void relax(const fast::Target& target, const RotationView& rotations, float* relaxed) const = 0;
  /// Adds the elastic forces to `residual`.
  virtual void balance(const fast::Target& target, const float* u, const RotationView& rotations,
                       float* residual) const = 0;
  virtual void energy(const fast::Target& target, const Index* term_offsets, const float* field,
                      const float* u, const RotationView& rotations, float* sums) const = 0;
  virtual void advance(Index rows, const float* step, const StepRule& rule, fast::FrameState* frames,
                       float* u, float* previous) const = 0;
  virtual void follow(std::span<const fast::Carried> followers, const float* field, Index first_row,
                      float* u) const = 0;

  virtual void substitute(const Factor& factor, float* x) const = 0;
  virtual void multiply(const fast::Matrix& matrix, const float* x, bool accumulate, float* y) const = 0;
  virtual void cg_redirect(const CgVectors& vectors, const CgRule& rule, fast::FrameState* frames) const = 0;
  virtual void cg_descend(const CgVectors& vectors, fast::FrameState* frames) const = 0;
};

/// The widest vectors that this processor has.
const Simd& wide_simd();
/// Four lanes, which move less memory for a few frames. They give the same bits as the wide ones.
const Simd& narrow_simd();
/// One lane, in rows of four floats. Its loops over rows use the current threads, and single.hpp has quicker
/// ones for the rest. It is null on a processor with no vectors.
const Simd* single_simd();

}  // namespace pliant::kernels::cpu
