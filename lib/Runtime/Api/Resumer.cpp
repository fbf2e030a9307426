// Compares a state with the run that is to take it up.

#include "Api/Resumer.h"

#include "Core/Messages.h"
#include "Core/OperatorTable.h"
#include "Core/Secrets.h"

#include <fmt/format.h>

namespace pipec::runtime {
namespace {

constexpr size_t kLongestSpelling = 120;

std::string spell(const Tensor &value) {
  if (value.rank() > 0)
    return "";
  switch (value.type()) {
  case ScalarType::String:
    return value.string().size() > kLongestSpelling
               ? ""
               : fmt::format("'{}'", publicName(value.string()));
  case ScalarType::Bool:
    return fmt::to_string(value.values<bool>()[0]);
  case ScalarType::I64:
    return fmt::to_string(value.values<int64_t>()[0]);
  case ScalarType::F32:
    return fmt::to_string(value.values<float>()[0]);
  case ScalarType::F64:
    return fmt::to_string(value.values<double>()[0]);
  default:
    return "";
  }
}

uint64_t hashOf(const Tensor &value) {
  std::string bytes = spellShape(value.shape());
  // The numbers may be a whole data set, so they are not copied.
  if (value.type() != ScalarType::String)
    bytes +=
        std::to_string(nameHash({static_cast<const char *>(value.data()), value.bytes().size()}));
  for (int64_t i = 0; value.type() == ScalarType::String && i < value.size(); ++i) {
    std::string text = lastingName(value.string(i));
    bytes.append(std::to_string(text.size())).append(":").append(text);
  }
  return nameHash(bytes);
}

RunDescription describeRun(const Scope &scope) {
  const Context &context = scope.context;
  RunDescription run{.pipeline = context.plan.info.name,
                     .fingerprint = context.plan.fingerprint,
                     .textHash = context.plan.textHash,
                     .seed = context.options.seed,
                     .rank = context.options.rank.value_or(0),
                     .world = context.options.world.value_or(1)};
  for (const ParameterPlan &parameter : context.plan.parameters) {
    Tensor value = scope.values[run.parameters.size()];
    run.parameters.push_back({parameter.name, spell(value), hashOf(value)});
  }
  // The optimiser may open sources in another order.
  std::map<uint64_t, DataSet> dataSets;
  for (const auto &describe : context.dataSets) {
    DataSet data = describe();
    dataSets[data.hash] = data;
  }
  for (const auto &[hash, data] : dataSets)
    run.dataSets.push_back(data);
  return run;
}

/// The summaries of those of `sets` that `others` lacks.
std::string describeMissing(const std::vector<DataSet> &sets, const std::vector<DataSet> &others) {
  std::vector<std::string> summaries;
  for (const DataSet &data : sets)
    if (std::ranges::none_of(others, [&](const DataSet &other) {
          return data.hash == other.hash || data.hash == other.stamp || data.stamp == other.hash;
        }))
      summaries.push_back(data.summary);
  return fmt::to_string(fmt::join(summaries, " and "));
}

std::string describeChange(const SavedParameter &was, const SavedParameter &is) {
  // Two URLs may differ only in what is not shown.
  if (was.spelling.empty() || is.spelling.empty() || was.spelling == is.spelling)
    return fmt::format("the state was saved with another value of the parameter '{}'", is.name);
  return fmt::format("the state was saved with the parameter '{}' = {}, but this run has {}",
                     is.name, was.spelling, is.spelling);
}

bool isFixedBatch(const StagePlan &stage) {
  return factsOf(stage.name).has(OperatorFacts::FixedBatch);
}

/// Counts nested stages too.
template <typename Predicate>
int64_t countStages(const std::vector<StagePlan> &stages, Predicate matches) {
  int64_t count = 0;
  for (const StagePlan &stage : stages)
    count += matches(stage) + countStages(stage.nestedStages, matches);
  return count;
}

bool hasArgumentFrom(const StagePlan &stage, const std::string &parameter) {
  return std::ranges::any_of(stage.arguments, [&](const auto &argument) {
    return std::ranges::count(argument.second.parameters, parameter) > 0;
  });
}

} // namespace

Resumer::Resumer(const Scope &scope, const Stage &root)
    : scope(scope), root(root), run(describeRun(scope)) {
  const std::vector<StagePlan> &stages = scope.context.plan.stages;
  int64_t count =
      countStages(stages, [](const StagePlan &stage) { return stage.name == "distribute"; });
  distributes = count > 0;
  const StagePlan *stage = &stages.back();
  // A cache that replays knows its rows by their positions.
  for (; stage->name == "map" || stage->name == "prefetch" || stage->name == "to_device" ||
         isFixedBatch(*stage) || (stage->name == "cache" && !stage->replay);
       stage = &stages[stage->inputs[0]])
    tail.push_back(stage);
  if (count != 1)
    obstacle = count == 0 ? "this pipeline has no distribute()"
                          : "this pipeline has more than one distribute()";
  else if (stage->name != "distribute")
    obstacle = fmt::format("here {} follows it, at {}", stage->name, stage->location);
  else
    distribute = stage;
}

bool Resumer::knowsContent() const {
  return std::ranges::none_of(run.dataSets,
                              [](const DataSet &data) { return data.hash == data.stamp; });
}

std::string Resumer::save(const Progress &progress) const {
  SavedState state{.run = run, .progress = progress, .planHash = scope.context.plan.planHash};
  if (distribute) {
    int64_t rows = saturatingProduct(progress.outputs, run.world);
    for (const StagePlan *stage : tail)
      if (isFixedBatch(*stage))
        rows = saturatingProduct(rows, Arguments(scope.values, *stage).integer("size"));
    state.dealt = saturatingSum(progress.pass.dealt, rows);
  }
  root.collect(progress.pass, progress.outputs, state.hints);
  return encodeState(std::move(state));
}

Progress Resumer::load(std::string_view bytes) const {
  SavedState state = decodeState(bytes);
  requireSameStream(state.run);
  Progress progress = state.progress;
  bool dealsAnew = compareDealing(state.run);
  std::string was = describeMissing(state.run.dataSets, run.dataSets);
  std::string is = describeMissing(run.dataSets, state.run.dataSets);
  if (was == is && !is.empty())
    throw dataError(
        "the state was saved on another data set: both have {}, but their names, sizes or "
        "order differ",
        is);
  if (was != is)
    throw dataError("the state was saved on another data set: it had {}, and this run has {}",
                    was.empty() ? "fewer sources" : was, is.empty() ? "fewer sources" : is);
  if (dealsAnew ? state.dealt < 0 : progress.pass.dealt > 0 && !distribute)
    throw dataError("the world or batch size has changed in this epoch, which needs the options of "
                    "compiling that the state was saved with");
  if (dealsAnew)
    progress = {{.epoch = progress.pass.epoch, .dealt = state.dealt}, 0};

  Context &context = scope.context;
  context.loadedHints.clear();
  for (Hint &hint : state.hints) {
    bool isBelowDistribute = std::ranges::count(tail, hint.stage, &StagePlan::index) > 0;
    if (state.planHash == context.plan.planHash && !(distribute && isBelowDistribute))
      context.loadedHints.add(std::move(hint));
  }
  return progress;
}

void Resumer::requireSameStream(const RunDescription &saved) const {
  bool isSameText = !saved.textHash.empty() && saved.textHash == run.textHash;
  if ((!isSameText && saved.fingerprint != run.fingerprint) ||
      saved.parameters.size() != run.parameters.size()) {
    if (saved.pipeline != run.pipeline)
      throw dataError("the state is from another program: it was saved from the pipeline '{}', and "
                      "this is '{}'",
                      saved.pipeline, run.pipeline);
    throw dataError(
        "the state is from another program: the pipeline '{}' has changed since it was saved",
        run.pipeline);
  }
  if (saved.seed != run.seed)
    throw dataError("the state was saved with the seed {}, but this run has the seed {}",
                    saved.seed, run.seed);
}

bool Resumer::compareDealing(const RunDescription &saved) const {
  auto requireElastic = [&](const std::string &change, const char *what) {
    if (!distribute)
      throw dataError(
          "{}; {} may change only after a distribute() that nothing but maps, fixed-size "
          "batches and prefetches follow, and {}",
          change, what, obstacle);
  };
  bool hasChanged = false;
  for (size_t i = 0; i < run.parameters.size(); ++i) {
    if (saved.parameters[i].hash == run.parameters[i].hash)
      continue;
    std::string change = describeChange(saved.parameters[i], run.parameters[i]);
    if (!isOnlyBatchSize(run.parameters[i].name))
      throw dataError("{}", change);
    requireElastic(change, "the batch size");
    hasChanged = true;
  }
  if (distributes && saved.world != run.world) {
    requireElastic(fmt::format("the state was saved with the world size {}, but this run has {}",
                               saved.world, run.world),
                   "the world size");
    hasChanged = true;
  }
  if (distributes && saved.rank != run.rank)
    requireElastic(
        fmt::format("the state was saved by rank {}, but this is rank {}", saved.rank, run.rank),
        "the rank");
  return hasChanged;
}

/// Where the rows can be dealt anew, only the batches below `distribute` count.
bool Resumer::isOnlyBatchSize(const std::string &parameter) const {
  const std::vector<StagePlan> &stages = scope.context.plan.stages;
  int64_t uses = countStages(
      stages, [&](const StagePlan &stage) { return hasArgumentFrom(stage, parameter); });
  uses += countStages(stages, [&](const StagePlan &stage) {
    return std::ranges::count(stage.uses, parameter) > 0 && std::ranges::count(tail, &stage) == 0;
  });
  int64_t sizes = countStages(stages, [&](const StagePlan &stage) {
    return isFixedBatch(stage) && hasArgumentFrom(stage, parameter) &&
           (!distribute || std::ranges::count(tail, &stage) > 0);
  });
  return uses > 0 && uses == sizes;
}

} // namespace pipec::runtime
