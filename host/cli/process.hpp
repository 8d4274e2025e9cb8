#pragma once

#include <functional>

// What the command does about signals and standard streams.

namespace pliant::cli {

/// Fills closed standard streams, whose numbers an output would otherwise get. From then on Ctrl-C, or a
/// scheduler's signal, removes the temporary files before the process dies of it, and a broken pipe or a
/// file-size limit only fails the write.
void take_over_process();

/// Where nobody reads standard output any more, dies of SIGPIPE, as other commands do.
void die_if_unread();

/// While it lasts, `action` runs on another thread if a signal is about to end the process.
class LastAction {
 public:
  explicit LastAction(std::function<void()> action);
  LastAction(const LastAction&) = delete;
  LastAction& operator=(const LastAction&) = delete;
  ~LastAction();
};

}  // namespace pliant::cli
