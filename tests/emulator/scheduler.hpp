#pragma once

#include <cstdint>
#include <random>
#include <string>

#include "emulator/emulator.hpp"
#include "emulator/memory.hpp"

namespace emulator {

/// What a block gets on every device without asking for more.
inline constexpr std::size_t kMostSharedBytes = std::size_t{48} << 10U;

/// Runs every block of a kernel, one at a time, with its threads as fibers. Throws `Fault`.
void run_kernel(const Kernel& kernel, std::minstd_rand& random);

// For the race check, about the thread that is running.

/// False outside a kernel, and while the emulator works on a thread's behalf. Other host threads go on
/// running instrumented code during a launch, so each has its own.
extern constinit thread_local bool in_device_code;  // NOLINT(*-non-const-global-variables)

Access current_access(bool atomic);
/// Whether a barrier, or the end of a launch, lies between `earlier` and now; or it was this thread's own.
bool is_ordered(const Access& earlier);
/// The thread's stack, the kernel's parameters and the built-in variables.
bool is_private(const void* address);
/// The block's shared memory that surrounds the address, or null.
Region* find_shared(const void* address);
/// Ends the launch with a fault.
[[noreturn]] void trap(std::string message);

/// In race.cpp. Does nothing unless the kernels were built for the race check.
void check_access(const void* address, std::size_t bytes, bool write, bool atomic);

}  // namespace emulator
