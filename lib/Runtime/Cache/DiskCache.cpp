// `cache(directory)`. A pull waits for its hits, since a damaged one must be computed after all.

#include "Cache/Caches.h"
#include "Cache/DiskEntry.h"
#include "Cache/Record.h"
#include "Cache/Recording.h"
#include "Core/Activity.h"
#include "Core/Messages.h"
#include "Core/Wire.h"

#include <numeric>

namespace pipec::runtime {
namespace {

/// Scattered hits are read side by side, if each reader gets this much.
constexpr int64_t kBytesPerReader = 512 << 10;
constexpr int64_t kMostReaders = 4;

using Place = DiskEntry::Place;

/// Names a replayed row by its position, since the source that made it is not opened.
class ReplayedOrigins final : public Source {
public:
  ReplayedOrigins(const Source &source, std::string folder)
      : source(source), folder(std::move(folder)) {}

  static int64_t handleOf(int64_t position) { return kNoHandle + 1 + position; }

  std::string describe(int64_t handle) const override {
    if (handle >= kNoHandle / 2)
      return source.describe(handle);
    return fmt::format("element {} of the cache '{}'", handle - handleOf(0), folder);
  }

private:
  const Source &source;
  const std::string folder;
};

class DiskCache final : public CacheStage {
public:
  DiskCache(Scope &scope, const StagePlan &plan, Chain covered)
      : CacheStage(scope.context, std::move(covered)), plan(plan), isNested(scope.isNested()),
        entry(context.shared<DiskEntry>(plan, scope, plan)) {
    outputTraits.blocks = true;
    outputTraits.defers |= context.plan.chunked;
    // An input that only counts or lists is as cheap as its recording, and knows the origins.
    const Traits &above = chain.input().traits();
    if (!plan.replay || above.isEndless || (above.isAddressable && !above.blocks && !above.defers))
      return;
    recording.emplace(context, context.cacheAllowance, schema(), /*keepsOrigins=*/false,
                      above.length);
    std::optional<std::string> order = entry.loadOrder(orderVariant());
    if (order && !recording->restore(*order))
      recording.reset();
    if (!isNested && !schema().origins().empty()) {
      const Source *&first = outputSchema.columns[schema().firstOrigin()].source;
      first = &replayedOrigins.emplace(*first,
                                       Arguments(scope.values, plan).strings("directory").at(0));
    }
  }

  ChunkPtr pull(const Request &request) override {
    Activity activity(context, &plan);
    if (request.pass != pass)
      startPass(request.pass);
    std::erase_if(writing, [](const ChunkPtr &chunk) { return chunk->isReady(); });
    if (recording && recording->isWhole() && mayReplay) {
      if (ChunkPtr output = replay(*recording, request))
        return output;
      mayReplay = false;
    }
    ChunkPtr input = chain.input().pull(request);
    ChunkPtr output = input->rows > 0 ? lookUp(input) : Chunk::like(*input);
    record(request, *input);
    rowsInPass += input->rows;
    if (!isNested && (input->isLast || rowsInPass == traits().length))
      entry.publish();
    return output;
  }

  int64_t grain() const override {
    int64_t hits = context.rowsPerChunk(entry.usualRecordBytes() + schema().rowBytes());
    int64_t inputGrain = chain.input().grain();
    if (!recording || !recording->isWhole() || !mayReplay)
      hits = std::min(hits, inputGrain);
    return std::max(chain.grainAfter(inputGrain), std::min(hits, hitStreak));
  }

private:
  uint64_t orderVariant() const {
    const Marks &marks = schema().marks;
    WireWriter facts;
    for (bool mark : {marks.identity, marks.rounds, marks.name, marks.skips, marks.padding})
      facts.word(mark);
    if (entry.provenance.isDistributed) {
      facts.word(context.options.rank.value_or(0));
      facts.word(context.options.world.value_or(1));
    }
    return nameHash(facts.bytes);
  }

