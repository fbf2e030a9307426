// Says whose time a thread is spending. Nothing here does anything unless the loader is profiled.

#ifndef PIPEC_RUNTIME_CORE_METERING_CHARGE_H
#define PIPEC_RUNTIME_CORE_METERING_CHARGE_H

#include <cstdint>

namespace pipec::runtime {

struct Account;

/// The kinds of work that are timed apart within a stage.
enum class Work : uint8_t {
  Arrange, ///< Choosing, ordering and copying elements.
  Open,
  Read,
  Inflate,
  Parse,
  Decode,
  Resize,
  Text,
  Extern,
  Generated,
  Transfer,
  // The consumer's.
  Step,
  Wait,
};

/// While it lives, this thread's time goes to one account. If that is another stage's, the stage
/// that the thread comes from waits for input.
class Charge {
public:
  /// With null, nothing changes.
  explicit Charge(Account *account) {
    if (account)
      begin(*account);
  }
  /// To that work of the stage which the thread is in, if it has such work.
  explicit Charge(Work work) : Charge(find(work)) {}
  Charge(const Charge &) = delete;
  ~Charge() {
    if (isActive)
      end();
  }

  /// Null on a thread whose time goes nowhere.
  static Account *current();
  /// The present work has made or read so many.
  static void noteBytes(int64_t bytes);

private:
  static Account *find(Work work);
  void begin(Account &account);
  void end();

  Account *previous = nullptr;
  bool isActive = false;
};

/// While it lives, this thread does no work for its stage, which waits for input or for room.
class Pause {
public:
  enum class For { Input, Room };

  explicit Pause(For what);
  Pause(const Pause &) = delete;
  ~Pause();

private:
  Account *const paused;
  const For what;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_METERING_CHARGE_H
