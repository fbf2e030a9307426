// Also derives what is not measured: the bytes of stages that only pass elements on.

#include "Core/Metering/Reading.h"

#include "Core/OperatorTable.h"

#include <algorithm>

namespace pipec::runtime {
namespace {

PartFigures readAccount(const Account &account) {
  PartFigures part = account.facts;
  part.account = account.number;
  part.calls = account.calls;
  part.cpuSeconds = toSeconds(account.cpu);
  part.threadSeconds = toSeconds(account.threadTime);
  part.busySeconds = toSeconds(account.busy);
  part.bytes = static_cast<double>(account.bytes);
  part.wholeBytes = static_cast<double>(account.wholeBytes);
  return part;
}

/// Moves the time of sampled calls out of their kernel's. Stalls take from the time that it was off
/// its core first, and then from its CPU time.
void shareOutSamples(const Meter &meter, std::vector<PartFigures> &parts) {
  auto kernel = std::ranges::find(parts, Work::Generated, &PartFigures::work);
  if (kernel == parts.end())
    return;
  double allCpu = kernel->cpuSeconds, allThreads = kernel->threadSeconds;
  double allBusy = kernel->busySeconds;
  double brief = 0, stalled = 0;
  for (const Account *account : meter.accounts) {
    brief += toSeconds(account->brief);
    stalled += toSeconds(account->stalled);
  }
  double asleep = std::clamp(allThreads - allCpu, 0.0, stalled);
  double computed = std::max(brief + stalled - asleep, allCpu);
  for (size_t index = 0; index < parts.size(); ++index) {
    const Account &account = *meter.accounts[index];
    double sleep = asleep * ratio(toSeconds(account.stalled), stalled);
    double share = ratio(toSeconds(account.brief + account.stalled) - sleep, computed);
    double cpu = share * allCpu, threads = sleep + share * (allThreads - asleep);
    auto move = [](double &from, double &to, double amount) {
      from = std::max(0.0, from - amount);
      to += amount;
    };
    move(kernel->cpuSeconds, parts[index].cpuSeconds, cpu);
    move(kernel->threadSeconds, parts[index].threadSeconds, threads);
    move(kernel->busySeconds, parts[index].busySeconds, allBusy * ratio(threads, allThreads));
  }
}

StageFigures readMeter(const Meter &meter, const RunFigures &run) {
  StageFigures stage = meter.facts;
  stage.elements = meter.elements;
  stage.isAddressed = meter.isAddressed;
  if (int64_t length = meter.length; length >= 0)
    stage.length = length;
  for (const Account *account : meter.accounts)
    stage.work.push_back(readAccount(*account));
  shareOutSamples(meter, stage.work);

  double threadSeconds = 0;
  for (const PartFigures &part : stage.work) {
    stage.cpuSeconds += part.cpuSeconds;
    threadSeconds += part.threadSeconds;
    stage.kernelRows += part.work == Work::Generated ? part.calls : 0;
  }
  auto timeIn = [&](State state) { return toSeconds(meter.times[static_cast<size_t>(state)]); };
  stage.busySeconds = timeIn(State::Busy);
  stage.threadWaitSeconds = timeIn(State::AwaitsThread);
  stage.inputWaitSeconds = timeIn(State::AwaitsInput) + (meter.delivers ? run.waitSeconds : 0);
  stage.outputWaitSeconds = std::max(0.0, run.seconds() - stage.busySeconds -
                                              stage.threadWaitSeconds - stage.inputWaitSeconds);
  stage.width = ratio(threadSeconds, stage.busySeconds);
  stage.peakWidth = meter.peakThreads;
  stage.queueDepth = ratio(meter.queuedRows, meter.takes);
  stage.queueReady = ratio(meter.readyRows, meter.takes);
  return stage;
}

/// What the stage's kernel wrote, or what the last step of a source gave.
double findMeasuredBytes(const StageFigures &stage) {
  auto bytesOf = [&](Work work) {
    auto part = std::ranges::find(stage.work, work, &PartFigures::work);
    return part == stage.work.end() ? 0 : part->bytes;
  };
  if (!stage.inputs.empty())
    return bytesOf(Work::Generated);
  for (Work work : {Work::Extern, Work::Parse, Work::Inflate})
    if (bytesOf(work) > 0)
      return bytesOf(work);
  // Opening reads the start of a stream, or all of a file that it indexes.
  return bytesOf(Work::Read) + (stage.isAddressed ? 0 : bytesOf(Work::Open));
}

double deriveBytes(const StageFigures &stage, const Meter &meter,
                   const std::vector<StageFigures> &stages) {
  auto elements = static_cast<double>(stage.elements);
  if (meter.staticBytes)
    return elements * static_cast<double>(*meter.staticBytes);
  double measured = findMeasuredBytes(stage);
  bool computes = stage.hasKernel ? factsOf(stage.op).form == Form::Reshapes : stage.op == "batch";
  if (stage.inputs.empty() || (computes && measured > 0))
    return measured;
  // Any other stage gives elements like those of its inputs, but perhaps more or fewer.
  const OperatorFacts &facts = factsOf(stage.op);
  bool usesAll = stage.nestedOutput || facts.form == Form::Merges ||
                 facts.has(OperatorFacts::WritesAnew) || stage.op == "unbatch";
  double bytes = 0;
  for (size_t index : stage.nestedOutput ? std::vector{*stage.nestedOutput} : stage.inputs) {
    const StageFigures &input = stages[index];
    bytes += input.bytes * (usesAll ? 1 : ratio(elements, input.elements));
  }
  return bytes;
}

/// Inputs come before their users, and nested stages after the one that holds them.
void deriveFlows(const Ledger &ledger, std::vector<StageFigures> &stages, size_t begin,
                 int nesting) {
  for (size_t index = begin; index < stages.size() && stages[index].nesting >= nesting; ++index) {
    StageFigures &stage = stages[index];
    if (stage.nesting > nesting)
      continue;
    deriveFlows(ledger, stages, index + 1, nesting + 1);
    // Maps on a GPU, and prefetches that share a queue, run as part of another stage.
    if (!ledger.meters[index].isOpen && stage.inputs.size() == 1)
      stage.elements = stages[stage.inputs[0]].elements;
    constexpr double kMostBytes = 9e18;
    stage.bytes = std::min(deriveBytes(stage, ledger.meters[index], stages), kMostBytes);
  }
}

} // namespace

void readMeters(const Ledger &ledger, RunFigures &figures) {
  for (const Meter &meter : ledger.meters)
    figures.stages.push_back(readMeter(meter, figures));
  deriveFlows(ledger, figures.stages, 0, 0);
}

} // namespace pipec::runtime
