#include "io/table.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "io/text.hpp"

namespace pliant::io {
namespace {

struct Line {
  std::size_t number = 0;
  std::string text;
};

/// Word processors and spreadsheets put their own spaces, minus signs and quotes in.
std::string plain(std::string_view line) {
  std::string text(line);
  if (std::all_of(text.begin(), text.end(), [](unsigned char c) { return c < 0x80; })) return text;
  for (const auto& [from, to] : {std::pair<std::string_view, std::string_view>{"\u00A0", " "},
                                 {"\u202F", " "},
                                 {"\u2212", "-"},
                                 {"\u2013", "-"},
                                 {"\u201C", "\""},
                                 {"\u201D", "\""},
                                 {"\uFEFF", ""},
                                 {"\u200B", ""}}) {
    for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos;) {
      text.replace(at, from.size(), to);
    }
  }
  return text;
}

/// The line with what is inside double quotes blanked out.
std::string outside_quotes(std::string line) {
  bool inside = false;
  for (char& c : line) {
    inside = inside != (c == '"');
    if (inside) c = '"';
  }
  return line;
}

bool starts_like_number(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\"',;"), text.size()));
  const std::string_view word = text.substr(0, text.find_first_of(" \t\"',;"));
  const std::size_t digit = word.find_first_not_of("+-.");
  return (digit != std::string_view::npos && is_digit(word[digit])) || parse_number(word).has_value();
}

std::vector<Line> content_lines(std::string_view text) {
  std::vector<Line> content;
  Lines lines(text, "");
  for (std::string_view view; lines.next(view);) {
    std::string line = plain(view);
    const std::string bare = outside_quotes(line);
    // "#N/A" and "#REF!" are a spreadsheet's errors, not comments.
    std::size_t comment = bare.find('#');
    for (const std::string_view error : {"#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NUM!", "#NAME?"}) {
      if (comment != std::string::npos && bare.compare(comment, error.size(), error) == 0) {
        comment = std::string::npos;
      }
    }
    line.resize(std::min({line.size(), comment, bare.find("//"), bare.starts_with('%') ? 0 : line.size()}));
    if (line.find_first_not_of(" \t\",;") != std::string::npos && !line.starts_with("sep=")) {
      content.push_back({lines.number(), std::move(line)});
    }
  }
  return content;
}

/// ';', ',' or '\t' if that separates the cells; ' ' if any white space does.
char find_separator(const std::vector<Line>& lines, const std::string& name, Table::Columns columns) {
  const auto has = [](const Line& line, char c) {
    return line.text.find(c) != std::string::npos && outside_quotes(line.text).find(c) != std::string::npos;
  };
  auto first =
      std::find_if(lines.begin(), lines.end(), [](const Line& l) { return starts_like_number(l.text); });
  // Rows that start with their labels come after a header.
  if (first == lines.end() && lines.size() > 1) first = lines.begin() + 1;
  const auto any = [&](char c) {
    return std::any_of(first, lines.end(), [&](const Line& l) { return has(l, c); });
  };
  if (any(';')) return ';';
  if (!any(',')) {
    return std::all_of(first, lines.end(), [&](const Line& l) { return has(l, '\t'); }) ? '\t' : ' ';
  }

  for (auto line = first; line != lines.end(); ++line) {
    if (!has_ambiguous_comma(outside_quotes(line->text))) continue;
    fail(
        "{}:{}: {} has commas that may be decimal marks; use decimal points, or semicolons between the "
        "columns",
        name, line->number, excerpt(trimmed(line->text)));
  }
  const bool one_number = std::all_of(first, lines.end(), [](const Line& line) {
    std::string text(trimmed(line.text));
    std::replace(text.begin(), text.end(), ',', '.');
    return parse_number(text).has_value();
  });
  // "vertex,weight" is a header of two columns; "Weights, take 2" is a title.
  const bool two_headers =
      first != lines.begin() && has(first[-1], ',') && first[-1].text.find(", ") == std::string::npos;
  return columns == Table::Columns::kUsuallyOne && one_number && !two_headers ? ' ' : ',';
}

std::vector<std::string> split(const std::string& line, char separator, char extra_separator) {
  std::vector<std::string> cells(1);
  bool inside = false;
  for (const char c : line) {
    inside = inside != (c == '"');
    const bool loose = c == extra_separator && c != ' ';
    if (loose || (!inside && (separator == ' ' ? is_space(c) : c == separator))) {
      if (separator != ' ' || !cells.back().empty()) cells.emplace_back();
    } else if (c != '"') {
      cells.back().push_back(c);
    }
  }
  std::vector<std::string> words;
  for (const std::string& cell : cells) {
    // Typed files mix separators from line to line.
    std::string_view rest = trimmed(cell);
    if (!starts_like_number(rest)) words.emplace_back(std::exchange(rest, {}));
    while (!rest.empty()) words.emplace_back(take_word(rest));
  }
  while (!words.empty() && words.back().empty()) words.pop_back();
  return words;
}

