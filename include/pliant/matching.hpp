#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <vector>

#include "pliant/backend.hpp"
#include "pliant/mesh.hpp"

// Matching by minimal dynamic distance (Hong, Magnenat-Thalmann and Thalmann 1988). See docs/morphs.md.

#pragma GCC visibility push(default)
namespace pliant {

/// In either set. Time and memory grow in step with the larger, by about 200 bytes a point.
inline constexpr std::size_t kMaxMatchedPoints = kMaxVertices;

struct MatchOptions {
  /// The paper's μ: 1 sums distances, and 2 their squares.
  int power = 1;
  /// Centres each set on its mean and scales it to a radius of 1 first. Facets are always normalised.
  bool normalize = false;
};

struct Matching {
  /// For each element of the smaller set (the second, if they are equal), its own element of the other.
  std::vector<Index> main{};
  /// The sum that the matching keeps small. It is near the least possible, not the least.
  double distance = 0;
};

struct PointPair {
  std::span<const Vec3> a;
  std::span<const Vec3> b;
};

Matching match_points(std::span<const Vec3> a, std::span<const Vec3> b, const MatchOptions& options = {},
                      const Execution& execution = {});
/// Many pairs as one batch. Each gets the result that it would get alone.
std::vector<Matching> match_points(std::span<const PointPair> pairs, const MatchOptions& options = {},
                                   const Execution& execution = {});

/// Of matching two sets of these sizes.
Workload matching_workload(std::size_t a, std::size_t b);

/// The mean of each facet's vertices.
std::vector<Vec3> facet_centroids(const Mesh& mesh);
/// Matches the normalised centroids.
Matching match_facets(const Mesh& a, const Mesh& b, int power = 1, const Execution& execution = {});

/// `Matching::main` as a `.npy` of integers.
void write_matching(const std::filesystem::path& path, std::span<const Index> main);
std::vector<Index> read_matching(const std::filesystem::path& path);

}  // namespace pliant
#pragma GCC visibility pop
