// jpegint.h may change in any release, under the same soname. So it is used only with a release
// that was checked, both when compiling and when running.

#include "JpegHook.h"

#include <atomic>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include <link.h>

// To add a release, check that `decode_mcu` is still called once for each MCU, with consecutive
// zeroed blocks or, in skipped rows, with none. Then run the image tests against it.
#if LIBJPEG_TURBO_VERSION_NUMBER == 2001005 && __has_include(<jpegint.h>)
#define PIPEC_KNOWS_JPEGINT
#include <jpegint.h>
#endif

namespace pipec::runtime {
namespace {

std::atomic<bool> isHookAllowed = true;

/// The loaded segment that holds libjpeg's string constants.
std::string_view findJpegConstants() {
  jpeg_error_mgr errors{};
  std::string_view segment = jpeg_std_error(&errors)->jpeg_message_table[0];
  auto widen = [](dl_phdr_info *object, size_t, void *data) {
    auto &text = *static_cast<std::string_view *>(data);
    for (const auto &header : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
      uintptr_t offset =
          reinterpret_cast<uintptr_t>(text.data()) - object->dlpi_addr - header.p_vaddr;
      if (header.p_type == PT_LOAD && offset < header.p_memsz) {
        text = {text.data() - offset, header.p_memsz};
        return 1;
      }
    }
    return 0;
  };
  dl_iterate_phdr(widen, &segment);
  return segment;
}

} // namespace

// No function tells the release, but the library holds a string that does. It is put together
// here, so that a static link does not find this file's own copy.
bool isLoadedJpegRelease(int version) {
  std::string banner = "libjpeg-turbo version " + std::to_string(version / 1000000) + '.' +
                       std::to_string(version / 1000 % 1000) + '.' +
                       std::to_string(version % 1000) + " (build ";
  return findJpegConstants().find(banner) != std::string_view::npos;
}

bool canHookMcuDecoder() {
#ifdef PIPEC_KNOWS_JPEGINT
  static const bool isSameRelease = isLoadedJpegRelease(LIBJPEG_TURBO_VERSION_NUMBER);
  return isSameRelease;
#else
  return false;
#endif
}

void allowMcuHook(bool isAllowed) { isHookAllowed = isAllowed; }

bool willHookMcuDecoder() { return isHookAllowed && canHookMcuDecoder(); }

bool hookMcuDecoder(jpeg_decompress_struct &info, McuDecoder decoder) {
  if (!willHookMcuDecoder())
    return false;
#ifdef PIPEC_KNOWS_JPEGINT
  info.entropy->decode_mcu = decoder;
#endif
  return true;
}

} // namespace pipec::runtime
