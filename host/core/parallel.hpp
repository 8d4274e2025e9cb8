#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>

#include "cpu/threads.hpp"
#include "interrupt.hpp"

namespace pliant {

/// As `kernels::cpu::in_parallel`, and the caller's interrupt stops every thread.
inline void share_out(std::size_t items, const std::function<void(std::size_t)>& work) {
  kernels::cpu::in_parallel(items, [&, interrupt = InterruptScope::current()](std::size_t item) {
    const InterruptScope shared(interrupt);
    work(item);
  });
}

/// For many small items, such as a query for each triangle.
template <class Work>
void share_each(std::size_t items, const Work& work) {
  constexpr std::size_t kAtOnce = 512;
  share_out((items + kAtOnce - 1) / kAtOnce, [&](std::size_t run) {
    const std::size_t end = std::min(items, (run + 1) * kAtOnce);
    for (std::size_t item = run * kAtOnce; item < end; ++item) work(static_cast<std::uint32_t>(item));
  });
}

inline void side_by_side(const std::function<void()>& first, const std::function<void()>& second) {
  share_out(2, [&](std::size_t task) { (task == 0 ? first : second)(); });
}

}  // namespace pliant
