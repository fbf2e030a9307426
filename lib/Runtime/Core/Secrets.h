// Keeps the passwords and signatures of URLs out of messages and stored files.

#ifndef PIPEC_RUNTIME_CORE_SECRETS_H
#define PIPEC_RUNTIME_CORE_SECRETS_H

#include <string>
#include <string_view>

namespace pipec::runtime {

/// Drops a URL's `user:password@`, and puts "?..." for its query. Any other path stays as it is.
std::string publicName(std::string_view path);

/// Does the same to each URL in a text.
std::string withoutSecrets(std::string_view text);

/// What stays of a URL when it is signed anew: it lacks the user, the password and the parameters
/// of known signatures and tokens. Others may be secret too, so it is only for hashing.
std::string lastingName(std::string_view path);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_SECRETS_H
