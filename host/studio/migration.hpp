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
  /// The files that the edits no longer use. Version 1 left them as they were before the last undo.
  std::vector<std::string> stale_files;
  /// Whether an edit that is done sets the markers.
  bool has_markers = false;
};

/// The journal's records for such a list. Of a damaged one it gives the edits that are whole, with a warning.
/// The file is left as it is.
Migration migrate(const Path& list, Notes& notes);

}  // namespace pliant::studio
