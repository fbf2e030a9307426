// A thread publishes its state with plain stores, and the watchdog samples it.

#include "Core/Activity.h"

#include "Core/Context.h"
#include "Core/Metering/Recorder.h"
#include "Core/Watchdog.h"

namespace pipec::runtime {
namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;

thread_local Activity *current = nullptr;

/// Stands in for a path while the watchdog copies it.
const std::string kBeingCopied;

/// Null where the thread's time is to go where it went.
Account *findAccount(Recorder &recorder, const StagePlan *stage, Activity::Kind kind,
                     bool isOutermost) {
  if (!stage && kind != Activity::Kind::Opening)
    return nullptr;
  Meter &meter = recorder.meterOf(stage);
  if (meter.isFolded && !isOutermost)
    return nullptr;
  if (kind != Activity::Kind::Stage)
    return meter.find(kind == Activity::Kind::Opening ? Work::Open : Work::Generated);
  Account *present = Charge::current();
  return present && &present->meter == &meter ? nullptr : meter.accounts.front();
}

} // namespace

Activity::Activity(Context &context, const StagePlan *stage, Kind kind)
    : watchdog(*context.watchdog), previous(current),
      outermost(previous && &previous->watchdog == &watchdog ? previous : this),
      stage(outermost == this ? stage : outermost->stage.load(kRelaxed)),
      kind(outermost == this ? kind : outermost->kind.load(kRelaxed)),
      charge(context.recorder ? findAccount(*context.recorder, stage, kind, outermost == this)
                              : nullptr) {
  if (outermost == this) {
    current = this;
    watchdog.add(*this);
    return;
  }
  if (stage)
    outermost->stage.store(stage, kRelaxed);
  outermost->kind.store(kind, kRelaxed);
}

Activity::~Activity() {
  outermost->step();
  if (outermost == this) {
    current = previous;
    watchdog.remove(*this);
    return;
  }
  outermost->stage.store(stage.load(kRelaxed), kRelaxed);
  outermost->kind.store(kind.load(kRelaxed), kRelaxed);
}

void Activity::step() { steps.store(steps.load(kRelaxed) + 1, kRelaxed); }

const StagePlan *Activity::currentStage() {
  return current ? current->stage.load(kRelaxed) : nullptr;
}

void Activity::noteProgress() {
  if (current)
    current->step();
}

std::string Activity::peekAtFile() {
  const std::string *path = file.load();
  if (!path || !file.compare_exchange_strong(path, &kBeingCopied))
    return {};
  std::string copy = *path;
  const std::string *marker = &kBeingCopied;
  file.compare_exchange_strong(marker, path);
  return copy;
}

Activity::OnFile::OnFile(const std::string &path) : outermost(current) {
  if (outermost && outermost->file.load(kRelaxed))
    outermost = nullptr;
  if (outermost)
    outermost->file.store(&path, std::memory_order_release);
}

Activity::OnFile::~OnFile() {
  noteProgress();
  if (outermost && outermost->file.exchange(nullptr) == &kBeingCopied)
    outermost->watchdog.awaitInspection();
}

Activity::InExtern::InExtern(const ExternPlan &callee) : outermost(current) {
  if (outermost)
    outermost->callee.store(&callee, kRelaxed);
}

Activity::InExtern::~InExtern() {
  if (!outermost)
    return;
  outermost->step();
  outermost->callee.store(nullptr, kRelaxed);
}

} // namespace pipec::runtime
