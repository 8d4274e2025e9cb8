// Messages name options as the command does. Python's users know them as keywords.

#include <algorithm>
#include <map>
#include <set>

#include "core/fail.hpp"
#include "files/text.hpp"
#include "jobs/tables.hpp"

namespace pliant::jobs {
namespace {

/// Each option's name, and the words that it can choose from.
const std::map<std::string, std::set<std::string>, std::less<>>& known_options() {
  static const auto known = [] {
    std::map<std::string, std::set<std::string>, std::less<>> all;
    const auto add = [&](const Table& table) {
      for (const Option& row : table.rows()) all[row.name].insert(row.choices.begin(), row.choices.end());
    };
    for (const Job& job : blank_jobs()) add(JobTable(job).table);
    BatchOptions batch;
    Table table;
    declare(table, batch);
    add(table);
    return all;
  }();
  return known;
}

/// The word that starts `text`, without the punctuation after it.
std::string_view first_word(std::string_view text) { return text.substr(0, text.find_first_of(" ,;:")); }

}  // namespace

std::string with_keywords(std::string_view text) {
  std::string result;
  for (std::size_t at = 0; (at = text.find("--")) != std::string_view::npos;) {
    result.append(text.substr(0, at));
    const std::string_view name = first_word(text.substr(at + 2));
    text.remove_prefix(at + 2 + name.size());
    const bool is_negated = name.starts_with("no-") && !known_options().contains(name);
    const auto option = known_options().find(name.substr(is_negated ? 3 : 0));
    // Anything else is part of a user's own text, such as a file's name.
    if (option == known_options().end() || !(result.empty() || result.back() == ' ')) {
      result.append("--").append(name);
      continue;
    }
    result += Option{option->first}.keyword();
    if (is_negated) {
      result += "=False";
      continue;
    }
    const std::string value(text.starts_with(' ') ? first_word(text.substr(1)) : "");
    const bool chosen = option->second.contains(value);
    if (!chosen && !io::parse_number(value)) continue;
    result += chosen ? fmt::format("=\"{}\"", value) : "=" + value;
    text.remove_prefix(1 + value.size());
  }
  return result.append(text);
}

}  // namespace pliant::jobs
