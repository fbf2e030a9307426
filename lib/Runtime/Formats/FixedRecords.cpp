// The source `fixed_records`: addressed where the files are plain and whole, else streamed.

#include "Core/Activity.h"
#include "Core/Messages.h"
#include "Formats/ByteSource.h"
#include "Formats/Reader.h"
#include "Sources/OpenFiles.h"
#include "Sources/ReadAhead.h"
#include "Sources/Sources.h"

#include <cstring>

namespace pipec::runtime {
namespace {

struct FixedFiles : FileSet {
  int64_t size = 0;
  int64_t header = 0;
  int64_t stride = 0;
  bool dropRemainder = false;

  int64_t offsetOf(int64_t record) const { return header + record * stride; }

  /// The records in a file of this size, unless it is cut short.
  std::optional<int64_t> countRecords(int64_t bytes) const {
    if (bytes < header)
      return std::nullopt;
    bytes -= header;
    int64_t count = bytes < size ? 0 : (bytes - size) / stride + 1;
    int64_t rest = count == 0 ? bytes : bytes - (count - 1) * stride - std::max(size, stride);
    return rest <= 0 || dropRemainder ? std::optional(count) : std::nullopt;
  }
};

/// A reference is a record's position.
class AddressedRecords final : public SourceStage, public ReadsAhead {
public:
  /// `starts` has the position of each file's first record, and then the length.
  AddressedRecords(Scope &scope, const StagePlan &plan, Marks wanted, FixedFiles files,
                   std::vector<int64_t> starts, std::vector<std::string> versions)
      : SourceStage(scope), plan(plan), files(std::move(files)), starts(std::move(starts)),
        openFiles(context, this->files) {
    for (size_t file = 0; file < versions.size(); ++file)
      openFiles.expect(file, std::move(versions[file]));
    setFields({plan.fields.size(), ColumnSpec::pointingTo(*this)}, wanted);
    outputTraits = {.length = this->starts.back(), .isAddressable = true};
  }

  ChunkPtr pull(const Request &request) override {
    openFiles.beginEpoch(request.pass.epoch);
    int64_t rows = request.rowsWithin(starts.back());
    Column handles = allocateHandles(rows);
    for (int64_t row = 0; row < rows; ++row)
      handles.cells<int64_t>()[row] = handleOf(request.position(row));
    return makeChunk(request, rows, {schema().fieldCount, positionsOf(request, rows)}, handles);
  }

  void read(const int64_t *positions, int64_t begin, int64_t end,
            const ReadTarget &target) const override {
    Activity activity(context, &plan);
    auto *data = reinterpret_cast<char *>(target.arena.allocate((end - begin) * files.size, 1));
    for (int64_t row = begin; row < end; ++row)
      target.cells[row] = {data + (row - begin) * files.size, files.size};
    OpenFiles::Reader reader(openFiles, plan, target.chunk, begin, end);
    for (int64_t row = begin, run = 1; row < end; row += run, run = 1) {
      int64_t handle = handleOf(positions[row]);
      int64_t leftInFile = starts[fileOf(handle) + 1] - positions[row];
      while (files.stride == files.size && run < std::min(end - row, leftInFile) &&
             positions[row + run] == positions[row] + run)
        ++run;
      int64_t whole = 0;
      try {
        whole = reader.read(fileOf(handle), files.offsetOf(recordOf(handle)),
                            data + (row - begin) * files.size, run * files.size) /
                files.size;
        if (whole < run)
          throw dataError("{} is gone: the file has shrunk", describe(handle + whole));
      } catch (const Error &error) {
        reader.fail(row + whole, row + run, error);
      }
    }
    reader.confirm();
  }

  std::string describe(int64_t handle) const override { return files.describe(handle); }
  Describer describer() const override { return files.describer(); }
  int64_t referenceCount() const override { return starts.back(); }
  int64_t readGrain() const override { return context.rowsPerChunk(files.size); }

  bool isRemote() const override { return files.hasRemote(); }
  void announce(std::span<const int64_t> positions, ReadAhead &ranges) const override {
    for (int64_t position : positions) {
      int64_t handle = handleOf(position);
      ranges.add(files.paths()[fileOf(handle)], files.offsetOf(recordOf(handle)), files.size);
    }
  }

private:
  int64_t handleOf(int64_t position) const {
    size_t file = std::ranges::upper_bound(starts, position) - starts.begin() - 1;
    return makeHandle(file, position - starts[file]);
  }

  const StagePlan &plan;
  const FixedFiles files;
  const std::vector<int64_t> starts;
  mutable OpenFiles openFiles;
};

class StreamedRecords final : public StreamingSource {
public:
  StreamedRecords(Scope &scope, const StagePlan &plan, Marks wanted, FixedFiles files)
      : StreamingSource(scope, plan), files(std::move(files)),
        upcoming(scope, this->files.paths()) {
    setFields({plan.fields.size(), ColumnSpec::of({ScalarType::String})}, wanted);
    outputTraits = {.blocks = true};
  }

