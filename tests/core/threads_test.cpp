#include <gtest/gtest.h>
#include <tbb/global_control.h>

#include <atomic>
#include <chrono>
#include <thread>
#include <utility>

#include "cpu/threads.hpp"

namespace pliant::test {
namespace {

/// Or a batch that copies its frames would stand still until a whole other batch had ended.
TEST(Threads, OneThatWaitsForItsLoopTakesUpNoOuterWork) {
  constexpr std::size_t kThreads = 8;
  const tbb::global_control allowed(tbb::global_control::max_allowed_parallelism, kThreads);
  const kernels::cpu::Threads threads(kThreads);
  std::atomic<int> nested = 0;
  const auto outer = [&](std::size_t /*item*/) {
    thread_local bool is_inside = false;
    const bool was_inside = std::exchange(is_inside, true);
    nested += was_inside ? 1 : 0;
    threads.for_each(
        4, [](std::size_t item) { std::this_thread::sleep_for(std::chrono::microseconds(200 * item)); });
    is_inside = was_inside;
  };
  for (int round = 0; round < 100; ++round) threads.run([&] { kernels::cpu::in_parallel(20, outer); });
  EXPECT_EQ(nested, 0);
}

}  // namespace
}  // namespace pliant::test