/// Any comma left in a cell is a decimal mark, and a spreadsheet may have marked the cell as text.
std::optional<double> cell_value(std::string cell) {
  std::erase(cell, '\'');
  std::replace(cell.begin(), cell.end(), ',', '.');
  return parse_number(cell);
}

}  // namespace

Table::Table(std::string_view text, std::string name, Columns columns, char extra_separator)
    : name_(std::move(name)) {
  const std::vector<Line> lines = content_lines(text);
  const char separator = find_separator(lines, name_, columns);
  for (const Line& line : lines) {
    Row row{line.number, split(line.text, separator, extra_separator)};
    if (!row.cells.empty()) rows_.push_back(std::move(row));
  }
  take_header(rows_);
  if (rows_.empty()) fail("{}: there is no line that starts with a number", name_);

  // Empty columns on the left, as from a table that did not start in a sheet's first column.
  while (std::all_of(rows_.begin(), rows_.end(), [](const Row& row) { return row.cells.front().empty(); })) {
    for (Row& row : rows_) row.cells.erase(row.cells.begin());
    if (!header_.empty() && header_.front().empty()) header_.erase(header_.begin());
  }
}

void Table::take_header(std::vector<Row>& rows) {
  const auto is_number = [](const std::string& cell) { return cell_value(cell).has_value(); };
  const auto is_data = [&](const Row& row) {
    const auto first =
        std::find_if(row.cells.begin(), row.cells.end(), [](const std::string& c) { return !c.empty(); });
    // Under a header, a row may start with its label.
    const bool labelled = header_.size() == row.cells.size() && row.cells.size() > 2 &&
                          std::all_of(row.cells.begin() + 1, row.cells.end(), is_number);
    return starts_like_number(*first) || first->starts_with('#') || labelled;
  };
  auto row = rows.begin();
  for (; row != rows.end() && !is_data(*row); ++row) {
    // "n/a 12" above rows of two numbers is more likely a bad row than a title, and must not vanish.
    const auto next = row + 1;
    if (row->cells.size() > 1 && next != rows.end() && next->cells.size() == row->cells.size() &&
        is_data(*next) && std::all_of(row->cells.begin() + 1, row->cells.end(), is_number)) {
      fail("{}: {} is not a number; if this line is a title, start it with #", place(*row),
           excerpt(row->cells[0]));
    }
    // A row of units adds to the names above it; a wider or narrower row replaces a title.
    const bool units = header_.size() == row->cells.size() && header_.size() > 3;
    header_.resize(row->cells.size());
    for (std::size_t c = 0; c < header_.size(); ++c) {
      header_[c] = (units ? header_[c] + ' ' : "") + lower_case(row->cells[c]);
    }
  }
  rows.erase(rows.begin(), row);
}

std::optional<std::size_t> Table::column(std::initializer_list<std::string_view> words) const {
  for (std::size_t c = 0; c < header_.size(); ++c) {
    std::string cell = header_[c];
    std::replace_if(cell.begin(), cell.end(), [](char letter) { return letter < 'a' || letter > 'z'; }, ' ');
    for (std::string_view rest = cell; !rest.empty();) {
      if (std::find(words.begin(), words.end(), take_word(rest)) != words.end()) return c;
    }
  }
  return {};
}

std::size_t Table::number_count(const Row& row) {
  const auto last = std::find_if(row.cells.rbegin(), row.cells.rend(), starts_like_number);
  return static_cast<std::size_t>(row.cells.rend() - last);
}

double Table::number(const Row& row, std::size_t column, std::string_view what) const {
  if (column >= row.cells.size() || row.cells[column].empty()) {
    fail("{}: the {} is missing", place(row), what);
  }
  const std::optional<double> value = cell_value(row.cells[column]);
  if (value && std::isfinite(*value)) return *value;
  fail("{}: the {} {} is {}", place(row), what, excerpt(row.cells[column]),
       !value               ? "not a number"
       : std::isnan(*value) ? "NaN"
                            : "infinite");
}

Index Table::index(const Row& row, std::size_t column, std::string_view what) const {
  const double value = number(row, column, what);
  const std::string& cell = row.cells[column];
  // "1.000" is 1 to some readers and 1000 to others.
  const std::size_t mark = cell.find_first_of(".,");
  const bool grouped = mark != std::string::npos && cell.size() - mark == 4 && mark <= 3 && value >= 1;
  if (grouped) {
    fail("{}: the {} {} may have a thousands separator; write it with digits alone", place(row), what,
         excerpt(cell));
  }
  if (value != std::trunc(value)) {
    fail("{}: the {} {} is not a whole number", place(row), what, excerpt(cell));
  }
  if (value < 0 || value >= kNoIndex) {
    fail("{}: the {} {} is out of range; they start at 0", place(row), what, excerpt(cell));
  }
  return static_cast<Index>(value);
}

}  // namespace pliant::io
