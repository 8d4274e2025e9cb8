// FBX as text. A record is `Name: value, value { children }`, and an array is `Name: *count { a: number,
// number }`. A semicolon starts a comment, and line breaks mean nothing.

#include <algorithm>
#include <limits>

#include "files/text.hpp"
#include "formats/fbx/record.hpp"

namespace pliant::io::fbx::ascii {
namespace {

/// Takes tokens from the front of some of a file's text.
class TextCursor {
 public:
  TextCursor(const File& file, std::string_view text)
      : file_(file), at_(text.data()), end_(at_ + text.size()) {}

  /// A brace, a text in its quotes, or a word with any colon that follows it. Empty at the end.
  std::string_view take() {
    while (at_ != end_ && (is_space(*at_) || *at_ == ',' || *at_ == ';')) {
      at_ = *at_ == ';' ? std::find(at_, end_, '\n') : at_ + 1;
    }
    const char* const first = at_;
    if (at_ == end_) return {end_, end_};
    if (*at_ == '"') {
      skip_text();
    } else if (*at_ == '{' || *at_ == '}') {
      ++at_;
    } else {
      while (at_ != end_ && !ends_word(*at_)) ++at_;
      if (at_ != end_ && *at_ == ':') ++at_;
    }
    return {first, at_};
  }

  /// After an opening brace: all up to the one that closes it.
  std::string_view take_body() {
    const char* const first = at_;
    for (std::size_t depth = 1; at_ != end_;) {
      if (*at_ == '"') {
        skip_text();
      } else if (*at_ == ';') {
        at_ = std::find(at_, end_, '\n');
      } else {
        const char c = *at_++;
        if (c == '{') ++depth;
        if (c == '}' && --depth == 0) return {first, at_ - 1};
      }
    }
    error(first, "this brace is never closed; the file may be cut short");
  }

  [[noreturn]] void error(const char* place, std::string_view message) const {
    fail("{}:{}: {}", file_.name(), 1 + std::count(file_.bytes().data(), place, '\n'), message);
  }

 private:
  static bool ends_word(char c) {
    return is_space(c) || c == ',' || c == ':' || c == '{' || c == '}' || c == '"' || c == ';';
  }

  void skip_text() {
    const char* const close = std::find(at_ + 1, end_, '"');
    if (close == end_) error(at_, "this quotation mark is never closed; the file may be cut short");
    at_ = close + 1;
  }

  const File& file_;
  const char* at_;
  const char* end_;
};

}  // namespace

Records split(const File& file, std::string_view body) {
  file.spend(body.size() / 8);
  Records records;
  TextCursor cursor(file, body);
  for (std::string_view token = cursor.take(); !token.empty();) {
    if (!token.ends_with(':')) {
      cursor.error(token.data(), excerpt(token) + " stands where a record's name should");
    }
    Record record{&file, token.substr(0, token.size() - 1)};
    const char* const first = token.data() + token.size();
    const char* end = first;
    for (token = cursor.take(); !token.empty() && !token.ends_with(':') && token != "{" && token != "}";
         token = cursor.take()) {
      end = token.data() + token.size();
    }
    record.head = {first, end};
    if (token == "{") {
      record.body = cursor.take_body();
      token = cursor.take();
    }
    file.add(records, record);
  }
  return records;
}

Value value(const Record& record, std::size_t index) {
  TextCursor cursor(*record.file, record.head);
  for (std::size_t i = 0; i < index; ++i) cursor.take();
  const std::string_view token = cursor.take();
  if (token.starts_with('"')) return {.text = token.substr(1, token.size() - 2)};
  return {parse_number(token), parse_integer(token), token};
}

std::vector<double> numbers(const Record& record) {
  TextCursor cursor(*record.file, record.body);
  const std::string_view size = value(record, 0).text;
  const std::int64_t count = size.starts_with('*') ? parse_integer(size.substr(1)).value_or(-1) : -1;
  if (count < 0 || (cursor.take() != "a:" && count > 0)) {
    cursor.error(record.name.data(), excerpt(record.name) + " is not an array of numbers");
  }
  const auto refuse = [&] {
    cursor.error(record.name.data(),
                 fmt::format("the array {} does not hold the {} that it claims", excerpt(record.name),
                             counted(static_cast<std::size_t>(count), "number")));
  };
  if (static_cast<std::size_t>(count) > record.body.size() / 2) refuse();
  record.file->spend(static_cast<std::size_t>(count) + record.body.size() / 8);
  std::vector<double> all(static_cast<std::size_t>(count));
  for (double& number : all) {
    const std::string_view token = cursor.take();
    if (token.empty()) refuse();
    // Windows spells NaN in ways of its own, such as -1.#IND.
    number = parse_number(token).value_or(std::numeric_limits<double>::quiet_NaN());
  }
  if (!cursor.take().empty()) refuse();
  return all;
}

}  // namespace pliant::io::fbx::ascii
