#pragma once

#include <fmt/core.h>

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include "pliant/error.hpp"

namespace pliant {

/// Throws a formatted error; by default one that blames the input.
template <class Exception = InputError, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Exception(fmt::format(format, std::forward<Args>(args)...));
}

/// Calls `work`, and starts any `InputError` of its with `place`.
template <class Work>
auto blaming(std::string_view place, Work work) {
  try {
    return work();
  } catch (const InputError& error) {
    fail("{}: {}", place, error.what());
  }
}

inline Notes warnings_among(Notes notes) {
  std::erase_if(notes, [](const Note& note) { return !note.is_warning(); });
  return notes;
}

/// "1 face", "2 faces"; `plural` is for nouns that do not take an s.
inline std::string counted(std::size_t count, std::string_view noun, std::string_view plural = {}) {
  if (count == 1) return fmt::format("1 {}", noun);
  if (noun.ends_with("sh")) return fmt::format("{} {}es", count, noun);
  return plural.empty() ? fmt::format("{} {}s", count, noun) : fmt::format("{} {}", count, plural);
}

inline std::string counted_vertices(std::size_t count) { return counted(count, "vertex", "vertices"); }

}  // namespace pliant
