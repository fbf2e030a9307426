// Follows POSIX's description of pax, and the manual of GNU tar for its extensions.

#include "Formats/Tar.h"

#include "Core/Messages.h"

#include <charconv>

namespace pipec::runtime {
namespace {

using Kind = TarMember::Kind;
using namespace std::string_view_literals;

constexpr size_t kChecksumAt = 148, kChecksumBytes = 8, kTypeAt = 156;
/// For all the headers of one member.
constexpr int64_t kMostHeaderBytes = 16 << 20;
constexpr int64_t kLargestSize = int64_t{1} << 60;
/// Two blocks end an archive. Most writers then pad it to whole records, of this size by default.
constexpr int64_t kEndMarker = 2 * kTarBlock, kUsualRecord = 20 * kTarBlock;
constexpr int64_t kLargestRecord = 1 << 20;

bool isZeroBlock(std::string_view bytes) {
  return std::ssize(bytes) >= kTarBlock &&
         bytes.substr(0, kTarBlock).find_first_not_of('\0') == std::string_view::npos;
}

/// Whether zeros from `start` to `end` are a marker and its padding. `isLast` if the file ends
/// there.
bool endsArchive(int64_t start, int64_t end, bool isLast) {
  int64_t padding = end - start - kEndMarker;
  // An empty archive, which is one record, may have been joined to it.
  if (padding == 0 || (padding > 0 && padding < 2 * kUsualRecord && end % kUsualRecord == 0))
    return true;
  if (!isLast)
    return false;
  int64_t largestPowerOfTwo = std::min(end & -end, kLargestRecord);
  return padding < kUsualRecord || (start > 0 && padding < largestPowerOfTwo);
}

std::string_view untilZero(std::string_view field) { return field.substr(0, field.find('\0')); }

std::optional<int64_t> parseDigits(std::string_view digits, int base) {
  uint64_t value = 0;
  auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value, base);
  if (error != std::errc() || end != digits.data() + digits.size() || value > kLargestSize)
    return std::nullopt;
  return value;
}

/// Octal, or base 256 after a first byte of 0x80.
std::optional<int64_t> parseNumber(std::string_view field) {
  if (field[0] == '\x80') {
    int64_t value = 0;
    for (char byte : field.substr(1)) {
      if (value >= kLargestSize >> 8)
        return std::nullopt;
      value = value << 8 | static_cast<uint8_t>(byte);
    }
    return value;
  }
  field = untilZero(field);
  size_t first = field.find_first_not_of(' ');
  if (first == std::string_view::npos)
    return 0;
  return parseDigits(field.substr(first, field.find_last_not_of(' ') + 1 - first), 8);
}

Kind kindOf(char type) {
  switch (type) {
  case '0':
  case '\0':
  case '7':
    return Kind::File;
  case '1':
  case '2':
    return Kind::Link;
  case 'S':
    return Kind::Sparse;
  default:
    return Kind::Other;
  }
}

std::string nameIn(std::string_view header) {
  std::string name(untilZero(header.substr(0, 100)));
  // GNU's own magic differs, and its headers keep times where the prefix would be.
  std::string_view prefix = untilZero(header.substr(345, 155));
  if (header.substr(257, 6) == "ustar\0"sv && !prefix.empty())
    return fmt::format("{}/{}", prefix, name);
  return name;
}

/// What the headers before a member's own say of it.
struct Extensions {
  /// Each record reads "<length> <keyword>=<value>\n". False if one does not.
  bool addPax(std::string_view records) {
    while (!records.empty() && records[0] != '\0') {
      size_t space = records.find(' ');
      auto length = static_cast<size_t>(parseDigits(records.substr(0, space), 10).value_or(0));
      size_t equals = records.substr(0, length).find('=');
      if (length > records.size() || equals == std::string_view::npos || equals + 1 == length)
        return false;
      std::string_view keyword = records.substr(space + 1, equals - space - 1);
      std::string_view value = records.substr(equals + 1, length - equals - 2);
      if (keyword == "GNU.sparse.name" || (keyword == "path" && !(isSparse && name)))
        name = value;
      if (keyword == "size")
        size = parseDigits(value, 10);
      if (keyword == "size" && !size)
        return false;
      isSparse |= keyword.starts_with("GNU.sparse.");
      records.remove_prefix(length);
    }
    return true;
  }

