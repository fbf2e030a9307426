// `unbatch` and `pack`, which cut their input's tensors along the first axis.

#include "Core/Messages.h"
#include "Sources/Listed.h"
#include "Stages/InputCursor.h"
#include "Stages/Regrouping.h"

#include <utility>

namespace pipec::runtime {
namespace {

/// Walks the slices of the input's rows. A hint is the position of a row and an offset in it.
class Cutter : public StreamingStage {
public:
  int64_t grain() const final {
    double perRow = static_cast<double>(slicesSeen) / static_cast<double>(rowsSeen + !rowsSeen);
    double outputs =
        perRow * static_cast<double>(input.stage().grain()) / static_cast<double>(slicesPerOutput);
    int64_t most = context.rowsPerChunk(schema().rowBytes() + sliceBytes * slicesPerOutput);
    return static_cast<int64_t>(std::clamp(outputs, 1.0, static_cast<double>(most)));
  }

protected:
  Cutter(Builder &builder, const StagePlan &plan, Demand demand, int64_t slicesPerOutput,
         bool keepsOrigins)
      : StreamingStage(builder.scope, plan), slicesPerOutput(slicesPerOutput),
        input(builder.scope,
              builder.runAhead(builder.openRead(builder.inputOf(plan), demand), demand)),
        ignoresErrors(demand.ignoresErrors) {
    std::vector<ColumnSpec> fields;
    for (const FieldPlan &field : plan.fields) {
      if (input.schema().columns[fields.size()].type.shape.empty())
        throw dataError("the plan gives {} a field that has no axis", plan.name);
      fields.push_back(ColumnSpec::of(field.type));
    }
    if (fields.empty())
      throw dataError("the plan gives {} no field", plan.name);
    Marks marks = input.schema().marks & demand.marks;
    marks.name = false;
    outputSchema = {std::move(fields), marks,
                    keepsOrigins ? input.schema().origins() : std::span<const ColumnSpec>()};
    outputTraits = {.blocks = true, .isEndless = input.stage().traits().isEndless};
  }

  void restart(std::span<const int64_t> hint) override {
    input.seek(pass(), hint.empty() ? 0 : hint[0]);
    offset = hint.empty() ? 0 : hint[1];
    skips = 0;
  }

  bool canRestart(std::span<const int64_t> hint) const final { return areCounts(hint, 2); }

  void collectInputs(const Pass &pass, std::span<const int64_t> hint, Hints &hints) const final {
    input.stage().collect(pass, hint[0], hints);
  }

  ChunkPtr produce(int64_t count) final {
    ChunkPtr output = Chunk::allocate(*context.pool, schema(), count);
    int64_t rows = 0;
    while (rows < count && !output->isLast) {
      if (!input.load()) {
        output->endLike(*input.chunk());
        break;
      }
      if (offset == 0 && schema().marks.skips)
        skips += input.marks().skips;
      Failure fault = findFault();
      if (fault && !(ignoresErrors && isSkippable(fault))) {
        output->isLast = true;
        output->breakage = fault;
      } else if (fault) {
        stamp(*output, rows, input.marks(), 0);
        output->fail(rows++, fault);
        input.advance();
      } else {
        cutRow(*output, rows);
      }
    }
    output->rows = rows;
    finish(*output);
    if (output->isLast)
      output->skipsAtEnd += std::exchange(skips, 0);
    else if (!holdsSlices())
      note(position() + rows, std::array{input.position(), offset});
    return output;
  }

  /// Takes up to `available` slices of the current row from `offset` on, and returns how many. Adds
  /// the outputs that they complete to `rows`.
  virtual int64_t cut(int64_t available, Chunk &output, int64_t &rows) = 0;
  virtual void finish(Chunk &output) {}
  /// Whether it has taken slices that are in no output yet.
  virtual bool holdsSlices() const { return false; }

  /// Writes the marks and origins of an output.
  void stamp(Chunk &output, int64_t row, const RowMarks &from, int64_t ordinal) {
    if (schema().marks.count() > 0) {
      RowMarks marks = ordinalMarks(from, ordinal);
      marks.skips = std::exchange(skips, 0);
      output.setMarks(schema(), row, marks);
    }
    for (size_t origin = 0; origin < schema().origins().size(); ++origin)
      output.columns[schema().firstOrigin() + origin].cells<int64_t>()[row] =
          input.chunk()
              ->columns[input.schema().firstOrigin() + origin]
              .cells<int64_t>()[input.row()];
  }

  const int64_t slicesPerOutput;
  InputCursor input;
  /// The slices of the current row that have been taken.
  int64_t offset = 0;

private:
  Failure findFault() const {
    if (Failure failure = input.chunk()->failure(input.row()))
      return failure;
    for (size_t field = 1; field < schema().fieldCount; ++field) {
      if (input.field(field).shape()[0] == input.field(0).shape()[0])
        continue;
      auto name = [&](size_t index) {
        const std::string &given = plan.fields[index].name;
        return given.empty() ? std::to_string(index) : "'" + given + "'";
      };
      std::string origin = describeOrigin(input.schema(), *input.chunk(), input.row());
      return makeFailure(
          {ErrorKind::Data,
           fmt::format("{} needs equal first extents, but field {} has {} and field {} has {}{}",
                       plan.name, name(0), spellShape(input.field(0).shape()), name(field),
                       spellShape(input.field(field).shape()),
                       origin.empty() ? "" : ", in " + origin),
           plan.location});
    }
    return nullptr;
  }

