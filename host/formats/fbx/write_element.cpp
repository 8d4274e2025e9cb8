#include "formats/fbx/write_element.hpp"

#include <zlib.h>

#include <new>

#include "files/bytes.hpp"

namespace pliant::io::fbx::out {
namespace {

using namespace std::string_view_literals;

static_assert(std::endian::native == std::endian::little, "arrays are stored as they lie in memory");

constexpr std::string_view kSignature = "Kaydara FBX Binary  \0\x1a\0"sv;
constexpr std::string_view kCreationTime = "1970-01-01 10:00:00:000";
/// What the format derives from that time.
constexpr std::string_view kFileId = "\x28\xb3\x2a\xeb\xb6\x24\xcc\xc2\xbf\xc8\xb0\x2a\xa9\x2b\xfc\xf1";
constexpr std::string_view kFooterId = "\xfa\xbc\xab\x09\xd0\xc8\xd4\x66\xb1\x76\xfb\x83\x1c\xf7\x26\x7e";
constexpr std::string_view kLastBytes = "\xf8\x5a\x8c\x6a\xde\xf5\xd9\x7e\xec\xe9\x0c\xe3\x75\x8f\x29\x0b";

/// Three sizes and the length of a name. All zero, it marks the end of a list of records.
constexpr std::size_t kRecordHead = 13;
/// Deflate gains nothing on a shorter array.
constexpr std::size_t kLeastPackedBytes = 128;

/// For a file whose records end at this offset.
std::string footer_at(std::size_t offset) {
  std::string footer(kFooterId);
  footer.append(16 - (offset + footer.size()) % 16 + 4, '\0');
  append(footer, kVersion);
  return footer.append(120, '\0').append(kLastBytes);
}

}  // namespace

void Element::begin_value(char type) {
  ++value_count_;
  values_ += type;
}

void Element::put(bool value) {
  begin_value('C');
  values_ += static_cast<char>(value);
}

void Element::put(std::int32_t value) {
  begin_value('I');
  append(values_, value);
}

void Element::put(std::int64_t value) {
  begin_value('L');
  append(values_, value);
}

void Element::put(double value) {
  begin_value('D');
  append(values_, value);
}

void Element::put(std::string_view text) {
  begin_value('S');
  append(values_, static_cast<std::uint32_t>(text.size()));
  values_ += text;
}

void Element::put(Raw raw) {
  begin_value('R');
  append(values_, static_cast<std::uint32_t>(raw.bytes.size()));
  values_ += raw.bytes;
}

void Element::put(const Vec3& vector) {
  for (const double number : {vector.x, vector.y, vector.z}) put(number);
}

void Element::put(const Affine& map) {
  const auto [x, y, z] = transpose(map.linear);
  const Vec3& t = map.translation;
  put(std::vector<double>{x.x, x.y, x.z, 0, y.x, y.y, y.z, 0, z.x, z.y, z.z, 0, t.x, t.y, t.z, 1});
}

void Element::put_array(char type, std::span<const std::byte> bytes, std::size_t width) {
  if (bytes.size() > std::numeric_limits<std::uint32_t>::max()) {
    fail("its array {} is past the format's limit of 4 GiB; write a USD file", name_);
  }
  std::string_view stored(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  std::string packed;
  if (bytes.size() >= kLeastPackedBytes) {
    uLongf size = ::compressBound(bytes.size());
    packed.resize(size);
    if (::compress2(reinterpret_cast<Bytef*>(packed.data()), &size,
                    reinterpret_cast<const Bytef*>(bytes.data()), bytes.size(), Z_BEST_SPEED) != Z_OK) {
      throw std::bad_alloc();
    }
    stored = std::string_view(packed).substr(0, size);
  }
  begin_value(type);
  append(values_, static_cast<std::uint32_t>(bytes.size() / width));
  append(values_, std::uint32_t{packed.empty() ? 0U : 1U});
  append(values_, static_cast<std::uint32_t>(stored.size()));
  values_ += stored;
}

void Element::add_identity() {
  add("FileId", Raw{kFileId});
  add("CreationTime", kCreationTime);
}

/// Autodesk's reader drops a take whose stack or layer lacks the mark, even with nothing before it.
bool Element::has_end_mark() const {
  return !children_.empty() || value_count_ == 0 || name_ == "AnimationStack" || name_ == "AnimationLayer";
}

std::size_t Element::size() const {
  std::size_t bytes = kRecordHead + name_.size() + values_.size() + (has_end_mark() ? kRecordHead : 0);
  for (const Element& child : children_) bytes += child.size();
  return bytes;
}

void Element::write(OutputFile& file, std::string& pending) const {
  constexpr std::size_t kBufferBytes = std::size_t{1} << 20U;
  append(pending, static_cast<std::uint32_t>(file.size() + pending.size() + size()));
  append(pending, value_count_);
  append(pending, static_cast<std::uint32_t>(values_.size()));
  append(pending, static_cast<std::uint8_t>(name_.size()));
  pending.append(name_).append(values_);
  if (pending.size() >= kBufferBytes) {
    file.write(pending);
    pending.clear();
  }
  for (const Element& child : children_) child.write(file, pending);
  if (has_end_mark()) pending.append(kRecordHead, '\0');
}

void Element::write_file(OutputFile& file) const {
  std::string pending(kSignature);
  append(pending, kVersion);
  // The file's own list of records has an end mark, and no head.
  const std::size_t end = pending.size() + size() - kRecordHead;
  const std::string footer = footer_at(end);
  if (end + footer.size() > std::numeric_limits<std::uint32_t>::max()) {
    fail("{}: it would take {} bytes, which is past the limit of 4 GiB; write fewer clips, or a USD file",
         file.name(), end + footer.size());
  }
  file.expect(end + footer.size());
  for (const Element& child : children_) child.write(file, pending);
  file.write(pending.append(kRecordHead, '\0').append(footer));
}

}  // namespace pliant::io::fbx::out
