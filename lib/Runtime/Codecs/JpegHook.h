// The one use of libjpeg-turbo's private interface: replacing its entropy decoder.

#ifndef PIPEC_RUNTIME_CODECS_JPEGHOOK_H
#define PIPEC_RUNTIME_CODECS_JPEGHOOK_H

#include <cstdio>

#include <jpeglib.h>

namespace pipec::runtime {

using McuDecoder = boolean (*)(j_decompress_ptr info, JBLOCKROW *blocks);

/// Whether the libjpeg in this process is that release of libjpeg-turbo. 2001005 is 2.1.5.
bool isLoadedJpegRelease(int version);

/// Whether the release compiled against has a known layout, and is the one that is loaded.
bool canHookMcuDecoder();

/// With false, the library's own decoder runs even where it could be replaced.
void allowMcuHook(bool isAllowed);

/// Whether hookMcuDecoder would succeed.
bool willHookMcuDecoder();

/// Has the scan that was just started call `decoder` for each MCU. Returns false, and changes
/// nothing, if that is not safe or not allowed.
bool hookMcuDecoder(jpeg_decompress_struct &info, McuDecoder decoder);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CODECS_JPEGHOOK_H
