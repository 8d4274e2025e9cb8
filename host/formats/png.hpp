#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace pliant::io {

/// The bytes of a PNG file, from rows of red, green and blue, top first.
std::string encode_png(std::span<const std::uint8_t> rgb, int width, int height);

}  // namespace pliant::io
