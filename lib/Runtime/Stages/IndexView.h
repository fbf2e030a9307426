// The base of stages that only choose positions of an input that can be addressed.

#ifndef PIPEC_RUNTIME_STAGES_INDEX_VIEW_H
#define PIPEC_RUNTIME_STAGES_INDEX_VIEW_H

#include "Core/Stage.h"

namespace pipec::runtime {

/// It rewrites the request, and touches no row.
class IndexView : public Stage {
public:
  ChunkPtr pull(const Request &request) override {
    picks.resize(request.rowsWithin(limit(request.pass)));
    if (picks.empty())
      return Chunk::end();
    choose(request, picks);
    Pass pass = request.pass;
    pass.dealt = 0;
    ChunkPtr chunk = input->pull({pass, 0, std::ssize(picks), picks.data()});
    chunk->isLast = chunk->rows < request.count;
    return chunk;
  }

  int64_t grain() const override { return input->grain(); }

protected:
  explicit IndexView(StagePtr rows) : input(std::move(rows)) {
    outputSchema = input->schema();
    outputTraits = input->traits();
  }

  virtual int64_t limit(const Pass &pass) const { return traits().limit(); }
  /// Writes the input's positions for the first rows of the request.
  virtual void choose(const Request &request, std::span<int64_t> positions) = 0;

  const StagePtr input;

private:
  std::vector<int64_t> picks;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_STAGES_INDEX_VIEW_H
