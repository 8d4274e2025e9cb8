#include "studio/project.hpp"

#include <algorithm>

#include "files/folder_claim.hpp"
#include "files/output_file.hpp"
#include "studio/file_rows.hpp"
#include "studio/migration.hpp"

namespace pliant::studio {
namespace {

/// A long history goes to the page in stretches of about this size.
constexpr std::size_t kStretchBytes = std::size_t{16} << 20U;
/// Among the hidden copies: where the journal ended when they were written.
constexpr std::string_view kEndFile = "end";

}  // namespace

/// While it lasts, no other thread or studio touches the history or its files.
class Project::Lock {
 public:
  explicit Lock(Project& project) : lock_(project.mutex_) {
    locks_.take_turn(project.journal_.file().string());
    project.prepare();
  }

 private:
  std::scoped_lock<std::mutex> lock_;
  io::FolderLocks locks_{"."};
};

Project::Project(Path folder, Subject subject, Meshes& meshes)
    : folder_(std::move(folder)),
      subject_(std::move(subject)),
      meshes_(meshes),
      journal_(folder_ / kJournalFile),
      files_(folder_) {}

void Project::start_journal() {
  Migration migration;
  if (clear_place(folder_ / kVersion1List, warnings_)) {
    migration = migrate(folder_ / kVersion1List, warnings_);
  }
  for (const std::string& name : migration.stale_files) {
    files_.assume(folder_ / name, folder_ / name, warnings_);
  }
  // Markers that nobody edited are those that were found then, which may not be those that are found now.
  if (!migration.has_markers) files_.assume(folder_ / "markers.txt", folder_ / "found.txt", warnings_);
  journal_.replace(migration.records);
}

void Project::prepare() {
  make_folder(files_.copies(), warnings_);
  if (!clear_place(journal_.file(), warnings_)) start_journal();
  const std::optional<Journal::Cursor> end = read_own(files_.copies() / kEndFile, warnings_);
  if (end && !journal_.holds(*end)) {
    files_.forget(warnings_);
    if (!journal_.is_torn()) {
      warnings_.emplace_back(
          fmt::format("{} may have lost edits. What the files beside it still hold is read in.",
                      journal_.file().string()));
    }
  }
  if (journal_.is_torn()) journal_.mend(warnings_);
}

Project::News Project::exchange(const Journal::Cursor& cursor, std::span<const std::string> records) {
  const Lock lock(*this);
  News news;
  news.is_afresh = !journal_.holds(cursor);
  try {
    // Otherwise the page sends them again, after the earlier ones that the journal has lost.
    if (!news.is_afresh) journal_.append(records);
  } catch (const OutputError& error) {
    news.failure = error.what();
  }
  std::optional<Journal::Stretch> stretch = journal_.read(news.is_afresh ? "" : cursor, kStretchBytes);
  if (!stretch) {
    files_.forget(warnings_);
    journal_.mend(warnings_);
    news.is_afresh = true;
    stretch = journal_.read("", kStretchBytes);
  }
  news.stretch = std::move(stretch).value();
  news.has_more = news.stretch.end != journal_.end();
  return news;
}

bool Project::is_outdated() const {
  return std::ranges::any_of(subject_.meshes, [&](const Subject::NamedMesh& mesh) {
    return meshes_.get(mesh.name)->digest != mesh.digest;
  });
}

Project::ByName<HandEdit> Project::hand_edits(const std::vector<std::string>& names,
                                              const ByName<std::string>& accepted) {
  const WrittenFiles::Reader read = reader();
  const Lock lock(*this);
  for (const auto& [name, id] : accepted) files_.accept(file_of(name), id, warnings_);
  ByName<HandEdit> edits;
  for (const std::string& name : names) {
    if (auto edit = files_.hand_edit(file_of(name), read, warnings_)) edits.emplace(name, std::move(*edit));
  }
  return edits;
}

bool Project::write(const Journal::Cursor& cursor, const ByName<std::optional<std::string>>& files) {
  if (is_outdated()) return false;
  const WrittenFiles::Reader read = reader();
  const Lock lock(*this);
  const auto is_known = [&](const auto& file) { return files_.is_known(file_of(file.first), warnings_); };
  if (cursor != journal_.end() || !std::ranges::all_of(files, is_known)) return false;
  const Path end = files_.copies() / kEndFile;
  if (read_own(end, warnings_) != cursor) io::write_file(end, cursor);
  for (const auto& [name, text] : files) files_.write(file_of(name), text, read, warnings_);
  return true;
}

void Project::produce(const std::vector<Path>& outputs, const std::function<void()>& job) {
  const auto for_each_output = [&](const auto& step) {
    if (outputs.empty()) return;
    const Lock lock(*this);
    std::ranges::for_each(outputs, step);
  };
  for_each_output([&](const Path& output) { files_.before_job(output, warnings_); });
  job();
  for_each_output([&](const Path& output) { files_.after_job(output); });
}

Notes Project::take_warnings() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(warnings_, {});
}

Path Project::file_of(const std::string& name) const {
  if (name.empty() || name.starts_with('.') || name.find('/') != std::string::npos || name == kJournalFile) {
    fail("{}: the studio writes only in its folder {}", name, folder_.string());
  }
  return folder_ / name;
}

WrittenFiles::Reader Project::reader() const {
  std::vector<std::shared_ptr<const OpenMesh>> meshes;
  meshes.reserve(subject_.meshes.size());
  for (const Subject::NamedMesh& mesh : subject_.meshes) meshes.push_back(meshes_.get(mesh.name));
  return [meshes](const Path& name, const Path& file) { return read_rows(name, file, meshes); };
}

}  // namespace pliant::studio
