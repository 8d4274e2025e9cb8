#include "files/columns.hpp"

#include <algorithm>
#include <string>

#include "files/text.hpp"

namespace pliant::io {
namespace {

using Need = Field::Need;
using Words = std::vector<std::string>;

/// Words that do not change what a name means: "vertex id" is the vertex, and "x (mm)" is x.
constexpr std::string_view kFillers =
    "vertex vert index idx id number no nr num position pos coordinate coord value mm cm m in px";
/// A cell with more words is a sentence.
constexpr std::size_t kMostWords = 4;

/// How well a column's name fits a field, best first.
enum class Fit { kExact, kLikely, kPossible, kNone };

bool is_among(std::string_view word, std::string_view list) {
  while (!list.empty()) {
    if (take_word(list) == word) return true;
  }
  return false;
}

std::string_view name_of(const Field& field) { return field.names.substr(0, field.names.find(' ')); }

/// "restX", "rest_x" and "Rest X" are the same two words.
Words words_of(std::string_view cell) {
  const auto is_lower = [](char c) { return c >= 'a' && c <= 'z'; };
  const auto is_upper = [](char c) { return c >= 'A' && c <= 'Z'; };
  std::string spaced;
  for (const char c : cell) {
    if (is_upper(c) && !spaced.empty() && is_lower(spaced.back())) spaced += ' ';
    spaced += is_lower(c) || is_upper(c) || static_cast<unsigned char>(c) >= 0x80 ? c : ' ';
  }
  Words words;
  for (std::string_view rest = trimmed(spaced); !rest.empty();) words.push_back(lower_case(take_word(rest)));
  return words;
}

Fit fit_of(const Words& words, const Field& field) {
  if (words.empty() || words.size() > kMostWords) return Fit::kNone;
  const auto is_name = [&](const std::string& word) { return is_among(word, field.names); };
  const auto is_vague = [&](const std::string& word) { return is_among(word, field.vague_names); };
  const bool plain = std::ranges::all_of(words, [&](const std::string& word) {
    return is_name(word) || is_vague(word) || is_among(word, kFillers);
  });
  if (std::ranges::any_of(words, is_name)) return plain ? Fit::kExact : Fit::kLikely;
  if (plain && std::ranges::any_of(words, is_vague)) return Fit::kLikely;
  return is_vague(words.front()) || is_vague(words.back()) ? Fit::kPossible : Fit::kNone;
}

/// One of the lines above a table, read as the names of its columns.
class Header {
 public:
  Header(const Table& table, const Table::Heading& heading, std::span<const Field> fields)
      : table_(table), heading_(heading), fields_(fields), cells_(heading.row.cells), of_(fields.size()) {
    const std::vector<Table::Contents>& contents = table.contents();
    if (!heading.is_delimited && cells_.size() > contents.size()) join_fillers();
    match();
    // R leaves the name of its column of row numbers out.
    if (cells_.size() + 1 == contents.size() && contents[0].counts_rows && contents.back().numbers > 0 &&
        named_count() == cells_.size() && doubt_.empty()) {
      cells_.insert(cells_.begin(), "");
      match();
    }
  }

  [[nodiscard]] std::size_t named_count() const {
    return static_cast<std::size_t>(
        std::ranges::count_if(of_, [](auto column) { return column.has_value(); }));
  }

  /// Whether it is a title that happens to hold a field's name, or a row of units.
  [[nodiscard]] bool is_title() const {
    const std::vector<Table::Contents>& contents = table_.contents();
    std::size_t width = contents.size();
    while (width > 0 && contents[width - 1].numbers == 0) --width;
    const auto names_all = [&](std::size_t count) {
      for (std::size_t c = 0; c < count; ++c) {
        if (!is_taken(c)) return false;
      }
      return true;
    };
    if (named_count() == 0 || (named_count() == 1 && best_fit_ == Fit::kPossible && doubt_.empty())) {
      return true;
    }
    if (heading_.is_comment && (named_count() < 2 || cells_.size() != contents.size())) return true;
    if (cells_.size() < width) return named_count() < 2;
    if (heading_.is_delimited || cells_.size() <= contents.size()) return false;
    // "Vertex weights" stands above one column.
    return width < 2 || !names_all(width);
  }

  /// Whether its first column is the index that pandas adds.
  [[nodiscard]] bool starts_with_index() const {
    return cells_.size() > 1 && (cells_[0].empty() || cells_[0].starts_with("Unnamed"));
  }

  Columns columns() {
    if (!doubt_.empty()) error(doubt_);
    const bool sure = named_count() > 1;
    place_the_rest();
    std::vector<std::size_t> order;
    for (std::size_t f = 0; f < fields_.size(); ++f) {
      if (of_[f] && fields_[f].need != Need::kLabel) order.push_back(*of_[f]);
    }
    if (!sure && !std::ranges::is_sorted(order)) {
      error("only one column has a known name, in an unusual place");
    }
    return {.of = of_, .named = true};
  }

 private:
  /// Where spaces separate the columns, "vertex id x (mm)" names two.
  void join_fillers() {
    Words joined;
    for (const std::string& cell : cells_) {
      const bool is_filler =
          cell.starts_with('(') || cell.starts_with('[') || is_among(lower_case(cell), kFillers);
      if (is_filler && !joined.empty()) {
        joined.back() += ' ' + cell;
      } else {
        joined.push_back(cell);
      }
    }
    if (joined.size() >= table_.contents().size()) cells_ = std::move(joined);
  }

