// Ends the command at once on Ctrl-C, and leaves no half-written file behind.

#include "pipec/Cli/Interrupt.h"

#include "pipec/Cli/Console.h"

#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <set>
#include <thread>

namespace fs = std::filesystem;

namespace pipec::cli {
namespace {

struct LiveFolders {
  std::mutex mutex;
  std::set<fs::path> paths;
};

/// Never destroyed, since a signal may come while the process exits.
LiveFolders &liveFolders() {
  static auto *folders = new LiveFolders;
  return *folders;
}

void removeFolder(const fs::path &folder) {
  // Another thread may still be adding or renaming files.
  std::error_code error;
  for (int attempt = 0; attempt < 8 && fs::exists(folder, error); ++attempt)
    fs::remove_all(folder, error);
}

std::mutex lastWordsMutex;
std::function<void()> lastWords;

[[noreturn]] void sayLastWords() {
  std::lock_guard lock(lastWordsMutex);
  std::string message;
  try {
    if (lastWords)
      lastWords();
  } catch (const std::exception &error) {
    message = error.what();
  }
  exitAtOnce(128 + SIGINT, message);
}

/// Returns false if there are none, or no thread for them.
bool startLastWords() {
  try {
    std::lock_guard lock(lastWordsMutex);
    if (lastWords)
      std::thread(sayLastWords).detach();
    return lastWords != nullptr;
  } catch (const std::exception &) {
    return false;
  }
}

} // namespace

LastWords::LastWords(std::function<void()> words) {
  std::lock_guard lock(lastWordsMutex);
  lastWords = std::move(words);
}

LastWords::~LastWords() {
  std::lock_guard lock(lastWordsMutex);
  lastWords = nullptr;
}

void exitAtOnce(int status, std::string_view message) {
  freezeConsole(message);
  std::lock_guard lock(liveFolders().mutex);
  for (const fs::path &folder : liveFolders().paths)
    removeFolder(folder);
  _exit(status);
}

void exitWhenOutOfMemory() {
  static const std::terminate_handler usual = std::set_terminate([] {
    try {
      if (std::exception_ptr thrown = std::current_exception())
        std::rethrow_exception(thrown);
    } catch (const std::bad_alloc &) {
      // This thread may hold any lock, so nothing is cleaned up.
      std::fputs("pipec: error: out of memory\n", stderr);
      _exit(1);
    } catch (...) {
      usual();
    }
    usual();
  });
}

void exitOnInterrupt() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  // Every later thread inherits the mask, so only the one below gets the signals. Unlike a handler
  // it may take locks, and unlike the main thread it is never inside the compiler or a long kernel.
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  auto listen = [signals] {
    int signal = SIGINT;
    sigwait(&signals, &signal);
    if (signal == SIGINT && startLastWords())
      sigwait(&signals, &signal);
    exitAtOnce(128 + signal);
  };
  try {
    std::thread(listen).detach();
  } catch (const std::exception &) {
    // With no thread to spare, the signals end the process in their usual way.
    pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  }
}

StagingFolder::StagingFolder(const fs::path &parent) {
  std::string name = parent / (std::string(kPrefix) + "XXXXXX");
  std::lock_guard lock(liveFolders().mutex);
  if (!mkdtemp(name.data()))
    throw fs::filesystem_error("cannot make a folder", parent, {errno, std::generic_category()});
  folder = name;
  liveFolders().paths.insert(folder);
}

void StagingFolder::publish(const fs::path &target, std::string_view content) const {
  fs::path staged = folder / target.filename();
  std::FILE *file = std::fopen(staged.c_str(), "wbe");
  bool isWritten = file && std::fwrite(content.data(), 1, content.size(), file) == content.size() &&
                   std::fflush(file) == 0 && fsync(fileno(file)) == 0;
  int reason = errno;
  if ((file && std::fclose(file) != 0) || !isWritten)
    throw fs::filesystem_error("cannot write", target,
                               {isWritten ? errno : reason, std::generic_category()});
  fs::rename(staged, target);
}

StagingFolder::~StagingFolder() {
  std::lock_guard lock(liveFolders().mutex);
  removeFolder(folder);
  liveFolders().paths.erase(folder);
}

} // namespace pipec::cli
