#include "formats/fbx/document.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

#include "files/text.hpp"

namespace pliant::io::fbx {
namespace {

/// A property is its name, two types and its flags, and then its values.
double property_value(const Record& property, std::size_t index) {
  const std::optional<double> found = property.value(4 + index).number;
  if (found && std::isfinite(*found)) return *found;
  property.file->error("the property {} is not a finite number", excerpt(property.value().text));
}

/// Binary files have "name\0\1Kind", and text has "Kind::name".
std::string_view without_kind(std::string_view label, bool is_binary) {
  if (is_binary) return label.substr(0, label.find('\0'));
  const std::size_t colons = label.find("::");
  return colons == std::string_view::npos ? label : label.substr(colons + 2);
}

}  // namespace

Properties::Properties(const Records& records, const Properties* defaults) : defaults_(defaults) {
  for (const Record& property : records.find("Properties70").children()) {
    entries_.insert_or_assign(property.value().text, property);
  }
}

Record Properties::find(std::string_view name) const {
  for (const Properties* level = this; level != nullptr; level = level->defaults_) {
    if (const auto found = level->entries_.find(name); found != level->entries_.end()) return found->second;
  }
  return {};
}

double Properties::number(std::string_view name, double otherwise) const {
  const Record property = find(name);
  return property ? property_value(property, 0) : otherwise;
}

Vec3 Properties::vector(std::string_view name, const Vec3& otherwise) const {
  const Record property = find(name);
  if (!property) return otherwise;
  return {property_value(property, 0), property_value(property, 1), property_value(property, 2)};
}

std::string Object::name() const {
  constexpr std::string_view kQuote = "&quot;";
  record.file->spend(label.size());
  std::string text;
  for (std::string_view rest = label; !rest.empty();) {
    const bool quote = !record.file->is_binary() && rest.starts_with(kQuote);
    text += quote ? '"' : rest[0];
    rest.remove_prefix(quote ? kQuote.size() : 1);
  }
  return text;
}

std::vector<const Object*> Object::all(std::string_view kind, std::string_view its_type) const {
  record.file->spend(members.size());
  std::vector<const Object*> found;
  for (const Link& member : members) {
    if (member.property.empty() && member.object->is(kind, its_type)) found.push_back(member.object);
  }
  return found;
}

const Object* Object::first(std::string_view kind, std::string_view its_type) const {
  const std::vector<const Object*> found = all(kind, its_type);
  return found.empty() ? nullptr : found[0];
}

Document::Document(const std::filesystem::path& path)
    : file_(path), settings_(file_.records().find("GlobalSettings").children()) {
  // Since FBX 2019.5 a file may count time in longer ticks; 127 stands for the old ones.
  const Records header = file_.records().find("FBXHeaderExtension").children();
  if (header.find("FBXHeaderVersion").value().integer >= 1004 &&
      header.find("OtherFlags").children().find("TCDefinition").value().integer.value_or(127) != 127) {
    ticks_per_second_ = 141'120'000;
  }
  read_templates();
  const Records records = file_.records().find("Objects").children();
  objects_.reserve(records.size());
  for (const Record& record : records) {
    objects_.push_back({record, record.value(2).text, without_kind(record.value(1).text, file_.is_binary())});
  }
  connect();
}

void Document::read_templates() {
  for (const Record& kind : file_.records().find("Definitions").children()) {
    if (kind.name != "ObjectType") continue;
    templates_.try_emplace(kind.value().text, kind.children().find("PropertyTemplate").children());
  }
}

void Document::connect() {
  std::map<std::optional<std::int64_t>, Object*> by_id;
  for (Object& object : objects_) {
    const std::optional<std::int64_t> id = object.record.value().integer;
    if (id && !by_id.emplace(id, &object).second) file_.error("two objects have the number {}", *id);
  }
  std::set<std::tuple<const Object*, const Object*, std::string_view>> seen;
  for (const Record& connection : file_.records().find("Connections").children()) {
    const std::string_view kind = connection.value().text;
    if (kind != "OO" && kind != "OP") continue;
    // The scene's root is no object, and exporters leave connections to objects that they did not write.
    const auto member = by_id.find(connection.value(1).integer);
    const auto owner = by_id.find(connection.value(2).integer);
    if (member == by_id.end() || owner == by_id.end()) continue;
    const std::string_view property = kind == "OP" ? connection.value(3).text : "";
    // A material may fill several of a node's slots.
    if (!member->second->is("Material") && !seen.emplace(member->second, owner->second, property).second) {
      continue;
    }
    member->second->owners.push_back({owner->second, property});
    owner->second->members.push_back({member->second, property});
  }
}

Properties Document::properties(const Object& object) const {
  const auto found = templates_.find(object.record.name);
  return Properties(object.record.children(), found == templates_.end() ? nullptr : &found->second);
}

Index index_below(double number, std::size_t count, const Record& record) {
  if (number >= 0 && number < static_cast<double>(count) && number == std::floor(number)) {
    return static_cast<Index>(number);
  }
  record.file->error("the array {} has the index {}, where there are {} to choose from", excerpt(record.name),
                     number, count);
}

}  // namespace pliant::io::fbx
