#include "files/sequence.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <cctype>

#include "core/fail.hpp"
#include "files/file_log.hpp"
#include "files/folder_index.hpp"
#include "files/text.hpp"

namespace pliant::io {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kDigits = "0123456789";

/// The length of the `%d` or `%04d` that `text` starts with, or 0.
std::size_t number_length(std::string_view text) {
  const std::size_t end = text.find_first_not_of(kDigits, 1);
  // "%20d" is a URL's space before a d, not a width.
  const bool fits = text.starts_with('%') && end != std::string_view::npos && text[end] == 'd' &&
                    (end < 3 || (end == 3 && text[1] == '0'));
  return fits ? end + 1 : 0;
}

std::string without_escapes(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); at += text.substr(at).starts_with("%%") ? 2 : 1) {
    plain += text[at];
  }
  return plain;
}

std::string_view take_digits(std::string_view& text) {
  std::string_view digits = text.substr(0, text.find_first_not_of(kDigits));
  text.remove_prefix(digits.size());
  digits.remove_prefix(std::min(digits.find_first_not_of('0'), digits.size()));
  return digits;
}

std::vector<fs::path> expand(const fs::path& path, Notes& notes) {
  std::error_code error;
  if (fs::exists(path, error)) return {path};
  std::vector<fs::path> files;
  if (const std::optional<NumberedName> pattern = NumberedName::parse(path)) {
    const auto found = pattern->existing();
    std::size_t step = ~std::size_t{0};
    for (std::size_t i = 1; i < found.size(); ++i) step = std::min(step, found[i].first - found[i - 1].first);
    for (std::size_t i = 1; i < found.size(); ++i) {
      if (found[i].first - found[i - 1].first == step) continue;
      notes.emplace_back(fmt::format("{}: the numbers jump from {} to {}; the frames are taken as they are",
                                     path.string(), found[i - 1].first, found[i].first));
      break;
    }
    for (const auto& [number, file] : found) files.push_back(file);
  } else if (path.filename().string().find_first_of("*?") != std::string::npos) {
    const std::string glob = path.filename().string();
    std::vector<std::string> names =
        names_in(path.parent_path(), glob.substr(0, glob.find_first_of("*?[\\")));
    std::sort(names.begin(), names.end(), natural_less);
    for (const std::string& name : names) {
      if (::fnmatch(glob.c_str(), name.c_str(), FNM_PERIOD) == 0) {
        files.push_back(path.parent_path() / name);
      }
    }
  } else {
    return {path};
  }
  if (files.empty()) fail("{}: no file matches this pattern", path.string());
  if (FileLog* const log = FileLogScope::current()) log->matched.emplace(path, files);
  return files;
}

}  // namespace

std::optional<NumberedName> NumberedName::parse(const fs::path& path) {
  const std::string name = path.filename().string();
  for (std::size_t at = 0; (at = name.find('%', at)) != std::string::npos; ++at) {
    const std::size_t length = number_length(std::string_view(name).substr(at));
    // "50%discount" is text.
    const bool is_percentage = length == 2 && at > 0 && is_digit(name[at - 1]) &&
                               std::isalpha(static_cast<unsigned char>(name[at + 2])) != 0;
    if (length == 0 || is_percentage) {
      at += name[at + 1] == '%' ? 1 : 0;
      continue;
    }
    const std::size_t end = at + length - 1;
    NumberedName pattern;
    pattern.folder_ = path.parent_path();
    pattern.prefix_ = without_escapes(name.substr(0, at));
    pattern.suffix_ = without_escapes(name.substr(end + 1));
    pattern.width_ = static_cast<std::size_t>(parse_integer(name.substr(at + 1, end - at - 1)).value_or(1));
    return pattern;
  }
  return {};
}

fs::path NumberedName::operator()(std::size_t number) const {
  return folder_ / fmt::format("{}{:0{}}{}", prefix_, number, width_, suffix_);
}

