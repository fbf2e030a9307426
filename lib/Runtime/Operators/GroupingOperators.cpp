// Opens the operators that join elements, or cut them apart.

#include "Operators/Inputs.h"
#include "Operators/Operators.h"
#include "Stages/Elements.h"
#include "Stages/Order.h"
#include "Stages/Regrouping.h"

namespace pipec::runtime {
namespace {

StagePtr openBatch(Builder &builder, const StagePlan &plan, Demand demand) {
  Chain chain(builder.openInput(plan, demand.forKernel(plan)));
  chain = plan.kernel ? builder.readForKernel(std::move(chain), plan, demand)
                      : builder.readAll(std::move(chain));
  return makeBatch(builder.scope, plan, std::move(chain).toStage(), demand.marks);
}

StagePtr openZip(Builder &builder, const StagePlan &plan, Demand demand) {
  std::vector<StagePtr> inputs = openInputs(builder, plan, demand);
  int64_t shortest = INT64_MAX;
  for (const StagePtr &input : inputs)
    shortest = std::min(shortest, input->traits().limit());
  std::vector<bool> mayStall;
  for (size_t input = 0; input < inputs.size(); ++input) {
    const StagePlan &branch = builder.inputOf(plan, input);
    mayStall.push_back(branch.mayStall);
    // One more row reaches the checksum of a file that is as long as the shortest.
    inputs[input] = runBeside(builder, branch, std::move(inputs[input]), demand,
                              saturatingSum(shortest, branch.mayStall ? 0 : 1));
  }
  return makeZip(builder.context, std::move(inputs), std::move(mayStall), demand.marks);
}

StagePtr openEnumerate(Builder &builder, const StagePlan &plan, Demand demand) {
  return makeEnumerate(builder.scope, plan, builder.openInput(plan, demand));
}

} // namespace

Operators groupingOperators() {
  return {{"batch", openBatch},
          {"padded_batch", openWindows},
          {"ragged_batch", openWindows},
          {"bucket_by_length", openBuckets},
          {"unbatch", openUnbatch},
          {"window", openWindows},
          {"pack", openPack},
          {"zip", openZip},
          {"enumerate", openEnumerate}};
}

} // namespace pipec::runtime
