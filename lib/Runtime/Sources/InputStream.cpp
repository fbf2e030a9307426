// The buffers have one size, so a fault in compressed data is always met at the same place.

#include "Sources/InputStream.h"

#include "Core/Activity.h"
#include "Core/Context.h"
#include "Remote/RemoteStream.h"
#include "Sources/Decompressor.h"

#include <algorithm>
#include <cstring>

namespace pipec::runtime {
namespace {

constexpr int64_t kBufferBytes = 256 << 10;

int64_t inflate(Decompressor &decompressor, char *buffer) {
  Charge inflating(Work::Inflate);
  int64_t got = decompressor.read(buffer, kBufferBytes);
  Charge::noteBytes(got);
  return got;
}

} // namespace

InputStream::InputStream(Context &context, const std::string &path, StreamOptions options)
    : source(context, path), bytesRead(context.counters.bytesRead) {
  start(options);
}

InputStream::InputStream(const std::string &path, std::atomic<int64_t> &bytesRead,
                         StreamOptions options)
    : source(path), bytesRead(bytesRead) {
  start(options);
}

InputStream::~InputStream() = default;

void InputStream::start(const StreamOptions &options) {
  plain = std::make_unique_for_overwrite<char[]>(kBufferBytes);
  Compression compression = options.compression ? *options.compression : source.compression();
  if (compression == Compression::None)
    given = fileOffset = options.offset;
  if (source.isRemote())
    remote = std::make_unique<RemoteStream>(*source.remote(), fileOffset);
  if (compression == Compression::None)
    return;
  decompressor =
      Decompressor::make(compression, source.path(),
                         [this](void *target, int64_t count) { return readFile(target, count); });
  read(nullptr, options.offset);
}

void InputStream::adopt(std::unique_ptr<RemoteStream> started) {
  if (started && fileOffset == 0)
    remote = std::move(started);
}

void InputStream::fetchAhead(int64_t bytes) { remote->fetchAhead(bytes); }

int64_t InputStream::read(char *target, int64_t count) {
  int64_t start = given, done = 0;
  while (done < count) {
    if (plainBegin == plainEnd) {
      if (target && !decompressor && count - done >= kBufferBytes) {
        done += readFile(target + done, count - done);
        given = start + done;
        break;
      }
      plainEnd =
          decompressor ? inflate(*decompressor, plain.get()) : readFile(plain.get(), kBufferBytes);
      plainBegin = 0;
      if (plainEnd == 0)
        break;
    }
    int64_t step = std::min(count - done, plainEnd - plainBegin);
    if (target)
      std::memcpy(target + done, plain.get() + plainBegin, step);
    plainBegin += step;
    done += step;
    // A fault leaves the position behind the last byte that was given.
    given = start + done;
  }
  return done;
}

int64_t InputStream::readFile(void *target, int64_t count) {
  Activity::OnFile reading(source.path());
  // The decompressor's time stops while it reads.
  std::optional<Charge> charge;
  if (decompressor)
    charge.emplace(Work::Read);
  int64_t got = remote ? remote->read(static_cast<char *>(target), count)
                       : source.read(fileOffset, target, count);
  if (remote)
    Charge::noteBytes(got);
  fileOffset += got;
  bytesRead += got;
  return got;
}

} // namespace pipec::runtime
