// The operator `mix`, which draws an input for each output and ends when that one has no more.

#include "Core/Rows.h"
#include "Core/StreamingStage.h"
#include "Stages/MergedInputs.h"
#include "Stages/MixChoice.h"
#include "Stages/Order.h"

namespace pipec::runtime {
namespace {

class Mix final : public StreamingStage {
public:
  Mix(Scope &scope, const StagePlan &plan, std::vector<StagePtr> stages)
      : StreamingStage(scope, plan), inputs(context, std::move(stages)),
        choice(scope, plan, inputs.size()) {
    outputSchema = inputs.schema();
    outputTraits = inputs.traits();
    outputTraits.isEndless = true;
    for (size_t input = 0; input < inputs.size(); ++input) {
      const Traits &part = inputs[input].traits();
      outputTraits.isEndless &= part.isEndless || !choice.mayChoose(input);
      knowsEnds &= part.length || part.isAddressable;
    }
  }

  void prepare(const Pass &pass) override {
    for (size_t input = 0; input < inputs.size(); ++input)
      if (choice.mayChoose(input))
        inputs.prepare(input, pass);
  }

  int64_t grain() const override { return inputs.grain(); }

private:
  /// A hint is how many rows each input has given.
  void restart(std::span<const int64_t> hint) override {
    given.assign(hint.begin(), hint.end());
    given.resize(inputs.size());
    choice.seek(pass(), position());
  }

  bool canRestart(std::span<const int64_t> hint) const override {
    return areCounts(hint, inputs.size());
  }

  void collectInputs(const Pass &pass, std::span<const int64_t> hint, Hints &hints) const override {
    for (size_t input = 0; input < inputs.size(); ++input)
      inputs[input].collect(pass, hint[input], hints);
  }

  ChunkPtr discard(int64_t most) override {
    constexpr int64_t kRowsBetweenCancels = 1 << 20;
    if (!knowsEnds)
      return StreamingStage::discard(most);
    auto chunk = std::make_shared<Chunk>();
    while (chunk->rows < std::min(most, kRowsBetweenCancels) && !chunk->isLast) {
      size_t input = choice.next();
      chunk->isLast = given[input]++ == inputs[input].traits().limit();
      chunk->rows += !chunk->isLast;
    }
    return chunk;
  }

  ChunkPtr produce(int64_t count) override {
    if (position() == 0)
      prepare(pass());
    note(position(), given);
    // The choices stop at an end that is known, so that nothing is read beyond it.
    std::vector<int64_t> wanted(inputs.size());
    chosen.clear();
    for (bool hasEnded = false; std::ssize(chosen) < count && !hasEnded;) {
      size_t input = chosen.emplace_back(choice.next());
      hasEnded = given[input] + wanted[input]++ == inputs[input].traits().limit();
    }
    std::vector<ChunkPtr> pieces(inputs.size());
    for (size_t input = 0; input < inputs.size(); ++input)
      if (wanted[input] > 0)
        pieces[input] = inputs.pull(input, {pass(), given[input], wanted[input]});
    return merge(pieces);
  }

  ChunkPtr merge(std::vector<ChunkPtr> &pieces) {
    std::vector<int64_t> next(pieces.size()), ends(pieces.size());
    std::vector<ChunkPtr> pulled;
    int64_t rows = 0;
    for (size_t input = 0; input < pieces.size(); ++input) {
      next[input] = rows;
      ends[input] = rows += pieces[input] ? pieces[input]->rows : 0;
      if (pieces[input])
        pulled.push_back(pieces[input]);
    }
    ChunkPtr ending = std::make_shared<Chunk>();
    picks.clear();
    for (size_t input : chosen) {
      if (next[input] == ends[input]) {
        ending = pieces[input];
        break;
      }
      picks.push_back(next[input]++);
      ++given[input];
    }
    ChunkPtr output = selectRows(context, schema(), joinChunks(context, schema(), pulled), picks);
    output->endLike(*ending);
    return output;
  }

  MergedInputs inputs;
  MixChoice choice;
  /// Whether it can tell where it ends without pulling.
  bool knowsEnds = true;
  std::vector<int64_t> given;
  std::vector<size_t> chosen;
  std::vector<int64_t> picks;
};

} // namespace

StagePtr makeMix(Scope &scope, const StagePlan &plan, std::vector<StagePtr> inputs) {
  return std::make_unique<Mix>(scope, plan, std::move(inputs));
}

} // namespace pipec::runtime
