#include "files/file_log.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <mutex>

#include "core/fail.hpp"
#include "files/sequence.hpp"

namespace pliant::io {
namespace {

std::mutex& guarded_mutex() {
  static std::mutex mutex;
  return mutex;
}

}  // namespace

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

void FileLog::depend_on(const FileLog& other) {
  read.insert(other.read.begin(), other.read.end());
  matched.insert(other.matched.begin(), other.matched.end());
  named_in_full.insert(other.named_in_full.begin(), other.named_in_full.end());
  const std::scoped_lock lock(guarded_mutex());
  guarded.insert(other.guarded.begin(), other.guarded.end());
}

void log_read(const std::filesystem::path& path) {
  FileLog* const log = FileLogScope::current();
  if (log == nullptr || log->read.contains(path)) {
    return;
  }
  log->read.emplace(path, FileStamp::of(path));
  guard(path);
}

void guard(const std::filesystem::path& path) {
  FileLog* const log = FileLogScope::current();
  struct stat status{};
  if (log == nullptr || ::stat(path.c_str(), &status) != 0) return;
  const std::scoped_lock lock(guarded_mutex());
  log->guarded.emplace(status.st_ino, path);
}

void log_name(const std::filesystem::path& name) {
  FileLog* const log = FileLogScope::current();
  if (log != nullptr && name.is_absolute()) log->named_in_full.insert(name);
}

void refuse_if_guarded(const std::filesystem::path& output) {
  const FileLog* const log = FileLogScope::current();
  struct stat status{};
  if (log == nullptr || ::stat(output.c_str(), &status) != 0) return;
  const std::scoped_lock lock(guarded_mutex());
  // A hard link to an input is a name of its own, which can be replaced.
  for (auto file = log->guarded.lower_bound({status.st_ino, {}});
       file != log->guarded.end() && file->first == status.st_ino; ++file) {
    if (identity_of(file->second) == identity_of(output)) {
      fail("{}: this is also an input; give the output another name", output.string());
    }
  }
}

}  // namespace pliant::io
