// Opens the nested stages in a scope of their own, and turns what goes wrong into rows or endings.

#include "Stages/NestedInstance.h"

#include "Core/Activity.h"
#include "Core/Messages.h"
#include "Stages/InputCursor.h"

namespace pipec::runtime {
namespace {

/// Returns how many sources the rows of `stage` can come from.
size_t survey(const std::vector<StagePlan> &stages, const StagePlan &stage, NestedShape &shape) {
  const KernelPlan *setup = stage.nestedSetup ? &stage.nestedSetup->kernel : nullptr;
  if (const KernelPlan *kernel = stage.kernel ? &*stage.kernel : setup) {
    shape.hasParallelKernel |= stage.parallel;
    shape.callsExtern |= kernel->cost == Cost::Blocking;
  }
  shape.readsOutside |=
      stage.inputs.empty() && stage.name != "range" && stage.name != "from_slices";
  size_t sources = stage.inputs.empty();
  for (size_t input : stage.inputs)
    sources += survey(stages, stages[input], shape);
  return stage.nestedStages.empty() ? sources
                                    : survey(stage.nestedStages, stage.nestedStages.back(), shape);
}

} // namespace

NestedShape::NestedShape(const StagePlan &plan, Builder::Opener opener) : opener(opener) {
  if (plan.nestedStages.empty())
    throw dataError("the plan gives {} no nested stages", plan.name);
  for (size_t count = survey(plan.nestedStages, plan.nestedStages.back(), *this); count > 0;
       --count)
    origins.emplace_back();
}

NestedInstance::NestedInstance(const Scope &outer, const StagePlan &plan, const NestedShape &shape,
                               Demand demand, const Parent &parent, const Pass &pass, int64_t start)
    : element(parent.chunk->marks(parent.schema, parent.row)), parentPosition(parent.position),
      parentBytes(parent.bytes), progress{.position = start}, plan(plan), shape(shape),
      demand{.marks = demand.marks, .nextEpoch = false, .ignoresErrors = demand.ignoresErrors},
      pass(pass), scope(outer, element), failure(parent.chunk->failure(parent.row)),
      // A mix would end without a word at an input that has only a failed row.
      breaks(!demand.ignoresErrors || plan.name == "mix_each"), pulled(start) {
  if (failure || !plan.nestedSetup)
    return;
  const SetupPlan &setup = *plan.nestedSetup;
  for (size_t result = 0; result < setup.values.size(); ++result)
    scope.values.set(setup.values[result], setup.kernel.results[result],
                     parent.chunk->cell(parent.schema, result, parent.row));
  scope.keep(parent.chunk);
}

void NestedInstance::open() {
  try {
    stage =
        Builder(scope, plan.nestedStages, shape.opener).openRead(plan.nestedStages.back(), demand);
  } catch (...) {
    scope.context.scheduler.throwIfCancelled();
    failure = makeFailure(located(currentError(), plan.location));
    // A missing source is never skipped.
    breaks |= shape.readsOutside;
  }
}

ChunkPtr NestedInstance::pull() {
  Activity activity(scope.context, &plan);
  JobGroup::Membership membership(jobs);
  if (!stage && !failure)
    open();
  if (failure)
    return breaks || !isSkippable(failure) ? Chunk::end(failure) : failedRow();
  ChunkPtr chunk = pullOrBreak(scope.context, *stage, pass, pulled);
  pulled += chunk->rows;
  stageGrain.store(stage->grain(), std::memory_order_relaxed);
  return chunk;
}

ChunkPtr NestedInstance::failedRow() {
  if (pulled > 0)
    return Chunk::end();
  std::vector<ColumnSpec> fields(plan.fields.size());
  std::ranges::transform(plan.fields, fields.begin(),
                         [](const FieldPlan &field) { return ColumnSpec::of(field.type); });
  failedSchema = {std::move(fields), {.identity = true}, {}};
  ChunkPtr chunk = Chunk::allocate(*scope.context.pool, failedSchema, 1);
  chunk->setMarks(failedSchema, 0, {scope.identityOf(0)});
  chunk->fail(0, failure);
  chunk->isLast = true;
  return chunk;
}

} // namespace pipec::runtime
