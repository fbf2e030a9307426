// Decompresses gzip, zlib and zstd streams.

#ifndef PIPEC_RUNTIME_SOURCES_DECOMPRESSOR_H
#define PIPEC_RUNTIME_SOURCES_DECOMPRESSOR_H

#include "Sources/File.h"

#include <functional>

namespace pipec::runtime {

class Decompressor {
public:
  /// Gives the next compressed bytes: fewer than `count` only at the end.
  using Input = std::function<int64_t(void *target, int64_t count)>;

  /// `compression` is not None. Messages call the stream `name`.
  static std::unique_ptr<Decompressor> make(Compression compression, std::string name, Input input);
  virtual ~Decompressor() = default;

  /// Gives up to `count` bytes, and none only at the end. After the last byte before a fault it
  /// throws an Error with the offset.
  virtual int64_t read(char *target, int64_t count) = 0;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_SOURCES_DECOMPRESSOR_H
