// Ends the command at once on Ctrl-C, and leaves no half-written file behind.

#ifndef PIPEC_CLI_INTERRUPT_H
#define PIPEC_CLI_INTERRUPT_H

#include <filesystem>
#include <functional>

namespace pipec::cli {

/// From now on, SIGINT and SIGTERM remove every StagingFolder and exit with 128 plus their number.
/// Call it before any thread starts.
void exitOnInterrupt();

/// While it lives, a first SIGINT has another thread call `words` before the command ends. There is
/// at most one.
class LastWords {
public:
  explicit LastWords(std::function<void()> words);
  LastWords(const LastWords &) = delete;
  /// Does not return once they have begun.
  ~LastWords();
};

/// From now on, an allocation that fails where nothing can catch it, as in the destructors of some
/// libraries, is an error and not an abort.
void exitWhenOutOfMemory();

/// Ends the command as a signal would, from any thread and whatever the others are stuck in.
[[noreturn]] void exitAtOnce(int status, std::string_view message = {});

/// A private folder in which a file is made before it is renamed into place. It is removed with
/// its contents on destruction or interruption.
class StagingFolder {
public:
  static constexpr std::string_view kPrefix = ".pipec-";

  /// Throws filesystem_error if `parent` cannot be written.
  explicit StagingFolder(const std::filesystem::path &parent);
  StagingFolder(const StagingFolder &) = delete;
  StagingFolder &operator=(const StagingFolder &) = delete;
  ~StagingFolder();

  const std::filesystem::path &path() const { return folder; }

  /// Replaces `target`, which lies beside the folder, once all the content is on the disk. Throws
  /// filesystem_error.
  void publish(const std::filesystem::path &target, std::string_view content) const;

private:
  std::filesystem::path folder;
};

} // namespace pipec::cli

#endif // PIPEC_CLI_INTERRUPT_H
