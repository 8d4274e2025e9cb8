#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "pliant/io.hpp"

namespace pliant::io {

/// A file name with `%d` or `%04d` in it.
class NumberedName {
 public:
  static std::optional<NumberedName> parse(const std::filesystem::path& path);

  [[nodiscard]] std::filesystem::path operator()(std::size_t number) const;
  /// The files that exist, with their numbers, in rising order.
  [[nodiscard]] std::vector<std::pair<std::size_t, std::filesystem::path>> existing() const;

 private:
  std::filesystem::path folder_;
  std::string prefix_;
  std::string suffix_;
  std::size_t width_ = 0;
};

/// Whether `a` comes first when runs of digits count as numbers: "pose2" before "pose10".
bool natural_less(std::string_view a, std::string_view b);

/// Replaces patterns (`%04d`, `*`) by their files in natural order. Other paths keep their order, unless they
/// are one numbered family in the alphabetical order that a shell's `*` gives.
std::vector<std::filesystem::path> expand_sequences(const std::vector<std::filesystem::path>& paths,
                                                    Notes& notes);

}  // namespace pliant::io
