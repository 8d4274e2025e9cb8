#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "files/input_file.hpp"

// The header of NumPy's .npy.

namespace pliant::io {

struct NpyHeader {
  /// Without the byte order, as in "f4"; empty for a compound type.
  std::string type;
  /// An entry that is not a number is −1.
  std::vector<std::int64_t> shape;
  std::endian order = std::endian::little;
  bool fortran_order = false;
  /// Of the data.
  std::size_t offset = 0;
  /// For messages.
  std::string type_text;
  std::string shape_text;
};

/// How an array holds frames of points.
struct PointShape {
  std::int64_t frames = 0;
  std::int64_t vertices = 0;
  /// Stored as frames × 3V.
  bool flat = false;
};
/// None unless the shape is frames × vertices × 3, frames × 3V or vertices × 3.
std::optional<PointShape> point_shape(const NpyHeader& header);
inline bool holds_floats(const NpyHeader& header) { return header.type == "f4" || header.type == "f8"; }

/// `read(offset, count)` gives bytes of the file that errors call `name`.
NpyHeader read_npy_header(const std::string& name,
                          const std::function<std::string(std::size_t, std::size_t)>& read);
NpyHeader read_npy_header(const InputFile& file);
/// `type` is as in "<f4", and `shape` a Python tuple.
std::string npy_header(std::string_view type, std::string_view shape);

}  // namespace pliant::io
