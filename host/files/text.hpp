#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "core/fail.hpp"
#include "files/input_file.hpp"
#include "pliant/geometry.hpp"

// Text as people save it. Nothing here depends on the locale.

namespace pliant::io {

/// The text that a file's bytes hold, with no byte-order mark and no line ending in a lone CR. Bytes that are
/// marked as UTF-16 become UTF-8. Any others stay as they are, so that names reach outputs unchanged.
/// `name` is what errors call the file.
std::string decode_text(std::string bytes, const std::string& name);
/// Decodes a file, and refuses one that is empty or binary.
std::string read_text(const std::filesystem::path& path, const SizeLimit& limit = {});
/// Refuses decoded text that holds zero bytes, as binary files and other encodings do.
void require_text(std::string_view text, const std::string& name);

/// With ASCII in place of the spaces, minus signs and quotes that word processors and spreadsheets put in.
std::string plain_punctuation(std::string text);
/// Valid UTF-8, with U+FFFD in place of any bytes that are not.
std::string to_utf8(std::string_view text);
/// With control characters, which would end a line or a name, turned into spaces.
std::string one_line(std::string_view text);
/// A short, printable excerpt in quotes, for messages.
std::string excerpt(std::string_view text);
std::string lower_case(std::string_view text);

constexpr bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

constexpr std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

/// Removes the first word from `text` and returns it; empty at the end.
constexpr std::string_view take_word(std::string_view& text) {
  std::size_t first = 0;
  while (first < text.size() && is_space(text[first])) ++first;
  std::size_t end = first;
  while (end < text.size() && !is_space(text[end])) ++end;
  const std::string_view word = text.substr(first, end - first);
  text.remove_prefix(end);
  return word;
}

/// The whole word as a number, which may be NaN or infinite.
std::optional<double> parse_number(std::string_view word);
std::optional<std::int64_t> parse_integer(std::string_view word);
/// The shortest text that reads back as the same double.
void append_number(std::string& text, double value);

/// Whether a comma stands between two digits on a line whose numbers are also separated by spaces alone,
/// as in "1,5 2,5": a decimal mark to some readers, and a separator to others.
bool has_ambiguous_comma(std::string_view line);

/// Walks a mesh file's lines. Errors name the file and the line.
class Lines {
 public:
  Lines(std::string_view text, std::string name, std::size_t lines_before = 0);

  /// Moves to the next line, and sets `line` to it, trimmed. False at the end.
  bool next(std::string_view& line);
  /// What has not been read yet.
  [[nodiscard]] std::string_view rest() const { return text_; }
  [[nodiscard]] std::size_t number() const { return number_; }
  /// Whether the file ends within this line, with no line break.
  [[nodiscard]] bool unterminated() const { return unterminated_; }
  [[nodiscard]] const std::string& name() const { return name_; }

  /// A list of numbers without its comment, and with commas or semicolons between them turned into spaces.
  /// It is valid until the next call.
  std::string_view numbers(std::string_view list);
  /// `what` names the value in an error.
  [[nodiscard]] double finite(std::string_view word, std::string_view what) const;
  [[nodiscard]] std::int64_t integer(std::string_view word, std::string_view what) const;
  Vec3 take_point(std::string_view& numbers) const;

  template <class... Args>
  [[noreturn]] void error(fmt::format_string<Args...> format, Args&&... args) const {
    fail("{}:{}: {}{}", name_, number_, fmt::format(format, std::forward<Args>(args)...),
         unterminated_ ? "; the file ends in this line, so it may be cut short" : "");
  }

 private:
  std::string_view text_;
  std::string name_;
  std::size_t number_;
  bool unterminated_ = false;
  bool punctuated_;
  std::string scratch_;
};

}  // namespace pliant::io
