#pragma once

#include <memory>
#include <span>
#include <string>

#include "files/json.hpp"
#include "studio/meshes.hpp"
#include "studio/work_folder.hpp"

namespace pliant::studio {

/// The box that the lattice of a project starts as.
inline constexpr std::string_view kBoxFile = "box.json";

/// Reads one of a project's files as its command would, into the list that the page keeps of it: of handles,
/// markers, weights, corrections, control points or drawings. `name` says which; `file` may be a copy. Throws
/// `InputError` if it cannot be read, or holds what the page cannot.
io::Json read_rows(const Path& name, const Path& file,
                   std::span<const std::shared_ptr<const OpenMesh>> meshes);

}  // namespace pliant::studio
