// The operator `scan`: a kernel that runs row by row, each on the state that the last one left.

#include "Core/Activity.h"
#include "Core/KernelCall.h"
#include "Core/StreamingStage.h"
#include "Stages/Elements.h"

#include <chrono>
#include <cstring>

namespace pipec::runtime {
namespace {

/// A chunk that takes this long is handed on, so that the stages below need not wait.
constexpr auto kChunkTime = std::chrono::microseconds(500);

/// One field of the state.
struct StateField {
  size_t cellSize = 0;
  const std::byte *cell = nullptr;
  /// Keeps a cell that the kernel wrote.
  Column owner;
};

/// Serves a whole chunk with one call, so that a row costs little more than the kernel.
class ScanCall : public KernelCall {
public:
  using KernelCall::KernelCall;

  /// Stands in for the kernel.
  static int64_t step(PipecCall *call, int64_t begin, int64_t end) {
    auto &scan = *static_cast<ScanCall *>(call);
    for (int64_t row = begin; row < std::min(end, scan.limit); ++row) {
      for (size_t i = 0; i < scan.state.size(); ++i) {
        const StateField &field = scan.state[i];
        std::memcpy(scan.before[i].cells() + row * field.cellSize, field.cell, field.cellSize);
      }
      if (scan.function(call, row, row + 1) == row) {
        if (scan.stopsAtFailure)
          scan.limit = row;
        return row;
      }
      for (size_t i = 0; i < scan.state.size(); ++i)
        scan.state[i].cell = scan.after[i].cells() + row * scan.state[i].cellSize;
      scan.hasAdvanced = true;
    }
    return end;
  }

  PipecKernel function = nullptr;
  std::span<StateField> state;
  /// The columns of the state that each row is given, and that it leaves.
  std::span<const Column> before, after;
  /// No row from this one on is computed.
  int64_t limit = 0;
  bool stopsAtFailure = false;
  bool hasAdvanced = false;
};

class Scan final : public StreamingStage {
public:
  Scan(Scope &scope, const StagePlan &plan, StagePtr rows, Demand demand)
      : StreamingStage(scope, plan), input(std::move(rows)), kernel(plan.kernel.value()),
        function(kernel.function), keepsFailures(demand.ignoresErrors) {
    kernel.function = ScanCall::step;
    Arguments arguments(scope.values, plan);
    const Schema &from = input->schema();
    std::vector<ColumnSpec> given(from.fields().begin(), from.fields().end()), fields;
    for (const std::string &name : arguments.numbered()) {
      const Type &type = kernel.results.at(firstState.size());
      firstState.push_back({type.cellSize(), arguments.cell(name)});
      given.push_back(ColumnSpec::of(type));
      isStateInWords &= !type.hasPayload();
    }
    for (const Type &type : std::span(kernel.results).subspan(firstState.size()))
      fields.push_back(ColumnSpec::of(type));
    kernelSchema = {std::move(given), from.marks, from.origins()};
    outputSchema = {std::move(fields), from.marks, from.origins()};
    outputTraits = {
        .length = input->traits().length, .blocks = true, .isEndless = input->traits().isEndless};
  }

  int64_t grain() const override { return std::min(input->grain(), rowsPerChunk); }

private:
  /// A hint is the state, where that is made of numbers.
  void restart(std::span<const int64_t> hint) override {
    state = firstState;
    words.assign(hint.begin(), hint.end());
    for (size_t i = 0; i < std::min(words.size(), state.size()); ++i)
      state[i].cell = reinterpret_cast<const std::byte *>(&words[i]);
  }

  bool canRestart(std::span<const int64_t> hint) const override {
    return isStateInWords && hint.size() == firstState.size() + 1 && areCounts(hint.last(1), 1);
  }

  void collectInputs(const Pass &pass, std::span<const int64_t> hint, Hints &hints) const override {
    input->collect(pass, hint.back(), hints);
  }

  void noteState() {
    std::vector<int64_t> hint(state.size());
    for (size_t i = 0; i < state.size(); ++i)
      std::memcpy(&hint[i], state[i].cell, state[i].cellSize);
    hint.push_back(position());
    note(position(), hint);
  }

