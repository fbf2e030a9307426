// A profile's numbers by name, and the whole of it as JSON.

#include "Profile/Wording.h"
#include "pipec/Runtime/Profile.h"

#include <fmt/format.h>

namespace pipec {

using runtime::quoteJson;

namespace {

/// Each member ends with a comma.
std::string spellEntries(const std::vector<LoaderStats::Entry> &entries) {
  std::string text;
  for (const LoaderStats::Entry &entry : entries)
    std::visit([&](auto number) { text += fmt::format(R"("{}": {}, )", entry.name, number); },
               entry.value);
  return text;
}

template <typename Item, typename Spell>
std::string spellList(const std::vector<Item> &items, Spell spell) {
  std::string text;
  for (const Item &item : items)
    text += (text.empty() ? "" : ", ") + spell(item);
  return "[" + text + "]";
}

std::string spellPart(const PartProfile &part) {
  return fmt::format(R"({{"name": {}, {}"location": {}}})", quoteJson(part.name),
                     spellEntries(part.entries()), quoteJson(part.location));
}

std::string spellStage(const StageProfile &stage) {
  return fmt::format(R"({{"name": {}, "location": {}, "lines": [{}], {}"parts": {}}})",
                     quoteJson(stage.name), quoteJson(stage.location), fmt::join(stage.lines, ", "),
                     spellEntries(stage.entries()), spellList(stage.parts, spellPart));
}

std::string spellForecast(const CacheForecast &cache) {
  return fmt::format(
      R"({{"location": {}, "bytes_per_element": {}, "bytes": {}, "samples_per_second": {}}})",
      quoteJson(cache.location), cache.bytesPerElement,
      cache.bytes ? std::to_string(*cache.bytes) : "null", cache.samplesPerSecond);
}

} // namespace

std::vector<LoaderStats::Entry> PartProfile::entries() const {
  return {{"calls", calls}, {"cpu_seconds", cpuSeconds}, {"thread_seconds", threadSeconds}};
}

std::vector<LoaderStats::Entry> StageProfile::entries() const {
  return {{"nesting", int64_t{nesting}},
          {"elements", elements},
          {"bytes", bytes},
          {"cpu_seconds", cpuSeconds},
          {"busy_seconds", busySeconds},
          {"thread_wait_seconds", threadWaitSeconds},
          {"input_wait_seconds", inputWaitSeconds},
          {"output_wait_seconds", outputWaitSeconds},
          {"width", width},
          {"peak_width", int64_t{peakWidth}},
          {"queue_depth", queueDepth},
          {"queue_ready", queueReady}};
}

std::vector<LoaderStats::Entry> Profile::entries() const {
  return {{"seconds", seconds},
          {"wait_seconds", waitSeconds},
          {"step_seconds", stepSeconds},
          {"samples", samples},
          {"threads", int64_t{threads}}};
}

std::string Profile::json() const {
  return fmt::format(R"({{{}"stages": {}, "cache": {}, "advice": {}, "bottleneck": {}}})",
                     spellEntries(entries()), spellList(stages, spellStage),
                     cache ? spellForecast(*cache) : "null", spellList(advice, quoteJson),
                     quoteJson(bottleneck));
}

} // namespace pipec
