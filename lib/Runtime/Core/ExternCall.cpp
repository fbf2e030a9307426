// Implements the runtime's side of Callbacks.h.

#include "Core/ExternCall.h"

#include "Core/Activity.h"
#include "Core/Messages.h"
#include "Core/Threads.h"

#include <cstring>
#include <utility>

namespace pipec::runtime {
namespace {

static_assert(sizeof(PipecBytes) == sizeof(PipecString) &&
              offsetof(PipecBytes, size) == offsetof(PipecString, size));

size_t wordsOf(const Type &type) { return (type.cellSize() + 7) / 8; }

bool isWellFormed(const PipecTensor &value) {
  if (value.type < 0 || value.type > PIPEC_STRING || value.rank < 0 ||
      (value.rank > 0 && !value.shape))
    return false;
  std::span shape(value.shape, value.rank);
  return std::ranges::none_of(shape, [](int64_t extent) { return extent < 0; }) &&
         (value.data || std::ranges::count(shape, 0) > 0);
}

} // namespace

struct ExternCall::Services {
  /// A call keeps its first failure. No exception may unwind through a callback in C.
  template <typename Body>
  static PipecStatus guarded(PipecExternCall *call, Body body) noexcept {
    auto &self = *static_cast<ExternCall *>(call);
    try {
      if (!self.failure)
        body(self);
    } catch (...) {
      try {
        self.failure = makeFailure(currentError());
      } catch (const std::bad_alloc &) {
        self.context.scheduler.stopWithCurrentError();
        return PIPEC_FAILED;
      }
    }
    return self.failure ? PIPEC_FAILED : PIPEC_OK;
  }

  static PipecStatus addResult(PipecExternCall *call, const PipecTensor *value) {
    return guarded(call, [&](ExternCall &self) {
      if (!value || !isWellFormed(*value))
        throw dataError("'{}' gave a result with an unknown type, a negative extent or no data",
                        self.site.plan.name);
      self.store(*value);
    });
  }

  static PipecStatus fail(PipecExternCall *call, const char *message) {
    return guarded(call, [&](ExternCall &self) {
      throw dataError("'{}' failed: {}", self.site.plan.name, message ? message : "");
    });
  }

