// Follows the precedence of the AWS and Google command lines, but asks no metadata service.

#include "Remote/Credentials.h"

#include "Core/Url.h"
#include "Remote/Exchange.h"

#include <algorithm>
#include <fstream>
#include <unistd.h>

namespace pipec::runtime {
namespace {

using Section = std::map<std::string, std::string>;

/// Adds the settings of a section that `settings` lacks. Returns whether the file has it.
bool readSection(const std::string &path, const std::string &name, Section &settings) {
  std::ifstream file(path);
  bool isInside = false, isFound = false, isNested = false;
  for (std::string raw; std::getline(file, raw);) {
    std::string_view line = trimmed(raw);
    size_t equals = line.find('=');
    if (line.starts_with('[')) {
      isInside = trimmed(line.substr(1, line.find(']') - 1)) == name;
      isFound |= isInside;
      isNested = false;
    } else if (isInside && equals != std::string_view::npos && line[0] != '#' && line[0] != ';') {
      // The indented lines below "s3 =" are its own.
      if (isNested && raw[0] != line[0])
        continue;
      std::string_view value = trimmed(line.substr(equals + 1));
      isNested = value.empty();
      settings.emplace(lowerCase(trimmed(line.substr(0, equals))), value);
    }
  }
  return isFound;
}

/// They go into headers, where a line break would start another.
void requirePrintable(const Credentials &credentials) {
  for (const std::string *text :
       {&credentials.keyId, &credentials.sessionToken, &credentials.bearerToken})
    if (std::ranges::any_of(*text, [](unsigned char c) { return c <= ' ' || c > '~'; }))
      throw transportError("a key or token for remote storage has a space or a control character");
}

Credentials readKeyPair(const char *idName, const char *secretName) {
  Credentials keys{firstVariable({idName}), firstVariable({secretName})};
  if (keys.keyId.empty() != keys.secret.empty())
    throw transportError("{} is set, but {} is not", keys.secret.empty() ? idName : secretName,
                         keys.secret.empty() ? secretName : idName);
  return keys;
}

/// With a scheme, and no slash at the end.
std::string checkEndpoint(std::string endpoint, const char *defaultScheme) {
  if (endpoint.empty())
    return endpoint;
  if (!Url::parse(endpoint))
    endpoint.insert(0, defaultScheme);
  Url url = *Url::parse(endpoint);
  if (!url.isHttp() || url.host.empty() || !url.user.empty() || !url.query.empty())
    throw transportError("the endpoint '{}' must be http:// or https:// and a host, with no user "
                         "and no query",
                         endpoint);
  endpoint.erase(endpoint.find_last_not_of('/') + 1);
  return endpoint;
}

std::string orElse(std::string first, std::string second) {
  return first.empty() ? std::move(second) : std::move(first);
}

} // namespace

std::string firstVariable(std::initializer_list<const char *> names) {
  for (const char *name : names)
    if (const char *value = std::getenv(name); value && *value)
      return std::string(trimmed(value));
  return {};
}

std::string findCertificates() {
  std::string chosen = firstVariable({"SSL_CERT_FILE", "CURL_CA_BUNDLE", "AWS_CA_BUNDLE"});
  for (const char *usual :
       {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
        "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"})
    if (chosen.empty() && access(usual, R_OK) == 0)
      chosen = usual;
  return chosen;
}

AwsSettings::AwsSettings()
    : credentials(readKeyPair("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")),
      profile(orElse(firstVariable({"AWS_PROFILE", "AWS_DEFAULT_PROFILE"}), "default")),
      credentialsFile(orElse(firstVariable({"AWS_SHARED_CREDENTIALS_FILE"}),
                             firstVariable({"HOME"}) + "/.aws/credentials")),
      configFile(
          orElse(firstVariable({"AWS_CONFIG_FILE"}), firstVariable({"HOME"}) + "/.aws/config")),
      hasFixedKeys(!credentials.keyId.empty()) {
  Section settings;
  bool isFound = readSection(credentialsFile, profile, settings);
  isFound |= readSection(configFile, "profile " + profile, settings);
  if (profile == "default")
    readSection(configFile, profile, settings);
  else if (!isFound)
    throw transportError("the AWS profile '{}' is in neither '{}' nor '{}'", profile,
                         credentialsFile, configFile);
  region = orElse(firstVariable({"AWS_REGION", "AWS_DEFAULT_REGION"}),
                  orElse(settings["region"], "us-east-1"));
  endpoint = checkEndpoint(
      orElse(firstVariable({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}), settings["endpoint_url"]),
      "https://");
  if (hasFixedKeys)
    credentials.sessionToken = firstVariable({"AWS_SESSION_TOKEN"});
  reload();
}

void AwsSettings::reload() {
  for (const auto &[file, section] : {std::pair(credentialsFile, profile),
                                      {configFile, "profile " + profile},
                                      {configFile, profile}}) {
    Section settings;
    if (hasFixedKeys || !readSection(file, section, settings) ||
        settings["aws_access_key_id"].empty())
      continue;
    credentials = {settings["aws_access_key_id"], settings["aws_secret_access_key"],
                   settings["aws_session_token"]};
    break;
  }
  requirePrintable(credentials);
}

GoogleSettings::GoogleSettings()
    : credentials(readKeyPair("GS_ACCESS_KEY_ID", "GS_SECRET_ACCESS_KEY")),
      endpoint(orElse(checkEndpoint(firstVariable({"STORAGE_EMULATOR_HOST"}), "http://"),
                      "https://storage.googleapis.com")) {
  credentials.bearerToken =
      firstVariable({"GOOGLE_OAUTH_ACCESS_TOKEN", "CLOUDSDK_AUTH_ACCESS_TOKEN"});
  if (credentials.bearerToken.empty())
    tokenFile = firstVariable({"CLOUDSDK_AUTH_ACCESS_TOKEN_FILE"});
  reload();
  if (!tokenFile.empty() && credentials.bearerToken.empty())
    throw transportError("there is no token in '{}', which CLOUDSDK_AUTH_ACCESS_TOKEN_FILE names",
                         tokenFile);
}

void GoogleSettings::reload() {
  if (std::string token; !tokenFile.empty() && std::ifstream(tokenFile) >> token)
    credentials.bearerToken = token;
  requirePrintable(credentials);
}

} // namespace pipec::runtime
