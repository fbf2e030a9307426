// How every version of a saved state starts: the magic bytes, and the version as a word.

#ifndef PIPEC_SUPPORT_STATE_FORMAT_H
#define PIPEC_SUPPORT_STATE_FORMAT_H

#include <cstdint>
#include <string_view>

namespace pipec {

constexpr std::string_view kStateMagic = "PIPECSTA";
constexpr uint64_t kStateVersion = 1;

/// The version of the state that starts with these bytes, if it is a later one than ours, else 0.
inline uint64_t newerStateVersion(std::string_view head) {
  constexpr uint64_t kLastPlausible = 0xFFFF;
  uint64_t version = 0;
  if (head.starts_with(kStateMagic))
    head.copy(reinterpret_cast<char *>(&version), sizeof version, kStateMagic.size());
  return version > kStateVersion && version <= kLastPlausible ? version : 0;
}

} // namespace pipec

#endif // PIPEC_SUPPORT_STATE_FORMAT_H
