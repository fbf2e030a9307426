// The command's standard output, and the messages and status line on its standard error.

#ifndef PIPEC_CLI_CONSOLE_H
#define PIPEC_CLI_CONSOLE_H

#include <exception>
#include <string_view>

namespace pipec::cli {

/// The reader of the standard output has gone, as `head` does. That is no failure.
struct OutputClosed : std::exception {};

/// Writes all of `text` to stdout, unbuffered. Throws OutputClosed, or Error on any other failure.
void writeOutput(std::string_view text);

/// The same for lines, which go out in blocks when they come fast, and at once when they come
/// slowly.
void queueOutput(std::string_view lines);
void flushOutput();

/// Whether some write has failed, so that what was given to those may not have come out.
bool hasLostOutput();

/// Writes a line to stderr, in place of the status line, with all that is unprintable escaped.
void writeMessage(std::string_view line);

/// Writes "pipec: warning: " and the message.
void warn(std::string_view message);

/// Replaces the status line of a terminal. An empty one erases it.
void showStatus(std::string_view line);

/// For a process about to exit: ends the writes that are in progress or queued, unless their reader
/// has stalled, puts `lastMessage` in place of the status line and blocks all later writes.
void freezeConsole(std::string_view lastMessage = {});

} // namespace pipec::cli

#endif // PIPEC_CLI_CONSOLE_H
