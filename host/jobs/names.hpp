#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "jobs/options.hpp"
#include "pliant/jobs.hpp"

// What the names in a job stand for.

namespace pliant::jobs {

/// Of an option that is given once for all of a job's meshes or once for each: its value for one mesh, or an
/// empty one. `noun` is what the meshes are called.
std::string value_for(const Strings& values, std::string_view flag, std::size_t index, std::size_t count,
                      std::string_view noun);
/// An output for each mesh, with "{noun}" in a name replaced by that mesh's.
Strings names_for(const Strings& outputs, const Strings& meshes, std::string_view noun);

/// The outputs, with each `{shape}` replaced by its files if the names of `poses` alone tell which those are.
Strings with_shapes(const Strings& outputs, const Strings& poses);

/// Whether all the meshes go into one output.
bool is_joined(const DeformJob& job);
/// The files that the job's `output` or `normals` stand for.
Strings outputs_of(const DeformJob& job, const Strings& given);

/// The kit with this name, if there is one.
std::optional<BuiltInKit> built_in_kit(const std::string& name);

}  // namespace pliant::jobs
