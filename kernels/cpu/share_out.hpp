#pragma once

#include <cstddef>
#include <functional>

#include "cpu/threads.hpp"
#include "interrupt.hpp"

namespace pliant::kernels::cpu {

/// As `in_parallel`, and the caller's interrupt stops every thread.
inline void share_out(std::size_t items, const std::function<void(std::size_t)>& work) {
  in_parallel(items, [&, interrupt = InterruptScope::current()](std::size_t item) {
    const InterruptScope shared(interrupt);
    work(item);
  });
}

}  // namespace pliant::kernels::cpu
