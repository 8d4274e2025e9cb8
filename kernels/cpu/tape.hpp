#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

// A number type for shared/vector_math.inl that records its arithmetic, so that it can be differentiated in
// reverse.

namespace pliant::kernels::cpu::taped {

/// It takes what its thread computes while it lives.
class Tape {
 public:
  /// Entry 0 stands for every constant.
  using Entry = std::uint32_t;
  struct Term {
    Entry entry = 0;
    double slope = 0;
  };

  Tape() { current = this; }
  ~Tape() { current = nullptr; }
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;

  static Entry add(Term a, Term b) {
    current->steps_.push_back({a, b});
    return static_cast<Entry>(current->steps_.size() - 1);
  }
  [[nodiscard]] std::size_t size() const { return steps_.size(); }

  /// Turns seeds for any entries into the gradient by each.
  void pull(std::vector<double>& seeds) const {
    for (std::size_t k = steps_.size(); k-- > 1;) {
      if (seeds[k] == 0) continue;
      for (const auto& [entry, slope] : steps_[k]) seeds[entry] += slope * seeds[k];
    }
  }

 private:
  static inline thread_local Tape* current = nullptr;
  std::vector<std::array<Term, 2>> steps_{1};
};

struct Number {
  Number() = default;
  explicit Number(double constant) : value(constant) {}
  Number(double result, Tape::Term a, Tape::Term b = {})
      : value(result), entry(a.entry == 0 && b.entry == 0 ? 0 : Tape::add(a, b)) {}

  static Number input(double value) {
    Number number(value);
    number.entry = Tape::add({}, {});
    return number;
  }

  double value = 0;
  Tape::Entry entry = 0;
};

inline Number operator+(Number a, Number b) { return {a.value + b.value, {a.entry, 1}, {b.entry, 1}}; }
inline Number operator-(Number a, Number b) { return {a.value - b.value, {a.entry, 1}, {b.entry, -1}}; }
inline Number operator*(Number a, Number b) {
  return {a.value * b.value, {a.entry, b.value}, {b.entry, a.value}};
}
inline Number operator/(Number a, Number b) {
  const double quotient = a.value / b.value;
  return {quotient, {a.entry, 1 / b.value}, {b.entry, -quotient / b.value}};
}
inline bool operator<(Number a, Number b) { return a.value < b.value; }

/// A length of 0 is given no slope.
inline Number square_root(Number a) {
  const double root = std::sqrt(a.value);
  return {root, {a.entry, root > 0 ? 0.5 / root : 0}};
}

template <class R>
R mul_add(R a, R b, R c) {
  return a * b + c;
}
template <class R>
R neg_mul_add(R a, R b, R c) {
  return c - a * b;
}
template <class R>
R smaller(R a, R b) {
  return a < b ? a : b;
}
template <class R>
R larger(R a, R b) {
  return b < a ? a : b;
}
inline Number select(bool condition, Number yes, Number no) { return condition ? yes : no; }

}  // namespace pliant::kernels::cpu::taped
