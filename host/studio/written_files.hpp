#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "files/file_log.hpp"
#include "files/json.hpp"
#include "studio/work_folder.hpp"

namespace pliant::studio {

/// What somebody else did to a file.
struct HandEdit {
  /// The same for whoever finds this edit, so that it enters the history once.
  std::string id;
  /// Its rows as the studio last knew them; null if it does not.
  io::Json was;
  io::Json now;
  /// Its text, if only the page can tell whether that was cut short.
  std::string doubtful_text;
};

/// The files that are written from a project's history. A hidden copy of each tells what has been changed by
/// hand since, and no such change is written over. The caller keeps other studios out.
class WrittenFiles {
 public:
  /// As `read_rows`.
  using Reader = std::function<io::Json(const Path& name, const Path& file)>;

  explicit WrittenFiles(const Path& folder) : copies_(folder / ".written") {}

  /// The hidden folder.
  [[nodiscard]] const Path& copies() const { return copies_; }

  /// Whether the file is missing, or holds nothing that the history lacks.
  [[nodiscard]] bool is_known(const Path& file, Notes& notes);
  /// None if the file is known. One that cannot be read is set aside.
  std::optional<HandEdit> hand_edit(const Path& file, const Reader& read, Notes& notes);
  /// For an edit that is now in the history.
  void accept(const Path& file, const std::string& id, Notes& notes);
  /// For a file that has no copy: takes it that the studio wrote it with the text of `like`.
  void assume(const Path& file, const Path& like, Notes& notes);
  /// For a history that has lost records: the files may be all that is left of those.
  void forget(Notes& notes);
  /// Only for a file that is known. No text removes it. One that was edited by hand stays while it means
  /// the same, and then a copy is kept, as the history has no room for its comments.
  void write(const Path& file, const std::optional<std::string>& text, const Reader& read, Notes& notes);

  /// Call these around a job. An output that has been changed since the last job is set aside.
  void before_job(const Path& output, Notes& notes) const;
  void after_job(const Path& output) const;

 private:
  void take_as_known(const Path& file, const std::string& text, Notes& notes) const;
  [[nodiscard]] Path copy_of(const Path& file, std::string_view prefix) const;

  Path copies_;
  /// As they were when last found to be known, so that looking for changes reads nothing.
  std::map<Path, io::FileStamp> stamps_;
};

}  // namespace pliant::studio
