// Finds the library and its functions.

#include "Remote/Curl.h"

#include "Remote/Exchange.h"

#include <dlfcn.h>

namespace pipec::runtime {
namespace {

/// The first that signs for S3.
constexpr unsigned kOldestVersion = 0x074B00;

Curl load() {
  void *library = dlopen("libcurl.so.4", RTLD_NOW | RTLD_LOCAL);
  if (!library)
    library = dlopen("libcurl-gnutls.so.4", RTLD_NOW | RTLD_LOCAL);
  if (!library)
    throw transportError("reading a URL needs libcurl.so.4, which is not installed; on Debian and "
                         "Ubuntu it is in the package libcurl4");
  Curl curl{};
#define PIPEC_CURL_FIND(name)                                                                      \
  curl.name = reinterpret_cast<decltype(curl.name)>(dlsym(library, "curl_" #name));                \
  if (!curl.name)                                                                                  \
    throw transportError("libcurl lacks the function curl_" #name);
  PIPEC_CURL_FUNCTIONS(PIPEC_CURL_FIND)
#undef PIPEC_CURL_FIND
  if (CURLcode code = curl.global_init(CURL_GLOBAL_DEFAULT); code != CURLE_OK)
    throw transportError("libcurl cannot start: {}", curl.easy_strerror(code));
  if (const auto *found = curl.version_info(CURLVERSION_NOW); found->version_num < kOldestVersion)
    throw transportError("reading a URL needs libcurl 7.75 or later, but this is {}",
                         found->version);
  return curl;
}

} // namespace

const Curl &Curl::get() {
  static const Curl curl = load();
  return curl;
}

} // namespace pipec::runtime
