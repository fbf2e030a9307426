// Gathers the elements of a callback into chunks.

#include "Sources/ExternReader.h"

#include "Core/Activity.h"
#include "Core/Messages.h"
#include "Core/Threads.h"

#include <cstring>
#include <utility>

namespace pipec::runtime {
namespace {

/// A value this large keeps its memory, and a smaller one is packed with others.
constexpr int64_t kLargeValueBytes = 16 << 10;

} // namespace

ExternReader::ExternReader(const BoundSource &source, GrainTuner &tuner)
    : source(source), context(source.context), tuner(tuner),
      call(context, source.site, abandoned.get_token()),
      row(Chunk::allocate(*context.pool, source.results, 1)), rowArenas(source.makeArenas()),
      onCancel(context.scheduler.cancellation(), [this] {
        Lock lock(mutex);
        abandoned.request_stop();
        filled.notify_one();
        taken.notify_one();
      }) {
  call.setArguments(source.arguments);
  for (size_t field = 0; field < rowArenas.size(); ++field)
    call.setTarget(field, row->cell(source.results, field, 0), rowArenas[field]);
  if (context.plan.chunked)
    thread = startThread(context.scheduler, [this] {
      Activity activity(context, &this->source.stage);
      while (!ending && !abandoned.stop_requested())
        step();
      close();
    });
}

ExternReader::~ExternReader() {
  {
    Lock lock(mutex);
    abandoned.request_stop();
  }
  taken.notify_one();
  if (thread.joinable())
    thread.join();
  close();
}

ChunkPtr ExternReader::take() {
  if (!thread.joinable() && !ending)
    step();
  Lock lock(mutex);
  auto isOver = [&] { return ending || abandoned.stop_requested(); };
  std::optional<Pause> pause(Pause::For::Input);
  // A fast source gets a moment to fill its chunk, which saves waking for each row.
  if (!filled.wait_for(lock, 2 * GrainTuner::kJob, [&] { return isFull() || isOver(); })) {
    wantsAnyRow = true;
    filled.wait(lock, [&] { return staged || isOver(); });
    wantsAnyRow = false;
  }
  pause.reset();
  context.scheduler.throwIfCancelled();
  if (!staged)
    return Chunk::like(*ending);
  source.adopt(stagedArenas, *staged);
  if (ending)
    staged->endLike(*ending);
  taken.notify_one();
  return std::exchange(staged, nullptr);
}

/// Stages an element and waits for room for another, or else sets the ending.
void ExternReader::step() {
  Failure breakage;
  try {
    if (callSource()) {
      Lock lock(mutex);
      stageRow();
      if (wantsAnyRow || isFull())
        filled.notify_one();
      if (context.plan.chunked && isFull()) {
        Pause pause(Pause::For::Room);
        taken.wait(lock, [&] { return !isFull() || abandoned.stop_requested(); });
      }
      return;
    }
  } catch (...) {
    breakage = makeFailure(located(currentError(), source.site.plan.location));
  }
  // So that the next pass opens after this one has closed.
  close();
  Lock lock(mutex);
  ending = Chunk::end(std::move(breakage));
  filled.notify_one();
}

bool ExternReader::callSource() {
  if (!instance)
    instance = call.open();
  Stopwatch watch;
  bool hasRow = call.next(*instance);
  if (hasRow)
    tuner.record(1, watch.elapsed());
  return hasRow;
}

void ExternReader::stageRow() {
  const Schema &schema = source.results;
  if (!staged) {
    capacity = tuner.grain(std::min(Strand::kMostRows, context.rowsPerChunk(schema.rowBytes())), 1);
    stagedArenas = source.makeArenas();
    stagedBytes = 0;
    staged = Chunk::allocate(*context.pool, schema, capacity);
    staged->rows = 0;
  }
  for (size_t field = 0; field < schema.fieldCount; ++field) {
    const ColumnSpec &column = schema.columns[field];
    const std::byte *from = row->cell(schema, field, 0);
    std::byte *to = staged->cell(schema, field, staged->rows);
    Arena &arena = rowArenas[field];
    stagedBytes += arena.allocated();
    if (!column.type.hasPayload()) {
      std::memcpy(to, from, column.cellSize);
      continue;
    }
    if (arena.allocated() >= kLargeValueBytes) {
      std::memcpy(to, from, column.cellSize);
      staged->columns[field].payloads->adopt(arena);
      arena = context.makeArena();
    } else {
      copyValue(column.type, column.type.view(from), to, stagedArenas[field]);
      arena.reset();
    }
  }
  ++staged->rows;
}

void ExternReader::close() {
  if (instance)
    source.close(*std::exchange(instance, std::nullopt));
}

bool ExternReader::isFull() const {
  return staged &&
         (staged->rows == capacity || (stagedBytes > 0 && context.rowsPerChunk(stagedBytes) == 1));
}

} // namespace pipec::runtime
