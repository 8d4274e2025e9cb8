#pragma once

#include <string>
#include <utility>

#include "pliant/animation.hpp"
#include "pliant/backend.hpp"

namespace pliant {

/// The note for a job that `Backend::kAuto` has taken off a GPU.
std::string fallback_note(const std::string& reason);

/// Returns `work(execution)` on the backend that is chosen for the workload. If that is a GPU that nobody
/// named, and it fails, the work is done again on the CPU. `notes` hears of either.
template <class Work>
auto on_chosen_backend(const Execution& execution, const Workload& workload, Notes& notes, const Work& work) {
  BackendChoice choice = choose_backend(execution, workload);
  notes.insert(notes.end(), choice.notes.begin(), choice.notes.end());
  if (execution.backend == Backend::kAuto && choice.execution.backend == Backend::kCuda) {
    try {
      return work(choice.execution);
    } catch (const DeviceError& error) {
      notes.emplace_back(fallback_note(error.what()));
      choice.execution.backend = Backend::kCpu;
    }
  }
  return work(choice.execution);
}

/// `on_chosen_backend` for work that gives an animation, which takes the notes.
template <class Work>
Animation animate_on_chosen_backend(const Execution& execution, const Workload& workload, const Work& work) {
  Notes notes;
  Animation frames = on_chosen_backend(execution, workload, notes, work);
  frames.notes().insert(frames.notes().end(), notes.begin(), notes.end());
  return frames;
}

}  // namespace pliant
