// Calls a callback, and checks and keeps what it gives.

#ifndef PIPEC_RUNTIME_CORE_EXTERN_CALL_H
#define PIPEC_RUNTIME_CORE_EXTERN_CALL_H

#include "Core/Context.h"

namespace pipec::runtime {

/// Serves any number of calls of one site, on one thread at a time.
class ExternCall : public PipecExternCall {
public:
  /// `abandoned` cancels it, as the loader's own cancellation does.
  ExternCall(Context &context, const ExternSite &site, std::stop_token abandoned = {});
  ExternCall(const ExternCall &) = delete;
  ~ExternCall();

  void setArguments(std::span<const PipecTensor> values);
  /// Where a result's cell goes, and the memory that the cell points to.
  void setTarget(size_t result, std::byte *cell, Arena &arena) { targets[result] = {cell, &arena}; }

  // Each of these throws Error, with the callback's exception as its cause.

  /// Arguments and results are packed as Abi.h says.
  void callFunction(const int64_t *packedArguments, int64_t *packedResults, Arena &arena);
  void *open();
  /// False at the end.
  bool next(void *instance);
  int64_t length(void *instance);
  void get(void *instance, int64_t index);

private:
  struct Services;
  struct Target {
    std::byte *cell = nullptr;
    Arena *arena = nullptr;
  };

  template <typename Callback>
  PipecStatus invoke(size_t wanted, bool mayEnd, Callback callback);
  void store(const PipecTensor &value);

  Context &context;
  const ExternSite &site;
  const std::stop_token cancelled, abandoned;
  std::vector<PipecTensor> ownArguments;
  std::vector<Target> targets;
  size_t wantedResults = 0, givenResults = 0;
  Failure failure;
  /// Reach the loader's counter in bulk, since threads would contend for it.
  int64_t uncountedCalls = 0;
};

/// Writes a cell of `type`, and copies all that it points to into `arena`.
void copyValue(const Type &type, const Tensor &value, std::byte *cell, Arena &arena);

/// Runs `work` and waits for it. In a chunked plan another thread runs it, since the caller may be
/// the consumer.
void runApart(Context &context, const std::function<void()> &work);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_EXTERN_CALL_H
