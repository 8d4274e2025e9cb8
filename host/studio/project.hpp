#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "studio/journal.hpp"
#include "studio/meshes.hpp"
#include "studio/project_folder.hpp"
#include "studio/written_files.hpp"

namespace pliant::studio {

/// The history of one tab's edits to some meshes, and the files that follow from it. Any number of pages
/// share it, through any number of threads and processes. Only a page knows what a record means.
class Project {
 public:
  struct News {
    /// The page's cursor no longer holds, so the records are those from the start.
    bool is_afresh = false;
    Journal::Stretch stretch;
    bool has_more = false;
    /// Why the page's own records are not among them, if they are not.
    std::string failure;
  };
  /// By a file's name in the folder.
  template <class T>
  using ByName = std::map<std::string, T>;

  Project(Path folder, Subject subject, Meshes& meshes);

  /// Adds a page's records, and returns all that follow its cursor.
  News exchange(const Journal::Cursor& cursor, std::span<const std::string> records);
  /// Whether a mesh's file now has another shape.
  [[nodiscard]] bool is_outdated() const;
  /// Of these files. `accepted` are the ids of earlier ones, which the history now has.
  ByName<HandEdit> hand_edits(const std::vector<std::string>& names, const ByName<std::string>& accepted);
  /// Writes nothing, and returns false, if the page has yet to hear of a record, a hand edit or a new mesh.
  bool write(const Journal::Cursor& cursor, const ByName<std::optional<std::string>>& files);
  /// Runs a job, and keeps those of its outputs that somebody has changed.
  void produce(const std::vector<Path>& outputs, const std::function<void()>& job);
  /// The warnings since the last call.
  Notes take_warnings();

 private:
  class Lock;

  /// Makes the folder and its journal usable, whatever has happened to them.
  void prepare();
  /// With the edits of version 1, if there are any.
  void start_journal();
  [[nodiscard]] Path file_of(const std::string& name) const;
  [[nodiscard]] WrittenFiles::Reader reader() const;

  Path folder_;
  Subject subject_;
  Meshes& meshes_;
  std::mutex mutex_;
  Journal journal_;
  WrittenFiles files_;
  Notes warnings_;
};

}  // namespace pliant::studio