  ChunkPtr produce(int64_t count) override {
    if (isStateInWords)
      noteState();
    ChunkPtr chunk = input->pull({pass(), position(), count});
    ChunkPtr output = Chunk::like(*chunk);
    if (chunk->rows == 0)
      return output;
    context.scheduler.waitUntilReady(*chunk);
    if (int64_t rows = compute(*chunk, *output); rows < chunk->rows) {
      // The failure is no longer a row's, so the chunk must not carry it.
      ChunkPtr cut = Chunk::end(output->failure(rows));
      cut->rows = rows;
      cut->columns = std::move(output->columns);
      return cut;
    }
    return output;
  }

  /// The chunk with a column for each field of the state.
  ChunkPtr withState(const Chunk &chunk) const {
    size_t fields = input->schema().fieldCount;
    ChunkPtr given = Chunk::like(chunk);
    given->inheritFailures(chunk, 0, 0, chunk.rows);
    given->columns.assign(chunk.columns.begin(), chunk.columns.begin() + fields);
    for (const ColumnSpec &spec : kernelSchema.fields().subspan(fields)) {
      given->columns.push_back(Column::allocate(*context.pool, spec, chunk.rows));
      // The call looks ahead at cells, to prefetch what they point to.
      std::memset(given->columns.back().cells(), 0, chunk.rows * spec.cellSize);
    }
    given->columns.insert(given->columns.end(), chunk.columns.begin() + fields,
                          chunk.columns.end());
    return given;
  }

  /// Returns how many rows come before a breakage.
  int64_t compute(const Chunk &chunk, Chunk &output) {
    size_t fields = input->schema().fieldCount;
    int64_t fixedBytes = Results::rowBytes(kernel.results);
    context.scheduler.makeRoom(saturatingProduct(fixedBytes, chunk.rows));
    auto start = std::chrono::steady_clock::now();
    ChunkPtr given = withState(chunk);
    ChunkResults results(*context.pool, kernel.results, output);
    std::vector<Column> after;
    for (size_t result = 0; result < kernel.results.size(); ++result)
      (result < state.size() ? after : output.columns).push_back(results.column(result));
    output.columns.insert(output.columns.end(), chunk.columns.begin() + fields,
                          chunk.columns.end());

    Activity activity(context, &plan, Activity::Kind::Kernel);
    ScanCall call(scope, kernel, results, 0);
    call.function = function;
    call.state = state;
    call.before = std::span(given->columns).subspan(fields);
    call.after = after;
    call.stopsAtFailure = !keepsFailures;
    call.limit = keepsFailures || !chunk.hasFailures() ? chunk.rows : 0;
    while (call.limit < chunk.rows && !chunk.failure(call.limit))
      ++call.limit;
    call.run(kernelSchema, *given, 0, pass(), plan.location);
    for (size_t i = 0; call.hasAdvanced && i < state.size(); ++i)
      state[i].owner = after[i];
    ++context.counters.tasks;

    bool wasShort = std::chrono::steady_clock::now() - start < kChunkTime;
    int64_t rowBytes = fixedBytes + call.lastingBytes() / chunk.rows + kernelSchema.rowBytes();
    rowsPerChunk =
        std::clamp<int64_t>(wasShort ? std::max(rowsPerChunk, 2 * chunk.rows) : chunk.rows * 3 / 4,
                            1, context.rowsPerChunk(rowBytes));
    for (int64_t row = 0; row < call.limit && output.hasFailures(); ++row)
      if (Failure failure = output.failure(row); failure && !isSkippable(failure))
        return row;
    return call.limit;
  }

  const StagePtr input;
  KernelPlan kernel;
  const PipecKernel function;
  const bool keepsFailures;
  Schema kernelSchema;
  bool isStateInWords = true;
  std::vector<StateField> firstState, state;
  std::vector<int64_t> words; ///< Hold a state that came from a hint.
  int64_t rowsPerChunk = 1;
};

} // namespace

StagePtr makeScan(Scope &scope, const StagePlan &plan, StagePtr input, Demand demand) {
  return std::make_unique<Scan>(scope, plan, std::move(input), demand);
}

} // namespace pipec::runtime
