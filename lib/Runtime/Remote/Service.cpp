// Plain HTTP, as RFC 9110 has it, and what the other services share with it.

#include "Remote/Service.h"

#include <algorithm>

namespace pipec::runtime {
namespace {

class HttpService final : public Service {
  std::optional<std::string> findFault(const Url &url) const override { return std::nullopt; }

  HttpRequest read(const Url &url, int64_t begin, int64_t end) override {
    // What is escaped already stays so.
    constexpr std::string_view kAllowed = "%/?:@!$&'()*+,;=[]";
    size_t colon = std::min(url.user.find(':'), url.user.size());
    return {.url = fmt::format("{}://{}{}{}{}", url.scheme, url.host,
                               percentEncode(url.path, kAllowed), url.query.empty() ? "" : "?",
                               percentEncode(url.query, kAllowed)),
            .authorization = {percentDecode(url.user.substr(0, colon)),
                              percentDecode(url.user.substr(std::min(colon + 1, url.user.size())))},
            .range = spellRange(begin, end)};
  }

  Refusal explain(const Url &url, const HttpReply &reply, std::string_view body) override {
    if (reply.status == 404 && url.path.find_first_of("*[") != std::string_view::npos)
      return {"HTTP cannot list files, so a glob does not work; use a range such as {000..127}, or "
              "a list"};
    return {reply.status == 404                          ? "not found"
            : reply.status == 401 || reply.status == 403 ? "access is denied"
                                                         : ""};
  }
};

} // namespace

std::unique_ptr<Service> makeHttpService() { return std::make_unique<HttpService>(); }

std::string spellRange(int64_t begin, int64_t end) {
  if (end != kEndOfObject)
    return fmt::format("{}-{}", begin, end - 1);
  return begin == 0 ? "" : fmt::format("{}-", begin);
}

std::string bareTag(std::string_view tag) {
  std::string bare(tag.substr(tag.starts_with("W/") ? 2 : 0));
  std::erase(bare, '"');
  return bare;
}

std::string faultName(std::string_view name) {
  constexpr size_t kLongestName = 48;
  bool isWord = std::ranges::all_of(lowerCase(name),
                                    [](char c) { return (c >= 'a' && c <= 'z') || c == '.'; });
  return isWord && name.size() <= kLongestName ? std::string(name) : "";
}

} // namespace pipec::runtime
