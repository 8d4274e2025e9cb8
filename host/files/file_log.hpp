#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <utility>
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
  /// What no output may replace: the files that were read, and those that they name, by their inodes. Readers
  /// add to it while writers look, so only the functions below touch it.
  std::set<std::pair<std::uint64_t, Path>> guarded{};
  /// The absolute paths that files gave, which a copy of those files would still lead to.
  std::set<Path> named_in_full{};
  /// Set by a batch that knows what the job wrote last time, and so tidies up after it.
  bool is_recorded = false;

  /// Whether each file that was read is as it was then, and each pattern stands for the same files. A pipe is
  /// taken to be.
  [[nodiscard]] bool is_current() const;

  /// Adds what `other` read.
  void depend_on(const FileLog& other);
};

using FileLogScope = ThreadScope<FileLog>;

void log_read(const std::filesystem::path& path);
/// For a file that an input names, such as a texture, and that the work does not depend on.
void guard(const std::filesystem::path& path);
/// Logs a name that a file gives, if it is an absolute path.
void log_name(const std::filesystem::path& name);
/// Throws `InputError` if writing this path would replace a guarded file.
void refuse_if_guarded(const std::filesystem::path& output);

}  // namespace pliant::io