  /// Waits for the rows of the pass before, which would else be computed twice.
  void startPass(const Pass &next) {
    for (const ChunkPtr &chunk : writing)
      context.scheduler.waitUntilReady(*chunk);
    pass = next;
    rowsInPass = 0;
    mayReplay = true;
  }

  void record(const Request &request, const Chunk &input) {
    if (!recording || recording->isWhole())
      return;
    if (!recording->note(request, input))
      return recording.reset();
    if (recording->isWhole())
      entry.saveOrder(orderVariant(), recording->save());
  }

  /// Null unless all the rows are there.
  ChunkPtr replay(const Recording &whole, const Request &request) {
    std::vector<int64_t> slots;
    ChunkPtr output = whole.replay(request, slots);
    if (!readHits(output->identities(schema()), *output).empty())
      return nullptr;
    for (int64_t row = 0; replayedOrigins && row < output->rows; ++row)
      output->columns[schema().firstOrigin()].cells<int64_t>()[row] =
          ReplayedOrigins::handleOf(request.position(row));
    count(output->rows, 0);
    return output;
  }

  ChunkPtr lookUp(const ChunkPtr &input) {
    ChunkPtr output = allocateFor(*input);
    std::vector<int64_t> misses = readHits(identitiesOf(*input), *output);
    count(input->rows - std::ssize(misses), std::ssize(misses));
    std::vector<RowTransfer> transfers;
    if (!misses.empty()) {
      ChunkPtr computed = write(compute(input, misses, pass));
      if (computed->rows == input->rows)
        return computed;
      for (int64_t miss = 0; miss < computed->rows; ++miss)
        addTransfer(transfers, computed, miss, misses[miss]);
    }
    merge(std::move(transfers), input, output);
    return output;
  }

  void count(int64_t hits, int64_t misses) {
    context.counters.cacheHits += hits;
    context.counters.diskCacheHits += hits;
    context.counters.cacheMisses += misses;
    hitStreak = misses > 0 ? 0 : hitStreak + hits;
  }

  /// Reads the fields of the rows that the entry has, and returns the others.
  std::vector<int64_t> readHits(const Identity *identities, Chunk &output) {
    std::vector<Place> places =
        entry.find({identities, static_cast<size_t>(output.rows)}, pass.epoch);
    int64_t bytes = std::transform_reduce(places.begin(), places.end(), int64_t{0}, std::plus(),
                                          [](const Place &place) { return place.bytes; });
    if (bytes > 0) {
      int64_t readers =
          std::clamp<int64_t>(bytes / kBytesPerReader, 1, std::min(kMostReaders, output.rows));
      context.scheduler.makeRoom(bytes);
      context.guess(pass, output.rows).check(0, bytes);
      readInParts(readers, identities, places, output);
    }
    std::vector<int64_t> misses;
    for (int64_t row = 0; row < output.rows; ++row)
      if (places[row].segment < 0)
        misses.push_back(row);
    return misses;
  }

  void readInParts(int64_t parts, const Identity *identities, std::vector<Place> &places,
                   Chunk &output) {
    if (parts == 1)
      return readRows(0, output.rows, identities, places, output);
    // The jobs own all that they touch, since a cancellation ends the wait early.
    struct Work {
      std::vector<Identity> identities;
      std::vector<Place> places;
      Chunk output;
    };
    auto work = std::make_shared<Work>();
    work->identities.assign(identities, identities + output.rows);
    work->places = places;
    work->output.columns = output.columns;
    auto done = std::make_shared<Chunk>();
    done->rows = 1;
    for (int64_t part = 0; part < parts; ++part)
      context.scheduler.submit(
          Lane::Read, {}, done,
          [this, work, begin = output.rows * part / parts, end = output.rows * (part + 1) / parts] {
            readRows(begin, end, work->identities.data(), work->places, work->output);
          });
    context.scheduler.waitUntilReady(*done);
    if (Failure failure = done->failure(0))
      throw Error(*failure);
    places = std::move(work->places);
  }

