// Finds the orientation tag in the first directory of EXIF's TIFF structure.

#include "Exif.h"

#include <cstdint>
#include <iterator>

namespace pipec::runtime {
namespace {

constexpr uint32_t kOrientationTag = 0x0112;
constexpr uint32_t kShortType = 3;
constexpr uint32_t kLongType = 4;
constexpr size_t kEntryBytes = 12;

/// By the value of the tag.
constexpr Orientation kOrientations[] = {
    {},
    {},
    {.reverseColumns = true},
    {.reverseRows = true, .reverseColumns = true},
    {.reverseRows = true},
    {.transpose = true},
    {.reverseRows = true, .transpose = true},
    {.reverseRows = true, .reverseColumns = true, .transpose = true},
    {.reverseColumns = true, .transpose = true},
};

/// Reads an integer in the structure's byte order, or gives 0 past its end.
uint32_t readInteger(std::string_view tiff, size_t offset, size_t bytes) {
  if (offset + bytes > tiff.size())
    return 0;
  bool bigEndian = tiff[0] == 'M';
  uint32_t value = 0;
  for (size_t i = 0; i < bytes; ++i)
    value = value << 8 | static_cast<uint8_t>(tiff[offset + (bigEndian ? i : bytes - 1 - i)]);
  return value;
}

} // namespace

Orientation readOrientation(std::string_view exif) {
  std::string_view tiff = exif.substr(exif.starts_with(kExifPrefix) ? kExifPrefix.size() : 0);
  if (!tiff.starts_with("II") && !tiff.starts_with("MM"))
    return {};
  size_t directory = readInteger(tiff, 4, 4);
  for (size_t i = 0, count = readInteger(tiff, directory, 2); i < count; ++i) {
    size_t entry = directory + 2 + i * kEntryBytes;
    uint32_t type = readInteger(tiff, entry + 2, 2);
    if (readInteger(tiff, entry, 2) != kOrientationTag || (type != kShortType && type != kLongType))
      continue;
    uint32_t value = readInteger(tiff, entry + 8, type == kShortType ? 2 : 4);
    return value < std::size(kOrientations) ? kOrientations[value] : Orientation{};
  }
  return {};
}

} // namespace pipec::runtime
