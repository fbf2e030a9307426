// Any query counts as secret, since a server may call its token anything.

#include "Core/Secrets.h"

#include "Core/Url.h"

#include <algorithm>

namespace pipec::runtime {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

/// Of S3, Cloud Storage, CloudFront, Azure, OAuth and WebHDFS.
bool isCredential(std::string_view parameter) {
  constexpr std::string_view kNames[] = {"awsaccesskeyid",
                                         "googleaccessid",
                                         "signature",
                                         "expires",
                                         "policy",
                                         "key-pair-id",
                                         "sig",
                                         "se",
                                         "st",
                                         "sp",
                                         "sv",
                                         "sr",
                                         "spr",
                                         "skoid",
                                         "sktid",
                                         "skt",
                                         "ske",
                                         "sks",
                                         "skv",
                                         "access_token",
                                         "token",
                                         "delegation"};
  std::string name = lowerCase(parameter.substr(0, parameter.find('=')));
  return name.starts_with("x-amz-") || name.starts_with("x-goog-") ||
         std::ranges::count(kNames, name) > 0;
}

std::string withoutQuery(const Url &url) {
  return std::string(url.scheme).append("://").append(url.host).append(url.path);
}

/// A URL in quotes may hold spaces, and quotes that no space or punctuation follows.
size_t findEnd(std::string_view text, size_t start) {
  char quote = start > 0 ? text[start - 1] : ' ';
  if (quote != '\'' && quote != '"')
    return std::min(text.find_first_of(" \t\n", start), text.size());
  for (size_t at = start; (at = text.find(quote, at)) != kNowhere; ++at) {
    size_t next = text.find_first_not_of(",.:;)]", at + 1);
    if (next == kNowhere || text[next] == ' ' || text[next] == '\n' || text[next] == quote)
      return at;
  }
  return text.size();
}

} // namespace

std::string publicName(std::string_view path) {
  std::optional<Url> url = Url::parse(path);
  return url ? withoutQuery(*url).append(url->query.empty() ? "" : "?...") : std::string(path);
}

std::string withoutSecrets(std::string_view text) {
  std::string result;
  for (size_t mark = 0; (mark = text.find("://")) != kNowhere;) {
    size_t start = mark;
    while (start > 0 && isSchemeCharacter(text[start - 1]))
      --start;
    size_t end = std::max(findEnd(text, start), mark + 3);
    result.append(text.substr(0, start)).append(publicName(text.substr(start, end - start)));
    text.remove_prefix(end);
  }
  return result.append(text);
}

std::string lastingName(std::string_view path) {
  std::optional<Url> url = Url::parse(path);
  if (!url)
    return std::string(path);
  std::string name = withoutQuery(*url);
  char separator = '?';
  for (std::string_view rest = url->query; !rest.empty();) {
    std::string_view parameter = rest.substr(0, rest.find('&'));
    rest.remove_prefix(std::min(rest.size(), parameter.size() + 1));
    if (!isCredential(parameter)) {
      name.append(1, separator).append(parameter);
      separator = '&';
    }
  }
  return name;
}

} // namespace pipec::runtime
