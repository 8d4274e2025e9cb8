#include "files/table.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>
#include <utility>

#include "files/text.hpp"

namespace pliant::io {
namespace {

using Cells = std::vector<std::string>;

/// Of the lines above the rows, only the last few can be a header.
constexpr std::size_t kMostHeadings = 16;

/// The line with what is inside double quotes blanked out.
std::string outside_quotes(std::string_view text) {
  std::string line(text);
  bool inside = false;
  for (char& c : line) {
    inside = inside != (c == '"');
    if (inside) c = '"';
  }
  return line;
}

bool has(std::string_view line, char c) {
  return line.find(c) != std::string_view::npos && outside_quotes(line).find(c) != std::string::npos;
}

bool starts_like_number(std::string_view text) {
  if (!text.empty() && is_digit(text[0])) return true;
  text.remove_prefix(std::min(text.find_first_not_of(" \t\"',;"), text.size()));
  const std::string_view word = text.substr(0, text.find_first_of(" \t\"',;"));
  const std::size_t digit = word.find_first_not_of("+-.");
  return (digit != std::string_view::npos && is_digit(word[digit])) || parse_number(word).has_value();
}

/// Any comma left in a cell is a decimal mark, and a spreadsheet may have marked the cell as text.
std::optional<double> cell_value(std::string_view text) {
  if (const std::optional<double> value = parse_number(text)) return value;
  std::string cell(text);
  std::erase(cell, '\'');
  std::replace(cell.begin(), cell.end(), ',', '.');
  return parse_number(cell);
}

bool is_number(const std::string& cell) { return cell_value(cell).has_value(); }

std::size_t start_of_comment(std::string_view line) {
  if (line.starts_with('%') || line.starts_with("sep=")) return 0;
  if (std::none_of(line.begin(), line.end(), [](char c) { return c == '#' || c == '/'; })) return line.size();
  const std::string bare = outside_quotes(line);
  // "#N/A" and "#REF!" are a spreadsheet's errors, not comments.
  std::size_t comment = bare.find('#');
  for (const std::string_view error : {"#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NUM!", "#NAME?"}) {
    if (comment != std::string::npos && bare.compare(comment, error.size(), error) == 0) {
      comment = std::string::npos;
    }
  }
  return std::min({line.size(), comment, bare.find("//")});
}

void add_cell(std::string_view cell, Cells& cells) {
  cell = trimmed(cell);
  // Typed files mix separators from line to line. A label such as "2nd toe" stays whole.
  std::string_view rest = cell;
  const std::string_view first = take_word(rest);
  if (rest.empty() || !cell_value(first)) {
    cells.emplace_back(cell);
  } else {
    while (!cell.empty()) cells.emplace_back(take_word(cell));
  }
}

/// Makes one cell of "left eye" in "left eye 1 2 3".
void join_label(Cells& cells) {
  const auto numbers = std::find_if(cells.begin(), cells.end(), starts_like_number);
  if (numbers - cells.begin() < 2 || cells.end() - numbers < 2) return;
  for (auto word = cells.begin() + 1; word != numbers; ++word) cells[0] += ' ' + *word;
  cells.erase(cells.begin() + 1, numbers);
}

/// A `separator` of ' ' stands for any white space.
void split(std::string_view line, char separator, char extra_separator, Cells& cells) {
  cells.clear();
  std::string cell;
  bool inside = false;
  for (const char c : line) {
    inside = inside != (c == '"');
    const bool loose = c == extra_separator && c != ' ';
    if (loose || (!inside && (separator == ' ' ? is_space(c) : c == separator))) {
      if (separator != ' ' || !cell.empty()) add_cell(cell, cells);
      cell.clear();
    } else if (c != '"') {
      cell.push_back(c);
    }
  }
  add_cell(cell, cells);
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  if (separator == ' ') join_label(cells);
}

/// Where a row's numbers start, and how many there are.
std::pair<std::ptrdiff_t, std::ptrdiff_t> shape_of(const Cells& cells) {
  return {std::find_if(cells.begin(), cells.end(), is_number) - cells.begin(),
          std::count_if(cells.begin(), cells.end(), is_number)};
}

/// ",0,1,2", which pandas writes above columns that have no names.
bool numbers_the_columns(const Cells& cells) {
  for (std::size_t c = 1; c < cells.size(); ++c) {
    if (cells[c] != std::to_string(c - 1)) return false;
  }
  return cells[0].empty();
}

bool starts_with_value(const Cells& cells) {
  const auto first = std::find_if(cells.begin(), cells.end(), [](const auto& cell) { return !cell.empty(); });
  return starts_like_number(*first) || first->starts_with('#');
}

/// What people and spreadsheets put where a number is not known.
bool stands_for_number(const std::string& cell) {
  constexpr std::array<std::string_view, 10> kWords{"",     "?",    "n/a", "n.a.", "na",
                                                    "none", "null", "tbd", "todo", "missing"};
  return std::ranges::count(kWords, lower_case(cell)) > 0;
}

/// If a line above the first row is a row with a bad cell, and no title or header: that cell's column. It
/// then has as many cells as the row; and under the row's numbers it has a number too, or nothing but
/// stand-ins.
std::optional<std::size_t> bad_cell_of(const Cells& line, const Cells& row) {
  if (line.size() != row.size() || numbers_the_columns(line)) return {};
  std::optional<std::size_t> bad;
  bool has_number = false;
  bool has_word = false;
  for (std::size_t c = 0; c < row.size(); ++c) {
    if (!is_number(row[c])) continue;
    has_number = has_number || is_number(line[c]);
    has_word = has_word || !(is_number(line[c]) || stands_for_number(line[c]));
    if (!bad && !is_number(line[c])) bad = c;
  }
  return has_number || !has_word ? bad : std::nullopt;
}

}  // namespace

std::size_t Row::number_count() const {
  return static_cast<std::size_t>(cells.rend() -
                                  std::find_if(cells.rbegin(), cells.rend(), starts_like_number));
}

double Row::number(std::size_t column, std::string_view what) const {
  if (!has(column)) fail("{}: the {} is missing", place(), what);
  const std::optional<double> value = cell_value(cells[column]);
  if (value && std::isfinite(*value)) return *value;
  fail("{}: the {} {} is {}", place(), what, excerpt(cells[column]),
       !value               ? "not a number"
       : std::isnan(*value) ? "NaN"
                            : "infinite");
}

Index Row::index(std::size_t column, std::string_view what) const {
  const double value = number(column, what);
  const std::string& cell = cells[column];
  // "1.000" is 1 to some readers and 1000 to others.
  const std::size_t mark = cell.find_first_of(".,");
  const bool grouped = mark != std::string::npos && cell.size() - mark == 4 && mark <= 3 && value >= 1;
  if (grouped) {
    fail("{}: the {} {} may have a thousands separator; write it with digits alone", place(), what,
         excerpt(cell));
  }
  if (value != std::trunc(value)) fail("{}: the {} {} is not a whole number", place(), what, excerpt(cell));
  if (value < 0 || value >= kNoIndex) {
    fail("{}: the {} {} is out of range; they start at 0", place(), what, excerpt(cell));
  }
  return static_cast<Index>(value);
}

template <class Visit>
void Table::for_each_line(std::size_t from, std::size_t lines_before, const Visit& visit) const {
  const std::string_view text = text_;
  for (std::size_t number = lines_before + 1; from < text.size(); ++number) {
    const std::size_t end = std::min(text.find('\n', from), text.size());
    if (end > from && !visit(Line{number, text.substr(from, end - from)})) return;
    from = end + 1;
  }
}

Table::Table(std::string text, std::string name, const Options& options)
    : name_(std::move(name)), options_(options), text_(plain_punctuation(std::move(text))) {
  strip_comments();
  separator_ = find_separator();
  if (!comment_.empty()) add_heading({comment_line_, comment_}, true);
  find_first_row();
  survey();
}

Table::Table(const std::filesystem::path& path, const Options& options)
    : Table(read_text(path, {kMaxTableBytes, "a table"}), path.string(), options) {}

void Table::strip_comments() {
  const std::string blank = std::string(" \t\",;") + options_.extra_separator;
  std::size_t kept = 0;
  std::size_t lines = 0;
  for (std::size_t from = 0, number = 1; from < text_.size(); ++number) {
    const std::size_t end = std::min(text_.find('\n', from), text_.size());
    if (end - from > kMaxTableLineBytes) {
      fail("{}:{}: the line is past the limit of {} MiB", name_, number, kMaxTableLineBytes >> 20U);
    }
    const std::string_view whole = trimmed(std::string_view(text_).substr(from, end - from));
    const std::string_view line = trimmed(whole.substr(0, start_of_comment(whole)));
    if (lines == 0 && line.empty() && !whole.starts_with("sep=")) {
      const std::size_t words = whole.find_first_not_of("#%/ \t");
      if (words != std::string_view::npos) {
        comment_ = whole.substr(words);
        comment_line_ = number;
      }
    }
    if (std::any_of(line.begin(), line.end(),
                    [&](char c) { return !is_space(c) && blank.find(c) == std::string::npos; })) {
      if (++lines > options_.most_rows + kMostHeadings) {
        fail("{}: the table is past the limit of {} rows", name_, options_.most_rows);
      }
      std::char_traits<char>::move(&text_[kept], line.data(), line.size());
      kept += line.size();
    }
    if (end < text_.size()) text_[kept++] = '\n';
    from = end + 1;
  }
  text_.resize(kept);
}

char Table::find_separator() const {
  Line first;
  std::string_view above = comment_;
  for_each_line(0, 0, [&](const Line& line) {
    if (!starts_like_number(line.text)) above = line.text;
    if (starts_like_number(line.text)) first = line;
    return first.text.empty();
  });
  if (first.text.empty()) {
    // Rows that start with their labels may come after a header.
    std::size_t seen = 0;
    for_each_line(0, 0, [&](const Line& line) {
      above = std::exchange(first, line).text;
      return ++seen < 2;
    });
  }
  if (first.text.empty()) fail("{}: there is no line that starts with a number", name_);
  const auto any = [&](const auto& holds) {
    bool found = false;
    for_each_line(first.text.data() - text_.data(), first.number - 1,
                  [&](const Line& line) { return !(found = holds(line)); });
    return found;
  };
  if (any([](const Line& line) { return has(line.text, ';'); })) return ';';
  if (!any([](const Line& line) { return has(line.text, ','); })) {
    return any([](const Line& line) { return !has(line.text, '\t'); }) ? ' ' : '\t';
  }

  any([&](const Line& line) {
    if (!has_ambiguous_comma(outside_quotes(line.text))) return false;
    fail(
        "{}:{}: {} has commas that may be decimal marks; use decimal points, or semicolons between the "
        "columns",
        name_, line.number, excerpt(line.text));
  });
  // "vertex,weight" is a header of two columns; "Weights, take 2" is a title. pandas writes ",0".
  const bool two_headers = has(above, ',') && (above.find(", ") == std::string_view::npos ||
                                               lower_case(above).starts_with("vertex,"));
  const bool several = !options_.usually_one_column || two_headers || first.text == ",0" ||
                       any([](const Line& line) { return !cell_value(line.text); });
  return several ? ',' : ' ';
}

void Table::add_heading(const Line& line, bool is_comment) {
  // A header that was typed above exported rows need not have their separator.
  const std::array marks{separator_ == ' ' ? '\t' : separator_, ';', ',', '\t'};
  const auto* const own = std::find_if(marks.begin(), marks.end(), [&](char c) { return has(line.text, c); });
  if (headings_.size() == kMostHeadings) headings_.erase(headings_.begin());
  Row row{name_, line.number};
  split(line.text, own == marks.end() ? ' ' : *own, options_.extra_separator, row.cells);
  if (row.cells.empty()) return;
  headings_.push_back({std::move(row), own != marks.end() && *own == separator_, is_comment});
}

void Table::refuse_bad_rows(const std::vector<Line>& above, const Cells& first_row) const {
  std::string message;
  for (const Line& line : std::views::reverse(above)) {
    Cells cells;
    split(line.text, separator_, options_.extra_separator, cells);
    // A bad cell after a label has been taken for the label's last word.
    if (const std::size_t gap = cells[0].rfind(' ');
        cells.size() + 1 == first_row.size() && separator_ == ' ' && gap != std::string::npos) {
      cells.insert(cells.begin() + 1, cells[0].substr(gap + 1));
    }
    const std::optional<std::size_t> bad = bad_cell_of(cells, first_row);
    if (!bad) break;
    message = fmt::format("{}:{}: {} is not a number; if this line is a title, start it with #", name_,
                          line.number, excerpt(cells[*bad]));
  }
  if (!message.empty()) fail("{}", message);
}

void Table::find_first_row() {
  const std::string_view text = trimmed(text_);
  Cells last;
  split(text.substr(text.rfind('\n') + 1), separator_, options_.extra_separator, last);
  const auto last_shape = shape_of(last);
  Row row{name_};
  Row above{name_};
  std::vector<Line> passed;
  for_each_line(0, 0, [&](const Line& line) {
    row.line = line.number;
    split(line.text, separator_, options_.extra_separator, row.cells);
    const auto shape = shape_of(row.cells);
    // A row may start with its label, under a header or where the last row does too.
    const bool labelled = (shape.second > 0 && shape == last_shape) ||
                          (shape.second > 1 && above.cells.size() == row.cells.size());
    // Under a header of its width, ",0" is a row that lacks its first value.
    const bool is_pandas_header =
        numbers_the_columns(row.cells) && !last[0].empty() && above.cells.size() != row.cells.size();
    if (is_pandas_header || !(starts_with_value(row.cells) || labelled)) {
      add_heading(line, false);
      if (passed.size() == kMostHeadings) passed.erase(passed.begin());
      passed.push_back(line);
      std::swap(above, row);
      return true;
    }
    refuse_bad_rows(passed, row.cells);
    first_row_ = line;
    return false;
  });
  if (first_row_.text.empty()) fail("{}: there is no line that starts with a number", name_);
}

void Table::survey() {
  std::vector<double> starts;
  for_each_row([&](const Row& row) {
    contents_.resize(std::max(contents_.size(), row.cells.size()));
    starts.resize(contents_.size());
    for (std::size_t c = 0; c < row.cells.size(); ++c) {
      if (row.cells[c].empty()) continue;
      const std::optional<double> value = cell_value(row.cells[c]);
      Contents& column = contents_[c];
      ++(value ? column.numbers : column.words);
      if (row_count_ == 0) starts[c] = value == 1 ? 1 : 0;
      column.counts_rows = column.counts_rows && value == starts[c] + static_cast<double>(row_count_);
    }
    ++row_count_;
  });
  if (row_count_ > options_.most_rows) {
    fail("{}: the table is past the limit of {} rows", name_, options_.most_rows);
  }
  for (Contents& column : contents_) column.counts_rows = column.counts_rows && column.numbers == row_count_;

  while (contents_[indent_].numbers + contents_[indent_].words == 0) ++indent_;
  contents_.erase(contents_.begin(), contents_.begin() + static_cast<std::ptrdiff_t>(indent_));
  // A header loses the same columns, unless it was typed with no regard to them.
  for (Heading& heading : headings_) {
    Cells& cells = heading.row.cells;
    const auto blanks = std::find_if(cells.begin(), cells.end(), [](const auto& c) { return !c.empty(); });
    const auto indent = static_cast<std::ptrdiff_t>(indent_);
    const bool spans_indent = heading.is_delimited && cells.size() >= indent_ + contents_.size();
    cells.erase(cells.begin(), spans_indent ? cells.begin() + indent
                                            : cells.begin() + std::min(indent, blanks - cells.begin()));
  }
}

void Table::for_each_row(const std::function<void(const Row&)>& visit) const {
  Row row{name_};
  for_each_line(first_row_.text.data() - text_.data(), first_row_.number - 1, [&](const Line& line) {
    row.line = line.number;
    split(line.text, separator_, options_.extra_separator, row.cells);
    row.cells.erase(row.cells.begin(), row.cells.begin() + static_cast<std::ptrdiff_t>(indent_));
    visit(row);
    return true;
  });
}

}  // namespace pliant::io
