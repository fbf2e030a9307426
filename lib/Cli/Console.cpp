// The command's standard output, and the messages and status line on its standard error.

#include "pipec/Cli/Console.h"

#include "pipec/Runtime/Error.h"
#include "pipec/Support/Printable.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <climits>
#include <cstring>
#include <mutex>
#include <optional>
#include <string>

namespace pipec::cli {
namespace {

constexpr std::string_view kEraseLine = "\r\x1b[K";
constexpr std::chrono::milliseconds kStalledReader(200);
constexpr size_t kQueueBytes = 64 << 10;
constexpr std::chrono::milliseconds kQueuePatience(20);

std::atomic<bool> frozen = false;
std::atomic<bool> isOutputLost = false;
std::timed_mutex outputMutex;
std::timed_mutex messageMutex;
// Guarded by outputMutex.
std::string queued;
std::optional<std::chrono::steady_clock::time_point> queueDeadline;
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

/// A short text needs no memory, which may be what has run out.
void replaceStatus(std::string_view text, std::string_view ending = {}) {
  fmt::memory_buffer whole;
  fmt::format_to(std::back_inserter(whole), "{}{}{}", statusIsShown ? kEraseLine : "", text,
                 ending);
  writeAll(STDERR_FILENO, {whole.data(), whole.size()});
  statusIsShown = false;
}

void writeOrThrow(std::string_view text) {
  int error = writeAll(STDOUT_FILENO, text);
  if (error != 0)
    isOutputLost = true;
  if (error == EPIPE)
    throw OutputClosed();
  if (error != 0)
    throw Error(ErrorKind::Data,
                std::string("cannot write to the standard output: ") + std::strerror(error));
}

/// With the lock held.
void writeQueued() {
  std::string lines;
  lines.swap(queued); // So that nothing is written twice after a failure.
  writeOrThrow(lines);
  lines.clear();
  lines.swap(queued);
  queueDeadline = std::chrono::steady_clock::now() + kQueuePatience;
}

/// A pipe that has room takes PIPE_BUF bytes without blocking.
void writeWhileItIsRead(std::string_view text) {
  pollfd writable = {.fd = STDOUT_FILENO, .events = POLLOUT};
  while (!text.empty() && poll(&writable, 1, kStalledReader.count()) > 0) {
    std::string_view piece = text.substr(0, PIPE_BUF);
    if (size_t lineEnd = piece.rfind('\n'); lineEnd != std::string_view::npos)
      piece = piece.substr(0, lineEnd + 1);
    if (writeAll(STDOUT_FILENO, piece) != 0)
      return;
    text.remove_prefix(piece.size());
  }
}

} // namespace

void writeOutput(std::string_view text) {
  auto lock = lockUnlessFrozen(outputMutex);
  writeQueued();
  writeOrThrow(text);
}

void queueOutput(std::string_view lines) {
  auto lock = lockUnlessFrozen(outputMutex);
  if (lines.size() >= kQueueBytes) {
    writeQueued();
    return writeOrThrow(lines);
  }
  queued += lines;
  if (queued.size() >= kQueueBytes || std::chrono::steady_clock::now() >= queueDeadline)
    writeQueued();
}

void flushOutput() { writeOutput({}); }

bool hasLostOutput() { return isOutputLost; }

void writeMessage(std::string_view line) {
  auto lock = lockUnlessFrozen(messageMutex);
  // Plain text takes no allocation, so that a lack of memory can be reported.
  if (std::ranges::all_of(line, [](char byte) { return byte >= ' ' && byte <= '~'; }))
    return replaceStatus(line, "\n");
  replaceStatus(printableMessage(line), "\n");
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

void freezeConsole(std::string_view lastMessage) {
  frozen = true;
  if (outputMutex.try_lock_for(kStalledReader))
    writeWhileItIsRead(queued);
  if (messageMutex.try_lock_for(kStalledReader))
    replaceStatus(lastMessage, lastMessage.empty() ? "" : "\n");
}

} // namespace pipec::cli
