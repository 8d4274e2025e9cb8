#include "files/text.hpp"

#include <fast_float/fast_float.h>
#include <utf8.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "files/bytes.hpp"
#include "files/input_file.hpp"

namespace pliant::io {
namespace {

std::string from_utf16(std::string_view bytes, const std::string& name) {
  if (bytes.size() % 2 != 0) {
    fail("{}: the file is UTF-16, and ends within a character; is it cut short?", name);
  }
  const std::endian order = bytes.starts_with('\xFF') ? std::endian::little : std::endian::big;
  std::u16string units(bytes.size() / 2, u'\0');
  for (std::size_t i = 0; i < units.size(); ++i) units[i] = load<char16_t>(&bytes[2 * i], order);
  try {
    return utf8::utf16to8(units);
  } catch (const utf8::exception&) {
    fail("{}: the file is marked as UTF-16, but is damaged: it holds half of a surrogate pair", name);
  }
}

std::string_view without_plus(std::string_view word) {
  return word.size() > 1 && word[0] == '+' && word[1] != '-' ? word.substr(1) : word;
}

}  // namespace

std::string decode_text(std::string bytes, const std::string& name) {
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) bytes = from_utf16(bytes, name);
  std::size_t marks = 0;
  while (bytes.compare(marks, 3, "\xEF\xBB\xBF") == 0) marks += 3;
  bytes.erase(0, marks);
  for (std::size_t at = 0; (at = bytes.find('\r', at)) != std::string::npos; ++at) {
    if (bytes[at + 1] != '\n' && bytes[at + 1] != '\r') bytes[at] = '\n';
  }
  // Old tools end a file with Ctrl-Z or a terminator.
  if (!bytes.empty() && (bytes.back() == '\x1A' || bytes.back() == '\0')) bytes.pop_back();
  return bytes;
}

std::string read_text(const std::filesystem::path& path, const SizeLimit& limit) {
  std::string text = decode_text(read_file(path, limit), path.string());
  if (trimmed(text).empty()) fail("{}: the file is empty", path.string());
  require_text(text, path.string());
  return text;
}

void require_text(std::string_view text, const std::string& name) {
  if (text.find('\0') == std::string_view::npos) return;
  fail("{}: this is not a text file, or it is damaged: it holds zero bytes; {}", name,
       text.starts_with("PK") ? "save a spreadsheet as CSV"
                              : "if it is UTF-32, or UTF-16 with no byte-order mark, save it as UTF-8");
}

std::string plain_punctuation(std::string text) {
  using Swap = std::pair<std::string_view, std::string_view>;
  static constexpr std::array kSwaps{Swap{"\u00A0", " "},  Swap{"\u202F", " "},  Swap{"\u2009", " "},
                                     Swap{"\u3000", " "},  Swap{"\u2212", "-"},  Swap{"\u2013", "-"},
                                     Swap{"\u201C", "\""}, Swap{"\u201D", "\""}, Swap{"\uFEFF", ""},
                                     Swap{"\u200B", ""}};
  std::size_t kept = 0;
  for (std::size_t at = 0; at < text.size();) {
    const auto starts_here = [&](const Swap& swap) {
      return text.compare(at, swap.first.size(), swap.first) == 0;
    };
    const auto* const swap = static_cast<unsigned char>(text[at]) < 0x80
                                 ? kSwaps.end()
                                 : std::ranges::find_if(kSwaps, starts_here);
    if (swap == kSwaps.end()) {
      text[kept++] = text[at++];
    } else {
      for (const char c : swap->second) text[kept++] = c;
      at += swap->first.size();
    }
  }
  text.resize(kept);
  return text;
}

std::string to_utf8(std::string_view text) { return utf8::replace_invalid(text); }

std::string one_line(std::string_view text) {
  std::string line(text);
  std::replace_if(line.begin(), line.end(), [](unsigned char c) { return c < 0x20 || c == 0x7F; }, ' ');
  return line;
}