  std::optional<std::string> name;
  std::optional<int64_t> size;
  bool isSparse = false;
};

/// `count` bytes of headers, from `at` bytes ahead.
std::string_view peekHeaders(FrameInput &input, int64_t at, int64_t count) {
  if (at + count > kMostHeaderBytes)
    throw Damage(fmt::format("the headers at {} are longer than {}",
                             input.spellOffset(input.offset()), spellBytes(kMostHeaderBytes)));
  std::string_view bytes = input.peek(at + count);
  if (std::ssize(bytes) < at + count)
    throw Damage(fmt::format("the file is cut short inside the header at {}{}",
                             input.spellOffset(input.offset()),
                             input.offset() == 0 ? "; this may not be a tar file" : ""));
  return bytes.substr(at, count);
}

/// The map of an old GNU sparse file may go on in blocks behind its header.
int64_t measureSparseMap(FrameInput &input, int64_t at) {
  int64_t bytes = kTarBlock;
  for (size_t flag = 482; peekHeaders(input, at + bytes - kTarBlock, kTarBlock)[flag]; flag = 504)
    bytes += kTarBlock;
  return bytes;
}

} // namespace

bool startsLikeTar(std::string_view head) {
  if (std::ssize(head) < kTarBlock)
    return false;
  // Some old programs summed signed bytes.
  int sum = ' ' * kChecksumBytes, negatives = 0;
  for (size_t at = 0; at < kTarBlock; ++at) {
    sum += static_cast<uint8_t>(head[at]);
    negatives += static_cast<uint8_t>(head[at]) >> 7;
  }
  std::string_view field = head.substr(kChecksumAt, kChecksumBytes);
  for (char byte : field)
    sum -= static_cast<uint8_t>(byte);
  std::optional<int64_t> stored = parseNumber(field);
  return stored == sum || stored == sum - 256 * negatives;
}

std::optional<TarMember> peekTarMember(FrameInput &input) {
  if (input.peek(1).empty())
    return std::nullopt;
  Extensions extensions;
  for (int64_t at = 0;;) {
    auto damage = [&](const char *what) {
      return Damage(fmt::format("the header at {} {}{}", input.spellOffset(input.offset() + at),
                                what,
                                input.offset() + at == 0 ? "; this may not be a tar file" : ""));
    };
    std::string_view header = peekHeaders(input, at, kTarBlock);
    if (at == 0 && isZeroBlock(header))
      return TarMember{Kind::End};
    if (!startsLikeTar(header))
      throw damage("fails its checksum");
    std::optional<int64_t> size = parseNumber(header.substr(124, 12));
    if (!size)
      throw damage("has no valid size");
    char type = header[kTypeAt];
    TarMember member{kindOf(type), nameIn(header), *size};

    if (type == 'L' || type == 'K' || type == 'x' || type == 'X') {
      std::string_view content = peekHeaders(input, at + kTarBlock, member.size);
      if (type == 'L')
        extensions.name = untilZero(content);
      else if (type != 'K' && !extensions.addPax(content))
        throw damage("has a malformed PAX record");
      at += kTarBlock + member.extent();
      continue;
    }
    member.headerBytes = at + (type == 'S' ? measureSparseMap(input, at) : kTarBlock);
    if (extensions.name)
      member.name = std::move(*extensions.name);
    // Links, devices and folders have no data, whatever size they state.
    member.size = type >= '1' && type <= '6' ? 0 : extensions.size.value_or(member.size);
    if (extensions.isSparse)
      member.kind = Kind::Sparse;
    return member;
  }
}

void passTarEnd(FrameInput &input) {
  int64_t start = input.offset();
  auto peekNextBlock = [&] { return input.peek(2 * kTarBlock).substr(kTarBlock); };
  while (isZeroBlock(peekNextBlock()) && input.offset() - start < kLargestRecord + kEndMarker)
    input.skip(kTarBlock);
  if (!endsArchive(start, input.offset() + kTarBlock, std::ssize(peekNextBlock()) < kTarBlock))
    throw Damage(fmt::format("the zeros from {} on are not how an archive ends, so members have "
                             "been wiped; if the file is whole, pack it again with tar's defaults",
                             input.spellOffset(start)));
  input.skip(kTarBlock);
}

std::optional<SampleName> splitSampleName(std::string_view path) {
  size_t base = path.rfind('/') + 1;
  size_t dot = path.find('.', base);
  std::string_view top = path.substr(0, path.find('/'));
  bool isMetadata = top.size() >= 4 && top.starts_with("__") && top.ends_with("__");
  if (dot == std::string_view::npos || dot == base || isMetadata)
    return std::nullopt;
  return SampleName{path.substr(0, dot), path.substr(dot + 1)};
}

} // namespace pipec::runtime
