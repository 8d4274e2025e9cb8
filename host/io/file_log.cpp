#include "io/file_log.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "io/sequence.hpp"

namespace pliant::io {

FileStamp FileStamp::of(const std::filesystem::path& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0 || S_ISDIR(status.st_mode)) return {};
  if (!S_ISREG(status.st_mode)) return {kIrregular};
  const auto nanoseconds = [](const timespec& time) { return time.tv_sec * 1'000'000'000 + time.tv_nsec; };
  return {status.st_size, {nanoseconds(status.st_mtim), nanoseconds(status.st_ctim)}};
}

bool FileLog::is_current() const {
  const FileLogScope unlogged(nullptr);
  const auto unchanged = [](const auto& file) { return FileStamp::of(file.first) == file.second; };
  const auto matches_the_same = [](const auto& pattern) {
    Notes ignored;
    return expand_sequences({pattern.first}, ignored) == pattern.second;
  };
  try {
    return std::all_of(read.begin(), read.end(), unchanged) &&
           std::all_of(matched.begin(), matched.end(), matches_the_same);
  } catch (const InputError&) {
    return false;
  }
}

void log_read(const std::filesystem::path& path) {
  FileLog* const log = FileLogScope::current();
  if (log == nullptr || log->read.contains(path)) {
    return;
  }
  log->read.emplace(path, FileStamp::of(path));
}

}  // namespace pliant::io
