// Replaces a column of references by the bytes that they refer to.

#include "Stages/Stages.h"

namespace pipec::runtime {
namespace {

class Read final : public Transform {
public:
  Read(Context &context, const Schema &input, size_t field)
      : context(context), source(*input.columns[field].source), field(field) {
    outputSchema = input;
    outputSchema.columns[field] = ColumnSpec::of({ScalarType::String});
  }

  ChunkPtr apply(const ChunkPtr &input, const Pass &pass) override {
    ChunkPtr output = Chunk::like(*input);
    output->columns = input->columns;
    output->columns[field] = Column::allocate(*context.pool, schema().columns[field], input->rows);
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
  const size_t field;
  /// Follows the largest of the recent rows. Zero before the first.
  std::atomic<int64_t> rowBytes = 0;
};

} // namespace

std::unique_ptr<Transform> makeRead(Context &context, const Schema &input, size_t field) {
  return std::make_unique<Read>(context, input, field);
}

} // namespace pipec::runtime
