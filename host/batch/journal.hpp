#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "batch/entry.hpp"
#include "files/file_log.hpp"

namespace pliant::io {
class JsonView;
}

namespace pliant::batch {

/// What finished jobs read and wrote, so that a later run can skip them. Each has a file of its own, so that
/// shards and workers on any number of machines need no lock. Any thread may use it.
class Journal {
 public:
  /// Paths are stored relative to `jobs_folder`. With an empty `folder`, it records nothing.
  Journal(std::filesystem::path folder, const std::filesystem::path& jobs_folder);

  /// The job's last outcome, if its options, inputs and outputs are as they were then.
  std::optional<Outcome> find(const Entry& job);
  /// Also removes the files that the job's sequences had in its last run and have no longer, and notes that.
  void record(const Entry& job, const io::FileLog& files, Outcome& outcome);
  /// The names of the files that the job wrote when it last ran, if it writes a set of them and that is
  /// known.
  std::optional<std::set<std::string>> names_written_by(const Entry& job);

 private:
  [[nodiscard]] std::string stored(const std::filesystem::path& path) const;
  [[nodiscard]] std::filesystem::path record_of(const Entry& job) const;
  [[nodiscard]] std::string command_of(const Entry& job) const;
  [[nodiscard]] bool is_tied_to_folder(const io::FileLog& files) const;
  bool is_unchanged(const io::JsonView& file);
  void remove_dropped_files(const Entry& job, const io::FileLog& files, Outcome& outcome);
  /// Of the contents; empty if the file is no longer as stamped.
  std::string digest(const std::filesystem::path& path, const io::FileStamp& stamp);

  std::filesystem::path folder_;
  std::filesystem::path jobs_folder_;
  std::filesystem::path real_folder_;
  /// The ways in which an absolute path may start with the jobs' folder.
  Strings full_names_;
  std::mutex mutex_;
  std::map<std::filesystem::path, std::pair<io::FileStamp, std::string>> digests_;
  /// For the jobs that have ended here, by their first outputs.
  std::map<std::string, std::set<std::string>> written_;
};

/// 128 bits, in hexadecimal.
std::string digest_of(std::string_view bytes);

}  // namespace pliant::batch
