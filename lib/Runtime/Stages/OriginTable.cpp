// Keeps one entry for each file or source that nested rows came from.

#include "Stages/OriginTable.h"

namespace pipec::runtime {

int64_t OriginTable::enter(const Source &source, int64_t handle, Recent &recent) {
  Describer describer = source.describer();
  bool servesBlock = describer != nullptr;
  int64_t block = handle & ~kLowBits;
  std::string text = source.describe(servesBlock ? block : handle);

  std::lock_guard lock(mutex);
  auto found = numbers.find(text);
  if (found == numbers.end()) {
    if (entries.size() == kMostEntries)
      return kNoHandle;
    found = numbers.emplace(std::move(text), entries.size()).first;
    entries.push_back({&found->first, block, std::move(describer)});
  }
  int64_t entry = found->second << kEntryShift;
  if (!servesBlock)
    return entry;
  recent = {block, entry};
  return entry | (handle & kLowBits);
}

std::string OriginTable::describe(int64_t handle) const {
  std::lock_guard lock(mutex);
  const Entry &entry = entries.at(handle >> kEntryShift);
  return entry.describer ? entry.describer(entry.block | (handle & kLowBits)) : *entry.text;
}

/// A table lasts as long as the loader.
Source::Describer OriginTable::describer() const {
  return [this](int64_t handle) { return describe(handle); };
}

} // namespace pipec::runtime
