// Wavefront OBJ: polygons, UVs, vertex colours, objects, groups and materials.

#include <algorithm>
#include <charconv>
#include <cstring>
#include <set>

#include "files/file_log.hpp"
#include "files/text.hpp"
#include "formats/formats.hpp"
#include "formats/obj/mtl.hpp"
#include "formats/parts.hpp"
#include "mesh/limits.hpp"
#include "mesh/normals.hpp"

namespace pliant::io {
namespace {

/// The highest index of one kind that faces use. It is checked at the end, as it may refer ahead.
struct Reach {
  std::string_view noun;
  std::size_t count = 0;
  std::size_t line = 0;
};

bool is_ascii(std::string_view text) {
  // Eight at a time, and with no early end, so that a large file takes no time worth measuring.
  std::uint64_t bits = 0;
  std::size_t at = 0;
  for (std::uint64_t word = 0; at + sizeof word <= text.size(); at += sizeof word) {
    std::memcpy(&word, &text[at], sizeof word);
    bits |= word;
  }
  for (; at < text.size(); ++at) bits |= static_cast<unsigned char>(text[at]);
  return (bits & 0x8080808080808080U) == 0;
}

bool takes_name(std::string_view key) {
  return key == "o" || key == "g" || key == "usemtl" || key == "mtllib";
}

/// Statements that hold nothing of a polygon mesh.
bool is_passed_over(std::string_view key) {
  std::string_view keys =
      "s p vp mg cstype deg bmat step curv2 parm trim hole scrv sp end con bevel c_interp d_interp lod "
      "usemap maplib "
      "shadow_obj trace_obj ctech stech";
  while (!keys.empty()) {
    if (take_word(keys) == key) return true;
  }
  return false;
}

/// Text that was pasted from a page has no-break spaces and the like. A name keeps its own bytes.
std::string with_plain_spaces(std::string_view line) {
  constexpr char kLatinSpace = '\xA0';
  std::string plain = plain_punctuation(std::string(line));
  std::replace(plain.begin(), plain.end(), kLatinSpace, ' ');
  std::string_view rest = plain;
  const std::string key(take_word(rest));
  const std::size_t start = line.find(key);
  if (!takes_name(key) || start == std::string_view::npos) return plain;
  std::string_view name = line.substr(start + key.size());
  for (const std::string_view space : {"\u00A0", "\u202F", "\u2009", "\u3000", "\xA0"}) {
    if (name.starts_with(space)) name.remove_prefix(space.size());
  }
  return key + ' ' + std::string(name);
}

class ObjReader {
 public:
  ObjReader(std::string_view text, const Path& path)
      : lines_(text, path.string()), is_ascii_(is_ascii(text)) {
    appearance_.folder = std::filesystem::absolute(path).parent_path();
  }

  Mesh read() && {
    std::string joined;
    std::string_view key;
    for (std::string_view line; lines_.next(line);) {
      if (line.ends_with('\\') && line.front() != '#') {
        joined.clear();
        while (is_continued(line)) {
          joined.append(line.substr(0, line.size() - 1)).push_back(' ');
          lines_.next(line);
        }
        line = joined.append(line);
      }
      if (!is_ascii_ && !is_ascii(line)) line = joined = with_plain_spaces(line);
      key = take_word(line);
      statement(key, line);
    }
    finish(key);
    return std::move(mesh_);
  }

 private:
  /// A backslash joins the next line to this one, unless that is a statement of its own: then it ends a name.
  [[nodiscard]] bool is_continued(std::string_view line) const {
    if (!line.ends_with('\\') || lines_.rest().empty()) return false;
    std::string_view next = lines_.rest().substr(0, lines_.rest().find('\n'));
    const std::string_view key = take_word(next);
    return !(key == "v" || key == "f" || key == "vt" || key == "vn" || key == "s" || key == "l" ||
             takes_name(key) || key.starts_with('#'));
  }

  std::string_view values(std::string_view list) {
    return lines_.numbers(list.ends_with('\\') ? list.substr(0, list.size() - 1) : list);
  }

  /// A spreadsheet's "v,1,2,3", a statement in capitals, or a line that is none.
  void unusual_statement(std::string_view key, std::string_view rest) {
    const std::size_t end = std::min(key.find_first_of(",;"), key.size());
    const std::string bare = lower_case(key.substr(0, end));
    const bool is_geometry = bare == "v" || bare == "f" || bare == "vt" || bare == "vn";
    if (bare != key && (is_geometry || (takes_name(bare) && end == key.size()))) {
      return statement(bare, {key.data() + end, key.size() - end + rest.size()});
    }
    if (bare.size() > 1 && (bare[0] == 'v' || bare[0] == 'f') &&
        parse_number(bare.substr(1, bare.find('/') - 1))) {
      lines_.error("{} lacks a space after its {}", excerpt(key), bare[0]);
    }
    if (!bare.empty() && !is_passed_over(bare) && unknown_lines_++ == 0) {
      first_unknown_ = fmt::format("{} on line {}", excerpt(key), lines_.number());
    }
  }

  void statement(std::string_view key, std::string_view rest) {
    if (key == "v") return vertex(values(rest));
    if (key == "f") return face(values(rest));
    if (key == "vt") return uv(values(rest));
    if (key == "vn") return normal(values(rest));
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
      unusual_statement(key, rest);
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
      if (mesh_.corners.size() - first == kMaxFaceCorners) {
        lines_.error("the face is past the limit of {} corners", kMaxFaceCorners);
      }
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
      std::set<std::string> used;
      for (const Part& part : mesh_.parts) used.insert(part.material);
      used.erase("");
      appearance_.material_names.assign(used.begin(), used.end());
      {
        // Only an output that takes the materials depends on these files, and it looks for them again.
        const FileLogScope unlogged(nullptr);
        appearance_.library_files = material_library_files(appearance_);
      }
      if (FileLogScope::current() != nullptr) {
        std::ranges::for_each(appearance_.material_libraries, log_name);
        std::ranges::for_each(appearance_.library_files, guard_materials);
      }
      mesh_.appearance = std::make_shared<Appearance>(std::move(appearance_));
    }
    if (curves_ > 0) {
      mesh_.notes.emplace_back(fmt::format("{}: left out {}", lines_.name(),
                                           counted(curves_, "line or curve", "lines or curves")));
    }
    if (unknown_lines_ > 0) {
      mesh_.notes.emplace_back(fmt::format("{}: left out {} that OBJ does not define, first {}",
                                           lines_.name(), counted(unknown_lines_, "statement"),
                                           first_unknown_));
    }
    if (!foreign_name_.empty()) {
      mesh_.notes.emplace_back(
          fmt::format("{}: the name {} is not UTF-8, so only an OBJ output keeps all its letters",
                      lines_.name(), excerpt(foreign_name_)));
    }
  }

  Lines lines_;
  bool is_ascii_;
  Mesh mesh_;
  Appearance appearance_;
  std::vector<Index> labels_;
  Part part_;
  bool renamed_ = false;
  /// The first object, group or material name that is not UTF-8.
  std::string foreign_name_;
  std::size_t curves_ = 0;
  std::size_t unknown_lines_ = 0;
  std::string first_unknown_;
  Reach vertices_{"vertex"};
  Reach uvs_{"UV"};
  Reach normals_{"normal"};
};

}  // namespace

Mesh read_obj(const Path& path) { return ObjReader(read_text(path), path).read(); }

}  // namespace pliant::io
