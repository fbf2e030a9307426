// What surrounds every command: signals, messages and the exit status.

#include "Commands/Program.h"
#include "pipec/Cli/Console.h"
#include "pipec/Cli/Interrupt.h"

#include <csignal>

namespace pipec::cli {

ExitStatus report(const Error &error) {
  writeMessage(fmt::format("{}{}", error.location().empty() ? "pipec: " : "", error.what()));
  return error.kind() == ErrorKind::Usage ? kWrongCall : kFaulty;
}

int runMain(const std::function<void()> &body) try {
  exitOnInterrupt();
  exitWhenOutOfMemory();
  // A closed pipe and a file that is too large then fail a write, and do not kill the process.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    body();
    return kSuccess;
  } catch (const OutputClosed &) {
    return kSuccess;
  } catch (const Reported &reported) {
    return reported.status;
  } catch (const Error &error) {
    return report(error);
  } catch (const std::bad_alloc &) {
    throw;
  } catch (const std::exception &error) {
    writeMessage(fmt::format("pipec: error: {}", error.what()));
  }
  return kFaulty;
} catch (const std::bad_alloc &) {
  writeMessage("pipec: error: out of memory");
  return kFaulty;
}

} // namespace pipec::cli
