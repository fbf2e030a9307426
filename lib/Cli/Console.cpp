// The command's standard output, and the messages and status line on its standard error.

#include "pipec/Cli/Console.h"

#include "pipec/Runtime/Error.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <mutex>
#include <string>

namespace pipec::cli {
namespace {

constexpr std::string_view kEraseLine = "\r\x1b[K";
constexpr std::chrono::milliseconds kStalledReader(200);

std::atomic<bool> frozen = false;
std::timed_mutex outputMutex;
std::timed_mutex messageMutex;
bool statusIsShown = false; // Guarded by messageMutex.

std::unique_lock<std::timed_mutex> lockUnlessFrozen(std::timed_mutex &mutex) {
  while (frozen)
    pause();
  return std::unique_lock(mutex);
}

/// Returns 0, or the errno of the failure.
int writeAll(int descriptor, std::string_view text) {
  while (!text.empty()) {
    ssize_t written = write(descriptor, text.data(), text.size());
    if (written >= 0) {
      text.remove_prefix(written);
    } else if (errno == EAGAIN) {
      pollfd writable = {.fd = descriptor, .events = POLLOUT};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return errno;
    }
  }
  return 0;
}

void replaceStatus(std::string_view text) {
  writeAll(STDERR_FILENO, std::string(statusIsShown ? kEraseLine : "").append(text));
  statusIsShown = false;
}

} // namespace

void writeOutput(std::string_view text) {
  auto lock = lockUnlessFrozen(outputMutex);
  int error = writeAll(STDOUT_FILENO, text);
  if (error == EPIPE)
    throw OutputClosed();
  if (error != 0)
    throw Error(ErrorKind::Data,
                std::string("cannot write to the standard output: ") + std::strerror(error));
}

void writeMessage(std::string_view line) {
  auto lock = lockUnlessFrozen(messageMutex);
  replaceStatus(std::string(line) + '\n');
}

void warn(std::string_view message) {
  writeMessage(std::string("pipec: warning: ").append(message));
}

void showStatus(std::string_view line) {
  // A line that wrapped could not be erased.
  winsize window = {};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0)
    line = line.substr(0, window.ws_col - 1);
  auto lock = lockUnlessFrozen(messageMutex);
  replaceStatus(line);
  statusIsShown = !line.empty();
}

void freezeConsole() {
  frozen = true;
  (void)outputMutex.try_lock_for(kStalledReader);
  if (messageMutex.try_lock_for(kStalledReader))
    replaceStatus("");
}

} // namespace pipec::cli
