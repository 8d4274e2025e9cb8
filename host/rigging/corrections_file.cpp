#include "files/json.hpp"
#include "pliant/rigging.hpp"

namespace pliant {

RigCorrections read_rig_corrections(const std::filesystem::path& path) {
  const io::Json json = io::read_json(path);
  const io::JsonView file(json, path.string());
  file.require_version();
  file.allow_only({"version", "joints", "hard", "soft"});
  RigCorrections corrections;
  if (file.has("joints")) {
    const io::JsonView joints = file["joints"];
    if (!joints.raw().is_object()) {
      joints.error(R"(give joints and their places, as in {{"Head": [0, 1.6, 0]}})");
    }
    for (const auto& [name, value] : joints.raw().items()) {
      const std::vector<double> at = joints[name.c_str()].numbers(3);
      corrections.joints[name] = {at[0], at[1], at[2]};
    }
  }
  for (const auto& [key, vertices] : {std::pair("hard", &corrections.hard), {"soft", &corrections.soft}}) {
    for (const io::JsonView& entry : file.list(key)) {
      vertices->push_back(static_cast<Index>(entry.count(kNoIndex)));
    }
  }
  return corrections;
}

}  // namespace pliant
