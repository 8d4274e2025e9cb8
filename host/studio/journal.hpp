#pragma once

#include <optional>
#include <span>
#include <string>
#include <utility>

#include "studio/work_folder.hpp"

namespace pliant::studio {

/// A file of records that only grows. Each is a line, `{"record":JSON,"sum":"DIGEST"}`, so damage costs only
/// the records that it touches. The caller keeps other writers out.
class Journal {
 public:
  /// A place between two lines, with a digest of what ends there. Empty for the start.
  using Cursor = std::string;

  struct Stretch {
    /// A record a line.
    std::string records;
    Cursor end;
  };

  explicit Journal(Path file) : file_(std::move(file)) {}

  [[nodiscard]] const Path& file() const { return file_; }
  [[nodiscard]] Cursor end() const;
  /// False once the file has been cut short, mended or replaced before that place.
  [[nodiscard]] bool holds(const Cursor& cursor) const;
  /// Whether it ends within a line, as it does after a kill in mid-save.
  [[nodiscard]] bool is_torn() const;

  /// It stops at the first line's end past `bytes`. None if it meets a damaged line.
  [[nodiscard]] std::optional<Stretch> read(const Cursor& from, std::size_t bytes) const;
  /// They are on the disk when it returns, and none is if it throws. It must not be torn.
  void append(std::span<const std::string> records) const;
  /// Puts these in the place of all that it holds, in one step.
  void replace(std::span<const std::string> records) const;
  /// Drops the damaged lines, and keeps a copy of the file as it was.
  void mend(Notes& notes) const;

 private:
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] Cursor cursor_at(std::size_t offset) const;

  Path file_;
};

}  // namespace pliant::studio
