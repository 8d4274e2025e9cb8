// Wavefront OBJ: polygons, UVs, vertex colours, objects, groups and materials.

#include <algorithm>
#include <charconv>

#include "io/file_log.hpp"
#include "io/formats.hpp"
#include "io/mtl.hpp"
#include "io/parts.hpp"
#include "io/text.hpp"
#include "mesh/normals.hpp"

namespace pliant::io {
namespace {

/// The highest index of one kind that faces use. It is checked at the end, as it may refer ahead.
struct Reach {
  std::string_view noun;
  std::size_t count = 0;
  std::size_t line = 0;
};

class ObjReader {
 public:
  ObjReader(std::string_view text, const Path& path) : lines_(text, path.string()) {
    appearance_.folder = std::filesystem::absolute(path).parent_path();
  }

  Mesh read() && {
    std::string joined;
    std::string_view key;
    for (std::string_view line; lines_.next(line);) {
      if (line.ends_with('\\') && line.front() != '#') {
        joined.clear();
        do {
          const bool more = line.ends_with('\\');
          joined.append(line.substr(0, line.size() - (more ? 1 : 0))).push_back(' ');
          if (!more) break;
        } while (lines_.next(line));
        line = joined;
      }
      key = take_word(line);
      statement(key, line);
    }
    finish(key);
    return std::move(mesh_);
  }

 private:
  void statement(std::string_view key, std::string_view rest) {
    if (key == "v") return vertex(lines_.numbers(rest));
    if (key == "f") return face(lines_.numbers(rest));
    if (key == "vt") return uv(lines_.numbers(rest));
    if (key == "vn") return normal(lines_.numbers(rest));
    if (key == "o" || key == "g" || key == "usemtl") {
      if (key == "o") part_.group.clear();
      (key == "o" ? part_.object : key == "g" ? part_.group : part_.material) = trimmed(rest);
      if (foreign_name_.empty() && to_utf8(rest) != rest) foreign_name_ = trimmed(rest);
      renamed_ = true;
    } else if (key == "mtllib" && !trimmed(rest).empty()) {
      appearance_.material_libraries.emplace_back(trimmed(rest));
    } else if (key == "l" || key == "curv" || key == "surf") {
      ++curves_;
    } else if (!key.empty() && key.front() != '#') {
      // A spreadsheet's "v,1,2,3", or a statement in capitals.
      const std::size_t end = std::min(key.find_first_of(",;"), key.size());
      const std::string bare = lower_case(key.substr(0, end));
      if (bare != key && (bare == "v" || bare == "f" || bare == "vt" || bare == "vn")) {
        statement(bare, {key.data() + end, key.size() - end + rest.size()});
      }
    }
  }

  void vertex(std::string_view numbers) {
    if (mesh_.vertex_count() == kMaxVertices) {
      lines_.error("the vertices are past the limit of {}", kMaxVertices);
    }
    mesh_.positions.push_back(lines_.take_point(numbers));
    if (numbers.empty()) return;
    Color color = kWhite;
    std::size_t count = 0;
    for (std::string_view word; count < 4 && !(word = take_word(numbers)).empty();) {
      color[count++] = to_channel(lines_.finite(word, "colour or weight"));
    }
    // A single further number is a weight for curves.
    if (count < 3) return;
    mesh_.colors.resize(mesh_.vertex_count(), kWhite);
    mesh_.colors.back() = color;
  }

  void uv(std::string_view numbers) {
    const double u = lines_.finite(take_word(numbers), "texture coordinate");
    const std::string_view v = take_word(numbers);
    mesh_.uvs.push_back(
        {u, v.empty() && !lines_.unterminated() ? 0 : lines_.finite(v, "texture coordinate")});
  }

  /// Normals are recomputed, so a NaN here, which exporters write for flat faces, does no harm.
  void normal(std::string_view numbers) {
    Vec3 direction;
    for (int axis = 0; axis < 3; ++axis) {
      const std::string_view word = take_word(numbers);
      if (word.empty()) lines_.error("a normal needs three numbers");
      direction[axis] = parse_number(word).value_or(0);
    }
    labels_.push_back(smoothing_label(direction));
  }

  /// Takes one index, and the slash after it, from a corner such as "7/3/1". An empty one gives `kNoIndex`.
  Index take_index(std::string_view& corner, std::string_view whole, std::size_t defined, Reach& reach) {
    const char* const end = corner.data() + corner.size();
    std::int64_t index = 0;
    const auto [stop, error] = std::from_chars(corner.data(), end, index);
    if (stop != end && *stop != '/') {
      lines_.error("the corner {} is not made of whole numbers", excerpt(whole));
    }
    const bool empty = stop == corner.data();
    corner = {stop == end ? end : stop + 1, end};
    // Some exporters write 0 for a missing UV or normal.
    if ((empty || (index == 0 && error == std::errc())) && &reach != &vertices_) return kNoIndex;
    const std::int64_t position = index < 0 ? static_cast<std::int64_t>(defined) + index : index - 1;
    if (position < 0 || position >= kNoIndex) {
      lines_.error("the {} index in {} is out of range; OBJ counts from 1", reach.noun, excerpt(whole));
    }
    if (static_cast<std::size_t>(position) >= reach.count) {
      reach = {reach.noun, static_cast<std::size_t>(position) + 1, lines_.number()};
    }
    return static_cast<Index>(position);
  }

