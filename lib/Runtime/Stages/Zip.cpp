// The operator `zip`, which sets the columns of its inputs side by side.

#include "Stages/Stages.h"

namespace pipec::runtime {
namespace {

class Zip final : public Stage {
public:
  Zip(Context &context, std::vector<StagePtr> stages, bool needsIdentity)
      : context(context), inputs(std::move(stages)) {
    std::vector<ColumnSpec> fields, origins;
    outputTraits = {.length = INT64_MAX, .isAddressable = true};
    for (const StagePtr &input : inputs) {
      const Schema &columns = input->schema();
      fields.insert(fields.end(), columns.fields().begin(), columns.fields().end());
      origins.insert(origins.end(), columns.origins().begin(), columns.origins().end());
      const Traits &other = input->traits();
      // An unknown length is less than any other.
      outputTraits.length = std::min(outputTraits.length, other.length);
      outputTraits.isAddressable &= other.isAddressable;
      outputTraits.blocks |= other.blocks;
      outputTraits.defers |= other.defers;
    }
    outputSchema = {std::move(fields), needsIdentity, origins};
  }

  ChunkPtr pull(const Request &request) override {
    Request shared = request;
    if (traits().length)
      shared.count = request.rowsWithin(*traits().length);
    if (shared.count == 0)
      return Chunk::end();

    auto output = std::make_shared<Chunk>();
    output->rows = shared.count;
    std::vector<ChunkPtr> parts;
    for (const StagePtr &input : inputs) {
      parts.push_back(input->pull(shared));
      output->rows = std::min(output->rows, parts.back()->rows);
    }
    output->isLast = output->rows < request.count;
    // Damage where the shortest input ends still counts: it may be a checksum over earlier rows.
    for (const ChunkPtr &part : parts)
      if (!output->breakage && part->rows == output->rows)
        output->breakage = part->breakage;
    if (output->rows == 0)
      return output;

    shareColumns(parts, *output);
    context.scheduler.submit(Lane::Immediate, parts, output, [parts, &chunk = *output] {
      for (const ChunkPtr &part : parts)
        chunk.inheritFailures(*part, 0, 0, chunk.rows);
    });
    return output;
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
    if (schema().hasIdentity) {
      columns.push_back(Column::allocate(*context.pool, ColumnSpec::identity(), output.rows));
      std::vector<Identity> members(parts.size());
      for (int64_t row = 0; row < output.rows; ++row) {
        for (size_t i = 0; i < parts.size(); ++i)
          members[i] = parts[i]->identities(inputs[i]->schema())[row];
        output.identities(schema())[row] = groupIdentity(Grouping::Zip, members);
      }
    }
    for (size_t i = 0; i < parts.size(); ++i)
      columns.insert(columns.end(), parts[i]->columns.begin() + inputs[i]->schema().firstOrigin(),
                     parts[i]->columns.end());
  }

  Context &context;
  const std::vector<StagePtr> inputs;
};

} // namespace

StagePtr makeZip(Context &context, std::vector<StagePtr> inputs, bool needsIdentity) {
  return std::make_unique<Zip>(context, std::move(inputs), needsIdentity);
}

} // namespace pipec::runtime
