// The operators `take` and `skip`, which shift and cut the request.

#include "Stages/Order.h"

namespace pipec::runtime {
namespace {

class Slice final : public Stage {
public:
  Slice(StagePtr rows, int64_t first, std::optional<int64_t> count)
      : input(std::move(rows)), first(first), most(count.value_or(INT64_MAX - first)) {
    outputSchema = input->schema();
    outputTraits = input->traits();
    if (traits().length)
      most = std::clamp<int64_t>(*traits().length - first, 0, most);
    if (traits().length || (count && traits().isAddressable) || most == 0)
      outputTraits.length = most;
    outputTraits.isEndless &= !count && most > 0;
  }

  ChunkPtr pull(const Request &request) override {
    int64_t rows = request.rowsWithin(most);
    if (rows == 0)
      return Chunk::end();
    Request shifted{request.pass, first + request.start, rows};
    if (request.picks) {
      picks.resize(rows);
      for (int64_t row = 0; row < rows; ++row)
        picks[row] = saturatingSum(first, request.picks[row]);
      shifted = {request.pass, 0, rows, picks.data()};
    }
    ChunkPtr chunk = input->pull(shifted);
    chunk->isLast = chunk->rows < request.count;
    return chunk;
  }

  void collect(const Pass &pass, int64_t position, Hints &hints) const override {
    if (position < most)
      input->collect(pass, first + position, hints);
  }

  int64_t grain() const override { return input->grain(); }

private:
  const StagePtr input;
  const int64_t first;
  int64_t most;
  std::vector<int64_t> picks;
};

} // namespace

StagePtr makeSlice(StagePtr input, int64_t first, std::optional<int64_t> count) {
  if (first == 0 && !count)
    return input;
  return std::make_unique<Slice>(std::move(input), first, count);
}

} // namespace pipec::runtime
