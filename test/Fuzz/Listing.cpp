// The target for what object stores and WebHDFS reply. It sends no request.

#include "Fuzz.h"
#include "Remote/Service.h"

#include <algorithm>
#include <cstdlib>

namespace pipec::fuzz {
namespace {

using namespace runtime;

void checkName(const std::string &name) {
  require(!name.empty() && name.find('/') == std::string::npos, "an entry is one part of a path");
}

/// The first byte chooses the service.
bool fuzzListing(std::string_view input) {
  // S3 and Cloud Storage share their parser. With no environment, the second reads no credentials.
  static const bool isCleared = clearenv() == 0;
  static const std::unique_ptr<Service> services[] = {makeCloudStorageService(),
                                                      makeWebHdfsService()};
  require(isCleared, "the environment can be cleared");
  Service &service = *services[takeChoice(input, std::size(services))];
  Url folder = Url::parse("gs://bucket/data/").value();

  std::optional<ListingPage> page = service.parsePage(folder, input);
  if (page) {
    std::ranges::for_each(page->folders, checkName);
    for (const auto &[name, facts] : page->files) {
      checkName(name);
      require(facts.size.value_or(0) >= 0, "no size is negative");
    }
  }
  std::optional<ObjectFacts> status = service.parseStatus(input);
  require(!status || status->size.value_or(0) >= 0, "no size is negative");
  std::string fault = service.explain(folder, {.status = 500}, input).detail;
  require(std::ranges::all_of(fault, [](char letter) { return letter > ' ' && letter <= '~'; }),
          "of a server's message, only the name of the fault is shown");
  return (page && !page->files.empty()) || status || !fault.empty();
}

const Registration kTarget("listing", fuzzListing);

} // namespace
} // namespace pipec::fuzz
