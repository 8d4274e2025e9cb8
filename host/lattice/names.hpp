#pragma once

#include <string>
#include <utility>
#include <vector>

#include "pliant/lattice.hpp"

// What files and the command line call things.

namespace pliant::lattice {

inline std::vector<std::pair<std::string, Basis>> basis_names() {
  return {{"bezier", Basis::kBezier},          {"piecewise-bezier", Basis::kPiecewiseBezier},
          {"bspline", Basis::kBspline},        {"linear", Basis::kLinear},
          {"catmull-rom", Basis::kCatmullRom}, {"cardinal", Basis::kCardinal}};
}

inline std::vector<std::pair<std::string, Outside>> outside_names() {
  return {{"keep", Outside::kKeep}, {"extend", Outside::kExtend}, {"fade", Outside::kFade}};
}

}  // namespace pliant::lattice
