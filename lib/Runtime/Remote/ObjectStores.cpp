// S3, and Cloud Storage through its XML API, which has the same GetObject and ListObjectsV2.

#include "Remote/Credentials.h"
#include "Remote/Service.h"

#include <algorithm>
#include <pugixml.hpp>

namespace pipec::runtime {
namespace {

/// Whether it can be part of a host's name.
bool isPlainName(std::string_view name) {
  return !name.empty() && !name.starts_with('.') && percentEncode(name) == name;
}

Authorization authorize(const Credentials &credentials, std::string_view region) {
  if (!credentials.bearerToken.empty())
    return {.headers = {"Authorization: Bearer " + credentials.bearerToken}};
  if (credentials.keyId.empty())
    return {};
  // The SHA-256 of an empty body.
  Authorization result{
      credentials.keyId,
      credentials.secret,
      fmt::format("aws:amz:{}:s3", region),
      {"x-amz-content-sha256: e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"}};
  if (!credentials.sessionToken.empty())
    result.headers.push_back("x-amz-security-token: " + credentials.sessionToken);
  return result;
}

/// Older libcurls sign a URL as it is, so each is made in the canonical form of SigV4: parameters
/// sorted, and all but the unreserved characters escaped.
class ObjectStore : public Service {
protected:
  /// A request whose URL is that of the bucket, with a slash at the end.
  virtual HttpRequest address(std::string_view bucket) = 0;
  /// Reads the credentials again, and says how to get some if there are none.
  virtual std::string reconsider(std::string_view bucket, const HttpReply &reply) = 0;

private:
  std::optional<std::string> findFault(const Url &url) const override {
    if (!url.user.empty())
      return "credentials belong in the environment, not in the URL";
    if (!isPlainName(url.host))
      return "that is not the name of a bucket";
    return std::nullopt;
  }

  HttpRequest read(const Url &url, int64_t begin, int64_t end) override {
    if (url.key().empty() || url.key().ends_with('/'))
      throw transportError("cannot read '{}://{}{}': it is a folder", url.scheme, url.host,
                           url.path);
    HttpRequest request = address(url.host);
    request.url += percentEncode(url.key(), "/");
    request.range = spellRange(begin, end);
    return request;
  }

  std::optional<HttpRequest> list(const Url &folder, std::string_view prefix,
                                  std::string_view continuation) override {
    HttpRequest request = address(folder.host);
    request.acceptedEncoding = "identity";
    request.url += fmt::format(
        "?{}delimiter=%2F&encoding-type=url&list-type=2&prefix={}{}",
        continuation.empty() ? "" : "continuation-token=" + percentEncode(continuation) + "&",
        percentEncode(folder.key()), percentEncode(prefix));
    return request;
  }

  std::optional<ListingPage> parsePage(const Url &folder, std::string_view body) const override {
    pugi::xml_document document;
    if (!document.load_buffer(body.data(), body.size()) || !document.child("ListBucketResult"))
      return std::nullopt;
    pugi::xml_node result = document.child("ListBucketResult");
    // Not every server encodes when it is asked to.
    bool isEncoded = std::string_view(result.child_value("EncodingType")) == "url";
    auto nameOf = [&](std::string key) {
      if (isEncoded) {
        std::ranges::replace(key, '+', ' ');
        key = percentDecode(key);
      }
      if (!key.starts_with(folder.key()))
        return std::string();
      return key.substr(folder.key().size(),
                        key.find('/', folder.key().size()) - folder.key().size());
    };
    ListingPage page;
    for (pugi::xml_node entry : result.children("Contents")) {
      ObjectFacts facts{parseCount(entry.child_value("Size")), bareTag(entry.child_value("ETag"))};
      // A console makes an empty object to stand for the folder itself.
      if (std::string name = nameOf(entry.child_value("Key")); !name.empty())
        page.files.emplace_back(std::move(name), std::move(facts));
    }
    for (pugi::xml_node entry : result.children("CommonPrefixes"))
      for (pugi::xml_node prefix : entry.children("Prefix"))
        if (std::string name = nameOf(prefix.child_value()); !name.empty())
          page.folders.push_back(std::move(name));
    if (std::string_view(result.child_value("IsTruncated")) != "true")
      return page;
    page.continuation = result.child_value("NextContinuationToken");
    return page.continuation.empty() ? std::nullopt : std::optional(std::move(page));
  }

  Refusal explain(const Url &url, const HttpReply &reply, std::string_view body) override {
    pugi::xml_document document;
    document.load_buffer(body.data(), body.size());
    std::string code = faultName(document.child("Error").child_value("Code"));
    Refusal refusal{code, code == "RequestTimeout"};
    if (reply.status >= 404)
      return refusal;
    if (std::string advice = reconsider(url.host, reply); !advice.empty() && reply.status > 400)
      refusal.detail += (code.empty() ? "" : "; ") + advice;
    return refusal;
  }
};

class S3 final : public ObjectStore {
public:
  S3() {
    if (!isPlainName(settings.region))
      throw transportError("'{}' is not the name of an AWS region", settings.region);
  }

private:
  HttpRequest address(std::string_view bucket) override {
    auto known = regions.find(bucket);
    const std::string &region = known == regions.end() ? settings.region : known->second;
    std::string host =
        fmt::format("s3.{}.amazonaws.com{}", region, region.starts_with("cn-") ? ".cn" : "");
    // Amazon's certificate does not cover a bucket with a dot in its name.
    bool fitsHost =
        bucket.find_first_of("._") == std::string_view::npos && lowerCase(bucket) == bucket;
    return {!settings.endpoint.empty() ? fmt::format("{}/{}/", settings.endpoint, bucket)
            : fitsHost                 ? fmt::format("https://{}.{}/", bucket, host)
                                       : fmt::format("https://{}/{}/", host, bucket),
            authorize(settings.credentials, region)};
  }

  std::string reconsider(std::string_view bucket, const HttpReply &reply) override {
    if (std::string_view region = reply.header("x-amz-bucket-region"); isPlainName(region))
      regions[std::string(bucket)] = region;
    settings.reload();
    return settings.credentials.keyId.empty()
               ? "the request was anonymous: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or "
                 "AWS_PROFILE"
               : "";
  }

  AwsSettings settings;
  /// Of the buckets that have named theirs.
  std::map<std::string, std::string, std::less<>> regions;
};

class CloudStorage final : public ObjectStore {
  HttpRequest address(std::string_view bucket) override {
    // Else an object that is stored as gzip would come inflated, and whole whatever the range.
    return {.url = fmt::format("{}/{}/", settings.endpoint, bucket),
            .authorization = authorize(settings.credentials, "auto"),
            .acceptedEncoding = "gzip"};
  }

  std::string reconsider(std::string_view bucket, const HttpReply &reply) override {
    settings.reload();
    return settings.credentials.keyId.empty() && settings.credentials.bearerToken.empty()
               ? "the request was anonymous: set GOOGLE_OAUTH_ACCESS_TOKEN, or GS_ACCESS_KEY_ID "
                 "and GS_SECRET_ACCESS_KEY"
               : "";
  }

  GoogleSettings settings;
};

} // namespace

std::unique_ptr<Service> makeS3Service() { return std::make_unique<S3>(); }
std::unique_ptr<Service> makeCloudStorageService() { return std::make_unique<CloudStorage>(); }

} // namespace pipec::runtime
