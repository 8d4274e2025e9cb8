#include "studio/work_folder.hpp"

#include <unistd.h>

#include "core/fail.hpp"
#include "files/confinement.hpp"
#include "files/input_file.hpp"
#include "files/sequence.hpp"

namespace pliant::studio {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kKept = ".kept-";

/// Of a link itself.
fs::file_status status_of(const Path& path) {
  std::error_code ignored;
  return fs::symlink_status(path, ignored);
}

bool is_in_work_folder(const Path& path) { return io::lies_in(path, fs::current_path() / kWorkFolder); }

Path kept_name(const Path& path) {
  for (int serial = 1;; ++serial) {
    Path name = path;
    name.replace_extension(fmt::format("{}{}{}", kKept, serial, path.extension().string()));
    if (!fs::exists(status_of(name))) return name;
  }
}

void require_in_work_folder(const Path& path) {
  if (!is_in_work_folder(path)) {
    io::confined(path);
    fail("{}: the studio writes only in its folder {}", path.string(), kWorkFolder);
  }
}

}  // namespace

std::string input_of(const std::string& name) {
  Notes ignored;
  for (const Path& file : io::expand_sequences({io::confined(name)}, ignored)) io::confined(file);
  return name;
}

Path output_of(const Path& file, Notes& notes) {
  require_in_work_folder(file);
  // Dots and links are resolved first, so that only what lies in the work folder is ever moved.
  const Path folder = fs::proximate(file.parent_path());
  require_in_work_folder(folder);
  make_folder(folder, notes);
  clear_place(file, notes);
  return file;
}

void make_folder(const Path& folder, Notes& notes) {
  Path path;
  for (const Path& part : folder) {
    path /= part;
    std::error_code error;
    if (fs::is_directory(path, error) && is_in_work_folder(path)) continue;
    if (fs::exists(status_of(path)) && !fs::is_directory(status_of(path))) {
      set_aside(path, "was in the place of one of the studio's folders", notes);
    }
    fs::create_directory(path, error);
    if (error) fail_to_save(path, error);
  }
}

bool clear_place(const Path& file, Notes& notes) {
  const fs::file_status status = status_of(file);
  if (!fs::exists(status)) return false;
  if (fs::is_regular_file(status) && ::access(file.c_str(), R_OK) == 0) return true;
  set_aside(file, fs::is_regular_file(status) ? "could not be read" : "was not a regular file", notes);
  return false;
}

std::optional<std::string> read_own(const Path& file, Notes& notes) {
  return clear_place(file, notes) ? std::optional(io::read_file(file)) : std::nullopt;
}

void set_aside(const Path& path, std::string_view was, Notes& notes) {
  const Path kept = kept_name(path);
  std::error_code error;
  fs::rename(path, kept, error);
  if (error == std::errc::no_such_file_or_directory) return;  // Another studio was first.
  if (error) fail_to_save(kept, error);
  notes.emplace_back(fmt::format("{} {}. It is kept as {}.", path.string(), was, kept.filename().string()));
}

bool is_set_aside(const Path& path) { return path.filename().string().find(kKept) != std::string::npos; }

Path keep_copy(const Path& file) {
  Path kept = kept_name(file);
  std::error_code error;
  if (!fs::copy_file(file, kept, error)) {
    std::error_code ignored;
    if (error != std::errc::file_exists) fs::remove(kept, ignored);
    fail_to_save(kept, error);
  }
  return kept;
}

void fail_to_save(const Path& path, const std::error_code& cause) {
  fail<OutputError>("{}: cannot be written: {}", path.string(), cause.message());
}

}  // namespace pliant::studio
