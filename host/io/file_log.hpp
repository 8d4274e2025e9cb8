#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "thread_scope.hpp"

namespace pliant::io {

/// What the file system says of a file without its being read. It changes whenever the contents do.
struct FileStamp {
  static constexpr std::int64_t kAbsent = -1;
  /// A pipe, say, whose contents cannot be known.
  static constexpr std::int64_t kIrregular = -2;

  static FileStamp of(const std::filesystem::path& path);

  std::int64_t size = kAbsent;
  /// Of the last write, and of the last change of any kind, in nanoseconds.
  std::array<std::int64_t, 2> times{};

  friend bool operator==(const FileStamp&, const FileStamp&) = default;
};

/// The files that some work touched, including those that other files named. The file layer fills the
/// thread's current log, if there is one.
struct FileLog {
  using Path = std::filesystem::path;

  /// As they were when first opened, or looked for.
  std::map<Path, FileStamp> read{};
  /// Patterns such as `walk.*.obj`, and their files.
  std::map<Path, std::vector<Path>> matched{};
  std::vector<Path> written{};
  /// Goes into the names of temporary files, so that a later run knows which are left from this work.
  std::string tag{};

  /// Whether each file that was read is as it was then, and each pattern stands for the same files. A pipe is
  /// taken to be.
  [[nodiscard]] bool is_current() const;

  /// Adds what `other` read.
  void depend_on(const FileLog& other) {
    read.insert(other.read.begin(), other.read.end());
    matched.insert(other.matched.begin(), other.matched.end());
  }
};

using FileLogScope = ThreadScope<FileLog>;

inline constexpr std::string_view kTemporaryPrefix = ".pliant-";

void log_read(const std::filesystem::path& path);

}  // namespace pliant::io
