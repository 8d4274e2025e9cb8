#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>

#include "cpu/share_out.hpp"
#include "cpu/threads.hpp"
#include "interrupt.hpp"

namespace pliant {

using kernels::cpu::share_out;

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
