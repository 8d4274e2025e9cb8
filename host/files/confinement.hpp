#pragma once

#include <filesystem>

namespace pliant::io {

/// From now on, this process opens no input or output outside the folder, wherever a link or another file
/// points. Call it before there are other threads.
void confine_to(const std::filesystem::path& folder);

/// Returns the path. Throws `InputError` if it lies outside, or is a pipe or a device.
std::filesystem::path confined(std::filesystem::path path);

/// Whether the path leads to the folder or below it, once links are followed. It need not exist.
bool lies_in(const std::filesystem::path& path, const std::filesystem::path& folder);

}  // namespace pliant::io
