// Gives any record of indexed files, as references that are read when they are needed.

#include "Core/Activity.h"
#include "Core/Messages.h"
#include "Formats/Indexing.h"
#include "Sources/OpenFiles.h"
#include "Sources/ReadAhead.h"
#include "Sources/Sources.h"

#include <utility>

namespace pipec::runtime {
namespace {

/// Neighbouring records are read at once, with what lies between them, within these bounds.
constexpr int64_t kWidestGap = 4 << 10;
constexpr int64_t kLongestRead = 1 << 20;
/// Scattered records take a system call each.
constexpr int64_t kMostReadRows = 4096;

/// A reference is a record's position times the number of slots, plus the slot: one for each piece,
/// and a last one for the name.
class AddressedRecords final : public SourceStage, public ReadsAhead {
public:
  AddressedRecords(Scope &scope, std::shared_ptr<const RecordFiles> given,
                   std::vector<IndexedFile> indexes, Marks wanted)
      : SourceStage(scope), files(std::move(given)), format(*files->format),
        fieldPieces(files->fieldPieces()), slots(static_cast<int64_t>(format.pieces) + 1),
        indexed(std::move(indexes)), openFiles(context, *files) {
    int64_t bytes = 0;
    for (size_t file = 0; file < indexed.size(); ++file) {
      starts.push_back(starts.back() + indexed[file].index->size());
      bytes += indexed[file].bytes;
      openFiles.expect(file, indexed[file].version);
    }
    recordBytes = bytes / std::max<int64_t>(starts.back(), 1);
    setFields({fieldPieces.size(), ColumnSpec::pointingTo(*this)}, wanted, format.hasNames);
    outputTraits = {.length = starts.back(), .isAddressable = true};
  }

  ChunkPtr pull(const Request &request) override {
    openFiles.beginEpoch(request.pass.epoch);
    int64_t rows = request.rowsWithin(starts.back());
    std::vector<Column> fields;
    for (size_t piece : fieldPieces) {
      fields.push_back(allocateHandles(rows));
      int64_t slot = piece == Format::kName ? slots - 1 : static_cast<int64_t>(piece);
      for (int64_t row = 0; row < rows; ++row)
        fields.back().cells<int64_t>()[row] = request.position(row) * slots + slot;
    }

    Column handles = allocateHandles(rows);
    std::vector<uint64_t> names;
    std::vector<std::pair<int64_t, Failure>> failures;
    Found found;
    for (int64_t row = 0; row < rows; ++row) {
      find(request.position(row), found);
      handles.cells<int64_t>()[row] = found.handle();
      if (schema().marks.name)
        names.push_back(nameHash(found.entry.name));
      if (!found.entry.fault.empty())
        failures.emplace_back(row, files->failure(found.handle(), found.entry.fault));
    }
    ChunkPtr chunk = makeChunk(request, rows, std::move(fields), handles);
    setNames(schema(), *chunk, names);
    for (const auto &[row, failure] : failures)
      chunk->fail(row, failure);
    return chunk;
  }

  void read(const int64_t *references, int64_t begin, int64_t end,
            const ReadTarget &target) const override {
    Activity activity(context, &files->plan);
    if (references[begin] % slots == slots - 1)
      return readNames(references, begin, end, target);
    std::vector<Extent> extents = findExtents({references + begin, references + end});
    std::vector<Span> spans = joinExtents(extents);
    // One allocation serves them all, unless the records are far larger than was foreseen.
    int64_t total = FrameInput::kPadding;
    for (const Span &span : spans)
      total += padded(span.bytes);
    std::byte *room =
        total <= context.pool->budget() / 8 ? target.arena.allocate(total, kAlignment) : nullptr;

    OpenFiles::Reader reader(openFiles, files->plan, target.chunk, begin, end);
    for (int64_t row = begin; Span &span : spans) {
      try {
        std::byte *data =
            room ? room : target.arena.allocate(span.bytes + FrameInput::kPadding, kAlignment);
        room += room ? padded(span.bytes) : 0;
        readSpan(span, reinterpret_cast<char *>(data), reader);
      } catch (const Error &error) {
        reader.fail(row, row + std::ssize(span.extents), error);
      }
      row += std::ssize(span.extents);
    }
    // This comes first, so that a change is not taken for damage, and skipped.
    if (!reader.confirm())
      return;
    for (const Span &span : spans) {
      if (span.data)
        splitSpan(span, begin, target);
      begin += std::ssize(span.extents);
    }
  }

  int64_t referenceCount() const override { return saturatingProduct(starts.back(), slots); }

  int64_t readGrain() const override {
    return std::min(kMostReadRows, context.rowsPerChunk(4 * recordBytes));
  }

  bool isRemote() const override { return files->hasRemote(); }

