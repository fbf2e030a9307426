// Finds keys, tokens, endpoints and certificates, in the environment and in files alone.

#ifndef PIPEC_RUNTIME_REMOTE_CREDENTIALS_H
#define PIPEC_RUNTIME_REMOTE_CREDENTIALS_H

#include <initializer_list>
#include <string>

namespace pipec::runtime {

/// The first of these variables that is set and not empty. Else empty.
std::string firstVariable(std::initializer_list<const char *> names);

/// The file of trusted certificates, or empty if none is found.
std::string findCertificates();

/// With neither a key nor a bearer token, requests are anonymous.
struct Credentials {
  std::string keyId, secret, sessionToken;
  std::string bearerToken;
};

/// The constructors read the environment and throw Error. `reload` reads only files, which another
/// program may have renewed since.
class AwsSettings {
public:
  AwsSettings();
  void reload();

  Credentials credentials;
  std::string region;
  /// Empty for Amazon's own.
  std::string endpoint;

private:
  std::string profile, credentialsFile, configFile;
  bool hasFixedKeys = false;
};

class GoogleSettings {
public:
  GoogleSettings();
  void reload();

  Credentials credentials;
  std::string endpoint;

private:
  std::string tokenFile;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_REMOTE_CREDENTIALS_H
