// Plans that call externs defined in C++.

#ifndef PIPEC_TEST_UNIT_RUNTIME_EXTERN_HARNESS_H
#define PIPEC_TEST_UNIT_RUNTIME_EXTERN_HARNESS_H

#include "Harness.h"

#include <fmt/core.h>

#include <condition_variable>

namespace pipec::test {

/// A counter that threads can wait for.
class Gate {
public:
  void arrive() {
    std::lock_guard lock(mutex);
    ++arrived;
    changed.notify_all();
  }
  /// The limit only turns a hang into a failure.
  void await(int count) {
    std::unique_lock lock(mutex);
    if (!changed.wait_for(lock, std::chrono::seconds(30), [&] { return arrived >= count; }))
      throw std::runtime_error("waited in vain");
  }
  void meet(int count) {
    arrive();
    await(count);
  }

private:
  std::mutex mutex;
  std::condition_variable changed;
  int arrived = 0;
};

inline int64_t callF(PipecCall *call, int64_t begin, int64_t end) {
  for (; begin < end; ++begin) {
    if (!call->services->callExtern(call, 1, static_cast<const int64_t *>(call->inputs[0]) + begin,
                                    static_cast<int64_t *>(call->outputs[0]) + begin)) {
      call->services->fail(call, "t.pipe:2:9", nullptr, nullptr);
      break;
    }
  }
  return begin;
}

/// `rows(n)`, then `.map(f)` if `function` gives its kind, then `tail`.
struct Pipeline {
  std::string function;
  std::string type = "i64";
  std::string tail;
  bool isChunked = true;
  LoaderOptions options;

  Loader load(int64_t n, const Externs &externs, int64_t epochs = 1) const {
    std::string stages;
    int count = 0;
    auto add = [&](const std::string &keys) {
      stages += fmt::format(R"({}{{"location": "t.pipe:{}:1", "inputs": [{}], {},
                                "fields": [{{"name": "", "type": "{}"}}]}})",
                            count ? "," : "", count + 1, count ? std::to_string(count - 1) : "",
                            keys, type);
      ++count;
    };
    const std::string prefetch = R"("op": "prefetch", "arguments": {})";
    add(R"("op": "extern_source", "extern": 0,
           "arguments": {"0": {"value": 0, "parameters": ["n"]}})");
    std::string sites = fmt::format(R"({{"name": "rows", "kind": "source", "location": "t.pipe:1:1",
                                         "parameters": ["i64"], "results": ["{}"]}})",
                                    type);
    if (!function.empty()) {
      if (isChunked)
        add(prefetch);
      add(fmt::format(
          R"("op": "map", "arguments": {{}}, "parallel": {}, "sources": [{{"result": 0}}],
                         "kernel": {{"index": 0, "reads": [0], "draws": false, "padding": false,
                                     "cost": "blocking", "results": ["i64"]}})",
          isChunked && function == "pure_fn"));
      sites += fmt::format(R"(, {{"name": "f", "kind": "{}", "location": "t.pipe:2:9",
                                  "parameters": ["i64"], "results": ["i64"]}})",
                           function);
    }
    if (!tail.empty())
      add(tail);
    if (isChunked)
      add(prefetch);
    std::string plan = fmt::format(
        R"({{"pipelines": [{{"name": "main", "location": "t.pipe:1:1", "chunked": {},
             "parameters": [{{"name": "n", "type": "i64"}}], "value_count": 1, "fingerprint": "0",
             "externs": [{}], "stages": [{}], "batched": false, "element": 0}}]}})",
        isChunked, sites, stages);
    LoaderOptions all = options;
    all.params = {{"n", n}};
    all.threads = 2;
    all.epochs = epochs;
    all.externs = externs;
    return Loader(makeArtifact(plan, {callF}), all);
  }

  Lines read(int64_t n, const Externs &externs) const {
    Loader loader = load(n, externs);
    return readEpoch(loader);
  }
};

constexpr const char *kShuffle = R"("op": "shuffle", "arguments": {}, "site": 0)";

/// Gives `element(i)` for each i below n.
template <typename Element>
Externs stream(const Element &element) {
  return Externs().source("rows", [element](int64_t n) {
    return [element, n, i = int64_t{0}]() mutable {
      return i < n ? std::optional(element(i++)) : std::nullopt;
    };
  });
}

inline Externs counting() {
  return stream([](int64_t i) { return i; });
}

struct Table {
  int64_t length;
  std::function<int64_t(int64_t)> get = [](int64_t i) { return i; };

  int64_t size() const { return length; }
  int64_t operator[](int64_t index) const { return get(index); }
};

} // namespace pipec::test

#endif // PIPEC_TEST_UNIT_RUNTIME_EXTERN_HARNESS_H