  void announce(std::span<const int64_t> references, ReadAhead &ranges) const override {
    if (references.empty() || references[0] % slots == slots - 1)
      return;
    std::vector<Extent> extents = findExtents(references);
    for (const Span &span : joinExtents(extents))
      if (span.bytes > 0)
        ranges.add(files->paths()[span.file()], span.offset(), span.bytes);
  }

  std::string describe(int64_t handle) const override { return files->describe(handle); }
  Describer describer() const override { return files->describer(); }

private:
  static constexpr int64_t kAlignment = 8;

  struct Found {
    int64_t handle() const { return makeHandle(file, entry.number); }

    size_t file = 0;
    OffsetIndex::Entry entry;
  };

  struct Extent {
    int64_t position, handle, offset, size;
  };

  /// What one call reads.
  struct Span {
    size_t file() const { return fileOf(extents[0].handle); }
    int64_t offset() const { return extents[0].offset; }

    std::span<const Extent> extents;
    int64_t bytes;
    const char *data = nullptr; ///< Once it has been read.
  };

  static int64_t padded(int64_t bytes) { return (bytes + kAlignment - 1) & -kAlignment; }

  void find(int64_t position, Found &found) const {
    if (position < starts[found.file] || position >= starts[found.file + 1])
      found.file = std::ranges::upper_bound(starts, position) - starts.begin() - 1;
    indexed[found.file].index->find(position - starts[found.file], found.entry);
  }

  std::vector<Extent> findExtents(std::span<const int64_t> references) const {
    std::vector<Extent> extents;
    extents.reserve(references.size());
    Found found;
    for (int64_t reference : references) {
      find(reference / slots, found);
      Piece piece = found.entry.fault.empty() ? found.entry.pieces[reference % slots] : Piece();
      extents.push_back({reference / slots, found.handle(), piece.offset, piece.size});
    }
    return extents;
  }

  static std::vector<Span> joinExtents(std::span<const Extent> extents) {
    std::vector<Span> spans;
    for (const Extent &extent : extents) {
      if (Span *last = spans.empty() ? nullptr : &spans.back()) {
        int64_t gap = extent.offset - last->offset() - last->bytes;
        if (extent.position == last->extents.back().position + 1 &&
            fileOf(extent.handle) == last->file() && gap >= 0 && gap <= kWidestGap &&
            last->bytes + extent.size <= kLongestRead) {
          *last = {{last->extents.data(), &extent + 1}, last->bytes + gap + extent.size};
          continue;
        }
      }
      spans.push_back({{&extent, 1}, extent.size});
    }
    return spans;
  }

  void readSpan(Span &span, char *data, OpenFiles::Reader &reader) const {
    if (reader.read(span.file(), span.offset(), data, span.bytes) < span.bytes)
      throw dataError("{} is gone: the file has shrunk", describe(span.extents.back().handle));
    span.data = data;
  }

  void splitSpan(const Span &span, int64_t row, const ReadTarget &target) const {
    for (const Extent &extent : span.extents) {
      PipecString &cell = target.cells[row];
      cell = {span.data + (extent.offset - span.offset()), extent.size};
      if (auto fault = format.wraps ? format.unwrap(cell, extent.offset) : std::nullopt)
        target.chunk.fail(row, files->failure(extent.handle, *fault));
      ++row;
    }
  }

  void readNames(const int64_t *references, int64_t begin, int64_t end,
                 const ReadTarget &target) const {
    Found found;
    int64_t bytes = 0;
    for (int64_t row = begin; row < end; ++row) {
      find(references[row] / slots, found);
      std::string_view name = found.entry.name;
      target.cells[row] = {name.data(), static_cast<int64_t>(name.size())};
      bytes += target.cells[row].size;
    }
    // A row may outlive the index.
    auto *copy = reinterpret_cast<char *>(target.arena.allocate(bytes, 1));
    for (PipecString &cell : std::span(target.cells + begin, target.cells + end)) {
      const char *name = std::exchange(cell.data, copy);
      copy = std::copy_n(name, cell.size, copy);
    }
  }

  const std::shared_ptr<const RecordFiles> files;
  const Format &format;
  const std::vector<size_t> fieldPieces;
  const int64_t slots;
  const std::vector<IndexedFile> indexed;
  /// The position of each file's first record, and then the length.
  std::vector<int64_t> starts = {0};
  int64_t recordBytes = 0;
  mutable OpenFiles openFiles;
};

} // namespace

StagePtr addressRecords(Scope &scope, const std::shared_ptr<RecordFiles> &files, Demand demand) {
  std::vector<IndexedFile> indexed = indexFiles(scope, *files, demand);
  if (indexed.empty())
    return nullptr;
  return std::make_unique<AddressedRecords>(scope, files, std::move(indexed), demand.marks);
}

} // namespace pipec::runtime
