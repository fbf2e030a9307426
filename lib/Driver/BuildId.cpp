// Reads build IDs from the notes of the loaded objects.

#include "BuildId.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Support/MathExtras.h"
#include "llvm/Support/Path.h"

#include <link.h>

#include <random>

using namespace llvm;

/// Empty if the linker wrote none.
static StringRef findBuildId(const dl_phdr_info &object) {
  for (const auto &segment : ArrayRef(object.dlpi_phdr, object.dlpi_phnum)) {
    if (segment.p_type != PT_NOTE)
      continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers.
    StringRef notes(reinterpret_cast<char *>(object.dlpi_addr + segment.p_vaddr), segment.p_memsz);
    uint64_t alignment = std::max<uint64_t>(segment.p_align, 4);
    while (notes.size() >= sizeof(Elf64_Nhdr)) {
      const auto &note = *reinterpret_cast<const Elf64_Nhdr *>(notes.data());
      size_t content = alignTo(sizeof note + note.n_namesz, alignment);
      if (note.n_type == NT_GNU_BUILD_ID && notes.substr(sizeof note).starts_with(ELF_NOTE_GNU))
        return notes.substr(content, note.n_descsz);
      notes = notes.substr(alignTo(content + note.n_descsz, alignment));
    }
  }
  return {};
}

std::string pipec::identifyCompiler() {
  SmallVector<StringRef> ids;
  dl_iterate_phdr(
      [](dl_phdr_info *object, size_t, void *data) {
        auto &ids = *static_cast<SmallVector<StringRef> *>(data);
        StringRef name = sys::path::filename(object->dlpi_name);
        // The program comes first.
        if (ids.empty() || name.starts_with("libLLVM") || name.starts_with("libMLIR"))
          ids.push_back(findBuildId(*object));
        return 0;
      },
      &ids);
  if (ids.front().empty())
    return std::to_string(std::random_device()()); // Unknown, so like no other.
  return LLVM_VERSION_STRING " " + toHex(join(ids, " "));
}
