// Chooses the lanes of a timeline.

#include "Core/Metering/Reading.h"
#include "Profile/Pictures.h"
#include "Profile/Wording.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace pipec::runtime {
namespace {

constexpr size_t kMostWorkLanes = 20;
/// Arranging elements gets a lane only if it takes this much of the run.
constexpr double kLeastArranging = 0.1;

double sumSeconds(const History &history, const std::vector<uint32_t> &accounts) {
  Nanos time = 0;
  for (uint32_t account : accounts)
    time = std::accumulate(history.binsOf(account).begin(), history.binsOf(account).end(), time);
  return toSeconds(time);
}

void addStage(const Chronicle &chronicle, const StageFigures &stage,
              std::vector<TimelineLane> &lanes) {
  Place home(chronicle.figures.stages.front().location);
  // Calls that were too short to time each are drawn with the code that made them.
  std::vector<uint32_t> shortCalls;
  const PartFigures *longestShortCall = nullptr;
  for (const PartFigures &part : stage.work) {
    if (part.work == Work::Open || part.threadSeconds == 0 ||
        (part.work == Work::Arrange &&
         part.busySeconds < kLeastArranging * chronicle.figures.seconds()))
      continue;
    TimelineLane lane{part.name,
                      fmt::format("{}, line {}", stage.name, Place(part.location).relativeTo(home)),
                      part.work,
                      {part.account}};
    if (part.work == Work::Extern && stage.inputs.empty()) {
      lane.title = "reading";
      lane.work = Work::Read;
    } else if (part.work == Work::Generated) {
      lane.accounts.insert(lane.accounts.end(), shortCalls.begin(), shortCalls.end());
      if (longestShortCall)
        lane.title = "code + " + longestShortCall->name;
    } else if (2 * sumSeconds(chronicle.history, lane.accounts) < part.threadSeconds) {
      shortCalls.push_back(part.account);
      if (!longestShortCall || part.threadSeconds > longestShortCall->threadSeconds)
        longestShortCall = &part;
      continue;
    }
    lanes.push_back(std::move(lane));
  }
}

} // namespace

std::vector<TimelineLane> chooseLanes(const Chronicle &chronicle) {
  TimelineLane opening{"opening", "", Work::Open};
  std::vector<TimelineLane> lanes;
  for (const StageFigures &stage : chronicle.figures.stages) {
    for (const PartFigures &part : stage.work)
      if (part.work == Work::Open)
        opening.accounts.push_back(part.account);
    addStage(chronicle, stage, lanes);
  }
  if (lanes.size() > kMostWorkLanes) {
    std::vector<double> times;
    times.reserve(lanes.size());
    for (const TimelineLane &lane : lanes)
      times.push_back(sumSeconds(chronicle.history, lane.accounts));
    std::ranges::sort(times, std::greater());
    TimelineLane rest{"other work"};
    std::erase_if(lanes, [&](const TimelineLane &lane) {
      bool isMinor = sumSeconds(chronicle.history, lane.accounts) <= times[kMostWorkLanes - 1];
      if (isMinor)
        rest.accounts.insert(rest.accounts.end(), lane.accounts.begin(), lane.accounts.end());
      return isMinor;
    });
    lanes.push_back(std::move(rest));
  }
  lanes.insert(lanes.begin(), std::move(opening));
  lanes.push_back({"training step", "", Work::Step, {kStepAccount}});
  lanes.push_back({"waiting for data", "", Work::Wait, {kWaitAccount}});
  return lanes;
}

} // namespace pipec::runtime
