#include <fmt/format.h>

#include "files/json.hpp"
#include "files/output_file.hpp"
#include "pliant/retarget.hpp"

namespace pliant {

JointMap read_joint_map(const std::filesystem::path& path) {
  const io::Json json = io::read_json(path);
  const io::JsonView file(json, path.string());
  file.require_version();
  file.allow_only({"version", "joints"});
  const io::JsonView joints = file["joints"];
  if (!joints.raw().is_object()) joints.error("give an object, with a key for each of the target's joints");
  JointMap map;
  for (const auto& [name, value] : joints.raw().items()) {
    const io::JsonView entry = joints[name.c_str()];
    if (value.is_null() || value.is_string()) {
      map.push_back({name, value.is_null() ? "" : entry.text()});
    } else if (value.is_array() && value.size() == 3) {
      map.push_back({name, entry.at(0).text(), entry.at(1).text(), entry.at(2).number()});
    } else {
      entry.error(
          R"(give a joint of the source's, null, or two joints and a share, as in ["neck", "head", 0.5])");
    }
  }
  return map;
}

void write_joint_map(const std::filesystem::path& path, const JointMap& map) {
  const auto quoted = [](const std::string& name) {
    return io::Json(name).dump(-1, ' ', false, io::Json::error_handler_t::replace);
  };
  // A line for each joint, in the skeleton's order, is what a person can edit.
  std::vector<std::string> lines;
  for (const auto& [target, source, towards, share] : map) {
    const std::string partner = source.empty() ? "null"
                                : towards.empty()
                                    ? quoted(source)
                                    : fmt::format("[{}, {}, {}]", quoted(source), quoted(towards), share);
    lines.push_back(fmt::format("    {}: {}", quoted(target), partner));
  }
  io::OutputFile file(path);
  file.write(fmt::format("{{\n  \"version\": 1,\n  \"joints\": {{\n{}\n  }}\n}}\n", fmt::join(lines, ",\n")));
  file.commit();
}

}  // namespace pliant
