// Applies transforms one after another.

#include "Stages/Stages.h"

namespace pipec::runtime {
namespace {

class ChainStage final : public Stage {
public:
  explicit ChainStage(Chain transforms) : chain(std::move(transforms)) {
    outputSchema = chain.schema();
    outputTraits = chain.traits();
  }

  ChunkPtr pull(const Request &request) override {
    return chain.apply(chain.input().pull(request), request.pass);
  }
  void prepare(const Pass &pass) override { chain.input().prepare(pass); }
  void collect(const Pass &pass, int64_t position, Hints &hints) const override {
    chain.input().collect(pass, position, hints);
  }
  int64_t grain() const override { return chain.grain(); }

private:
  Chain chain;
};

} // namespace

Chain::Chain(StagePtr input) : head(std::move(input)), chainTraits(head->traits()) {}

void Chain::append(std::unique_ptr<Transform> transform) {
  chainTraits = transform->adjust(chainTraits);
  transforms.push_back(std::move(transform));
}

const Schema &Chain::schema() const {
  return transforms.empty() ? head->schema() : transforms.back()->schema();
}

int64_t Chain::grainAfter(int64_t inputGrain) const {
  int64_t rows = inputGrain;
  for (const auto &transform : transforms)
    rows = std::min(rows, transform->grain());
  return rows;
}

ChunkPtr Chain::apply(ChunkPtr chunk, const Pass &pass) const {
  if (chunk->rows == 0)
    return Chunk::like(*chunk);
  for (const auto &transform : transforms)
    chunk = transform->apply(chunk, pass);
  return chunk;
}

StagePtr Chain::toStage() && {
  return transforms.empty() ? std::move(head) : std::make_unique<ChainStage>(std::move(*this));
}

} // namespace pipec::runtime
