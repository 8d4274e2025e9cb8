// A float, or a SIMD vector of them, as the number type of shared/vector_math.inl; and views of arrays of
// such vectors. Included once for each instruction set.

#ifndef PLIANT_LANE
#define PLIANT_LANE HWY_INLINE
#define PLIANT_LAMBDA HWY_ATTR
#define PLIANT_UNROLL _Pragma("GCC unroll 16")
#define PLIANT_NO_UNROLL
#endif

namespace hn = hwy::HWY_NAMESPACE;

PLIANT_LANE float mul_add(float a, float b, float c) {
  return HWY_NATIVE_FMA ? __builtin_fmaf(a, b, c) : a * b + c;
}
PLIANT_LANE float neg_mul_add(float a, float b, float c) { return mul_add(-a, b, c); }
PLIANT_LANE float square_root(float a) { return __builtin_sqrtf(a); }
PLIANT_LANE float smaller(float a, float b) { return a < b ? a : b; }
PLIANT_LANE float larger(float a, float b) { return a > b ? a : b; }
PLIANT_LANE float select(bool condition, float yes, float no) { return condition ? yes : no; }

/// One lane, in rows that are padded to four floats.
struct SingleFrame : hn::CappedTag<float, 1> {};

template <class Tag>
struct Lanes {
  static constexpr std::size_t kCount = hn::MaxLanes(Tag());
  static constexpr bool kSingle = std::is_same_v<Tag, SingleFrame>;
  static constexpr std::size_t kRowFloats = kSingle ? 4 : 3 * kCount;

  Lanes() = default;
  PLIANT_LANE explicit Lanes(hn::Vec<Tag> vector) : raw(vector) {}
  PLIANT_LANE explicit Lanes(float value) : raw(hn::Set(Tag(), value)) {}

  PLIANT_LANE static Lanes load(const float* from) { return Lanes(hn::LoadU(Tag(), from)); }
  PLIANT_LANE void store(float* to) const { hn::StoreU(raw, Tag(), to); }

  hn::Vec<Tag> raw;
};

// clang-format off
template <class T> PLIANT_LANE Lanes<T> operator+(Lanes<T> a, Lanes<T> b) { return Lanes<T>(hn::Add(a.raw, b.raw)); }
template <class T> PLIANT_LANE Lanes<T> operator-(Lanes<T> a, Lanes<T> b) { return Lanes<T>(hn::Sub(a.raw, b.raw)); }
template <class T> PLIANT_LANE Lanes<T> operator*(Lanes<T> a, Lanes<T> b) { return Lanes<T>(hn::Mul(a.raw, b.raw)); }
template <class T> PLIANT_LANE Lanes<T> operator/(Lanes<T> a, Lanes<T> b) { return Lanes<T>(hn::Div(a.raw, b.raw)); }
template <class T> PLIANT_LANE hn::Mask<T> operator<(Lanes<T> a, Lanes<T> b) { return hn::Lt(a.raw, b.raw); }
template <class T> PLIANT_LANE Lanes<T> smaller(Lanes<T> a, Lanes<T> b) { return Lanes<T>(hn::Min(a.raw, b.raw)); }
template <class T> PLIANT_LANE Lanes<T> larger(Lanes<T> a, Lanes<T> b) { return Lanes<T>(hn::Max(a.raw, b.raw)); }
template <class T> PLIANT_LANE bool any_above(Lanes<T> a, Lanes<T> b) { return !hn::AllFalse(T(), b < a); }
template <class T> PLIANT_LANE Lanes<T> square_root(Lanes<T> a) { return Lanes<T>(hn::Sqrt(a.raw)); }
// clang-format on

template <class T>
PLIANT_LANE Lanes<T> mul_add(Lanes<T> a, Lanes<T> b, Lanes<T> c) {
  return Lanes<T>(hn::MulAdd(a.raw, b.raw, c.raw));
}

template <class T>
PLIANT_LANE Lanes<T> neg_mul_add(Lanes<T> a, Lanes<T> b, Lanes<T> c) {
  return Lanes<T>(hn::NegMulAdd(a.raw, b.raw, c.raw));
}

template <class T>
PLIANT_LANE Lanes<T> select(hn::Mask<T> mask, Lanes<T> yes, Lanes<T> no) {
  return Lanes<T>(hn::IfThenElse(mask, yes.raw, no.raw));
}

#include "shared/vector_math.inl"

template <class R, class Mask>
PLIANT_LANE Vector3<R> select(Mask mask, const Vector3<R>& yes, const Vector3<R>& no) {
  return {select(mask, yes.x, no.x), select(mask, yes.y, no.y), select(mask, yes.z, no.z)};
}

template <class R, class Float>
struct RowArray {
  using Row = Vector3<R>;
  /// Four rows, three loaded values and a broadcast fill AVX2's sixteen registers.
  static constexpr Index kPivots = HWY_TARGET <= HWY_AVX3 ? 8 : 4;
  Float* data;

  PLIANT_LANE static Row times(float factor, const Row& row) { return R(factor) * row; }
  PLIANT_LANE static Row less(const Row& sum, float factor, const Row& row) {
    return neg_mul_add(R(factor), row, sum);
  }

  PLIANT_LANE Vector3<R> operator[](std::size_t row) const {
    const float* at = data + row * R::kRowFloats;
    return {R::load(at), R::load(at + R::kCount), R::load(at + 2 * R::kCount)};
  }
  PLIANT_LANE void set(std::size_t row, const Vector3<R>& value) const {
    float* at = data + row * R::kRowFloats;
    value.x.store(at);
    value.y.store(at + R::kCount);
    value.z.store(at + 2 * R::kCount);
  }
};

template <class R, class Float>
struct RotationArray {
  Float* data;

  PLIANT_LANE Quaternion<R> operator[](std::size_t element) const {
    const float* at = data + element * 4 * R::kCount;
    return {R::load(at), R::load(at + R::kCount), R::load(at + 2 * R::kCount), R::load(at + 3 * R::kCount)};
  }
  PLIANT_LANE void set(std::size_t element, const Quaternion<R>& value) const {
    float* at = data + element * 4 * R::kCount;
    value.w.store(at);
    value.x.store(at + R::kCount);
    value.y.store(at + 2 * R::kCount);
    value.z.store(at + 3 * R::kCount);
  }
};

/// A sum taken in blocks, so that its rounding error does not grow with the mesh.
template <class R>
class BlockedSum {
 public:
  PLIANT_LANE BlockedSum() : total_(0.0F), block_(0.0F) {}

  PLIANT_LANE void add(std::size_t index, R value) {
    block_ = block_ + value;
    if (index % 256 == 255) {
      total_ = total_ + block_;
      block_ = R(0.0F);
    }
  }
  [[nodiscard]] PLIANT_LANE R value() const { return total_ + block_; }

 private:
  R total_;
  R block_;
};

template <class R>
PLIANT_LANE std::array<float, R::kCount> to_array(R value) {
  std::array<float, R::kCount> values{};
  value.store(values.data());
  return values;
}
