#include "files/leftovers.hpp"

#include <vector>

#include "core/fail.hpp"
#include "files/file_log.hpp"
#include "files/folder_index.hpp"

namespace pliant::io {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kStraysEnding = "from another run, and would be read with this sequence";

/// The files past `end` of a sequence that starts between `first` and `end`.
std::vector<fs::path> tail_of(const NumberedName& pattern, std::size_t first, std::size_t end) {
  // Another process may have written since the folder was last listed.
  const FolderIndexScope afresh(nullptr);
  auto earlier = pattern.existing();
  std::erase_if(earlier, [&](const auto& file) { return file.second != pattern(file.first); });
  if (earlier.empty() || earlier[0].first < first || earlier[0].first >= end) return {};
  std::vector<fs::path> tail;
  for (const auto& [number, file] : earlier) {
    if (number >= end) tail.push_back(file);
  }
  return tail;
}

/// Any file that cannot be moved stays, and is then a stray.
void set_aside(const std::vector<fs::path>& files, Notes& notes) {
  if (files.empty()) return;
  const fs::path all = files[0].parent_path() / "pliant-set-aside";
  std::error_code error;
  fs::create_directory(all, error);
  fs::path folder;
  // A folder that is new has nothing to overwrite.
  for (std::size_t number = 1; !error; ++number) {
    folder = all / std::to_string(number);
    if (fs::create_directory(folder, error)) break;
  }
  std::size_t moved = 0;
  while (moved < files.size() && !error) {
    fs::rename(files[moved], folder / files[moved].filename(), error);
    if (!error) note_change(files[moved++], false);
  }
  if (moved == 0) return;
  notes.emplace_back(fmt::format("moved {} of an earlier, longer sequence into {}, from {} on",
                                 counted(moved, "file"), folder.string(), files[0].filename().string()));
}

}  // namespace

void publish_sequence(std::deque<OutputFile>& files, const NumberedName& pattern, std::size_t first,
                      Notes& notes) {
  const FileLog* const log = FileLogScope::current();
  OutputFile::commit_together(files, pattern(0).string(), [&] {
    if (log == nullptr || !log->is_recorded) set_aside(tail_of(pattern, first, first + files.size()), notes);
  });
  note_strays(pattern, first, files.size(), notes);
}

void note_strays(const NumberedName& pattern, std::size_t first, std::size_t count, Notes& notes) {
  auto strays = pattern.existing();
  std::erase_if(strays, [&](const auto& file) {
    return file.first >= first && file.first < first + count && file.second == pattern(file.first);
  });
  if (strays.empty()) return;
  const std::string others =
      strays.size() == 1 ? "is" : fmt::format("and {} are", counted(strays.size() - 1, "other file"));
  notes.emplace_back(fmt::format("{} {} left {}", strays[0].second.string(), others, kStraysEnding));
}

bool is_about_strays(const std::string& note) { return note.ends_with(kStraysEnding); }

}  // namespace pliant::io
