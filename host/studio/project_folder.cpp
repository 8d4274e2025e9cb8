#include "studio/project_folder.hpp"

#include <algorithm>
#include <chrono>
#include <optional>

#include "core/fail.hpp"
#include "files/folder_claim.hpp"
#include "files/folder_index.hpp"
#include "files/output_file.hpp"
#include "studio/digest.hpp"
#include "studio/migration.hpp"

// A folder is named TITLE-NAMES-SHAPES, of which the last two are digests. One of version 1 keeps its name,
// which scripts may hold, and gets an empty file whose name says what it stands for.

namespace pliant::studio {
namespace {

namespace fs = std::filesystem;
using Time = std::optional<fs::file_time_type>;

constexpr std::string_view kStandsFor = ".for-";

void check_folder_name(const std::string& name) {
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; };
  if (name.empty() || !std::ranges::all_of(name, is_plain)) fail("{}: this cannot name a project", name);
}

std::string identity_of_folder(const Path& folder) {
  const std::vector<std::string> marks = io::names_in(folder, std::string(kStandsFor));
  return marks.empty() ? folder.filename().string() : marks[0].substr(kStandsFor.size());
}

/// None unless it is a file that holds something.
Time written_at(const Path& file) {
  std::error_code error;
  if (fs::file_size(file, error) == 0 || error) return std::nullopt;
  return fs::last_write_time(file, error);
}

Time edited_at(const Path& folder) {
  return std::max(written_at(folder / kJournalFile), written_at(folder / kVersion1List));
}

void adopt(const Path& folder, const std::string& identity, const Subject& subject, Notes& notes) {
  // Files that are copied together get times that lie this close.
  constexpr std::chrono::seconds kCopying(10);
  io::write_file(folder / (std::string(kStandsFor) + identity), "");
  for (const auto& [name, digest] : subject.meshes) {
    if (const Time edited = edited_at(folder); edited && written_at(name) > *edited + kCopying) {
      notes.emplace_back(
          fmt::format("{} is newer than the edits in {}, which an earlier release saved. If its shape has "
                      "changed, undo them.",
                      name, folder.string()));
    }
  }
}

}  // namespace

Path open_folder(const Subject& subject, Notes& notes) {
  check_folder_name(subject.title);
  check_folder_name(subject.former_name);
  const Path work(kWorkFolder);
  if (subject.meshes.empty()) return work / subject.title;
  std::string names;
  std::string shapes;
  for (const auto& [name, digest] : subject.meshes) {
    names += (names.empty() ? "" : " or ") + Path(name).lexically_normal().string();
    shapes += digest;
  }
  const std::string family = fmt::format("{}-{:.4}-", subject.title, digest_of(names));
  const std::string identity = fmt::format("{}{:.10}", family, digest_of(names + shapes));

  const io::FolderLocks locks(".");
  locks.take_turn(family);
  make_folder(work, notes);
  std::optional<Path> own;
  std::vector<Path> others;
  for (const std::string& name : io::names_in(work, subject.title + '-')) {
    if (!fs::is_directory(fs::symlink_status(work / name))) continue;
    const std::string its = identity_of_folder(work / name);
    const bool is_unclaimed = its == name && name.find('-', subject.title.size() + 1) == std::string::npos;
    if (its == identity) {
      own = work / name;
    } else if (its.starts_with(family) || is_unclaimed) {
      others.push_back(work / name);
    }
  }
  Path former = work / subject.former_name;
  if (!own && std::ranges::count(others, former) > 0 && identity_of_folder(former) == subject.former_name) {
    adopt(former, identity, subject, notes);
    return former;
  }
  Path folder = own.value_or(work / identity);
  const auto latest = std::ranges::max_element(others, {}, edited_at);
  if (latest != others.end() && edited_at(*latest) > edited_at(folder)) {
    notes.emplace_back(fmt::format(
        "{} has changed since the last edit, so {}. The edits to the other shape are kept in {}, and come "
        "back "
        "with it.",
        names, edited_at(folder) ? "these are the earlier edits to this shape" : "this is a new project",
        latest->string()));
  }
  return folder;
}

}  // namespace pliant::studio
