#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/fail.hpp"
#include "pliant/geometry.hpp"

namespace pliant::io {

inline constexpr std::size_t kMaxTableBytes = std::size_t{512} << 20U;
inline constexpr std::size_t kMaxTableLineBytes = std::size_t{1} << 20U;
inline constexpr std::size_t kMaxTableRows = 5'000'000;

/// One line of a table. Errors name its file and line, and call the value `what`.
struct Row {
  std::string_view file;
  std::size_t line = 0;
  std::vector<std::string> cells{};

  [[nodiscard]] std::string place() const { return fmt::format("{}:{}", file, line); }
  [[nodiscard]] bool has(std::optional<std::size_t> column) const {
    return column && *column < cells.size() && !cells[*column].empty();
  }
  /// How many cells there are up to the last that holds a number.
  [[nodiscard]] std::size_t number_count() const;
  [[nodiscard]] double number(std::size_t column, std::string_view what) const;
  [[nodiscard]] Index index(std::size_t column, std::string_view what) const;
};

/// Rows of numbers as people and spreadsheets save them: separated by spaces, tabs, commas or semicolons,
/// perhaps quoted or labelled, with comments, blank rows, and titles, a header and units above.
///
/// It keeps only the text, and splits a row when it is visited. `bind_columns`, in columns.hpp, finds the
/// columns.
class Table {
 public:
  struct Options {
    /// Whether a lone comma on a line is a decimal mark, unless the header shows more than one column.
    bool usually_one_column = false;
    /// This also splits cells, as the colon does in "12:34".
    char extra_separator = ' ';
    std::size_t most_rows = kMaxTableRows;
  };

  /// A line of words above the rows: a title, the columns' names, or their units.
  struct Heading {
    Row row;
    /// Whether it has the rows' own comma, semicolon or tab, so that its cells stand above theirs.
    bool is_delimited = false;
    bool is_comment = false;
  };

  /// What the rows hold in one column.
  struct Contents {
    std::size_t numbers = 0;
    std::size_t words = 0;
    /// Whether it holds 0, 1, 2 and so on, or 1, 2, 3.
    bool counts_rows = true;
  };

  Table(std::string text, std::string name, const Options& options);
  Table(const std::filesystem::path& path, const Options& options);
  Table(const Table&) = delete;
  Table& operator=(const Table&) = delete;
  ~Table() = default;

  [[nodiscard]] const std::string& name() const { return name_; }
  /// At least 1.
  [[nodiscard]] std::size_t row_count() const { return row_count_; }
  [[nodiscard]] const std::vector<Heading>& headings() const { return headings_; }
  /// For each column that any row reaches.
  [[nodiscard]] const std::vector<Contents>& contents() const { return contents_; }

  void for_each_row(const std::function<void(const Row&)>& visit) const;

 private:
  struct Line {
    std::size_t number = 0;
    std::string_view text;
  };

  void strip_comments();
  /// Calls `visit` with each line that has content, from byte `from` on, until it returns false.
  template <class Visit>
  void for_each_line(std::size_t from, std::size_t lines_before, const Visit& visit) const;
  [[nodiscard]] char find_separator() const;
  void add_heading(const Line& line, bool is_comment);
  /// "n/a 12" above rows of two numbers is more likely a bad row than a title, and must not vanish.
  void refuse_bad_rows(const std::vector<Line>& above, const std::vector<std::string>& first_row) const;
  void find_first_row();
  void survey();

  std::string name_;
  Options options_;
  /// Without comments, but with all its line breaks.
  std::string text_;
  /// The last comment above the first line, where numpy.savetxt puts a header.
  std::string comment_;
  std::size_t comment_line_ = 0;
  char separator_ = ' ';
  std::vector<Heading> headings_;
  Line first_row_;
  /// Empty columns on the left, as from a table that did not start in a sheet's first column.
  std::size_t indent_ = 0;
  std::size_t row_count_ = 0;
  std::vector<Contents> contents_;
};

}  // namespace pliant::io
