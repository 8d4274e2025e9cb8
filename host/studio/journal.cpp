#include "studio/journal.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <vector>

#include "core/fail.hpp"
#include "files/input_file.hpp"
#include "files/output_file.hpp"
#include "files/text.hpp"
#include "studio/digest.hpp"

namespace pliant::studio {
namespace {

constexpr std::string_view kBeforeRecord = R"({"record":)";
constexpr std::string_view kBeforeSum = R"(,"sum":")";
constexpr std::string_view kAfterSum = R"("})";
constexpr std::size_t kAfterRecordBytes = kBeforeSum.size() + kDigestLength + kAfterSum.size();

std::string lines_of(std::span<const std::string> records) {
  std::string lines;
  for (const std::string& record : records) {
    if (record.find('\n') != std::string::npos) fail("a record has to be one line");
    lines += fmt::format("{}{}{}{}{}\n", kBeforeRecord, record, kBeforeSum, digest_of(record), kAfterSum);
  }
  return lines;
}

/// None if the line is damaged.
std::optional<std::string_view> record_in(std::string_view line) {
  if (line.ends_with('\r')) line.remove_suffix(1);
  if (line.size() < kBeforeRecord.size() + kAfterRecordBytes) return std::nullopt;
  line.remove_prefix(kBeforeRecord.size());
  const std::string_view record = line.substr(0, line.size() - kAfterRecordBytes);
  if (line.substr(record.size() + kBeforeSum.size(), kDigestLength) != digest_of(record)) return std::nullopt;
  return record;
}

std::size_t offset_of(std::string_view cursor) {
  return static_cast<std::size_t>(io::parse_integer(cursor.substr(0, cursor.find(':'))).value_or(0));
}

/// Waits until the disk has a file's contents, or a folder's names. Not every file system can tell.
void flush_to_disk(const Path& path) {
  if (const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC); descriptor >= 0) {
    ::fsync(descriptor);
    ::close(descriptor);
  }
}

}  // namespace

std::size_t Journal::size() const {
  std::error_code error;
  const std::size_t bytes = std::filesystem::file_size(file_, error);
  return error ? 0 : bytes;
}

Journal::Cursor Journal::cursor_at(std::size_t offset) const {
  if (offset == 0) return {};
  const std::size_t count = std::min(offset, kAfterRecordBytes);
  return fmt::format("{}:{}", offset, digest_of(io::InputFile(file_).read(offset - count, count)));
}

Journal::Cursor Journal::end() const { return cursor_at(size()); }

bool Journal::holds(const Cursor& cursor) const {
  return offset_of(cursor) <= size() && cursor_at(offset_of(cursor)) == cursor;
}

bool Journal::is_torn() const { return size() > 0 && io::InputFile(file_).read(size() - 1, 1) != "\n"; }

std::optional<Journal::Stretch> Journal::read(const Cursor& from, std::size_t bytes) const {
  std::size_t offset = offset_of(from);
  std::ifstream lines(file_, std::ios::binary);
  lines.seekg(static_cast<std::streamoff>(offset));
  std::string records;
  for (std::string line; records.size() < bytes && std::getline(lines, line); offset += line.size() + 1) {
    const std::optional<std::string_view> record = record_in(line);
    if (!record) return std::nullopt;
    records.append(*record).push_back('\n');
  }
  if (records.empty() && offset < size()) fail("{}: cannot be read", file_.string());
  return Stretch{std::move(records), cursor_at(offset)};
}

void Journal::append(std::span<const std::string> records) const {
  if (records.empty()) return;
  const std::string lines = lines_of(records);
  const std::size_t before = size();
  const int descriptor = ::open(file_.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
  if (descriptor < 0) fail_to_save(file_, {errno, std::generic_category()});
  int error = 0;
  for (std::string_view left = lines; error == 0 && !left.empty();) {
    const ssize_t done = ::write(descriptor, left.data(), left.size());
    if (done < 0 && errno != EINTR) error = errno;
    if (done > 0) left.remove_prefix(static_cast<std::size_t>(done));
  }
  if (error == 0 && ::fdatasync(descriptor) != 0) error = errno;
  // If this fails too, the file is left torn, and is mended later.
  if (error != 0) std::ignore = ::ftruncate(descriptor, static_cast<off_t>(before));
  ::close(descriptor);
  if (error != 0) fail_to_save(file_, {error, std::generic_category()});
  if (before == 0) flush_to_disk(file_.parent_path());
}

void Journal::replace(std::span<const std::string> records) const {
  io::OutputFile output(file_);
  for (const std::string& record : records) output.write(lines_of({&record, 1}));
  flush_to_disk(output.temporary());
  output.commit();
  flush_to_disk(file_.parent_path());
}

void Journal::mend(Notes& notes) const {
  std::vector<std::string> records;
  std::size_t damaged = 0;
  std::ifstream lines(file_, std::ios::binary);
  for (std::string line; std::getline(lines, line);) {
    if (const std::optional<std::string_view> record = record_in(line)) {
      records.emplace_back(*record);
    } else if (!std::ranges::all_of(line, io::is_space)) {
      ++damaged;
    }
  }
  if (!lines.eof()) fail("{}: cannot be read", file_.string());
  const Path kept = damaged > 0 ? keep_copy(file_) : Path();
  try {
    replace(records);
  } catch (const Error&) {
    // The file itself is still there, and each new try would leave another copy.
    std::error_code ignored;
    std::filesystem::remove(kept, ignored);
    throw;
  }
  if (damaged == 0) return;
  notes.emplace_back(fmt::format("{} had {}, and is kept as {}. The rest of the history was recovered: {}.",
                                 file_.string(), counted(damaged, "damaged line"), kept.filename().string(),
                                 counted(records.size(), "step")));
}

}  // namespace pliant::studio
