// One entry of a cache on disk: where its rows are, and the segment that this loader is writing.

#ifndef PIPEC_RUNTIME_CACHE_DISK_ENTRY_H
#define PIPEC_RUNTIME_CACHE_DISK_ENTRY_H

#include "Cache/IdentityIndex.h"
#include "Cache/Provenance.h"
#include "Sources/File.h"

#include <chrono>

namespace pipec::runtime {

/// One for all instances of a stage, so any thread may use it, but not a TBB worker. Trouble with
/// the disk gives a warning, and misses.
class DiskEntry {
public:
  struct Place {
    /// Negative for a row that the entry lacks.
    int64_t segment = -1;
    int64_t offset = 0;
    int64_t bytes = 0;
  };

  /// Throws Error.
  DiskEntry(const Scope &scope, const StagePlan &plan);
  DiskEntry(const DiskEntry &) = delete;
  ~DiskEntry();

  const Provenance provenance;

  /// Of the checksum of a row's record.
  uint64_t seedOf(Identity identity) const {
    return provenance.key.low ^ (identity.low * PIPEC_SITE_STRIDE) ^ identity.high;
  }
  int64_t usualRecordBytes() const { return recordBytes; }

  /// Before it reports a miss in a new epoch, and then now and again, it looks for segments of
  /// other processes.
  std::vector<Place> find(std::span<const Identity> identities, int64_t epoch);
  /// Null if the segment has gone.
  std::shared_ptr<const File> open(int64_t segment);
  /// Warns, and removes the segment.
  void reportDamage(int64_t segment, const std::string &cause);

  bool isWritable() const { return !hasFailed && !isFull; }
  /// Promises a call of `write`, which a `publish` then waits for.
  void expectWrite();
  /// `records` are those of `rows`, one after another.
  void write(std::span<const SegmentTable::Row> rows, std::string_view records);
  /// Lets other processes see all that has been written or promised, as soon as it is written.
  void publish();

  /// The order of the input, of which there is a variant for each rank and set of marks.
  std::optional<std::string> loadOrder(uint64_t variant);
  void saveOrder(uint64_t variant, std::string order);

private:
  using Clock = std::chrono::steady_clock;

  struct Segment {
    std::string path;
    bool isLost = false;
    std::shared_ptr<const File> file;
  };

  // These need the lock.
  Place placeOf(Identity identity) const;
  /// False if the index may not grow.
  bool takeSlot();
  /// Returns how many of the rows were new.
  int64_t addRows(int64_t segment, int64_t offset, std::span<const SegmentTable::Row> rows);
  void scan(bool tidies);
  /// Throws Error if it cannot tell now.
  std::optional<SegmentTable> readCurrent(const std::string &name, bool tidies);
  void discardDamaged(const std::string &path, const std::string &cause);
  void lose(int64_t segment);
  void append(std::span<const SegmentTable::Row> rows, std::string_view records);
  void publishDraft();
  template <typename Action>
  void tryWriting(Action action);

  Context &context;
  const StagePlan &plan;
  const std::shared_ptr<SourceLog> sourceLog;
  const std::string folder;
  const uint64_t writerId = newWriterId();
  std::atomic<bool> hasFailed = false, isFull = false;
  std::atomic<int64_t> recordBytes = 0;

  std::mutex mutex; ///< Guards what follows.
  IdentityIndex index;
  std::vector<Place> places;
  std::vector<Segment> segments;
  std::deque<int64_t> openSegments;
  /// The files that have been looked at, and whether each was of use.
  std::map<std::string, bool> seen;
  /// Those of them whose sources could not be checked. They are neither used nor removed.
  std::set<std::string> unconfirmed;
  Clock::time_point nextScan;
  int64_t latestEpoch = -1;

  std::optional<SegmentWriter> draft;
  int64_t draftSegment = 0;
  SegmentTable draftTable;
  Clock::time_point draftDue;
  int64_t published = 0;
  size_t loggedSources = 0;
  bool hasPublishedSources = false;
  int64_t expectedWrites = 0;
  bool isPublishWanted = false;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CACHE_DISK_ENTRY_H
