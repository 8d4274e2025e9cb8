#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "thread_scope.hpp"

namespace pliant::io {

/// The names in folders, each listed once and then kept up with what this work writes. Without it, a thousand
/// sequences in one folder would each list all the others. Any thread may use it.
class FolderIndex {
 public:
  std::vector<std::string> names(const std::filesystem::path& folder, const std::string& prefix);
  void update(const std::filesystem::path& file, bool exists);

 private:
  std::mutex mutex_;
  std::map<std::filesystem::path, std::set<std::string>> folders_;
};

using FolderIndexScope = ThreadScope<FolderIndex>;

/// The names in a folder that start with `prefix`, in no order; from the thread's index, if it has one.
std::vector<std::string> names_in(const std::filesystem::path& folder, const std::string& prefix);
/// Tells the thread's index, if it has one, that a file has been made or removed.
void note_change(const std::filesystem::path& file, bool exists);

}  // namespace pliant::io
