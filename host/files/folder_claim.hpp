#pragma once

#include <filesystem>
#include <memory>
#include <string>

// Runs that write to one folder tell one another through read locks on bytes of the folder itself. Those
// leave no file behind, end with the process however it dies, and do not get in the way of flock(1). They
// hold within one machine, its containers included.

namespace pliant::io {

/// An open folder, which holds locks until it is closed.
class FolderLocks {
 public:
  explicit FolderLocks(const std::filesystem::path& folder);
  FolderLocks(const FolderLocks&) = delete;
  FolderLocks& operator=(const FolderLocks&) = delete;
  ~FolderLocks();

  /// False where the folder cannot be locked.
  [[nodiscard]] bool hold(long long byte) const;
  /// Whether it is certain that nobody else holds this byte.
  [[nodiscard]] bool is_free(long long byte) const;
  /// Waits until nobody else has a turn with this name, and takes it.
  void take_turn(const std::string& name) const;

 private:
  int descriptor_;
};

/// Says, while it lasts, that this process has temporary files in a folder.
class FolderClaim {
 public:
  /// Shared by all of the process's files there. Now and then it calls `remove_leftovers` first.
  static std::shared_ptr<const FolderClaim> on(const std::filesystem::path& folder);

  explicit FolderClaim(const std::filesystem::path& folder);

  /// A hidden name that no other file of this process has had.
  [[nodiscard]] std::string temporary_name() const;

 private:
  FolderLocks locks_;
  std::string owner_;
};

/// Removes the temporary files of runs that are dead: at once if they ran on this machine, and else when they
/// have written nothing there for a day.
void remove_leftovers(const std::filesystem::path& folder);

}  // namespace pliant::io
