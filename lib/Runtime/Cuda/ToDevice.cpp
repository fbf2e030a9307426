// Each chunk takes two jobs, on threads that do not compute. The first queues its copies and
// kernels. The second sleeps until they have run, and gives the host memory back to the ring.
//
// Unless a kernel can fail, the chunk is ready after the first: the consumer's stream waits for
// the GPU, and no thread of the consumer does.

#include "Cuda/ToDevice.h"

#include "Core/Activity.h"
#include "Core/Messages.h"
#include "Core/Metering/Metered.h"
#include "Core/OperatorTable.h"
#include "Cuda/DeviceMap.h"

namespace pipec::runtime::cuda {
namespace {

/// The most chunks whose work is queued: enough that the bus never waits for the host.
constexpr size_t kMostInFlight = 4;
/// Each row has launches and blocks of its own.
constexpr int64_t kMostLaunchedRows = 32;

/// The batch stage whose memory reaches `transfer`, or null.
const StagePlan *findFeeder(const Builder &builder, const StagePlan &transfer) {
  auto passesOn = [](const StagePlan &stage) {
    return factsOf(stage.name).has(OperatorFacts::PassesMemory) ||
           std::ranges::count(stage.sources, false, &FieldSource::isResult) > 0;
  };
  const StagePlan *stage = &builder.inputOf(transfer);
  while (passesOn(*stage))
    stage = &builder.inputOf(*stage);
  return stage->name == "batch" ? stage : nullptr;
}

class Transfer final : public Transform {
public:
  Transfer(Scope &scope, const StagePlan &plan, const std::vector<const StagePlan *> &mapPlans,
           const Schema &input, const std::shared_ptr<Device> &device, PinnedRing &ring)
      : context(scope.context), plan(plan), inputSchema(input), ring(ring),
        pool(std::make_shared<DevicePool>(device)) {
    outputSchema = input;
    for (const StagePlan *map : mapPlans) {
      outputSchema = maps.emplace_back(scope, *map, outputSchema).schema();
      launches |= map->kernel.has_value();
    }
    if (launches && context.plan.ptx) {
      module.emplace(device, context.plan.ptx);
      canFault = mayFault(context.plan.ptx);
    }
  }

  ~Transfer() override { pool->close(); }

  ChunkPtr apply(const ChunkPtr &input, const Pass &pass) override {
    ChunkPtr output = Chunk::allocate(*context.pool, schema(), input->rows);
    // A column of numbers owns its copy on the device.
    for (Column &column : output->columns)
      if (!column.payloads)
        column.payloads = std::make_shared<Payloads>();
    output->endLike(*input);
    output->lease = std::make_shared<Lease>(pool);
    auto shipment = std::make_shared<Shipment>(context, ring, module ? &*module : nullptr,
                                               output->lease, input);

    // The second job holds the output only if it must, so that a batch is freed when dropped.
    ChunkPtr queued = canFault ? std::make_shared<Chunk>() : output;
    ChunkPtr arrived = canFault ? output : std::make_shared<Chunk>();
    ChunkPtr checked = canFault ? output : nullptr;
    std::vector<ChunkPtr> before = {input};
    if (inFlight.size() == kMostInFlight) {
      if (ChunkPtr oldest = inFlight.front().lock())
        before.push_back(std::move(oldest));
      inFlight.pop_front();
    }
    context.scheduler.makeRoom(stagingBytes);
    context.scheduler.submit(queueing, before, queued, 1, [=, this](int64_t, int64_t end) {
      guard(output.get(), [&] { queue(*shipment, pass, *output); });
      return end;
    });
    context.scheduler.submit(waiting, {&queued, 1}, arrived, 1, [=, this](int64_t, int64_t end) {
      guard(checked.get(), [&] { await(*shipment, pass, checked.get()); });
      return end;
    });
    inFlight.push_back(arrived);
    return output;
  }

