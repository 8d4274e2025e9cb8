#pragma once

#include <cstddef>
#include <deque>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace pliant::io {

class FolderClaim;

/// A file that is written under a temporary name and renamed by `commit`.
/// Until then an earlier file of that name stays whole, and without it nothing is left behind.
class OutputFile {
 public:
  /// Throws `InputError` if the path cannot be written, or is one of the current job's inputs. Missing
  /// folders are not made. An escaped `%` in the name is undone.
  explicit OutputFile(const std::filesystem::path& given);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  /// For a library that has to write the file by name.
  [[nodiscard]] const std::filesystem::path& temporary() const { return temporary_; }

  /// Says that at least this many more bytes will follow. Where the file system can set them aside at once,
  /// writing takes a third less time.
  void expect(std::size_t bytes);
  /// As `expect`, where exactly this many will follow. The file takes its final length at once.
  void expect_exactly(std::size_t bytes);
  /// A hint that these of the bytes that are expected exactly come next. Linux lets one thread at a time
  /// write to a file, but any number find the memory that is to cache it, which often takes longer.
  void prepare(std::size_t from, std::size_t bytes) const;
  void write(std::string_view bytes);
  /// Appends what `other`, a scratch file that is never committed, holds.
  void append(const OutputFile& other, std::size_t from = 0);
  /// Later writes go over what the file holds, from this byte on.
  void rewind(std::size_t to = 0);
  /// Gives the descriptor back, for a file that waits for the rest of its sequence.
  void close();
  void commit();
  /// Commits all the files of a sequence. Neither Ctrl-C nor another run that writes the same `pattern` comes
  /// between two of them.
  /// `make_room` is called first, within that turn.
  static void commit_together(std::deque<OutputFile>& files, const std::string& pattern,
                              const std::function<void()>& make_room = {});

 private:
  /// With the list of pending files locked.
  void publish();

  std::string name_;
  std::filesystem::path destination_;
  std::filesystem::path temporary_;
  std::shared_ptr<const FolderClaim> claim_;
  int descriptor_ = -1;
  std::size_t size_ = 0;
};

void write_file(const std::filesystem::path& path, std::string_view bytes);

/// For a process about to die of a signal: removes the temporary files, and blocks anyone who would make or
/// commit one from then on.
void abandon_outputs();

}  // namespace pliant::io