  /// Clears the place of each row that turns out to be missing.
  void readRows(int64_t begin, int64_t end, const Identity *identities, std::span<Place> places,
                Chunk &output) const {
    Activity activity(context, &plan);
    int64_t budget = context.pool->budget();
    int64_t total = 0;
    for (int64_t row = begin; row < end; ++row)
      total += places[row].bytes;
    Arena arena(*context.pool, total, total <= budget ? total : 0);
    for (int64_t row = begin, next = 0; row < end; row = next) {
      Place run = places[row];
      for (next = row + 1; next < end && places[next].segment == run.segment &&
                           places[next].offset == run.offset + run.bytes && total <= budget;
           ++next)
        run.bytes += places[next].bytes;
      std::byte *record = run.segment < 0 || run.bytes > budget ? nullptr : readRun(run, arena);
      for (int64_t at = row; at < next; ++at) {
        std::span<std::byte> bytes(record, record ? places[at].bytes : 0);
        if (record && !loadRecord(bytes, entry.seedOf(identities[at]), stored, output, at)) {
          entry.reportDamage(run.segment, "the checksum of a row is wrong");
          record = nullptr;
        }
        if (record)
          record += bytes.size();
        else
          places[at] = {};
      }
    }
    output.adopt(arena);
  }

  /// Null if it cannot be read.
  std::byte *readRun(const Place &run, Arena &arena) const {
    std::shared_ptr<const File> file = entry.open(run.segment);
    if (!file)
      return nullptr;
    std::byte *records = arena.allocate(run.bytes, alignof(int64_t));
    try {
      if (file->read(run.offset, records, run.bytes) == run.bytes)
        return records;
      entry.reportDamage(run.segment, "it is cut short");
    } catch (const Error &error) {
      if (error.kind() == ErrorKind::Memory)
        throw;
      entry.reportDamage(run.segment, error.message());
    }
    return nullptr;
  }

  /// The same rows, ready once they are written.
  ChunkPtr write(const ChunkPtr &computed) {
    if (!entry.isWritable())
      return computed;
    ChunkPtr written = Chunk::like(*computed);
    written->columns = computed->columns;
    entry.expectWrite();
    context.scheduler.submit(context.plan.chunked ? Lane::Read : Lane::Caller, {&computed, 1},
                             written, [this, computed, &chunk = *written] {
                               chunk.inheritFailures(*computed, 0, 0, chunk.rows);
                               writeRows(*computed);
                             });
    writing.push_back(written);
    return written;
  }

  void writeRows(const Chunk &chunk) const {
    Activity activity(context, &plan);
    std::vector<SegmentTable::Row> rows;
    std::string records;
    records.reserve(chunk.bytes() + chunk.rows * sizeof(uint64_t));
    for (int64_t row = 0; row < chunk.rows; ++row) {
      if (chunk.failure(row))
        continue;
      Identity identity = chunk.identities(schema())[row];
      int64_t start = std::ssize(records);
      appendRecord(records, entry.seedOf(identity), stored, chunk, row);
      rows.push_back({identity, std::ssize(records) - start});
    }
    entry.write(rows, records);
  }

  const StagePlan &plan;
  const bool isNested;
  DiskEntry &entry;
  std::optional<Recording> recording;
  std::optional<ReplayedOrigins> replayedOrigins;
  /// Chunks whose rows may not be in the entry yet.
  std::vector<ChunkPtr> writing;
  Pass pass;
  int64_t rowsInPass = 0;
  /// False from a missing row to the end of the pass.
  bool mayReplay = true;
  int64_t hitStreak = 0;
};

} // namespace

StagePtr makeDiskCache(Scope &scope, const StagePlan &plan, Chain chain) {
  return std::make_unique<DiskCache>(scope, plan, std::move(chain));
}

} // namespace pipec::runtime
