#include "character/face/features_file.hpp"

#include "files/json.hpp"

namespace pliant {
namespace {

Index vertex_in(const io::JsonView& entry) { return static_cast<Index>(entry.count(kNoIndex)); }

}  // namespace

FaceFeatures read_face_features(const std::filesystem::path& path) {
  const io::Json json = io::read_json(path);
  const io::JsonView root(json, path.string());
  root.require_version();
  root.allow_only({"version", "eyes", "upper_teeth", "lower_teeth", "tongue", "lashes", "brows", "worn",
                   "left_eye", "right_eye", "mouth"});
  FaceFeatures features;
  for (const auto& [key, pieces] : character::kPieceKeys) {
    for (const io::JsonView& entry : root.list(key)) {
      if (entry.raw().is_string()) {
        (features.*pieces).parts.push_back(entry.text());
      } else {
        (features.*pieces).vertices.push_back(vertex_in(entry));
      }
    }
  }
  for (const auto& [key, lines] : character::kLineKeys) {
    if (!root.has(key)) continue;
    root[key].allow_only({"upper", "lower"});
    for (const auto& [edge, vertices] :
         {std::pair("upper", &(features.*lines).upper), {"lower", &(features.*lines).lower}}) {
      if (root[key][edge].size() < 3) {
        root[key][edge].error("a line needs its two corners and a vertex between them");
      }
      for (const io::JsonView& entry : root[key].list(edge)) vertices->push_back(vertex_in(entry));
    }
  }
  return features;
}

}  // namespace pliant
