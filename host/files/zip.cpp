#include "files/zip.hpp"

#include <minizip/unzip.h>

#include <algorithm>
#include <array>
#include <optional>

#include "core/fail.hpp"
#include "files/input_file.hpp"
#include "files/text.hpp"
#include "interrupt.hpp"

namespace pliant::io {

struct ZipArchive::State {
  struct Member {
    unz64_file_pos place{};
    unz_file_info64 info{};
  };

  std::string path;
  std::size_t file_size = 0;
  std::unique_ptr<void, int (*)(unzFile)> zip{nullptr, unzClose};
  std::vector<Member> members;
  const Member* selected = nullptr;
  /// Within the selected member, if it is open.
  std::optional<std::size_t> position;
};

ZipArchive::ZipArchive(const std::filesystem::path& path)
    : state_(std::make_unique<State>()), name_(path.string()) {
  State& s = *state_;
  s.path = name_;
  s.file_size = InputFile(path).size();
  s.zip.reset(unzOpen64(path.c_str()));
  unz_global_info64 archive{};
  if (!s.zip || unzGetGlobalInfo64(s.zip.get(), &archive) != UNZ_OK) {
    fail("{}: this is not a zip archive, or it is cut short", name_);
  }
  if (archive.number_entry > kMaxMembers) {
    fail("{}: its members are past the limit of {}", name_, kMaxMembers);
  }
  for (std::size_t m = 0; m < archive.number_entry; ++m) {
    State::Member& member = s.members.emplace_back();
    std::array<char, 512> name{};
    if ((m == 0 ? unzGoToFirstFile : unzGoToNextFile)(s.zip.get()) != UNZ_OK ||
        unzGetCurrentFileInfo64(s.zip.get(), &member.info, name.data(), name.size() - 1, nullptr, 0, nullptr,
                                0) != UNZ_OK ||
        unzGetFilePos64(s.zip.get(), &member.place) != UNZ_OK) {
      fail("{}: the archive's list of members is damaged", name_);
    }
    members_.emplace_back(name.data());
  }
}

ZipArchive::~ZipArchive() = default;

void ZipArchive::select(std::size_t member) {
  State& s = *state_;
  s.selected = &s.members[member];
  s.position.reset();
  name_ = fmt::format("{}: {}", s.path, one_line(to_utf8(members_[member])));
  const unz_file_info64& info = s.selected->info;
  if ((info.flag & 1U) != 0 || (info.compression_method != 0 && info.compression_method != Z_DEFLATED)) {
    fail("{}: it is encrypted, or packed otherwise than by deflate", name_);
  }
  constexpr std::size_t kDeflatesBest = 1032;
  if (info.compressed_size > s.file_size || info.uncompressed_size / kDeflatesBest > info.compressed_size) {
    fail("{}: it claims {} bytes, more than the file holds", name_, info.uncompressed_size);
  }
}

std::size_t ZipArchive::size() const { return state_->selected->info.uncompressed_size; }

void ZipArchive::check_range(std::size_t offset, std::size_t count) const {
  if (offset > size() || count > size() - offset) fail("{}: it is cut short, at {} bytes", name_, size());
}

void ZipArchive::unpack(std::span<char> bytes) {
  while (!bytes.empty()) {
    check_interrupt();
    const auto asked = static_cast<unsigned>(std::min<std::size_t>(bytes.size(), 1U << 24U));
    const int given = unzReadCurrentFile(state_->zip.get(), bytes.data(), asked);
    if (given <= 0) fail("{}: its data is damaged", name_);
    bytes = bytes.subspan(static_cast<std::size_t>(given));
  }
}

void ZipArchive::read(std::size_t offset, std::span<char> bytes) {
  check_range(offset, bytes.size());
  State& s = *state_;
  std::size_t at = std::exchange(s.position, std::nullopt).value_or(offset + 1);
  if (at > offset) {
    if (unzGoToFilePos64(s.zip.get(), &s.selected->place) != UNZ_OK ||
        unzOpenCurrentFile(s.zip.get()) != UNZ_OK) {
      fail("{}: its header is damaged", name_);
    }
    at = 0;
  }
  for (std::string skipped; at < offset; at += skipped.size()) {
    skipped.resize(std::min<std::size_t>(offset - at, 1U << 16U));
    unpack(skipped);
  }
  unpack(bytes);
  if (offset + bytes.size() < size()) {
    s.position = offset + bytes.size();
  } else if (unzCloseCurrentFile(s.zip.get()) != UNZ_OK) {
    fail("{}: its data is damaged: the checksum differs", name_);
  }
}

std::string ZipArchive::read(std::size_t offset, std::size_t count) {
  check_range(offset, count);
  std::string bytes(count, '\0');
  read(offset, bytes);
  return bytes;
}

}  // namespace pliant::io
