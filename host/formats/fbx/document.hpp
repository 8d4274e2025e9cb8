#pragma once

#include <map>
#include <span>

#include "formats/fbx/record.hpp"
#include "pliant/geometry.hpp"

namespace pliant::io::fbx {

/// An object's named settings, and behind them those of its kind's template.
class Properties {
 public:
  Properties() = default;
  /// From the records within an object.
  explicit Properties(const Records& records, const Properties* defaults = nullptr);

  /// These refuse a value that is not finite.
  [[nodiscard]] double number(std::string_view name, double otherwise) const;
  [[nodiscard]] Vec3 vector(std::string_view name, const Vec3& otherwise) const;

 private:
  [[nodiscard]] Record find(std::string_view name) const;

  std::map<std::string_view, Record> entries_;
  const Properties* defaults_ = nullptr;
};

/// A node, a mesh, a curve or the like.
struct Object {
  /// That an object belongs to another, or drives one of its properties.
  struct Link {
    const Object* object;
    std::string_view property;
  };

  /// Its name is the object's kind, such as "Deformer".
  Record record;
  /// Within that kind, such as "Skin".
  std::string_view type;
  std::string_view label;
  /// Each in the file's order.
  std::vector<Link> owners{};
  std::vector<Link> members{};

  [[nodiscard]] bool is(std::string_view kind, std::string_view its_type = {}) const {
    return record.name == kind && (its_type.empty() || type == its_type);
  }
  [[nodiscard]] std::string name() const;
  /// Those of one kind and type that belong to it as a whole.
  [[nodiscard]] std::vector<const Object*> all(std::string_view kind, std::string_view its_type = {}) const;
  /// The first of those, or null.
  [[nodiscard]] const Object* first(std::string_view kind, std::string_view its_type = {}) const;
};

/// A file's objects, and how they are connected.
class Document {
 public:
  explicit Document(const std::filesystem::path& path);

  [[nodiscard]] const File& file() const { return file_; }
  [[nodiscard]] std::span<const Object> objects() const { return objects_; }
  [[nodiscard]] const Properties& settings() const { return settings_; }
  [[nodiscard]] Properties properties(const Object& object) const;
  [[nodiscard]] double ticks_per_second() const { return ticks_per_second_; }

 private:
  void read_templates();
  void connect();

  File file_;
  std::vector<Object> objects_;
  std::map<std::string_view, Properties> templates_;
  Properties settings_;
  double ticks_per_second_ = 46'186'158'000;
};

/// `number` as an index below `count`. `record` is the array that it came from.
Index index_below(double number, std::size_t count, const Record& record);

}  // namespace pliant::io::fbx
