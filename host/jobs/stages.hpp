#pragma once

#include <chrono>
#include <mutex>
#include <string>
#include <vector>

#include "jobs/json.hpp"
#include "pliant/backend.hpp"

namespace pliant::jobs {

/// Where a job's time went. Any thread may add to it, so stages may overlap.
class Stages {
 public:
  struct Name {
    std::string name;
    /// The file that it is about, if it is about one.
    std::string of{};
    Backend backend = Backend::kCpu;

    friend bool operator==(const Name&, const Name&) = default;
  };

  /// Returns what `work` does, and adds its seconds to that stage.
  template <class Work>
  auto time(const Name& stage, const Work& work) {
    const Watch watch{*this, stage};
    return work();
  }

  /// In the order in which they first ended.
  [[nodiscard]] Json report() const;

 private:
  struct Watch {
    Stages& stages;
    const Name& stage;
    std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();

    ~Watch() { stages.add(stage, std::chrono::steady_clock::now() - start); }
  };
  struct Entry {
    Name stage;
    double seconds = 0;
    std::size_t runs = 0;
  };

  void add(const Name& stage, std::chrono::duration<double> spent);

  mutable std::mutex mutex_;
  std::vector<Entry> entries_;
};

}  // namespace pliant::jobs