std::optional<std::size_t> NumberedName::number_of(const std::string& name) const {
  if (name.size() <= prefix_.size() + suffix_.size() || !name.starts_with(prefix_) ||
      !name.ends_with(suffix_)) {
    return {};
  }
  const std::string digits = name.substr(prefix_.size(), name.size() - prefix_.size() - suffix_.size());
  const std::optional<std::int64_t> number = parse_integer(digits);
  if (!number || !is_digit(digits[0])) return {};
  // "%d" takes any padding; "%04d" only its own.
  const auto value = static_cast<std::size_t>(*number);
  return width_ <= 1 || (*this)(value).filename() == name ? std::optional(value) : std::nullopt;
}

std::vector<std::pair<std::size_t, fs::path>> NumberedName::existing() const {
  std::vector<std::pair<std::size_t, fs::path>> files;
  for (const std::string& name : names_in(folder_, prefix_)) {
    if (const std::optional<std::size_t> number = number_of(name)) {
      files.emplace_back(*number, folder_ / name);
    }
  }
  std::sort(files.begin(), files.end());
  return files;
}

bool needs_escapes(std::string_view file_name) {
  for (std::size_t at = 0; (at = file_name.find('%', at)) != std::string_view::npos; ++at) {
    if (number_length(file_name.substr(at)) > 0) return true;
  }
  return false;
}

fs::path unescaped(const fs::path& path) {
  const std::string name = path.filename().string();
  return needs_escapes(name) && !NumberedName::parse(path) ? path.parent_path() / without_escapes(name)
                                                           : path;
}

fs::path path_from(const fs::path& folder, std::string name) {
  if (std::error_code error; name.find('\\') != std::string::npos && !fs::exists(folder / name, error)) {
    std::replace(name.begin(), name.end(), '\\', '/');
  }
  // An output would otherwise be written under a name that its author never gave.
  if (std::error_code error; name.find("\uFFFD") != std::string::npos && !fs::exists(folder / name, error)) {
    fail("{}: the file that gives this name is not UTF-8; save it as UTF-8", (folder / name).string());
  }
  log_name(name);
  return folder / name;
}

fs::path identity_of(const fs::path& path) {
  std::error_code error;
  const fs::path absolute = fs::absolute(path, error);
  const fs::path real = fs::weakly_canonical(absolute, error);
  return error ? absolute.lexically_normal() : real;
}

bool natural_less(std::string_view a, std::string_view b) {
  const bool tie_break = a < b;
  while (!a.empty() && !b.empty()) {
    if (is_digit(a[0]) && is_digit(b[0])) {
      const std::string_view x = take_digits(a);
      const std::string_view y = take_digits(b);
      if (x != y) return std::pair(x.size(), x) < std::pair(y.size(), y);
    } else {
      if (a[0] != b[0]) return a.substr(0, 1) < b.substr(0, 1);
      a.remove_prefix(1);
      b.remove_prefix(1);
    }
  }
  return a.empty() && b.empty() ? tie_break : a.empty();
}

std::vector<fs::path> expand_sequences(const std::vector<fs::path>& paths, Notes& notes) {
  std::vector<fs::path> files;
  for (const fs::path& path : paths) {
    for (fs::path& file : expand(path, notes)) files.push_back(std::move(file));
  }
  const auto family = [](const fs::path& path) {
    std::string name = path.string();
    std::erase_if(name, is_digit);
    return name;
  };
  const auto natural = [](const fs::path& a, const fs::path& b) {
    return natural_less(a.native(), b.native());
  };
  // Locales that ignore punctuation sort "a10.obj" before "a1.obj", so only the digits are compared.
  const auto not_alphabetical = [&](const fs::path& a, const fs::path& b) {
    std::string x = a.string();
    std::string y = b.string();
    for (std::string* text : {&x, &y}) std::erase_if(*text, [](char c) { return !is_digit(c); });
    return family(a) != family(b) || x == y || (x > y && !x.starts_with(y));
  };
  if (files.size() > 2 && files.size() == paths.size() &&
      !std::is_sorted(files.begin(), files.end(), natural) &&
      !std::is_sorted(files.rbegin(), files.rend(), natural) &&
      std::adjacent_find(files.begin(), files.end(), not_alphabetical) == files.end()) {
    std::sort(files.begin(), files.end(), natural);
    notes.push_back(remark(fmt::format("took {} to {} in the order of their numbers", files.front().string(),
                                       files.back().string())));
  }
  return files;
}

}  // namespace pliant::io
