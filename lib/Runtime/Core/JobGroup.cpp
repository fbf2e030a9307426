// Counts jobs by the thread that submits them.

#include "Core/JobGroup.h"

#include "Core/Metering/Charge.h"

#include <atomic>
#include <utility>

namespace pipec::runtime {
namespace {

thread_local JobGroup *currentGroup = nullptr;

} // namespace

struct JobGroup::State {
  std::atomic<int> jobs = 0;
};

JobGroup::Membership::Membership(JobGroup &group) : previous(std::exchange(currentGroup, &group)) {}

JobGroup::Membership::~Membership() { currentGroup = previous; }

std::function<void()> JobGroup::enlist(std::function<void()> work) {
  struct Member {
    Member(std::shared_ptr<State> state, std::function<void()> work)
        : state(std::move(state)), work(std::move(work)) {
      ++this->state->jobs;
    }
    ~Member() {
      work = nullptr;
      if (--state->jobs == 0)
        state->jobs.notify_all();
    }

    std::shared_ptr<State> state;
    std::function<void()> work;
  };

  if (!currentGroup)
    return work;
  if (!currentGroup->state)
    currentGroup->state = std::make_shared<State>();
  auto member = std::make_shared<Member>(currentGroup->state, std::move(work));
  return [member] { member->work(); };
}

bool JobGroup::isIdle() const { return !state || state->jobs == 0; }

void JobGroup::wait() const {
  for (int jobs = 0; state && (jobs = state->jobs) > 0;) {
    Pause pause(Pause::For::Input);
    state->jobs.wait(jobs);
  }
}

} // namespace pipec::runtime
