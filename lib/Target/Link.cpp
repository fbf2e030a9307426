// Links an artifact with lld as a library.

#include "pipec/Target/Artifact.h"

#include "lld/Common/Driver.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"

LLD_HAS_DRIVER(elf)

using namespace llvm;

static std::error_code writeFile(StringRef path, StringRef content) {
  std::error_code error;
  raw_fd_ostream out(path, error);
  if (error)
    return error;
  out << content;
  out.close();
  // A stream that is destroyed with an error ends the process.
  error = out.error();
  out.clear_error();
  return error;
}

Expected<std::string> pipec::linkSharedObject(StringRef object) {
  // lld works on files alone.
  SmallString<128> folder;
  if (std::error_code error = sys::fs::createUniqueDirectory("pipec", folder))
    return createStringError("cannot make a temporary folder (see TMPDIR): " + error.message());
  scope_exit removeFolder([&] { std::ignore = sys::fs::remove_directories(folder); });
  std::string input = (folder + "/kernels.o").str(), output = (folder + "/artifact.so").str();
  if (std::error_code error = writeFile(input, object))
    return createStringError("cannot write to the temporary folder '" + folder +
                             "' (see TMPDIR): " + error.message());

  std::string messages;
  raw_string_ostream log(messages);
  std::array arguments{
      "ld.lld", "-shared",      "--threads=1", "--eh-frame-hdr", "-znow", "--no-mmap-output-file",
      "-o",     output.c_str(), input.c_str()};
  if (lld::lldMain(arguments, log, log, {{lld::Gnu, &lld::elf::link}}).retCode != 0)
    return createStringError("the linker failed: " + messages);
  auto library = MemoryBuffer::getFile(output);
  if (!library)
    return createFileError(output, library.getError());
  return (*library)->getBuffer().str();
}
