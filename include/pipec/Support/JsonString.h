// Writes any bytes as a JSON string. The runtime and the command line share it.

#ifndef PIPEC_SUPPORT_JSON_STRING_H
#define PIPEC_SUPPORT_JSON_STRING_H

#include "pipec/Support/Printable.h"

namespace pipec {

/// A byte that is not part of valid UTF-8 becomes U+DC80 to U+DCFF, as under Python's
/// "surrogateescape". The result is one line by any definition.
inline void appendJsonString(std::string &out, std::string_view bytes) {
  out += '"';
  while (!bytes.empty()) {
    auto [value, length] = decodeUtf8(bytes);
    if (value == '"' || value == '\\') {
      out += {'\\', bytes[0]};
    } else if (value == '\n') {
      out += "\\n";
    } else if (value == '\t') {
      out += "\\t";
    } else if (isUnprintable(value)) {
      out += "\\u";
      for (int shift = 12; shift >= 0; shift -= 4)
        out += "0123456789abcdef"[value >> shift & 0xF];
    } else {
      out += bytes.substr(0, length);
    }
    bytes.remove_prefix(length);
  }
  out += '"';
}

} // namespace pipec

#endif // PIPEC_SUPPORT_JSON_STRING_H
