// Opens an account for each kind of work that the plan says a stage may do.

#include "Core/Metering/Ledger.h"

#include "Core/Metering/Place.h"
#include "Core/OperatorTable.h"
#include "Core/Plan.h"

#include <algorithm>

namespace pipec::runtime {
namespace {

using Callee = StepPlan::Callee;

struct Label {
  Work work;
  std::string name;
};

/// Passes put the functions on images in place of `decode_image`.
Label labelBuiltin(const std::string &name) {
  if (name == "hold_image")
    return {Work::Decode, "decode_image into the cache"};
  if (name == "recall_image" || name == "held_size")
    return {Work::Decode, "decode_image from the cache"};
  if (name == "decode_resized")
    return {Work::Decode, "decode_image"};
  if (name == "parse_example" || name == "parse_json")
    return {Work::Parse, name};
  return {name == "read_file" ? Work::Read : Work::Text, name};
}

bool readsFiles(const StagePlan &stage) {
  return factsOf(stage.name).has(OperatorFacts::ReadsFiles);
}

const KernelPlan *kernelOf(const StagePlan &stage) {
  return stage.kernel ? &*stage.kernel : stage.nestedSetup ? &stage.nestedSetup->kernel : nullptr;
}

bool isCheap(const StagePlan &stage) {
  const KernelPlan *kernel = kernelOf(stage);
  return !readsFiles(stage) && !stage.mayStall && (!kernel || kernel->cost < Cost::Heavy) &&
         std::ranges::all_of(stage.nestedStages, isCheap);
}

std::optional<int64_t> findStaticBytes(const StagePlan &stage) {
  int64_t bytes = 0;
  for (const FieldPlan &field : stage.fields) {
    if (!field.type.isStatic() || field.type.scalar == ScalarType::String)
      return std::nullopt;
    bytes = saturatingSum(bytes, field.type.denseBytes(field.type.shape));
  }
  return bytes;
}

class LedgerBuilder {
public:
  LedgerBuilder(Ledger &ledger, Recorder &recorder, const PipelinePlan &plan)
      : ledger(ledger), recorder(recorder), plan(plan) {}

  void build() {
    ledger.builtins.resize(plan.builtins.size());
    ledger.externs.resize(plan.externs.size());
    open(ledger.consumer, {Work::Step, "training step"});
    open(ledger.consumer, {Work::Wait, "waiting for data"});
    Meter &setup = ledger.meters.emplace_back();
    setup.facts.name = "setup";
    setup.facts.location = plan.location;
    setup.facts.lines = {Place(plan.location).line};
    open(setup, {Work::Open, "opening"});
    addStages(plan.stages, 0, /*isFolded=*/false);
    ledger.meters.back().delivers = plan.stages.back().name == "prefetch";
  }

private:
  Account &open(Meter &meter, const Label &label, const std::string &location = {}) {
    PartFigures facts{{label.name, location.empty() ? meter.facts.location : location}, label.work};
    Account &account = ledger.accounts.emplace_back(
        recorder, meter, static_cast<uint32_t>(ledger.accounts.size()), std::move(facts));
    meter.accounts.push_back(&account);
    return account;
  }

  void addStages(const std::vector<StagePlan> &stages, int nesting, bool isFolded) {
    for (const StagePlan &stage : stages) {
      Meter &meter = ledger.meters.emplace_back();
      meter.isFolded = isFolded;
      meter.staticBytes = findStaticBytes(stage);
      describe(meter.facts, stage, stages, nesting);
      addOwnAccounts(meter, stage);
      addKernelAccounts(meter, stage);
      addStages(stage.nestedStages, nesting + 1,
                plan.chunked && std::ranges::all_of(stage.nestedStages, isCheap));
    }
  }

  void describe(StageFigures &facts, const StagePlan &stage, const std::vector<StagePlan> &stages,
                int nesting) const {
    facts.name = stage.name == "extern_source" ? plan.externs[stage.externIndex].name : stage.name;
    facts.op = stage.name;
    facts.location = stage.location;
    facts.isOnDisk = stage.name == "cache" && stage.arguments.contains("directory");
    facts.capacity = stage.capacity;
    facts.nesting = nesting;
    for (size_t input : stage.inputs)
      facts.inputs.push_back(stages[input].number);
    if (!stage.nestedStages.empty())
      facts.nestedOutput = stage.nestedStages.back().number;
    facts.hasKernel = stage.kernel.has_value();
    facts.isFused = stage.work->isFused;
    facts.hasFixedValues = stage.work->hasFixedValues;
    facts.hasFixedOrder = stage.work->hasFixedOrder;
    facts.lines = stage.work->lines;
    if (int line = Place(stage.location).line; !std::ranges::binary_search(facts.lines, line))
      facts.lines.insert(std::ranges::upper_bound(facts.lines, line), line);
  }

