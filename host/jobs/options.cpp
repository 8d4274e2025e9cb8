#include "jobs/options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "files/file_log.hpp"
#include "files/sequence.hpp"
#include "files/text.hpp"

namespace pliant::jobs {
namespace {

using Arity = Option::Arity;
using Role = Option::Role;

void check_count(const std::string& flag, const Strings& words, std::size_t count) {
  if (words.size() != count) fail("{} takes {}, and got {}", flag, counted(count, "value"), words.size());
}

double checked_number(const std::string& flag, const std::string& word, const Range& range, bool whole) {
  const std::optional<double> number = io::parse_number(word);
  if (!number || !std::isfinite(*number) || (whole && *number != std::trunc(*number))) {
    fail("{} {}: this is not a {}number", flag, io::excerpt(word), whole ? "whole " : "");
  }
  if (*number < range.least) fail("{} {}: the least is {}", flag, word, range.least);
  if (*number > range.most) fail("{} {}: the most is {}", flag, word, range.most);
  return *number;
}

std::size_t checked_size(const std::string& flag, const std::string& text) {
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

bool names_file(const Option& option, const std::string& word) {
  return option.role != Role::kValue && !word.empty() && (option.is_file == nullptr || option.is_file(word));
}

/// With the words' lengths, so that no two lists give the same text.
void append_value(std::string& text, const Option& option) {
  text.append(option.name).push_back('=');
  for (const std::string& word : option.get()) {
    text.append(std::to_string(word.size())).append(":").append(word);
  }
  text.push_back(';');
}

}  // namespace

std::string Option::keyword() const {
  std::string word = name;
  std::replace(word.begin(), word.end(), '-', '_');
  return word;
}

std::string Option::described() const {
  const std::string value = fallback.value_or(fmt::format("{}", fmt::join(get(), " ")));
  return value.empty() ? help : fmt::format("{} ({})", help, value);
}

Strings Option::files() const {
  Strings words = expand ? expand() : get();
  std::erase_if(words, [&](const std::string& word) { return !names_file(*this, word); });
  return words;
}

const Option* Table::find(std::string_view name) const {
  const auto found = std::find_if(rows_.begin(), rows_.end(), [&](const Option& row) {
    return row.is_listed && (row.name == name || row.keyword() == name);
  });
  return found == rows_.end() ? nullptr : &*found;
}

Option& Table::add(std::string name, std::string help, std::string type, Arity arity) {
  return rows_.emplace_back(Option{.name = std::move(name),
                                   .help = std::move(help),
                                   .type = std::move(type),
                                   .group = group_,
                                   .arity = arity});
}

Option& Table::as_file(Option& option, Role role) {
  option.role = role;
  return option.called("FILE");
}

Option& Table::flag(std::string name, bool& member, std::string help) {
  Option& option = add(std::move(name), std::move(help), "", Arity::kFlag);
  option.get = [&member] { return member ? Strings{"true"} : Strings{}; };
  option.set = [&member](const Strings& words) { member = words == Strings{"true"}; };
  return option;
}

Option& Table::flag(std::string name, std::optional<bool>& member, std::string help) {
  Option& option = add(std::move(name), std::move(help), "", Arity::kSwitch);
  option.get = [&member] { return member ? Strings{*member ? "true" : "false"} : Strings{}; };
  option.set = [&member](const Strings& words) { member = words == Strings{"true"}; };
  return option;
}

Option& Table::text(std::string name, std::string& member, std::string help) {
  Option& option = add(std::move(name), std::move(help), "NAME", Arity::kOne);
  option.get = [&member] { return member.empty() ? Strings{} : Strings{member}; };
  option.set = [&member, flag = option.flag()](const Strings& words) {
    check_count(flag, words, 1);
    member = words[0];
  };
  return option;
}

Option& Table::text(std::string name, Strings& member, std::string help) {
  Option& option = add(std::move(name), std::move(help), "NAME", Arity::kMany);
  option.get = [&member] { return member; };
  option.set = [&member](const Strings& words) { member = words; };
  return option;
}

Option& Table::size(std::string name, std::size_t& member, std::string help) {
  Option& option = add(std::move(name), std::move(help), "SIZE", Arity::kOne);
  option.get = [&member] { return member == 0 ? Strings{} : Strings{std::to_string(member)}; };
  option.set = [&member, flag = option.flag()](const Strings& words) {
    check_count(flag, words, 1);
    member = checked_size(flag, words[0]);
  };
  return option;
}

Option& Table::numbers(std::string name, std::string help, Range range, bool whole, std::size_t count,
                       const std::function<Numbers()>& get, const std::function<void(const Numbers&)>& set) {
  Option& option =
      add(std::move(name), std::move(help), whole ? "N" : "X", count == 1 ? Arity::kOne : Arity::kThree);
  const auto parse = [flag = option.flag(), range, whole](const Strings& words) {
    Numbers values;
    for (const std::string& word : words) values.push_back(checked_number(flag, word, range, whole));
    return values;
  };
  option.get = [get] {
    Strings words;
    for (const double value : get()) words.push_back(fmt::format("{}", value));
    return words;
  };
  option.set = [flag = option.flag(), count, parse, set](const Strings& words) {
    check_count(flag, words, count);
    set(parse(words));
  };
  option.check = [parse, words = option.get] { parse(words()); };
  return option;
}

Option& Table::one_of(std::string name, std::string help, Strings names, std::function<Strings()> get,
                      const std::function<void(std::size_t)>& set) {
  Option& option =
      add(std::move(name), std::move(help), fmt::format("{}", fmt::join(names, "|")), Arity::kOne);
  option.get = std::move(get);
  option.set = [flag = option.flag(), all = option.type, names, set](const Strings& words) {
    check_count(flag, words, 1);
    const auto found = std::find(names.begin(), names.end(), io::lower_case(words[0]));
    if (found == names.end()) fail("{} {}: the choices are {}", flag, io::excerpt(words[0]), all);
    set(static_cast<std::size_t>(found - names.begin()));
  };
  option.choices = std::move(names);
  return option;
}

Option& Table::special(std::string name, std::string type, std::string help,
                       const std::function<std::string()>& write,
                       const std::function<void(const std::string&)>& read) {
  Option& option = add(std::move(name), std::move(help), std::move(type), Arity::kOne);
  option.get = [write] { return write().empty() ? Strings{} : Strings{write()}; };
  option.set = [flag = option.flag(), read](const Strings& words) {
    check_count(flag, words, 1);
    read(words[0]);
  };
  return option;
}

Option& Table::unlisted(std::string name, std::function<std::string()> bytes) {
  Option& option = add(std::move(name), "", "", Arity::kOne);
  option.is_listed = false;
  option.get = [bytes = std::move(bytes)] { return Strings{bytes()}; };
  return option;
}

void validate(const Table& table, const Table& defaults) {
  const auto is_given = [&](const std::string& name) {
    return table.find(name)->get() != defaults.find(name)->get();
  };
  for (const Option& option : table.rows()) {
    if (option.check) option.check();
    if (option.is_required && option.get().empty()) fail("{} is required", option.flag());
    for (const std::string& other : option.excluded) {
      if (is_given(option.name) && is_given(other)) {
        fail("{} excludes {}", option.flag(), table.find(other)->flag());
      }
    }
    for (const std::string& other : option.needed) {
      if (is_given(option.name) && !is_given(other)) {
        fail("{} requires {}", option.flag(), table.find(other)->flag());
      }
    }
  }
}

Strings files_of(const Table& table, Role role) {
  Strings all;
  for (const Option& option : table.rows()) {
    if (option.role != role) continue;
    for (std::string& file : option.files()) {
      all.push_back(role == Role::kOutput ? io::unescaped(file).string() : std::move(file));
    }
  }
  return all;
}

void root_paths(const Table& table, const std::filesystem::path& folder) {
  for (const Option& option : table.rows()) {
    Strings words = option.role == Role::kValue ? Strings() : option.get();
    for (std::string& word : words) {
      if (names_file(option, word)) word = io::path_from(folder, word).string();
    }
    if (!words.empty()) option.set(words);
  }
}

std::string plan_key(const Table& table) {
  std::string key;
  for (const Option& option : table.rows()) {
    if (!option.shapes_plan) continue;
    append_value(key, option);
    for (const std::string& name : option.role == Role::kInput ? option.files() : Strings()) {
      // A mesh may be named by a pattern, for the first of its files.
      Notes ignored;
      const io::FileLogScope unlogged(nullptr);
      const io::FileStamp stamp = io::FileStamp::of(io::expand_sequences({name}, ignored).front());
      key += fmt::format("{} {} {};", stamp.size, stamp.times[0], stamp.times[1]);
    }
  }
  return key;
}

std::string likeness(const Table& table) {
  std::string text;
  for (const Option& option : table.rows()) {
    if (option.shapes_plan && option.is_required) append_value(text, option);
  }
  return text;
}

std::string signature(const Table& table) {
  std::string text;
  for (const Option& option : table.rows()) {
    if (option.shapes_result) append_value(text, option);
  }
  return text;
}

}  // namespace pliant::jobs
