// Wraps a file descriptor.

#include "Sources/File.h"

#include "Core/Messages.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace pipec::runtime {

// Without O_NONBLOCK, opening a FIFO would wait for a writer.
File::File(std::string path)
    : name(std::move(path)), handle(open(name.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (handle < 0)
    throw dataError("cannot open '{}': {}", name, systemMessage(errno));
  struct stat status = {};
  if (fstat(handle, &status) != 0 || !S_ISREG(status.st_mode)) {
    close(handle);
    throw dataError("cannot read '{}': it is {}", name,
                    S_ISDIR(status.st_mode) ? "a folder" : "not a regular file");
  }
  bytes = status.st_size;
}

File::~File() {
  if (handle >= 0)
    close(handle);
}

int64_t File::read(int64_t offset, void *target, int64_t count) const {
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

bool File::isGzip() const {
  // The magic, the method "deflate", and flags whose reserved bits are clear.
  uint8_t header[4] = {};
  read(0, header, sizeof header);
  return header[0] == 0x1F && header[1] == 0x8B && header[2] == 8 && header[3] < 0x20;
}

bool fileExists(const std::string &path) { return access(path.c_str(), F_OK) == 0; }

} // namespace pipec::runtime
