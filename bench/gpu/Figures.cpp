// Measures the rate of the transfer, the rate of the photo kernel and the consumer's wait, each
// beside what the bare driver achieves in the same process.

#include "Gpu.h"

#include "Core/Strand.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <dlfcn.h>
#include <thread>
#include <utility>

namespace pipec::gpu {
namespace {

using runtime::Stopwatch;

constexpr int64_t kPixelBytes = 224 * 224 * 3;
constexpr int kRounds = 3;
constexpr int kRepeats = 10;

/// A function of the driver that the runtime has no use for.
template <typename... Args>
Call<Args...> extra(const char *symbol) {
  void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  return {symbol, reinterpret_cast<Result (*)(Args...)>(dlsym(library, symbol))};
}

class DeviceBuffer {
public:
  explicit DeviceBuffer(size_t bytes) { driver().memAlloc(&data, bytes); }
  DeviceBuffer(const DeviceBuffer &) = delete;
  ~DeviceBuffer() {
    driver().ctxSynchronize.attempt();
    driver().memFree.attempt(data);
  }

  void *data = nullptr;
};

/// A time on the device's clock.
class Stamp {
public:
  explicit Stamp(Stream stream) {
    driver().eventCreate(&event, kEventBlockingSync);
    driver().eventRecord(event, stream);
  }
  Stamp(const Stamp &) = delete;
  ~Stamp() { driver().eventDestroy.attempt(event); }

  void wait() const { driver().eventSynchronize(event); }

  double secondsSince(const Stamp &start) const {
    static const auto elapsedTime = extra<float *, EventHandle, EventHandle>("cuEventElapsedTime");
    wait();
    float milliseconds = 0;
    elapsedTime(&milliseconds, start.event, event);
    return milliseconds / 1e3;
  }

private:
  EventHandle event = nullptr;
};

/// The seconds that one run of `work` takes on the stream, among many.
double timeOn(Stream stream, const std::function<void()> &work) {
  work();
  Stamp start(stream);
  for (int i = 0; i < kRepeats; ++i)
    work();
  return Stamp(stream).secondsSince(start) / kRepeats;
}

double median(const std::function<double()> &measure) {
  std::array<double, kRounds> values = {};
  std::ranges::generate(values, measure);
  std::ranges::sort(values);
  return values[kRounds / 2];
}

void copyOnDevice(void *target, const void *source, size_t bytes, Stream stream) {
  static const auto copy = extra<void *, const void *, size_t, Stream>("cuMemcpyDtoDAsync_v2");
  copy(target, source, bytes, stream);
}

/// Takes the place of `cuLaunchKernel`, to time the very launches that a loader makes.
struct LaunchTimer {
  static Result launch(Function function, unsigned blocks, unsigned, unsigned, unsigned threads,
                       unsigned, unsigned, unsigned sharedBytes, Stream stream, void **parameters,
                       void **) {
    seconds += timeOn(stream, [&] {
      original(function, blocks, 1, 1, threads, 1, 1, sharedBytes, stream, parameters, nullptr);
    });
    return kSuccess;
  }

  static inline decltype(Driver::launchKernel) original = {};
  static inline double seconds = 0;
};

class Figures {
public:
  explicit Figures(const Bench &bench)
      : bench(bench), stream(bench.device->stream()), batchSize(bench.isHardware ? 256 : 2),
        batches(bench.isHardware ? 24 : 4) {}

  bool transfer() const {
    size_t bytes = batchSize * kPixelBytes;
    DeviceBuffer target(bytes);
    void *pinned = nullptr;
    extra<void **, size_t, unsigned>("cuMemHostAlloc")(&pinned, bytes, 0);
    std::fill_n(static_cast<char *>(pinned), bytes, 1);
    double bare = bytes / median([&] {
                    return timeOn(stream, [&] {
                      driver().memcpyHtoDAsync(target.data, pinned, bytes, stream);
                    });
                  });
    extra<void *>("cuMemFreeHost")(pinned);

    // The host fills its queue first, so that the bus is measured and not the CPU.
    Loader loader = open("transfer", (kRounds + 2) * batches, {{"depth", batches}});
    auto drain = [&] {
      awaitIdle(loader);
      int64_t before = loader.stats().deviceBytes;
      Stopwatch watch;
      for (int64_t i = 0; i < batches; ++i)
        loader.next();
      int64_t queued = loader.stats().deviceBytes - before;
      driver().ctxSynchronize();
      return queued / watch.elapsed().count();
    };
    drain();
    return reportRate("host to device", median(drain), "a bare pinned copy", bare, 0.9);
  }

