// The operator `batch`, whose kernel writes each row straight into its slot.

#include "Core/KernelLauncher.h"
#include "Stages/BatchSlots.h"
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
  BatchStage(Context &context, const StagePlan &plan, StagePtr rows, bool needsIdentity)
      : context(context), plan(plan), input(std::move(rows)),
        size(Arguments(context.values, plan).integer("size", 1)),
        launcher(context, plan, plan.kernel.value_or(copyingKernel(input->schema())),
                 input->schema()),
        rowBytes(std::max<int64_t>(1, Results::rowBytes(launcher.resultTypes()))) {
    std::vector<ColumnSpec> fields;
    for (Type type : launcher.resultTypes()) {
      type.isTensor = true;
      type.shape.insert(type.shape.begin(), kDynamic);
      fields.push_back(ColumnSpec::of(type));
    }
    outputSchema = {std::move(fields), needsIdentity, {}};
    outputTraits = {.blocks = input->traits().blocks || !plan.parallel, .defers = plan.parallel};
    if (std::optional<int64_t> length = input->traits().length) {
      outputTraits.length = plan.dropRemainder ? *length / size : ceilDivide(*length, size);
      usedRows = plan.dropRemainder ? *length / size * size : *length;
    }
  }

  ChunkPtr pull(const Request &request) override {
    if (request.start == 0) {
      position = 0;
      hasEnded = false;
    }
    if (hasEnded || position == usedRows)
      return Chunk::end();

    // Even a last, partial batch takes the usual room, so that its buffer is the usual size.
    int64_t wanted = std::min(saturatingProduct(request.count, size), usedRows);
    int64_t room = std::min(wanted, context.pool->budget() / rowBytes);
    if (room < wanted && input->traits().length)
      return Chunk::end(batchTooLarge(*context.pool, plan, std::min(size, wanted), rowBytes));
    context.scheduler.makeRoom(room * rowBytes);
    Assembly assembly{std::make_shared<BatchSlots>(*context.pool, plan, input->schema(),
                                                   launcher.resultTypes(), room, size)};
    assembly.jobs->rows = 1;
    launchRows(request.epoch, std::min(room, usedRows - position), assembly);
    if (room < wanted && !hasEnded) {
      // The batch fits only if the stream ends here.
      ChunkPtr rest = input->pull({request.epoch, position, 1});
      assembly.breakage =
          rest->rows > 0 ? batchTooLarge(*context.pool, plan, size, rowBytes) : rest->breakage;
      hasEnded = true;
    }
    return finish(std::move(assembly), request.count);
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
    std::vector<Identity> members;
    Failure breakage;
  };

  int64_t rowGrain() const { return std::min(input->grain(), launcher.grain()); }

  void launchRows(int64_t epoch, int64_t count, Assembly &assembly) {
    while (assembly.rows < count && !hasEnded) {
      // Equal pieces, so that the last is no scrap.
      int64_t left = count - assembly.rows;
      ChunkPtr piece =
          input->pull({epoch, position, ceilDivide(left, ceilDivide(left, rowGrain()))});
      hasEnded = piece->isLast;
      assembly.breakage = piece->breakage;
      if (piece->rows == 0)
        break;
      if (schema().hasIdentity) {
        const Identity *identities = piece->identities(input->schema());
        assembly.members.insert(assembly.members.end(), identities, identities + piece->rows);
      }
      assembly.slots->addMembers(*piece);
      launcher.launch(piece, assembly.slots, assembly.rows, epoch, assembly.jobs);
      assembly.rows += piece->rows;
      position += piece->rows;
    }
  }

  ChunkPtr finish(Assembly assembly, int64_t batchesWanted) {
    auto output = std::make_shared<Chunk>();
    bool keepsPartial = !plan.dropRemainder && !assembly.breakage;
    output->rows = keepsPartial ? ceilDivide(assembly.rows, size) : assembly.rows / size;
    output->isLast = output->rows < batchesWanted;
    output->breakage = assembly.breakage;
    assembly.slots->attach(schema(), *output);
    if (schema().hasIdentity) {
      output->columns.push_back(
          Column::allocate(*context.pool, ColumnSpec::identity(), output->rows));
      for (int64_t batch = 0, row = 0; batch < output->rows; row = ++batch * size)
        output->identities(schema())[batch] = groupIdentity(
            Grouping::Batch,
            std::span(assembly.members).subspan(row, std::min(size, assembly.rows - row)));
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
  /// The input rows that fall in a batch, where the length is known.
  int64_t usedRows = INT64_MAX;

  int64_t position = 0;
  bool hasEnded = false;
};

} // namespace

StagePtr makeBatch(Context &context, const StagePlan &plan, StagePtr input, bool needsIdentity) {
  return std::make_unique<BatchStage>(context, plan, std::move(input), needsIdentity);
}

} // namespace pipec::runtime
