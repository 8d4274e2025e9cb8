#pragma once

#include <string>
#include <string_view>

namespace pliant::io {

/// A name for a format that has only UTF-8. Each byte that is not UTF-8 is spelled as in a URL, "Cr%E8me", so
/// that no encoding is guessed and names that differ stay apart.
std::string stored_name(std::string_view name);

}  // namespace pliant::io
