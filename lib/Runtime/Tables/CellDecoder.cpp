#include "Tables/CellDecoder.h"

#include "Core/Ascii.h"
#include "Core/Messages.h"
#include "Parsers/Scalars.h"

#include <simdjson.h>
#include <utf8proc.h>

namespace pipec::runtime {
namespace {

constexpr const char *kWestern = "windows-1252";

/// Knows Python's spellings too. UTF-16 is UTF-8 by the time that a cell is seen.
std::string canonicalName(std::string name) {
  for (char &c : name)
    c = c == '_' ? '-' : lowerLetter(c);
  if (name == "utf8" || name == "utf-8-sig" || name.starts_with("utf-16"))
    return "utf-8";
  return name == "latin-1" ? "latin1" : name == "mac-roman" ? "macintosh" : name;
}

/// Western text has few other bytes between ASCII ones. Cyrillic, Greek and the Asian encodings
/// have runs of them, or lead bytes that it hardly uses, and damaged UTF-8 has sound characters.
bool looksWestern(std::string_view text) {
  int run = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto *bytes = reinterpret_cast<const uint8_t *>(text.data()) + i;
    run = *bytes < 0x80 ? 0 : run + 1;
    int32_t code = 0;
    if (run > 2 || (*bytes >= 0x81 && *bytes <= 0x83) ||
        utf8proc_iterate(bytes, std::ssize(text) - i, &code) > 1)
      return false;
  }
  return true;
}

} // namespace

CellDecoder::CellDecoder(std::string encoding) : encoding(canonicalName(std::move(encoding))) {}

CellDecoder::~CellDecoder() {
  if (converter)
    iconv_close(converter);
}

void CellDecoder::check(const std::string &encoding) {
  constexpr std::string_view kSyntax = ",;\t\"\r\n09az";
  CellDecoder decoder(encoding);
  bool shifts = decoder.encoding.find("2022") != std::string::npos || decoder.encoding == "utf-7";
  if (shifts || decoder.decodeOther(kSyntax) != kSyntax)
    throw dataError("a table in the encoding {} cannot be read; convert it to UTF-8",
                    quoteData(encoding));
}

std::optional<std::string_view> CellDecoder::decodeOther(std::string_view text) {
  if (encoding == "bytes")
    return text;
  if (!encoding.empty() && encoding != "utf-8")
    return convert(text, encoding.c_str());
  if (simdjson::validate_utf8(text))
    return text;
  return encoding.empty() && looksWestern(text) ? convert(text, kWestern) : std::nullopt;
}

std::optional<std::string_view> CellDecoder::convert(std::string_view text, const char *from) {
  if (!converter) {
    iconv_t opened = iconv_open("UTF-8", from);
    if (reinterpret_cast<intptr_t>(opened) == -1)
      throw dataError("the encoding {} is unknown; `iconv --list` names the known ones",
                      quoteData(from));
    converter = opened;
  }
  converted.resize(text.size() * 4);
  char *input = const_cast<char *>(text.data()), *output = converted.data();
  size_t inputLeft = text.size(), outputLeft = converted.size();
  bool isSound = iconv(converter, &input, &inputLeft, &output, &outputLeft) != SIZE_MAX;
  // Some encodings hold a letter back, in case an accent follows.
  iconv(converter, nullptr, nullptr, &output, &outputLeft);
  return isSound ? std::optional(std::string_view(converted.data(), output)) : std::nullopt;
}

std::string CellDecoder::describeFault(std::string_view text) const {
  return fmt::format("{} is not {}; name the file's encoding, as in `encoding = \"{}\"` or "
                     "\"shift_jis\", or pass \"bytes\" to keep text as it is",
                     quoteData(text), encoding.empty() ? "UTF-8" : encoding, kWestern);
}

} // namespace pipec::runtime
