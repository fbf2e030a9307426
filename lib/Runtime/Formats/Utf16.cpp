// Turns UTF-16 into UTF-8 as it streams.

#include "Formats/ByteSource.h"

#include <algorithm>

namespace pipec::runtime {
namespace {

class Utf16Bytes final : public ByteSource {
public:
  Utf16Bytes(std::string_view start, std::unique_ptr<ByteSource> rest, bool isBigEndian)
      : source(std::move(rest)), isBigEndian(isBigEndian), encoded(start) {}

  int64_t read(char *target, int64_t count) override {
    while (given == decoded.size()) {
      decode();
      if (decoded.empty() && !readMore())
        return 0;
    }
    size_t copied = decoded.copy(target, count, given);
    given += copied;
    return static_cast<int64_t>(copied);
  }

  std::string_view derivation() const override { return "text as UTF-8"; }

private:
  static constexpr int64_t kStepBytes = 64 << 10;

  uint32_t unitAt(size_t at) const {
    return static_cast<uint8_t>(encoded[at + isBigEndian]) |
           static_cast<uint8_t>(encoded[at + !isBigEndian]) << 8;
  }

  /// Stops before a character that is incomplete or wrong.
  void decode() {
    decoded.clear();
    given = 0;
    size_t at = 0;
    for (; at + 2 <= encoded.size(); at += 2) {
      uint32_t code = unitAt(at);
      if (code >> 11 == 0x1B) {
        if (at + 4 > encoded.size() || code >= 0xDC00 || unitAt(at + 2) >> 10 != 0x37)
          break;
        at += 2;
        code = 0x10000 + ((code & 0x3FF) << 10) + (unitAt(at) & 0x3FF);
      }
      appendUtf8(decoded, code);
    }
    encoded.erase(0, at);
  }

  bool readMore() {
    if (encoded.size() >= 4)
      throw Damage("the UTF-16 text has half of a surrogate pair");
    std::string more(kStepBytes, '\0');
    more.resize(source->read(more.data(), kStepBytes));
    if (more.empty() && !encoded.empty())
      throw Damage("the UTF-16 text ends inside a character");
    encoded += more;
    return !more.empty();
  }

  const std::unique_ptr<ByteSource> source;
  const bool isBigEndian;
  std::string encoded, decoded;
  size_t given = 0;
};

} // namespace

void appendUtf8(std::string &text, uint32_t code) {
  if (code < 0x80)
    return text.push_back(static_cast<char>(code));
  int following = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text.push_back(static_cast<char>(0xFF80 >> following | code >> 6 * following));
  while (following-- > 0)
    text.push_back(static_cast<char>(0x80 | (code >> 6 * following & 0x3F)));
}

std::unique_ptr<ByteSource> decodeUtf16(std::string_view start, std::unique_ptr<ByteSource> rest,
                                        bool isBigEndian) {
  return std::make_unique<Utf16Bytes>(start, std::move(rest), isBigEndian);
}

} // namespace pipec::runtime
