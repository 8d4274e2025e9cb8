#include "formats/caches/npy.hpp"

#include <algorithm>

#include "files/bytes.hpp"
#include "files/text.hpp"

namespace pliant::io {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

/// The text of a value in a .npy header, which is a Python dictionary.
std::string_view value_of(std::string_view header, std::string_view key, const std::string& name) {
  const std::size_t at = header.find(':', header.find(key));
  if (at == std::string_view::npos) fail("{}: the .npy header has no {}", name, excerpt(key));
  const std::string_view value = trimmed(header.substr(at + 1));
  return trimmed(value.substr(0, value.starts_with('(') ? value.find(')') + 1 : value.find_first_of(",}")));
}

}  // namespace

std::optional<PointShape> point_shape(const NpyHeader& header) {
  const std::vector<std::int64_t>& sizes = header.shape;
  if (sizes.size() == 3 && sizes[2] == 3) return PointShape{sizes[0], sizes[1]};
  if (sizes.size() != 2 || sizes[1] % 3 != 0) return {};
  return sizes[1] == 3 ? PointShape{1, sizes[0]} : PointShape{sizes[0], sizes[1] / 3, true};
}

NpyHeader read_npy_header(const std::string& name,
                          const std::function<std::string(std::size_t, std::size_t)>& read) {
  const std::string start = read(0, 12);
  if (!start.starts_with(kMagic)) fail("{}: this is not a .npy file; write it with numpy.save", name);
  const std::size_t prefix = start[6] == 1 ? 10 : 12;
  const std::size_t length = start[6] == 1 ? load<std::uint16_t>(&start[8]) : load<std::uint32_t>(&start[8]);
  constexpr std::size_t kLongestHeader = std::size_t{1} << 20U;
  if (length > kLongestHeader) {
    fail("{}: the .npy header is past the limit of {} bytes", name, kLongestHeader);
  }
  const std::string text = read(prefix, length);
  const std::string_view type = value_of(text, "descr", name);
  const std::string_view shape = value_of(text, "shape", name);

  NpyHeader header;
  header.type = type.size() == 5 ? type.substr(2, 2) : "";
  header.order = type.size() == 5 && type[1] == '>' ? std::endian::big : std::endian::little;
  header.fortran_order = value_of(text, "fortran_order", name) == "True";
  header.offset = prefix + length;
  header.type_text = one_line(to_utf8(type.substr(0, 20)));
  header.shape_text = excerpt(shape);
  std::string numbers(shape);
  std::replace_if(
      numbers.begin(), numbers.end(), [](char c) { return c == '(' || c == ')' || c == ',' || c == 'L'; },
      ' ');
  for (std::string_view rest = numbers; !trimmed(rest).empty();) {
    header.shape.push_back(parse_integer(take_word(rest)).value_or(-1));
  }
  return header;
}

NpyHeader read_npy_header(const InputFile& file) {
  return read_npy_header(file.name(),
                         [&](std::size_t offset, std::size_t count) { return file.read(offset, count); });
}

std::string npy_header(std::string_view type, std::string_view shape) {
  // Padded so that the data starts at byte 128, a multiple of 64.
  const std::string dictionary = fmt::format(
      "{:<117}\n", fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': {}, }}", type, shape));
  std::string header = std::string(kMagic) + '\x01' + '\0';
  append(header, static_cast<std::uint16_t>(dictionary.size()));
  return header + dictionary;
}

}  // namespace pliant::io