  void cutRow(Chunk &output, int64_t &rows) {
    int64_t slices = input.field(0).shape()[0];
    if (offset == 0) {
      ++rowsSeen;
      slicesSeen += slices;
    }
    if (input.row() == 0) {
      sliceBytes = 0;
      for (size_t field = 0; field < schema().fieldCount; ++field)
        sliceBytes += plan.fields[field].type.denseBytes(input.field(field).shape().subspan(1));
    }
    if (offset < slices)
      offset += cut(slices - offset, output, rows);
    if (offset >= slices) {
      offset = 0;
      input.advance();
    }
  }

  const bool ignoresErrors;
  /// Those that the next output counts.
  int64_t skips = 0;
  int64_t rowsSeen = 0, slicesSeen = 0, sliceBytes = 0;
};

/// Its tensors point into those of the input.
class Unbatch final : public Cutter {
public:
  Unbatch(Builder &builder, const StagePlan &plan, Demand demand)
      : Cutter(builder, plan, demand, 1, /*keepsOrigins=*/true) {}

private:
  int64_t cut(int64_t available, Chunk &output, int64_t &rows) override {
    int64_t count = std::min(available, output.rows - rows);
    for (size_t field = 0; field < schema().fieldCount; ++field) {
      writeSlices(schema().columns[field].type, output.cell(schema(), field, rows),
                  input.field(field), offset, count);
      if (const auto &payloads = output.columns[field].payloads)
        payloads->borrow(input.chunk()->columns[field].payloads);
    }
    if (schema().columns.size() > schema().fieldCount) {
      RowMarks from = input.marks();
      for (int64_t slice = 0; slice < count; ++slice)
        stamp(output, rows + slice, from, offset + slice);
    }
    rows += count;
    return count;
  }
};

/// Copies each number once, straight into its output.
class Pack final : public Cutter {
public:
  Pack(Builder &builder, const StagePlan &plan, Demand demand, int64_t length)
      : Cutter(builder, plan, demand, length, /*keepsOrigins=*/false) {
    for (const ColumnSpec &field : schema().fields()) {
      if (field.type.shape.size() != 1)
        throw dataError("the plan gives pack a field of type {}", field.type.spelling());
      int64_t bytes = field.type.denseBytes({&length, 1});
      if (bytes > context.pool->budget())
        throw context.pool->overBudget(fmt::format("a pack of {} values", length), bytes);
      targets.push_back({context.makeArena()});
    }
  }

private:
  struct Target {
    Arena arena;
    /// The output that is being filled.
    std::byte *data = nullptr;
    /// What that output needs, if it was begun for an earlier chunk.
    std::shared_ptr<Payloads> earlier;
  };

  void restart(std::span<const int64_t> hint) override {
    Cutter::restart(hint);
    filled = 0;
  }

  int64_t cut(int64_t available, Chunk &output, int64_t &rows) override {
    int64_t count = std::min(available, slicesPerOutput - filled);
    if (filled == 0)
      start = input.marks();
    for (size_t field = 0; field < targets.size(); ++field) {
      Target &target = targets[field];
      const Type &type = schema().columns[field].type;
      auto size = static_cast<int64_t>(scalarSize(type.scalar));
      if (filled == 0)
        target.data = target.arena.allocate(slicesPerOutput * size, alignof(int64_t));
      std::copy_n(static_cast<const std::byte *>(input.field(field).data()) + offset * size,
                  count * size, target.data + filled * size);
      if (type.scalar == ScalarType::String)
        output.columns[field].payloads->borrow(input.chunk()->columns[field].payloads);
      if (filled + count == slicesPerOutput)
        type.setCell(output.cell(schema(), field, rows), target.data, {&slicesPerOutput, 1});
    }
    filled = (filled + count) % slicesPerOutput;
    if (filled == 0) {
      stamp(output, rows, start, position() + rows);
      ++rows;
      hasCompleted = true;
    }
    return count;
  }

  void finish(Chunk &output) override {
    for (size_t field = 0; field < targets.size(); ++field) {
      Target &target = targets[field];
      const std::shared_ptr<Payloads> &payloads = output.columns[field].payloads;
      payloads->adopt(target.arena);
      target.arena = context.makeArena();
      if (hasCompleted)
        payloads->borrow(std::exchange(target.earlier, nullptr));
      if (holdsSlices() && !target.earlier)
        target.earlier = std::make_shared<Payloads>();
      if (holdsSlices() && !payloads->empty())
        target.earlier->borrow(payloads);
    }
    hasCompleted = false;
  }

  bool holdsSlices() const override { return filled > 0; }

  std::vector<Target> targets;
  int64_t filled = 0;
  /// Whether the current chunk has a sound output.
  bool hasCompleted = false;
  /// Of the row that the current output starts in.
  RowMarks start;
};

} // namespace

StagePtr openUnbatch(Builder &builder, const StagePlan &plan, Demand demand) {
  return std::make_unique<Unbatch>(builder, plan, demand);
}

StagePtr openPack(Builder &builder, const StagePlan &plan, Demand demand) {
  return std::make_unique<Pack>(builder, plan, demand,
                                Arguments(builder.scope.values, plan).integer("length", 1));
}

} // namespace pipec::runtime
