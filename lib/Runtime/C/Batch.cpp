// The functions on a PipecBatch, but for DLPack.

#include "C/Boundary.h"
#include "C/Handles.h"

using namespace pipec;
using namespace pipec::runtime::c;

Tensor runtime::c::fieldAt(const Batch &batch, int64_t index) {
  if (index < 0)
    throw usageError("there is no field {} in a batch of {} fields", index, batch.fieldCount());
  return batch[static_cast<size_t>(index)];
}

namespace {

PipecTensor toView(const Tensor &field) {
  return {static_cast<int32_t>(field.type()), static_cast<int32_t>(field.rank()),
          field.shape().data(), field.data()};
}

} // namespace

PipecStatus pipecBatchShare(const PipecBatch *batch, PipecBatch **shared, PipecError **error) {
  return guarded(__func__, error, [&](Checks check) {
    PipecBatch *&result = check.result(shared, "shared");
    result = new PipecBatch(*check.given(batch, "batch"));
  });
}

void pipecBatchFree(PipecBatch *batch) { delete batch; }

const PipecPipeline *pipecBatchPipeline(const PipecBatch *batch) {
  return batch ? toHandle(&batch->batch.pipeline()) : nullptr;
}

int64_t pipecBatchSamples(const PipecBatch *batch) { return batch ? batch->batch.samples() : -1; }

PipecStatus pipecBatchField(const PipecBatch *batch, int64_t index, PipecTensor *view,
                            PipecError **error) {
  return guarded(__func__, error, [&](Checks check) {
    *check.given(view, "view") = {};
    *view = toView(fieldAt(check.given(batch, "batch")->batch, index));
  });
}

PipecStatus pipecBatchFieldNamed(const PipecBatch *batch, const char *name, PipecTensor *view,
                                 PipecError **error) {
  return guarded(__func__, error, [&](Checks check) {
    *check.given(view, "view") = {};
    *view = toView(check.given(batch, "batch")->batch[check.given(name, "name")]);
  });
}

int32_t pipecBatchDevice(const PipecBatch *batch) {
  return batch ? batch->batch.device().value_or(-1) : -1;
}

void *pipecBatchEvent(const PipecBatch *batch) { return batch ? batch->batch.event() : nullptr; }

PipecStatus pipecBatchUseOn(const PipecBatch *batch, void *stream, PipecError **error) {
  return guarded(__func__, error,
                 [&](Checks check) { check.given(batch, "batch")->batch.useOn(stream); });
}

PipecStatus pipecBatchToHost(const PipecBatch *batch, PipecBatch **onHost, PipecError **error) {
  return guarded(__func__, error, [&](Checks check) {
    PipecBatch *&result = check.result(onHost, "onHost");
    result = new PipecBatch{check.given(batch, "batch")->batch.toHost()};
  });
}
