#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace pliant::io {

/// The most that is read into memory of one kind of file.
struct SizeLimit {
  std::size_t bytes = std::size_t{64} << 30U;
  std::string_view kind = "a file that is read whole";
};

/// An open file that is read in ranges. Errors name it.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  /// Refuses a range that the file does not hold before it takes memory.
  [[nodiscard]] std::string read(std::size_t offset, std::size_t count) const;
  /// Fills `bytes` from `offset` on. Several threads may do so at once.
  void read(std::size_t offset, std::span<char> bytes) const;

 private:
  friend std::string read_file(const std::filesystem::path& path, const SizeLimit& limit);

  std::string name_;
  int descriptor_ = -1;
  std::size_t size_ = 0;
  bool regular_ = false;
};

/// All of a file, or of a pipe. Refuses a file that is past the limit before reading it.
std::string read_file(const std::filesystem::path& path, const SizeLimit& limit = {});

/// In lower case, with its dot.
std::string extension_of(const std::filesystem::path& path);

}  // namespace pliant::io
