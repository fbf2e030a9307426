// Draws the history of a run.

#ifndef PIPEC_RUNTIME_PROFILE_PICTURES_H
#define PIPEC_RUNTIME_PROFILE_PICTURES_H

#include "Core/Metering/History.h"

namespace pipec::runtime {

/// A row of the timeline.
struct TimelineLane {
  std::string title;
  /// The stage and the line, if it has one of each.
  std::string place;
  Work work = Work::Arrange;
  std::vector<uint32_t> accounts;
};

/// From opening to the consumer, and no more than a page can show.
std::vector<TimelineLane> chooseLanes(const Chronicle &chronicle);

/// As SVG.
std::string drawTimeline(const Chronicle &chronicle);
/// In Chrome's Trace Event Format.
std::string writeTrace(const Chronicle &chronicle);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_PROFILE_PICTURES_H
