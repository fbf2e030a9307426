// Inflates with ISA-L, and decodes zstd with its own library.

#include "Sources/Decompressor.h"

#include "Core/Messages.h"

#include <algorithm>
#include <isa-l/igzip_lib.h>
#include <optional>
#include <zstd.h>
#include <zstd_errors.h>

namespace pipec::runtime {
namespace {

/// Buffers the input, and holds a fault back until the bytes before it have been given.
class BufferedDecompressor : public Decompressor {
public:
  BufferedDecompressor(const char *format, std::string name, Input input)
      : format(format), name(std::move(name)), input(std::move(input)) {}

  int64_t read(char *target, int64_t count) final {
    while (!fault) {
      if (isBetweenMembers && !startMember())
        return 0;
      bool hadInput = hasInput();
      if (int64_t produced = step(target, count))
        return produced;
      if (!fault && !hadInput && !isBetweenMembers)
        fault = fmt::format("is cut short at offset {}", offset());
    }
    throw dataError("the {} stream of '{}' {}", format, name, *fault);
  }

protected:
  /// Returns how many bytes it made of the input at hand, which may be none.
  virtual int64_t step(char *target, int64_t count) = 0;
  /// Gets ready for a further member, unless none can start with this byte.
  virtual bool restart(uint8_t first) = 0;

  int64_t offset() const { return taken - available; }
  void consume(int64_t bytes) {
    next += bytes;
    available -= bytes;
  }
  void failChecksum() { fault = fmt::format("fails its checksum, before offset {}", offset()); }
  void failCorrupt() { fault = fmt::format("is corrupt near offset {}", offset()); }

  uint8_t *next = nullptr;
  int64_t available = 0;
  bool isBetweenMembers = false;
  std::optional<std::string> fault;

private:
  static constexpr int64_t kBufferBytes = 256 << 10;

  bool hasInput() {
    if (available == 0) {
      available = input(next = buffer.get(), kBufferBytes);
      taken += available;
    }
    return available > 0;
  }

  /// Goes on to the next member, if any. As with gzip itself, zeros may pad the file.
  bool startMember() {
    while (hasInput() && *next == 0)
      consume(1);
    if (available == 0)
      return false;
    if (!restart(*next))
      throw dataError("'{}' has bytes that are not {} at offset {}", name, format, offset());
    isBetweenMembers = false;
    return true;
  }

  const char *const format;
  const std::string name;
  const Input input;
  const std::unique_ptr<uint8_t[]> buffer = std::make_unique_for_overwrite<uint8_t[]>(kBufferBytes);
  int64_t taken = 0;
};

class Inflater final : public BufferedDecompressor {
public:
  Inflater(bool isGzip, std::string name, Input input)
      : BufferedDecompressor(isGzip ? "gzip" : "zlib", std::move(name), std::move(input)),
        isGzip(isGzip) {
    isal_inflate_init(&state);
    state.crc_flag = isGzip ? ISAL_GZIP : ISAL_ZLIB;
  }

private:
  int64_t step(char *target, int64_t count) override {
    state.next_in = next;
    state.avail_in = available;
    state.next_out = reinterpret_cast<uint8_t *>(target);
    state.avail_out = count;
    int status = isal_inflate(&state);
    consume(available - state.avail_in);
    if (status == ISAL_INCORRECT_CHECKSUM)
      failChecksum();
    else if (status != ISAL_DECOMP_OK)
      failCorrupt();
    isBetweenMembers = state.block_state == ISAL_BLOCK_FINISH;
    return count - state.avail_out;
  }

  bool restart(uint8_t first) override {
    isal_inflate_reset(&state);
    state.crc_flag = isGzip ? ISAL_GZIP : ISAL_ZLIB;
    return isGzip ? first == 0x1F : (first & 0x8F) == 8;
  }

  const bool isGzip;
  inflate_state state;
};

class ZstdDecoder final : public BufferedDecompressor {
public:
  ZstdDecoder(std::string name, Input input)
      : BufferedDecompressor("zstd", std::move(name), std::move(input)) {
    if (!state)
      throw std::bad_alloc();
    // As large as `zstd --long=31` makes them.
    ZSTD_DCtx_setParameter(state.get(), ZSTD_d_windowLogMax, 31);
  }

private:
  /// A call that fails loses its output, so each gets one block: as much as the last asked for.
  int64_t step(char *target, int64_t count) override {
    ZSTD_inBuffer in{next, std::min<size_t>(available, wanted), 0};
    ZSTD_outBuffer out{target, static_cast<size_t>(count), 0};
    size_t status = ZSTD_decompressStream(state.get(), &out, &in);
    consume(in.pos);
    if (ZSTD_getErrorCode(status) == ZSTD_error_memory_allocation)
      throw std::bad_alloc();
    if (ZSTD_getErrorCode(status) == ZSTD_error_checksum_wrong)
      failChecksum();
    else if (ZSTD_getErrorCode(status) == ZSTD_error_dictionary_wrong)
      fault = "needs a dictionary";
    else if (ZSTD_isError(status))
      failCorrupt();
    isBetweenMembers = status == 0;
    wanted = std::max<size_t>(status, 1);
    return out.pos;
  }

  bool restart(uint8_t first) override { return first == 0x28 || (first & 0xF0) == 0x50; }

  const std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx *)> state{ZSTD_createDCtx(), ZSTD_freeDCtx};
  size_t wanted = 1;
};

} // namespace

std::unique_ptr<Decompressor> Decompressor::make(Compression compression, std::string name,
                                                 Input input) {
  if (compression == Compression::Zstd)
    return std::make_unique<ZstdDecoder>(std::move(name), std::move(input));
  return std::make_unique<Inflater>(compression == Compression::Gzip, std::move(name),
                                    std::move(input));
}

} // namespace pipec::runtime
