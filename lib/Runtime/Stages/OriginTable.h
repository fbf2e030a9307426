// Names the rows of nested sources after those sources are gone.

#ifndef PIPEC_RUNTIME_STAGES_ORIGIN_TABLE_H
#define PIPEC_RUNTIME_STAGES_ORIGIN_TABLE_H

#include "Core/Stage.h"

#include <unordered_map>

namespace pipec::runtime {

/// Its handle is the number of an entry, above the low bits of the source's own. An entry serves a
/// block of the handles of a source that has a describer, or else a single row. Entries that read
/// the same are one, so epochs and rounds add none. Any thread may use it.
class OriginTable final : public Source {
public:
  /// Remembers the last entry that was used for one source.
  struct Recent {
    int64_t block = 0;
    std::optional<int64_t> entry;
  };

  /// Gives kNoHandle once the table is full.
  int64_t translate(const Source &source, int64_t handle, Recent &recent) {
    if (handle == kNoHandle)
      return kNoHandle;
    if (recent.entry && (handle & ~kLowBits) == recent.block)
      return *recent.entry | (handle & kLowBits);
    return enter(source, handle, recent);
  }

  std::string describe(int64_t handle) const override;
  Describer describer() const override;

private:
  static constexpr int kEntryShift = 32;
  static constexpr int64_t kLowBits = (int64_t{1} << kEntryShift) - 1;
  static constexpr size_t kMostEntries = 1 << 19;

  struct Entry {
    const std::string *text;
    int64_t block;
    Describer describer;
  };

  int64_t enter(const Source &source, int64_t handle, Recent &recent);

  mutable std::mutex mutex; ///< Guards what follows.
  std::unordered_map<std::string, int64_t> numbers;
  std::vector<Entry> entries;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_STAGES_ORIGIN_TABLE_H
