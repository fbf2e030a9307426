// Wraps a file descriptor, or a remote object.

#include "Sources/File.h"

#include "Core/Messages.h"
#include "Remote/Session.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace pipec::runtime {

File::File(Context *context, std::string path) : name(std::move(path)) {
  if (isRemotePath(name)) {
    object = Session::of(context).object(name);
    name = object->name();
    object->open();
    return;
  }
  // Without O_NONBLOCK, opening a FIFO would wait for a writer.
  handle = open(name.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (handle < 0)
    throw dataError("cannot open '{}': {}", name, systemMessage(errno));
  struct stat status = {};
  if (fstat(handle, &status) != 0 || !S_ISREG(status.st_mode)) {
    close(handle);
    throw dataError("cannot read '{}': it is {}", name,
                    S_ISDIR(status.st_mode) ? "a folder" : "not a regular file");
  }
  bytes = status.st_size;
  modifiedNanoseconds = status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec;
  inode = status.st_ino;
}

File::~File() {
  if (handle >= 0)
    close(handle);
}

int64_t File::size() const { return object ? object->size() : bytes; }

bool File::isSeekable() const { return !object || object->isSeekable(); }

std::string File::version() const {
  return object ? object->version() : fmt::format("{} {} {}", bytes, modifiedNanoseconds, inode);
}

int64_t File::read(int64_t offset, void *target, int64_t count) const {
  if (object)
    return object->read(offset, static_cast<char *>(target), count);
  int64_t done = 0;
  while (done < count) {
    ssize_t got = pread(handle, static_cast<char *>(target) + done, count - done, offset + done);
    if (got == 0)
      break;
    if (got > 0)
      done += got;
    else if (errno != EINTR)
      throw dataError("cannot read '{}' at offset {}: {}", name, offset + done,
                      systemMessage(errno));
  }
  return done;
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

bool fileExists(const std::string &path) { return access(path.c_str(), F_OK) == 0; }

} // namespace pipec::runtime
