// A profile as text: a row for each stage, and under it one for each part that matters.

#include "Core/Messages.h"
#include "Core/Metering/Figures.h"
#include "Profile/Wording.h"
#include "pipec/Support/Numerals.h"
#include "pipec/Support/Printable.h"

#include <algorithm>
#include <array>

namespace pipec {

using namespace runtime;

namespace {

constexpr size_t kColumns = 12, kLeftAlignedColumns = 2;
using Row = std::array<std::string, kColumns>;

/// Work that takes less of the CPU time, and less of the run, gets no row.
constexpr double kLeastShare = 0.005;
constexpr size_t kLongestLines = 20, kTextWidth = 100;

/// Waits that round to nothing would only clutter the table.
std::string spellTime(double seconds, double run) {
  return seconds < run * 1e-4 ? "-" : spellSeconds(seconds);
}

std::string spellAmount(double amount) {
  return amount < 99.95 ? fmt::format("{:.1f}", amount) : spellRate(amount);
}

class Table {
public:
  explicit Table(const Profile &profile) : profile(profile), home(profile.stages.front().location) {
    for (const StageProfile &stage : profile.stages)
      cpuSeconds += stage.cpuSeconds;
    for (const StageProfile &stage : profile.stages)
      if (&stage != &profile.stages.front() || matters(stage.cpuSeconds, stage.busySeconds))
        addStage(stage);
    rows.push_back({"consumer", "", "", "", "", "", spellTime(profile.stepSeconds, profile.seconds),
                    spellTime(profile.waitSeconds, profile.seconds)});
  }

  std::string text() const {
    std::array<size_t, kColumns> widths = {};
    for (const Row &row : rows)
      for (size_t column = 0; column < kColumns; ++column)
        widths[column] = std::max(widths[column], row[column].size());
    std::string text;
    for (const Row &row : rows) {
      for (size_t column = 0; column < kColumns; ++column)
        text += column < kLeftAlignedColumns ? fmt::format("{:<{}}  ", row[column], widths[column])
                                             : fmt::format("{:>{}}  ", row[column], widths[column]);
      text.erase(text.find_last_not_of(' ') + 1) += '\n';
    }
    return text;
  }

private:
  bool matters(double cpu, double onClock) const {
    return cpu > kLeastShare * cpuSeconds || onClock > kLeastShare * profile.seconds;
  }

  std::string spellStageLines(const StageProfile &stage) const {
    Place place(stage.location);
    std::string lines = spellLines(stage.lines);
    if (lines.size() > kLongestLines)
      lines = fmt::format("{}..{}", stage.lines.front(), stage.lines.back());
    return place.file == home.file ? lines : printable(place.file) + ":" + lines;
  }

  void addStage(const StageProfile &stage) {
    std::string indent(2 * static_cast<size_t>(stage.nesting), ' ');
    double run = profile.seconds;
    rows.push_back(
        {indent + printable(stage.name), spellStageLines(stage), withCommas(stage.elements),
         spellBytes(stage.bytes), spellSeconds(stage.cpuSeconds),
         spellShare(ratio(stage.cpuSeconds, cpuSeconds)), spellTime(stage.busySeconds, run),
         spellTime(stage.inputWaitSeconds, run), spellTime(stage.threadWaitSeconds, run),
         spellTime(stage.outputWaitSeconds, run), stage.width > 0 ? spellAmount(stage.width) : "-",
         stage.queueDepth > 0 ? spellAmount(stage.queueReady) + "/" + spellAmount(stage.queueDepth)
                              : "-"});
    std::vector<const PartProfile *> shown;
    for (const PartProfile &part : stage.parts)
      if (part.calls > 0 || matters(part.cpuSeconds, part.threadSeconds))
        shown.push_back(&part);
    if (shown.size() == 1 && (shown[0]->name == "arranging" || shown[0]->name == "copying"))
      return;
    for (const PartProfile *part : shown)
      rows.push_back({indent + "- " + printable(part->name), Place(part->location).relativeTo(home),
                      part->calls > 0 ? withCommas(part->calls) : "", "",
                      spellSeconds(part->cpuSeconds),
                      spellShare(ratio(part->cpuSeconds, cpuSeconds))});
  }

  const Profile &profile;
  const Place home;
  double cpuSeconds = 0;
  std::vector<Row> rows = {Row{"stage", "lines", "elements", "bytes", "CPU", "share", "busy",
                               "wait in", "wait core", "wait out", "width", "queue"}};
};

/// Later lines are indented.
std::string wrap(std::string_view text) {
  std::string lines;
  for (size_t room = kTextWidth; text.size() > room; room = kTextWidth - 2) {
    size_t space = text.rfind(' ', room);
    if (space == std::string_view::npos)
      break;
    lines.append(text.substr(0, space)).append("\n  ");
    text.remove_prefix(space + 1);
  }
  return lines.append(text) + '\n';
}

} // namespace

std::string Profile::text() const {
  std::string text = stages.empty() ? "" : Table(*this).text() + '\n';
  for (const std::string &sentences : advice)
    text += wrap("advice: " + sentences);
  return text + "bottleneck: " + bottleneck + '\n';
}

} // namespace pipec
