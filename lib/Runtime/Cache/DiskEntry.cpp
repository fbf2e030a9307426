// Processes share an entry without locks: each adds segments of its own, and reads those of all.

#include "Cache/DiskEntry.h"

#include "Core/Messages.h"

#include <algorithm>
#include <sys/resource.h>
#include <unistd.h>

namespace pipec::runtime {
namespace {

using namespace std::chrono_literals;

/// A killed writer loses no more than either.
constexpr int64_t kSegmentBytes = 256 << 20;
constexpr auto kSegmentTime = 30s;
constexpr auto kScanInterval = 1s;
/// An element's share of the index, whose vectors grow by doubling.
constexpr int64_t kSlotBytes = 2 * (IdentityIndex::kSlotBytes + sizeof(DiskEntry::Place));
/// Beyond this the index draws on the budget for caches.
constexpr int64_t kFreeIndexBytes = 16 << 20;

/// The trainer and the sources need descriptors too.
size_t mostOpenSegments() {
  rlimit limit = {};
  getrlimit(RLIMIT_NOFILE, &limit);
  return std::clamp<rlim_t>(limit.rlim_cur / 8, 1, 128);
}

std::string directoryOf(const Scope &scope, const StagePlan &plan) {
  Arguments arguments(scope.values, plan);
  std::string directory = arguments.strings("directory").at(0);
  if (directory.empty())
    throw arguments.invalid("directory", "is empty");
  return scope.context.workingFolder->absolute(directory);
}

} // namespace

DiskEntry::DiskEntry(const Scope &scope, const StagePlan &plan)
    : provenance(scope, plan), context(scope.context), plan(plan),
      sourceLog(SourceLog::of(context)),
      folder(directoryOf(scope, plan) + "/" + entryName(provenance.key)) {
  scan(/*tidies=*/true);
}

DiskEntry::~DiskEntry() {
  try {
    publishDraft();
  } catch (...) {
    draft.reset();
  }
}

void DiskEntry::scan(bool tidies) {
  for (const std::string &name : listOwnFiles(folder)) {
    std::string path = folder + "/" + name;
    if (roleOf(name) == FileRole::Partial && tidies)
      removeIfAbandoned(path);
    if (roleOf(name) != FileRole::Rows || seen.contains(name))
      continue;
    std::optional<SegmentTable> table;
    try {
      table = readCurrent(name, tidies);
    } catch (const Error &) {
      // The next scan goes on from here.
      context.scheduler.throwIfCancelled();
      break;
    }
    seen[name] = table.has_value();
    if (!table)
      continue;
    segments.push_back({path});
    int64_t added = addRows(std::ssize(segments) - 1, kSegmentHeaderBytes, table->rows);
    // Writers that ran side by side leave copies. All processes agree on which one stays.
    if (added == 0 && !isFull && tidies && table->sources.empty() && !table->needsPrevious)
      unlink(path.c_str());
  }
  nextScan = Clock::now() + kScanInterval;
}

std::optional<SegmentTable> DiskEntry::readCurrent(const std::string &name, bool tidies) {
  std::string path = folder + "/" + name;
  std::optional<SegmentTable> table;
  try {
    table = readSegmentTable(path);
  } catch (const Error &error) {
    // A file that cannot be read just now may be whole, and later ones may depend on it.
    if (error.kind() != ErrorKind::Data)
      throw;
    if (access(path.c_str(), R_OK) == 0)
      discardDamaged(path, error.message());
  }
  if (!table)
    return std::nullopt;
  auto previous = table->needsPrevious ? seen.find(previousRowsName(name)) : seen.end();
  std::optional<bool> isCurrent =
      !table->needsPrevious || (previous != seen.end() && previous->second);
  if (previous != seen.end() && unconfirmed.contains(previous->first))
    isCurrent.reset();
  for (auto source = table->sources.begin(); isCurrent == true && source != table->sources.end();
       ++source)
    isCurrent = sourceLog->isCurrent(*source);
  if (isCurrent == true)
    return table;
  if (!isCurrent.has_value())
    unconfirmed.insert(name);
  else if (tidies)
    unlink(path.c_str());
  return std::nullopt;
}

void DiskEntry::discardDamaged(const std::string &path, const std::string &cause) {
  context.warn(plan.location,
               fmt::format("the cache file '{}' is damaged: {}; what it held is computed again",
                           path, cause));
  unlink(path.c_str());
}

void DiskEntry::reportDamage(int64_t segment, const std::string &cause) {
  std::lock_guard lock(mutex);
  if (segments[segment].isLost)
    return;
  discardDamaged(segments[segment].path, cause);
  lose(segment);
}

void DiskEntry::lose(int64_t segment) {
  segments[segment].isLost = true;
  segments[segment].file = nullptr;
  if (draft && segment == draftSegment)
    draft.reset();
}

DiskEntry::Place DiskEntry::placeOf(Identity identity) const {
  int64_t slot = index.find(identity);
  return slot == kNoSlot || places[slot].segment < 0 || segments[places[slot].segment].isLost
             ? Place()
             : places[slot];
}

bool DiskEntry::takeSlot() {
  if (isFull)
    return false;
  if (index.size() < kFreeIndexBytes / kSlotBytes || context.cacheAllowance.take(kSlotBytes))
    return true;
  isFull = true;
  context.warn(plan.location,
               fmt::format("the index of this cache has room for {} elements, and the others are "
                           "computed again; each takes {} bytes of --cache-memory",
                           index.size(), kSlotBytes));
  return false;
}

int64_t DiskEntry::addRows(int64_t segment, int64_t offset,
                           std::span<const SegmentTable::Row> rows) {
  int64_t added = 0;
  int64_t start = offset;
  for (const SegmentTable::Row &row : rows) {
    int64_t slot = index.find(row.identity);
    if (slot == kNoSlot && takeSlot()) {
      places.resize(index.size() + 1);
      slot = index.add(row.identity);
    }
    if (slot != kNoSlot && (places[slot].segment < 0 || segments[places[slot].segment].isLost)) {
      places[slot] = {segment, offset, row.bytes};
      ++added;
    }
    offset += row.bytes;
  }
  if (!rows.empty())
    recordBytes = std::max(recordBytes.load(), (offset - start) / std::ssize(rows));
  return added;
}

std::vector<DiskEntry::Place> DiskEntry::find(std::span<const Identity> identities, int64_t epoch) {
  std::vector<Place> found(identities.size());
  std::lock_guard lock(mutex);
  if (epoch > latestEpoch) {
    latestEpoch = epoch;
    nextScan = {};
    publishDraft();
  }
  bool mayScan = Clock::now() >= nextScan;
  for (size_t row = 0; row < identities.size(); ++row) {
    found[row] = placeOf(identities[row]);
    if (found[row].segment < 0 && mayScan) {
      mayScan = false;
      scan(/*tidies=*/false);
      found[row] = placeOf(identities[row]);
    }
  }
  return found;
}

std::shared_ptr<const File> DiskEntry::open(int64_t segment) {
  std::lock_guard lock(mutex);
  Segment &wanted = segments[segment];
  if (wanted.file || wanted.isLost)
    return wanted.file;
  if (openSegments.size() >= mostOpenSegments()) {
    segments[openSegments.front()].file = nullptr;
    openSegments.pop_front();
  }
  try {
    wanted.file = std::make_shared<File>(wanted.path);
    openSegments.push_back(segment);
  } catch (const Error &error) {
    if (error.kind() == ErrorKind::Memory)
      return nullptr;
    // If it was removed as a copy, the next scan finds its rows in the segment that stayed.
    lose(segment);
    seen.clear();
    nextScan = {};
  }
  return wanted.file;
}

template <typename Action>
void DiskEntry::tryWriting(Action action) {
  if (hasFailed)
    return;
  try {
    action();
  } catch (const std::exception &) {
    hasFailed = true;
    if (draft)
      lose(draftSegment);
    context.warn(plan.location, currentError().message() +
                                    "; the run goes on, and adds nothing more to this cache");
  }
}

void DiskEntry::expectWrite() {
  std::lock_guard lock(mutex);
  ++expectedWrites;
}

void DiskEntry::write(std::span<const SegmentTable::Row> rows, std::string_view records) {
  std::lock_guard lock(mutex);
  // A repeat may bring a row again while it is being computed.
  if (!isFull &&
      std::ranges::any_of(rows, [&](auto row) { return placeOf(row.identity).segment < 0; }))
    tryWriting([&] { append(rows, records); });
  bool isLastExpected = --expectedWrites == 0;
  if ((isLastExpected && isPublishWanted) ||
      (draft && (draft->size() >= kSegmentBytes || Clock::now() >= draftDue)))
    publishDraft();
}

void DiskEntry::append(std::span<const SegmentTable::Row> rows, std::string_view records) {
  if (!draft) {
    draft.emplace(folder);
    draftSegment = std::ssize(segments);
    segments.push_back({draft->path()});
    draftTable = {plan.location, hasPublishedSources};
    draftDue = Clock::now() + kSegmentTime;
  }
  int64_t offset = draft->size();
  draft->append(records);
  draftTable.rows.insert(draftTable.rows.end(), rows.begin(), rows.end());
  addRows(draftSegment, offset, rows);
}

void DiskEntry::publish() {
  std::lock_guard lock(mutex);
  isPublishWanted = true;
  if (expectedWrites == 0)
    publishDraft();
}

void DiskEntry::publishDraft() {
  isPublishWanted &= expectedWrites > 0;
  if (!draft)
    return;
  tryWriting([&] {
    // A source is opened before any of its rows arrives, so these cover all that is in the draft.
    draftTable.sources = sourceLog->since(loggedSources, provenance.laterSources);
    hasPublishedSources |= !draftTable.sources.empty();
    std::string name = rowsName(writerId, published++);
    draft->publish(draftTable, name);
    segments[draftSegment].path = folder + "/" + name;
    seen[name] = true;
    draft.reset();
  });
}

std::optional<std::string> DiskEntry::loadOrder(uint64_t variant) {
  std::lock_guard lock(mutex);
  try {
    std::optional<SegmentTable> table = readCurrent(orderName(variant), /*tidies=*/true);
    return table ? std::optional(std::move(table->order)) : std::nullopt;
  } catch (const Error &) {
    return std::nullopt;
  }
}

void DiskEntry::saveOrder(uint64_t variant, std::string order) {
  std::lock_guard lock(mutex);
  tryWriting([&] {
    size_t all = 0;
    SegmentWriter(folder).publish({.location = plan.location,
                                   .sources = sourceLog->since(all, provenance.laterSources),
                                   .order = std::move(order)},
                                  orderName(variant));
  });
}

} // namespace pipec::runtime
