// The wrappers pass every call on unchanged.

#include "Core/Metering/Metered.h"

#include "Core/Metering/Recorder.h"

namespace pipec::runtime {
namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;

Account *accountOf(const Meter &meter) {
  return meter.isFolded || meter.delivers ? nullptr : meter.accounts.front();
}

class MeteredStage final : public Stage {
public:
  MeteredStage(Meter &meter, StagePtr stage, bool counts)
      : meter(meter), stage(std::move(stage)), counts(counts) {
    outputSchema = this->stage->schema();
    outputTraits = this->stage->traits();
    meter.isOpen.store(true, kRelaxed);
    meter.isAddressed.store(traits().isAddressable, kRelaxed);
    if (traits().length)
      meter.length.store(*traits().length, kRelaxed);
  }

  ChunkPtr pull(const Request &request) override {
    Charge charge(accountOf(meter));
    return count(stage->pull(request), request.picks ? std::nullopt : std::optional(request.start));
  }
  ChunkPtr pullSome(const Pass &pass, int64_t start) override {
    Charge charge(accountOf(meter));
    return count(stage->pullSome(pass, start), start);
  }
  bool awaitSome(const Pass &pass, int64_t start,
                 std::chrono::steady_clock::time_point deadline) override {
    Charge charge(accountOf(meter));
    return stage->awaitSome(pass, start, deadline);
  }
  void prepare(const Pass &pass) override { stage->prepare(pass); }
  std::optional<HeldRows> findHeldRows() override { return stage->findHeldRows(); }
  void collect(const Pass &pass, int64_t position, Hints &hints) const override {
    stage->collect(pass, position, hints);
  }
  int64_t grain() const override { return stage->grain(); }

private:
  ChunkPtr count(ChunkPtr chunk, std::optional<int64_t> start) {
    if (counts)
      meter.elements.fetch_add(chunk->rows, kRelaxed);
    if (start && chunk->isLast && !chunk->breakage && !traits().length)
      meter.length.store(*start + chunk->rows, kRelaxed);
    return chunk;
  }

  Meter &meter;
  const StagePtr stage;
  const bool counts;
};

class MeteredTransform final : public Transform {
public:
  MeteredTransform(Meter &meter, std::unique_ptr<Transform> transform, bool counts)
      : meter(meter), transform(std::move(transform)), counts(counts) {
    outputSchema = this->transform->schema();
    meter.isOpen.store(true, kRelaxed);
  }

  ChunkPtr apply(const ChunkPtr &input, const Pass &pass) override {
    Charge charge(accountOf(meter));
    if (counts)
      meter.elements.fetch_add(input->rows, kRelaxed);
    return transform->apply(input, pass);
  }
  int64_t grain() const override { return transform->grain(); }
  Traits adjust(Traits traits) const override { return transform->adjust(traits); }

private:
  Meter &meter;
  const std::unique_ptr<Transform> transform;
  const bool counts;
};

} // namespace

StagePtr metered(Context &context, const StagePlan &plan, StagePtr stage) {
  if (!context.recorder)
    return stage;
  return std::make_unique<MeteredStage>(context.recorder->meterOf(&plan), std::move(stage),
                                        plan.name != "map");
}

std::unique_ptr<Transform> metered(Context &context, const StagePlan &plan,
                                   std::unique_ptr<Transform> transform) {
  if (!context.recorder)
    return transform;
  return std::make_unique<MeteredTransform>(context.recorder->meterOf(&plan), std::move(transform),
                                            plan.name == "map");
}

} // namespace pipec::runtime
