// Says what a thread is doing for a loader, so that a stall can be named and a stage timed.

#ifndef PIPEC_RUNTIME_CORE_ACTIVITY_H
#define PIPEC_RUNTIME_CORE_ACTIVITY_H

#include "Core/Metering/Charge.h"

#include <atomic>
#include <cstdint>
#include <string>

namespace pipec::runtime {

class Context;
class Watchdog;
struct ExternPlan;
struct StagePlan;

/// While it lives, this thread works for a stage. The end of one counts as progress. Only the
/// outermost of a thread takes a lock, and none reads the clock, unless the loader is profiled.
class Activity {
public:
  enum class Kind { Stage, Opening, Kernel };

  /// With no stage, the work is that of the whole pipeline.
  Activity(Context &context, const StagePlan *stage, Kind kind = Kind::Stage);
  Activity(const Activity &) = delete;
  ~Activity();

  // These do nothing on a thread that has no Activity.

  static const StagePlan *currentStage();
  static void noteProgress();

  /// While it lives, the thread waits for a file. The path must outlive it.
  class OnFile {
  public:
    explicit OnFile(const std::string &path);
    OnFile(const OnFile &) = delete;
    ~OnFile();

  private:
    Activity *outermost;
  };

  /// While it lives, the thread is in a callback.
  class InExtern {
  public:
    explicit InExtern(const ExternPlan &callee);
    InExtern(const InExtern &) = delete;
    ~InExtern();

  private:
    Activity *const outermost;
  };

private:
  friend class Watchdog;

  void step();
  /// For the watchdog, with its lock held. Empty if the thread waits for no file.
  std::string peekAtFile();

  Watchdog &watchdog;
  /// The thread's outermost before this one began, which may be another loader's.
  Activity *const previous;
  Activity *const outermost;

  // The outermost holds the state of its thread. An inner one holds what it will restore.
  std::atomic<const StagePlan *> stage;
  std::atomic<Kind> kind;
  std::atomic<const ExternPlan *> callee = nullptr;
  std::atomic<const std::string *> file = nullptr;
  std::atomic<uint64_t> steps = 0;

  /// In the watchdog's list.
  Activity *older = nullptr, *newer = nullptr;

  const Charge charge;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_ACTIVITY_H
