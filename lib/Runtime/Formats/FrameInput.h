// The bytes of a file as a framer sees them: inflated, decoded, and in blocks that records share.

#ifndef PIPEC_RUNTIME_FORMATS_FRAME_INPUT_H
#define PIPEC_RUNTIME_FORMATS_FRAME_INPUT_H

#include "Core/BufferPool.h"
#include "pipec/Abi.h"

#include <algorithm>
#include <string_view>

namespace pipec::runtime {

class ByteSource;

/// The file is broken here, so that the next record cannot be found.
struct Damage : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// How the bytes of a format's files may be stored. gzip and zstd are told by their first bytes.
struct Encoding {
  /// A byte order mark is dropped, and UTF-16 becomes UTF-8.
  bool isText = false;
  /// A file that does not start plainly may be zlib.
  bool allowsZlib = false;
  /// Whether the file's first 512 bytes, or all that it has, prove that it is not compressed.
  bool (*startsPlainly)(std::string_view head) = nullptr;
};

struct Piece {
  /// Null while an index is built, which reads no more than it must.
  const char *data = nullptr;
  int64_t size = 0;
  int64_t offset = 0;
};

/// Each function throws Damage if it needs bytes that lie behind a fault of the compression, and
/// Error if the file cannot be read.
class FrameInput {
public:
  /// This many bytes can be read behind any that it gives of a file.
  static constexpr int64_t kPadding = 64;

  /// Gives these bytes as they are.
  explicit FrameInput(std::string_view bytes, std::string path = "input");
  /// Opens a file, and adds what it takes from there to `bytesRead`.
  FrameInput(const std::string &path, const Encoding &encoding, BufferPool &pool,
             std::atomic<int64_t> &bytesRead);
  FrameInput(std::unique_ptr<ByteSource> source, std::string path, const Encoding &encoding,
             BufferPool &pool);
  ~FrameInput();

  /// The bytes from `offset()` on: `count` or more, and fewer only at the end. They last until the
  /// next call that needs more.
  std::string_view peek(int64_t count) {
    if (end - cursor < count)
      fill(count);
    return {cursor, end};
  }

  /// The next `count` bytes, or as many as lie before the end or any damage. For guessing how the
  /// file is written.
  std::string_view sample(int64_t count);

  /// Passes over bytes, without reading them where it can. Returns fewer only at the end.
  int64_t skip(int64_t count) {
    if (end - cursor < count)
      return skipFar(count);
    cursor += count;
    return count;
  }

  /// Passes over bytes that a record keeps. It has fewer only at the end.
  Piece take(int64_t count) {
    int64_t start = offset();
    if (!keepsPieces)
      return {nullptr, skip(count), start};
    const char *data = peek(count).data();
    isBlockLent = true;
    return {data, skip(std::min<int64_t>(count, end - cursor)), start};
  }

  /// Memory for pieces that the framer makes itself. It lasts as long as this and their records.
  char *allocate(int64_t bytes);

  int64_t offset() const { return endOffset - (end - cursor); }
  /// The bytes before the offset that have gone through its blocks.
  int64_t bytesPassed() const { return offset() - soughtBytes; }
  const std::string &path() const { return name; }
  /// Whether offsets are those of the file, which is then neither compressed nor UTF-16.
  bool isPlain() const;
  /// As in "offset 7", or "offset 7 of the inflated data".
  std::string spellOffset(int64_t offset) const;

  /// From now on `take` gives no data.
  void discardPieces() { keepsPieces = false; }
  /// What owns the pieces that were taken since the last call.
  std::vector<std::shared_ptr<const void>> takeOwners();

private:
  static constexpr int64_t kLeastReadAhead = 4 << 10;

  void decodeText();
  void fill(int64_t count);
  void makeRoom(int64_t count);
  int64_t skipFar(int64_t count);

  const std::string name;
  std::unique_ptr<ByteSource> source;
  BufferPool *pool = nullptr;
  bool keepsPieces = true;
  bool hasEnded = false;

  std::shared_ptr<Buffer> block;
  /// Whether pieces point into it that were taken since `takeOwners`, or before that.
  bool isBlockLent = false, isBlockShared = false;
  /// Earlier blocks that pieces point into, and what `allocate` gave.
  std::vector<std::shared_ptr<const void>> lentBlocks, allocations;
  /// The bytes that are buffered, and where the room behind them ends.
  const char *cursor = nullptr, *end = nullptr, *limit = nullptr;
  int64_t endOffset = 0, soughtBytes = 0;
  /// Grows while reading is sequential.
  int64_t readAhead = kLeastReadAhead;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_FORMATS_FRAME_INPUT_H
