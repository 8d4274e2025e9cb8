#include "formats/fbx/polygons.hpp"

#include <algorithm>
#include <cmath>

#include "files/text.hpp"
#include "formats/parts.hpp"
#include "mesh/normals.hpp"

namespace pliant::io::fbx {
namespace {

/// A corner, as the file counts them: with the points and lines that are no faces.
struct StoredCorner {
  Index corner;
  Index face;
  Index vertex;
};

/// Values on a mesh's corners, faces or vertices, or one for all; listed in that order, or through indices.
class LayerElement {
 public:
  LayerElement(const Record& element, std::string_view values_name, std::string_view indices_name,
               std::size_t width) {
    const Records records = element.children();
    values = records.find(values_name).numbers();
    count_ = values.size() / width;
    const std::string_view mapping = records.find("MappingInformationType").value().text;
    if (mapping == "ByPolygonVertex") {
      key_ = &StoredCorner::corner;
    } else if (mapping == "ByPolygon") {
      key_ = &StoredCorner::face;
    } else if (mapping == "ByVertice" || mapping == "ByVertex" || mapping == "ByControlPoint") {
      key_ = &StoredCorner::vertex;
    } else if (mapping != "AllSame") {
      count_ = 0;
    }
    if (!indices_name.empty() && records.find("ReferenceInformationType").value().text != "Direct") {
      indices_ = records.find(indices_name).numbers();
    }
  }

  [[nodiscard]] bool empty() const { return count_ == 0; }

  /// Which of the values a corner has. `kNoIndex` where the file gives it none, as for a face that was never
  /// mapped.
  [[nodiscard]] Index at(const StoredCorner& corner) const {
    const Index place = key_ == nullptr ? 0 : corner.*key_;
    const double index = indices_.empty() ? place : place < indices_.size() ? indices_[place] : -1;
    return index >= 0 && index < static_cast<double>(count_) ? static_cast<Index>(index) : kNoIndex;
  }

  std::vector<double> values;

 private:
  std::size_t count_ = 0;
  Index StoredCorner::* key_ = nullptr;
  std::vector<double> indices_;
};

class PolygonReader {
 public:
  PolygonReader(const Object& geometry, std::size_t vertex_count)
      : records_(geometry.record.children()), vertex_count_(vertex_count) {
    read_faces(records_.find("PolygonVertexIndex"));
  }

  Polygons read() && {
    read_uvs();
    read_further_uvs();
    read_normals();
    read_colors();
    read_slots();
    const auto several = [&](std::string_view name) {
      return std::ranges::count(records_, name, &Record::name) > 1;
    };
    if (several("LayerElementColor")) result_.losses.push_back(remark("the colour sets after the first"));
    return std::move(result_);
  }

 private:
  /// A polygon's last vertex v is stored as −1 − v.
  void read_faces(const Record& record) {
    const std::vector<double> stored = record.numbers();
    if (stored.size() > kMaxCorners) {
      record.file->error("the face corners are past the limit of {}", kMaxCorners);
    }
    if (!stored.empty() && !(stored.back() < 0)) record.file->error("a mesh's last polygon has no end");
    Mesh& mesh = result_.mesh;
    corners_.reserve(stored.size());
    bool lines = false;
    for (Index c = 0, face = 0; c < stored.size(); ++c) {
      mesh.corners.push_back(index_below(stored[c] < 0 ? -1 - stored[c] : stored[c], vertex_count_, record));
      corners_.push_back({c, face, mesh.corners.back()});
      if (stored[c] >= 0) continue;
      ++face;
      if (mesh.corners.size() >= mesh.face_offsets.back() + 3) {
        mesh.face_offsets.push_back(static_cast<Index>(mesh.corners.size()));
        continue;
      }
      lines = true;
      mesh.corners.resize(mesh.face_offsets.back());
      corners_.resize(mesh.corners.size());
    }
    if (lines) result_.losses.push_back(remark("the polygons of fewer than three corners"));
  }

  void read_uvs() {
    const LayerElement element(records_.find("LayerElementUV"), "UV", "UVIndex", 2);
    if (element.empty()) return;
    Mesh& mesh = result_.mesh;
    bool spoilt = false;
    mesh.uvs.resize(element.values.size() / 2);
    for (std::size_t i = 0; i < 2 * mesh.uvs.size(); ++i) {
      spoilt = spoilt || !std::isfinite(element.values[i]);
      mesh.uvs[i / 2][i % 2] = std::isfinite(element.values[i]) ? element.values[i] : 0;
    }
    if (spoilt) result_.losses.emplace_back("the UVs that are not numbers, and put 0 for them");
    mesh.corner_uvs.reserve(corners_.size());
    for (const StoredCorner& corner : corners_) mesh.corner_uvs.push_back(element.at(corner));
  }

