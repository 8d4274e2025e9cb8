#include "files/folder_index.hpp"

#include <dirent.h>

#include <string_view>

#include "files/sequence.hpp"

namespace pliant::io {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> list(const fs::path& folder, const std::string& prefix) {
  std::vector<std::string> names;
  DIR* const stream = ::opendir(folder.empty() ? "." : folder.c_str());
  if (stream == nullptr) return names;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): the stream is this thread's own.
  while (const dirent* const entry = ::readdir(stream)) {
    const std::string_view name = entry->d_name;
    if (name.starts_with(prefix) && name != "." && name != "..") names.emplace_back(name);
  }
  ::closedir(stream);
  return names;
}

fs::path key_of(const fs::path& folder) { return identity_of(folder.empty() ? "." : folder); }

}  // namespace

std::vector<std::string> FolderIndex::names(const fs::path& folder, const std::string& prefix) {
  const fs::path key = key_of(folder);
  const std::scoped_lock lock(mutex_);
  const auto [entry, added] = folders_.try_emplace(key);
  std::set<std::string>& all = entry->second;
  if (added) {
    for (std::string& name : list(folder, "")) all.insert(std::move(name));
  }
  std::vector<std::string> found;
  for (auto name = all.lower_bound(prefix); name != all.end() && name->starts_with(prefix); ++name) {
    found.push_back(*name);
  }
  return found;
}

void FolderIndex::update(const fs::path& file, bool exists) {
  const std::scoped_lock lock(mutex_);
  if (folders_.empty()) return;
  const auto entry = folders_.find(key_of(file.parent_path()));
  if (entry == folders_.end()) return;
  if (exists) {
    entry->second.insert(file.filename().string());
  } else {
    entry->second.erase(file.filename().string());
  }
}

std::vector<std::string> names_in(const fs::path& folder, const std::string& prefix) {
  FolderIndex* const index = FolderIndexScope::current();
  return index != nullptr ? index->names(folder, prefix) : list(folder, prefix);
}

void note_change(const fs::path& file, bool exists) {
  if (FolderIndex* const index = FolderIndexScope::current()) index->update(file, exists);
}

}  // namespace pliant::io
