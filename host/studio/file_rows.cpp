#include "studio/file_rows.hpp"

#include <algorithm>
#include <limits>

#include "character/face/features_file.hpp"
#include "pliant/correspondence.hpp"
#include "pliant/creature.hpp"
#include "pliant/lattice.hpp"
#include "pliant/retarget.hpp"
#include "pliant/rigging.hpp"
#include "pliant/rigidity.hpp"

namespace pliant::studio {
namespace {

using io::Json;

/// For a list whose order means nothing.
Json sorted(Json rows) {
  std::ranges::sort(rows.get_ref<Json::array_t&>(), std::less());
  return rows;
}

Json handle_rows(const Path& file, const Mesh& mesh) {
  const Handles handles = read_handles(file, mesh);
  if (handles.frame_count() > 1) fail("{}: the studio has no animated handles", file.string());
  const Animation places = handles.sample();
  Json rows = Json::array();
  for (std::size_t h = 0; h < handles.vertices().size(); ++h) {
    const Vec3 at = places.frame(0)[h];
    rows.push_back({handles.vertices()[h], at.x, at.y, at.z});
  }
  return sorted(std::move(rows));
}

Json marker_rows(const Path& file, const Mesh& source, const Mesh& target) {
  Json rows = Json::array();
  for (const Marker& marker : read_markers(file, source, target)) {
    rows.push_back({marker.source, marker.target});
  }
  return sorted(std::move(rows));
}

Json point_rows(const Path& file, const Path& box_file) {
  const Tool tool = read_tool(file);
  const Tool box = read_tool(input_of(box_file));
  if (tool.layout != box.layout || tool.rest != box.rest || tool.strength != box.strength) {
    fail(R"({}: only "deformed" and "moves" can change in the studio's lattice)", file.string());
  }
  Json rows = Json::array();
  for (const Vec3& at : tool.deformed) rows.push_back({rows.size(), at.x, at.y, at.z});
  return rows;
}

/// Each is a list of strokes, and a stroke a list of x and a list of y, which runs down.
Json drawing_rows(const Path& file) {
  Json rows = Json::array();
  for (const Drawing& drawing : read_drawings(file, 0, std::numeric_limits<std::size_t>::max())) {
    Json& strokes = rows.emplace_back(Json::array());
    for (const Drawing::Line& line : drawing.strokes) {
      Json& stroke = strokes.emplace_back(Json::array({Json::array(), Json::array()}));
      for (const Vec3& point : line) {
        stroke[0].push_back(point.x);
        stroke[1].push_back(-point.y);
      }
    }
  }
  return rows;
}

Json weight_rows(const Path& file, const Mesh& mesh, WeightChannel channel) {
  const Weights weights = read_weights(file, mesh, channel);
  return Json::array_t(weights.values().begin(), weights.values().end());
}

Json joint_pair_rows(const Path& file) {
  Json rows = Json::array();
  for (const auto& [target, source, towards, share] : read_joint_map(file)) {
    rows.push_back({target, source, towards, share});
  }
  return rows;
}

Json correction_rows(const Path& file) {
  const RigCorrections corrections = read_rig_corrections(file);
  Json rows = Json::array();
  for (const auto& [joint, at] : corrections.joints) rows.push_back({"joints", joint, at.x, at.y, at.z});
  for (const Index vertex : corrections.hard) rows.push_back({"hard", vertex});
  for (const Index vertex : corrections.soft) rows.push_back({"soft", vertex});
  return rows;
}

Json feature_rows(const Path& file) {
  const FaceFeatures features = read_face_features(file);
  Json rows = Json::array();
  for (const auto& [key, pieces] : character::kPieceKeys) {
    for (const std::string& part : (features.*pieces).parts) rows.push_back(Json::array({key, part}));
    for (const Index vertex : (features.*pieces).vertices) rows.push_back({key, vertex});
  }
  for (const auto& [key, lines] : character::kLineKeys) {
    if (const auto& [upper, lower] = features.*lines; !upper.empty()) rows.push_back({key, upper, lower});
  }
  return rows;
}

}  // namespace

Json read_rows(const Path& name, const Path& file, std::span<const std::shared_ptr<const OpenMesh>> meshes) {
  const Path kind = name.filename();
  if (kind == "drawings.ndjson") return drawing_rows(file);
  if (kind == "joint-map.json") return joint_pair_rows(file);
  if (kind == "rig-corrections.json") return correction_rows(file);
  if (kind == "features.json") return feature_rows(file);
  if (kind == "tool.json") return point_rows(file, name.parent_path() / kBoxFile);
  if (!meshes.empty()) {
    const Mesh& target = meshes.back()->mesh;
    if (kind == "handles.txt") return handle_rows(file, target);
    if (kind == "markers.txt") return marker_rows(file, meshes.front()->mesh, target);
    if (kind == "rigidity.txt") return weight_rows(file, target, WeightChannel::kRigidity);
    if (kind == "animation-weight.txt") return weight_rows(file, target, WeightChannel::kAnimation);
  }
  fail("{}: the studio reads no such file", name.string());
}

}  // namespace pliant::studio
