#pragma once

#include <algorithm>
#include <span>
#include <string_view>

#include "pliant/rigidity.hpp"

// A user's options, as surfaces and volumes both take them.

namespace pliant::rigidity {

/// The least that an element's weights add up to, which keeps the system positive definite.
inline constexpr double kLeastWeight = 1e-3;

/// These two throw `InputError` for what does not suit a target of this name and so many vertices.
void check_weights(std::span<const double> values, std::string_view what, std::string_view name,
                   std::size_t vertices);
void check_options(const RigidityOptions& options, std::string_view name, std::size_t vertices);

/// Of the values of some `Weights`, over an element's vertices.
inline double mean_on(std::span<const double> values, std::span<const Index> vertices, double fallback) {
  if (values.size() <= 1) return values.empty() ? fallback : values[0];
  double sum = 0;
  for (const Index v : vertices) sum += values[v];
  return sum / static_cast<double>(vertices.size());
}

inline double rigidity_on(std::span<const double> values, std::span<const Index> vertices, double animation) {
  return std::max(mean_on(values, vertices, animation > 0 ? 0 : 1), kLeastWeight - animation);
}

}  // namespace pliant::rigidity
