// Processes share an entry without locks: each adds segments of its own, and reads those of all.

#include "Cache/DiskEntry.h"

#include "Core/Messages.h"

#include <algorithm>
#include <unistd.h>

namespace pipec::runtime {
namespace {

using namespace std::chrono_literals;

/// A killed writer loses no more than either.
constexpr int64_t kSegmentBytes = 256 << 20;
constexpr auto kSegmentTime = 30s;
constexpr auto kScanInterval = 1s;
constexpr size_t kMostOpenSegments = 128;

std::string directoryOf(const Scope &scope, const StagePlan &plan) {
  Arguments arguments(scope.values, plan);
  std::string directory = arguments.strings("directory").at(0);
  if (directory.empty())
    throw arguments.invalid("directory", "is empty");
  return directory;
}

} // namespace

DiskEntry::DiskEntry(const Scope &scope, const StagePlan &plan)
    : provenance(scope, plan), context(scope.context), plan(plan),
      sourceLog(SourceLog::of(context)),
      folder(directoryOf(scope, plan) + "/" + entryName(provenance.key)) {
  scan(/*tidies=*/true);
}

DiskEntry::~DiskEntry() { publishDraft(); }

void DiskEntry::scan(bool tidies) {
  for (const std::string &name : listOwnFiles(folder)) {
    std::string path = folder + "/" + name;
    if (roleOf(name) == FileRole::Partial && tidies)
      removeIfAbandoned(path);
    if (roleOf(name) != FileRole::Rows || seen.contains(name))
      continue;
    std::optional<SegmentTable> table = readCurrent(name, tidies);
    seen[name] = table.has_value();
    if (!table)
      continue;
    segments.push_back({path});
    int64_t added = addRows(std::ssize(segments) - 1, kSegmentHeaderBytes, table->rows);
    // Writers that ran side by side leave copies. All processes agree on which one stays.
    if (added == 0 && tidies && table->sources.empty() && !table->needsPrevious)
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
    if (access(path.c_str(), R_OK) == 0)
      discardDamaged(path, error.message());
  }
  if (!table)
    return std::nullopt;
  auto previous = table->needsPrevious ? seen.find(previousRowsName(name)) : seen.end();
  if ((!table->needsPrevious || (previous != seen.end() && previous->second)) &&
      std::ranges::all_of(table->sources,
                          [&](const SourceStamp &source) { return sourceLog->isCurrent(source); }))
    return table;
  if (tidies)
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
  return slot == kNoSlot || segments[places[slot].segment].isLost ? Place() : places[slot];
}

int64_t DiskEntry::addRows(int64_t segment, int64_t offset,
                           std::span<const SegmentTable::Row> rows) {
  int64_t added = 0;
  int64_t start = offset;
  for (const SegmentTable::Row &row : rows) {
    int64_t slot = index.find(row.identity);
    if (slot == kNoSlot) {
      slot = index.add(row.identity);
      places.emplace_back();
    }
    if (Place &place = places[slot]; place.segment < 0 || segments[place.segment].isLost) {
      place = {segment, offset, row.bytes};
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
  if (openSegments.size() == kMostOpenSegments) {
    segments[openSegments.front()].file = nullptr;
    openSegments.pop_front();
  }
  try {
    wanted.file = std::make_shared<File>(wanted.path);
    openSegments.push_back(segment);
  } catch (const Error &) {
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
  } catch (const Error &error) {
    hasFailed = true;
    if (draft)
      lose(draftSegment);
    context.warn(plan.location,
                 error.message() + "; the run goes on, and adds nothing more to this cache");
  }
}

void DiskEntry::expectWrite() {
  std::lock_guard lock(mutex);
  ++expectedWrites;
}

void DiskEntry::write(std::span<const SegmentTable::Row> rows, std::string_view records) {
  std::lock_guard lock(mutex);
  // A repeat may bring a row again while it is being computed.
  if (std::ranges::any_of(rows, [&](auto row) { return placeOf(row.identity).segment < 0; }))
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
  std::optional<SegmentTable> table = readCurrent(orderName(variant), /*tidies=*/true);
  return table ? std::optional(std::move(table->order)) : std::nullopt;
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
