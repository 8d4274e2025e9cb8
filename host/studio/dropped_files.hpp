#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "studio/work_folder.hpp"

namespace pliant::studio {

/// The folders of the work folder that hold dropped files are named this, and a number.
inline constexpr std::string_view kDroppedFolder = "dropped-";

struct DroppedFile {
  /// Within what was dropped, so that a mesh still finds its materials and textures.
  std::string name;
  std::string_view bytes;
};

/// Stores files that were dropped together, in the first such folder in which none would replace another
/// file. So the same files get the same names again, and with them their projects. Returns that folder.
/// Throws `InputError` for a name that leads elsewhere or is repeated.
Path store_dropped(std::span<const DroppedFile> files, Notes& notes);

}  // namespace pliant::studio
