#pragma once

#include <string>
#include <vector>

#include "studio/work_folder.hpp"

namespace pliant::studio {

inline constexpr std::string_view kJournalFile = "edits.jsonl";

/// What a project's edits are for.
struct Subject {
  struct NamedMesh {
    std::string name;
    std::string digest;
  };

  /// The tab and the meshes' stems, with which the folder's name starts.
  std::string title;
  /// The name of its folder in version 1, which knew meshes only by their names and counts.
  std::string former_name;
  std::vector<NamedMesh> meshes;
};

/// Finds or makes the folder for exactly these meshes. It warns if they were last edited in another shape.
Path open_folder(const Subject& subject, Notes& notes);

}  // namespace pliant::studio
