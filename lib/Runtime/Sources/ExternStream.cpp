// An `extern source` that can only be read in order.

#include "Core/Rows.h"
#include "Sources/ExternReader.h"

#include <numeric>

namespace pipec::runtime {
namespace {

/// An element's handle is its position.
class ExternStream final : public StreamingSource {
public:
  ExternStream(Scope &scope, const StagePlan &plan, Marks wanted)
      : StreamingSource(scope, plan), source(scope, plan), tuner(context.shared<GrainTuner>(plan)) {
    outputTraits = {.blocks = true};
    setFields({source.results.columns.begin(), source.results.columns.begin() + plan.fields.size()},
              wanted);
  }

  /// To ask for more rows than exist would hold those back that do.
  int64_t grain() const override { return std::max<int64_t>(1, pendingRows()); }

  void prepare(const Pass &pass) override {
    if (!upcoming)
      upcoming = std::make_unique<ExternReader>(source, tuner);
  }

  std::string describe(int64_t handle) const override { return describer()(handle); }
  Describer describer() const override { return source.describer(); }

private:
  void restart(std::span<const int64_t> hint) override {
    pending = nullptr;
    reader = nullptr;
    prepare(pass());
    reader = std::move(upcoming);
  }

  ChunkPtr produceSome() override {
    refill();
    return produce(pendingRows() + pending->isLast);
  }

  ChunkPtr produce(int64_t count) override {
    std::vector<RowTransfer> transfers;
    int64_t rows = 0;
    while (rows < count) {
      refill();
      int64_t run = std::min(count - rows, pendingRows());
      if (run == 0)
        break;
      transfers.push_back({pending, firstPending, rows, run});
      firstPending += run;
      rows += run;
    }
    ChunkPtr results;
    if (transfers.size() == 1 && transfers[0].from->rows == rows) {
      results = transfers[0].from;
    } else {
      results = Chunk::allocate(*context.pool, source.results, rows);
      transferRows(context, source.results, std::move(transfers), results);
    }
    Column handles = allocateHandles(rows);
    std::iota(handles.cells<int64_t>(), handles.cells<int64_t>() + rows, position());
    ChunkPtr output = makeChunk(
        {pass(), position(), count}, rows,
        {results->columns.begin(), results->columns.begin() + schema().fieldCount}, handles);
    if (output->isLast)
      output->breakage = pending->breakage;
    else if (pendingRows() == 0 && pending && !pending->isLast)
      pending = nullptr;
    return output;
  }

  int64_t pendingRows() const { return pending ? pending->rows - firstPending : 0; }

  void refill() {
    if (pendingRows() > 0 || (pending && pending->isLast))
      return;
    pending = reader->take();
    firstPending = 0;
  }

  const BoundSource source;
  GrainTuner &tuner;
  std::unique_ptr<ExternReader> reader, upcoming;
  /// Taken from the reader, and given up to `firstPending`.
  ChunkPtr pending;
  int64_t firstPending = 0;
};

} // namespace

StagePtr openExternStream(Scope &scope, const StagePlan &plan, Marks wanted) {
  return std::make_unique<ExternStream>(scope, plan, wanted);
}

} // namespace pipec::runtime
