// Binary FBX. A record is its end's offset in the file, the count and length of its values, and its name;
// then the values, each after a letter for its type; then its children.

#include <zlib.h>

#include "files/bytes.hpp"
#include "files/text.hpp"
#include "formats/fbx/record.hpp"

namespace pliant::io::fbx::binary {
namespace {

/// Takes bytes from the front of some of a file's.
class ByteCursor {
 public:
  ByteCursor(const File& file, std::string_view bytes) : file_(file), rest_(bytes) {}

  [[nodiscard]] bool at_end() const { return rest_.empty(); }
  [[nodiscard]] std::size_t offset() const {
    return static_cast<std::size_t>(rest_.data() - file_.bytes().data());
  }

  std::string_view take(std::uint64_t count) {
    if (count > rest_.size()) {
      file_.error("the record at byte {} claims more than the file holds there; it may be cut short",
                  offset());
    }
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  template <class Number>
  Number take() {
    return load<Number>(take(sizeof(Number)).data());
  }

 private:
  const File& file_;
  std::string_view rest_;
};

Value whole(std::int64_t integer) { return {static_cast<double>(integer), integer}; }

/// An array gives an empty value.
Value take_value(ByteCursor& cursor, const File& file) {
  switch (cursor.take<char>()) {
    case 'B':
    case 'C':
    case 'Z':
      return whole(cursor.take<std::uint8_t>());
    case 'Y':
      return whole(cursor.take<std::int16_t>());
    case 'I':
      return whole(cursor.take<std::int32_t>());
    case 'L':
      return whole(cursor.take<std::int64_t>());
    case 'F':
      return {cursor.take<float>()};
    case 'D':
      return {cursor.take<double>()};
    case 'R':
    case 'S':
      return {.text = cursor.take(cursor.take<std::uint32_t>())};
    case 'b':
    case 'c':
    case 'd':
    case 'f':
    case 'i':
    case 'l':
      cursor.take(8);
      cursor.take(cursor.take<std::uint32_t>());
      return {};
    default:
      file.error("the value at byte {} is of no known type", cursor.offset() - 1);
  }
}

template <class Number>
std::vector<double> take_array(ByteCursor& cursor, const Record& record) {
  // Deflate packs no tighter than this.
  constexpr std::size_t kBestRatio = 1032;
  const std::size_t count = cursor.take<std::uint32_t>();
  const auto encoding = cursor.take<std::uint32_t>();
  std::string_view stored = cursor.take(cursor.take<std::uint32_t>());
  if (count == 0) return {};
  const std::size_t bytes = count * sizeof(Number);
  const auto refuse = [&] {
    record.file->error("the array {} is damaged: it does not hold the {} that it claims",
                       excerpt(record.name), counted(count, "number"));
  };
  if (encoding == 0 ? bytes != stored.size() : encoding != 1 || bytes > kBestRatio * stored.size()) refuse();
  record.file->spend(count + stored.size() / 64);

  std::string unpacked;
  if (encoding == 1) {
    unpacked.resize(bytes);
    uLongf size = bytes;
    const int status = ::uncompress(reinterpret_cast<Bytef*>(unpacked.data()), &size,
                                    reinterpret_cast<const Bytef*>(stored.data()), stored.size());
    if (status != Z_OK || size != bytes) refuse();
    stored = unpacked;
  }
  std::vector<double> all(count);
  for (std::size_t i = 0; i < count; ++i) {
    all[i] = static_cast<double>(load<Number>(&stored[i * sizeof(Number)]));
  }
  return all;
}

}  // namespace

Records split(const File& file, std::string_view body, bool closed) {
  Records records;
  ByteCursor cursor(file, body);
  const auto take_size = [&]() -> std::uint64_t {
    return file.version() >= 7500 ? cursor.take<std::uint64_t>() : cursor.take<std::uint32_t>();
  };
  while (closed || !cursor.at_end()) {
    const std::uint64_t end = take_size();
    take_size();
    const std::uint64_t head_size = take_size();
    const std::string_view name = cursor.take(cursor.take<std::uint8_t>());
    if (end == 0) break;
    const std::string_view head = cursor.take(head_size);
    // An end before here wraps to a length that no file holds.
    file.add(records, {&file, name, head, cursor.take(end - cursor.offset())});
  }
  return records;
}

Value value(const Record& record, std::size_t index) {
  ByteCursor cursor(*record.file, record.head);
  for (std::size_t i = 0; !cursor.at_end(); ++i) {
    const Value taken = take_value(cursor, *record.file);
    if (i == index) return taken;
  }
  return {};
}

std::vector<double> numbers(const Record& record) {
  ByteCursor cursor(*record.file, record.head);
  switch (cursor.take<char>()) {
    case 'd':
      return take_array<double>(cursor, record);
    case 'f':
      return take_array<float>(cursor, record);
    case 'i':
      return take_array<std::int32_t>(cursor, record);
    case 'l':
      return take_array<std::int64_t>(cursor, record);
    default:
      record.file->error("{} is not an array of numbers", excerpt(record.name));
  }
}

}  // namespace pliant::io::fbx::binary
