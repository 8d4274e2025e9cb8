#include "pairing/chosen_faces.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/fail.hpp"
#include "mesh/name.hpp"
#include "mesh/triangulate.hpp"

namespace pliant::pairing {
namespace {

void keep_parts(const Mesh& source, const std::vector<std::string>& wanted, std::vector<char>& chosen) {
  std::set<std::string> known;
  const auto first_triangle = [&](std::size_t face) { return source.face_offsets[face] - 2 * face; };
  for (std::size_t p = 0; p < source.parts.size(); ++p) {
    const Part& part = source.parts[p];
    known.insert({part.object, part.group, part.material});
    const auto names_it = [&](const std::string& name) {
      return name == part.object || name == part.group || name == part.material;
    };
    if (std::ranges::any_of(wanted, names_it)) continue;
    const std::size_t end =
        p + 1 < source.parts.size() ? source.parts[p + 1].first_face : source.face_count();
    std::fill(chosen.begin() + first_triangle(part.first_face), chosen.begin() + first_triangle(end), 0);
  }
  known.erase("");
  for (const std::string& name : wanted) {
    if (known.contains(name)) continue;
    fail("{}: it has no object, group or material called '{}'; it has {}", name_of(source, "source"), name,
         known.empty() ? "no names" : fmt::format("{}", fmt::join(known, ", ")));
  }
}

}  // namespace

std::vector<char> chosen_triangles(const Mesh& source, const CorrespondOptions& options) {
  const std::vector<double>& mask = options.source_mask;
  if (options.source_parts.empty() && mask.empty()) return {};
  if (!mask.empty() && mask.size() != source.vertex_count()) {
    fail("the mask has {}, but {} has {}", counted(mask.size(), "value"), name_of(source, "source"),
         counted_vertices(source.vertex_count()));
  }
  std::vector<char> chosen;
  for (const Triangle& t : triangulate(source)) {
    chosen.push_back(mask.empty() || mask[t[0]] + mask[t[1]] + mask[t[2]] > 1.5 ? 1 : 0);
  }
  if (!options.source_parts.empty()) keep_parts(source, options.source_parts, chosen);
  if (std::ranges::count(chosen, 1) == 0) {
    fail("{}: the parts and the mask leave no face of it to drive", name_of(source, "source"));
  }
  return chosen;
}

}  // namespace pliant::pairing
