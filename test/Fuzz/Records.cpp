// The targets for files of binary records: TFRecord, tar and npy.

#include "Formats/Npy.h"
#include "Formats/NpyHeader.h"
#include "Formats/Tar.h"
#include "Formats/TfRecord.h"
#include "Formats/WebDataset.h"
#include "Fuzz.h"
#include "Reading.h"

#include <bit>
#include <cstdio>
#include <cstring>
#include <isa-l/crc.h>

namespace pipec::fuzz {
namespace {

using namespace runtime;

constexpr int64_t kMaxRecordBytes = 700;

/// Writes the masked CRC-32C of some bytes behind them.
void sealWithCrc(char *data, size_t size) {
  uint32_t crc = ~crc32_iscsi(reinterpret_cast<unsigned char *>(data), static_cast<int>(size), ~0U);
  crc = std::rotr(crc, 15) + 0xA282EAD8;
  std::memcpy(data + size, &crc, sizeof crc);
}

/// The first byte says how many records get the right CRCs.
bool fuzzTfRecord(std::string_view input) {
  static const auto format = makeTfRecordFormat(kMaxRecordBytes);
  size_t sealed = takeChoice(input);
  std::string bytes(input);
  for (size_t at = 0; sealed > 0 && bytes.size() - at >= 12; --sealed) {
    uint64_t length = 0;
    std::memcpy(&length, &bytes[at], sizeof length);
    sealWithCrc(&bytes[at], sizeof length);
    at += 12;
    if (length > bytes.size() || at + length + 4 > bytes.size())
      break;
    sealWithCrc(&bytes[at], length);
    at += length + 4;
  }
  return checkReading(*format, {}, bytes);
}

/// A block whose field for the checksum ends in a space gets the right one.
bool fuzzTar(std::string_view input) {
  static const std::shared_ptr<const Format> formats[] = {
      makeWebDatasetFormat({"jpg;png", "cls"}, {"key", "jpg", "cls"}, kMaxRecordBytes),
      makeWebDatasetFormat({"cls", "png;cls"}, {"png"}, kMaxRecordBytes)};
  const Format &format = *formats[takeChoice(input, std::size(formats))];
  std::string bytes(input);
  for (size_t at = 0; at + kTarBlock <= bytes.size(); at += kTarBlock) {
    char *field = &bytes[at + 148];
    if (field[7] != ' ')
      continue;
    std::memset(field, ' ', 8);
    unsigned sum = 0;
    for (unsigned char byte : std::string_view(bytes).substr(at, kTarBlock))
      sum += byte;
    std::snprintf(field, 7, "%06o", sum & 0777777);
  }
  return checkReading(format, {}, bytes);
}

/// The program asks for whatever type the file has.
bool fuzzNpy(std::string_view input) {
  Type type;
  try {
    FrameInput header(input);
    type = readNpyHeader(header).sliceType();
  } catch (const std::runtime_error &) {
    return checkReading(*makeNpyFormat(std::nullopt), {}, input);
  }
  return checkReading(*makeNpyFormat(type), {&type, 1}, input);
}

const Registration kTargets[] = {{"tfrecord", fuzzTfRecord}, {"tar", fuzzTar}, {"npy", fuzzNpy}};

} // namespace
} // namespace pipec::fuzz
