// The setters of PipecOptions.

#include "C/Boundary.h"
#include "C/Handles.h"
#include "C/Params.h"

#include <utility>

using namespace pipec;
using namespace pipec::runtime::c;

namespace {

/// Keeps the first failure for pipecLoaderCreate.
template <typename Edit>
PipecStatus edit(const char *function, PipecOptions *options, Edit body) noexcept {
  if (!options)
    return PIPEC_FAILED;
  try {
    body(Checks{function}, options->values);
    return PIPEC_OK;
  } catch (...) {
    if (!options->failure)
      options->failure = std::current_exception();
    return PIPEC_FAILED;
  }
}

template <typename Member, typename Scalar>
PipecStatus set(PipecOptions *options, Member LoaderOptions::*member, Scalar value) noexcept {
  if (!options)
    return PIPEC_FAILED;
  options->values.*member = value;
  return PIPEC_OK;
}

template <typename Make>
PipecStatus setParam(const char *function, PipecOptions *options, const char *name,
                     Make make) noexcept {
  return edit(function, options, [&](Checks check, LoaderOptions &values) {
    std::string key = check.given(name, "name");
    values.params.insert_or_assign(std::move(key), make(check));
  });
}

std::function<void(const std::string &)> wrap(PipecDiagnosticHandler handler, void *user) {
  if (!handler)
    return nullptr;
  return [=](const std::string &text) { handler(user, text.c_str()); };
}

/// The caller's data, which is released once however the call ends.
class Loan {
public:
  Loan(void (*release)(void *), void *user) : release(release), user(user) {}
  Loan(Loan &&other) noexcept : release(std::exchange(other.release, nullptr)), user(other.user) {}
  ~Loan() {
    if (release)
      release(user);
  }

private:
  void (*release)(void *);
  void *user;
};

} // namespace

PipecOptions *pipecOptionsCreate() { return new (std::nothrow) PipecOptions; }
void pipecOptionsFree(PipecOptions *options) { delete options; }

PipecStatus pipecOptionsSetPipeline(PipecOptions *options, const char *name) {
  return edit(__func__, options, [&](Checks check, LoaderOptions &values) {
    values.pipeline = check.given(name, "name");
  });
}

PipecStatus pipecOptionsSetSeed(PipecOptions *options, uint64_t seed) {
  return set(options, &LoaderOptions::seed, seed);
}

PipecStatus pipecOptionsSetEpochs(PipecOptions *options, int64_t epochs) {
  return set(options, &LoaderOptions::epochs, epochs);
}

PipecStatus pipecOptionsSetRank(PipecOptions *options, int32_t rank) {
  return set(options, &LoaderOptions::rank, rank);
}

PipecStatus pipecOptionsSetWorld(PipecOptions *options, int32_t world) {
  return set(options, &LoaderOptions::world, world);
}

PipecStatus pipecOptionsSetPart(PipecOptions *options, int32_t part, int32_t parts) {
  set(options, &LoaderOptions::part, part);
  return set(options, &LoaderOptions::parts, parts);
}

PipecStatus pipecOptionsSetThreads(PipecOptions *options, int32_t threads) {
  return set(options, &LoaderOptions::threads, threads);
}

PipecStatus pipecOptionsSetMemory(PipecOptions *options, int64_t bytes) {
  return set(options, &LoaderOptions::memory, bytes);
}

PipecStatus pipecOptionsSetCacheMemory(PipecOptions *options, int64_t bytes) {
  return set(options, &LoaderOptions::cacheMemory, bytes);
}

PipecStatus pipecOptionsSetMaxPixels(PipecOptions *options, int64_t pixels) {
  return set(options, &LoaderOptions::maxPixels, pixels);
}

PipecStatus pipecOptionsSetMaxRecordBytes(PipecOptions *options, int64_t bytes) {
  return set(options, &LoaderOptions::maxRecordBytes, bytes);
}

PipecStatus pipecOptionsSetMaxLineBytes(PipecOptions *options, int64_t bytes) {
  return set(options, &LoaderOptions::maxLineBytes, bytes);
}

PipecStatus pipecOptionsSetMaxNesting(PipecOptions *options, int64_t depth) {
  return set(options, &LoaderOptions::maxNesting, depth);
}

