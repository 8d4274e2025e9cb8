#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "emulator/emulator.hpp"

// Faults that a test plants in the product's kernels from outside.

namespace emulator {

/// A `__global__` function's name without namespaces, as in `sum_segments<TakeStep>`. It comes from the
/// program's symbol table, so this throws `Fault` in a stripped program.
std::string name_of(const void* function);

/// Without its template arguments, `name` means every instance.
bool is_named(const Kernel& kernel, std::string_view name);

/// Runs `work`, and then makes each float that it changed 0.4 to 0.8% larger, and each double 3 to 6%.
void spoil_results(const std::function<void()>& work);

}  // namespace emulator