  /// A mesh has one of each a vertex, so a set with seams of its own is lost, and so are those after it.
  void read_further_uvs() {
    constexpr std::size_t kMostSets = 8;
    std::size_t sets = 0;
    for (const Record& record : records_) {
      if (record.name != "LayerElementUV" || ++sets == 1) continue;
      record.file->spend(3 * vertex_count_ + corners_.size());
      const LayerElement element(record, "UV", "UVIndex", 2);
      std::vector<Uv> uvs(vertex_count_);
      std::vector<bool> seen(vertex_count_);
      const auto agrees = [&](const StoredCorner& corner) {
        const std::size_t i = element.at(corner);
        const Uv uv = i == kNoIndex ? Uv{} : Uv{element.values[2 * i], element.values[2 * i + 1]};
        if (!seen[corner.vertex]) uvs[corner.vertex] = uv;
        seen[corner.vertex] = true;
        return uvs[corner.vertex] == uv && std::isfinite(uv[0] + uv[1]);
      };
      result_.lost_uvs = sets > kMostSets || !std::ranges::all_of(corners_, agrees);
      if (result_.lost_uvs) return;
      result_.mesh.extra_uvs.push_back(std::move(uvs));
    }
  }

  /// They tell which edges are hard, and are kept if every corner has one.
  void read_normals() {
    const LayerElement element(records_.find("LayerElementNormal"), "Normals", "NormalsIndex", 3);
    if (element.empty()) return;
    const std::vector<double>& n = element.values;
    result_.mesh.corner_smoothing.reserve(corners_.size());
    for (const StoredCorner& corner : corners_) {
      const std::size_t i = element.at(corner);
      result_.mesh.corner_smoothing.push_back(
          i == kNoIndex ? 0 : smoothing_label({n[3 * i], n[3 * i + 1], n[3 * i + 2]}));
      result_.corner_normals.push_back(static_cast<Index>(i));
    }
    result_.normals.resize(n.size() / 3);
    for (std::size_t i = 0; i < result_.normals.size(); ++i) {
      result_.normals[i] = {n[3 * i], n[3 * i + 1], n[3 * i + 2]};
    }
    if (std::ranges::count(result_.corner_normals, kNoIndex) == 0 &&
        std::ranges::all_of(result_.normals, is_finite)) {
      return;
    }
    result_.normals.clear();
    result_.corner_normals.clear();
  }

  /// A mesh has one colour a vertex, which is that of its first corner.
  void read_colors() {
    const LayerElement element(records_.find("LayerElementColor"), "Colors", "ColorIndex", 4);
    if (element.empty()) return;
    std::vector<Color>& colors = result_.mesh.colors;
    colors.assign(vertex_count_, kWhite);
    std::vector<bool> painted(vertex_count_);
    bool differ = false;
    for (const StoredCorner& corner : corners_) {
      const std::size_t i = element.at(corner);
      if (i == kNoIndex) continue;
      Color color{};
      for (std::size_t k = 0; k < color.size(); ++k) {
        color[k] = std::isnan(element.values[4 * i + k]) ? 1 : to_channel(element.values[4 * i + k]);
      }
      if (!painted[corner.vertex]) colors[corner.vertex] = color;
      painted[corner.vertex] = true;
      differ = differ || colors[corner.vertex] != color;
    }
    if (differ) result_.losses.emplace_back("all but the first colour of the vertices whose corners differ");
  }

  void read_slots() {
    const LayerElement element(records_.find("LayerElementMaterial"), "Materials", "", 1);
    if (element.empty()) return;
    result_.slots.resize(result_.mesh.face_count(), kNoIndex);
    for (std::size_t f = 0; f < result_.slots.size(); ++f) {
      const Index i = element.at(corners_[result_.mesh.face_offsets[f]]);
      if (i != kNoIndex && element.values[i] >= 0 && element.values[i] < kNoIndex) {
        result_.slots[f] = static_cast<Index>(element.values[i]);
      }
    }
  }

  Records records_;
  std::size_t vertex_count_;
  /// One for each of the result's corners.
  std::vector<StoredCorner> corners_;
  Polygons result_;
};

}  // namespace

Polygons read_polygons(const Object& geometry, std::size_t vertex_count) {
  return PolygonReader(geometry, vertex_count).read();
}

}  // namespace pliant::io::fbx
