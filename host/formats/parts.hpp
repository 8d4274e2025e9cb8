#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>

#include "pliant/mesh.hpp"

namespace pliant::io {

inline bool same_names(const Part& a, const Part& b) {
  return a.object == b.object && a.group == b.group && a.material == b.material;
}

/// Gives these names to the faces from the next one on. A face has to follow.
inline void begin_part(Mesh& mesh, Part part) {
  if (same_names(mesh.parts.empty() ? Part{} : mesh.parts.back(), part)) return;
  part.first_face = static_cast<Index>(mesh.face_count());
  if (mesh.parts.empty() && part.first_face > 0) mesh.parts.emplace_back();
  mesh.parts.push_back(std::move(part));
}

/// Calls `visit(part, end_face)` for each run of faces; a mesh without parts has one nameless run.
template <class Visit>
void for_each_part(const Mesh& mesh, Visit visit) {
  if (mesh.parts.empty()) visit(Part{}, mesh.face_count());
  for (std::size_t p = 0; p < mesh.parts.size(); ++p) {
    visit(mesh.parts[p],
          p + 1 < mesh.parts.size() ? std::size_t{mesh.parts[p + 1].first_face} : mesh.face_count());
  }
}

inline constexpr Color kWhite{1, 1, 1, 1};

/// Text formats write colours from 0 to 1 or from 0 to 255, and do not say which. Alpha is judged apart, as
/// it may be the 1 that stands for a missing one.
inline void normalize_colors(std::vector<Color>& colors) {
  const auto is_byte = [](float c) {
    return c == static_cast<float>(static_cast<int>(std::clamp(c, 0.0F, 255.0F)));
  };
  bool bytes = true;
  bool large = false;
  bool large_alpha = false;
  for (const Color& c : colors) {
    bytes = bytes && is_byte(c[0]) && is_byte(c[1]) && is_byte(c[2]);
    large = large || std::max({c[0], c[1], c[2]}) > 1;
    large_alpha = large_alpha || c[3] > 1;
  }
  for (Color& c : colors) {
    if (bytes && (large || large_alpha)) c = {c[0] / 255, c[1] / 255, c[2] / 255, c[3]};
    if (large_alpha) c[3] /= 255;
  }
}

/// A finite colour component as a float.
inline float to_channel(double value) { return static_cast<float>(std::clamp(value, -1e30, 1e30)); }

}  // namespace pliant::io
