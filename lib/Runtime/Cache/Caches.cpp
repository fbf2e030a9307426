// Computes the misses of a chunk, and puts them among its hits.

#include "Cache/Caches.h"

namespace pipec::runtime {

CacheStage::CacheStage(Context &context, Chain covered)
    : context(context), chain(std::move(covered)),
      stored({chain.schema().fields().begin(), chain.schema().fields().end()}, {}, {}) {
  outputSchema = chain.schema();
  outputTraits = chain.traits();
}

ChunkPtr CacheStage::allocateFor(const Chunk &input) const {
  ChunkPtr output = Chunk::allocate(*context.pool, stored, input.rows);
  output->endLike(input);
  output->columns.insert(output->columns.end(),
                         input.columns.begin() + chain.input().schema().fieldCount,
                         input.columns.end());
  return output;
}

ChunkPtr CacheStage::compute(const ChunkPtr &input, std::span<const int64_t> rows,
                             const Pass &pass) const {
  // A request that expected hits may be far longer than a job should be.
  std::vector<ChunkPtr> pieces;
  for (size_t count = 0; !rows.empty(); rows = rows.subspan(count)) {
    count = std::min<size_t>(rows.size(), 2 * chain.grain());
    ChunkPtr piece = static_cast<int64_t>(count) == input->rows
                         ? input
                         : selectRows(context, chain.input().schema(), input, rows.first(count));
    pieces.push_back(chain.apply(piece, pass));
  }
  return joinChunks(context, schema(), pieces);
}

void CacheStage::merge(std::vector<RowTransfer> transfers, const ChunkPtr &input,
                       const ChunkPtr &output) const {
  transferRows(context, stored, std::move(transfers), output);
  if (!input->isReady())
    context.scheduler.submit(Lane::Immediate, {&input, 1}, output, [] {});
}

} // namespace pipec::runtime
