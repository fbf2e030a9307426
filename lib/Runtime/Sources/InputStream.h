// The bytes of a file in order, inflated if it is gzip.

#ifndef PIPEC_RUNTIME_SOURCES_INPUT_STREAM_H
#define PIPEC_RUNTIME_SOURCES_INPUT_STREAM_H

#include "Sources/File.h"

#include <atomic>
#include <isa-l/igzip_lib.h>
#include <optional>
#include <vector>

namespace pipec::runtime {

/// Gives every byte before a fault, then throws an Error with the file and the offset.
class InputStream {
public:
  /// Adds the bytes that it takes from the file to `bytesRead`.
  InputStream(const std::string &path, std::atomic<int64_t> &bytesRead);
  ~InputStream();

  /// Returns less than `count` only at the end. With a null target it skips.
  int64_t read(char *target, int64_t count);

  /// How many bytes it has given.
  int64_t position() const { return given; }
  bool isCompressed() const { return inflater != nullptr; }

private:
  /// Each returns how many bytes it put in its buffer, or 0 at the end.
  int64_t readFile(std::vector<uint8_t> &buffer);
  int64_t inflate();

  bool hasCompressedInput();
  bool startMember();

  File file;
  std::atomic<int64_t> &bytesRead;
  int64_t fileOffset = 0;
  std::unique_ptr<inflate_state> inflater;
  std::vector<uint8_t> compressed;
  std::optional<std::string> fault;
  std::vector<uint8_t> plain;
  int64_t plainBegin = 0;
  int64_t plainEnd = 0;
  int64_t given = 0;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_SOURCES_INPUT_STREAM_H
