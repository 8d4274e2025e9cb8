#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "shared/float_tables.hpp"

namespace pliant::kernels::cpu {

struct Visit {
  Index element;
  Index pass;
};

/// An order for passes over all elements that count down from `top` to 0, where an element's pass needs the
/// one above it to be done for itself and its neighbours. Each pass follows closely behind the one above, so
/// that what they share is still in the cache.
inline std::vector<Visit> wavefront(std::span<const fast::Blend> blends, Index top) {
  constexpr std::size_t kStride = 32;
  std::vector<std::vector<Index>> near(blends.size());
  for (Index t = 0; t < blends.size(); ++t) {
    near[t].push_back(t);
    for (const Index other : blends[t].neighbours) {
      near[t].push_back(other);
      near[other].push_back(t);
    }
  }
  std::vector done_near(top, std::vector<Index>(blends.size()));
  std::vector<Visit> order;
  std::vector<Index> ready;
  for (std::size_t first = 0; first < blends.size(); first += kStride) {
    ready.resize(std::min(kStride, blends.size() - first));
    std::iota(ready.begin(), ready.end(), static_cast<Index>(first));
    for (Index pass = top; !ready.empty(); --pass) {
      for (const Index t : std::exchange(ready, {})) {
        order.push_back({t, pass});
        if (pass == 0) continue;
        for (const Index other : near[t]) {
          if (++done_near[pass - 1][other] == near[other].size()) ready.push_back(other);
        }
      }
    }
  }
  return order;
}

}  // namespace pliant::kernels::cpu
