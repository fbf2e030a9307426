// Replaces columns of references by the bytes that they refer to.

#include "Stages/Read.h"

#include "Core/Metering/Charge.h"
#include "Sources/ReadAhead.h"

#include <utility>

namespace pipec::runtime {
namespace {

/// A remote read only waits, so the loader keeps many going and has no width to tune.
struct RemoteReads {
  static constexpr int kWidth = 256;
  Strand strand{{kWidth, kWidth, kWidth}};
};

/// So many chunks of remote files are read at once while there is no telling their size.
constexpr int64_t kBlindChunks = 16;

struct Reference {
  Reference(const Schema &schema, size_t field)
      : field(field), source(schema.columns[field].source),
        remote(dynamic_cast<const ReadsAhead *>(source)) {
    if (remote && !remote->isRemote())
      remote = nullptr;
  }

  size_t field;
  const Source *source;
  /// Null if all files are local.
  const ReadsAhead *remote;
};

class Read final : public Transform {
public:
  /// The references are all remote, or all local.
  Read(Context &context, const Schema &input, std::vector<Reference> given)
      : context(context), references(std::move(given)) {
    outputSchema = input;
    for (const Reference &reference : references)
      outputSchema.columns[reference.field] = ColumnSpec::of({ScalarType::String});
  }

  ChunkPtr apply(const ChunkPtr &input, const Pass &pass) override {
    ChunkPtr output = Chunk::like(*input);
    output->columns = input->columns;
    for (const Reference &reference : references)
      output->columns[reference.field] =
          Column::allocate(*context.pool, schema().columns[reference.field], input->rows);
    ChunkLimit::Guess guess = context.guess(pass, input->rows);
    if (references[0].remote)
      submitRemote(input, output, guess);
    else
      context.scheduler.submit(
          Lane::Read, {&input, 1}, output,
          [this, input, guess, &chunk = *output] { read(*input, chunk, guess); },
          rowBytes * input->rows);
    return output;
  }

  int64_t grain() const override {
    int64_t rows = rowBytes == 0 ? 1 : context.rowsPerChunk(rowBytes);
    for (const Reference &reference : references)
      rows = std::min(rows, reference.source->readGrain());
    return rows;
  }

  Traits adjust(Traits traits) const override {
    traits.defers = true;
    return traits;
  }

private:
  ReadAhead rangesOf(const Chunk &input) const {
    ReadAhead ranges(context);
    for (const Reference &reference : references) {
      const int64_t *handles = input.columns[reference.field].cells<int64_t>();
      input.forEachSoundRun([&](int64_t begin, int64_t end) {
        reference.remote->announce({handles + begin, handles + end}, ranges);
      });
    }
    return ranges;
  }

  void submitRemote(const ChunkPtr &input, const ChunkPtr &output, ChunkLimit::Guess guess) {
    int64_t likely =
        rowBytes > 0 ? rowBytes * input->rows : context.pool->budget() / (4 * kBlindChunks);
    int64_t bytes = input->isReady() ? rangesOf(*input).bytes().value_or(likely) : likely;
    auto work = [this, input, guess, &chunk = *output](int64_t, int64_t end) {
      Pause pause(Pause::For::Input);
      ReadAhead ranges = rangesOf(*input);
      ranges.start();
      read(*input, chunk, guess);
      return end;
    };
    // The bytes are there twice: as they arrive, and in the chunk.
    context.scheduler.submit(context.shared<RemoteReads>(context.plan.stages.back()).strand,
                             {&input, 1}, output, 1, work, saturatingProduct(2, bytes));
  }

  void read(const Chunk &input, Chunk &output, ChunkLimit::Guess guess) {
    output.inheritFailures(input, 0, 0, input.rows);
    int64_t bytes = 0;
    for (const Reference &reference : references) {
      const Column &column = output.columns[reference.field];
      Arena arena(*context.pool, 0, 0, guess);
      input.forEachSoundRun([&](int64_t begin, int64_t end) {
        reference.source->read(input.columns[reference.field].cells<int64_t>(), begin, end,
                               {output, column.cells<PipecString>(), arena});
      });
      bytes += arena.allocated();
      column.payloads->adopt(arena);
    }
    int64_t previous = rowBytes;
    rowBytes = std::max({bytes / input.rows, previous - previous / 16, int64_t{1}});
  }

  Context &context;
  const std::vector<Reference> references;
  /// Follows the largest of the recent rows. Zero before the first.
  std::atomic<int64_t> rowBytes = 0;
};

} // namespace

std::unique_ptr<Transform> makeRead(Context &context, const Schema &input, size_t field) {
  return std::make_unique<Read>(context, input, std::vector{Reference(input, field)});
}

std::vector<size_t> withRemoteSiblings(const Schema &schema, std::vector<size_t> fields) {
  for (size_t field = 0; field < schema.fieldCount; ++field) {
    const Source *source = schema.columns[field].source;
    auto isSibling = [&](size_t other) {
      return other < schema.fieldCount && schema.columns[other].source == source;
    };
    if (source && std::ranges::count(fields, field) == 0 &&
        std::ranges::any_of(fields, isSibling) && Reference(schema, field).remote)
      fields.push_back(field);
  }
  return fields;
}

void appendReads(Context &context, Chain &chain, const std::vector<size_t> &fields) {
  std::vector<Reference> remote;
  auto flush = [&] {
    if (!remote.empty())
      chain.append(std::make_unique<Read>(context, chain.schema(), std::exchange(remote, {})));
  };
  for (size_t field : fields) {
    if (field >= chain.schema().fieldCount || !chain.schema().columns[field].source ||
        std::ranges::count(remote, field, &Reference::field) > 0)
      continue;
    if (Reference reference(chain.schema(), field); reference.remote) {
      remote.push_back(reference);
    } else {
      flush();
      chain.append(makeRead(context, chain.schema(), field));
    }
  }
  flush();
}

} // namespace pipec::runtime
