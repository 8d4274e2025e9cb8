#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/fail.hpp"

// An FBX file is a tree of records, each a name with a list of values, in binary or as text. The tree is
// opened one level at a time, so whatever Pliant has no use for is only stepped over, however deep it is.

namespace pliant::io::fbx {

inline constexpr std::size_t kMostFileBytes = std::size_t{4} << 30U;
/// Directly within one record, or the file.
inline constexpr std::size_t kMostRecords = 4'000'000;
/// A file may unpack to this many numbers, and `kNumbersPerByte` more for each of its bytes.
inline constexpr std::size_t kNumbersAllowed = 16'000'000;
inline constexpr std::size_t kNumbersPerByte = 8;

class File;
class Records;

/// A number or a text. Bytes, such as an image's, are text too.
struct Value {
  std::optional<double> number{};
  std::optional<std::int64_t> integer{};
  std::string_view text{};
};

/// A view of a `File`, which has to outlive it. One made by default stands for a record that is absent.
struct Record {
  const File* file = nullptr;
  std::string_view name{};
  /// The values and the records within it, as the file has them.
  std::string_view head{};
  std::string_view body{};

  explicit operator bool() const { return file != nullptr; }
  [[nodiscard]] Records children() const;
  /// Empty where there are fewer.
  [[nodiscard]] Value value(std::size_t index = 0) const;
  /// The array that it holds, whose numbers need not be finite.
  [[nodiscard]] std::vector<double> numbers() const;
  /// Refuses any number that is not finite, and a count that is no multiple of `stride`.
  [[nodiscard]] std::vector<double> finite_numbers(std::size_t stride = 1) const;
};

class Records : public std::vector<Record> {
 public:
  /// The first of that name, which may be absent.
  [[nodiscard]] Record find(std::string_view name) const;
};

class File {
 public:
  /// Refuses a file that is not FBX 7, or is cut short.
  explicit File(const std::filesystem::path& path);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() = default;

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::string_view bytes() const { return bytes_; }
  [[nodiscard]] bool is_binary() const { return binary_; }
  /// Such as 7400.
  [[nodiscard]] std::int64_t version() const { return version_; }
  [[nodiscard]] const Records& records() const { return records_; }

  /// Counts numbers that are about to be unpacked, or work of their size, and refuses those past the file's
  /// allowance. So neither compression nor objects that are used many times over can exhaust memory or time.
  void spend(std::size_t numbers) const;
  [[nodiscard]] std::size_t spent() const { return spent_; }
  /// For work that has been counted before.
  void set_spent(std::size_t spent) const { spent_ = spent; }
  /// Adds to a record's children, within the limit.
  void add(Records& records, const Record& record) const;

  template <class... Args>
  [[noreturn]] void error(fmt::format_string<Args...> format, Args&&... args) const {
    fail("{}: {}", name_, fmt::format(format, std::forward<Args>(args)...));
  }

 private:
  void require_version() const;

  std::string name_;
  std::string bytes_;
  bool binary_ = false;
  std::int64_t version_ = 0;
  mutable std::size_t spent_ = 0;
  Records records_;
};

namespace binary {
/// With `closed`, the list has to end in the empty record that marks its end.
Records split(const File& file, std::string_view body, bool closed);
Value value(const Record& record, std::size_t index);
std::vector<double> numbers(const Record& record);
}  // namespace binary

namespace ascii {
Records split(const File& file, std::string_view body);
Value value(const Record& record, std::size_t index);
std::vector<double> numbers(const Record& record);
}  // namespace ascii

}  // namespace pliant::io::fbx
