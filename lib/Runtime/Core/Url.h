// Takes URLs apart, and encodes their parts.

#ifndef PIPEC_RUNTIME_CORE_URL_H
#define PIPEC_RUNTIME_CORE_URL_H

#include "Core/Ascii.h"

#include <optional>
#include <string>
#include <string_view>

namespace pipec::runtime {

/// Views of "scheme://user@host/path?query".
struct Url {
  /// Nothing if the text does not start with a scheme.
  static std::optional<Url> parse(std::string_view text);

  /// Elsewhere the path is a plain name, in which `?` and `%` mean nothing special.
  bool isHttp() const;
  /// The path without its first slash.
  std::string_view key() const { return path.substr(path.empty() ? 0 : 1); }

  std::string_view scheme;
  std::string_view user; ///< With the password.
  std::string_view host; ///< With the port. Or a bucket.
  std::string_view path;
  std::string_view query;
};

bool isSchemeCharacter(char c);
std::string_view trimmed(std::string_view text);

/// Escapes all but letters, digits, "-._~" and the characters of `kept`.
std::string percentEncode(std::string_view text, std::string_view kept = {});
std::string percentDecode(std::string_view text);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_URL_H
