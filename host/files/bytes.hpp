#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <string>
#include <string_view>

#include "core/fail.hpp"
#include "pliant/geometry.hpp"

namespace pliant::io {

/// The value stored at `bytes`, which need not be aligned.
template <class T>
T load(const char* bytes, std::endian order = std::endian::little) {
  std::array<char, sizeof(T)> raw{};
  std::memcpy(raw.data(), bytes, sizeof(T));
  if (order != std::endian::native) std::reverse(raw.begin(), raw.end());
  return std::bit_cast<T>(raw);
}

template <class T>
void store(char* bytes, T value, std::endian order = std::endian::little) {
  auto raw = std::bit_cast<std::array<char, sizeof(T)>>(value);
  if (order != std::endian::native) std::reverse(raw.begin(), raw.end());
  std::memcpy(bytes, raw.data(), sizeof(T));
}

template <class T>
void append(std::string& bytes, T value, std::endian order = std::endian::little) {
  bytes.resize(bytes.size() + sizeof(T));
  store(bytes.data() + bytes.size() - sizeof(T), value, order);
}

[[noreturn, gnu::cold]] inline void fail_to_fit(double value, const std::string& file) {
  fail("{}: {:g} does not fit the format's 32-bit floats; write OBJ or PLY, or change the units", file,
       value);
}

/// Refuses a value that a 32-bit float cannot hold, naming the file that it was meant for.
inline float to_float32(double value, const std::string& file) {
  if (!(std::abs(value) <= std::numeric_limits<float>::max())) fail_to_fit(value, file);
  return static_cast<float>(value);
}

}  // namespace pliant::io
