// Moves rows out of nested scopes: their cells, their marks and their origins.

#include "Stages/NestedStage.h"

#include "Core/Messages.h"

#include <cstring>
#include <utility>

namespace pipec::runtime {
namespace {

/// The instances of a chunk of this many rows take milliseconds at most.
constexpr int64_t kMostRows = 4096;
/// What the stages of one take, beside their buffers.
constexpr int64_t kInstanceBytes = 4 << 10;
constexpr int64_t kAlwaysOpen = 4096;

/// The chunks agree in their fields only.
void copyFields(const Schema &schema, const Chunk &from, int64_t fromRow, int64_t rows, Chunk &to,
                int64_t toRow) {
  to.inheritFailures(from, fromRow, toRow, rows);
  for (size_t field = 0; field < schema.fieldCount; ++field) {
    std::memcpy(to.cell(schema, field, toRow), from.cell(schema, field, fromRow),
                rows * schema.columns[field].cellSize);
    if (const auto &payloads = from.columns[field].payloads; payloads && !payloads->empty())
      to.columns[field].payloads->borrow(payloads);
  }
}

} // namespace

NestedStage::NestedStage(Builder &builder, const StagePlan &plan, StagePtr input, Demand demand)
    : StreamingStage(builder.scope, plan), parents(scope, std::move(input)),
      shape(context.shared<NestedShape>(plan, plan, builder.opener)),
      readers(context, shape,
              plan.parallel && context.plan.chunked && (shape.readsOutside || shape.callsExtern)),
      demand(demand) {
  std::vector<ColumnSpec> fields, origins;
  for (const FieldPlan &field : plan.fields)
    fields.push_back(ColumnSpec::of(field.type));
  for (const OriginTable &table : shape.origins)
    origins.push_back(ColumnSpec::pointingTo(table));
  outputSchema = {std::move(fields), demand.marks & plan.possibleMarks, origins};
  outputTraits = {.blocks = true, .defers = shape.readsOutside || shape.hasParallelKernel};
  mostRows = std::min(kMostRows, context.rowsPerChunk(schema().rowBytes()));
}

/// No more than one chunk of an instance, or than one chunk of parents leads to.
int64_t NestedStage::grain() const {
  int64_t perParent = rowsGiven / std::max<int64_t>(instancesUsed, 1) + 1;
  return std::min({mostRows, context.chunkLimit.mostRows(), instanceGrain, rowsGiven + 1,
                   saturatingProduct(perParent, parents.stage().grain())});
}

void NestedStage::reset(int64_t parent) {
  readers.retireAll();
  parents.seek(pass(), parent);
  skips = heldCount = heldBytes = 0;
}

NestedInstance *NestedStage::open(int64_t start) {
  ChunkPtr chunk = parents.chunk();
  int64_t row = parents.row(), position = parents.position();
  // What a cache or a source keeps costs nothing more here.
  int64_t bytes = plan.nestedSetup && ownsPayloads(*chunk) && !chunk->failure(row)
                      ? payloadBytes(parents.schema(), *chunk, row)
                      : 0;
  if (bytes > 0 && context.pool->isTight())
    chunk = detachRun(context, parents.schema(), *chunk, std::exchange(row, 0), 1);
  parents.advance();
  return readers.add(std::make_unique<NestedInstance>(
      scope, plan, shape, demand,
      NestedInstance::Parent{parents.schema(), chunk, row, position, bytes}, pass(), start));
}

void NestedStage::hold(const NestedInstance &instance) {
  ++heldCount;
  heldBytes += instance.parentBytes;
  int64_t budget = context.pool->budget();
  if (heldBytes <= budget && heldCount <= std::max(kAlwaysOpen, budget / kInstanceBytes))
    return;
  throw Error(ErrorKind::Memory,
              fmt::format("the {} elements whose datasets are open at once do not fit the memory "
                          "budget of {}; open fewer{}, make them smaller, or raise --memory",
                          heldCount, spellBytes(budget),
                          plan.name == "interleave" ? " with cycle_length" : ""),
              plan.location);
}

void NestedStage::release(NestedInstance *instance) {
  --heldCount;
  heldBytes -= instance->parentBytes;
  readers.retire(instance);
}

ChunkPtr NestedStage::assemble(int64_t count, bool mayBeShort) {
  output = Chunk::allocate(*context.pool, schema(), count);
  filled = 0;
  gathering = ChunkLimit::Gathering(context.guess(pass(), count));
  stopsEarly = mayBeShort;
  deferred.clear();
  try {
    fill();
  } catch (const Error &error) {
    // The rows before it are delivered, however they fall into chunks.
    context.scheduler.throwIfCancelled();
    finish(*Chunk::end(makeFailure(error)));
  }
  output->rows = filled;
  if (!deferred.empty()) {
    std::vector<ChunkPtr> inputs(deferred.size());
    std::ranges::transform(deferred, inputs.begin(), &RowTransfer::from);
    context.scheduler.submit(Lane::Immediate, inputs, output,
                             [&schema = schema(), runs = std::move(deferred), &to = *output] {
                               for (const RowTransfer &run : runs)
                                 copyFields(schema, *run.from, run.fromRow, run.count, to,
                                            run.toRow);
                             });
  }
  if (!output->isLast && !scope.isNested()) {
    hint.clear();
    describePlace(hint);
    if (!hint.empty())
      note(position() + filled, hint);
  }
  return std::move(output);
}

bool NestedStage::mayStop(const NestedInstance *next) {
  if (!stopsEarly || filled == 0)
    return false;
  if (!next)
    return !parents.isLoaded();
  const ChunkPtr &chunk = next->progress.chunk;
  return (!chunk || (next->progress.row == chunk->rows && !chunk->isLast)) &&
         readers.wouldWait(*next);
}

void NestedStage::finish(const Chunk &ending) {
  output->endLike(ending);
  output->skipsAtEnd += skips;
  readers.retireAll();
}

int64_t NestedStage::give(NestedInstance &instance, int64_t most) {
  NestedInstance::Progress &at = instance.progress;
  instancesUsed += !at.chunk;
  while (!at.chunk || at.row == at.chunk->rows) {
    if (at.chunk && at.chunk->isLast)
      return 0;
    at.chunk = nullptr;
    at.chunk = readers.next(instance);
    at.row = 0;
    if (at.chunk->rows > 0)
      instanceGrain = std::max(instance.grain(), at.chunk->rows);
  }
  // Each row may keep a block of its own instance alive.
  if (filled > 0)
    gathering.check();
  int64_t rows = std::min({most, room(), at.chunk->rows - at.row});
  copyMarks(instance, rows);
  copyOrigins(instance, rows);
  if (at.chunk->isReady())
    copyFields(schema(), *at.chunk, at.row, rows, *output, filled);
  else
    deferred.push_back({at.chunk, at.row, filled, rows});
  for (size_t field = 0; field < schema().fieldCount; ++field)
    if (const auto &payloads = output->columns[field].payloads)
      payloads->borrow(instance.kept());
  at.row += rows;
  at.position += rows;
  filled += rows;
  rowsGiven += rows;
  // Its next turn may be far off.
  if (heldCount > 1 && at.row == at.chunk->rows && context.pool->isTight()) {
    at.chunk = Chunk::like(*at.chunk);
    at.chunk->rows = at.row = 0;
  }
  return rows;
}

void NestedStage::copyMarks(NestedInstance &instance, int64_t rows) {
  const NestedInstance::Progress &at = instance.progress;
  for (int64_t row = 0; row < rows && schema().marks.count() > 0; ++row) {
    RowMarks marks = at.chunk->marks(instance.schema(), at.row + row);
    marks.rounds += instance.element.rounds;
    marks.isPadding |= instance.element.isPadding;
    marks.skips += std::exchange(skips, 0);
    output->setMarks(schema(), filled + row, marks);
  }
}

void NestedStage::copyOrigins(NestedInstance &instance, int64_t rows) {
  NestedInstance::Progress &at = instance.progress;
  const Schema &inner = instance.schema();
  at.origins.resize(inner.origins().size());
  for (size_t origin = 0; origin < schema().origins().size(); ++origin) {
    int64_t *to = output->columns[schema().firstOrigin() + origin].cells<int64_t>() + filled;
    if (origin >= at.origins.size()) {
      std::fill_n(to, rows, kNoHandle);
      continue;
    }
    OriginTable &table = shape.origins[origin];
    const Source &source = *inner.origins()[origin].source;
    const int64_t *from = at.chunk->columns[inner.firstOrigin() + origin].cells<int64_t>() + at.row;
    for (int64_t row = 0; row < rows; ++row)
      to[row] = table.translate(source, from[row], at.origins[origin]);
  }
}

} // namespace pipec::runtime
