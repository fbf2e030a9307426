// Tells when the jobs that refer to some stages are over, so that those may be destroyed.

#ifndef PIPEC_RUNTIME_CORE_JOB_GROUP_H
#define PIPEC_RUNTIME_CORE_JOB_GROUP_H

#include <functional>
#include <memory>

namespace pipec::runtime {

class JobGroup {
public:
  /// While it lives, the jobs that this thread submits belong to the group.
  class Membership {
  public:
    explicit Membership(JobGroup &group);
    Membership(const Membership &) = delete;
    ~Membership();

  private:
    JobGroup *const previous;
  };

  /// For the scheduler: counts `work` in this thread's group, if it has one, until it is destroyed.
  static std::function<void()> enlist(std::function<void()> work);

  bool isIdle() const;
  /// Also waits after a cancellation, which does not stop a job that has started.
  void wait() const;

private:
  struct State;
  /// Null until there is a job.
  std::shared_ptr<State> state;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_JOB_GROUP_H
