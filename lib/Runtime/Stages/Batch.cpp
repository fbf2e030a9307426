// The operator `batch`, whose kernel writes each row straight into its slot.

#include "Core/KernelLauncher.h"
#include "Core/Rows.h"
#include "Stages/BatchSlots.h"
#include "Stages/KnownEnd.h"
#include "Stages/LastPosition.h"
#include "Stages/Stages.h"

namespace pipec::runtime {
namespace {

KernelPlan copyingKernel(const Schema &input) {
  KernelPlan kernel;
  for (const ColumnSpec &field : input.fields()) {
    kernel.reads.push_back(kernel.results.size());
    kernel.results.push_back(field.type);
    if (field.type.hasPayload())
      kernel.cost = Cost::Tensor;
  }
  return kernel;
}

class BatchStage final : public Stage {
public:
  BatchStage(Scope &scope, const StagePlan &plan, StagePtr rows, Marks wanted)
      : context(scope.context), plan(plan), input(std::move(rows)),
        size(Arguments(scope.values, plan).integer("size", 1)),
        launcher(scope, plan, plan.kernel.value_or(copyingKernel(input->schema())),
                 input->schema()),
        rowBytes(std::max<int64_t>(1, Results::rowBytes(launcher.resultTypes()))),
        numbers(context.shared<BatchTarget>(plan).numbers) {
    std::vector<ColumnSpec> fields;
    for (Type type : launcher.resultTypes()) {
      type.isTensor = true;
      type.shape.insert(type.shape.begin(), kDynamic);
      fields.push_back(ColumnSpec::of(type));
    }
    outputSchema = {std::move(fields), input->schema().marks & wanted, {}};
    outputTraits = launcher.adjust({.isAddressable = input->traits().isAddressable,
                                    .blocks = input->traits().blocks,
                                    .isEndless = input->traits().isEndless});
    if (std::optional<int64_t> length = input->traits().length) {
      outputTraits.length = plan.dropRemainder ? *length / size : ceilDivide(*length, size);
      usedRows = plan.dropRemainder ? *length / size * size : *length;
    }
  }

  ChunkPtr pull(const Request &request) override {
    if (request.picks)
      return pullPicks(request);
    if (ChunkPtr end = knownEnd.answer(request))
      return end;
    int64_t first = saturatingProduct(request.start, size);
    if (first >= usedRows)
      return Chunk::end();
    ChunkPtr output = assemble({request.pass, first, usedRows - first}, request.count);
    if (hasEnded)
      knownEnd.note(request, *output);
    return output;
  }

  void collect(const Pass &pass, int64_t batch, Hints &hints) const override {
    input->collect(pass, saturatingProduct(batch, size), hints);
  }

  int64_t grain() const override {
    return std::clamp<int64_t>(rowGrain() / size, 1, context.rowsPerChunk(schema().rowBytes()));
  }

private:
  struct Assembly {
    std::shared_ptr<BatchSlots> slots;
    /// Ready when all the rows are written. Its one row fails if a job could not run.
    ChunkPtr jobs = std::make_shared<Chunk>();
    int64_t rows = 0;
    GroupMarks group{Grouping::Batch};
    std::vector<RowMarks> marks; ///< Of the batches that are full.
    int64_t skipsAtEnd = 0;
    Failure breakage;
  };

  int64_t rowGrain() const { return std::min(input->grain(), launcher.grain()); }

  /// A partial batch can only be the last of a chunk, so the picks are cut after one.
  ChunkPtr pullPicks(const Request &request) {
    std::vector<ChunkPtr> parts;
    for (int64_t batch = 0; batch < request.count && (parts.empty() || !parts.back()->isLast);) {
      std::vector<int64_t> rows;
      int64_t first = batch;
      while (batch < request.count && std::ssize(rows) == (batch - first) * size) {
        int64_t start = saturatingProduct(request.picks[batch++], size);
        if (traits().isEndless && start > INT64_MAX - size)
          throw pastLastPosition(plan);
        int64_t count = std::min(size, usedRows - start);
        if (count > context.pool->budget() / rowBytes)
          return Chunk::end(batchTooLarge(*context.pool, plan, count, rowBytes));
        for (int64_t row = start; row < start + count; ++row)
          rows.push_back(row);
      }
      parts.push_back(assemble({request.pass, 0, std::ssize(rows), rows.data()}, batch - first));
    }
    return joinChunks(context, schema(), parts);
  }

