// Reads a source's files at any offset, with a bounded number of them open.

#ifndef PIPEC_RUNTIME_SOURCES_OPEN_FILES_H
#define PIPEC_RUNTIME_SOURCES_OPEN_FILES_H

#include "Sources/File.h"
#include "Sources/FileSet.h"

namespace pipec::runtime {

/// Any thread may use it.
class OpenFiles {
public:
  /// What one job has read.
  struct Held {
    size_t number = 0;
    std::shared_ptr<const File> file; ///< The last one.
    bool staysOpen = false;
    std::vector<std::shared_ptr<const File>> unconfirmed;
  };

  /// `files` must outlive it.
  OpenFiles(Context &context, const FileSet &files);

  /// From now on, to open the file in another version is an error.
  void expect(size_t file, std::string version) { slots[file].version = std::move(version); }
  /// Each epoch opens the files again, and so notices a change.
  void beginEpoch(int64_t epoch);

  /// Returns less than `count` only at the end of the file. Throws Error.
  int64_t read(size_t file, int64_t offset, void *target, int64_t count, Held &held);
  /// Must follow a job's reads, before their bytes are used. Throws Error if a file has changed.
  static void confirm(Held &held);

private:
  struct Slot {
    std::string version;
    std::shared_ptr<const File> file;
    bool wasRead = false;
  };

  /// Also says whether it stays open.
  std::pair<std::shared_ptr<const File>, bool> open(size_t number);

  Context &context;
  const FileSet &files;
  const size_t mostOpen;
  std::mutex mutex; ///< Guards what follows.
  std::vector<Slot> slots;
  size_t openCount = 0;
  int64_t lastEpoch = 0;
};

/// Fails rows whose file is gone or has changed, in a way that is never skipped.
void failUnread(Chunk &chunk, int64_t begin, int64_t end, const Error &error,
                const StagePlan &plan);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_SOURCES_OPEN_FILES_H
