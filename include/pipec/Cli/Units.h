// Reads counts, sizes and durations.

#ifndef PIPEC_CLI_UNITS_H
#define PIPEC_CLI_UNITS_H

#include <chrono>
#include <cstdint>
#include <string_view>

namespace pipec::cli {

// Each parser throws a usage Error that names `option`.

/// A decimal number from `minimum` to `maximum`.
uint64_t parseCount(std::string_view option, std::string_view text, uint64_t minimum,
                    uint64_t maximum);

/// Bytes, as in `4096`, `512M` or `1.5GiB`. Every unit is a power of 1024.
int64_t parseSize(std::string_view option, std::string_view text);

/// As in `10ms` or `0.5s`.
std::chrono::nanoseconds parseDuration(std::string_view option, std::string_view text);

} // namespace pipec::cli

#endif // PIPEC_CLI_UNITS_H
