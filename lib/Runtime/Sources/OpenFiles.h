// Reads a source's files at any offset, with a bounded number of them open.

#ifndef PIPEC_RUNTIME_SOURCES_OPEN_FILES_H
#define PIPEC_RUNTIME_SOURCES_OPEN_FILES_H

#include "Sources/File.h"
#include "Sources/FileSet.h"

#include <unordered_map>

namespace pipec::runtime {

/// Any thread may use it.
class OpenFiles {
public:
  class Reader;

  /// `files` must outlive it.
  OpenFiles(Context &context, const FileSet &files);
  OpenFiles(const OpenFiles &) = delete;
  ~OpenFiles();

  /// From now on, to open the file in another version is an error.
  void expect(size_t file, std::string version) { slots[file].version = std::move(version); }
  /// Each epoch opens the files again, and so notices a change.
  void beginEpoch(int64_t epoch);

private:
  struct Slot {
    std::string version;
    std::shared_ptr<const File> file;
    bool wasRead = false;
  };

  /// Also says whether it stays open.
  std::pair<std::shared_ptr<const File>, bool> open(size_t number);
  /// Needs the lock.
  bool mayKeepAnother() const;

  Context &context;
  const FileSet &files;
  const size_t descriptorLimit;
  std::mutex mutex; ///< Guards what follows.
  std::vector<Slot> slots;
  size_t keptCount = 0;
  int64_t lastEpoch = 0;
};

/// The reads of one job, for the rows from `begin` to `end` of a chunk.
class OpenFiles::Reader {
public:
  Reader(OpenFiles &files, const StagePlan &plan, Chunk &chunk, int64_t begin, int64_t end)
      : files(files), plan(plan), chunk(chunk), begin(begin), end(end) {}
  Reader(const Reader &) = delete;
  ~Reader() { files.context.counters.bytesRead += bytesRead; }

  /// Returns less than `count` only at the end of the file. Throws Error.
  int64_t read(size_t file, int64_t offset, void *target, int64_t count);
  /// Fails rows whose file is gone or has changed, in a way that is never skipped.
  void fail(int64_t from, int64_t to, const Error &error);
  /// Must follow the reads, before their bytes are used. If a file has changed, it fails all the
  /// job's rows and returns false.
  bool confirm();

private:
  OpenFiles &files;
  const StagePlan &plan;
  Chunk &chunk;
  const int64_t begin, end;
  int64_t bytesRead = 0;

  /// Files that stay open, by number. One check serves all the reads of each.
  std::unordered_map<size_t, std::shared_ptr<const File>> unconfirmed;
  /// The last of the other files, which are checked at each read.
  std::shared_ptr<const File> passing;
  size_t passingNumber = 0;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_SOURCES_OPEN_FILES_H
