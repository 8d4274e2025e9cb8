#include "io/shape_files.hpp"

#include <algorithm>
#include <map>

#include "core/fail.hpp"
#include "files/sequence.hpp"
#include "files/text.hpp"

namespace pliant::io {
namespace {

namespace fs = std::filesystem;

/// Without what would leave the folder, hide the file, read as a pattern, or be refused by Windows.
std::string as_file_name(std::string name) {
  constexpr std::string_view kReserved = "/\\:*?\"<>|%{}\x7F";
  const auto is_reserved = [&](char c) {
    return static_cast<unsigned char>(c) < ' ' || kReserved.find(c) != std::string_view::npos;
  };
  std::replace_if(name.begin(), name.end(), is_reserved, '_');
  if (name.empty() || name[0] == '.') name.replace(0, 1, "_");
  return name;
}

std::string filled(std::string pattern, const std::string& name) {
  for (std::size_t at = 0; (at = pattern.find(kShapeMark, at)) != std::string::npos; at += name.size()) {
    pattern.replace(at, kShapeMark.size(), name);
  }
  return pattern;
}

}  // namespace

bool names_shapes(const fs::path& path) {
  return path.filename().native().find(kShapeMark) != std::string::npos;
}

std::vector<fs::path> shape_files(const fs::path& pattern, const std::vector<std::string>& names,
                                  Notes& notes) {
  std::vector<fs::path> files;
  std::map<fs::path, std::string> owners;
  std::map<std::string, std::string> caseless;
  for (const std::string& name : names) {
    const std::string safe = as_file_name(name);
    const fs::path& file =
        files.emplace_back(pattern.parent_path() / filled(pattern.filename().string(), safe));
    if (const auto [owner, added] = owners.try_emplace(identity_of(file), name); !added) {
      fail("{}: the shapes {} and {} would both be written to this file; rename one", file.string(),
           excerpt(owner->second), excerpt(name));
    }
    if (safe != name) {
      notes.emplace_back(fmt::format("{}: this is the shape {}, whose name does not suit a file",
                                     file.string(), excerpt(name)));
    }
    if (const auto [twin, added] = caseless.try_emplace(lower_case(safe), file.string()); !added) {
      notes.emplace_back(
          fmt::format("{} and {} are one file wherever names ignore case, as on Windows and macOS",
                      twin->second, file.string()));
    }
  }
  return files;
}

}  // namespace pliant::io
