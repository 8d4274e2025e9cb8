#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "pliant/error.hpp"

// Where the studio may read and write, and what it does with whatever is in its way. It deletes nothing that
// it did not write.

namespace pliant::studio {

using Path = std::filesystem::path;

/// All that the studio writes lies in this folder of the current one.
inline constexpr std::string_view kWorkFolder = "pliant-studio";

/// Returns the name. Throws `InputError` if it leads out of the current folder, or to a pipe or a device,
/// which could keep the studio waiting for ever.
std::string input_of(const std::string& name);
/// Makes the file's folders, and clears its place. Throws `InputError` if it leads out of the work folder.
Path output_of(const Path& file, Notes& notes);

/// Makes a folder of the work folder, and sets aside whatever else has its name or that of one above it.
void make_folder(const Path& folder, Notes& notes);
/// Sets aside whatever has this name, unless it is a plain file that can be read. Returns whether one is
/// there.
bool clear_place(const Path& file, Notes& notes);
/// None if there is no such file, once its place is cleared.
std::optional<std::string> read_own(const Path& file, Notes& notes);

/// Renames `handles.txt` to the first free one of `handles.kept-1.txt` and so on, and warns that it `was` so.
void set_aside(const Path& path, std::string_view was, Notes& notes);
bool is_set_aside(const Path& path);
/// Copies a file to such a name, and returns that.
Path keep_copy(const Path& file);

[[noreturn]] void fail_to_save(const Path& path, const std::error_code& cause);

}  // namespace pliant::studio
