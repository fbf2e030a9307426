// Walks the rows of a stage, for one whose output depends on their values.

#ifndef PIPEC_RUNTIME_STAGES_INPUT_CURSOR_H
#define PIPEC_RUNTIME_STAGES_INPUT_CURSOR_H

#include "Core/Context.h"
#include "Core/Stage.h"

namespace pipec::runtime {

class InputCursor {
public:
  InputCursor(Context &context, StagePtr stage) : context(context), source(std::move(stage)) {}

  Stage &stage() const { return *source; }
  const Schema &schema() const { return source->schema(); }

  void seek(const Pass &pass, int64_t position);
  /// Makes the current row ready, and is false if the pass has no more.
  bool load() { return isLoaded() || loadChunk(); }
  bool isLoaded() const { return current && currentRow < current->rows; }
  void advance() { ++currentRow; }

  int64_t position() const { return chunkStart + currentRow; }
  /// Once `load` is false, this is the last chunk.
  const ChunkPtr &chunk() const { return current; }
  int64_t row() const { return currentRow; }
  RowMarks marks() const { return current->marks(schema(), currentRow); }
  Tensor field(size_t index) const {
    return schema().columns[index].type.view(current->cell(schema(), index, currentRow));
  }

private:
  bool loadChunk();

  Context &context;
  const StagePtr source;
  Pass pass;
  ChunkPtr current;
  int64_t chunkStart = 0;
  int64_t currentRow = 0;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_STAGES_INPUT_CURSOR_H
