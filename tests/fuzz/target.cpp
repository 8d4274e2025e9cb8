// A libFuzzer target. It is built once for each parser, which PLIANT_EXTENSIONS picks.

#include <array>
#include <cstddef>
#include <cstdint>

#include "fuzz/exercise.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  for (const char* extension : std::array{PLIANT_EXTENSIONS}) {
    pliant::test::exercise(extension, {reinterpret_cast<const char*>(data), size});
  }
  return 0;
}
