// The stages that have no input. Each function throws Error.

#ifndef PIPEC_RUNTIME_SOURCES_SOURCES_H
#define PIPEC_RUNTIME_SOURCES_SOURCES_H

#include "Core/Context.h"
#include "Core/Stage.h"

namespace pipec::runtime {

StagePtr openRange(Context &context, const StagePlan &plan, bool needsIdentity);
StagePtr openImageFolder(Context &context, const StagePlan &plan, bool needsIdentity);
StagePtr openFixedRecords(Context &context, const StagePlan &plan, bool needsIdentity);

/// A stage whose rows are identified by their positions, and have it as their origin.
class SourceStage : public Stage, public Source {
public:
  int64_t grain() const override { return context.rowsPerChunk(schema().rowBytes()); }

protected:
  explicit SourceStage(Context &context) : context(context) {}

  void setFields(std::vector<ColumnSpec> fields, bool needsIdentity) {
    ColumnSpec origin = ColumnSpec::pointingTo(*this);
    outputSchema = {std::move(fields), needsIdentity, {&origin, 1}};
  }

  Column allocateHandles(int64_t rows) const {
    return Column::allocate(*context.pool, schema().columns.back(), rows);
  }

  /// Adds the marks to the fields of the first `rows` rows of a request.
  ChunkPtr makeChunk(const Request &request, int64_t rows, std::vector<Column> fields,
                     Column handles) const {
    auto chunk = std::make_shared<Chunk>();
    chunk->rows = rows;
    chunk->isLast = rows < request.count;
    chunk->columns = std::move(fields);
    if (schema().hasIdentity) {
      chunk->columns.push_back(Column::allocate(*context.pool, ColumnSpec::identity(), rows));
      Identity *identities = chunk->identities(schema());
      for (int64_t row = 0; row < rows; ++row)
        identities[row] = {static_cast<uint64_t>(request.position(row)), 0};
    }
    chunk->columns.push_back(std::move(handles));
    return chunk;
  }

  Context &context;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_SOURCES_SOURCES_H
