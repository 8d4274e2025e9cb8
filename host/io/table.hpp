#pragma once

#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/fail.hpp"
#include "pliant/geometry.hpp"

namespace pliant::io {

/// Rows of numbers as people and spreadsheets save them: separated by spaces, tabs, commas or semicolons,
/// perhaps quoted, with comments, blank rows, and a title or header above.
class Table {
 public:
  struct Row {
    std::size_t line = 0;
    std::vector<std::string> cells;
  };

  enum class Columns {
    kSeveral,
    /// A lone comma on a line is a decimal mark, unless the header shows more than one column.
    kUsuallyOne,
  };

  /// `extra_separator` also splits cells, as the colon does in "12:34".
  Table(std::string_view text, std::string name, Columns columns, char extra_separator = ' ');
  /// Rows that another parser has found, with no header.
  Table(std::vector<Row> rows, std::string name) : name_(std::move(name)), rows_(std::move(rows)) {}

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::vector<Row>& rows() const { return rows_; }
  /// The last line of words above the numbers, in lower case; it may be only a title.
  [[nodiscard]] const std::vector<std::string>& header() const { return header_; }
  /// The first column whose header has one of these words in it.
  [[nodiscard]] std::optional<std::size_t> column(std::initializer_list<std::string_view> words) const;
  /// How many of the row's cells hold numbers, not counting labels after them.
  [[nodiscard]] static std::size_t number_count(const Row& row);

  /// `what` names the value in an error.
  [[nodiscard]] double number(const Row& row, std::size_t column, std::string_view what) const;
  [[nodiscard]] Index index(const Row& row, std::size_t column, std::string_view what) const;
  [[nodiscard]] std::string place(const Row& row) const { return fmt::format("{}:{}", name_, row.line); }

 private:
  void take_header(std::vector<Row>& rows);

  std::string name_;
  std::vector<std::string> header_;
  std::vector<Row> rows_;
};

}  // namespace pliant::io