  std::string describe(int64_t handle) const override { return files.describe(handle); }
  Describer describer() const override { return files.describer(); }
  int64_t grain() const override { return context.rowsPerChunk(files.size + schema().rowBytes()); }

private:
  /// A hint is the number of the file that starts there.
  void restart(std::span<const int64_t> hint) override {
    stream.reset();
    file = hint.empty() ? 0 : hint[0];
  }

  bool canRestart(std::span<const int64_t> hint) const override { return areCounts(hint, 1); }

  ChunkPtr produce(int64_t count) override {
    Request request{pass(), position(), count};
    Column strings =
        Column::allocate(*context.pool, ColumnSpec::of({ScalarType::String}), request.count);
    Column handles = allocateHandles(request.count);
    Arena arena = context.makeArena(saturatingProduct(request.count, files.size));
    int64_t rows = 0;
    Failure breakage;
    try {
      for (; rows < request.count; ++rows) {
        auto *data = reinterpret_cast<char *>(arena.allocate(files.size, 1));
        if (!readNext(data))
          break;
        if (record == 0)
          note(position() + rows, std::array{static_cast<int64_t>(file)});
        strings.cells<PipecString>()[rows] = {data, files.size};
        handles.cells<int64_t>()[rows] = makeHandle(file, record++);
      }
    } catch (const Error &error) {
      breakage = makeFailure(located(error, plan.location));
    }
    strings.payloads->adopt(arena);
    ChunkPtr chunk = makeChunk(request, rows, {schema().fieldCount, strings}, handles);
    chunk->breakage = breakage;
    return chunk;
  }

  bool readNext(char *data) {
    for (; file < files.paths().size(); ++file, stream.reset()) {
      if (!stream)
        openFile();
      if (readRecord(data))
        return true;
    }
    return false;
  }

  void openFile() {
    stream = upcoming.open(file);
    files.requireSame(file, stream->file());
    ++context.counters.filesRead;
    record = 0;
    overlap.clear();
    if (stream->read(nullptr, files.header) < files.header)
      throw dataError("'{}' ends at offset {}, inside its header of {} bytes", files.name(file),
                      stream->position(), files.header);
  }

  bool readRecord(char *data) {
    if (record > 0 && files.stride > files.size)
      stream->read(nullptr, files.stride - files.size);
    int64_t known = std::ssize(overlap);
    std::ranges::copy(overlap, data);
    int64_t got = stream->read(data + known, files.size - known);
    if (known + got == files.size) {
      overlap.assign(data + std::min(files.stride, files.size), data + files.size);
      return true;
    }
    if (got == 0 || files.dropRemainder)
      return false;
    throw dataError("{} is partial: at offset {}{} only {} of its {} bytes are left; check `size` "
                    "and `header`, or set `drop_remainder = true`",
                    describe(makeHandle(file, record)), files.offsetOf(record),
                    stream->isCompressed() ? " of the inflated data" : "", known + got, files.size);
  }

  const FixedFiles files;
  UpcomingFiles upcoming;
  std::unique_ptr<InputStream> stream;
  size_t file = 0;
  int64_t record = 0;
  /// What the next record shares with the last, where the stride is less than the size.
  std::string overlap;
};

} // namespace

StagePtr openFixedRecords(Scope &scope, const StagePlan &plan, Marks wanted) {
  Context &context = scope.context;
  Arguments arguments(scope.values, plan);
  int64_t size = arguments.integer("size", 1);
  int64_t header = arguments.integer("header", 0);
  int64_t stride = arguments.integer("stride", 1);
  if (size > context.pool->budget())
    throw context.pool->overBudget("one record", size);
  FixedFiles files{{scope, plan, "record"}, size, header, stride, plan.dropRemainder};

  std::vector<int64_t> starts = {0};
  std::vector<std::string> versions;
  bool mustStream = false;
  for (const std::string &path : files.paths()) {
    File file(context, path);
    bool isPlain = detectCompression(file, {}) == Compression::None && file.isSeekable();
    // A file that is cut short is streamed too, so that it fails where its gzip would.
    std::optional<int64_t> count = isPlain ? files.countRecords(file.size()) : std::nullopt;
    if (count > kMostRecordsInFile)
      throw dataError("'{}' has {} records, and one file may have at most {}; split it",
                      file.path(), *count, kMostRecordsInFile);
    mustStream |= !count;
    starts.push_back(starts.back() + count.value_or(0));
    versions.push_back(file.version());
  }
  if (mustStream)
    return std::make_unique<StreamedRecords>(scope, plan, wanted, std::move(files));
  return std::make_unique<AddressedRecords>(scope, plan, wanted, std::move(files),
                                            std::move(starts), std::move(versions));
}

} // namespace pipec::runtime
