#include "../devices.hpp"

#include <fmt/core.h>
#include <tbb/info.h>

#include <fstream>

#include "cpu/simd.hpp"

namespace pliant::kernels::cpu {
namespace {

std::string processor_name() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    const std::size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "processor";
}

}  // namespace

std::size_t core_count() { return static_cast<std::size_t>(tbb::info::default_concurrency()); }

std::string describe() {
  const Simd& simd = wide_simd();
  return fmt::format("{}, {} threads, {} with {} lanes", processor_name(), core_count(),
                     simd.instruction_set(), simd.lanes());
}

}  // namespace pliant::kernels::cpu
