// Inflates with ISA-L. The buffers have one size, so a fault is always met at the same place.

#include "Sources/InputStream.h"

#include "Core/Messages.h"

#include <algorithm>
#include <cstring>

namespace pipec::runtime {
namespace {

constexpr size_t kBufferBytes = 256 << 10;

} // namespace

InputStream::InputStream(const std::string &path, std::atomic<int64_t> &bytesRead)
    : file(path), bytesRead(bytesRead), plain(kBufferBytes) {
  if (!file.isGzip())
    return;
  compressed.resize(kBufferBytes);
  inflater = std::make_unique<inflate_state>();
  isal_inflate_init(inflater.get());
  inflater->crc_flag = ISAL_GZIP;
}

InputStream::~InputStream() = default;

int64_t InputStream::read(char *target, int64_t count) {
  int64_t done = 0;
  while (done < count) {
    if (plainBegin == plainEnd) {
      plainEnd = inflater ? inflate() : readFile(plain);
      plainBegin = 0;
      if (plainEnd == 0)
        break;
    }
    int64_t step = std::min(count - done, plainEnd - plainBegin);
    if (target)
      std::memcpy(target + done, plain.data() + plainBegin, step);
    plainBegin += step;
    done += step;
  }
  given += done;
  return done;
}

int64_t InputStream::readFile(std::vector<uint8_t> &buffer) {
  int64_t got = file.read(fileOffset, buffer.data(), std::ssize(buffer));
  fileOffset += got;
  bytesRead += got;
  return got;
}

bool InputStream::hasCompressedInput() {
  if (inflater->avail_in == 0) {
    inflater->avail_in = readFile(compressed);
    inflater->next_in = compressed.data();
  }
  return inflater->avail_in > 0;
}

/// Goes on to the next member, if any. As with gzip itself, zeros may pad the file.
bool InputStream::startMember() {
  for (; hasCompressedInput(); ++inflater->next_in, --inflater->avail_in) {
    if (*inflater->next_in == 0)
      continue;
    if (*inflater->next_in != 0x1F)
      throw dataError("'{}' has bytes that are not gzip at offset {}", file.path(),
                      fileOffset - inflater->avail_in);
    isal_inflate_reset(inflater.get());
    inflater->crc_flag = ISAL_GZIP;
    return true;
  }
  return false;
}

int64_t InputStream::inflate() {
  while (!fault) {
    if (inflater->block_state == ISAL_BLOCK_FINISH && !startMember())
      return 0;
    bool hadInput = hasCompressedInput();
    inflater->next_out = plain.data();
    inflater->avail_out = plain.size();
    int status = isal_inflate(inflater.get());
    int64_t produced = std::ssize(plain) - inflater->avail_out;
    int64_t offset = fileOffset - inflater->avail_in;
    if (status == ISAL_INCORRECT_CHECKSUM)
      fault = fmt::format("fails its checksum, before offset {}", offset);
    else if (status != ISAL_DECOMP_OK)
      fault = fmt::format("is corrupt near offset {}", offset);
    else if (!hadInput && produced == 0 && inflater->block_state != ISAL_BLOCK_FINISH)
      fault = fmt::format("is cut short at offset {}", offset);
    if (produced > 0)
      return produced;
  }
  throw dataError("the gzip stream of '{}' {}", file.path(), *fault);
}

} // namespace pipec::runtime
