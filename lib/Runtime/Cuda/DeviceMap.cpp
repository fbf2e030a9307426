// Calls a launcher as any kernel is called, with the services of Abi.h that reach the GPU.

#include "Cuda/DeviceMap.h"

#include "Core/KernelCall.h"
#include "Core/Messages.h"
#include "Stages/Stages.h"

namespace pipec::runtime::cuda {
namespace {

class LauncherCall final : public KernelCall {
public:
  LauncherCall(Scope &scope, const KernelPlan &launcher, Results &results, Shipment &shipment,
               int64_t row)
      : KernelCall(scope, launcher, results, 0), shipment(shipment), row(row), table(*services) {
    table.deviceAllocate = deviceAllocate;
    table.deviceWrite = deviceWrite;
    table.deviceRead = deviceRead;
    table.launch = launch;
    services = &table;
  }

  std::optional<Error> deviceError;

private:
  /// No exception may unwind through a launcher.
  template <typename Body>
  static auto guarded(PipecCall *call, Body body) noexcept
      -> std::invoke_result_t<Body, LauncherCall &> {
    auto &self = *static_cast<LauncherCall *>(call);
    try {
      return body(self);
    } catch (...) {
      self.deviceError = currentError();
      return {};
    }
  }

  static void *deviceAllocate(PipecCall *call, int64_t bytes) {
    return guarded(call, [&](LauncherCall &self) {
      return self.shipment.lease().allocate(bytes, self.deviceScratch);
    });
  }

  static int64_t deviceWrite(PipecCall *call, void *target, const void *source, int64_t bytes) {
    return guarded(call, [&](LauncherCall &self) {
      self.shipment.write(target, source, bytes);
      return true;
    });
  }

  static int64_t deviceRead(PipecCall *call, void *target, const void *source, int64_t bytes) {
    return guarded(call, [&](LauncherCall &self) {
      return self.shipment.read(self.row, target, source, bytes);
    });
  }

  static int64_t launch(PipecCall *call, const char *entry, int64_t blocks, int64_t threadsPerBlock,
                        const int64_t *arguments, int64_t count) {
    return guarded(call, [&](LauncherCall &self) {
      self.shipment.launch(self.row, entry, blocks, threadsPerBlock, std::span(arguments, count));
      return true;
    });
  }

  Shipment &shipment;
  const int64_t row;
  PipecServices table;
  Payloads deviceScratch;
};

} // namespace

DeviceMap::DeviceMap(Scope &scope, const StagePlan &plan, const Schema &input)
    : scope(scope), plan(plan), inputSchema(input), outputSchema(mapSchema(plan, input)),
      launcher(plan.kernel.value_or(KernelPlan())) {
  if (plan.kernel && !plan.launcher)
    throw Error(ErrorKind::Data, "the artifact has no launcher for this map", plan.location);
  launcher.function = plan.launcher;
}

template <typename Run>
ChunkPtr DeviceMap::apply(const Chunk &input, NumberMemory *numbers, Run run) const {
  ChunkPtr output = Chunk::like(input);
  ChunkResults results(*scope.context.pool, launcher.results, *output, numbers);
  attachMapColumns(plan, inputSchema.fieldCount, input, &results, *output);
  if (plan.kernel)
    run(results);
  return output;
}

ChunkPtr DeviceMap::launch(const Chunk &input, const Pass &pass, Shipment &shipment,
                           int64_t row) const {
  return apply(input, &shipment.lease(), [&](Results &results) {
    LauncherCall call(scope, launcher, results, shipment, row);
    call.run(inputSchema, input, 0, pass, plan.location);
    if (call.deviceError)
      throw located(*call.deviceError, plan.location);
  });
}

ChunkPtr DeviceMap::compute(const Chunk &input, const Pass &pass) const {
  return apply(input, nullptr, [&](Results &results) {
    KernelCall(scope, *plan.kernel, results, 0).run(inputSchema, input, 0, pass, plan.location);
  });
}

} // namespace pipec::runtime::cuda
