// Visits the places of a few bytes in a text, which it finds a block at a time.

#ifndef PIPEC_RUNTIME_TABLES_BYTE_FINDER_H
#define PIPEC_RUNTIME_TABLES_BYTE_FINDER_H

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string_view>

namespace pipec::runtime {

class ByteFinder {
public:
  ByteFinder(std::string_view text, char a, char b, char c) : text(text), a(a), b(b), c(c) {}

  /// The place of the next of the three bytes, or the size of the text.
  size_t next() {
    while (matches == 0) {
      if (end == text.size())
        return end;
      begin = end;
      end = std::min(begin + kBlock, text.size());
      matches = match(text.data() + begin, end - begin, a, b, c);
    }
    size_t place = begin + std::countr_zero(matches);
    matches &= matches - 1;
    return place;
  }

private:
  static constexpr size_t kBlock = 64;

  /// A bit for each byte of a block. Reads nothing outside it.
  static uint64_t match(const char *block, size_t size, char a, char b, char c);

  std::string_view text;
  char a, b, c;
  size_t begin = 0, end = 0;
  uint64_t matches = 0;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_TABLES_BYTE_FINDER_H
