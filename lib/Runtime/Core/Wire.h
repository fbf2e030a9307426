// Words and strings as bytes, for the keys and tables of caches on disk.

#ifndef PIPEC_RUNTIME_CORE_WIRE_H
#define PIPEC_RUNTIME_CORE_WIRE_H

#include "Core/Messages.h"

#include <cstring>

namespace pipec::runtime {

struct WireWriter {
  void word(uint64_t value) { bytes.append(reinterpret_cast<const char *>(&value), sizeof value); }
  void text(std::string_view value) {
    word(value.size());
    bytes += value;
  }

  std::string bytes;
};

/// Each function throws Error at the end of the bytes.
struct WireReader {
  uint64_t word() {
    uint64_t value = 0;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }
  std::string_view text() { return take(word()); }

  std::string_view take(uint64_t count) {
    if (count > rest.size())
      throw dataError("it is cut short");
    std::string_view taken = rest.substr(0, count);
    rest.remove_prefix(count);
    return taken;
  }

  std::string_view rest;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_WIRE_H
