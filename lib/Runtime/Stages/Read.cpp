// Replaces a column of references by the bytes that they refer to.

#include "Sources/ReadAhead.h"
#include "Stages/Stages.h"

namespace pipec::runtime {
namespace {

/// A remote read only waits, so the loader keeps many going and has no width to tune.
struct RemoteReads {
  static constexpr int kWidth = 128;
  Strand strand{{kWidth, kWidth, kWidth}};
};

/// So many chunks of remote files are read at once while there is no telling their size.
constexpr int64_t kBlindChunks = 16;

const ReadsAhead *remoteSide(const Source &source) {
  const auto *reader = dynamic_cast<const ReadsAhead *>(&source);
  return reader && reader->isRemote() ? reader : nullptr;
}

class Read final : public Transform {
public:
  Read(Context &context, const Schema &input, size_t field)
      : context(context), source(*input.columns[field].source), remote(remoteSide(source)),
        field(field) {
    outputSchema = input;
    outputSchema.columns[field] = ColumnSpec::of({ScalarType::String});
  }

  ChunkPtr apply(const ChunkPtr &input, const Pass &pass) override {
    ChunkPtr output = Chunk::like(*input);
    output->columns = input->columns;
    output->columns[field] = Column::allocate(*context.pool, schema().columns[field], input->rows);
    if (remote)
      submitRemote(input, output);
    else
      context.scheduler.submit(
          Lane::Read, {&input, 1}, output, [this, input, &chunk = *output] { read(*input, chunk); },
          rowBytes * input->rows);
    return output;
  }

  int64_t grain() const override {
    return rowBytes == 0 ? 1 : std::min(source.readGrain(), context.rowsPerChunk(rowBytes));
  }

  Traits adjust(Traits traits) const override {
    traits.defers = true;
    return traits;
  }

private:
  ReadAhead rangesOf(const Chunk &input) const {
    ReadAhead ranges(context);
    const int64_t *handles = input.columns[field].cells<int64_t>();
    input.forEachSoundRun([&](int64_t begin, int64_t end) {
      remote->announce({handles + begin, handles + end}, ranges);
    });
    return ranges;
  }

  void submitRemote(const ChunkPtr &input, const ChunkPtr &output) {
    int64_t guess =
        rowBytes > 0 ? rowBytes * input->rows : context.pool->budget() / (4 * kBlindChunks);
    int64_t bytes = input->isReady() ? rangesOf(*input).bytes().value_or(guess) : guess;
    auto work = [this, input, &chunk = *output](int64_t, int64_t end) {
      ReadAhead ranges = rangesOf(*input);
      ranges.start();
      read(*input, chunk);
      return end;
    };
    // The bytes are there twice: as they arrive, and in the chunk.
    context.scheduler.submit(context.shared<RemoteReads>(context.plan.stages.back()).strand,
                             {&input, 1}, output, 1, work, saturatingProduct(2, bytes));
  }

  void read(const Chunk &input, Chunk &output) {
    const Column &column = output.columns[field];
    Arena arena(*context.pool, 0, 0);
    output.inheritFailures(input, 0, 0, input.rows);
    input.forEachSoundRun([&](int64_t begin, int64_t end) {
      source.read(input.columns[field].cells<int64_t>(), begin, end,
                  {output, column.cells<PipecString>(), arena});
    });
    int64_t previous = rowBytes;
    rowBytes = std::max({arena.allocated() / input.rows, previous - previous / 16, int64_t{1}});
    column.payloads->adopt(arena);
  }

  Context &context;
  const Source &source;
  /// Null if all files are local.
  const ReadsAhead *const remote;
  const size_t field;
  /// Follows the largest of the recent rows. Zero before the first.
  std::atomic<int64_t> rowBytes = 0;
};

} // namespace

std::unique_ptr<Transform> makeRead(Context &context, const Schema &input, size_t field) {
  return std::make_unique<Read>(context, input, field);
}

} // namespace pipec::runtime
