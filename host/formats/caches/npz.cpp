#include "formats/caches/npz.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "files/bytes.hpp"
#include "files/text.hpp"

namespace pliant::io {
namespace {

using Array = NpzContents::Array;

/// A name's words in lower case, each between spaces: " vertex normals " for "vertexNormals" or
/// "vertex_normals".
std::string spaced_words(std::string_view name) {
  std::string words = " ";
  for (const char c : name) {
    const bool is_gap = is_digit(c) || std::string_view(" _-./").find(c) != std::string_view::npos;
    if (words.back() != ' ' && (is_gap || (c >= 'A' && c <= 'Z' && words.back() >= 'a'))) words += ' ';
    if (!is_gap) words += c;
  }
  return lower_case(words.back() == ' ' ? words : words + ' ');
}

enum class Where { kAnywhere, kLast };

/// Whether the array's name has one of the words in `list`, or its plural.
bool is_called(const Array& array, std::string_view list, Where where) {
  const std::string name = spaced_words(array.name);
  const auto has = [&](const std::string& word) {
    return where == Where::kLast ? name.ends_with(word) : name.find(word) != std::string::npos;
  };
  while (!list.empty()) {
    const std::string_view word = take_word(list);
    if (has(fmt::format(" {} ", word)) || has(fmt::format(" {}s ", word))) return true;
  }
  return false;
}

bool is_called_points(const Array& array) {
  return is_called(array, "v vert vertex vertices point pts position pos xyz coord coordinate",
                   Where::kAnywhere) &&
         !is_called(array, "joint bone", Where::kAnywhere);
}

bool is_called_faces(const Array& array) {
  return is_called(array, "f face tri triangle quad polygon poly indices", Where::kLast) &&
         !is_called(array, "uv vt tex texture normal", Where::kAnywhere);
}

bool is_called_other_data(const Array& array) {
  return is_called_faces(array) ||
         is_called(array,
                   "normal vn tangent color colour rgb uv velocity velocities weight angle rot rotation "
                   "orient trans transl translation beta dmpl",
                   Where::kLast);
}

double size_of(const Array& array) {
  return static_cast<double>(array.shape.frames) * static_cast<double>(array.shape.vertices);
}

std::string names_of(const std::vector<Array>& arrays) {
  std::vector<std::string> names(arrays.size());
  std::ranges::transform(arrays, names.begin(), &Array::name);
  return names.empty() ? "none" : one_line(fmt::format("{}", fmt::join(names, ", ")));
}

/// One entry of an array of 1, 2, 4 or 8-byte integers.
std::int64_t load_integer(const char* bytes, const NpyHeader& header) {
  const auto as = [&]<class Signed>(Signed /*type*/) -> std::int64_t {
    const auto value = load<Signed>(bytes, header.order);
    return header.type[0] == 'u' ? static_cast<std::int64_t>(static_cast<std::make_unsigned_t<Signed>>(value))
                                 : value;
  };
  const char size = header.type[1];
  return size == '1'   ? as(std::int8_t{})
         : size == '2' ? as(std::int16_t{})
         : size == '4' ? as(std::int32_t{})
                       : as(std::int64_t{});
}

bool is_table_of_integers(const NpyHeader& header) {
  return header.type.size() == 2 && (header.type[0] == 'i' || header.type[0] == 'u') &&
         std::string_view("1248").find(header.type[1]) != std::string_view::npos &&
         header.shape.size() == 2 && header.shape[0] > 0 && header.shape[1] >= 3;
}

}  // namespace

NpzContents::NpzContents(ZipArchive& archive, const Mesh* rest) : archive_(archive), path_(archive.name()) {
  for (std::size_t m = 0; m < archive.members().size(); ++m) {
    const std::string& member = archive.members()[m];
    // An archive that macOS packed has a hidden twin of each member.
    if (!member.ends_with(".npy") || member.starts_with("__MACOSX/")) continue;
    archive.select(m);
    const NpyHeader header = read_npy_header(
        archive.name(), [&](std::size_t offset, std::size_t count) { return archive.read(offset, count); });
    arrays_.push_back({m, to_utf8(member.substr(0, member.size() - 4)), header,
                       point_shape(header).value_or(PointShape{})});
  }
  const auto fits = [&](const Array& array) {
    return rest != nullptr && std::cmp_equal(array.shape.vertices, rest->vertex_count());
  };
  const bool is_body_model = std::ranges::any_of(
      arrays_, [](const Array& array) { return is_called(array, "beta trans transl", Where::kLast); });
  for (const Array& array : arrays_) {
    if (!holds_floats(array.header) || !point_shape(array.header) || is_called_other_data(array)) continue;
    // Only a mesh can show that the three numbers for each joint are no point.
    const bool is_angles = is_called(array, "pose", Where::kAnywhere) && !is_called_points(array) &&
                           (is_body_model || array.shape.flat) && !fits(array);
    if (!is_angles) points_.push_back(array);
    if (is_angles && angles_.empty()) angles_ = array.name;
  }
  if (points_.empty()) return;

  const std::int64_t vertices = std::ranges::max(points_, {}, [&](const Array& array) {
                                  return std::tuple(fits(array), is_called_points(array), size_of(array));
                                }).shape.vertices;
  std::erase_if(points_, [&](const Array& array) { return array.shape.vertices != vertices; });
  std::ranges::stable_sort(points_, std::greater(), [](const Array& array) {
    return std::tuple(array.shape.frames > 1, is_called_points(array), size_of(array));
  });
}

NpyHeader NpzContents::select(const std::string& clip, Notes& notes) {
  if (clip.empty() && points_.empty()) {
    fail(
        "{}: there is no array of points in float32 or float64; it has {}{}", path_, names_of(arrays_),
        angles_.empty()
            ? ""
            : fmt::format(
                  ". {} holds joint angles, as a body model's files do; run the model, and save its vertices",
                  excerpt(angles_)));
  }
  const auto chosen = clip.empty() ? points_.begin() : std::ranges::find(arrays_, clip, &Array::name);
  if (!clip.empty() && chosen == arrays_.end()) {
    fail("{}: there is no array {}; it has {}", path_, excerpt(clip), names_of(arrays_));
  }
  std::vector<Array> others = arrays_;
  std::erase_if(others,
                [&](const Array& array) { return array.member == chosen->member || is_called_faces(array); });
  if (clip.empty() && !others.empty()) {
    // Between names that say nothing, the choice was a guess.
    const bool has_rival = points_.size() > 1 && is_called_points(points_[1]) == is_called_points(*chosen) &&
                           (points_[1].shape.frames > 1) == (chosen->shape.frames > 1);
    notes.emplace_back(fmt::format("{}: read the array {}, and not {}; --clip picks another", path_,
                                   one_line(chosen->name), names_of(others)),
                       has_rival);
  }
  archive_.select(chosen->member);
  return chosen->header;
}

std::vector<std::string> NpzContents::clips() const {
  std::vector<std::string> names;
  for (const Array& array : points_) {
    if (array.shape.frames > 1 && is_called_points(array) == is_called_points(points_[0])) {
      names.push_back(array.name);
    }
  }
  return names;
}

std::string NpzContents::rest() const {
  const auto found = std::ranges::find_if(points_, [](const Array& array) {
    return array.shape.frames == 1 &&
           (is_called_points(array) || is_called(array, "rest neutral template", Where::kAnywhere));
  });
  return found == points_.end() ? "" : found->name;
}

void NpzContents::add_faces(Mesh& mesh) {
  const auto faces = std::ranges::find_if(arrays_, [](const Array& array) {
    return is_called_faces(array) && is_table_of_integers(array.header);
  });
  if (faces == arrays_.end()) return;
  const NpyHeader& header = faces->header;
  const auto rows = static_cast<std::size_t>(header.shape[0]);
  const auto columns = static_cast<std::size_t>(header.shape[1]);
  const auto size = static_cast<std::size_t>(header.type[1] - '0');
  archive_.select(faces->member);
  if (rows > kMaxCorners / columns) {
    fail("{}: the faces' corners are past the limit of {}", archive_.name(), kMaxCorners);
  }
  const std::string bytes = archive_.read(header.offset, rows * columns * size);
  std::vector<Index> face;
  for (std::size_t f = 0; f < rows; ++f) {
    face.clear();
    for (std::size_t c = 0; c < columns; ++c) {
      const std::int64_t vertex =
          load_integer(&bytes[size * (header.fortran_order ? c * rows + f : f * columns + c)], header);
      // A triangle among quads ends in −1.
      if (vertex == -1 && c >= 3) continue;
      if (vertex < 0 || std::cmp_greater_equal(vertex, mesh.vertex_count())) {
        fail("{}: face {} has the vertex {}, but there are {}, numbered from 0", archive_.name(), f, vertex,
             mesh.vertex_count());
      }
      face.push_back(static_cast<Index>(vertex));
    }
    mesh.add_face(face);
  }
}

}  // namespace pliant::io
