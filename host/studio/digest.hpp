#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace pliant::studio {

inline constexpr std::size_t kDigestLength = 16;

/// In hexadecimal. Stored files and the names of folders depend on it.
std::string digest_of(std::string_view bytes);

}  // namespace pliant::studio