PipecStatus pipecOptionsSetRemoteTimeout(PipecOptions *options, double seconds) {
  return set(options, &LoaderOptions::remoteTimeout, seconds);
}

PipecStatus pipecOptionsSetStallWarning(PipecOptions *options, double seconds) {
  return set(options, &LoaderOptions::stallWarning, seconds);
}

PipecStatus pipecOptionsSetStallTimeout(PipecOptions *options, double seconds) {
  return set(options, &LoaderOptions::stallTimeout, seconds);
}

PipecStatus pipecOptionsSetCloseTimeout(PipecOptions *options, double seconds) {
  return set(options, &LoaderOptions::closeTimeout, seconds);
}

PipecStatus pipecOptionsSetDevice(PipecOptions *options, int32_t ordinal) {
  return set(options, &LoaderOptions::device, ordinal);
}

PipecStatus pipecOptionsSetStream(PipecOptions *options, void *stream) {
  return set(options, &LoaderOptions::stream, stream);
}

PipecStatus pipecOptionsSetRequireDevice(PipecOptions *options, int32_t isRequired) {
  return set(options, &LoaderOptions::requireDevice, isRequired != 0);
}

PipecStatus pipecOptionsSetProfile(PipecOptions *options, int32_t isProfiled) {
  return set(options, &LoaderOptions::profile, isProfiled != 0);
}

PipecStatus pipecOptionsOnWarning(PipecOptions *options, PipecDiagnosticHandler handler,
                                  void *user) {
  return edit(__func__, options,
              [&](Checks, LoaderOptions &values) { values.onWarning = wrap(handler, user); });
}

PipecStatus pipecOptionsOnSkip(PipecOptions *options, PipecDiagnosticHandler handler, void *user) {
  return edit(__func__, options,
              [&](Checks, LoaderOptions &values) { values.onSkip = wrap(handler, user); });
}

PipecStatus pipecOptionsOnStuck(PipecOptions *options, PipecDiagnosticHandler handler, void *user) {
  return edit(__func__, options, [&](Checks, LoaderOptions &values) {
    values.onStuck = nullptr;
    if (handler)
      values.onStuck = [=](const Error &error) { handler(user, error.what()); };
  });
}

PipecStatus pipecOptionsSetParamBool(PipecOptions *options, const char *name, int32_t value) {
  return setParam(__func__, options, name, [&](Checks) { return Value(value != 0); });
}

PipecStatus pipecOptionsSetParamInteger(PipecOptions *options, const char *name, int64_t value) {
  return setParam(__func__, options, name, [&](Checks) { return Value(value); });
}

PipecStatus pipecOptionsSetParamFloat(PipecOptions *options, const char *name, double value) {
  return setParam(__func__, options, name, [&](Checks) { return Value(value); });
}

PipecStatus pipecOptionsSetParamString(PipecOptions *options, const char *name, const char *value) {
  return setParam(__func__, options, name,
                  [&](Checks check) { return Value(check.given(value, "value")); });
}

PipecStatus pipecOptionsSetParamText(PipecOptions *options, const char *name, const char *text) {
  return setParam(__func__, options, name,
                  [&](Checks check) { return Value::fromText(check.given(text, "text")); });
}

PipecStatus pipecOptionsSetParamList(PipecOptions *options, const char *name,
                                     const PipecTensor *values) {
  return setParam(__func__, options, name,
                  [&](Checks check) { return copyToList(check, name, values); });
}

PipecStatus pipecOptionsSetParamBorrowed(PipecOptions *options, const char *name,
                                         const PipecTensor *values, void (*release)(void *user),
                                         void *user) {
  Loan loan(release, user);
  return setParam(__func__, options, name, [&](Checks check) {
    return borrow(check, name, values, std::make_shared<Loan>(std::move(loan)));
  });
}

PipecStatus pipecOptionsAddExtern(PipecOptions *options, const PipecExtern *definition) {
  if (!options && definition && definition->release)
    definition->release(definition->user);
  return edit(__func__, options, [&](Checks check, LoaderOptions &values) {
    values.externs.add(*check.given(definition, "definition"));
  });
}

PipecStatus pipecOptionsLoadPlugin(PipecOptions *options, const char *path) {
  return edit(__func__, options, [&](Checks check, LoaderOptions &values) {
    values.externs.loadPlugin(check.given(path, "path"));
  });
}