  [[nodiscard]] bool is_taken(std::size_t column) const {
    return std::ranges::find(of_, column) != of_.end();
  }

  [[nodiscard]] bool holds_words(std::size_t column) const {
    const std::vector<Table::Contents>& contents = table_.contents();
    return column < contents.size() && contents[column].numbers == 0 && contents[column].words > 0;
  }

  void match() {
    std::ranges::fill(of_, std::nullopt);
    std::vector<Words> words(cells_.size());
    std::ranges::transform(cells_, words.begin(), words_of);
    for (const Fit fit : {Fit::kExact, Fit::kLikely, Fit::kPossible}) {
      // The name of a lone column may be anything, as "vertex_group" is.
      if (fit != Fit::kExact && cells_.size() == 1 && words[0].size() > 1) break;
      for (std::size_t f = 0; f < fields_.size(); ++f) {
        if (!of_[f]) match(f, fit, words);
      }
    }
  }

  void match(std::size_t f, Fit fit, const std::vector<Words>& words) {
    const bool is_label = fields_[f].need == Need::kLabel;
    for (std::size_t c = 0; c < words.size(); ++c) {
      if (is_taken(c) || fit_of(words[c], fields_[f]) != fit) continue;
      if (!is_label && holds_words(c) && fit != Fit::kExact) continue;
      if (!of_[f]) {
        of_[f] = c;
        best_fit_ = std::min(best_fit_, fit);
      } else if (doubt_.empty()) {
        doubt_ = fmt::format("either {} or {} may be the {}", excerpt(cells_[*of_[f]]), excerpt(cells_[c]),
                             name_of(fields_[f]));
      }
    }
  }

  /// Fields that no name gave take the columns that are left, if there are just as many.
  void place_the_rest() {
    std::vector<std::size_t> required;
    std::vector<std::size_t> all;
    for (std::size_t f = 0; f < fields_.size(); ++f) {
      if (!of_[f] && fields_[f].need == Need::kRequired) required.push_back(f);
      if (!of_[f] && fields_[f].need <= Need::kOptional) all.push_back(f);
    }
    std::vector<std::size_t> left;
    for (std::size_t c = 0; c < table_.contents().size(); ++c) {
      if (!is_taken(c) && table_.contents()[c].numbers > 0) left.push_back(c);
    }
    if (starts_with_index() && left.size() > required.size() && left[0] == 0) left.erase(left.begin());
    // One optional field does not take a column with another name: in "x,y,time" there is no z.
    const bool fill_all = left.size() == all.size() && (all.size() != 1 || left[0] >= cells_.size());
    if (!fill_all && !required.empty() && left.size() != required.size()) {
      error(fmt::format("no column is named {}", name_of(fields_[required[0]])));
    }
    const std::vector<std::size_t>& filled = fill_all ? all : required;
    for (std::size_t i = 0; i < filled.size(); ++i) of_[filled[i]] = left[i];
  }

  [[noreturn]] void error(const std::string& cause) const {
    std::string names;
    for (const Field& field : fields_) {
      names += fmt::format("{}{}", names.empty() ? "" : ", ", name_of(field));
    }
    fail("{}: the header is unclear: {}; the columns that are read are named {}{}", heading_.row.place(),
         cause, names, heading_.is_comment ? "" : "; if this line is a title, start it with #");
  }

  const Table& table_;
  const Table::Heading& heading_;
  std::span<const Field> fields_;
  Words cells_;
  std::vector<std::optional<std::size_t>> of_;
  Fit best_fit_ = Fit::kNone;
  std::string doubt_;
};

Columns in_order(const Table& table, std::span<const Field> fields, bool starts_with_index) {
  const std::vector<Table::Contents>& contents = table.contents();
  const auto required = static_cast<std::size_t>(std::ranges::count(fields, Need::kRequired, &Field::need));
  Columns columns{.first = starts_with_index && contents.size() > required ? 1U : 0U};
  while (columns.first + 1 < contents.size() && contents[columns.first].numbers == 0) ++columns.first;
  std::size_t next = columns.first;
  for (const Field& field : fields) {
    columns.of.push_back(field.need <= Need::kOptional ? std::optional(next++) : std::nullopt);
  }
  return columns;
}

}  // namespace

std::size_t Columns::value_count(const Row& row) const { return std::max(row.number_count(), first) - first; }

Columns bind_columns(const Table& table, std::span<const Field> fields) {
  // Of titles, names and units, the header is the line that names the most.
  std::optional<Header> best;
  bool starts_with_index = false;
  for (const Table::Heading& heading : table.headings()) {
    const Header header(table, heading, fields);
    starts_with_index = starts_with_index ||
                        (header.starts_with_index() && heading.row.cells.size() == table.contents().size());
    if (!header.is_title() && (!best || header.named_count() >= best->named_count())) best.emplace(header);
  }
  Columns columns = best ? best->columns() : in_order(table, fields, starts_with_index);
  const auto label = std::ranges::find(fields, Need::kLabel, &Field::need) - fields.begin();
  for (std::size_t c = 0; c < table.contents().size(); ++c) {
    if (std::ranges::find(columns.of, c) != columns.of.end()) continue;
    if (table.contents()[c].numbers > 0) {
      columns.spare.push_back(c);
    } else if (label < std::ssize(fields) && !columns.of[label] && table.contents()[c].words > 0) {
      columns.of[label] = c;
    }
  }
  return columns;
}

}  // namespace pliant::io
