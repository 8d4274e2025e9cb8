
#include <cstdint>

#include "files/bytes.hpp"
#include "files/output_file.hpp"
#include "formats/caches/npy.hpp"
#include "pliant/matching.hpp"

namespace pliant {

void write_matching(const std::filesystem::path& path, std::span<const Index> main) {
  if (io::extension_of(path) != ".npy") fail("{}: a matching is written as .npy", path.string());
  std::string bytes = io::npy_header("<i8", fmt::format("({},)", main.size()));
  for (const Index facet : main) io::append(bytes, std::int64_t{facet});
  io::write_file(path, bytes);
}

std::vector<Index> read_matching(const std::filesystem::path& path) {
  const io::InputFile file(path);
  const io::NpyHeader header = io::read_npy_header(file);
  const std::size_t size = header.type == "i8" || header.type == "u8"   ? 8
                           : header.type == "i4" || header.type == "u4" ? 4
                                                                        : 0;
  if (size == 0 || header.shape.size() != 1) {
    fail("{}: the array is {} of shape {}; a matching is one row of 32- or 64-bit integers", file.name(),
         header.type_text, header.shape_text);
  }
  if (static_cast<std::size_t>(header.shape[0]) > kMaxMatchedPoints) {
    fail("{}: the entries are past the limit of {}", file.name(), kMaxMatchedPoints);
  }
  const std::string bytes = file.read(header.offset, header.shape[0] * size);
  std::vector<Index> main(header.shape[0]);
  for (std::size_t j = 0; j < main.size(); ++j) {
    const std::int64_t facet = size == 8 ? io::load<std::int64_t>(&bytes[8 * j], header.order)
                                         : io::load<std::int32_t>(&bytes[4 * j], header.order);
    if (facet < 0 || facet >= kNoIndex) {
      fail("{}: entry {} is {}, which is no facet's index", file.name(), j, facet);
    }
    main[j] = static_cast<Index>(facet);
  }
  return main;
}

}  // namespace pliant
