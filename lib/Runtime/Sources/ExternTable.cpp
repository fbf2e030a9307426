// An `extern source` with a length and `get`, which can therefore be addressed.

#include "Core/Activity.h"
#include "Core/Messages.h"
#include "Sources/ExternSource.h"

#include <set>

namespace pipec::runtime {
namespace {

constexpr size_t kMostRememberedRounds = 1024;

/// Is closed by whoever uses it last: the stage, or a job.
class Instance {
public:
  explicit Instance(const BoundSource &source) : source(source) {
    Activity activity(source.context, &source.stage);
    runApart(source.context, [&] {
      ExternCall call(source.context, source.site);
      call.setArguments(source.arguments);
      handle = call.open();
      try {
        length = call.length(handle);
      } catch (...) {
        source.close(handle);
        throw;
      }
    });
  }
  Instance(const Instance &) = delete;
  ~Instance() { source.closeApart(handle); }

  const BoundSource &source;
  void *handle = nullptr;
  int64_t length = 0;
};

/// An element's handle is its index.
class ExternTable final : public SourceStage {
public:
  ExternTable(Scope &scope, const StagePlan &plan, Marks wanted)
      : SourceStage(scope), source(scope, plan), plan(plan),
        tuner(context.shared<GrainTuner>(plan)),
        strand(source.site.definition->flags & PIPEC_CONCURRENT_GET
                   ? context.shared<Strand>(plan, context.scheduler.callbackLimits())
                   : ownStrand),
        instance(std::make_shared<Instance>(source)) {
    outputTraits = {.length = instance->length,
                    .isAddressable = true,
                    .blocks = true,
                    .defers = context.plan.chunked};
    setFields({source.results.columns.begin(), source.results.columns.begin() + plan.fields.size()},
              wanted);
    scope.noteData([name = source.site.plan.name, length = instance->length] {
      return DataSet{fmt::format("{} elements of '{}'", length, name),
                     static_cast<uint64_t>(length)};
    });
  }

  ChunkPtr pull(const Request &request) override {
    int64_t rows = request.rowsWithin(*traits().length);
    if (rows == 0)
      return Chunk::end();
    try {
      enter(request.pass);
    } catch (const Error &error) {
      context.scheduler.throwIfCancelled();
      return Chunk::end(makeFailure(located(error, plan.location)));
    }
    Column indices = positionsOf(request, rows);
    ChunkPtr results = Chunk::allocate(*context.pool, source.results, rows);
    ChunkPtr output = makeChunk(
        request, rows, {results->columns.begin(), results->columns.begin() + schema().fieldCount},
        indices);
    RowWork work = [this, instance = instance, results, &chunk = *output](int64_t begin,
                                                                          int64_t end) {
      return fetch(*instance, *results, chunk, begin, end);
    };
    if (context.plan.chunked)
      context.scheduler.submit(strand, {}, output, rows, std::move(work), rowBytes * rows);
    else
      context.scheduler.submit(Lane::Caller, {}, output, [&] {
        for (int64_t row = 0; row < rows;)
          row = work(row, rows);
      });
    return output;
  }

  int64_t grain() const override {
    int64_t rows =
        std::min(Strand::kMostRows, context.rowsPerChunk(schema().rowBytes() + rowBytes));
    return tuner.grain(rowBytes > 0 ? std::min(rows, context.rowsOfUnknownSize()) : rows, 1);
  }

  std::string describe(int64_t handle) const override { return describer()(handle); }
  Describer describer() const override { return source.describer(); }

private:
  /// The instance that gave the length serves the first pass. Picks may go back and forth between
  /// the rounds of a repeat, so only a pass that is new opens another.
  void enter(const Pass &pass) {
    bool isFirst = rounds.empty();
    if (pass.epoch != epoch || rounds.size() == kMostRememberedRounds)
      rounds.clear();
    epoch = pass.epoch;
    if ((!rounds.insert(pass.rounds).second || isFirst) && instance)
      return;
    instance = nullptr;
    auto opened = std::make_shared<Instance>(source);
    if (opened->length != traits().length)
      throw dataError("'{}' had {} elements when it was first opened, and now has {}",
                      source.site.plan.name, *traits().length, opened->length);
    instance = std::move(opened);
  }

  int64_t fetch(const Instance &from, Chunk &results, Chunk &output, int64_t begin, int64_t end) {
    Activity activity(context, &plan);
    Stopwatch watch;
    ExternCall call(context, source.site);
    call.setArguments(source.arguments);
    std::vector<Arena> arenas = source.makeArenas();
    int64_t row = begin;
    do {
      int64_t index = output.columns.back().cells<int64_t>()[row];
      for (size_t field = 0; field < arenas.size(); ++field)
        call.setTarget(field, results.cell(source.results, field, row), arenas[field]);
      try {
        call.get(from.handle, index);
      } catch (const Error &error) {
        context.scheduler.throwIfCancelled();
        output.fail(row, makeFailure({failureKind(error), describe(index) + ": " + error.message(),
                                      plan.location, error.cause()}));
      }
    } while (++row < end && watch.elapsed() < Strand::kLongestJob);
    rowBytes = source.adopt(arenas, results) / (row - begin);
    tuner.record(row - begin, watch.elapsed());
    return row;
  }

  const BoundSource source;
  const StagePlan &plan;
  GrainTuner &tuner;
  Strand ownStrand;
  Strand &strand;
  std::shared_ptr<const Instance> instance;
  int64_t epoch = 0;
  /// Those of this epoch that it has been opened for.
  std::set<uint64_t> rounds;
  /// What the latest rows pointed to.
  std::atomic<int64_t> rowBytes = 0;
};

} // namespace

StagePtr openExternTable(Scope &scope, const StagePlan &plan, Marks wanted) {
  return std::make_unique<ExternTable>(scope, plan, wanted);
}

} // namespace pipec::runtime
