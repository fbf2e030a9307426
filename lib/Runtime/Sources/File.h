// Reads files by position, on this machine or at a URL.

#ifndef PIPEC_RUNTIME_SOURCES_FILE_H
#define PIPEC_RUNTIME_SOURCES_FILE_H

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace pipec::runtime {

class Context;
class RemoteObject;

enum class Compression { None, Gzip, Zlib, Zstd };

/// What the file system tells of a local file without opening it.
struct FileStamp {
  /// Nothing if there is no such file, or it cannot be seen.
  static std::optional<FileStamp> of(const Context &context, const std::string &path);
  bool operator==(const FileStamp &) const = default;

  int64_t bytes = 0;
  int64_t modifiedNanoseconds = 0;
  uint64_t inode = 0;
};

/// A regular file or a remote object. Each function throws an Error that names it; for a remote
/// one its kind is never Data.
///
/// Each `read` of a remote file costs a round trip, unless a ReadAhead has asked for the bytes. To
/// read in order, use an InputStream. Opening one again costs nothing.
class File {
public:
  /// For a source: a remote file follows the loader's budget, timeout and cancellation.
  File(Context &context, std::string path) : File(&context, std::move(path)) {}
  /// For use outside a loader.
  explicit File(std::string path) : File(nullptr, std::move(path)) {}
  File(Context *context, std::string path);
  File(const File &) = delete;
  ~File();

  /// Without the secrets that a URL may hold, so it is safe to print and to store.
  const std::string &path() const { return name; }
  /// Where a server does not tell the size, the first call reads the file through.
  int64_t size() const;
  int descriptor() const { return handle; }

  bool isRemote() const { return object != nullptr; }
  const std::shared_ptr<RemoteObject> &remote() const { return object; }
  /// False if the server ignores ranges. Each `read` then starts at the beginning, so stream it.
  bool isSeekable() const;
  /// Changes with the content. Empty if the server gives no way to tell: then store nothing that
  /// is derived from the file.
  std::string version() const;

  /// Of a local file, when it was opened.
  const FileStamp &stamp() const { return opened; }

  /// Returns less than `count` only at the end of the file. Throws if that has shrunk or, for a
  /// source, changed. Any thread may call it. The first kilobyte of a remote file is at hand.
  int64_t read(int64_t offset, void *target, int64_t count) const;
  /// The halves of `read`. A check costs as much as a short read, and serves all before it.
  int64_t readUnchecked(int64_t offset, void *target, int64_t count) const;
  void requireUnchanged() const;

  /// By the first bytes. Never Zlib, which has no magic.
  Compression compression() const;
  bool isGzip() const { return compression() == Compression::Gzip; }

  /// Leaves the descriptor open for good.
  void abandon() { handle = -1; }

private:
  const bool isSource;
  std::string name;
  std::shared_ptr<RemoteObject> object;
  int handle = -1;
  FileStamp opened;
};

/// Whether `path` is a URL.
bool isRemotePath(std::string_view path);

/// The descriptor that relative paths start from. `context` is null outside a loader.
int startOfPaths(const Context *context);

/// Only for local paths.
bool fileExists(const std::string &path, const Context *context = nullptr);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_SOURCES_FILE_H