  /// Makes up to `batches` batches from the first of `rows`.
  ChunkPtr assemble(const Request &rows, int64_t batches) {
    hasEnded = false;
    // Even a last, partial batch takes the usual room, so that its buffer is the usual size.
    int64_t wanted = std::min(saturatingProduct(batches, size), std::max(usedRows, rows.count));
    int64_t room = std::min(wanted, context.pool->budget() / rowBytes);
    if (room < wanted && (traits().length || traits().isAddressable))
      return Chunk::end(batchTooLarge(*context.pool, plan, std::min(size, wanted), rowBytes));
    context.scheduler.makeRoom(room * rowBytes);
    Assembly assembly{std::make_shared<BatchSlots>(*context.pool, plan, input->schema(),
                                                   launcher.resultTypes(), room, size, numbers)};
    assembly.jobs->rows = 1;
    launchRows(rows, std::min(room, rows.count), assembly);
    if (room < wanted && !hasEnded) {
      // The batch fits only if the stream ends here.
      ChunkPtr rest = input->pull({rows.pass, rows.start + assembly.rows, 1});
      assembly.breakage =
          rest->rows > 0 ? batchTooLarge(*context.pool, plan, size, rowBytes) : rest->breakage;
      hasEnded = true;
    }
    return finish(std::move(assembly), batches);
  }

  void launchRows(const Request &rows, int64_t count, Assembly &assembly) {
    while (assembly.rows < count && !hasEnded) {
      // Equal pieces, so that the last is no scrap.
      int64_t left = count - assembly.rows;
      ChunkPtr piece =
          input->pull(rows.part(assembly.rows, ceilDivide(left, ceilDivide(left, rowGrain()))));
      hasEnded = piece->isLast;
      assembly.breakage = piece->breakage;
      assembly.skipsAtEnd = piece->skipsAtEnd;
      if (piece->rows == 0)
        break;
      for (int64_t row = 0; row < piece->rows && schema().marks.count() > 0; ++row) {
        assembly.group.add(piece->marks(input->schema(), row));
        if ((assembly.rows + row + 1) % size == 0)
          assembly.marks.push_back(assembly.group.finish());
      }
      assembly.slots->addMembers(*piece);
      launcher.launch(piece, assembly.slots, assembly.rows, rows.pass, assembly.jobs);
      assembly.rows += piece->rows;
    }
  }

  ChunkPtr finish(Assembly assembly, int64_t batchesWanted) {
    auto output = std::make_shared<Chunk>();
    bool keepsPartial = !plan.dropRemainder && !assembly.breakage;
    output->rows = keepsPartial ? ceilDivide(assembly.rows, size) : assembly.rows / size;
    output->isLast = output->rows < batchesWanted;
    output->breakage = assembly.breakage;
    assembly.slots->attach(schema(), *output);
    output->allocateMarks(*context.pool, schema());
    output->skipsAtEnd = assembly.skipsAtEnd;
    if (schema().marks.count() > 0) {
      assembly.marks.push_back(assembly.group.finish());
      for (int64_t batch = 0; batch < output->rows; ++batch)
        output->setMarks(schema(), batch, assembly.marks[batch]);
      if (output->rows < std::ssize(assembly.marks))
        output->skipsAtEnd += assembly.marks.back().skips;
    }
    context.scheduler.submit(Lane::Immediate, {&assembly.jobs, 1}, output,
                             [this, slots = std::move(assembly.slots), jobs = assembly.jobs,
                              rows = assembly.rows, &chunk = *output] {
                               if (jobs->hasFailures())
                                 return chunk.failAll(jobs->failure(0));
                               slots->finish(rows, schema(), chunk);
                             });
    return output;
  }

  Context &context;
  const StagePlan &plan;
  const StagePtr input;
  const int64_t size;
  KernelLauncher launcher;
  const int64_t rowBytes;
  NumberMemory *const numbers;
  /// The input rows that fall in a batch, where the length is known.
  int64_t usedRows = INT64_MAX;

  bool hasEnded = false; ///< The input has, in the current pull.
  KnownEnd knownEnd;
};

} // namespace

StagePtr makeBatch(Scope &scope, const StagePlan &plan, StagePtr input, Marks wanted) {
  return std::make_unique<BatchStage>(scope, plan, std::move(input), wanted);
}

} // namespace pipec::runtime
