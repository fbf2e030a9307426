// The stages that decide which rows come, and in which order. Each function throws Error.

#ifndef PIPEC_RUNTIME_STAGES_ORDER_H
#define PIPEC_RUNTIME_STAGES_ORDER_H

#include "Stages/Stages.h"

namespace pipec::runtime {

/// `take` and `skip`: at most `count` rows, from the position `first` on.
StagePtr makeSlice(StagePtr input, int64_t first, std::optional<int64_t> count);

struct Deal {
  int64_t hands = 1;
  int64_t hand = 0;
  Remainder remainder = Remainder::Uneven;
};
/// `shard` and `distribute`: every `hands`th row, from the position `hand` on.
StagePtr makeDeal(Context &context, StagePtr input, Deal deal, Marks wanted);

/// The input has identities, and names if it can. `keepsOrder` says that nothing shuffles it.
/// `heldInCycle` says that its rows mark their rounds, that every round has the same elements, and
/// how many rows shuffles hold back.
StagePtr makeSplit(Scope &scope, const StagePlan &plan, StagePtr input, bool keepsOrder,
                   std::optional<int64_t> heldInCycle);

/// `isSteady` says that every round of the input has the same rows.
StagePtr makeRepeat(Scope &scope, const StagePlan &plan, StagePtr input, Marks wanted,
                    bool isSteady);

/// A field of these inputs is a reference in all of them or in none.
StagePtr makeConcatenate(Scope &scope, const StagePlan &plan, std::vector<StagePtr> inputs);
StagePtr makeMix(Scope &scope, const StagePlan &plan, std::vector<StagePtr> inputs);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_STAGES_ORDER_H
