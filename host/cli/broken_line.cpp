#include "cli/broken_line.hpp"

#include <algorithm>
#include <set>

#include "files/json.hpp"
#include "files/sequence.hpp"
#include "formats/formats.hpp"
#include "jobs/names.hpp"
#include "jobs/tables.hpp"

namespace pliant::cli {
namespace {

using jobs::Option;
using jobs::Strings;

/// The strings and bare words of the line, with "]" wherever a list ends.
Strings tokens_of(std::string_view line) {
  constexpr std::string_view kPunctuation = " \t,:[]{}";
  Strings tokens;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char first = line[at];
    if (first == ']') tokens.emplace_back("]");
    if (kPunctuation.find(first) != std::string_view::npos) continue;
    if (first != '"' && first != '\'') {
      const std::size_t end = std::min(line.find_first_of(" \t,:]\"'", at), line.size());
      tokens.emplace_back(line.substr(at, end - at));
      at = end - 1;
      continue;
    }
    const std::size_t start = ++at;
    while (at < line.size() && line[at] != first) at += line[at] == '\\' ? 2 : 1;
    const std::string text(line.substr(start, at - start));
    const io::Json decoded = io::Json::parse('"' + io::to_utf8(text) + '"', nullptr, false);
    tokens.push_back(decoded.is_string() ? decoded.get<std::string>() : text);
  }
  return tokens;
}

/// Also splits "--output=a.obj", "-oa.obj", and arguments that were given as one string.
Strings words_of(std::string_view line) {
  Strings words;
  for (const std::string& token : tokens_of(line)) {
    const bool is_command_line = token.find(" -o ") != std::string::npos || token.starts_with("-o ") ||
                                 token.find("--output ") != std::string::npos;
    const std::size_t equals = token.find('=');
    if (is_command_line) {
      for (std::string_view rest = io::trimmed(token); !rest.empty();) {
        words.emplace_back(io::take_word(rest));
      }
      words.emplace_back("]");
    } else if (token.starts_with("--") && equals != std::string::npos) {
      words.insert(words.end(), {token.substr(0, equals), token.substr(equals + 1)});
    } else if (token.starts_with("-o") && io::Path(token).has_extension()) {
      words.insert(words.end(), {"-o", token.substr(2)});
    } else {
      words.push_back(token);
    }
  }
  return words;
}

/// Whether some command writes what follows this flag.
bool is_output_flag(const std::string& word) {
  static const std::set<std::string> flags = [] {
    std::set<std::string> all{"-o"};
    for (const Job& job : jobs::blank_jobs()) {
      const jobs::JobTable rows(job);
      for (const Option& row : rows.table.rows()) {
        if (row.role == Option::Role::kOutput) all.insert(row.flag());
      }
    }
    return all;
  }();
  return flags.contains(word);
}

}  // namespace

Strings intended_outputs(std::string_view line) {
  const Strings words = words_of(io::plain_punctuation(std::string(line)));
  const bool takes_several = std::ranges::find(words, TransferJob::kCommand) != words.end();
  Strings given;
  Strings meshes;
  Strings targets;
  std::string flag;
  for (const std::string& word : words) {
    if (word.starts_with('-') || word == "]") {
      flag = word;
    } else if (is_output_flag(flag)) {
      given.push_back(word);
      if (!takes_several || flag == "--report") flag.clear();
    } else if (io::find_format(word) != nullptr && flag != "--weights" && flag != "--poses") {
      (flag == "--target" ? targets : meshes).push_back(word);
    }
  }
  Strings outputs;
  for (const std::string& name : given) {
    const Strings files = name.find("{target}") != std::string::npos
                              ? jobs::names_for({name}, targets, "target")
                          : name.find("{mesh}") != std::string::npos ? jobs::names_for({name}, meshes, "mesh")
                                                                     : Strings{name};
    for (const std::string& file : files) {
      // A name that was not UTF-8 is refused to its readers too.
      const bool is_usable =
          !file.empty() && file.find('\0') == std::string::npos && file.find("\uFFFD") == std::string::npos;
      if (is_usable) outputs.push_back(io::unescaped(file).string());
    }
  }
  return outputs;
}

}  // namespace pliant::cli
