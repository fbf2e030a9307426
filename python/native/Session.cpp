// Threads take turns at the loader, and none keeps its turn while it runs Python. So a signal's
// handler may save the state or close the loader in the middle of a wait.

#include "Session.h"

#include "Externs.h"
#include "Options.h"
#include "pipec/Runtime/Error.h"

#include <deque>
#include <mutex>

namespace pipec::python {

/// What outlives the Session on a thread that works apart.
struct Session::Shared {
  std::timed_mutex turn;
  std::optional<Loader> loader;
  int64_t pass = 0;
  bool hasPassEnded = false;
  std::atomic<int64_t> epoch = 0;

  Loader &open() {
    if (!loader)
      throw Error(ErrorKind::Cancelled, "the loader was closed");
    return *loader;
  }
};

struct Session::Mailbox {
  struct Message {
    bool isSkip;
    std::string text;
  };

  void post(Message message) {
    std::lock_guard lock(mutex);
    messages.push_back(std::move(message));
    hasAny = true;
  }

  std::optional<Message> take() {
    std::lock_guard lock(mutex);
    if (messages.empty())
      return std::nullopt;
    Message first = std::move(messages.front());
    messages.pop_front();
    hasAny = !messages.empty();
    return first;
  }

  /// There is no loader yet that could hand on warnings, or throw for a stall.
  void reportWhileOpening() {
    while (std::optional<Message> warning = take())
      nb::module_::import_("pipec._errors").attr("warn")(decode(warning->text));
    std::lock_guard lock(mutex);
    if (stall)
      throw Error(*stall);
  }

