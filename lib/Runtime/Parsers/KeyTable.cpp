// Builds a table with open addressing.

#include "Parsers/KeyTable.h"

#include "Core/Messages.h"

#include <algorithm>
#include <bit>

namespace pipec::runtime {

KeyTable::KeyTable(std::span<const std::string_view> keys) {
  // Beyond this many keys, no multiplier is likely to keep all apart.
  constexpr size_t kSmallSet = 64;
  constexpr int kTries = 256;
  bool isSmall = keys.size() <= kSmallSet;
  slots.resize(std::bit_ceil(2 + (isSmall ? 6 * keys.size() : 3 * keys.size() / 2)));
  shift = 64 - std::countr_zero(slots.size());
  for (int tries = 1; !fill(keys) && isSmall && tries < kTries; ++tries)
    multiplier *= 0xD1342543DE82EF95;
}

size_t KeyTable::probe(std::string_view key) const {
  Digest words = digest(key);
  auto holdsKey = [&](const Slot &slot) {
    return slot.digest == words &&
           (key.size() <= kShortKey || key == std::string_view(&longKeys[slot.offset], key.size()));
  };
  size_t at = home(key, words);
  while (slots[at].number != kAbsent && !holdsKey(slots[at]))
    at = (at + 1) & (slots.size() - 1);
  return at;
}

bool KeyTable::fill(std::span<const std::string_view> keys) {
  std::ranges::fill(slots, Slot());
  longKeys.clear();
  bool areAtHome = true;
  for (size_t number = 0; number < keys.size(); ++number) {
    if (number > INT32_MAX || longKeys.size() > UINT32_MAX)
      throw dataError("there are too many keys for one table");
    std::string_view key = keys[number];
    Digest words = digest(key);
    size_t at = probe(key);
    if (slots[at].number != kAbsent)
      continue;
    areAtHome &= at == home(key, words);
    slots[at] = {words, static_cast<int32_t>(number), static_cast<uint32_t>(longKeys.size())};
    if (key.size() > kShortKey)
      longKeys += key;
  }
  return areAtHome;
}

} // namespace pipec::runtime
