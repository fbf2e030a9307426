// Walks over the rows of an input, for a stage that needs their values to go on.

#ifndef PIPEC_RUNTIME_STAGES_INPUT_CURSOR_H
#define PIPEC_RUNTIME_STAGES_INPUT_CURSOR_H

#include "Core/Scope.h"
#include "Core/Stage.h"

#include <deque>

namespace pipec::runtime {

/// What a stage gives next, or else a last chunk with the fault that it threw. Throws Error if the
/// loader is cancelled.
ChunkPtr pullOrBreak(Context &context, Stage &stage, const Pass &pass, int64_t position);

class InputCursor {
public:
  InputCursor(Scope &scope, StagePtr input);

  const Stage &stage() const { return *source; }
  const Schema &schema() const { return source->schema(); }

  /// Drops all that it holds.
  void seek(const Pass &pass, int64_t position);
  /// Goes forward.
  void skipTo(int64_t position);

  /// Pulls and waits until there is a row in hand, or returns false at the end. `chunk` is then
  /// the last, with the ending.
  bool load() { return isLoaded() || loadChunk(); }
  bool isLoaded() const { return current && currentRow < current->rows; }

  /// It is ready.
  const ChunkPtr &chunk() const { return current; }
  int64_t row() const { return currentRow; }
  int64_t position() const { return chunkStart + currentRow; }
  RowMarks marks() const { return current->marks(schema(), currentRow); }
  Tensor field(size_t index) const {
    return schema().columns[index].type.view(current->cell(schema(), index, currentRow));
  }
  void advance(int64_t rows = 1) { currentRow += rows; }

private:
  bool loadChunk();
  bool shouldPullAhead() const;

  Context &context;
  const StagePtr source;
  /// How many chunks it may launch while it would wait for one. A nested scope has no thread that
  /// runs ahead, so the cursor does.
  const size_t window;
  Pass pass;
  ChunkPtr current;
  int64_t chunkStart = 0, currentRow = 0;
  std::deque<ChunkPtr> ahead;
  int64_t pulledEnd = 0;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_STAGES_INPUT_CURSOR_H
