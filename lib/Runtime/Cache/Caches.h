// The operator `cache`, and what its two kinds share.

#ifndef PIPEC_RUNTIME_CACHE_CACHES_H
#define PIPEC_RUNTIME_CACHE_CACHES_H

#include "Core/Rows.h"
#include "Stages/Stages.h"

namespace pipec::runtime {

/// A hit skips the transforms of `chain`. Each throws Error.
StagePtr makeMemoryCache(Scope &scope, const StagePlan &plan, Chain chain);
StagePtr makeDiskCache(Scope &scope, const StagePlan &plan, Chain chain);

/// A store holds fields alone: the marks and origins of a row are those that the input gave it.
class CacheStage : public Stage {
public:
  void collect(const Pass &pass, int64_t position, Hints &hints) const final {
    chain.input().collect(pass, position, hints);
  }

protected:
  CacheStage(Context &context, Chain covered);

  const Identity *identitiesOf(const Chunk &input) const {
    return input.identities(chain.input().schema());
  }
  /// Room for the fields of the rows of `input`, beside its marks and origins.
  ChunkPtr allocateFor(const Chunk &input) const;
  /// Runs the covered transforms on some rows of `input`, at least one.
  ChunkPtr compute(const ChunkPtr &input, std::span<const int64_t> rows, const Pass &pass) const;
  /// Copies fields to `output`, which then is not ready before `input` is.
  void merge(std::vector<RowTransfer> transfers, const ChunkPtr &input,
             const ChunkPtr &output) const;

  Context &context;
  const Chain chain;
  /// The schema of the fields alone.
  const Schema stored;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CACHE_CACHES_H
