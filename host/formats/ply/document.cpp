#include "formats/ply/document.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "files/bytes.hpp"

namespace pliant::io::ply {
namespace {

constexpr std::array<std::size_t, 8> kSizes{1, 1, 2, 2, 4, 4, 4, 8};

std::size_t size_of(Type type) { return kSizes[static_cast<std::size_t>(type)]; }

Type parse_type(std::string_view word, const Lines& lines) {
  constexpr std::array<std::string_view, 16> kNames{"char",  "uchar",  "short",   "ushort", "int",   "uint",
                                                    "float", "double", "int8",    "uint8",  "int16", "uint16",
                                                    "int32", "uint32", "float32", "float64"};
  const auto* found = std::find(kNames.begin(), kNames.end(), word);
  if (found == kNames.end()) lines.error("the property type {} is unknown", excerpt(word));
  return static_cast<Type>((found - kNames.begin()) % 8);
}

Property parse_property(std::string_view words, const Lines& lines) {
  Property property;
  std::string_view type = take_word(words);
  if (type == "list") {
    property.list = parse_type(take_word(words), lines);
    type = take_word(words);
  }
  property.type = parse_type(type, lines);
  property.name = take_word(words);
  return property;
}

/// Text that was pasted from a page has no-break spaces.
std::string with_plain_spaces(std::string_view text) {
  std::string plain(text);
  for (std::size_t at = 0; (at = plain.find("\u00A0", at)) != std::string::npos;) plain.replace(at, 2, " ");
  return plain;
}

/// The file in MeshLab's "comment TextureFile NAME"; empty for any other comment.
std::string texture_in(std::string_view comment) {
  const std::string plain = with_plain_spaces(comment.substr(0, 4096));
  std::string_view words = plain;
  take_word(words);
  return lower_case(take_word(words)) == "texturefile" ? std::string(trimmed(words)) : "";
}

/// None for text.
std::optional<std::endian> byte_order(std::string_view format, const Lines& lines) {
  if (format == "binary_little_endian") return std::endian::little;
  if (format == "binary_big_endian") return std::endian::big;
  if (format != "ascii") lines.error("the format {} is unknown", excerpt(format));
  return std::nullopt;
}

double decode(const char* at, Type type, std::endian order) {
  switch (type) {
    case Type::kInt8:
      return load<std::int8_t>(at);
    case Type::kUint8:
      return load<std::uint8_t>(at);
    case Type::kInt16:
      return load<std::int16_t>(at, order);
    case Type::kUint16:
      return load<std::uint16_t>(at, order);
    case Type::kInt32:
      return load<std::int32_t>(at, order);
    case Type::kUint32:
      return load<std::uint32_t>(at, order);
    case Type::kFloat32:
      return load<float>(at, order);
    case Type::kFloat64:
      break;
  }
  return load<double>(at, order);
}

}  // namespace

Document::Document(std::string bytes, std::string name) : bytes_(std::move(bytes)), name_(std::move(name)) {
  if (bytes_.empty()) fail("{}: the file is empty", name_);
  if (bytes_.substr(0, bytes_.find("end_header")).find("format binary_") == std::string::npos) {
    bytes_ = decode_text(std::move(bytes_), name_);
  }
  read_header();
  check_counts();
}

void Document::read_header() {
  Lines& lines = lines_.emplace(bytes_, name_);
  bool seen_magic = false;
  bool seen_format = false;
  for (std::string_view raw; lines.next(raw);) {
    const std::string line = lower_case(with_plain_spaces(raw.substr(0, 256)));
    std::string_view words = line;
    const std::string_view key = take_word(words);
    seen_magic = seen_magic || key.ends_with("ply");
    if (!seen_magic && lines.number() > 8) break;
    if (key == "format") {
      order_ = byte_order(take_word(words), lines);
      seen_format = true;
    } else if (key == "comment" || key == "obj_info") {
      if (const std::string name = texture_in(raw); !name.empty()) textures_.push_back(name);
    } else if (key == "element") {
      const std::string_view element = take_word(words);
      const std::int64_t count = lines.integer(take_word(words), "count");
      if (count < 0) lines.error("the count is negative");
      elements_.push_back({std::string(element), static_cast<std::size_t>(count), {}});
    } else if (key == "property") {
      if (elements_.empty()) lines.error("a property comes before any element");
      elements_.back().properties.push_back(parse_property(words, lines));
    } else if (key == "end_header" && seen_magic) {
      if (!seen_format) lines.error("the header has no format line");
      if (order_) rest_ = lines.rest();
      std::erase_if(elements_, [](const Element& element) { return element.properties.empty(); });
      return;
    } else if (!elements_.empty() && !key.empty()) {
      header_understood_ = false;
    }
  }
  if (!seen_magic) require_text(std::string_view(bytes_).substr(0, 3), name_);
  fail("{}: {}", name_,
       seen_magic ? "the file is cut short: it has no 'end_header'"
                  : "this is not a PLY file: it does not start with 'ply'");
}

void Document::check_counts() const {
  std::size_t room = order_ ? rest_.size() : lines_->rest().size() + 1;
  for (const Element& element : elements_) {
    std::size_t least = 0;
    for (const Property& property : element.properties) {
      least += order_ ? size_of(property.list.value_or(property.type)) : 2;
    }
    if (element.count > room / least) {
      fail("{}: the header claims {} {} records, more than the file holds; it may be cut short", name_,
           element.count, excerpt(element.name));
    }
    room -= element.count * least;
  }
}

std::string Document::place() const { return order_ ? name_ : fmt::format("{}:{}", name_, lines_->number()); }

double Document::next(Type type, const Element& element) {
  const auto cut_short = [&] {
    fail("{}: the file is cut short: it ends within its {} records", name_, excerpt(element.name));
  };
  if (order_) {
    if (rest_.size() < size_of(type)) cut_short();
    const double value = decode(rest_.data(), type, *order_);
    rest_.remove_prefix(size_of(type));
    return value;
  }
  std::string_view word;
  while ((word = take_word(rest_)).empty()) {
    if (!lines_->next(rest_)) cut_short();
    rest_ = rest_.starts_with("comment") ? "" : lines_->numbers(rest_);
  }
  const std::optional<double> value = parse_number(word);
  if (!value) lines_->error("{} is not a number", excerpt(word));
  return *value;
}

void Document::read(const Element& element, std::vector<std::vector<double>>& values) {
  values.resize(element.properties.size());
  std::size_t first_line = 0;
  for (std::size_t p = 0; p < values.size(); ++p) {
    const Property& property = element.properties[p];
    const double length = property.list ? next(*property.list, element) : 1;
    if (!(length >= 0 && length <= 1e15) || length != std::trunc(length)) {
      fail("{}: a list has the length {}", place(), length);
    }
    values[p].clear();
    for (auto left = static_cast<std::size_t>(length); left > 0; --left) {
      values[p].push_back(next(property.type, element));
      if (first_line == 0) first_line = lines_->number();
    }
  }
  if (!order_) skip_extra_values(element, first_line == lines_->number());
}

/// Some exporters write colours or normals that they do not declare. Then every record has as many, on its
/// one line. Anything else means that the header is wrong about what it does declare.
void Document::skip_extra_values(const Element& element, bool on_one_line) {
  std::size_t extra = 0;
  while (!take_word(rest_).empty()) ++extra;
  const bool first = std::exchange(current_, &element) != &element;
  if (first) extra_values_ = extra;
  if (extra != extra_values_ || (extra > 0 && !(on_one_line && header_understood_))) {
    lines_->error("this {} record has {}", excerpt(element.name),
                  extra >= extra_values_ ? "more values than the header gives it"
                                         : "fewer values than those before it");
  }
  if (first && extra > 0) {
    notes_.emplace_back(
        fmt::format("{}: left out {} at the end of each {} record, which the header does not declare", name_,
                    counted(extra, "value"), excerpt(element.name)));
  }
}

void Document::check_end() {
  for (std::string_view line; !order_ && lines_->next(line);) {
    if (parse_number(take_word(line))) lines_->error("there are more records than the header states");
  }
}

}  // namespace pliant::io::ply
