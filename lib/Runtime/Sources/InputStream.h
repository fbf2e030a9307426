// The bytes of a file in order, decompressed.

#ifndef PIPEC_RUNTIME_SOURCES_INPUT_STREAM_H
#define PIPEC_RUNTIME_SOURCES_INPUT_STREAM_H

#include "Sources/File.h"

#include <atomic>
#include <optional>
#include <vector>

namespace pipec::runtime {

class Decompressor;
class RemoteStream;

struct StreamOptions {
  /// By default gzip and zstd are told by their first bytes. None forces a plain reading.
  std::optional<Compression> compression;
  /// Where to start in the decompressed bytes. A plain file seeks there, another is read up to it.
  int64_t offset = 0;
};

/// Gives every byte before a fault, then throws an Error with the file and the offset. A remote
/// file is fetched ahead, in several ranges at once.
class InputStream {
public:
  /// For a source. Counts the bytes that it takes from the file in the loader's `bytesRead`.
  InputStream(Context &context, const std::string &path, StreamOptions options = {});
  /// For use outside a loader.
  InputStream(const std::string &path, std::atomic<int64_t> &bytesRead, StreamOptions options = {});
  ~InputStream();

  /// Returns less than `count` only at the end. With a null target it skips.
  int64_t read(char *target, int64_t count);

  /// The offset of the next byte in the decompressed data.
  int64_t position() const { return given; }
  bool isCompressed() const { return decompressor != nullptr; }
  const File &file() const { return source; }

private:
  friend class UpcomingFiles;

  /// Takes over a stream of the same file that was started early, unless this one has moved on.
  void adopt(std::unique_ptr<RemoteStream> started);
  void fetchAhead(int64_t bytes);

  void start(const StreamOptions &options);
  int64_t readFile(void *target, int64_t count);

  File source;
  std::atomic<int64_t> &bytesRead;
  int64_t fileOffset = 0;
  std::unique_ptr<RemoteStream> remote;
  std::unique_ptr<Decompressor> decompressor;
  std::unique_ptr<char[]> plain;
  int64_t plainBegin = 0;
  int64_t plainEnd = 0;
  int64_t given = 0;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_SOURCES_INPUT_STREAM_H
