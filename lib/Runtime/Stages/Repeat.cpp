// The operator `repeat`: each round is a pass of its input, with draws and shuffles of its own.

#include "Core/Rows.h"
#include "Core/Watchdog.h"
#include "Stages/Order.h"
#include "Stages/Sequence.h"

#include <utility>

namespace pipec::runtime {
namespace {

constexpr int64_t kLongestShared = 256;

class Rounds final : public Parts {
public:
  /// A negative number of `rounds` is endless.
  Rounds(Context &context, const StagePlan &plan, StagePtr rows, int64_t rounds, bool marksRounds,
         bool isSteady)
      : context(context), plan(plan), input(std::move(rows)), depth(plan.repeatDepth),
        marksRounds(marksRounds), isSteady(isSteady),
        roundLength(input->traits().length.value_or(0)) {
    const Schema &given = input->schema();
    schema = {{given.fields().begin(), given.fields().end()},
              given.marks | Marks{.rounds = marksRounds},
              given.origins()};
    count = rounds < 0 ? INT64_MAX : rounds;
    endWhenEmpty = rounds < 0 || isSteady;
    traits = input->traits();
    areMeasured = traits.length.has_value();
    traits.isEndless = rounds < 0 && traits.length != 0;
    if (traits.isEndless)
      traits.length.reset();
    else if (areMeasured)
      traits.length = roundLength * count;
  }

  ChunkPtr pull(int64_t round, const Request &request) override {
    noteRound(round);
    ChunkPtr chunk =
        pullInput({passOf(request.pass, round), request.start, request.count, request.picks});
    uint64_t term = roundTerm(depth, round);
    return addRounds(chunk, [&](int64_t) { return term; });
  }

  /// Rounds that are all alike need not be told apart, however short they are.
  ChunkPtr pullAcross(const Request &request, int64_t rows) override {
    if (!isSteady || !traits.isAddressable || (!request.picks && rows <= roundLength))
      return nullptr;
    noteRound(request.position(rows - 1) / roundLength);
    picks.resize(rows);
    if (request.picks) {
      for (int64_t row = 0; row < rows; ++row)
        picks[row] = request.picks[row] % roundLength;
    } else {
      int64_t position = request.start % roundLength;
      for (int64_t &pick : picks) {
        pick = position;
        position = position + 1 == roundLength ? 0 : position + 1;
      }
    }
    return addRounds(input->pull({request.pass, 0, rows, picks.data()}), [&](int64_t row) {
      return roundTerm(depth, request.position(row) / roundLength);
    });
  }

  void collect(const Pass &pass, Place place, Hints &hints) const override {
    input->collect(passOf(pass, place.part), place.position, hints);
  }

  int64_t grain() const override {
    return isTiny ? context.rowsPerChunk(schema.rowBytes()) : input->grain();
  }
  std::optional<int64_t> length(int64_t round) const override { return input->traits().length; }
  Place locate(int64_t position) const override {
    return {position / roundLength, position % roundLength};
  }

private:
  void noteRound(int64_t round) {
    if (traits.isEndless && std::exchange(latestRound, round) != round)
      context.watchdog->noteRound(plan);
  }

  /// A short round of a steady stream is made once in an epoch, and then shared. Its tensors are
  /// not, since a consumer may write to them.
  ChunkPtr pullInput(const Request &request) {
    if (!isSteady || areMeasured ||
        std::ranges::any_of(schema.fields(), &Type::isNumberTensor, &ColumnSpec::type))
      return input->pull(request);
    Pass epoch{.epoch = request.pass.epoch, .attempt = request.pass.attempt};
    if (!wholeRound || wholeEpoch != epoch || request.start > 0 ||
        request.count <= wholeRound->rows) {
      ChunkPtr chunk = input->pull(request);
      if (!chunk->isLast || chunk->breakage || request.start + chunk->rows > kLongestShared)
        return chunk;
      isTiny = std::ranges::none_of(
          schema.fields(), [](const ColumnSpec &field) { return field.type.hasPayload(); });
      if (request.start > 0)
        return chunk;
      wholeRound = std::move(chunk);
      wholeEpoch = epoch;
    }
    return conformChunk(context, input->schema(), input->schema(), wholeRound);
  }

  Pass passOf(const Pass &whole, int64_t round) const {
    return {.epoch = whole.epoch,
            .rounds = whole.rounds + roundTerm(depth, round),
            .nextRounds =
                round + 1 < count ? whole.rounds + roundTerm(depth, round + 1) : whole.nextRounds,
            .attempt = whole.attempt};
  }

  template <typename TermOfRow>
  ChunkPtr addRounds(const ChunkPtr &chunk, TermOfRow termOf) {
    if (!marksRounds)
      return chunk;
    ChunkPtr output = conformChunk(context, input->schema(), schema, chunk);
    for (int64_t row = 0; row < output->rows; ++row) {
      RowMarks marks = output->marks(schema, row);
      marks.rounds += termOf(row);
      output->setMarks(schema, row, marks);
    }
    return output;
  }

  Context &context;
  const StagePlan &plan;
  const StagePtr input;
  const uint64_t depth;
  const bool marksRounds;
  const bool isSteady;
  const int64_t roundLength; ///< Where it is known.
  std::vector<int64_t> picks;
  int64_t latestRound = 0;
  ChunkPtr wholeRound;
  Pass wholeEpoch;
  /// A round is short and has only scalars, so a request may span many.
  bool isTiny = false;
};

} // namespace

StagePtr makeRepeat(Scope &scope, const StagePlan &plan, StagePtr input, Marks wanted,
                    bool isSteady) {
  Arguments arguments(scope.values, plan);
  int64_t rounds = arguments.has("count") ? arguments.integer("count") : -1;
  if (rounds == 0)
    return makeSlice(std::move(input), 0, 0);
  if (rounds == 1 || input->traits().isEndless)
    return input;
  if (rounds > 0 && input->traits().length > INT64_MAX / rounds)
    throw arguments.invalid("count", "makes more elements than an i64 can count");
  return makeSequence(scope, plan,
                      std::make_unique<Rounds>(scope.context, plan, std::move(input), rounds,
                                               wanted.rounds, isSteady));
}

} // namespace pipec::runtime
