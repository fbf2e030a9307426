// A Loader that any of Python's threads may use, interrupt and close.

#ifndef PIPEC_PYTHON_SESSION_H
#define PIPEC_PYTHON_SESSION_H

#include "Outputs.h"
#include "pipec/Runtime/Loader.h"
#include "pipec/Runtime/Profile.h"

namespace pipec::python {

/// pipec/_session.py describes the methods. Each is called with the GIL.
class Session {
public:
  Session(const Artifact &artifact, const nb::str &pipeline, const nb::dict &params,
          const nb::dict &options, const nb::list &adapters, const nb::list &plugins);
  Session(const Session &) = delete;
  ~Session();

  void deliverAs(const nb::list &recipes);

  int64_t startPass();
  nb::object advance(int64_t number);
  nb::object takeMessage();

  int64_t epoch() const;
  void setEpoch(int64_t epoch);
  nb::bytes saveState();
  void loadState(const nb::bytes &state);
  std::optional<int64_t> length();
  nb::dict stats() const;
  void close(bool waits);

  bool isClosed = false;
  PipelineInfo info;
  std::vector<std::string> classes;
  int threads = 0, rank = 0, world = 0;
  std::optional<int> device;
  std::optional<Profiler> profiler;

private:
  struct Shared;
  struct Mailbox;

  bool isInherited() const { return forkCount() != createdAtFork; }
  void requireUsable() const;
  /// Runs `work` with the loader to itself and without the GIL, unless its turn is slow to come.
  template <typename Work>
  bool tryInTurn(Work work);
  template <typename Work>
  void inTurn(Work work);

  const int createdAtFork = forkCount();
  const bool callsPython;
  const std::shared_ptr<Mailbox> mailbox;
  std::shared_ptr<Shared> shared;
  std::optional<OutputBuilder> builder;
  /// Whether the last `advance` gave way to messages, so that this one should not.
  bool hasYielded = false;
  LoaderStats lastStats;
};

} // namespace pipec::python

#endif // PIPEC_PYTHON_SESSION_H