  static int32_t isCancelled(const PipecExternCall *call) {
    const auto &self = *static_cast<const ExternCall *>(call);
    return self.cancelled.stop_requested() || self.abandoned.stop_requested();
  }
};

ExternCall::ExternCall(Context &context, const ExternSite &site, std::stop_token abandoned)
    : PipecExternCall{.resultCount = std::ssize(site.resultTypes),
                      .resultTypes = site.resultTypes.data(),
                      .addResult = Services::addResult,
                      .fail = Services::fail,
                      .isCancelled = Services::isCancelled},
      context(context), site(site), cancelled(context.scheduler.cancellation()),
      abandoned(std::move(abandoned)), ownArguments(site.plan.parameters.size()),
      targets(site.resultTypes.size()) {
  argumentCount = std::ssize(ownArguments);
  arguments = ownArguments.data();
}

ExternCall::~ExternCall() { context.counters.externCalls += uncountedCalls; }

void ExternCall::setArguments(std::span<const PipecTensor> values) {
  std::ranges::copy(values, ownArguments.begin());
}

void ExternCall::store(const PipecTensor &given) {
  const std::string &name = site.plan.name;
  if (givenResults == wantedResults)
    throw dataError("'{}' gave more than the {} asked of it", name,
                    withNoun(wantedResults, "result"));
  const Type &type = site.plan.results[givenResults];
  Tensor value(static_cast<ScalarType>(given.type), {given.shape, static_cast<size_t>(given.rank)},
               given.data);
  if (value.type() != type.scalar || !fitsShape(value.shape(), type.shape))
    throw dataError("'{}' gave {}{}{}, but is declared to give {}", name, scalarName(value.type()),
                    value.rank() > 0 ? spellShape(value.shape()) : "",
                    wantedResults > 1 ? fmt::format(" as result {}", givenResults + 1) : "",
                    type.spelling());
  const Target &target = targets[givenResults++];
  copyValue(type, value, target.cell, *target.arena);
}

template <typename Callback>
PipecStatus ExternCall::invoke(size_t wanted, bool mayEnd, Callback callback) {
  const std::string &name = site.plan.name;
  context.scheduler.throwIfCancelled();
  wantedResults = wanted;
  givenResults = 0;
  failure = nullptr;
  PipecStatus status = PIPEC_FAILED;
  try {
    Activity::InExtern calling(site.plan);
    status = callback();
  } catch (...) {
    Error error = currentError();
    throw Error(failureKind(error), fmt::format("'{}' failed: {}", name, error.message()), {},
                std::current_exception());
  }
  if (failure)
    throw Error(*failure);
  if (status == PIPEC_END && mayEnd)
    return status;
  if (status == PIPEC_END)
    throw dataError("'{}' returned PIPEC_END, which only a source's 'next' may", name);
  if (status != PIPEC_OK)
    throw dataError("'{}' failed, and gave no reason", name);
  if (givenResults < wanted)
    throw dataError("'{}' gave {}, but is declared to give {}", name,
                    withNoun(givenResults, "result"), wanted);
  return status;
}

void ExternCall::callFunction(const int64_t *packedArguments, int64_t *packedResults,
                              Arena &arena) {
  for (size_t index = 0; const Type &type : site.plan.parameters) {
    ownArguments[index++] =
        toCallbackTensor(type.view(reinterpret_cast<const std::byte *>(packedArguments)));
    packedArguments += wordsOf(type);
  }
  for (size_t index = 0; const Type &type : site.plan.results) {
    setTarget(index++, reinterpret_cast<std::byte *>(packedResults), arena);
    packedResults += wordsOf(type);
  }
  ++uncountedCalls;
  invoke(targets.size(), false,
         [&] { return site.definition->function(site.definition->user, this); });
}

void *ExternCall::open() {
  Charge opening(Work::Open);
  void *instance = nullptr;
  PipecStatus status = PIPEC_FAILED;
  try {
    invoke(0, false,
           [&] { return status = site.definition->open(site.definition->user, this, &instance); });
  } catch (const Error &) {
    // It believes that it is open, though it misused the call.
    if (status == PIPEC_OK && site.definition->close)
      site.definition->close(instance);
    throw;
  }
  return instance;
}

bool ExternCall::next(void *instance) {
  ++context.counters.externCalls;
  return invoke(targets.size(), true, [&] { return site.definition->next(instance, this); }) ==
         PIPEC_OK;
}

int64_t ExternCall::length(void *instance) {
  int64_t count = 0;
  invoke(0, false, [&] { return site.definition->length(instance, this, &count); });
  if (count < 0)
    throw dataError("'{}' gave the length {}, which is negative", site.plan.name, count);
  return count;
}

void ExternCall::get(void *instance, int64_t index) {
  ++uncountedCalls;
  invoke(targets.size(), false, [&] { return site.definition->get(instance, this, index); });
}

void copyValue(const Type &type, const Tensor &value, std::byte *cell, Arena &arena) {
  int64_t bytes = type.denseBytes(value.shape());
  std::byte *elements = cell;
  if (type.isTensor) {
    elements = arena.allocate(bytes, bytes < PIPEC_ALIGNMENT ? 8 : PIPEC_ALIGNMENT);
    type.setCell(cell, elements, value.shape());
  }
  if (bytes > 0)
    std::memcpy(elements, value.data(), bytes);
  if (type.scalar == ScalarType::Bool)
    for (std::byte &flag : std::span(elements, bytes))
      flag = static_cast<std::byte>(flag != std::byte{0});
  if (type.scalar != ScalarType::String)
    return;
  for (PipecString &string : std::span(reinterpret_cast<PipecString *>(elements), value.size())) {
    if (string.size < 0 || (string.size > 0 && !string.data))
      throw dataError("an extern gave a string with a negative size or no data");
    auto *copy = reinterpret_cast<char *>(arena.allocate(string.size, 1));
    std::copy_n(string.data, string.size, copy);
    string.data = copy;
  }
}

void runApart(Context &context, const std::function<void()> &work) {
  if (!context.plan.chunked)
    return work();
  std::exception_ptr thrown;
  Account *account = Charge::current();
  Pause pause(Pause::For::Input);
  startThread(context.scheduler, [&, stage = Activity::currentStage()] {
    try {
      Charge charge(account);
      Activity activity(context, stage);
      work();
    } catch (...) {
      thrown = std::current_exception();
    }
  }).join();
  if (thrown)
    std::rethrow_exception(thrown);
}

} // namespace pipec::runtime
