// The functions on a PipecLoader.

#include "Api/Program.h"
#include "C/Boundary.h"
#include "C/HandlerGate.h"
#include "C/Handles.h"

#include <algorithm>
#include <atomic>

struct PipecLoader {
  PipecLoader(const pipec::Artifact &artifact, const pipec::LoaderOptions &options)
      : loader(artifact, gate.guard(options)) {}

  pipec::runtime::c::HandlerGate gate;
  pipec::Loader loader;
  /// What pipecLoaderSaveState last gave.
  std::string state;
  std::atomic<bool> isInUse = false;
};

using namespace pipec;
using namespace pipec::runtime;
using namespace pipec::runtime::c;

namespace {

/// Refuses a call that overlaps another, which would otherwise corrupt the loader.
class Turn {
public:
  Turn(Checks check, PipecLoader *handle) : isInUse(check.given(handle, "loader")->isInUse) {
    if (isInUse.exchange(true, std::memory_order_acquire))
      throw check.misuse("another call is using the loader, and one thread at a time may");
  }
  Turn(const Turn &) = delete;
  ~Turn() { isInUse.store(false, std::memory_order_release); }

private:
  std::atomic<bool> &isInUse;
};

const std::vector<std::string> *classesOf(const PipecLoader *loader) {
  return loader ? &loader->loader.classes() : nullptr;
}

/// Null if memory has run out.
const std::vector<LoaderStats::Entry> *statEntries() noexcept {
  try {
    static const std::vector<LoaderStats::Entry> entries = LoaderStats().entries();
    return &entries;
  } catch (const std::bad_alloc &) {
    return nullptr;
  }
}

} // namespace

const Loader &c::loaderOf(const PipecLoader &handle) { return handle.loader; }

double c::findStat(Checks check, const std::vector<LoaderStats::Entry> &entries, const char *name) {
  std::string_view wanted = check.given(name, "name");
  std::string names;
  for (const LoaderStats::Entry &entry : entries) {
    if (entry.name == wanted)
      return std::visit([](auto number) { return static_cast<double>(number); }, entry.value);
    names.append(names.empty() ? "" : ", ").append(entry.name);
  }
  throw check.misuse("there is no statistic '{}'; there are {}", wanted, names);
}

PipecStatus pipecLoaderCreate(const PipecProgram *program, const PipecOptions *options,
                              PipecLoader **loader, PipecError **error) {
  return guarded(__func__, error, [&](Checks check) {
    PipecLoader *&result = check.result(loader, "loader");
    check.given(program, "program");
    if (check.given(options, "options")->failure)
      std::rethrow_exception(options->failure);
    result = new PipecLoader(Artifact(program->program), options->values);
  });
}

void pipecLoaderFree(PipecLoader *loader) { delete loader; }

PipecStatus pipecLoaderNext(PipecLoader *loader, PipecBatch **batch, PipecError **error) {
  PipecStatus status = guarded(__func__, error, [&](Checks check) {
    PipecBatch *&result = check.result(batch, "batch");
    Turn turn(check, loader);
    // The handle comes first, so that no output is lost for want of one.
    auto handle = std::make_unique<PipecBatch>(PipecBatch{Batch(nullptr, 0)});
    if (std::optional<Batch> next = loader->loader.next()) {
      handle->batch = std::move(*next);
      result = handle.release();
    }
  });
  return status == PIPEC_OK && !*batch ? PIPEC_END : status;
}

PipecStatus pipecLoaderWaitFor(PipecLoader *loader, double seconds, int32_t *isReady,
                               PipecError **error) {
  return guarded(__func__, error, [&](Checks check) {
    *check.given(isReady, "isReady") = 0;
    if (!(seconds >= 0))
      throw check.misuse("'seconds' must be at least 0, but is {}", seconds);
    Turn turn(check, loader);
    *isReady = loader->loader.waitFor(std::chrono::duration<double>(seconds));
  });
}

PipecStatus pipecLoaderCancel(PipecLoader *loader, PipecError **error) {
  return guarded(__func__, error,
                 [&](Checks check) { check.given(loader, "loader")->loader.cancel(); });
}

int64_t pipecLoaderEpoch(const PipecLoader *loader) { return loader ? loader->loader.epoch() : -1; }

PipecStatus pipecLoaderSetEpoch(PipecLoader *loader, int64_t epoch, PipecError **error) {
  return guarded(__func__, error, [&](Checks check) {
    Turn turn(check, loader);
    loader->loader.setEpoch(epoch);
  });
}

PipecStatus pipecLoaderStartPass(PipecLoader *loader, PipecError **error) {
  return guarded(__func__, error, [&](Checks check) {
    Turn turn(check, loader);
    loader->loader.startPass();
  });
}

PipecStatus pipecLoaderSaveState(PipecLoader *loader, PipecBytes *state, PipecError **error) {
  return guarded(__func__, error, [&](Checks check) {
    *check.given(state, "state") = {};
    Turn turn(check, loader);
    loader->state = loader->loader.saveState();
    *state = {loader->state.data(), std::ssize(loader->state)};
  });
}

PipecStatus pipecLoaderLoadState(PipecLoader *loader, const void *data, int64_t size,
                                 PipecError **error) {
  return guarded(__func__, error, [&](Checks check) {
    check.given(data, "data");
    if (size < 0)
      throw check.misuse("'size' must be at least 0, but is {}", size);
    Turn turn(check, loader);
    loader->loader.loadState({static_cast<const char *>(data), static_cast<size_t>(size)});
  });
}

PipecStatus pipecLoaderLength(PipecLoader *loader, int64_t *length, PipecError **error) {
  return guarded(__func__, error, [&](Checks check) {
    *check.given(length, "length") = -1;
    Turn turn(check, loader);
    *length = loader->loader.length().value_or(-1);
  });
}

int64_t pipecLoaderKnownLength(const PipecLoader *loader) {
  return loader ? loader->loader.knownLength().value_or(-1) : -1;
}

int64_t pipecLoaderClassCount(const PipecLoader *loader) { return countOf(classesOf(loader)); }

const char *pipecLoaderClassName(const PipecLoader *loader, int64_t label) {
  const std::string *name = itemAt(classesOf(loader), label);
  return name ? name->c_str() : nullptr;
}

const PipecPipeline *pipecLoaderPipeline(const PipecLoader *loader) {
  return loader ? toHandle(&loader->loader.pipeline()) : nullptr;
}

int32_t pipecLoaderThreads(const PipecLoader *loader) {
  return loader ? loader->loader.threads() : -1;
}

int32_t pipecLoaderRank(const PipecLoader *loader) { return loader ? loader->loader.rank() : -1; }
int32_t pipecLoaderWorld(const PipecLoader *loader) { return loader ? loader->loader.world() : -1; }

int32_t pipecLoaderDevice(const PipecLoader *loader) {
  return loader ? loader->loader.device().value_or(-1) : -1;
}

PipecStatus pipecLoaderStat(const PipecLoader *loader, const char *name, double *value,
                            PipecError **error) {
  return guarded(__func__, error, [&](Checks check) {
    *check.given(value, "value") = 0;
    *value = findStat(check, check.given(loader, "loader")->loader.stats().entries(), name);
  });
}

int64_t pipecStatCount() { return countOf(statEntries()); }

const char *pipecStatName(int64_t index) {
  const LoaderStats::Entry *entry = itemAt(statEntries(), index);
  return entry ? entry->name : nullptr;
}
