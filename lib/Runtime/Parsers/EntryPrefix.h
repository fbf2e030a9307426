// Knows the entry of one key in an Example by its first bytes, for a value of any short size.

#ifndef PIPEC_RUNTIME_PARSERS_ENTRY_PREFIX_H
#define PIPEC_RUNTIME_PARSERS_ENTRY_PREFIX_H

#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace pipec::runtime {

class EntryPrefix {
public:
  /// Matches nothing.
  EntryPrefix() = default;

  /// `bytes` is the whole entry for an empty value. Its second byte is a length, as are its last
  /// and the two that are 2 and 4 before that, and each grows with the value.
  explicit EntryPrefix(std::string_view bytes) {
    if (bytes.size() > sizeof pattern)
      return;
    prefixSize = bytes.size();
    bytesRead = prefixSize > sizeof pattern / 2 ? sizeof pattern : sizeof pattern / 2;
    std::memcpy(pattern.data(), bytes.data(), prefixSize);
    std::memset(mask.data(), 0xFF, prefixSize);
    for (size_t at : {size_t{1}, prefixSize - 5, prefixSize - 3, prefixSize - 1})
      lengths[at / 8] |= uint64_t{1} << at % 8 * 8;
  }

  size_t size() const { return prefixSize; }

  /// The size of the entry that `text` starts with, or 0 if it is another or near the end.
  [[gnu::always_inline]] size_t match(std::string_view text) const {
    if (text.size() < bytesRead)
      return 0;
    // A length of more than one byte is negative here.
    auto whole = static_cast<size_t>(2 + int64_t{static_cast<int8_t>(text[1])});
    if (whole < prefixSize || whole > text.size())
      return 0;
    auto differs = [&, valueSize = whole - prefixSize](size_t index) {
      uint64_t word = 0;
      std::memcpy(&word, text.data() + index * sizeof word, sizeof word);
      return (word & mask[index]) ^ (pattern[index] + valueSize * lengths[index]);
    };
    uint64_t difference = differs(0) | differs(1);
    if (bytesRead == sizeof pattern)
      difference |= differs(2) | differs(3);
    if (difference != 0)
      return 0;
    return whole;
  }

private:
  size_t prefixSize = 0;
  size_t bytesRead = SIZE_MAX;
  std::array<uint64_t, 4> pattern{}, mask{}, lengths{};
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_PARSERS_ENTRY_PREFIX_H
