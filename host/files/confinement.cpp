#include "files/confinement.hpp"

#include <algorithm>

#include "core/fail.hpp"

namespace pliant::io {
namespace {

std::filesystem::path& only_folder() {
  static std::filesystem::path folder;
  return folder;
}

}  // namespace

void confine_to(const std::filesystem::path& folder) { only_folder() = std::filesystem::canonical(folder); }

std::filesystem::path confined(std::filesystem::path path) {
  if (only_folder().empty()) return path;
  if (!lies_in(path, only_folder())) {
    fail("{}: this is outside the folder that the studio was started in", path.string());
  }
  // It could keep every page waiting for ever.
  if (std::error_code error; std::filesystem::is_other(path, error)) {
    fail("{}: the studio reads only regular files, and this is a pipe or a device", path.string());
  }
  return path;
}

bool lies_in(const std::filesystem::path& path, const std::filesystem::path& folder) {
  std::error_code error;
  // Twice, as dots after a folder that is missing may lead back to a link.
  std::filesystem::path real =
      std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
  if (!error) real = std::filesystem::weakly_canonical(real, error);
  return !error && std::ranges::mismatch(folder, real).in1 == folder.end();
}

}  // namespace pliant::io
