#include "jobs/names.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "files/sequence.hpp"
#include "files/text.hpp"
#include "formats/formats.hpp"
#include "io/shape_files.hpp"

namespace pliant::jobs {
namespace {

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

/// The mesh's name stays text, unless it stands for a sequence, whose number the output then shares.
std::string filled(const std::string& output, const std::string& placeholder,
                   const std::filesystem::path& mesh) {
  const std::string stem = mesh.stem().string();
  const std::size_t start = output.rfind('/') + 1;
  const std::string folder = replaced(output.substr(0, start), placeholder, stem);
  const std::string name = replaced(output.substr(start), placeholder, stem);
  if (stem.find('%') == std::string::npos || !io::needs_escapes(name)) return folder + name;
  std::error_code error;
  const std::optional<io::NumberedName> sequence = io::NumberedName::parse(mesh);
  if (sequence && !std::filesystem::exists(mesh, error) && !sequence->existing().empty()) {
    return folder + name;
  }
  return folder + replaced(output.substr(start), placeholder, replaced(stem, "%", "%%"));
}

}  // namespace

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
  for (std::size_t m = 0; m < names.size(); ++m) names[m] = filled(names[m], placeholder, meshes[m]);
  return names;
}

Strings with_shapes(const Strings& outputs, const Strings& poses) {
  if (poses.empty() || std::none_of(outputs.begin(), outputs.end(), io::names_shapes)) return outputs;
  Strings shapes;
  for (const std::filesystem::path pose : poses) {
    const io::Format* const format = io::find_format(pose);
    if (format == nullptr || format->is_animated() || io::NumberedName::parse(pose) ||
        pose.filename().native().find_first_of("*?") != std::string::npos) {
      return outputs;
    }
    shapes.push_back(pose.stem().string());
  }
  Strings files;
  for (const std::string& output : outputs) {
    if (io::names_shapes(output)) {
      Notes ignored;
      const std::vector<std::filesystem::path> own = io::shape_files(output, shapes, ignored);
      files.insert(files.end(), own.begin(), own.end());
    } else {
      files.push_back(output);
    }
  }
  return files;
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
