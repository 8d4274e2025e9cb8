#include "cli/restart.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace pliant::cli {
namespace {

using Strings = std::vector<std::string>;

/// Holds the descriptor of an unnamed file with the state, which a kill cannot leave behind.
constexpr const char* kVariable = "PLIANT_HANDOVER";
constexpr const char* kProgram = "/proc/self/exe";

std::string path_of(int descriptor) { return fmt::format("/proc/self/fd/{}", descriptor); }

/// With the interpreter and its options, where Python is the host.
Strings command_line() {
  std::ifstream file("/proc/self/cmdline");
  Strings words;
  for (std::string word; std::getline(file, word, '\0');) words.push_back(word);
  return words;
}

Strings environment_with(int descriptor) {
  const std::string prefix = fmt::format("{}=", kVariable);
  Strings entries{prefix + std::to_string(descriptor)};
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    if (!std::string_view(*entry).starts_with(prefix)) entries.emplace_back(*entry);
  }
  return entries;
}

std::vector<char*> null_terminated(Strings& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

std::optional<std::string> read_handover() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing in the process sets the environment.
  const char* const value = std::getenv(kVariable);
  int descriptor = -1;
  if (value == nullptr || !(std::istringstream(value) >> descriptor)) return {};
  std::error_code error;
  if (!std::filesystem::read_symlink(path_of(descriptor), error).string().starts_with("/memfd:")) return {};
  std::ostringstream state;
  state << std::ifstream(path_of(descriptor)).rdbuf();
  ::close(descriptor);
  return state.str();
}

}  // namespace

void restart(const Strings& arguments, std::string_view state) {
  Strings words = command_line();
  if (words.size() <= arguments.size() || !std::equal(arguments.rbegin(), arguments.rend(), words.rbegin())) {
    return;
  }
  const int descriptor = ::memfd_create("pliant", 0);
  if (descriptor < 0) return;
  if (std::ofstream(path_of(descriptor)) << state << std::flush) {
    Strings environment = environment_with(descriptor);
    std::fflush(nullptr);
    // By its own path the process keeps its name; the link still works once the file has been replaced.
    std::error_code error;
    for (const std::filesystem::path& program :
         {std::filesystem::read_symlink(kProgram, error), {kProgram}}) {
      ::execve(program.c_str(), null_terminated(words).data(), null_terminated(environment).data());
    }
  }
  ::close(descriptor);
}

const std::optional<std::string>& handover() {
  static const std::optional<std::string> state = read_handover();
  return state;
}

}  // namespace pliant::cli
