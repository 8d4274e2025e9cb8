#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>

namespace pliant::kernels::cpu {

/// Zeroed floats, aligned for any vector. Large ones ask for huge pages: the kernels' gathers would
/// otherwise miss the TLB.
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
