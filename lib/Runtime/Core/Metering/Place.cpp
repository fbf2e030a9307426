// Reads and spells places.

#include "Core/Metering/Place.h"

#include "pipec/Support/Printable.h"

#include <fmt/core.h>

#include <charconv>

namespace pipec::runtime {

Place::Place(std::string_view location) : file(location) {
  std::string_view head = location.substr(0, location.rfind(':'));
  if (size_t colon = head.rfind(':');
      colon != std::string_view::npos &&
      std::from_chars(&head[colon] + 1, head.end(), line).ec == std::errc())
    file = head.substr(0, colon);
}

std::string Place::text() const { return fmt::format("{}:{}", printable(file), line); }

std::string Place::relativeTo(const Place &home) const {
  return file == home.file ? std::to_string(line) : text();
}

} // namespace pipec::runtime