  int64_t grain() const override {
    return launches ? std::min(context.rowsPerChunk(rowBytes), kMostLaunchedRows)
                    : context.rowsPerChunk(kDeviceAlignment);
  }

  Traits adjust(Traits traits) const override {
    traits.defers = true;
    return traits;
  }

private:
  /// Fails the rows of `output`. If they have been delivered, the fault is that of later ones.
  template <typename Work>
  void guard(Chunk *output, Work work) {
    try {
      work();
    } catch (...) {
      Failure failure = makeFailure(located(currentError(), plan.location));
      std::lock_guard lock(mutex);
      if (output)
        output->failAll(failure);
      else
        lateFailure = failure;
    }
  }

  void queue(Shipment &shipment, const Pass &pass, Chunk &output) {
    const Chunk &input = shipment.input();
    output.inheritFailures(input, 0, 0, input.rows);
    if (std::lock_guard lock(mutex); lateFailure)
      throw Error(*lateFailure);
    // Marks are read even of rows that have failed.
    for (size_t column = schema().fieldCount; column < schema().columns.size(); ++column)
      std::memcpy(output.columns[column].cells(),
                  input.columns[column - schema().fieldCount + inputSchema.fieldCount].cells(),
                  input.rows * schema().columns[column].cellSize);

    int64_t allocations = pool->allocations();
    ChunkPtr uploaded = shipment.upload(inputSchema);
    if (launches) {
      shipment.clearFlags();
      input.forEachSoundRun([&](int64_t begin, int64_t end) {
        for (int64_t row = begin; row < end; ++row)
          launchRow(shipment, *uploaded, row, pass, output);
      });
    } else {
      for (const DeviceMap &map : maps)
        uploaded = map.compute(*uploaded, pass);
      copyFields(schema(), *uploaded, output, 0);
    }
    shipment.seal(schema(), output, canFault);
    context.counters.deviceAllocations += pool->allocations() - allocations;
    stagingBytes = shipment.stagingBytes();
    rowBytes = shipment.lease().allocatedBytes() / input.rows;
    pool->trim(shipment.lease().allocatedBytes());
  }

  void launchRow(Shipment &shipment, const Chunk &uploaded, int64_t row, const Pass &pass,
                 Chunk &output) {
    ChunkPtr element = sliceRow(uploaded, row);
    for (const DeviceMap &map : maps) {
      element = map.launch(*element, pass, shipment, row);
      if (Failure failure = element->failure(0))
        return output.fail(row, diagnose(shipment.input(), row, pass, failure));
    }
    copyFields(schema(), *element, output, row);
  }

  void await(Shipment &shipment, const Pass &pass, Chunk *checked) {
    if (!shipment.lease().ready)
      return;
    shipment.arrive();
    for (int64_t row = 0; checked && row < checked->rows; ++row)
      if (!checked->failure(row) && shipment.hasFaulted(row))
        checked->fail(row, diagnose(shipment.input(), row, pass,
                                    makeFailure({ErrorKind::Device,
                                                 "a check failed on the GPU that holds on the host",
                                                 plan.location})));
  }

  /// The host's kernels say why a row fails, in the very words of a run without a GPU.
  Failure diagnose(const Chunk &input, int64_t row, const Pass &pass, const Failure &otherwise) {
    ChunkPtr element = sliceRow(input, row);
    for (const DeviceMap &map : maps) {
      element = map.compute(*element, pass);
      if (Failure failure = element->failure(0))
        return failure;
    }
    return otherwise;
  }

  ChunkPtr sliceRow(const Chunk &chunk, int64_t row) const {
    ChunkPtr slice = Chunk::allocate(*context.pool, inputSchema, 1);
    for (size_t column = 0; column < inputSchema.columns.size(); ++column) {
      copyCell(slice->columns[column].cells(), chunk.cell(inputSchema, column, row),
               inputSchema.columns[column].cellSize);
      slice->columns[column].payloads = chunk.columns[column].payloads;
    }
    return slice;
  }