std::string excerpt(std::string_view text) {
  std::size_t length = std::min<std::size_t>(text.size(), 48);
  while (length < text.size() && length < 52 && static_cast<unsigned char>(text[length]) >> 6U == 2) ++length;
  return fmt::format("'{}{}'", one_line(to_utf8(text.substr(0, length))), length < text.size() ? "…" : "");
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

std::optional<double> parse_number(std::string_view word) {
  word = without_plus(word);
  double value = 0;
  const auto [end, error] = fast_float::from_chars(word.data(), word.data() + word.size(), value);
  // A number out of range has become 0 or infinite, which the callers handle.
  if (word.empty() || error == std::errc::invalid_argument || end != word.data() + word.size()) return {};
  return value;
}

std::optional<std::int64_t> parse_integer(std::string_view word) {
  word = without_plus(word);
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  if (error != std::errc() || end != word.data() + word.size()) return {};
  return value;
}

void append_number(std::string& text, double value) {
  std::array<char, 32> digits{};
  text.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr);
}

bool has_ambiguous_comma(std::string_view line) {
  bool inner_comma = false;
  bool bare_space = false;
  line = trimmed(line);
  for (std::size_t i = 1; i + 1 < line.size(); ++i) {
    inner_comma = inner_comma || (line[i] == ',' && is_digit(line[i - 1]) && is_digit(line[i + 1]));
    if (is_space(line[i]) && is_digit(line[i - 1])) {
      const char next = trimmed(line.substr(i)).front();
      bare_space = bare_space || is_digit(next) || next == '-' || next == '+';
    }
  }
  return inner_comma && bare_space;
}

Lines::Lines(std::string_view text, std::string name, std::size_t lines_before)
    : text_(text),
      name_(std::move(name)),
      number_(lines_before),
      punctuated_(text.find(',') != std::string_view::npos || text.find(';') != std::string_view::npos) {}

bool Lines::next(std::string_view& line) {
  if (text_.empty()) return false;
  const std::size_t end = text_.find('\n');
  unterminated_ = end == std::string_view::npos;
  line = trimmed(text_.substr(0, end));
  text_.remove_prefix(unterminated_ ? text_.size() : end + 1);
  ++number_;
  return true;
}

std::string_view Lines::numbers(std::string_view list) {
  list = list.substr(0, list.find('#'));
  if (!punctuated_) return list;
  const bool semicolons = list.find(';') != std::string_view::npos;
  if (!semicolons && list.find(',') == std::string_view::npos) return list;
  if (!semicolons && has_ambiguous_comma(list)) {
    error("{} has commas that may be decimal marks; use decimal points, or semicolons between the numbers",
          excerpt(trimmed(list)));
  }
  scratch_ = list;
  std::replace(scratch_.begin(), scratch_.end(), ',', semicolons ? '.' : ' ');
  std::replace(scratch_.begin(), scratch_.end(), ';', ' ');
  return scratch_;
}

double Lines::finite(std::string_view word, std::string_view what) const {
  const std::optional<double> value = parse_number(word);
  if (value && std::isfinite(*value)) return *value;
  if (word.empty()) error("a {} is missing", what);
  if (value) error("the {} {} is {}", what, excerpt(word), std::isnan(*value) ? "NaN" : "infinite");
  error("the {} {} is not a number", what, excerpt(word));
}

std::int64_t Lines::integer(std::string_view word, std::string_view what) const {
  if (const std::optional<std::int64_t> value = parse_integer(word)) return *value;
  const double value = finite(word, what);
  if (value != std::trunc(value) || std::abs(value) > 1e15) {
    error("the {} {} is not a whole number in range", what, excerpt(word));
  }
  return static_cast<std::int64_t>(value);
}

Vec3 Lines::take_point(std::string_view& numbers) const {
  Vec3 point;
  for (int axis = 0; axis < 3; ++axis) point[axis] = finite(take_word(numbers), "coordinate");
  return point;
}

}  // namespace pliant::io
