// Tells how a file is compressed, and reads it.

#include "Formats/ByteSource.h"

#include "Core/Messages.h"

#include <algorithm>

namespace pipec::runtime {
namespace {

using namespace std::string_view_literals;

class LocalBytes final : public ByteSource {
public:
  LocalBytes(std::unique_ptr<File> file, std::atomic<int64_t> &bytesRead)
      : file(std::move(file)), bytesRead(bytesRead) {}

  int64_t read(char *target, int64_t count) override {
    int64_t got = file->read(offset, target, std::min(count, remaining()));
    offset += got;
    bytesRead += got;
    return got;
  }

  int64_t seek(int64_t count) override {
    count = std::min(count, remaining());
    offset += count;
    return count;
  }

  int64_t remaining() const override { return file->size() - offset; }

private:
  const std::unique_ptr<File> file;
  std::atomic<int64_t> &bytesRead;
  int64_t offset = 0;
};

class StreamedBytes final : public ByteSource {
public:
  StreamedBytes(StreamOpener opener, Compression compression)
      : open(std::move(opener)), stream(open({compression})) {}

  int64_t read(char *target, int64_t count) override {
    int64_t start = stream->position();
    try {
      if (!damage)
        stream->read(target, count);
    } catch (const Error &error) {
      if (error.kind() != ErrorKind::Data || !stream->isCompressed())
        throw;
      damage = error.message();
    }
    if (damage && stream->position() == start)
      throw Damage(*damage);
    return stream->position() - start;
  }

  int64_t seek(int64_t count) override {
    // A shorter way is likely to have been fetched already.
    constexpr int64_t kShortestSeek = 16 << 20;
    if (count < kShortestSeek || stream->isCompressed() || !stream->file().isSeekable())
      return 0;
    count = std::min(count, stream->file().size() - stream->position());
    stream = open({Compression::None, stream->position() + count});
    return count;
  }

  std::string_view derivation() const override {
    return stream->isCompressed() ? "inflated data" : "";
  }

private:
  const StreamOpener open;
  std::unique_ptr<InputStream> stream;
  std::optional<std::string> damage;
};

/// The method "deflate" with a legal window, no preset dictionary, and the header's check.
bool startsLikeZlib(std::string_view head) {
  if (head.size() < 2)
    return false;
  unsigned header = static_cast<uint8_t>(head[0]) << 8 | static_cast<uint8_t>(head[1]);
  return (header & 0x8F20) == 0x0800 && header % 31 == 0;
}

std::string_view findForeignCompression(std::string_view head) {
  if (head.starts_with("BZh") && head.size() >= 10 && head.substr(4, 6) == "1AY&SY")
    return "bzip2";
  for (auto [magic, name] : {std::pair{"\3757zXZ\0"sv, "xz"},
                             {"PK\3\4"sv, "zip"},
                             {"\4\"M\30"sv, "LZ4"},
                             {"7z\274\257'\34"sv, "7-Zip"}})
    if (head.starts_with(magic))
      return name;
  return {};
}

} // namespace

Compression detectCompression(const File &file, const Encoding &encoding) {
  char bytes[512];
  std::string_view head(bytes, file.read(0, bytes, sizeof bytes));
  if (encoding.startsPlainly && encoding.startsPlainly(head))
    return Compression::None;
  if (std::string_view name = findForeignCompression(head); !name.empty())
    throw dataError("'{}' is compressed with {}, which pipec does not read; unpack it", file.path(),
                    name);
  return encoding.allowsZlib && startsLikeZlib(head) ? Compression::Zlib : file.compression();
}

std::unique_ptr<ByteSource> openBytes(std::unique_ptr<File> file, const Encoding &encoding,
                                      std::atomic<int64_t> &bytesRead, StreamOpener openStream) {
  Compression compression = detectCompression(*file, encoding);
  if (compression == Compression::None && !file->isRemote())
    return std::make_unique<LocalBytes>(std::move(file), bytesRead);
  return std::make_unique<StreamedBytes>(std::move(openStream), compression);
}

} // namespace pipec::runtime