  static void copyFields(const Schema &schema, const Chunk &from, Chunk &to, int64_t row) {
    for (size_t field = 0; field < schema.fieldCount; ++field) {
      std::memcpy(to.cell(schema, field, row), from.columns[field].cells(),
                  from.rows * schema.columns[field].cellSize);
      to.columns[field].payloads->borrow(from.columns[field].payloads);
    }
  }

  Context &context;
  const StagePlan &plan;
  const Schema inputSchema;
  PinnedRing &ring;
  const std::shared_ptr<DevicePool> pool;
  std::deque<DeviceMap> maps;
  std::optional<Module> module;
  bool launches = false;
  bool canFault = false;
  /// The device memory that a row last took. A map may make it far larger than its input.
  std::atomic<int64_t> rowBytes = INT64_MAX;
  /// What the last chunk took, and so the next is likely to.
  std::atomic<int64_t> stagingBytes = 0;
  Strand queueing, waiting;
  /// Each is ready, or gone, once its chunk has arrived.
  std::deque<std::weak_ptr<Chunk>> inFlight;

  std::mutex mutex; ///< Guards what follows.
  Failure lateFailure;
};

/// Null if the stages are to run on the host.
std::shared_ptr<Device> openDevice(Context &context, const std::string &location) {
  const LoaderOptions &options = context.options;
  if (options.device.value_or(0) < 0)
    throw usageError("the device must be at least 0, but is {}", *options.device);
  if (std::string absence = startDriver(); !absence.empty()) {
    if (options.requireDevice)
      throw Error(ErrorKind::Device, "a GPU is required, but " + absence);
    context.warn(location, absence + ", so everything runs on the host");
    return nullptr;
  }
  auto device = std::make_shared<Device>(options.device);
  device->requireOwn(static_cast<Stream>(options.stream));
  context.device = device->ordinal();
  return device;
}

} // namespace

StagePtr openOnDevice(Builder &builder, const StagePlan &last) {
  Context &context = builder.context;
  std::vector<const StagePlan *> maps;
  Demand demand;
  const StagePlan *plan = &last;
  for (; plan->name == "map" || plan->name == "prefetch"; plan = &builder.inputOf(*plan)) {
    if (plan->name == "map")
      maps.insert(maps.begin(), plan);
    demand = demand.forKernel(*plan);
  }
  if (plan->name != "to_device") {
    if (context.options.requireDevice)
      throw usageError("a GPU is required, but the pipeline '{}' has no to_device()",
                       context.plan.info.name);
    return nullptr;
  }

  try {
    Activity activity(context, plan, Activity::Kind::Opening);
    std::shared_ptr<Device> device = openDevice(context, plan->location);
    if (!device)
      return nullptr;
    auto &ring = context.shared<PinnedRing>(*plan, context, device);
    if (const StagePlan *feeder = findFeeder(builder, *plan))
      context.shared<BatchTarget>(*feeder).numbers = &ring;
    // The window in which the host works is tuned to the host, so it is not the device's queue.
    const StagePlan *input = &builder.inputOf(*plan);
    int64_t depth = 0;
    for (; input->name == "prefetch"; input = &builder.inputOf(*input))
      depth = std::max(depth, prefetchDepth(builder.scope, *input));
    StagePtr host = builder.openOutput(*input, demand);
    if (context.plan.chunked || input != &builder.inputOf(*plan))
      host = makePrefetch(context, std::move(host), {.depth = depth});
    Chain chain(std::move(host));
    chain.append(
        std::make_unique<Transfer>(builder.scope, *plan, maps, chain.schema(), device, ring));
    return metered(context, *plan, std::move(chain).toStage());
  } catch (const Error &error) {
    throw located(error, plan->location);
  }
}

} // namespace pipec::runtime::cuda
