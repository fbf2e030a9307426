// The public face of a loader's recorder.

#include "Core/Metering/Recorder.h"
#include "Profile/Judgement.h"
#include "Profile/Pictures.h"

namespace pipec {

using namespace runtime;

Profiler::Profiler(std::shared_ptr<Recorder> recorder) : recorder(std::move(recorder)) {}

Profile Profiler::profile() const { return judge(recorder->figures()); }
std::string Profiler::timeline() const { return drawTimeline(recorder->chronicle()); }
std::string Profiler::trace() const { return writeTrace(recorder->chronicle()); }

} // namespace pipec
