// libcurl, loaded by the first URL. It brings some thirty libraries, which a local run never needs.

#ifndef PIPEC_RUNTIME_REMOTE_CURL_H
#define PIPEC_RUNTIME_REMOTE_CURL_H

#include <curl/curl.h>

namespace pipec::runtime {

#define PIPEC_CURL_FUNCTIONS(X)                                                                    \
  X(global_init)                                                                                   \
  X(version_info)                                                                                  \
  X(easy_init)                                                                                     \
  X(easy_cleanup)                                                                                  \
  X(easy_setopt)                                                                                   \
  X(easy_getinfo)                                                                                  \
  X(easy_pause)                                                                                    \
  X(easy_strerror)                                                                                 \
  X(multi_init)                                                                                    \
  X(multi_cleanup)                                                                                 \
  X(multi_setopt)                                                                                  \
  X(multi_add_handle)                                                                              \
  X(multi_remove_handle)                                                                           \
  X(multi_socket_action)                                                                           \
  X(multi_info_read)                                                                               \
  X(slist_append)                                                                                  \
  X(slist_free_all)

struct Curl {
  /// Throws Error if the library is missing or too old.
  static const Curl &get();

#define PIPEC_CURL_MEMBER(name) decltype(&::curl_##name) name; // NOLINT(bugprone-macro-parentheses)
  PIPEC_CURL_FUNCTIONS(PIPEC_CURL_MEMBER)
#undef PIPEC_CURL_MEMBER
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_REMOTE_CURL_H
