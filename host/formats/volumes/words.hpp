#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "files/text.hpp"

namespace pliant::io {

/// The words of a text in which line breaks mean nothing. Errors name the file and the line.
class Words {
 public:
  Words(std::string_view text, std::string name) : lines_(text, std::move(name)) {}

  /// Empty at the end. A # starts a comment.
  std::string_view next() {
    std::string_view word = take_word(line_);
    while (word.empty() && lines_.next(line_)) word = take_word(line_ = line_.substr(0, line_.find('#')));
    return word;
  }
  std::int64_t integer(std::string_view what) { return lines_.integer(required(what), what); }
  double real(std::string_view what) { return lines_.finite(required(what), what); }
  /// No more numbers than this can follow.
  [[nodiscard]] std::size_t room() const { return (line_.size() + lines_.rest().size() + 2) / 2; }

  [[noreturn]] void error(std::string_view message) const { lines_.error("{}", message); }

 private:
  std::string_view required(std::string_view what) {
    const std::string_view word = next();
    if (word.empty()) fail("{}: the file is cut short: it ends before a {}", lines_.name(), what);
    return word;
  }

  Lines lines_;
  std::string_view line_;
};

/// A count of items that has been read from `source`, of which there may be `most`.
template <class Source>
std::size_t checked_count(const Source& source, std::int64_t count, std::string_view items,
                          std::size_t most) {
  if (count < 0 || static_cast<std::size_t>(count) > source.room()) {
    source.error(fmt::format("it claims {} {}, more than the file holds; it may be cut short", count, items));
  }
  if (static_cast<std::size_t>(count) > most) {
    source.error(fmt::format("the {} are past the limit of {}", items, most));
  }
  return static_cast<std::size_t>(count);
}

}  // namespace pliant::io
