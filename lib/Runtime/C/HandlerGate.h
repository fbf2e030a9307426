// Stands between a loader and its caller's handlers of diagnostics.

#ifndef PIPEC_RUNTIME_C_HANDLER_GATE_H
#define PIPEC_RUNTIME_C_HANDLER_GATE_H

#include "Core/Machine.h"
#include "pipec/Runtime/Loader.h"

#include <mutex>

namespace pipec::runtime::c {

/// Lets one call through at a time, and none once it is gone. Work that a closed loader has left
/// running may still warn, when the caller has freed the handler's `user`.
class HandlerGate {
public:
  HandlerGate() = default;
  HandlerGate(const HandlerGate &) = delete;
  ~HandlerGate() {
    // In the child of a fork the lock may be held for good, and no work is left to stop.
    if (forkDepth() != createdAtDepth)
      return;
    std::lock_guard lock(state->mutex);
    state->isOpen = false;
  }

  LoaderOptions guard(LoaderOptions options) const {
    guard(options.onWarning);
    guard(options.onSkip);
    guard(options.onStuck);
    return options;
  }

private:
  struct State {
    std::mutex mutex;
    bool isOpen = true;
  };

  template <typename Argument>
  void guard(std::function<void(const Argument &)> &handler) const {
    if (handler)
      handler = [state = state, handler](const Argument &argument) {
        std::lock_guard lock(state->mutex);
        if (state->isOpen)
          handler(argument);
      };
  }

  const int createdAtDepth = forkDepth();
  const std::shared_ptr<State> state = std::make_shared<State>();
};

} // namespace pipec::runtime::c

#endif // PIPEC_RUNTIME_C_HANDLER_GATE_H
