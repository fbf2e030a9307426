// Hadoop's WebHDFS REST API: OPEN, GETFILESTATUS and LISTSTATUS_BATCH.

#include "Remote/Credentials.h"
#include "Remote/Service.h"

#include <nlohmann/json.hpp>

namespace pipec::runtime {
namespace {

using Json = nlohmann::json;

/// Throws for all but a whole number from 0 up, where the library would convert a float.
int64_t countAt(const Json &object, const char *key) {
  return static_cast<int64_t>(object.at(key).get_ref<const Json::number_unsigned_t &>());
}

ObjectFacts factsOf(const Json &status) {
  int64_t length = countAt(status, "length");
  return {length >= 0 ? std::optional(length) : std::nullopt,
          fmt::format("{} {}", countAt(status, "modificationTime"),
                      status.contains("fileId") ? countAt(status, "fileId") : 0)};
}

/// What `read` makes of a body, or nothing if that is not the JSON which it expects.
template <typename Read>
auto parse(std::string_view body, Read read) -> decltype(read(Json())) {
  try {
    return read(Json::parse(body));
  } catch (const Json::exception &) {
    return std::nullopt;
  }
}

class WebHdfs final : public Service {
  std::optional<std::string> findFault(const Url &url) const override {
    if (!url.user.empty())
      return "the user belongs in HADOOP_USER_NAME, not in the URL";
    return std::nullopt;
  }

  /// The name node answers with a redirect to a data node.
  HttpRequest read(const Url &url, int64_t begin, int64_t end) override {
    std::string length = end == kEndOfObject ? "" : fmt::format("&length={}", end - begin);
    return address(url, fmt::format("OPEN&offset={}{}", begin, length));
  }

  std::optional<HttpRequest> status(const Url &url) override {
    return address(url, "GETFILESTATUS");
  }

  std::optional<ObjectFacts> parseStatus(std::string_view body) const override {
    return parse(body, [](const Json &reply) -> std::optional<ObjectFacts> {
      const Json &status = reply.at("FileStatus");
      return status.at("type") == "DIRECTORY" ? std::nullopt : std::optional(factsOf(status));
    });
  }

  std::optional<HttpRequest> list(const Url &folder, std::string_view prefix,
                                  std::string_view continuation) override {
    return address(folder, continuation.empty()
                               ? "LISTSTATUS_BATCH"
                               : "LISTSTATUS_BATCH&startAfter=" + percentEncode(continuation));
  }

  std::optional<ListingPage> parsePage(const Url &folder, std::string_view body) const override {
    return parse(body, [](const Json &reply) -> std::optional<ListingPage> {
      const Json &listing = reply.at("DirectoryListing");
      ListingPage page;
      std::string name;
      for (const Json &status : listing.at("partialListing").at("FileStatuses").at("FileStatus")) {
        // A file lists as itself, without a name.
        name = status.at("pathSuffix").get<std::string>();
        if (name.find('/') != std::string::npos)
          return std::nullopt;
        if (name.empty())
          continue;
        if (status.at("type") == "DIRECTORY")
          page.folders.push_back(name);
        else
          page.files.emplace_back(name, factsOf(status));
      }
      if (countAt(listing, "remainingEntries") == 0)
        return page;
      page.continuation = name;
      return name.empty() ? std::nullopt : std::optional(std::move(page));
    });
  }

  bool hasRealFolders() const override { return true; }

  Refusal explain(const Url &url, const HttpReply &reply, std::string_view body) override {
    std::string name = faultName(
        parse(body, [](const Json &error) {
          return std::optional(error.at("RemoteException").at("exception").get<std::string>());
        }).value_or(""));
    if (reply.status == 401 && name.empty())
      return {"set HADOOP_USER_NAME or, under Kerberos, WEBHDFS_DELEGATION_TOKEN"};
    return {name, name == "RetriableException"};
  }

  HttpRequest address(const Url &url, const std::string &operation) const {
    bool isSecure = lowerCase(url.scheme) == "swebhdfs";
    bool hasPort = url.host.find(':') != std::string_view::npos && !url.host.ends_with(']');
    std::string caller = !token.empty()  ? "&delegation=" + percentEncode(token)
                         : !user.empty() ? "&user.name=" + percentEncode(user)
                                         : "";
    return {fmt::format("{}://{}{}/webhdfs/v1/{}?op={}{}", isSecure ? "https" : "http", url.host,
                        hasPort    ? ""
                        : isSecure ? ":9871"
                                   : ":9870",
                        percentEncode(url.key(), "/="), operation, caller)};
  }

  const std::string user = firstVariable({"HADOOP_USER_NAME", "USER"});
  const std::string token = firstVariable({"WEBHDFS_DELEGATION_TOKEN"});
};

} // namespace

std::unique_ptr<Service> makeWebHdfsService() { return std::make_unique<WebHdfs>(); }

} // namespace pipec::runtime
