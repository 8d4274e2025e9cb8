#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>

namespace pliant::kernels::cpu {

/// Uninitialised, aligned for any vector, and to be given to `std::free`. Large blocks ask for huge pages,
/// which are quicker to touch for the first time, and keep the kernels' gathers from missing the TLB.
void* allocate(std::size_t bytes);

/// Hands the system back the gaps that freed arrays have left in the heap.
void return_free_memory();

/// Zeroed floats from `allocate`.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::size_t size);

  [[nodiscard]] float* data() { return data_.get(); }
  [[nodiscard]] const float* data() const { return data_.get(); }
  [[nodiscard]] std::size_t size() const { return size_; }
  void clear();

 private:
  struct Free {
    void operator()(float* data) const { std::free(data); }
  };
  std::unique_ptr<float, Free> data_;
  std::size_t size_ = 0;
};

}  // namespace pliant::kernels::cpu
