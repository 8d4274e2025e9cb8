#include "rigidity/options.hpp"

#include <cmath>

#include "core/fail.hpp"

namespace pliant::rigidity {

void check_weights(std::span<const double> values, std::string_view what, std::string_view name,
                   std::size_t vertices) {
  if (values.size() > 1 && values.size() != vertices) {
    fail("the {} has {} values, but {} has {}", what, values.size(), name, counted_vertices(vertices));
  }
  for (std::size_t v = 0; v < values.size(); ++v) {
    if (values[v] >= 0 && values[v] <= kMaxWeight) continue;
    fail("the {}{} is {}; it must lie between 0 and {:g}", what,
         values.size() > 1 ? fmt::format(" of vertex {}", v) : "", values[v], kMaxWeight);
  }
}

void check_options(const RigidityOptions& options, std::string_view name, std::size_t vertices) {
  check_weights(options.rigidity.values(), "rigidity", name, vertices);
  check_weights(options.animation_weight.values(), "animation weight", name, vertices);
  if (const double scale = options.rigidity_scale.value_or(1); !(scale > 0 && std::isfinite(scale))) {
    fail("the rigidity scale is {}; it must be a length above 0", scale);
  }
  if (most_iterations(options) < 1 || options.iterations > kMaxIterations) {
    fail("{} iterations were asked for; the number must lie between 1 and {}", options.iterations,
         kMaxIterations);
  }
  if (options.local_iterations < 0 || options.local_iterations > kMaxLocalIterations) {
    fail("{} local iterations were asked for; the number must lie between 0 and {}", options.local_iterations,
         kMaxLocalIterations);
  }
  if (!(options.tolerance >= 0 && std::isfinite(options.tolerance))) {
    fail("the tolerance is {}; it must be 0 or more", options.tolerance);
  }
  for (const Index vertex : options.handles) {
    if (vertex < vertices) continue;
    fail("handle vertex {} is out of range: {} has {}, numbered from 0", vertex, name,
         counted_vertices(vertices));
  }
}

}  // namespace pliant::rigidity
