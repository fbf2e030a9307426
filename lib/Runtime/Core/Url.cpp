// Follows RFC 3986, but is lenient about what people put in a password.

#include "Core/Url.h"

#include <algorithm>
#include <charconv>

namespace pipec::runtime {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

bool isAlphanumeric(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
}

/// As in "user:pass", where a slash in the password has cut the authority short.
bool hasFalsePort(std::string_view authority) {
  size_t colon = authority.rfind(':');
  return colon != kNowhere && !authority.starts_with('[') &&
         (colon + 1 == authority.size() ||
          authority.find_first_not_of("0123456789{.}", colon + 1) != kNowhere);
}

} // namespace

std::optional<Url> Url::parse(std::string_view text) {
  size_t length = std::ranges::find_if_not(text, isSchemeCharacter) - text.begin();
  if (length == 0 || !text.substr(length).starts_with("://"))
    return std::nullopt;
  Url url{text.substr(0, length)};
  text.remove_prefix(length + 3);
  const char *hostEnds = url.isHttp() ? "/?#" : "/";
  std::string_view authority = text.substr(0, text.find_first_of(hostEnds));
  size_t at = authority.rfind('@');
  if (at == kNowhere && hasFalsePort(authority))
    at = text.find('@');
  if (at != kNowhere) {
    url.user = text.substr(0, at);
    text.remove_prefix(at + 1);
  }
  url.host = text.substr(0, text.find_first_of(hostEnds));
  url.path = text.substr(url.host.size());
  if (url.isHttp()) {
    url.path = url.path.substr(0, url.path.find('#'));
    if (size_t mark = url.path.find('?'); mark != kNowhere) {
      url.query = url.path.substr(mark + 1);
      url.path = url.path.substr(0, mark);
    }
  }
  return url;
}

bool Url::isHttp() const {
  std::string name = lowerCase(scheme);
  return name == "http" || name == "https";
}

bool isSchemeCharacter(char c) { return isAlphanumeric(c) || c == '+'; }

std::string_view trimmed(std::string_view text) {
  constexpr const char *kBlanks = " \t\r\n";
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(kBlanks)));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

std::string percentEncode(std::string_view text, std::string_view kept) {
  constexpr const char *kDigits = "0123456789ABCDEF";
  std::string result;
  for (char c : text) {
    auto byte = static_cast<unsigned char>(c);
    if (isAlphanumeric(c) || std::string_view("-._~").find(c) != kNowhere ||
        kept.find(c) != kNowhere)
      result += c;
    else
      result += {'%', kDigits[byte >> 4], kDigits[byte & 15]};
  }
  return result;
}

std::string percentDecode(std::string_view text) {
  std::string result;
  for (size_t at = 0; at < text.size(); ++at) {
    unsigned char byte = 0;
    const char *digits = text.data() + at + 1;
    bool isEscape = text[at] == '%' && at + 2 < text.size() &&
                    std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    result += isEscape ? static_cast<char>(byte) : text[at];
    at += isEscape ? 2 : 0;
  }
  return result;
}

} // namespace pipec::runtime