  void addOwnAccounts(Meter &meter, const StagePlan &stage) {
    if (readsFiles(stage)) {
      open(meter, {Work::Read, "reading"});
      open(meter, {Work::Inflate, "decompressing"});
      meter.computing = &open(meter, {Work::Parse, "parsing"});
      meter.computing->facts.isPooled = plan.chunked;
    } else if (stage.name == "extern_source") {
      ledger.externs[stage.externIndex] =
          &open(meter, {Work::Extern, "extern source " + meter.facts.name});
    } else if (stage.name == "to_device") {
      open(meter, {Work::Transfer, "transfer"});
    } else if (meter.facts.isOnDisk) {
      open(meter, {Work::Read, "reading and writing"});
    } else {
      open(meter, {Work::Arrange, "arranging"});
    }
    open(meter, {Work::Open, "opening"});
  }

  void addKernelAccounts(Meter &meter, const StagePlan &stage) {
    const KernelPlan *kernel = kernelOf(stage);
    if (!kernel && stage.name != "batch")
      return;
    size_t first = meter.accounts.size();
    meter.paging = &open(meter, {Work::Open, "touching new memory"});
    meter.paging->facts.isWarmUp = true;
    for (const StepPlan &call : stage.work->calls)
      addCall(meter, call);
    StepPlan generated = stage.work->generated.value_or(StepPlan());
    PartFigures &facts =
        open(meter, {Work::Generated, kernel ? "generated code" : "copying"}, generated.location)
            .facts;
    facts.cache = generated.cache;
    facts.innerLocation = generated.innerLocation;
    if (stage.name == "map" || stage.name == "batch")
      meter.computing = meter.accounts.back();
    for (Account *account : std::span(meter.accounts).subspan(first))
      account->facts.isPooled = stage.parallel && (!kernel || kernel->cost != Cost::Blocking);
  }

  void addCall(Meter &meter, const StepPlan &call) {
    if (call.callee == Callee::Extern) {
      const ExternPlan &callee = plan.externs[call.site];
      Account &account = share(meter, {Work::Extern, "extern " + callee.name}, call);
      account.facts.hasEffects = callee.kind == ExternKind::Function;
      ledger.externs[call.site] = &account;
    } else if (call.callee == Callee::Builtin) {
      const std::string &name = plan.builtins[call.site].name;
      ledger.builtins[call.site] = &share(meter, labelBuiltin(name), call);
      if (name == "decode_resized")
        share(meter, {Work::Resize, "resize"}, {.cache = {.saved = call.cache.saved}});
    } else {
      share(meter,
            call.callee == Callee::Resize ? Label{Work::Resize, "resize"}
                                          : Label{Work::Decode, "decode_image"},
            call);
    }
  }

  /// The calls of one function on one line share an account. So do all the decodes of a stage, and
  /// its resizes to one size.
  Account &share(Meter &meter, const Label &label, const StepPlan &call) {
    bool hasSite = call.callee == Callee::Builtin || call.callee == Callee::Extern;
    auto found = std::ranges::find_if(meter.accounts, [&](const Account *account) {
      return account->facts.name == label.name && account->target == call.target &&
             (!hasSite || Place(account->facts.location) == Place(call.location));
    });
    if (found == meter.accounts.end()) {
      Account &account = open(meter, label, call.location);
      account.facts.cache = call.cache;
      account.target = call.target;
      return account;
    }
    Cacheability &cache = (*found)->facts.cache;
    cache = {std::min(cache.saved, call.cache.saved), cache.isKept || call.cache.isKept};
    return **found;
  }

  Ledger &ledger;
  Recorder &recorder;
  const PipelinePlan &plan;
};

} // namespace

Ledger::Ledger(Recorder &recorder, const PipelinePlan &plan) {
  LedgerBuilder(*this, recorder, plan).build();
}

} // namespace pipec::runtime
