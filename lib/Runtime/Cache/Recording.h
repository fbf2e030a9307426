// The order of an input that is the same in every pass, so that a cache can stand in for it.

#ifndef PIPEC_RUNTIME_CACHE_RECORDING_H
#define PIPEC_RUNTIME_CACHE_RECORDING_H

#include "Core/CellTable.h"
#include "Core/Context.h"
#include "Core/Stage.h"

namespace pipec::runtime {

/// Has the marks at each position, and a slot of the cache's choosing. Draws on an allowance.
class Recording {
public:
  /// `schema` is that of the chunks that it replays, and must outlive it.
  Recording(Context &context, Allowance &allowance, const Schema &schema, bool keepsOrigins,
            std::optional<int64_t> length);
  Recording(const Recording &) = delete;
  ~Recording() { charge(-chargedBytes); }

  /// For an identity, one origin and a slot.
  static constexpr int64_t kUsualPositionBytes = sizeof(Identity) + 2 * sizeof(int64_t);
  int64_t positionBytes() const { return marks.slotBytes() + sizeof(int64_t); }

  /// Notes the answer to a request, in a chunk that ends in the marks and origins of the schema.
  /// Without `slots`, each is zero. False if the allowance is spent.
  bool note(const Request &request, const Chunk &chunk, std::span<const int64_t> slots = {});

  bool isWhole() const { return length == known && knowsEnding; }
  std::span<const int64_t> slots() const { return slotAt; }

  /// Once it is whole.
  HeldRows heldRows() const { return {known, skipsAtEnd}; }
  /// Once it is whole: the answer to a request, whose fields are not yet written.
  ChunkPtr replay(const Request &request, std::vector<int64_t> &slots) const;

  /// The marks of a whole recording, for another process.
  std::string save();
  /// False if they do not fit.
  bool restore(std::string_view saved);

private:
  bool charge(int64_t bytes);
  bool extendTo(int64_t positions);

  Context &context;
  Allowance &allowance;
  const Schema &schema;
  const bool keepsOrigins;
  std::optional<int64_t> length;
  /// Skips may follow the last row.
  bool knowsEnding;
  int64_t skipsAtEnd = 0;
  CellTable marks;
  std::vector<int64_t> slotAt;
  int64_t known = 0;
  int64_t chargedBytes = 0;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CACHE_RECORDING_H
