// How one kind of storage is asked for bytes and for listings.

#ifndef PIPEC_RUNTIME_REMOTE_SERVICE_H
#define PIPEC_RUNTIME_REMOTE_SERVICE_H

#include "Core/Url.h"
#include "Remote/Exchange.h"

#include <memory>

namespace pipec::runtime {

/// The end of a range that takes in all the rest.
constexpr int64_t kEndOfObject = INT64_MAX;

/// What tells one content of an object from another.
struct ObjectFacts {
  std::optional<int64_t> size;
  /// An ETag or a time. May be empty.
  std::string tag;
};

struct ListingPage {
  /// Names within the folder.
  std::vector<std::pair<std::string, ObjectFacts>> files;
  std::vector<std::string> folders;
  /// Asks for the next page. Empty on the last.
  std::string continuation;
};

/// Only the client's thread calls the functions that are not const. They may throw Error.
class Service {
public:
  virtual ~Service() = default;

  /// Says what is wrong with a URL, if anything.
  virtual std::optional<std::string> findFault(const Url &url) const = 0;
  /// For the bytes [begin, end).
  virtual HttpRequest read(const Url &url, int64_t begin, int64_t end) = 0;
  /// May learn from the refusal, so that the next request differs.
  virtual Refusal explain(const Url &url, const HttpReply &reply, std::string_view body) = 0;

  /// Where the reply to `read` says nothing about the object: the request that does.
  virtual std::optional<HttpRequest> status(const Url &url) { return std::nullopt; }
  /// Nothing if the body is not that of a file.
  virtual std::optional<ObjectFacts> parseStatus(std::string_view body) const {
    return std::nullopt;
  }

  /// For the entries of a folder, whose path ends in a slash. It may leave out those whose names do
  /// not start with `prefix`. Nothing if the service cannot list.
  virtual std::optional<HttpRequest> list(const Url &folder, std::string_view prefix,
                                          std::string_view continuation) {
    return std::nullopt;
  }
  /// Nothing if the body is no listing.
  virtual std::optional<ListingPage> parsePage(const Url &folder, std::string_view body) const {
    return std::nullopt;
  }
  /// Whether a 404 to `list` means only that the folder is not there.
  virtual bool hasRealFolders() const { return false; }
};

/// Each reads its settings from the environment. Throws Error.
std::unique_ptr<Service> makeHttpService();
std::unique_ptr<Service> makeS3Service();
std::unique_ptr<Service> makeCloudStorageService();
std::unique_ptr<Service> makeWebHdfsService();

/// The value of HttpRequest::range.
std::string spellRange(int64_t begin, int64_t end);
/// An ETag without its quotes and its mark of weakness.
std::string bareTag(std::string_view tag);
/// `name` if it is a short identifier, and so cannot hold a secret of the request. Else empty.
std::string faultName(std::string_view name);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_REMOTE_SERVICE_H
