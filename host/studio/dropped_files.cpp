#include "studio/dropped_files.hpp"

#include <algorithm>
#include <set>

#include "core/fail.hpp"
#include "files/folder_claim.hpp"
#include "files/input_file.hpp"
#include "files/output_file.hpp"
#include "files/text.hpp"

namespace pliant::studio {
namespace {

namespace fs = std::filesystem;

void check_names(std::span<const DroppedFile> files) {
  std::set<Path> names;
  for (const DroppedFile& file : files) {
    const Path name(file.name);
    const auto is_odd = [](const Path& part) { return part.empty() || part == "." || part == ".."; };
    if (name.empty() || name.is_absolute() || file.name.find('\0') != std::string::npos ||
        std::ranges::any_of(name, is_odd)) {
      fail("{} cannot name a dropped file", io::excerpt(file.name));
    }
    if (!names.insert(name).second) fail("two of the dropped files are called {}", io::excerpt(file.name));
  }
  for (const Path& name : names) {
    for (Path folder = name.parent_path(); !folder.empty(); folder = folder.parent_path()) {
      if (names.contains(folder)) {
        fail("{} is both a dropped file and a folder of them", io::excerpt(folder.string()));
      }
    }
  }
}

/// Whether nothing is in the way of a file, or it is there already. A link counts as in the way.
bool fits(const Path& folder, const DroppedFile& file) {
  const Path whole = folder / file.name;
  Path path;
  for (const Path& part : whole) {
    std::error_code error;
    const fs::file_status status = fs::symlink_status(path /= part, error);
    if (!fs::exists(status)) return true;
    if (path == whole ? !fs::is_regular_file(status) : !fs::is_directory(status)) return false;
  }
  return fs::file_size(whole) == file.bytes.size() && io::read_file(whole) == file.bytes;
}

}  // namespace

Path store_dropped(std::span<const DroppedFile> files, Notes& notes) {
  check_names(files);
  const io::FolderLocks other_studios(".");
  other_studios.take_turn(std::string(kDroppedFolder));
  make_folder(kWorkFolder, notes);
  for (int serial = 1;; ++serial) {
    Path folder = Path(kWorkFolder) / fmt::format("{}{}", kDroppedFolder, serial);
    if (!std::ranges::all_of(files, [&](const DroppedFile& file) { return fits(folder, file); })) continue;
    for (const auto& [name, bytes] : files) {
      make_folder((folder / name).parent_path(), notes);
      if (fs::exists(folder / name)) continue;
      // The name may have a % in it, which the writer would take for a frame's number.
      const Path whole = output_of(Path(kWorkFolder) / ".dropping", notes);
      io::write_file(whole, bytes);
      std::error_code error;
      fs::rename(whole, folder / name, error);
      if (error) fail_to_save(folder / name, error);
    }
    return folder;
  }
}

}  // namespace pliant::studio
