// The line of a program that some work belongs to.

#ifndef PIPEC_RUNTIME_CORE_METERING_PLACE_H
#define PIPEC_RUNTIME_CORE_METERING_PLACE_H

#include <string>
#include <string_view>

namespace pipec::runtime {

/// A location without its column.
struct Place {
  explicit Place(std::string_view location);

  /// As in "train.pipe:12".
  std::string text() const;
  /// As in "12", if it is in the file of `home`.
  std::string relativeTo(const Place &home) const;
  bool operator==(const Place &) const = default;

  std::string file;
  int line = 0;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_METERING_PLACE_H