  bool kernel() const {
    auto &launchKernel = const_cast<Driver &>(driver()).launchKernel;
    LaunchTimer::original = launchKernel;
    launchKernel.function = LaunchTimer::launch;
    int64_t launched = 0;
    {
      Loader loader = open("photos", kRounds);
      while (loader.next()) {
      }
      launched = loader.stats().launches;
    }
    launchKernel = LaunchTimer::original;
    if (launched == 0)
      throw std::runtime_error("error: the pipeline 'photos' launched no kernel");

    // The kernel reads a u8 and writes an f32 for each value. The copy moves as many bytes.
    size_t bytes = batchSize * kPixelBytes * (1 + sizeof(float));
    DeviceBuffer from(bytes / 2), to(bytes / 2);
    double copy = median([&] {
      return timeOn(stream, [&] { copyOnDevice(to.data, from.data, bytes / 2, stream); });
    });
    return reportRate("photo kernel", kRounds * bytes / LaunchTimer::seconds,
                      "a copy on the device", bytes / copy, 0.8);
  }

  bool wait() const {
    constexpr double kStepInBatches = 1.5;
    constexpr double kTarget = 0.02;
    Loader loader = open("photos", 4 * batches);
    for (int64_t i = 0; i < batches; ++i)
      loader.next();
    Stopwatch watch;
    for (int64_t i = 0; i < batches; ++i)
      loader.next();
    double batchSeconds = watch.elapsed().count() / batches;

    // A step reads its batch again and again.
    size_t bytes = batchSize * kPixelBytes * sizeof(float);
    DeviceBuffer from(bytes), to(bytes);
    double copySeconds = timeOn(stream, [&] { copyOnDevice(to.data, from.data, bytes, stream); });
    int copies = bench.isHardware ? std::ceil(kStepInBatches * batchSeconds / copySeconds) : 1;
    awaitIdle(loader);

    std::deque<Stamp> starts, ends;
    double hostWait = -loader.stats().consumerWaitSeconds;
    for (const int64_t steps = 2 * batches; std::ssize(ends) < steps;) {
      Batch batch = loader.next().value();
      starts.emplace_back(stream);
      for (int i = 0; i < copies; ++i)
        copyOnDevice(to.data, batch["image"].data(), bytes, stream);
      ends.emplace_back(stream);
      // As a trainer that logs its loss does.
      if (ends.size() > 1)
        ends[ends.size() - 2].wait();
    }
    hostWait += loader.stats().consumerWaitSeconds;
    double total = ends.back().secondsSince(starts.front());
    double idle = 0;
    for (size_t i = 1; i < starts.size(); ++i)
      idle += starts[i].secondsSince(ends[i - 1]);
    return report(
        "consumer's wait",
        fmt::format("{:.2f}% on its stream and {:.2f}% in next(), with steps of {:.1f} ms "
                    "and batches of {:.1f} ms; the target is under {:.0f}%",
                    100 * idle / total, 100 * hostWait / total, 1e3 * (total - idle) / ends.size(),
                    1e3 * batchSeconds, 100 * kTarget),
        std::max(idle, hostWait) < kTarget * total);
  }

private:
  Loader open(const std::string &name, int64_t count,
              std::map<std::string, Value> params = {}) const {
    params.insert(
        {{"batch_size", batchSize}, {"batches", count}, {"root", bench.folder + "/photos"}});
    return bench.open("figures.so", {.name = name}, std::move(params));
  }

  static void awaitIdle(const Loader &loader) {
    for (int64_t tasks = -1; std::exchange(tasks, loader.stats().tasks) != loader.stats().tasks;)
      std::this_thread::sleep_for(std::chrono::milliseconds(200));
    driver().ctxSynchronize();
  }

  bool reportRate(const char *name, double rate, const char *yardstick, double best,
                  double target) const {
    return report(name,
                  fmt::format("{:.1f} GB/s, which is {:.0f}% of {} at {:.1f} GB/s; the target is "
                              "{:.0f}%",
                              rate / 1e9, 100 * rate / best, yardstick, best / 1e9, 100 * target),
                  rate >= target * best);
  }

  bool report(const char *name, const std::string &figure, bool isMet) const {
    if (bench.isHardware)
      fmt::print("{:<17} {}: {}\n", name, isMet ? "met" : "MISSED", figure);
    else
      fmt::print("{:<17} ran, and is not reported\n", name);
    return isMet;
  }

  const Bench &bench;
  const Stream stream;
  const int64_t batchSize, batches;
};

} // namespace

bool measureFigures(const Bench &bench) {
  Figures figures(bench);
  fmt::print("\n");
  bool areMet = figures.transfer();
  areMet &= figures.kernel();
  areMet &= figures.wait();
  return areMet;
}

} // namespace pipec::gpu
