#include "io/text.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "io/bytes.hpp"
#include "io/input_file.hpp"

namespace pliant::io {
namespace {

void append_utf8(std::string& text, char32_t c) {
  if (c < 0x80) return text.push_back(static_cast<char>(c));
  const unsigned trailing = c < 0x800 ? 1 : c < 0x10000 ? 2 : 3;
  text.push_back(static_cast<char>((0xFF80U >> trailing) | (c >> (6 * trailing))));
  for (unsigned i = trailing; i-- > 0;) text.push_back(static_cast<char>(0x80U | ((c >> (6 * i)) & 0x3FU)));
}

std::string from_utf16(std::string_view bytes, std::endian order) {
  std::string text;
  for (std::size_t i = 0; i + 1 < bytes.size(); i += 2) {
    char32_t c = load<char16_t>(&bytes[i], order);
    const char32_t next = i + 3 < bytes.size() ? load<char16_t>(&bytes[i + 2], order) : 0;
    if (c >> 10U == 0x36 && next >> 10U == 0x37) {
      c = 0x10000 + ((c & 0x3FFU) << 10U) + (next & 0x3FFU);
      i += 2;
    }
    append_utf8(text, c >> 11U == 0x1B ? U'\uFFFD' : c);
  }
  return text;
}

std::optional<std::endian> utf16_order(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE")) return std::endian::little;
  if (bytes.starts_with("\xFE\xFF")) return std::endian::big;
  // With no mark, the first characters are ASCII, so every other byte is zero.
  if (bytes.size() < 4) return {};
  if (bytes[0] != 0 && bytes[1] == 0 && bytes[2] != 0 && bytes[3] == 0) return std::endian::little;
  if (bytes[0] == 0 && bytes[1] != 0 && bytes[2] == 0 && bytes[3] != 0) return std::endian::big;
  return {};
}

bool is_utf8(std::string_view text) {
  constexpr std::array<char32_t, 5> kSmallest{0, 0, 0x80, 0x800, 0x10000};
  for (std::size_t i = 0; i < text.size();) {
    const auto lead = static_cast<unsigned char>(text[i++]);
    const auto length = static_cast<unsigned>(std::countl_one(lead));
    if (length == 0) continue;
    if (length == 1 || length > 4 || text.size() - i < length - 1) return false;
    char32_t c = lead & (0x7FU >> length);
    for (unsigned k = 1; k < length; ++k) {
      const auto byte = static_cast<unsigned char>(text[i++]);
      if (byte >> 6U != 2) return false;
      c = c << 6U | (byte & 0x3FU);
    }
    if (c < kSmallest[length] || c > 0x10FFFF || c >> 11U == 0x1B) return false;
  }
  return true;
}

std::string_view without_plus(std::string_view word) {
  return word.size() > 1 && word[0] == '+' && word[1] != '-' ? word.substr(1) : word;
}

}  // namespace

std::string decode_text(std::string bytes) {
  if (const std::optional<std::endian> order = utf16_order(bytes)) bytes = from_utf16(bytes, *order);
  while (bytes.starts_with("\xEF\xBB\xBF")) bytes.erase(0, 3);
  for (std::size_t at = 0; (at = bytes.find('\r', at)) != std::string::npos; ++at) {
    if (bytes[at + 1] != '\n' && bytes[at + 1] != '\r') bytes[at] = '\n';
  }
  // Old tools end a file with Ctrl-Z or a terminator.
  if (!bytes.empty() && (bytes.back() == '\x1A' || bytes.back() == '\0')) bytes.pop_back();
  return bytes;
}

std::string read_text(const std::filesystem::path& path) {
  std::string text = decode_text(read_file(path));
  if (trimmed(text).empty()) fail("{}: the file is empty", path.string());
  if (text.find('\0') != std::string::npos) {
    fail("{}: this is not a text file, or it is damaged: it holds zero bytes{}", path.string(),
         text.starts_with("PK") ? "; save a spreadsheet as CSV" : "");
  }
  return text;
}

std::string to_utf8(std::string_view text) {
  if (is_utf8(text)) return std::string(text);
  constexpr std::u16string_view kFrom0x80 = u"€?‚ƒ„…†‡ˆ‰Š‹Œ?Ž??‘’“”•–—˜™š›œ?žŸ";
  std::string converted;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    append_utf8(converted, byte >= 0x80 && byte < 0xA0 ? kFrom0x80[byte - 0x80U] : byte);
  }
  return converted;
}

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
