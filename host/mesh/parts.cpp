#include "mesh/parts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/fail.hpp"
#include "mesh/name.hpp"

namespace pliant {

std::vector<char> faces_of_parts(const Mesh& mesh, std::span<const std::string> names,
                                 std::string_view role) {
  std::vector<char> chosen(mesh.face_count(), names.empty() ? 1 : 0);
  std::set<std::string> known;
  for (std::size_t p = 0; p < mesh.parts.size(); ++p) {
    const Part& part = mesh.parts[p];
    known.insert({part.object, part.group, part.material});
    const auto names_it = [&](const std::string& name) {
      return name == part.object || name == part.group || name == part.material;
    };
    if (std::ranges::none_of(names, names_it)) continue;
    const std::size_t end = p + 1 < mesh.parts.size() ? mesh.parts[p + 1].first_face : mesh.face_count();
    std::fill_n(chosen.begin() + part.first_face, end - part.first_face, 1);
  }
  known.erase("");
  for (const std::string& name : names) {
    if (known.contains(name)) continue;
    fail("{}: it has no object, group or material called '{}'; it has {}", name_of(mesh, role), name,
         known.empty() ? "no names" : fmt::format("{}", fmt::join(known, ", ")));
  }
  return chosen;
}

}  // namespace pliant
