// Geomview's Object File Format, as text, with its ST, C and N variants.

#include <algorithm>

#include "files/text.hpp"
#include "formats/formats.hpp"
#include "formats/parts.hpp"
#include "mesh/normals.hpp"

namespace pliant::io {
namespace {

class OffReader {
 public:
  OffReader(std::string_view text, const Path& path) : lines_(text, path.string()) {}

  Mesh read() && {
    std::string_view counts = header();
    const std::int64_t vertices = lines_.integer(take_word(counts), "vertex count");
    const std::int64_t faces = lines_.integer(take_word(counts), "face count");
    // The shortest lines are "0 0 0" and "3 0 1 2".
    const auto room = static_cast<std::int64_t>(lines_.rest().size()) + 1;
    if (vertices < 0 || faces < 0 || vertices > room / 6 || faces > (room - 6 * vertices) / 8) {
      lines_.error(
          "the header claims {} vertices and {} faces, more than the file holds; it may be cut short",
          vertices, faces);
    }
    if (static_cast<std::size_t>(vertices) > kMaxVertices) {
      lines_.error("the vertices are past the limit of {}", kMaxVertices);
    }
    for (std::int64_t v = 0; v < vertices; ++v) vertex(next_numbers("vertices"));
    for (std::int64_t f = 0; f < faces; ++f) face(next_numbers("faces"));
    for (std::string_view line; lines_.next(line);) {
      // Edges may follow, two numbers a line; anything longer is data that the header left out.
      std::string_view words = lines_.numbers(line);
      if (parse_integer(take_word(words)) >= 3 && !take_word(words).empty() && !take_word(words).empty()) {
        lines_.error("there are more faces than the {} that the header states", faces);
      }
    }

    normalize_colors(mesh_.colors);
    normalize_colors(mesh_.face_colors);
    if (!mesh_.face_colors.empty()) mesh_.face_colors.resize(mesh_.face_count(), kWhite);
    if (has_uvs_) mesh_.corner_uvs = mesh_.corners;
    for (std::size_t c = 0; has_normals_ && c < mesh_.corners.size(); ++c) {
      mesh_.corner_smoothing.push_back(labels_[mesh_.corners[c]]);
    }
    return std::move(mesh_);
  }

 private:
  /// Reads up to the counts, and returns them. The keyword is optional, and ModelNet runs it into the counts.
  std::string_view header() {
    for (std::string_view line; lines_.next(line);) {
      if (line.empty() || line.front() == '#') continue;
      if (is_digit(line.front()) && line.find("OFF") == std::string_view::npos) return lines_.numbers(line);
      const std::string word = lower_case(line.substr(0, line.find_first_of(" \t")));
      const std::size_t at = word.find("off");
      if (at == std::string::npos || word.find_first_not_of("stcn4") != at) continue;
      if (word.find('4') < at || line.find("nOFF") == 0 || line.find("BINARY") != std::string_view::npos) {
        lines_.error("only three-dimensional OFF in text form can be read");
      }
      has_uvs_ = word.starts_with("st");
      has_colors_ = word.find('c') < at;
      has_normals_ = word.find('n') < at;
      const std::string_view counts = trimmed(lines_.numbers(line.substr(at + 3)));
      return counts.empty() ? next_numbers("counts") : counts;
    }
    fail("{}: this is not an OFF file: it has no OFF line and no counts", lines_.name());
  }

  std::string_view next_numbers(std::string_view what) {
    for (std::string_view line; lines_.next(line);) {
      if (const std::string_view numbers = trimmed(lines_.numbers(line)); !numbers.empty()) return numbers;
    }
    fail("{}: the file is cut short: it ends within its {}", lines_.name(), what);
  }

  [[nodiscard]] std::vector<double> remaining(std::string_view numbers) const {
    std::vector<double> values;
    for (std::string_view word; !(word = take_word(numbers)).empty();) {
      values.push_back(lines_.finite(word, "value"));
    }
    return values;
  }

  static Color to_color(std::span<const double> values) {
    Color color = kWhite;
    for (std::size_t k = 0; values.size() >= 3 && k < std::min<std::size_t>(values.size(), 4); ++k) {
      color[k] = to_channel(values[k]);
    }
    return color;
  }

  void vertex(std::string_view numbers) {
    mesh_.positions.push_back(lines_.take_point(numbers));
    if (has_normals_) labels_.push_back(smoothing_label(lines_.take_point(numbers)));
    std::vector<double> values = remaining(numbers);
    if (has_uvs_) {
      if (values.size() < 2) lines_.error("a texture coordinate is missing");
      mesh_.uvs.push_back({values[values.size() - 2], values.back()});
      values.resize(values.size() - 2);
    }
    if (has_colors_) mesh_.colors.push_back(to_color(values));
  }

  void face(std::string_view numbers) {
    const std::int64_t size = lines_.integer(take_word(numbers), "corner count");
    if (size < 3) lines_.error("a face needs at least three corners");
    corners_.clear();
    for (std::int64_t k = 0; k < size; ++k) {
      const std::int64_t v = lines_.integer(take_word(numbers), "vertex index");
      if (v < 0 || static_cast<std::size_t>(v) >= mesh_.vertex_count()) {
        lines_.error("a face uses vertex {}, but there are {}, numbered from 0", v, mesh_.vertex_count());
      }
      corners_.push_back(static_cast<Index>(v));
    }
    mesh_.add_face(corners_);
    if (const std::vector<double> values = remaining(numbers); values.size() >= 3) {
      mesh_.face_colors.resize(mesh_.face_count(), kWhite);
      mesh_.face_colors.back() = to_color(values);
    }
  }

  Lines lines_;
  Mesh mesh_;
  std::vector<Index> labels_;
  std::vector<Index> corners_;
  bool has_uvs_ = false;
  bool has_colors_ = false;
  bool has_normals_ = false;
};

}  // namespace

Mesh read_off(const Path& path) { return OffReader(read_text(path), path).read(); }

}  // namespace pliant::io
