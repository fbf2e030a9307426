// Finds the number of a string among those of a fixed set.

#ifndef PIPEC_RUNTIME_PARSERS_KEY_TABLE_H
#define PIPEC_RUNTIME_PARSERS_KEY_TABLE_H

#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <vector>

namespace pipec::runtime {

/// A key of up to 16 bytes is compared as two words, and its hash is two multiplications, which are
/// chosen so that the keys of a small set do not collide.
class KeyTable {
public:
  static constexpr int32_t kAbsent = -1;

  /// Of equal keys, the first is found.
  explicit KeyTable(std::span<const std::string_view> keys = {});

  [[gnu::always_inline]] int32_t find(std::string_view key) const {
    Digest words = digest(key);
    if (key.size() <= kShortKey)
      if (const Slot &slot = slots[home(key, words)];
          slot.digest == words || slot.number == kAbsent)
        return slot.number;
    return slots[probe(key)].number;
  }

private:
  /// The size, the first bytes and the last, which may overlap.
  struct Digest {
    uint64_t head = 0, tail = 0, size = 0;
    bool operator==(const Digest &) const = default;
  };
  struct Slot {
    Digest digest;
    int32_t number = kAbsent;
    uint32_t offset = 0; ///< In `longKeys`.
  };
  static constexpr size_t kShortKey = 16;

  template <typename Word>
  static uint64_t load(const char *bytes) {
    Word word;
    std::memcpy(&word, bytes, sizeof word);
    return word;
  }

  static Digest digest(std::string_view key) {
    const char *begin = key.data(), *end = begin + key.size();
    if (key.size() >= 8)
      return {load<uint64_t>(begin), load<uint64_t>(end - 8), key.size()};
    if (key.size() >= 4)
      return {load<uint32_t>(begin), load<uint32_t>(end - 4), key.size()};
    if (key.size() >= 2)
      return {load<uint16_t>(begin), load<uint16_t>(end - 2), key.size()};
    return {key.empty() ? 0 : load<uint8_t>(begin), 0, key.size()};
  }

  size_t home(std::string_view key, const Digest &words) const {
    uint64_t hash = (words.head + words.size) * multiplier;
    for (size_t at = 8; at + 8 < key.size(); at += 8)
      hash = (hash ^ hash >> 32 ^ load<uint64_t>(&key[at])) * multiplier;
    return (hash ^ hash >> 32 ^ words.tail) * multiplier >> shift;
  }

  /// The slot that holds the key, or the empty one where it belongs.
  size_t probe(std::string_view key) const;

  /// Returns whether each key lies at its home.
  bool fill(std::span<const std::string_view> keys);

  std::vector<Slot> slots;
  std::string longKeys;
  uint64_t multiplier = 0x9E3779B97F4A7C15;
  int shift = 0;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_PARSERS_KEY_TABLE_H
