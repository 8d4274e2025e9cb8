#pragma once

#include <utility>

namespace pliant {

/// Makes an object this thread's current `T` for a scope. Scopes nest, and null stands for none.
template <class T>
class ThreadScope {
 public:
  explicit ThreadScope(T* object) : outer_(std::exchange(slot(), object)) {}
  ThreadScope(const ThreadScope&) = delete;
  ThreadScope& operator=(const ThreadScope&) = delete;
  ~ThreadScope() { slot() = outer_; }

  static T* current() { return slot(); }

 private:
  static T*& slot() {
    static thread_local T* object = nullptr;
    return object;
  }

  T* outer_;
};

}  // namespace pliant
