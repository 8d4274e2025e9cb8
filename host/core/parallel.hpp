#pragma once

#include <algorithm>
#include <cstddef>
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

inline void side_by_side(const std::function<void()>& first, const std::function<void()>& second) {
  share_out(2, [&](std::size_t task) { (task == 0 ? first : second)(); });
}

}  // namespace pliant
