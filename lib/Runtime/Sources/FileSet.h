// The files that a source of records reads, and how it names their records.

#ifndef PIPEC_RUNTIME_SOURCES_FILE_SET_H
#define PIPEC_RUNTIME_SOURCES_FILE_SET_H

#include "Core/Scope.h"
#include "Core/Stage.h"
#include "Sources/File.h"

namespace pipec::runtime {

/// A handle holds the number of a file above that of a record in it.
constexpr int kRecordBits = 40;
constexpr int64_t kMostRecordsInFile = (int64_t{1} << kRecordBits) - 1;
constexpr size_t kMostFilesInSet = size_t{1} << (63 - kRecordBits);

inline int64_t makeHandle(size_t file, int64_t record) { return (file << kRecordBits) | record; }
inline size_t fileOf(int64_t handle) { return static_cast<uint64_t>(handle) >> kRecordBits; }
inline int64_t recordOf(int64_t handle) { return handle & kMostRecordsInFile; }

class FileSet {
public:
  /// Expands the stage's argument `path`, and notes the files for the check of a saved state. A
  /// record is called a `unit`, such as "line". Throws Error.
  FileSet(Scope &scope, const StagePlan &plan, const std::string &unit);

  size_t size() const { return listing->paths.size(); }
  const std::vector<std::string> &paths() const { return listing->paths; }
  /// The path without any secret, for messages.
  const std::string &name(size_t file) const { return listing->name(file); }
  bool hasRemote() const { return !listing->names.empty(); }

  /// Throws Error if it is not the file that was there when the set was made.
  void requireSame(size_t file, const File &opened) const { listing->requireSame(file, opened); }

  std::string describe(int64_t handle) const { return listing->describe(handle); }
  Source::Describer describer() const;

private:
  struct Listing {
    const std::string &name(size_t file) const { return (names.empty() ? paths : names)[file]; }
    std::string describe(int64_t handle) const;
    void requireSame(size_t file, const File &opened) const;
    DataSet describeData(Context &context) const;
    uint64_t hashContent(Context &context, std::span<const int64_t> sizes) const;

    std::string unit;
    std::vector<std::string> paths;
    /// Empty unless some path is a URL.
    std::vector<std::string> names;
    /// Only local files have one. The server answers for the others.
    std::vector<std::optional<FileStamp>> stamps;
  };

  std::shared_ptr<const Listing> listing;
};

/// Calls `work` with each number below `count`, on threads that may block. After an exception it
/// starts no more, and throws that of the least number.
void forEachFile(Context &context, size_t count, const std::function<void(size_t)> &work);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_SOURCES_FILE_SET_H
