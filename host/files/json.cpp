#include "files/json.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/frame_rate.hpp"
#include "files/sequence.hpp"
#include "files/text.hpp"

namespace pliant::io {
namespace {

/// The parser would keep only the last. `text` is valid JSON.
void refuse_repeated_keys(std::string_view text, const std::string& name) {
  std::vector<std::set<std::string_view>> objects;
  std::string_view last_string;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '{') objects.emplace_back();
    if (text[i] == '}') objects.pop_back();
    if (text[i] == ':' && !objects.back().insert(last_string).second) {
      fail("{}:{}: the key {} is given twice", name, std::count(text.begin(), text.begin() + i, '\n') + 1,
           excerpt(last_string));
    }
    if (text[i] != '"') continue;
    const std::size_t first = ++i;
    while (text[i] != '"') i += text[i] == '\\' ? 2 : 1;
    last_string = text.substr(first, i - first);
  }
}

}  // namespace

void check_json_size(std::size_t bytes, const std::string& name) {
  if (bytes > kMaxJsonBytes) {
    fail("{}: {} bytes of JSON are past the limit of {}", name, bytes, kMaxJsonBytes);
  }
}

Json parse_json(std::string_view text, const std::string& name) {
  check_json_size(text.size(), name);
  std::size_t depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') in_string = !in_string;
    if (in_string) {
      if (c == '\\') ++i;
    } else if (c == '[' || c == '{') {
      if (++depth > kMaxJsonDepth) {
        fail("{}: the JSON nests deeper than the limit of {}", name, kMaxJsonDepth);
      }
    } else if ((c == ']' || c == '}') && depth > 0) {
      --depth;
    }
  }
  try {
    return Json::parse(to_utf8(text));
  } catch (const Json::exception& error) {
    std::string_view cause = error.what();
    cause = cause.substr(cause.find("] ") + 2);
    fail("{}: the JSON is {}: {}", name, depth > 0 ? "cut short or not valid" : "not valid",
         one_line(to_utf8(cause.substr(0, cause.find("; last read")).substr(0, 200))));
  }
}

Json parse_strict_json(std::string_view text, const std::string& name) {
  Json json = parse_json(text, name);
  refuse_repeated_keys(text.substr(0, text.find('\0')), name);
  return json;
}

Json read_json(const std::filesystem::path& path) {
  std::error_code error;
  if (const std::size_t bytes = std::filesystem::file_size(path, error); !error) {
    check_json_size(bytes, path.string());
  }
  return parse_strict_json(read_text(path), path.string());
}

JsonView JsonView::operator[](const char* key) const {
  if (!value_->is_object()) error("an object with \"{}\" is needed here", key);
  const auto found = value_->find(key);
  if (found == value_->end()) error("\"{}\" is missing", key);
  return {*found, file_, path_.empty() ? key : path_ + "." + key};
}

JsonView JsonView::at(std::size_t index) const {
  if (index >= size()) error("entry {} is needed, but there are {}", index, size());
  return {(*value_)[index], file_, fmt::format("{}[{}]", path_, index)};
}

std::size_t JsonView::size() const {
  if (!value_->is_array()) error("a list is needed here");
  return value_->size();
}

std::vector<JsonView> JsonView::list(const char* key) const {
  std::vector<JsonView> items;
  if (!has(key)) return items;
  const JsonView array = (*this)[key];
  for (std::size_t i = 0; i < array.size(); ++i) items.push_back(array.at(i));
  return items;
}

double JsonView::number() const {
  if (!value_->is_number()) error("a number is needed here");
  return value_->get<double>();
}

double JsonView::fps() const {
  const double rate = number();
  blaming(place(), [&] { check_fps(rate); });
  return rate;
}

std::size_t JsonView::count(std::size_t limit) const {
  const double value = number();
  if (value != std::trunc(value)) error("{} is not a whole number", value);
  if (value < 0 || value >= static_cast<double>(limit)) {
    error("{} is out of range: it must be 0 or more, and below {}", value, limit);
  }
  return static_cast<std::size_t>(value);
}

bool JsonView::boolean() const {
  if (!value_->is_boolean()) error("true or false is needed here");
  return value_->get<bool>();
}

const std::string& JsonView::text() const {
  if (!value_->is_string()) error("a string is needed here");
  return value_->get_ref<const std::string&>();
}

std::vector<double> JsonView::numbers(std::optional<std::size_t> expected) const {
  if (expected && size() != *expected) error("{} numbers are needed, but there are {}", *expected, size());
  std::vector<double> values(size());
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = at(i).number();
  return values;
}

void JsonView::allow_only(const std::vector<std::string_view>& keys) const {
  if (!value_->is_object()) error("an object is needed here");
  for (const auto& item : value_->items()) {
    if (std::find(keys.begin(), keys.end(), item.key()) == keys.end()) {
      error("the key {} is unknown", excerpt(item.key()));
    }
  }
}

void JsonView::require_version() const {
  const std::size_t version = (*this)["version"].count();
  if (version != 1) error("the file has version {}, and this release of Pliant reads version 1", version);
}

std::filesystem::path NamedFiles::resolve(const JsonView& name) {
  if (name.text().empty()) name.error("a file's name is needed here");
  return paths_.emplace_back(path_from(folder_, name.text()));
}

}  // namespace pliant::io
