// Reads files of records in order. A record's cell points into the block that it was read to.

#include "Core/Messages.h"
#include "Core/Metering/Charge.h"
#include "Formats/RecordFiles.h"
#include "Sources/ReadAhead.h"
#include "Sources/Sources.h"

#include <utility>

namespace pipec::runtime {
namespace {

/// In usual chunks, for records that are far larger than the earlier ones.
constexpr int64_t kLargestChunk = 2;

class StreamedRecords final : public StreamingSource {
public:
  StreamedRecords(Scope &scope, std::shared_ptr<RecordFiles> given, Demand demand)
      : StreamingSource(scope, given->plan), files(std::move(given)), format(*files->format),
        fieldPieces(files->fieldPieces()), skipsDamage(demand.ignoresErrors),
        upcoming(scope, files->paths()) {
    setFields({fieldPieces.size(), ColumnSpec::of({ScalarType::String})}, demand.marks,
              format.hasNames);
    outputTraits = {.blocks = true};
  }

  std::string describe(int64_t handle) const override { return files->describe(handle); }
  Describer describer() const override { return files->describer(); }
  int64_t grain() const override { return std::min(nextRows, context.chunkLimit.mostRows()); }

private:
  /// A chunk while its rows are found.
  struct Rows {
    std::vector<Column> fields;
    Column handles;
    /// For names.
    Arena arena;
    std::shared_ptr<Payloads> payloads = std::make_shared<Payloads>();
    int64_t count = 0;
    /// Of the blocks that they keep.
    int64_t bytes = 0;
    std::vector<uint64_t> names;
    std::vector<std::pair<int64_t, Failure>> failures;
    Failure breakage;
  };

  /// A hint is the number of a file, an offset in it, and the number of the record there.
  void restart(std::span<const int64_t> hint) override {
    cursor.reset();
    file = hint.empty() ? 0 : hint[0];
    start.assign(hint.begin() + !hint.empty(), hint.end());
  }

  bool canRestart(std::span<const int64_t> hint) const override {
    return areCounts(hint, 3) && hint[2] >> kRecordBits == 0;
  }

  ChunkPtr produce(int64_t count) override { return frame(count, /*mayBeShort=*/false); }
  ChunkPtr produceSome() override { return frame(grain(), /*mayBeShort=*/true); }

  ChunkPtr frame(int64_t count, bool mayBeShort) {
    if (auto place = cursor ? cursor->place() : std::nullopt)
      note(position(), std::array{static_cast<int64_t>(file), (*place)[0], (*place)[1]});
    Rows rows{{}, allocateHandles(count), context.makeArena()};
    for (const ColumnSpec &spec : schema().fields()) {
      rows.fields.push_back(Column::allocate(*context.pool, spec, count));
      rows.fields.back().payloads = rows.payloads;
    }
    ChunkLimit::Guess guess = context.guess(pass(), count);
    int64_t guessedBytes = kLargestChunk * context.pool->chunkBytes();
    try {
      while (rows.count < count && addRow(rows)) {
        if (++rows.count == count || rows.bytes < guessedBytes)
          continue;
        if (mayBeShort)
          count = rows.count;
        else
          guess.check(rows.bytes, 0);
      }
    } catch (const Error &error) {
      context.scheduler.throwIfCancelled();
      rows.breakage = makeFailure(located(error, plan.location));
    }
    keepBlocks(rows);
    rows.payloads->adopt(rows.arena);
    if (rows.count > 0) {
      // Half the usual size stays in the CPU's cache. One short record says little of the rest.
      int64_t fitting = context.rowsPerChunk(2 * rows.bytes / rows.count + schema().rowBytes());
      nextRows = std::min(fitting, 16 * std::max(nextRows, rows.count));
    }

    ChunkPtr chunk =
        makeChunk({pass(), position(), count}, rows.count, std::move(rows.fields), rows.handles);
    chunk->breakage = rows.breakage;
    setNames(schema(), *chunk, rows.names);
    for (const auto &[row, failure] : rows.failures)
      chunk->fail(row, failure);
    return chunk;
  }

  bool addRow(Rows &rows) {
    Record *record = nextRecord(rows);
    if (!record)
      return false;
    int64_t handle = makeHandle(file, record->number);
    if (cursor->isAtDamage() && !skipsDamage) {
      rows.breakage = files->failure(handle, record->fault);
      return false;
    }
    rows.handles.cells<int64_t>()[rows.count] = handle;
    int64_t passed = cursor->input().bytesPassed();
    rows.bytes += passed - std::exchange(bytesPassed, passed);
    if (schema().marks.name)
      rows.names.push_back(nameHash(record->name));
    for (size_t field = 0; field < fieldPieces.size() && record->fault.empty(); ++field)
      rows.fields[field].cells<PipecString>()[rows.count] =
          cellOf(*record, fieldPieces[field], rows);
    if (!record->fault.empty())
      rows.failures.emplace_back(rows.count, files->failure(handle, record->fault));
    return true;
  }

  PipecString cellOf(Record &record, size_t index, Rows &rows) const {
    if (index == Format::kName) {
      auto *copy = reinterpret_cast<char *>(rows.arena.allocate(std::ssize(record.name), 1));
      return {copy, static_cast<int64_t>(record.name.copy(copy, record.name.size()))};
    }
    const Piece &piece = record.pieces[index];
    PipecString cell{piece.data, piece.size};
    if (auto fault = format.wraps ? format.unwrap(cell, piece.offset) : std::nullopt)
      record.fault = std::move(*fault);
    return cell;
  }

  Record *nextRecord(Rows &rows) {
    for (; file < files->size(); ++file) {
      if (!cursor)
        openFile();
      if (Record *record = cursor->next())
        return record;
      keepBlocks(rows);
      cursor.reset();
    }
    return nullptr;
  }

  void openFile() {
    Charge opening(Work::Open);
    context.scheduler.throwIfCancelled();
    cursor.emplace(format, files->open(file, [this](StreamOptions options) {
      return upcoming.open(file, options);
    }));
    ++context.counters.filesRead;
    if (format.parses && cursor->framer())
      files->parsers[file] = cursor->framer()->parser;
    if (start.size() == 2)
      cursor->seek(start[0], start[1]);
    start.clear();
    bytesPassed = cursor->input().bytesPassed();
  }

  void keepBlocks(Rows &rows) {
    if (cursor)
      for (std::shared_ptr<const void> &owner : cursor->input().takeOwners())
        rows.payloads->borrow(std::move(owner));
  }

  const std::shared_ptr<RecordFiles> files;
  const Format &format;
  const std::vector<size_t> fieldPieces;
  const bool skipsDamage;
  UpcomingFiles upcoming;
  int64_t nextRows = 1;
  size_t file = 0;
  /// What a hint says of `file`, until that is opened.
  std::vector<int64_t> start;
  std::optional<RecordCursor> cursor;
  /// By the cursor, up to its last record.
  int64_t bytesPassed = 0;
};

} // namespace

StagePtr streamRecords(Scope &scope, std::shared_ptr<RecordFiles> files, Demand demand) {
  return std::make_unique<StreamedRecords>(scope, std::move(files), demand);
}

} // namespace pipec::runtime
