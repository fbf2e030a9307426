// The interfaces of sources and operators.

#ifndef PIPEC_RUNTIME_CORE_STAGE_H
#define PIPEC_RUNTIME_CORE_STAGE_H

#include "Core/Chunk.h"
#include "Core/Hints.h"

#include <algorithm>
#include <chrono>
#include <functional>

namespace pipec::runtime {

/// Asks for `count` rows of a pass: those from `start` on, or those at the positions `picks`.
///
/// Any stage may be asked from any start, even one past its end; that is how a run skips and
/// resumes. One that cannot seek by arithmetic derives from StreamingStage. Only a stage that can
/// be addressed, or that holds its rows, gets picks, which are all within its length.
struct Request {
  Pass pass;
  int64_t start = 0;
  int64_t count = 0;
  const int64_t *picks = nullptr;

  int64_t position(int64_t row) const { return picks ? picks[row] : start + row; }
  /// Asks for `rows` of the same rows, from `row` on.
  Request part(int64_t row, int64_t rows) const {
    return picks ? Request{pass, 0, rows, picks + row} : Request{pass, start + row, rows};
  }
  /// How many of the rows a stream of this length has.
  int64_t rowsWithin(int64_t length) const {
    return picks ? count : std::clamp<int64_t>(length - start, 0, count);
  }
};

struct Traits {
  std::optional<int64_t> length;
  bool isAddressable = false; ///< Implies a length, or that it is endless.
  bool blocks = false;        ///< `pull` reads, computes or waits.
  bool defers = false;        ///< Its chunks may not be ready yet.
  bool isEndless = false;     ///< Has no length, and no end unless it is empty.

  /// No row lies at this position or beyond.
  int64_t limit() const { return length.value_or(INT64_MAX); }
};

/// The rows of a stage that has them all in memory. None has failed, and each pass has the same.
struct HeldRows {
  int64_t count = 0;
  int64_t skipsAtEnd = 0;
};

/// The state of one stage of a plan. One thread at a time pulls from it, never a TBB worker.
class Stage {
public:
  virtual ~Stage() = default;

  /// Gives all the rows asked for, or else fewer in a chunk that is the last. Throws Error if the
  /// loader is cancelled, or for a fault that belongs to no position. Do not ask beyond a last
  /// chunk: the answer is right, but may cost a replay.
  virtual ChunkPtr pull(const Request &request) = 0;

  /// Gives as many rows from `start` on as suits the stage. They may be the last.
  virtual ChunkPtr pullSome(const Pass &pass, int64_t start) {
    return pull({pass, start, grain()});
  }

  /// For a stage with a thread of its own: waits until `pullSome` would give a ready chunk at once,
  /// and says whether that came before the deadline.
  virtual bool awaitSome(const Pass &pass, int64_t start,
                         std::chrono::steady_clock::time_point deadline) {
    return true;
  }

  /// Says that a pull from the beginning of `pass` comes next, after one of another stage. A source
  /// that is slow to open can then open meanwhile.
  virtual void prepare(const Pass &pass) {}

  /// Once this gives rows, it always does, and picks are answered at once even if the stage cannot
  /// be addressed. It waits for no more than a pull from the start would.
  virtual std::optional<HeldRows> findHeldRows() { return std::nullopt; }

  /// Adds the hints that would speed a seek to `position`, its own and its inputs'. Called while
  /// another thread pulls, so it may read only what is constant or locked.
  virtual void collect(const Pass &pass, int64_t position, Hints &hints) const {}

  /// The most rows that are worth asking for at once, to keep jobs short and chunks small.
  virtual int64_t grain() const = 0;

  const Schema &schema() const { return outputSchema; }
  const Traits &traits() const { return outputTraits; }

protected:
  Schema outputSchema;
  Traits outputTraits;
};

using StagePtr = std::unique_ptr<Stage>;

/// Work on each row by itself, which a cache can therefore apply to its misses alone.
class Transform {
public:
  virtual ~Transform() = default;

  /// The input has rows.
  virtual ChunkPtr apply(const ChunkPtr &input, const Pass &pass) = 0;
  virtual int64_t grain() const = 0;
  /// The traits of a stage whose chunks go through it.
  virtual Traits adjust(Traits traits) const = 0;

  const Schema &schema() const { return outputSchema; }

protected:
  Schema outputSchema;
};

/// Where a source writes what it reads.
struct ReadTarget {
  Chunk &chunk;
  PipecString *cells;
  Arena &arena;
};

/// Where elements come from. It knows each by a handle, and any thread may ask about one.
class Source {
public:
  virtual ~Source() = default;

  /// As in "'cat.jpg'" or "record 7 of 'labels.gz'".
  virtual std::string describe(int64_t handle) const = 0;
  using Describer = std::function<std::string(int64_t handle)>;
  /// Does the same after the source is gone. A source whose handles count many rows of one file or
  /// call in their low 32 bits should have one: else a nested dataset keeps a text for each row.
  virtual Describer describer() const { return nullptr; }

  /// For a source that yields references: reads rows [begin, end), or fails them. May block.
  virtual void read(const int64_t *handles, int64_t begin, int64_t end,
                    const ReadTarget &target) const {}
  /// Its references are from 0 up to this, exclusive, so that merged sources can each get a range.
  virtual int64_t referenceCount() const { return INT64_MAX; }
  /// The most rows that one thread should read in one go.
  virtual int64_t readGrain() const { return 1; }
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_STAGE_H
