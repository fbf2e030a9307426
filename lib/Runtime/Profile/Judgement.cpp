// Makes the public profile of a run.

#include "Profile/Judgement.h"

namespace pipec::runtime {

Profile judge(const RunFigures &run) {
  Profile profile{.seconds = run.seconds(),
                  .waitSeconds = run.waitSeconds,
                  .stepSeconds = run.stepSeconds,
                  .samples = run.totals.samples,
                  .threads = run.threads};
  for (const StageFigures &stage : run.stages) {
    std::vector<PartProfile> &parts = profile.stages.emplace_back(stage).parts;
    for (const PartFigures &part : stage.work)
      if (part.threadSeconds > 0 || part.calls > 0)
        parts.push_back(part);
  }
  Bottleneck bottleneck = findBottleneck(run);
  std::optional<Forecast> forecast = forecastCache(run, bottleneck);
  profile.cache = forecast;
  profile.advice = advise(run, bottleneck, forecast);
  profile.bottleneck = describeBottleneck(run, bottleneck);
  return profile;
}

} // namespace pipec::runtime
