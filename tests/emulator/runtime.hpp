#pragma once

#include <mutex>

#include "emulator/emulator.hpp"

namespace emulator {

/// Held by every call into the emulated runtime, so host threads take turns.
std::unique_lock<std::recursive_mutex> lock_runtime();
const Settings& settings();

}  // namespace emulator
