#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace pliant::io {

/// A zip archive, whose members are unpacked as they are read. Errors name it.
class ZipArchive {
 public:
  static constexpr std::size_t kMaxMembers = 10'000;

  explicit ZipArchive(const std::filesystem::path& path);
  ZipArchive(const ZipArchive&) = delete;
  ZipArchive& operator=(const ZipArchive&) = delete;
  ~ZipArchive();

  [[nodiscard]] const std::vector<std::string>& members() const { return members_; }
  /// Picks the member that the rest is about.
  void select(std::size_t member);

  /// Of the archive and the member.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::size_t size() const;
  /// One thread at a time. Going back starts the member again. Its checksum is tested when its end is read.
  void read(std::size_t offset, std::span<char> bytes);
  /// Refuses a range that the member does not hold before it takes memory.
  std::string read(std::size_t offset, std::size_t count);

 private:
  void check_range(std::size_t offset, std::size_t count) const;
  void unpack(std::span<char> bytes);

  struct State;
  std::unique_ptr<State> state_;
  std::vector<std::string> members_;
  std::string name_;
};

}  // namespace pliant::io
