#include "files/folder_claim.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <fstream>
#include <map>
#include <mutex>
#include <random>
#include <thread>
#include <vector>

#include "files/folder_index.hpp"
#include "files/text.hpp"
#include "interrupt.hpp"

namespace pliant::io {
namespace {

namespace fs = std::filesystem;

/// A name is PREFIX MACHINE-PROCESS-SERIAL.tmp. The process holds the byte that has its number.
constexpr std::string_view kPrefix = ".pliant-";
constexpr std::string_view kUnknownMachine = "0";
/// Past every process's byte.
constexpr long long kFirstTurn = 1LL << 32U;

const std::string& machine() {
  static const std::string name = [] {
    std::string boot;
    std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
    return boot.size() < 8 ? std::string(kUnknownMachine) : boot.substr(0, 8);
  }();
  return name;
}

struct flock one_byte(int type, long long byte) {
  struct flock range{};
  range.l_type = static_cast<short>(type);
  range.l_start = byte;
  range.l_len = 1;
  return range;
}

bool is_idle(const fs::path& file) {
  std::error_code error;
  const fs::file_time_type written = fs::last_write_time(file, error);
  return !error && written < fs::file_time_type::clock::now() - std::chrono::hours(24);
}

}  // namespace

FolderLocks::FolderLocks(const fs::path& folder)
    : descriptor_(::open(folder.empty() ? "." : folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {}

FolderLocks::~FolderLocks() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

bool FolderLocks::hold(long long byte) const {
  struct flock range = one_byte(F_RDLCK, byte);
  return ::fcntl(descriptor_, F_OFD_SETLK, &range) == 0;
}

bool FolderLocks::is_free(long long byte) const {
  struct flock range = one_byte(F_WRLCK, byte);
  return ::fcntl(descriptor_, F_OFD_GETLK, &range) == 0 && range.l_type == F_UNLCK;
}

void FolderLocks::take_turn(const std::string& name) const {
  // A folder cannot be locked for writing. So each raises its hand, and steps back if it sees another's.
  const long long byte = kFirstTurn + static_cast<long long>(std::hash<std::string>()(name) >> 24U);
  while (hold(byte)) {
    struct flock range = one_byte(F_WRLCK, byte);
    if (::fcntl(descriptor_, F_OFD_GETLK, &range) != 0 || range.l_type == F_UNLCK) return;
    range = one_byte(F_UNLCK, byte);
    ::fcntl(descriptor_, F_OFD_SETLK, &range);
    check_interrupt();
    std::this_thread::sleep_for(std::chrono::milliseconds(1 + std::random_device()() % 20));
  }
}

FolderClaim::FolderClaim(const fs::path& folder)
    : locks_(folder),
      owner_(fmt::format("{}-{}", locks_.hold(::getpid()) ? std::string_view(machine()) : kUnknownMachine,
                         ::getpid())) {}

std::shared_ptr<const FolderClaim> FolderClaim::on(const fs::path& folder) {
  using Clock = std::chrono::steady_clock;
  struct Known {
    std::weak_ptr<const FolderClaim> claim;
    Clock::time_point next_sweep;
  };
  static std::mutex mutex;
  // A forked child needs claims of its own.
  static std::map<std::pair<pid_t, fs::path>, Known> folders;
  std::error_code error;
  const fs::path absolute = fs::absolute(folder.empty() ? "." : folder, error);
  const std::scoped_lock lock(mutex);
  Known& known = folders[{::getpid(), absolute}];
  std::shared_ptr<const FolderClaim> claim = known.claim.lock();
  if (claim) return claim;
  if (Clock::now() >= known.next_sweep) {
    remove_leftovers(folder);
    known.next_sweep = Clock::now() + std::chrono::minutes(1);
  }
  known.claim = claim = std::make_shared<const FolderClaim>(folder);
  return claim;
}

std::string FolderClaim::temporary_name() const {
  static std::atomic<std::size_t> serial;
  return fmt::format("{}{}-{}.tmp", kPrefix, owner_, serial++);
}

void remove_leftovers(const fs::path& folder) {
  const FolderIndexScope afresh(nullptr);
  std::map<std::string, std::vector<fs::path>> of_owner;
  for (const std::string& name : names_in(folder, std::string(kPrefix))) {
    const std::size_t serial = name.rfind('-');
    if (!name.ends_with(".tmp") || serial < kPrefix.size()) continue;
    of_owner[name.substr(kPrefix.size(), serial - kPrefix.size())].push_back(folder / name);
  }
  if (of_owner.empty()) return;
  const FolderLocks locks(folder);
  for (const auto& [owner, files] : of_owner) {
    const bool is_local = machine() != kUnknownMachine && owner.starts_with(machine() + '-');
    const bool is_dead = is_local
                             ? locks.is_free(parse_integer(owner.substr(machine().size() + 1)).value_or(0))
                             : std::ranges::all_of(files, is_idle);
    if (!is_dead) continue;
    for (const fs::path& file : files) ::unlink(file.c_str());
  }
}

}  // namespace pliant::io
