#include "jobs/names.hpp"

#include "core/fail.hpp"
#include "io/text.hpp"

namespace pliant::jobs {

std::string value_for(const Strings& values, std::string_view flag, std::size_t index, std::size_t count,
                      std::string_view noun) {
  if (values.size() > 1 && values.size() != count) {
    fail("{} has {} values for {}; give one for all, or one for each", flag, values.size(),
         counted(count, noun));
  }
  return values.empty() ? "" : values[values.size() == 1 ? 0 : index];
}

Strings names_for(const Strings& outputs, const Strings& meshes, std::string_view noun) {
  const std::string placeholder = fmt::format("{{{}}}", noun);
  Strings names = outputs;
  if (names.size() == 1 && names[0].find(placeholder) != std::string::npos) {
    names.resize(meshes.size(), outputs[0]);
  }
  if (names.size() != meshes.size()) {
    fail("got {} for {}; give one for each, or one name with {} in it", counted(names.size(), "output"),
         counted(meshes.size(), noun), placeholder);
  }
  for (std::size_t m = 0; m < names.size(); ++m) {
    if (const std::size_t at = names[m].find(placeholder); at != std::string::npos) {
      names[m].replace(at, placeholder.size(), std::filesystem::path(meshes[m]).stem().string());
    }
  }
  return names;
}

bool is_joined(const DeformJob& job) {
  return job.output.size() == 1 && job.output[0].find("{mesh}") == std::string::npos;
}

Strings outputs_of(const DeformJob& job, const Strings& given) {
  return is_joined(job) || given.empty() ? given : names_for(given, job.mesh, "mesh");
}

std::optional<BuiltInKit> built_in_kit(const std::string& name) {
  if (io::lower_case(name) == "reef") return BuiltInKit::kReef;
  return io::lower_case(name) == "dragon" ? std::optional(BuiltInKit::kDragon) : std::nullopt;
}

}  // namespace pliant::jobs
