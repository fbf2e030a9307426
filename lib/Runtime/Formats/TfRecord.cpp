// The source `tfrecord`.

#include "Formats/TfRecord.h"

#include "Core/Messages.h"
#include "Formats/Reader.h"

#include <bit>
#include <isa-l/crc.h>
#include <utility>

namespace pipec::runtime {
namespace {

constexpr int64_t kLengthBytes = 8, kCrcBytes = 4, kHeaderBytes = kLengthBytes + kCrcBytes;

template <typename Word>
Word load(std::string_view bytes) {
  Word word = 0;
  bytes.copy(reinterpret_cast<char *>(&word), sizeof word);
  return word;
}

/// Whether the bytes are followed by their CRC-32C, masked as TensorFlow does.
bool matchesCrc(const char *data, int64_t size) {
  constexpr int64_t kMostAtOnce = 1 << 30;
  constexpr uint32_t kMaskDelta = 0xA282EAD8;
  auto *bytes = reinterpret_cast<unsigned char *>(const_cast<char *>(data));
  uint32_t crc = ~0U;
  for (int64_t done = 0; done < size; done += kMostAtOnce)
    crc = crc32_iscsi(bytes + done, static_cast<int>(std::min(size - done, kMostAtOnce)), crc);
  return std::rotr(~crc, 15) + kMaskDelta == load<uint32_t>({data + size, kCrcBytes});
}

class TfRecordFramer final : public Framer {
public:
  explicit TfRecordFramer(int64_t maxBytes) : maxBytes(maxBytes) {}

  bool next(FrameInput &input, Record &record) override {
    int64_t start = input.offset();
    std::string_view header = input.peek(kHeaderBytes);
    if (header.empty())
      return false;
    if (std::ssize(header) < kHeaderBytes)
      throw Damage(fmt::format("the file is cut short inside the record's header, at {}",
                               input.spellOffset(start)));
    if (!startsLikeTfRecord(header))
      throw Damage(fmt::format("the length at {} fails its CRC{}", input.spellOffset(start),
                               start == 0 ? "; this may not be a TFRecord file" : ""));
    uint64_t length = load<uint64_t>(header);
    int64_t extent = static_cast<int64_t>(std::min<uint64_t>(length, INT64_MAX / 2)) + kCrcBytes;
    input.skip(kHeaderBytes);

    int64_t present = 0;
    if (length > static_cast<uint64_t>(maxBytes)) {
      record.fault = fmt::format("it has {} bytes, at {}, but the limit is {}; see "
                                 "--max-record",
                                 length, input.spellOffset(start), spellBytes(maxBytes));
      if (length - maxBytes > kMostExcessBytes) {
        unreadBytes = extent;
        throw Damage(record.fault);
      }
      present = input.skip(extent);
    } else {
      record.pieces[0] = input.take(extent);
      present = record.pieces[0].size;
    }
    if (present < extent)
      throw Damage(fmt::format("the file is cut short: the record at {} lacks {} bytes",
                               input.spellOffset(start), extent - present));
    record.number = number++;
    return true;
  }

  /// Goes to the next length that has its CRC.
  bool recover(FrameInput &input) override {
    input.skip(std::exchange(unreadBytes, 0));
    for (std::string_view bytes; std::ssize(bytes = input.peek(kHeaderBytes)) >= kHeaderBytes;) {
      if (startsLikeTfRecord(bytes))
        return true;
      input.skip(1);
    }
    return false;
  }

private:
  const int64_t maxBytes;
  /// Of a record that is far too long.
  int64_t unreadBytes = 0;
};

struct TfRecordFormat final : Format {
  explicit TfRecordFormat(int64_t maxBytes) : maxBytes(maxBytes) {
    signature = fmt::format("tfrecord 2 {}", maxBytes);
    encoding = {.allowsZlib = true, .startsPlainly = startsLikeTfRecord};
    wraps = true;
  }

  std::unique_ptr<Framer> open(FrameInput &input) const override {
    return std::make_unique<TfRecordFramer>(maxBytes);
  }

  std::optional<std::string> unwrap(PipecString &piece, int64_t offset) const override {
    piece.size -= kCrcBytes;
    if (piece.size >= 0 && matchesCrc(piece.data, piece.size))
      return std::nullopt;
    return fmt::format("the data of the record at offset {} fails its CRC", offset - kHeaderBytes);
  }

  const int64_t maxBytes;
};

} // namespace

bool startsLikeTfRecord(std::string_view head) {
  const char *length = head.data();
  return std::ssize(head) >= kHeaderBytes && matchesCrc(length, kLengthBytes);
}

std::shared_ptr<const Format> makeTfRecordFormat(int64_t maxBytes) {
  return std::make_shared<TfRecordFormat>(maxBytes);
}

StagePtr openTfRecord(Builder &builder, const StagePlan &plan, Demand demand) {
  return openReader(builder, plan, demand,
                    makeTfRecordFormat(builder.context.options.maxRecordBytes));
}

} // namespace pipec::runtime
