#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "files/table.hpp"

namespace pliant::io {

/// Something that a reader wants of each row. Lists of names are lower-case words with spaces between.
struct Field {
  enum class Need {
    kRequired,
    /// It may be absent, and has a place in a table with no header.
    kOptional,
    /// Only a header can give it.
    kIfNamed,
    /// Text, which may be absent. With no name in a header, it is the first column of words.
    kLabel,
  };

  /// What a header may call it. Messages use the first.
  std::string_view names;
  /// Names that count only where no column has one of `names`.
  std::string_view vague_names{};
  Need need = Need::kRequired;
};

inline constexpr Field kVertexField{"vertex vert vertices verts vtx vid", "handle point node index idx id v"};
inline constexpr Field kXField{"x", "px tx posx"};
inline constexpr Field kYField{"y", "py ty posy"};
inline constexpr Field kZField{"z", "pz tz posz height depth elevation altitude"};

constexpr Field as(Field::Need need, Field field) {
  field.need = need;
  return field;
}

/// Where a table has each of a reader's fields.
struct Columns {
  /// For each field; a required one always has a column.
  std::vector<std::optional<std::size_t>> of{};
  /// Whether a header named any. If none did, they are in the fields' order from `first` on.
  bool named = false;
  std::size_t first = 0;
  /// Columns of numbers that no field has.
  std::vector<std::size_t> spare{};

  /// Of a field that has a column.
  [[nodiscard]] std::size_t operator[](std::size_t field) const { return of[field].value(); }
  /// How many values the row has from `first` on, not counting labels after them.
  [[nodiscard]] std::size_t value_count(const Row& row) const;
};

/// Binds fields to columns by the names in the table's header, in any order and beside any others. Throws
/// `InputError` where two columns may be one field, or a required field has none.
Columns bind_columns(const Table& table, std::span<const Field> fields);

}  // namespace pliant::io
