#pragma once

#include <cstdint>
#include <random>
#include <string>

#include "pliant/states.hpp"

namespace pliant::examples {

/// Each state has `degree` transitions to random states, with costs of 0 to `dearest` and one of three
/// inputs.
inline GraphDescription random_graph(Index states, Index degree, Index dearest, std::uint32_t seed) {
  std::mt19937 random(seed);
  GraphDescription graph;
  for (Index s = 0; s < states; ++s) {
    graph.states.push_back({.name = std::to_string(s)});
    for (Index e = 0; e < degree; ++e) {
      graph.transitions.push_back({s, static_cast<Index>(random() % states), std::to_string(e % 3),
                                   static_cast<double>(random() % (dearest + 1))});
    }
  }
  return graph;
}

}  // namespace pliant::examples
