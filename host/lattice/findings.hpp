#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "pliant/io.hpp"
#include "pliant/lattice.hpp"

namespace pliant::lattice {

/// What a user should hear about one tool's work on one object, gathered over its jobs.
class Findings {
 public:
  void add(std::size_t points, const LatticeReport& report);
  /// For a tool that moves a surface between its vertices.
  void mark_reached() { reached_ = true; }
  /// Keeps the first fold of each lattice. `when` is empty, or as in " at 2 s".
  void look_for_folds(const Lattice& lattice, std::span<const Vec3> deformed, const std::string& when);

  /// The most in any frame.
  [[nodiscard]] const LatticeReport& worst() const { return worst_; }
  [[nodiscard]] std::size_t folded_cells() const { return folded_cells_; }
  [[nodiscard]] Notes notes(const std::string& tool, const std::string& object) const;

 private:
  LatticeReport worst_;
  bool ran_ = false;
  bool reached_ = false;
  std::size_t folded_cells_ = 0;
  std::string fold_;
};

}  // namespace pliant::lattice
