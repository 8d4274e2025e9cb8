#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "pliant/io.hpp"

namespace pliant::io {

/// A file name with `%d` or `%04d` in it. In such a name, as for printf, `%%` stands for `%`.
class NumberedName {
 public:
  static std::optional<NumberedName> parse(const std::filesystem::path& path);

  [[nodiscard]] std::filesystem::path operator()(std::size_t number) const;
  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  /// What each file's name starts with.
  [[nodiscard]] const std::string& prefix() const { return prefix_; }
  /// Of a file name that fits.
  [[nodiscard]] std::optional<std::size_t> number_of(const std::string& name) const;
  /// The files that exist, with their numbers, in rising order.
  [[nodiscard]] std::vector<std::pair<std::size_t, std::filesystem::path>> existing() const;

 private:
  std::filesystem::path folder_;
  std::string prefix_;
  std::string suffix_;
  std::size_t width_ = 0;
};

/// Whether a `%` in this file name could be taken for the start of a frame number.
bool needs_escapes(std::string_view file_name);
/// The file that a name with no frame number stands for: "50%%d.obj" is 50%d.obj.
std::filesystem::path unescaped(const std::filesystem::path& path);

/// A name that a file in `folder` gives. One from Windows may have backslashes.
std::filesystem::path path_from(const std::filesystem::path& folder, std::string name);
/// The same for every way to name a file, whether or not it exists.
std::filesystem::path identity_of(const std::filesystem::path& path);

/// Whether `a` comes first when runs of digits count as numbers: "pose2" before "pose10".
bool natural_less(std::string_view a, std::string_view b);

/// Replaces patterns (`%04d`, `*`) by their files in natural order. Other paths keep their order, unless they
/// are one numbered family in the alphabetical order that a shell's `*` gives.
std::vector<std::filesystem::path> expand_sequences(const std::vector<std::filesystem::path>& paths,
                                                    Notes& notes);

}  // namespace pliant::io
