#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "files/text.hpp"

namespace pliant::io::ply {

enum class Type : std::uint8_t { kInt8, kUint8, kInt16, kUint16, kInt32, kUint32, kFloat32, kFloat64 };

struct Property {
  /// In lower case.
  std::string name;
  Type type = Type::kFloat32;
  /// The type of the length, if this is a list.
  std::optional<Type> list;
};

struct Element {
  std::string name;
  std::size_t count = 0;
  std::vector<Property> properties;
};

/// A PLY file's header, and its records in order, whatever their encoding.
class Document {
 public:
  /// Refuses a header that claims more than the file holds.
  Document(std::string bytes, std::string name);
  Document(const Document&) = delete;
  Document& operator=(const Document&) = delete;
  ~Document() = default;

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::vector<Element>& elements() const { return elements_; }
  /// The files that the header's comments name as textures.
  [[nodiscard]] const std::vector<std::string>& textures() const { return textures_; }
  /// What the records so far held that the header does not describe.
  [[nodiscard]] const Notes& notes() const { return notes_; }

  /// Reads the next record, which is one of `element`'s: the values of each property.
  void read(const Element& element, std::vector<std::vector<double>>& values);
  /// Throws if a text file has numbers past its last record.
  void check_end();
  /// The file's name, with the current line in a text file.
  [[nodiscard]] std::string place() const;

 private:
  void read_header();
  void check_counts() const;
  void skip_extra_values(const Element& element, bool on_one_line);
  double next(Type type, const Element& element);

  std::string bytes_;
  std::string name_;
  std::vector<Element> elements_;
  std::vector<std::string> textures_;
  Notes notes_;
  /// False if a line that was skipped may have been a property.
  bool header_understood_ = true;
  /// The element of the last record, and the values past the header's that each of its records had.
  const Element* current_ = nullptr;
  std::size_t extra_values_ = 0;
  /// Nothing for text.
  std::optional<std::endian> order_;
  std::optional<Lines> lines_;
  /// The unread bytes, or the rest of the current line.
  std::string_view rest_;
};

}  // namespace pliant::io::ply
