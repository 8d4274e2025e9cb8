#pragma once

#include <cstddef>
#include <filesystem>

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/fail.hpp"
#include "files/text.hpp"

namespace pliant::io {

inline constexpr std::size_t kMaxJsonBytes = std::size_t{1} << 30U;
inline constexpr std::size_t kMaxJsonDepth = 128;

using Json = nlohmann::json;

void check_json_size(std::size_t bytes, const std::string& name);
/// Checks the limits first. Errors start with `name`.
Json parse_json(std::string_view text, const std::string& name);
/// The same, and refuses a key that is repeated.
Json parse_strict_json(std::string_view text, const std::string& name);
/// Strictly, for the project's own files. Refuses one past the size limit before reading it.
Json read_json(const std::filesystem::path& path);

/// A value and its place in its file, with typed access whose errors name that place.
class JsonView {
 public:
  JsonView(const Json& value, std::string file) : value_(&value), file_(std::move(file)) {}

  [[nodiscard]] const Json& raw() const { return *value_; }
  /// The file, and the keys that lead here.
  [[nodiscard]] std::string place() const { return path_.empty() ? file_ : file_ + ": " + path_; }
  [[nodiscard]] bool has(const char* key) const { return value_->is_object() && value_->contains(key); }
  [[nodiscard]] JsonView operator[](const char* key) const;
  [[nodiscard]] JsonView at(std::size_t index) const;
  /// Of an array.
  [[nodiscard]] std::size_t size() const;
  /// The array under `key`; none if the key is absent.
  [[nodiscard]] std::vector<JsonView> list(const char* key) const;

  [[nodiscard]] double number() const;
  /// A number that is a usable frame rate.
  [[nodiscard]] double fps() const;
  /// A whole number from 0 up to, but not including, `limit`.
  [[nodiscard]] std::size_t count(std::size_t limit = std::size_t{1} << 53U) const;
  [[nodiscard]] bool boolean() const;
  [[nodiscard]] const std::string& text() const;
  [[nodiscard]] std::vector<double> numbers(std::optional<std::size_t> expected = {}) const;
  /// The value that this string names.
  template <class T>
  [[nodiscard]] T choice(const std::vector<std::pair<std::string, T>>& names) const {
    std::string all;
    for (const auto& [name, value] : names) {
      if (name == lower_case(text())) return value;
      all += (all.empty() ? "" : ", ") + name;
    }
    error("{} is unknown; the choices are {}", excerpt(text()), all);
  }

  [[nodiscard]] std::size_t count_or(const char* key, std::size_t fallback) const {
    return has(key) ? (*this)[key].count() : fallback;
  }
  [[nodiscard]] std::string text_or(const char* key, const std::string& fallback = {}) const {
    return has(key) && value_->at(key).is_string() ? (*this)[key].text() : fallback;
  }

  void allow_only(const std::vector<std::string_view>& keys) const;
  /// For the project's own files: requires `"version": 1`.
  void require_version() const;

  template <class... Args>
  [[noreturn]] void error(fmt::format_string<Args...> format, Args&&... args) const {
    fail("{}: {}", place(), fmt::format(format, std::forward<Args>(args)...));
  }

 private:
  JsonView(const Json& value, std::string file, std::string path)
      : value_(&value), file_(std::move(file)), path_(std::move(path)) {}

  const Json* value_;
  std::string file_;
  std::string path_;
};

/// Reads the files that a JSON file names, and lists them.
class NamedFiles {
 public:
  explicit NamedFiles(const std::filesystem::path& json_file) : folder_(json_file.parent_path()) {}

  /// Calls `reader` with the path in a string, and starts its errors with that string's place.
  template <class Reader>
  auto read(const JsonView& name, Reader reader) {
    const auto path = resolve(name);
    return blaming(name.place(), [&] { return reader(path); });
  }
  [[nodiscard]] const std::vector<std::filesystem::path>& paths() const { return paths_; }

 private:
  std::filesystem::path resolve(const JsonView& name);

  std::filesystem::path folder_;
  std::vector<std::filesystem::path> paths_;
};

}  // namespace pliant::io
