#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "studio/work_folder.hpp"

namespace pliant::studio {

/// Version 1 of a project: `{"version": 1, "edits": [...], "count": N}`, whose edits past N were undone.
inline constexpr std::string_view kVersion1List = "edits.json";

struct Migration {
  std::vector<std::string> records;
  /// The files that lag behind the edits, as version 1 left one that an undo put out of use.
  std::vector<std::string> stale_files;
  /// Whether an edit that is done sets the markers.
  bool has_markers = false;
};

/// The journal's records for such a list. Of a damaged one it gives the edits that are whole, with a warning.
/// The file is left as it is.
Migration migrate(const Path& list, Notes& notes);

}  // namespace pliant::studio
