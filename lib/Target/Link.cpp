// Links an artifact with lld as a library.

#include "pipec/Target/Artifact.h"

#include "lld/Common/Driver.h"
#include "llvm/Support/raw_ostream.h"

#include <sys/mman.h>
#include <unistd.h>

LLD_HAS_DRIVER(elf)

using namespace llvm;

namespace {

/// A file that has no name in any folder, so that an interrupted compiler leaves nothing behind.
class MemoryFile {
public:
  MemoryFile() : descriptor(memfd_create("pipec", MFD_CLOEXEC)) {}
  MemoryFile(const MemoryFile &) = delete;
  MemoryFile &operator=(const MemoryFile &) = delete;
  ~MemoryFile() { close(descriptor); }

  std::string path() const { return "/proc/self/fd/" + std::to_string(descriptor); }

  const int descriptor;
};

} // namespace

Expected<std::string> pipec::linkSharedObject(StringRef object) {
  MemoryFile input;
  if (input.descriptor < 0)
    return createStringError(errnoAsErrorCode(), "cannot make a temporary file");
  raw_fd_ostream stream(input.descriptor, /*shouldClose=*/false, /*unbuffered=*/true);
  stream << object;
  if (std::error_code error = stream.error()) {
    stream.clear_error();
    return createStringError(error, "cannot write a temporary file");
  }

  // With `-o -`, lld writes to the stream that it is given.
  std::string path = input.path(), library, messages;
  raw_string_ostream out(library), errors(messages);
  std::array arguments{"ld.lld", "-shared", "--threads=1", "--eh-frame-hdr", "-z",
                       "now",    "-o",      "-",           path.c_str()};
  if (lld::lldMain(arguments, out, errors, {{lld::Gnu, &lld::elf::link}}).retCode != 0)
    return createStringError("the linker failed: " + messages);
  return library;
}
