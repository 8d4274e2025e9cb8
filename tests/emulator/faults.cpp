#include "emulator/faults.hpp"

#include <cxxabi.h>
#include <dlfcn.h>
#include <elf.h>
#include <link.h>

#include <bit>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <string>
#include <vector>

#include "emulator/memory.hpp"

namespace emulator {
namespace {

template <class T>
std::vector<T> read_array(std::ifstream& file, std::size_t offset, std::size_t bytes) {
  std::vector<T> values(bytes / sizeof(T));
  file.seekg(static_cast<std::streamoff>(offset));
  file.read(reinterpret_cast<char*>(values.data()), static_cast<std::streamsize>(bytes));
  return values;
}

/// `dladdr` alone knows only exported functions, and most kernels are in unnamed namespaces.
std::string symbol_at(const void* function) {
  Dl_info unused{};
  link_map* module = nullptr;
  ::dladdr1(function, &unused, reinterpret_cast<void**>(&module), RTLD_DL_LINKMAP);
  std::ifstream file(*module->l_name == '\0' ? "/proc/self/exe" : module->l_name, std::ios::binary);
  const Elf64_Ehdr header = read_array<Elf64_Ehdr>(file, 0, sizeof(Elf64_Ehdr)).front();
  const auto sections = read_array<Elf64_Shdr>(file, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
  for (const Elf64_Shdr& section : sections) {
    if (section.sh_type != SHT_SYMTAB) continue;
    const Elf64_Shdr& names = sections[section.sh_link];
    for (const Elf64_Sym& symbol : read_array<Elf64_Sym>(file, section.sh_offset, section.sh_size)) {
      if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC &&
          module->l_addr + symbol.st_value == reinterpret_cast<std::uintptr_t>(function)) {
        return &read_array<char>(file, names.sh_offset, names.sh_size)[symbol.st_name];
      }
    }
  }
  throw Fault("no name for a kernel, since the program is stripped");
}

/// `void a::(anonymous namespace)::f<a::T>(int)` becomes `f<T>`.
std::string plain_name(const std::string& symbol) {
  const std::unique_ptr<char, void (*)(void*)> demangled(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  std::string name = demangled ? demangled.get() : symbol;
  for (const std::string_view noise : {"(anonymous namespace)::", "void "}) {
    for (std::size_t at = 0; (at = name.find(noise, at)) != std::string::npos;) name.erase(at, noise.size());
  }
  for (std::size_t end = 0; (end = name.find("::")) != std::string::npos;) {
    const std::size_t first = name.find_last_of("<(, ", end) + 1;
    name.erase(first, end + 2 - first);
  }
  return name.substr(0, name.find('('));
}

/// Memory has no types, but the high word of a double of any everyday size reads as a float of such a size
/// too. Counts and indices read as denormals, and poison and infinities as NaNs, so those are left alone.
std::uint32_t spoil(std::uint32_t word) {
  const float size = std::abs(std::bit_cast<float>(word));
  return size > 1e-20F && size < 1e20F ? word + (1U << 16U) : word;
}

std::vector<std::uint32_t> words_of(const Region& region) {
  std::vector<std::uint32_t> words(region.size() / 4);
  if (!words.empty()) std::memcpy(words.data(), region.data(), 4 * words.size());
  return words;
}

}  // namespace

std::string name_of(const void* function) { return plain_name(symbol_at(function)); }

bool is_named(const Kernel& kernel, std::string_view name) {
  if (name.empty()) return false;
  static std::map<const void*, std::string> names;
  std::string& known = names[kernel.function];
  if (known.empty()) known = name_of(kernel.function);
  return name == known || name == known.substr(0, known.find('<'));
}

void spoil_results(const std::function<void()>& work) {
  std::map<Region*, std::vector<std::uint32_t>> before;
  for (Region* const region : heap::all()) before[region] = words_of(*region);
  work();
  for (const auto& [region, old] : before) {
    const std::vector<std::uint32_t> words = words_of(*region);
    for (std::size_t w = 0; w < words.size(); ++w) {
      if (words[w] == old[w]) continue;
      const std::uint32_t spoilt = spoil(words[w]);
      std::memcpy(region->data() + 4 * w, &spoilt, 4);
    }
  }
}

}  // namespace emulator
