// Merges marks, origins and references.

#include "Stages/MergedInputs.h"

#include "Core/Messages.h"
#include "Core/Rows.h"

namespace pipec::runtime {

void MergedInputs::References::add(const Source &source) {
  if (source.referenceCount() > INT64_MAX - starts.back())
    throw dataError("the inputs have more records than an i64 can count");
  sources.push_back(&source);
  starts.push_back(starts.back() + source.referenceCount());
}

size_t MergedInputs::References::sourceOf(int64_t reference) const {
  return std::ranges::upper_bound(starts, reference) - starts.begin() - 1;
}

std::string MergedInputs::References::describe(int64_t reference) const {
  size_t source = sourceOf(reference);
  return sources[source]->describe(reference - starts[source]);
}

void MergedInputs::References::read(const int64_t *references, int64_t begin, int64_t end,
                                    const ReadTarget &target) const {
  std::vector<int64_t> own(end);
  for (int64_t row = begin; begin < end; begin = row) {
    size_t source = sourceOf(references[begin]);
    for (; row < end && references[row] >= starts[source] && references[row] < starts[source + 1];
         ++row)
      own[row] = references[row] - starts[source];
    sources[source]->read(own.data(), begin, row, target);
  }
}

int64_t MergedInputs::References::readGrain() const {
  int64_t rows = INT64_MAX;
  for (const Source *source : sources)
    rows = std::min(rows, source->readGrain());
  return rows;
}

MergedInputs::MergedInputs(Context &context, std::vector<StagePtr> stages)
    : context(context), inputs(std::move(stages)) {
  std::span<const ColumnSpec> first = inputs[0]->schema().fields();
  std::vector<ColumnSpec> fields(first.begin(), first.end()), origins;
  for (size_t field = 0; field < fields.size(); ++field) {
    if (!fields[field].source)
      continue;
    References &joined = references[field];
    for (const StagePtr &input : inputs)
      joined.add(*input->schema().columns[field].source);
    fields[field] = ColumnSpec::pointingTo(joined);
  }
  Marks marks;
  bool allHaveIdentities = true;
  for (const StagePtr &input : inputs) {
    const Schema &schema = input->schema();
    marks = marks | schema.marks;
    allHaveIdentities &= schema.marks.identity;
    origins.insert(origins.end(), schema.origins().begin(), schema.origins().end());
  }
  marks.identity = allHaveIdentities;
  merged = {std::move(fields), marks, origins};
}

Traits MergedInputs::traits() const {
  Traits traits;
  for (const StagePtr &input : inputs) {
    traits.blocks |= input->traits().blocks;
    traits.defers |= input->traits().defers;
  }
  return traits;
}

int64_t MergedInputs::grain() const {
  int64_t rows = context.rowsPerChunk(merged.rowBytes());
  for (const StagePtr &input : inputs)
    rows = std::min(rows, input->grain());
  return rows;
}

ChunkPtr MergedInputs::pull(size_t input, const Request &request) {
  ChunkPtr chunk =
      conformChunk(context, inputs[input]->schema(), merged, inputs[input]->pull(request));
  if (chunk->rows == 0)
    return chunk;
  if (merged.marks.identity)
    for (Identity &identity : std::span(chunk->identities(merged), chunk->rows))
      identity = derivedIdentity(Derivation::Input, identity, input);
  return references.empty() ? chunk : renumberReferences(input, chunk);
}

ChunkPtr MergedInputs::renumberReferences(size_t input, const ChunkPtr &chunk) {
  ChunkPtr output = Chunk::like(*chunk);
  output->columns = chunk->columns;
  for (const auto &[field, joined] : references)
    output->columns[field] = Column::allocate(*context.pool, merged.columns[field], chunk->rows);
  context.scheduler.submit(
      Lane::Immediate, {&chunk, 1}, output, [this, input, chunk, &to = *output] {
        to.inheritFailures(*chunk, 0, 0, to.rows);
        // Unsigned, since the cell of a failed row holds anything.
        for (const auto &[field, joined] : references)
          for (int64_t row = 0; row < to.rows; ++row)
            to.columns[field].cells<uint64_t>()[row] =
                chunk->columns[field].cells<uint64_t>()[row] + joined.firstOf(input);
      });
  return output;
}

} // namespace pipec::runtime
