// One run of a kernel over some rows, and the services that it calls.

#ifndef PIPEC_RUNTIME_CORE_KERNEL_CALL_H
#define PIPEC_RUNTIME_CORE_KERNEL_CALL_H

#include "Core/ExternCall.h"
#include "Core/Results.h"
#include "Core/Scope.h"

namespace pipec::runtime {

class CallTimer;

class KernelCall : public PipecCall {
public:
  /// `scratchHint` is how much scratch memory a row is likely to need.
  KernelCall(Scope &scope, const KernelPlan &kernel, Results &results, int64_t scratchHint);

  /// Computes the rows of `input` into the results from `offset` on, or fails them. A kernel with
  /// no function copies each field. A failure with no place of its own is put at `location`.
  void run(const Schema &schema, const Chunk &input, int64_t offset, const Pass &pass,
           const std::string &location) {
    runRows(schema, input, 0, input.rows, offset, pass, location, Seconds::max());
  }
  /// The same for the rows from `first` towards `last`. A kernel that may block stops early once it
  /// has taken `patience`. Returns where it stopped.
  int64_t runRows(const Schema &schema, const Chunk &input, int64_t first, int64_t last,
                  int64_t offset, const Pass &pass, const std::string &location, Seconds patience);

  /// The most scratch memory that a row took.
  int64_t scratchBytes() const { return mostScratch; }
  /// What the rows took for strings and `?` extents.
  int64_t lastingBytes() const { return totalLasting; }

private:
  struct Services;
  struct TimedServices;

  static const PipecServices *servicesFor(const CallTimer *timer);
  int64_t copyRows(const Schema &schema, int64_t begin, int64_t end);
  Failure takeFailure(const std::string &origin, const std::string &location);
  void keepStrings(int64_t row);
  void freeScratch() {
    if (scratch.allocated() == 0)
      return;
    mostScratch = std::max(mostScratch, scratch.allocated());
    scratch.reset();
  }

  const Scope &scope;
  Context &context;
  const KernelPlan &kernel;
  Results &results;
  Arena scratch;
  std::vector<Arena> lasting; ///< One for each result.
  std::vector<size_t> stringResults;
  int64_t mostScratch = 0;
  int64_t totalLasting = 0;
  /// The check that the row failed, then a line for each call that led to it.
  std::string failureLocation;
  std::optional<Error> failureReason;
  /// By site, each made when it is first called.
  std::vector<std::unique_ptr<ExternCall>> externCalls;
  /// Only during a run that is profiled.
  CallTimer *timer = nullptr;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_KERNEL_CALL_H
