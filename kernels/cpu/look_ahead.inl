// Prefetching for loops over elements. Included after lanes.inl, once for each instruction set.

/// Once a batch outgrows the cache, a loop asks for the rows of the element this far ahead.
inline constexpr std::size_t kAhead = 12;

template <class R>
PLIANT_LANE bool looks_ahead(std::size_t element, std::size_t count) {
  constexpr std::size_t kCached = 200'000;
  return !R::kSingle && count * R::kCount > kCached && element + kAhead < count;
}

/// A row is `kWidth` vectors.
template <class R, std::size_t kWidth>
PLIANT_LANE void prefetch(const float* rows, std::size_t row) {
  constexpr std::size_t kLine = 16;
  PLIANT_UNROLL
  for (std::size_t at = 0; at < kWidth * R::kCount; at += kLine) {
    __builtin_prefetch(rows + row * kWidth * R::kCount + at);
  }
}

template <class R, std::size_t kWidth>
PLIANT_LANE void prefetch(const float* rows, const Triangle& three) {
  PLIANT_UNROLL
  for (const Index row : three) prefetch<R, kWidth>(rows, row);
}
