// One complete event for each span, on a track for each thread and one for the consumer.

#include "Profile/Pictures.h"
#include "Profile/Wording.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace pipec::runtime {
namespace {

/// The members that all the events of an account share. Its "args" are left open.
std::map<uint32_t, std::string> describeAccounts(const RunFigures &run) {
  std::map<uint32_t, std::string> members = {
      {kStepAccount, R"("name": "training step", "cat": "consumer", "args": {)"},
      {kWaitAccount, R"("name": "waiting for data", "cat": "consumer", "args": {)"}};
  for (const StageFigures &stage : run.stages)
    for (const PartFigures &part : stage.work)
      members[part.account] = fmt::format(
          R"("name": {}, "cat": {}, "args": {{"at": {}, )",
          quoteJson(part.name == stage.name ? part.name : stage.name + ": " + part.name),
          quoteJson(stage.name), quoteJson(Place(part.location).text()));
  return members;
}

std::string toMicroseconds(Nanos time) { return fmt::format("{}.{:03}", time / 1000, time % 1000); }

} // namespace

std::string writeTrace(const Chronicle &chronicle) {
  std::map<uint32_t, std::string> members = describeAccounts(chronicle.figures);
  std::vector<Span> spans = chronicle.history.latestSpans();
  std::ranges::sort(spans, {}, &Span::begin);

  std::string text = R"({"displayTimeUnit": "ms", "traceEvents": [)"
                     "\n"
                     R"({"ph": "M", "pid": 1, "name": "process_name", "args": {"name": "pipec"}})";
  // The consumer's comes first, and the others as they begin to work.
  std::map<uint32_t, size_t> tracks = {{0, 1}};
  for (const Span &span : spans) {
    size_t track = tracks.try_emplace(span.thread, tracks.size() + 1).first->second;
    text += fmt::format(",\n"
                        R"({{"ph": "X", "pid": 1, "tid": {}, "ts": {}, "dur": {}, {}{}}}}})",
                        track, toMicroseconds(span.begin), toMicroseconds(span.end - span.begin),
                        members.at(span.account),
                        span.thread == 0 ? "" : R"("cpu_us": )" + toMicroseconds(span.cpu));
  }
  for (size_t track = 1; track <= tracks.size(); ++track)
    text += fmt::format(
        ",\n"
        R"({{"ph": "M", "pid": 1, "tid": {}, "name": "thread_name", "args": {{"name": "{}"}}}})",
        track, track == 1 ? "consumer" : fmt::format("thread {}", track - 1));
  return text + "\n]}\n";
}

} // namespace pipec::runtime
