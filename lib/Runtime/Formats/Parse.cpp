// Runs a format's parsers on the compute threads.

#include "Core/Metering/Charge.h"
#include "Formats/RecordFiles.h"

namespace pipec::runtime {
namespace {

class Parse final : public Transform {
public:
  Parse(std::shared_ptr<const RecordFiles> given, const Schema &input)
      : files(std::move(given)), context(files->context) {
    std::vector<ColumnSpec> fields;
    fields.reserve(files->plan.fields.size());
    for (const FieldPlan &field : files->plan.fields)
      fields.push_back(ColumnSpec::of(field.type));
    outputSchema = {std::move(fields), input.marks, input.origins()};
  }

  ChunkPtr apply(const ChunkPtr &input, const Pass &pass) override {
    ChunkPtr output = Chunk::like(*input);
    for (const ColumnSpec &spec : schema().fields())
      output->columns.push_back(Column::allocate(*context.pool, spec, input->rows));
    output->columns.insert(output->columns.end(), input->columns.begin() + 1, input->columns.end());
    context.scheduler.submit(
        context.plan.chunked ? Lane::Compute : Lane::Caller, {&input, 1}, output,
        [this, input, runs = findRuns(*input), &chunk = *output] { parse(*input, runs, chunk); });
    return output;
  }

  int64_t grain() const override { return context.rowsPerChunk(2 * schema().rowBytes()); }

  Traits adjust(Traits traits) const override {
    traits.defers = true;
    return traits;
  }

private:
  /// Neighbouring rows that have one parser.
  struct Run {
    int64_t end = 0;
    std::shared_ptr<const Parser> parser;
  };

  static const int64_t *handlesOf(const Chunk &chunk) {
    return chunk.columns.back().cells<int64_t>();
  }

  std::vector<Run> findRuns(const Chunk &input) const {
    std::vector<Run> runs;
    const int64_t *handles = handlesOf(input);
    for (int64_t row = 0; row < input.rows; ++row) {
      const std::shared_ptr<const Parser> &parser = files->parsers[fileOf(handles[row])];
      if (runs.empty() || runs.back().parser != parser)
        runs.push_back({0, parser});
      runs.back().end = row + 1;
    }
    return runs;
  }

  void parse(const Chunk &input, std::span<const Run> runs, Chunk &output) const {
    Charge parsing(Work::Parse);
    output.inheritFailures(input, 0, 0, input.rows);
    Arena arena = context.makeArena();
    std::vector<std::byte *> cells(schema().fieldCount);
    input.forEachSoundRun([&](int64_t begin, int64_t soundEnd) {
      for (int64_t end = 0; begin < soundEnd; begin = end) {
        while (runs.front().end <= begin)
          runs = runs.subspan(1);
        end = std::min(runs.front().end, soundEnd);
        for (size_t field = 0; field < cells.size(); ++field)
          cells[field] = output.cell(schema(), field, begin);
        const PipecString *records = input.columns[0].cells<PipecString>();
        auto fail = [&](int64_t row, const std::string &fault) {
          output.fail(begin + row, files->failure(handlesOf(input)[begin + row], fault));
        };
        runs.front().parser->parse(
            {{records + begin, records + end}, cells, arena, std::ref(fail)});
      }
    });
    Charge::noteBytes(input.rows * schema().rowBytes() + arena.allocated());
    keepPayloads(input, arena, output);
    ++context.counters.tasks;
  }

  /// The first column that points to anything owns it all, and the others borrow from that.
  void keepPayloads(const Chunk &input, Arena &arena, Chunk &output) const {
    std::shared_ptr<Payloads> owner;
    for (const Column &column : std::span(output.columns).first(schema().fieldCount)) {
      if (!column.payloads)
        continue;
      column.payloads->adopt(arena);
      column.payloads->borrow(owner ? owner : input.columns[0].payloads);
      if (!owner)
        owner = column.payloads;
    }
  }

  const std::shared_ptr<const RecordFiles> files;
  Context &context;
};

} // namespace

std::unique_ptr<Transform> makeParse(std::shared_ptr<const RecordFiles> files,
                                     const Schema &input) {
  return std::make_unique<Parse>(std::move(files), input);
}

} // namespace pipec::runtime
