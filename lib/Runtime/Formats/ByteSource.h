// Where a FrameInput gets its bytes: a file, a decompressor, or a decoder of UTF-16.

#ifndef PIPEC_RUNTIME_FORMATS_BYTE_SOURCE_H
#define PIPEC_RUNTIME_FORMATS_BYTE_SOURCE_H

#include "Formats/FrameInput.h"
#include "Sources/InputStream.h"

#include <functional>

namespace pipec::runtime {

/// Gives every byte before a fault, and then throws Damage or Error.
class ByteSource {
public:
  virtual ~ByteSource() = default;

  /// Gives up to `count` bytes, and none only at the end.
  virtual int64_t read(char *target, int64_t count) = 0;
  /// Passes over up to `count` bytes without reading them. It may decline with none.
  virtual int64_t seek(int64_t count) { return 0; }
  /// No more than this is left.
  virtual int64_t remaining() const { return INT64_MAX; }
  /// What offsets count, such as "inflated data", unless they are those of the file.
  virtual std::string_view derivation() const { return {}; }
};

/// Throws Error for a compression that cannot be read, such as xz.
Compression detectCompression(const File &file, const Encoding &encoding);

using StreamOpener = std::function<std::unique_ptr<InputStream>(StreamOptions)>;

/// A plain local file is read directly, and any other through a stream.
std::unique_ptr<ByteSource> openBytes(std::unique_ptr<File> file, const Encoding &encoding,
                                      std::atomic<int64_t> &bytesRead, StreamOpener openStream);

/// Gives the UTF-8 of `start` and of what follows it in `rest`.
std::unique_ptr<ByteSource> decodeUtf16(std::string_view start, std::unique_ptr<ByteSource> rest,
                                        bool isBigEndian);

/// `code` is a Unicode scalar value.
void appendUtf8(std::string &text, uint32_t code);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_FORMATS_BYTE_SOURCE_H