  std::atomic<bool> hasAny = false;
  std::mutex mutex;
  std::deque<Message> messages;
  std::optional<Error> stall;
};

Session::Session(const Artifact &artifact, const nb::str &pipeline, const nb::dict &params,
                 const nb::dict &given, const nb::list &adapters, const nb::list &plugins)
    : callsPython(!adapters.empty()), mailbox(std::make_shared<Mailbox>()),
      shared(std::make_shared<Shared>()) {
  LoaderOptions options = readOptions(params, given);
  options.pipeline = pipeline.c_str();
  options.onWarning = [box = mailbox](const std::string &text) { box->post({false, text}); };
  if (nb::cast<bool>(given["reports_skips"]))
    options.onSkip = [box = mailbox](const std::string &text) { box->post({true, text}); };
  for (nb::handle adapter : adapters)
    define(options.externs, adapter, shared.get());
  for (nb::handle path : plugins)
    options.externs.loadPlugin(toString(path));
  options.onStuck = [box = mailbox](const Error &error) {
    std::lock_guard lock(box->mutex);
    box->stall = error;
  };

  bool isProfiled = options.profile;
  try {
    auto open = [opened = shared, program = artifact, options = std::move(options)]() mutable {
      opened->loader.emplace(program, std::move(options));
    };
    await(startApart(std::move(open)), [this] { mailbox->reportWhileOpening(); });
  } catch (...) {
    // After an interrupt, whichever thread lets go last destroys the loader.
    startApart([abandoned = std::move(shared)] {});
    throw;
  }
  const Loader &loader = *shared->loader;
  info = loader.pipeline();
  classes = loader.classes();
  threads = loader.threads();
  rank = loader.rank();
  world = loader.world();
  device = loader.device();
  if (isProfiled)
    profiler = loader.profiler();
}

Session::~Session() {
  if (isInherited()) {
    // Their locks may be held for good, so they are never destroyed.
    new (std::nothrow) std::shared_ptr(shared);
    new (std::nothrow) std::shared_ptr(mailbox);
    return;
  }
  // An extern may need a lock that this thread holds, or this may be the extern's own thread. And
  // a wait could not be interrupted here.
  if (isClosed || callsPython || shared.use_count() > 1) {
    try {
      close(false);
    } catch (const std::exception &) {
      new (std::nothrow) std::shared_ptr(shared); // There is no thread that could end it.
    }
    return;
  }
  {
    Outside outside;
    shared = nullptr;
  }
  releaseDropped();
}

void Session::close(bool waits) {
  isClosed = isClosed || isInherited();
  if (isClosed)
    return;
  lastStats = shared->loader->stats();
  std::future<void> closing = startApart([closed = shared] {
    closed->loader->cancel();
    std::lock_guard lock(closed->turn);
    closed->loader.reset();
  });
  isClosed = true;
  if (waits && callingOwner() != shared.get())
    await(std::move(closing));
}

void Session::requireUsable() const {
  if (isInherited())
    throw Error(ErrorKind::Usage, "a loader cannot be used in the child of a fork");
  if (isClosed)
    throw Error(ErrorKind::Usage, "the loader is closed");
  if (callingOwner() == shared.get())
    throw Error(ErrorKind::Usage, "an extern cannot move or read the loader that calls it");
}

template <typename Work>
bool Session::tryInTurn(Work work) {
  requireUsable();
  Outside outside;
  std::unique_lock lock(shared->turn, std::try_to_lock);
  if (!lock && !lock.try_lock_for(kSlice))
    return false;
  Loader &loader = shared->open();
  work(loader);
  shared->epoch.store(loader.epoch(), std::memory_order_relaxed);
  return true;
}

template <typename Work>
void Session::inTurn(Work work) {
  while (!tryInTurn(work))
    if (PyErr_CheckSignals() != 0)
      throw nb::python_error();
}

void Session::deliverAs(const nb::list &recipes) { builder.emplace(info.structure, recipes); }

int64_t Session::startPass() {
  int64_t number = 0;
  inTurn([&](Loader &loader) {
    loader.startPass();
    shared->hasPassEnded = false;
    number = ++shared->pass;
  });
  return number;
}

nb::object Session::advance(int64_t number) {
  std::optional<Batch> batch;
  bool hasEnded = false;
  tryInTurn([&](Loader &loader) {
    if (number != shared->pass)
      throw Error(ErrorKind::Usage, "this pass was left when a later one began; a loader makes "
                                    "one pass at a time");
    hasEnded = shared->hasPassEnded;
    if (hasEnded)
      return;
    // Handlers of signals and warnings may raise, so they run before an output is taken.
    if (!loader.waitFor({})) {
      loader.waitFor(kSlice);
      return;
    }
    hasYielded = mailbox->hasAny && !hasYielded;
    if (hasYielded)
      return;
    batch = loader.next();
    hasEnded = shared->hasPassEnded = !batch;
    if (batch && device && builder->needsHost())
      batch = batch->toHost();
  });
  releaseDropped();
  if (hasEnded)
    throw nb::stop_iteration();
  return batch ? builder->build(*batch) : nb::none();
}

nb::object Session::takeMessage() {
  std::optional<Mailbox::Message> message = isInherited() ? std::nullopt : mailbox->take();
  if (!message)
    return nb::none();
  return nb::make_tuple(message->isSkip, decode(message->text));
}

int64_t Session::epoch() const { return shared->epoch; }

void Session::setEpoch(int64_t epoch) {
  inTurn([&](Loader &loader) { loader.setEpoch(epoch); });
}

nb::bytes Session::saveState() {
  std::string state;
  inTurn([&](Loader &loader) { state = loader.saveState(); });
  return nb::bytes(state.data(), state.size());
}

void Session::loadState(const nb::bytes &state) {
  std::string bytes = toString(state);
  inTurn([&](Loader &loader) { loader.loadState(bytes); });
}

std::optional<int64_t> Session::length() {
  auto length = std::make_shared<std::optional<int64_t>>();
  inTurn([&](Loader &loader) { *length = loader.knownLength(); });
  // It may have to index files.
  if (!*length)
    await(startApart([counted = shared, length] {
      std::lock_guard lock(counted->turn);
      *length = counted->open().length();
    }));
  return *length;
}

nb::dict Session::stats() const {
  if (isInherited())
    requireUsable();
  nb::dict totals;
  for (const auto &[name, value] : (isClosed ? lastStats : shared->loader->stats()).entries())
    totals[name] = std::visit([](auto number) { return nb::cast(number); }, value);
  return totals;
}

} // namespace pipec::python
