// The stages that have no input. Each function throws Error.

#ifndef PIPEC_RUNTIME_SOURCES_SOURCES_H
#define PIPEC_RUNTIME_SOURCES_SOURCES_H

#include "Core/StreamingStage.h"

namespace pipec::runtime {

StagePtr openRange(Scope &scope, const StagePlan &plan, Marks wanted);
StagePtr openImageFolder(Scope &scope, const StagePlan &plan, Marks wanted);

/// The part of a stage that identifies its rows by their positions, and is their origin. `Base` is
/// Stage or StreamingStage.
template <typename Base>
class SourceOf : public Base, public Source {
public:
  int64_t grain() const override { return home.context.rowsPerChunk(this->schema().rowBytes()); }

protected:
  template <typename... Args>
  explicit SourceOf(Scope &scope, Args &&...base)
      : Base(std::forward<Args>(base)...), home(scope) {}

  /// What `split` knows a row by, such as a file's path below the root. Only if `hasNames`.
  virtual std::string_view nameOf(int64_t handle) const { return {}; }

  void setFields(std::vector<ColumnSpec> fields, Marks wanted, bool hasNames = false) {
    ColumnSpec origin = ColumnSpec::pointingTo(*this);
    this->outputSchema = {
        std::move(fields), wanted & Marks{.identity = true, .name = hasNames}, {&origin, 1}};
  }

  Column allocateHandles(int64_t rows) const {
    return Column::allocate(*home.context.pool, this->schema().columns.back(), rows);
  }

  /// For a source that knows its elements by their positions.
  Column positionsOf(const Request &request, int64_t rows) const {
    Column handles = allocateHandles(rows);
    for (int64_t row = 0; row < rows; ++row)
      handles.cells<int64_t>()[row] = request.position(row);
    return handles;
  }

  /// Adds the marks to the fields of the first `rows` rows of a request.
  ChunkPtr makeChunk(const Request &request, int64_t rows, std::vector<Column> fields,
                     Column handles) const {
    auto chunk = std::make_shared<Chunk>();
    chunk->rows = rows;
    chunk->isLast = rows < request.count;
    chunk->columns = std::move(fields);
    const Schema &schema = this->schema();
    chunk->allocateMarks(*home.context.pool, schema);
    if (schema.marks.name) {
      for (int64_t row = 0; row < rows; ++row)
        chunk->setMarks(schema, row,
                        {.identity = home.identityOf(request.position(row)),
                         .name = nameHash(nameOf(handles.cells<int64_t>()[row]))});
    } else if (schema.marks.identity) {
      Identity *identities = chunk->identities(schema);
      for (int64_t row = 0; row < rows; ++row)
        identities[row] = home.identityOf(request.position(row));
    }
    chunk->columns.push_back(std::move(handles));
    return chunk;
  }

private:
  const Scope &home;
};

/// A source that can seek by itself.
class SourceStage : public SourceOf<Stage> {
protected:
  explicit SourceStage(Scope &scope) : SourceOf(scope), context(scope.context) {}

  Context &context;
};

/// A source that can only be read in order.
class StreamingSource : public SourceOf<StreamingStage> {
protected:
  StreamingSource(Scope &scope, const StagePlan &plan) : SourceOf(scope, scope, plan) {}
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_SOURCES_SOURCES_H
