// Wraps a file descriptor, or a remote object.

#include "Sources/File.h"

#include "Core/Activity.h"
#include "Core/Context.h"
#include "Core/Messages.h"
#include "Remote/Session.h"
#include "Sources/Paths.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace pipec::runtime {
namespace {

FileStamp stampOf(const struct stat &status) {
  return {status.st_size, status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec,
          status.st_ino};
}

} // namespace

std::optional<FileStamp> FileStamp::of(const Context &context, const std::string &path) {
  Activity::OnFile looking(path);
  struct stat status = {};
  if (fstatat(startOfPaths(&context), path.c_str(), &status, 0) != 0)
    return std::nullopt;
  return stampOf(status);
}

File::File(Context *context, std::string path) : isSource(context), name(std::move(path)) {
  if (isRemotePath(name)) {
    object = Session::of(context).object(name);
    name = object->name();
    Activity::OnFile opening(name);
    object->open();
    return;
  }
  requireNoZeroByte(name);
  Activity::OnFile opening(name);
  // Without O_NONBLOCK, opening a FIFO would wait for a writer.
  handle = openat(startOfPaths(context), name.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (int reason = errno; handle < 0)
    throw systemError(reason, fmt::format("cannot open '{}'", name));
  struct stat status = {};
  if (fstat(handle, &status) != 0 || !S_ISREG(status.st_mode)) {
    close(handle);
    throw dataError("cannot read '{}': it is {}", name,
                    S_ISDIR(status.st_mode) ? "a folder" : "not a regular file");
  }
  opened = stampOf(status);
}

File::~File() {
  if (handle >= 0)
    close(handle);
}

int64_t File::size() const { return object ? object->size() : opened.bytes; }

bool File::isSeekable() const { return !object || object->isSeekable(); }

std::string File::version() const {
  return object ? object->version()
                : fmt::format("{} {} {}", opened.bytes, opened.modifiedNanoseconds, opened.inode);
}

int64_t File::read(int64_t offset, void *target, int64_t count) const {
  int64_t done = readUnchecked(offset, target, count);
  requireUnchanged();
  return done;
}

int64_t File::readUnchecked(int64_t offset, void *target, int64_t count) const {
  Activity::OnFile reading(name);
  int64_t done = 0;
  if (object) {
    done = object->read(offset, static_cast<char *>(target), count);
    Charge::noteBytes(done);
    return done;
  }
  while (done < count) {
    ssize_t got = pread(handle, static_cast<char *>(target) + done, count - done, offset + done);
    // What is left of it is not the data, so this is never skipped as damage.
    if (got == 0 && offset + done < opened.bytes)
      throw Error(ErrorKind::Transport,
                  fmt::format("'{}' became shorter while it was read: it had {} bytes", name,
                              opened.bytes));
    if (got == 0)
      break;
    if (got > 0)
      done += got;
    else if (int reason = errno; reason != EINTR)
      throw systemError(reason, fmt::format("cannot read '{}' at offset {}", name, offset + done));
  }
  Charge::noteBytes(done);
  return done;
}

void File::requireUnchanged() const {
  if (!isSource || object)
    return;
  Activity::OnFile looking(name);
  struct stat status = {};
  if (fstat(handle, &status) == 0 && stampOf(status) != opened)
    throw Error(ErrorKind::Transport,
                fmt::format("'{}' {} while it was read: it had {} bytes", name,
                            status.st_size < opened.bytes ? "became shorter" : "has changed",
                            opened.bytes));
}

Compression File::compression() const {
  uint8_t first[4] = {};
  read(0, first, sizeof first);
  uint32_t magic = first[0] | first[1] << 8 | first[2] << 16 | uint32_t{first[3]} << 24;
  // The magic, the method "deflate", and flags whose reserved bits are clear.
  if ((magic & 0xE0FFFFFF) == 0x00088B1F)
    return Compression::Gzip;
  // A frame, or one of the skippable frames that pzstd starts with.
  if (magic == 0xFD2FB528 || (magic & 0xFFFFFFF0) == 0x184D2A50)
    return Compression::Zstd;
  return Compression::None;
}

bool isRemotePath(std::string_view path) { return Url::parse(path).has_value(); }

int startOfPaths(const Context *context) {
  return context ? context->workingFolder->descriptor() : AT_FDCWD;
}

bool fileExists(const std::string &path, const Context *context) {
  return faccessat(startOfPaths(context), path.c_str(), F_OK, 0) == 0;
}

} // namespace pipec::runtime
