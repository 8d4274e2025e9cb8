#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <vector>

namespace emulator {

/// A bug that the emulator found. It ends the launch, and every later call fails until `reset`.
class Fault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Who touched a word last. Launches, a block's barriers and a warp's barriers all draw on one clock.
struct Access {
  std::uint32_t time = 0;
  std::uint32_t block = 0;
  std::uint16_t thread = 0;
  bool atomic = false;
};

/// The race check's record of four bytes.
struct Shadow {
  Access write;
  Access read;
  /// An earlier read that is not ordered before `read`, so a later write can race with it too.
  Access other_read;
};

/// Device or shared memory: poisoned with NaNs, between canaries and guard pages.
class Region {
 public:
  Region(std::size_t size, int device);
  Region(const Region&) = delete;
  Region& operator=(const Region&) = delete;
  ~Region();

  [[nodiscard]] char* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] int device() const { return device_; }
  [[nodiscard]] bool holds(const void* address, std::size_t bytes) const;
  /// Whether the address is in the region or its guards.
  [[nodiscard]] bool surrounds(const void* address) const;

  /// While closed, any access by the host is a segmentation fault.
  void set_open(bool open) const;
  void poison();
  [[nodiscard]] bool canaries_intact() const;

  /// These two do nothing unless the kernels were built for the race check.
  void mark_written(const void* address, std::size_t bytes);
  [[nodiscard]] bool is_written(const void* address, std::size_t bytes) const;
  Shadow& shadow(const void* address) { return shadows_[word(address)]; }

 private:
  [[nodiscard]] std::size_t word(const void* address) const {
    return static_cast<std::size_t>(static_cast<const char*>(address) - data_) / 4;
  }

  char* mapping_;
  std::size_t mapped_;
  char* data_;
  std::size_t size_;
  int device_;
  std::vector<Shadow> shadows_;
  std::vector<bool> written_;
};

/// Set by race.cpp's hooks, which only instrumented kernels call.
extern bool race_check;  // NOLINT(*-non-const-global-variables)

/// The device's allocations.
namespace heap {
void* allocate(std::size_t size, int device);
/// False if this is not the start of an allocation.
bool release(void* address);
/// The allocation that surrounds the address, or null.
Region* find(const void* address);
/// The allocation that holds the range; throws a `Fault` that names `what` otherwise.
Region& require(const void* address, std::size_t bytes, const char* what);
void set_open(bool open);
void check_canaries();
std::vector<Region*> all();
}  // namespace heap

}  // namespace emulator
