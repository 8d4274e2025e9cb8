#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "files/output_file.hpp"
#include "pliant/geometry.hpp"

// The records of a binary FBX file that is being written. binary.cpp describes their layout.

namespace pliant::io::fbx::out {

inline constexpr std::int32_t kVersion = 7400;

/// Bytes that are no text.
struct Raw {
  std::string_view bytes;
};

/// A record, with its values already encoded. The C++ type of a value picks its type in the file.
class Element {
 public:
  /// The name has to outlive it. One without a name stands for the whole file.
  explicit Element(std::string_view name = {}) : name_(name) {}

  /// Appends a record within this one. The reference stays valid.
  template <class... Values>
  Element& add(std::string_view name, const Values&... values) {
    Element& child = children_.emplace_back(name);
    (child.put(values), ...);
    return child;
  }
  /// Moves the records within another to the end of this one's.
  void take(Element&& other) { children_.splice(children_.end(), other.children_); }

  // Entries of a "Properties70". Those that a take could drive have a type of their own, such as "Color".
  void set_int(std::string_view name, std::int32_t value) { add("P", name, "int", "Integer", "", value); }
  void set_enum(std::string_view name, std::int32_t value) { add("P", name, "enum", "", "", value); }
  void set_bool(std::string_view name, bool value) { add("P", name, "bool", "", "", value ? 1 : 0); }
  void set_double(std::string_view name, double value) { add("P", name, "double", "Number", "", value); }
  void set_time(std::string_view name, std::int64_t ticks) { add("P", name, "KTime", "Time", "", ticks); }
  void set_text(std::string_view name, std::string_view text) { add("P", name, "KString", "", "", text); }
  void set_vector(std::string_view name, const Vec3& value) {
    add("P", name, "Vector3D", "Vector", "", value);
  }
  template <class Value>
  void set_animatable(std::string_view name, std::string_view type, const Value& value) {
    add("P", name, type, "", "A", value);
  }

  /// Writes the whole file: its signature, the records within this one, and its footer. Throws `InputError`
  /// before it writes anything if the file would pass 4 GiB.
  void write_file(OutputFile& file) const;
  /// Autodesk's reader checks the file's id, its time and its footer against one another, so all are fixed.
  void add_identity();

 private:
  void put(bool value);
  void put(std::int32_t value);
  void put(std::int64_t value);
  void put(double value);
  void put(const char* text) { put(std::string_view(text)); }
  void put(std::string_view text);
  void put(Raw raw);
  /// As three values.
  void put(const Vec3& vector);
  /// As an array of 16, by columns.
  void put(const Affine& map);
  void put(const std::vector<std::int32_t>& array) { put_array('i', std::as_bytes(std::span(array)), 4); }
  void put(const std::vector<std::int64_t>& array) { put_array('l', std::as_bytes(std::span(array)), 8); }
  void put(const std::vector<float>& array) { put_array('f', std::as_bytes(std::span(array)), 4); }
  void put(const std::vector<double>& array) { put_array('d', std::as_bytes(std::span(array)), 8); }
  void put(const std::vector<Vec3>& array) { put_array('d', std::as_bytes(std::span(array)), 8); }
  void put_array(char type, std::span<const std::byte> bytes, std::size_t width);
  void begin_value(char type);

  [[nodiscard]] bool has_end_mark() const;
  [[nodiscard]] std::size_t size() const;
  /// Appends to `pending`, which it empties into the file now and then.
  void write(OutputFile& file, std::string& pending) const;

  std::string_view name_;
  std::uint32_t value_count_ = 0;
  std::string values_;
  std::list<Element> children_;
};

}  // namespace pliant::io::fbx::out
