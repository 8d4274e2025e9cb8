#pragma once

#include <string>
#include <string_view>

namespace pliant::test {

/// Reads `bytes` as a file with this extension, and uses what it holds. Returns whether it was accepted.
/// Anything but an `InputError` that names the file, or an invalid mesh, is a bug and escapes as an
/// exception.
bool exercise(const std::string& extension, std::string_view bytes);

}  // namespace pliant::test
