// Keeps and finds hints.

#include "Core/Hints.h"

namespace pipec::runtime {

void HintLog::add(Hint hint) {
  std::lock_guard lock(mutex);
  if (hints.size() == capacity)
    hints.pop_front();
  hints.push_back(std::move(hint));
}

void HintLog::clear() {
  std::lock_guard lock(mutex);
  hints.clear();
}

void HintLog::improve(Hint &best, int64_t position) const {
  std::lock_guard lock(mutex);
  const Hint *found = &best;
  for (const Hint &hint : hints)
    if (hint.stage == best.stage && hint.pass.hasRowsOf(best.pass) && hint.position <= position &&
        hint.position > found->position)
      found = &hint;
  best = *found;
}

} // namespace pipec::runtime
