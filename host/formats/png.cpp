#include "formats/png.hpp"

#include <new>

#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STB_IMAGE_WRITE_STATIC
#define STBI_WRITE_NO_STDIO
#include <stb_image_write.h>

namespace pliant::io {

std::string encode_png(std::span<const std::uint8_t> rgb, int width, int height) {
  std::string bytes;
  const auto collect = [](void* context, void* data, int size) {
    static_cast<std::string*>(context)->append(static_cast<const char*>(data),
                                               static_cast<std::size_t>(size));
  };
  if (stbi_write_png_to_func(collect, &bytes, width, height, 3, rgb.data(), 3 * width) == 0) {
    throw std::bad_alloc();
  }
  return bytes;
}

}  // namespace pliant::io