  void face(std::string_view corners) {
    if (std::exchange(renamed_, false)) begin_part(mesh_, part_);
    const std::size_t first = mesh_.corners.size();
    std::string_view previous;
    for (std::string_view word; !(word = take_word(corners)).empty(); previous = word) {
      if (lines_.unterminated() && !previous.empty() &&
          (word.ends_with('/') != previous.ends_with('/') ||
           std::count(word.begin(), word.end(), '/') != std::count(previous.begin(), previous.end(), '/'))) {
        lines_.error("the corner {} is incomplete", excerpt(word));
      }
      std::string_view rest = word;
      mesh_.corners.push_back(take_index(rest, word, mesh_.vertex_count(), vertices_));
      if (rest.empty()) continue;
      set_last(mesh_.corner_uvs, take_index(rest, word, mesh_.uvs.size(), uvs_));
      set_last(mesh_.corner_smoothing, take_index(rest, word, labels_.size(), normals_));
    }
    if (mesh_.corners.size() > kMaxCorners) {
      lines_.error("the faces are past the limit of {} corners", kMaxCorners);
    }
    if (mesh_.corners.size() - first < 3) lines_.error("a face needs at least three corners");
    mesh_.face_offsets.push_back(static_cast<Index>(mesh_.corners.size()));
  }

  void set_last(std::vector<Index>& of_corner, Index value) const {
    if (value == kNoIndex) return;
    if (of_corner.size() + 1 != mesh_.corners.size()) of_corner.resize(mesh_.corners.size() - 1, kNoIndex);
    of_corner.push_back(value);
  }

  /// OBJ has no counts and no end mark, so a cut between numbers shows only in what is missing.
  void check_whole(std::string_view last_key) const {
    if (!lines_.unterminated()) return;
    std::vector<char> used(mesh_.vertex_count());
    for (const Index v : mesh_.corners) used[v] = 1;
    const auto unused = static_cast<std::size_t>(std::count(used.begin(), used.end(), 0));
    const bool faces_missing = last_key == "f" && unused > std::max<std::size_t>(8, used.size() / 100);
    const bool normals_missing =
        mesh_.corners.empty() && (!mesh_.uvs.empty() || (!labels_.empty() && labels_.size() < used.size()));
    if (faces_missing || normals_missing) {
      lines_.error("{} of {} vertices are in no face (add a final line break if that is meant)", unused,
                   used.size());
    }
  }

  void finish(std::string_view last_key) {
    if (mesh_.uvs.empty()) mesh_.corner_uvs.clear();
    for (const auto& [reach, defined] :
         {std::pair{vertices_, mesh_.vertex_count()}, std::pair{uvs_, mesh_.uvs.size()}}) {
      if (reach.count <= defined || (defined == 0 && reach.noun != vertices_.noun)) continue;
      fail("{}:{}: a face uses {} {}, but the file has only {}", lines_.name(), reach.line, reach.noun,
           reach.count, defined);
    }
    check_whole(last_key);
    if (!mesh_.corner_uvs.empty()) mesh_.corner_uvs.resize(mesh_.corners.size(), kNoIndex);
    if (!mesh_.corner_smoothing.empty()) mesh_.corner_smoothing.resize(mesh_.corners.size(), kNoIndex);
    for (Index& label : mesh_.corner_smoothing) label = label < labels_.size() ? labels_[label] : 0;
    normalize_colors(mesh_.colors);
    if (!mesh_.colors.empty()) mesh_.colors.resize(mesh_.vertex_count(), kWhite);
    if (!appearance_.material_libraries.empty()) {
      // Only an output that takes the materials depends on these files, and it looks for them again.
      const FileLogScope unlogged(nullptr);
      appearance_.library_files = material_library_files(appearance_);
      mesh_.appearance = std::make_shared<Appearance>(std::move(appearance_));
    }
    if (curves_ > 0) {
      mesh_.notes.push_back(fmt::format("{}: left out {}", lines_.name(),
                                        counted(curves_, "line or curve", "lines or curves")));
    }
    if (!foreign_name_.empty()) {
      mesh_.notes.push_back(
          fmt::format("{}: the name {} is not UTF-8, so only an OBJ output keeps all its letters",
                      lines_.name(), excerpt(foreign_name_)));
    }
  }

  Lines lines_;
  Mesh mesh_;
  Appearance appearance_;
  std::vector<Index> labels_;
  Part part_;
  bool renamed_ = false;
  /// The first object, group or material name that is not UTF-8.
  std::string foreign_name_;
  std::size_t curves_ = 0;
  Reach vertices_{"vertex"};
  Reach uvs_{"UV"};
  Reach normals_{"normal"};
};

}  // namespace

Mesh read_obj(const Path& path) { return ObjReader(read_text(path), path).read(); }

}  // namespace pliant::io
