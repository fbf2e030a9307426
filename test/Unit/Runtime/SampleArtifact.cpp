// A shared object like one that the compiler writes, for `range(2 * n)`.

#include "pipec/Abi.h"

namespace {

int64_t setup(PipecCall *call, int64_t begin, int64_t end) {
  *static_cast<int64_t *>(call->outputs[0]) = 0;
  *static_cast<int64_t *>(call->outputs[1]) = 2 * *static_cast<const int64_t *>(call->values[0]);
  *static_cast<int64_t *>(call->outputs[2]) = 1;
  return end;
}

const PipecKernel kKernels[] = {setup};

const char kPlan[] = R"({"pipelines": [{
  "name": "twice",
  "parameters": [{"name": "n", "type": "i64", "default": 2}],
  "setup": {"index": 0, "results": ["i64", "i64", "i64"]},
  "stages": [{"op": "range", "fields": [{"type": "i64"}],
              "arguments": {"start": {"value": 1}, "stop": {"value": 2}, "step": {"value": 3}}}],
  "element": {"record": [["meta", {"record": [["id", 0]]}]]}}]})";

} // namespace

extern "C" const PipecArtifact pipec_artifact = {PIPEC_ABI_VERSION, "", kPlan, 1, kKernels};
