#pragma once

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <string>

#include "cli/commands.hpp"
#include "io/text.hpp"

// The kinds of value that options take. Only grammar.cpp includes this, as CLI11 is slow to compile.

namespace pliant::cli {

/// "512M", "1.5GiB", "2 GB": every unit is a power of 1024.
inline std::size_t parse_size(const std::string& flag, const std::string& text) {
  const std::size_t end = text.find_last_of("0123456789.") + 1;
  const std::string unit = io::lower_case(io::trimmed(std::string_view(text).substr(end)));
  const std::size_t power = unit.empty() ? 0 : std::string_view("bkmgt").find(unit[0]);
  const bool known = power != std::string_view::npos &&
                     (unit.size() <= 1 || unit.substr(1) == "b" || unit.substr(1) == "ib");
  const double bytes = known ? io::parse_number(text.substr(0, end)).value_or(0) * std::pow(1024, power) : 0;
  if (!(bytes >= 1 && bytes < 1e18)) {
    fail("{} {}: give a size above 0, such as 512M or 2G", flag, io::excerpt(text));
  }
  return static_cast<std::size_t>(bytes);
}

template <class Holder, class T = Holder>
void add_choice(CLI::App& app, const std::string& flag, Holder& value,
                const std::vector<std::pair<std::string, T>>& choices, const std::string& help,
                const std::string& group = "Options") {
  std::string names;
  for (const auto& choice : choices) names += (names.empty() ? "" : "|") + choice.first;
  const auto choose = [&value, choices, flag, names](const std::string& word) {
    const auto found = std::find_if(choices.begin(), choices.end(),
                                    [&](const auto& c) { return c.first == io::lower_case(word); });
    if (found == choices.end()) fail("{} {}: the choices are {}", flag, io::excerpt(word), names);
    value = found->second;
  };
  app.add_option_function<std::string>(flag, choose, help)->type_name(names)->group(group);
}

/// Numbers are read here, as CLI11 takes "010" for octal, wraps negative counts, and follows the locale.
template <class Number, class Holder>
CLI::Option* add_number(CLI::App& app, const std::string& flag, Holder& value, const std::string& help,
                        double least = -1e300, double most = 1e300) {
  const auto read = [&value, flag, least, most](const std::string& word) {
    const std::optional<double> number = io::parse_number(word);
    if (!number || !std::isfinite(*number) ||
        (std::is_integral_v<Number> && *number != std::trunc(*number))) {
      fail("{} {}: this is not a {}number", flag, io::excerpt(word),
           std::is_integral_v<Number> ? "whole " : "");
    }
    if (*number < least) fail("{} {}: the least is {}", flag, word, least);
    if (*number > most) fail("{} {}: the most is {}", flag, word, most);
    value = static_cast<Number>(*number);
  };
  return app.add_option_function<std::string>(flag, read, help)
      ->type_name(std::is_integral_v<Number> ? "N" : "X");
}

inline CLI::Option* add_size(CLI::App& app, const std::string& flag, std::size_t& value,
                             const std::string& help) {
  return app
      .add_option_function<std::string>(
          flag, [&value, flag](const std::string& size) { value = parse_size(flag, size); }, help)
      ->type_name("SIZE");
}

/// Shard N of N is shard 0, so that arrays may count from either.
inline Shard parse_shard(const std::string& text) {
  const std::size_t slash = text.find('/');
  const std::int64_t index = io::parse_integer(text.substr(0, slash)).value_or(-1);
  const std::int64_t count =
      slash == std::string::npos ? 0 : io::parse_integer(text.substr(slash + 1)).value_or(0);
  if (count < 1 || index < 0 || index > count) {
    fail("--shard {}: give I/N, with I from 0 to N - 1, or from 1 to N", io::excerpt(text));
  }
  return {static_cast<std::size_t>(index % count), static_cast<std::size_t>(count)};
}

}  // namespace pliant::cli
