// The operator `zip`, which sets the columns of its inputs side by side.

#include "Stages/Stages.h"

namespace pipec::runtime {
namespace {

class Zip final : public Stage {
public:
  Zip(Context &context, std::vector<StagePtr> stages, std::vector<bool> mayStall, Marks wanted)
      : context(context), inputs(std::move(stages)), mayStall(std::move(mayStall)) {
    std::vector<ColumnSpec> fields, origins;
    Marks marks;
    outputTraits = {.length = INT64_MAX, .isAddressable = true, .isEndless = true};
    for (const StagePtr &input : inputs) {
      const Schema &columns = input->schema();
      fields.insert(fields.end(), columns.fields().begin(), columns.fields().end());
      origins.insert(origins.end(), columns.origins().begin(), columns.origins().end());
      const Traits &other = input->traits();
      marks = marks | columns.marks;
      shortest = std::min(shortest, other.limit());
      // An unknown length is less than any other.
      if (!other.isEndless || !other.isAddressable)
        outputTraits.length = std::min(outputTraits.length, other.length);
      outputTraits.isEndless &= other.isEndless;
      outputTraits.isAddressable &= other.isAddressable;
      outputTraits.blocks |= other.blocks;
      outputTraits.defers |= other.defers;
    }
    if (traits().isEndless)
      outputTraits.length.reset();
    outputSchema = {std::move(fields), marks & wanted, origins};
  }

  ChunkPtr pull(const Request &request) override {
    Request shared = request;
    shared.count = request.rowsWithin(traits().limit());
    if (shared.count == 0)
      return Chunk::end();

    if (request.start == 0 && !request.picks)
      prepare(request.pass);
    auto output = std::make_shared<Chunk>();
    output->rows = shared.count;
    std::vector<ChunkPtr> parts(inputs.size());
    // Asking a file beyond the shortest input reaches its checksum, but a callback may never
    // answer. So callbacks come last, and are asked only for rows that the others have.
    for (bool stalls : {false, true}) {
      for (size_t input = 0; input < inputs.size(); ++input) {
        if (mayStall[input] != stalls)
          continue;
        if (stalls)
          shared.count = std::min(output->rows, request.rowsWithin(shortest));
        parts[input] = shared.count > 0 ? inputs[input]->pull(shared) : Chunk::end();
        output->rows = std::min(output->rows, parts[input]->rows);
      }
    }
    output->isLast = output->rows < request.count;
    // Damage where the shortest input ends still counts: it may be a checksum over earlier rows.
    for (const ChunkPtr &part : parts) {
      if (part->rows != output->rows)
        continue;
      output->skipsAtEnd += part->skipsAtEnd;
      if (!output->breakage)
        output->breakage = part->breakage;
    }
    if (output->rows == 0)
      return output;

    shareColumns(parts, *output);
    context.scheduler.submit(Lane::Immediate, parts, output, [parts, &chunk = *output] {
      for (const ChunkPtr &part : parts)
        chunk.inheritFailures(*part, 0, 0, chunk.rows);
    });
    return output;
  }

  void prepare(const Pass &pass) override {
    for (const StagePtr &input : inputs)
      input->prepare(pass);
  }

  void collect(const Pass &pass, int64_t position, Hints &hints) const override {
    for (const StagePtr &input : inputs)
      input->collect(pass, position, hints);
  }

  int64_t grain() const override {
    int64_t rows = context.rowsPerChunk(schema().rowBytes());
    for (const StagePtr &input : inputs)
      rows = std::min(rows, input->grain());
    return rows;
  }

private:
  void shareColumns(const std::vector<ChunkPtr> &parts, Chunk &output) const {
    std::vector<Column> &columns = output.columns;
    for (size_t i = 0; i < parts.size(); ++i)
      std::copy_n(parts[i]->columns.begin(), inputs[i]->schema().fieldCount,
                  std::back_inserter(columns));
    output.allocateMarks(*context.pool, schema());
    GroupMarks group(Grouping::Zip);
    for (int64_t row = 0; row < output.rows && schema().marks.count() > 0; ++row) {
      for (size_t i = 0; i < parts.size(); ++i)
        group.add(parts[i]->marks(inputs[i]->schema(), row));
      output.setMarks(schema(), row, group.finish());
    }
    for (size_t i = 0; i < parts.size(); ++i)
      columns.insert(columns.end(), parts[i]->columns.begin() + inputs[i]->schema().firstOrigin(),
                     parts[i]->columns.end());
  }

  Context &context;
  const std::vector<StagePtr> inputs;
  const std::vector<bool> mayStall;
  int64_t shortest = INT64_MAX; ///< Of the lengths that are known.
};

} // namespace

StagePtr makeZip(Context &context, std::vector<StagePtr> inputs, std::vector<bool> mayStall,
                 Marks wanted) {
  return std::make_unique<Zip>(context, std::move(inputs), std::move(mayStall), wanted);
}

} // namespace pipec::runtime
