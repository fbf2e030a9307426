// The names under which other languages know a loader's statistics.

#include "pipec/Runtime/Loader.h"

namespace pipec {

std::vector<LoaderStats::Entry> LoaderStats::entries() const {
  return {{"outputs", outputs},
          {"samples", samples},
          {"skipped", skipped},
          {"decodes", decodes},
          {"decoded_pixels", decodedPixels},
          {"files_read", filesRead},
          {"bytes_read", bytesRead},
          {"cache_hits", cacheHits},
          {"cache_misses", cacheMisses},
          {"cache_bytes", cacheBytes},
          {"disk_cache_hits", diskCacheHits},
          {"extern_calls", externCalls},
          {"tasks", tasks},
          {"buffer_allocations", bufferAllocations},
          {"peak_buffer_bytes", peakBufferBytes},
          {"device_bytes", deviceBytes},
          {"staged_bytes", stagedBytes},
          {"launches", launches},
          {"device_allocations", deviceAllocations},
          {"wait_seconds", consumerWaitSeconds}};
}

} // namespace pipec
