// Derives keys with XXH3, and draws from them with Philox.

#include "Core/Keys.h"

#include "pipec/Abi.h"

#include <bit>
#include <numeric>

// A key is made for each row, and inlining leaves only the code for its size.
#define XXH_INLINE_ALL
#include <xxhash.h>

namespace pipec::runtime {
namespace {

static_assert(std::endian::native == std::endian::little, "keys hash little-endian words");

/// Up to this length a permutation is a table, since a Feistel network on a few bits is biased.
constexpr int64_t kLongestTable = 4096;

/// The finaliser of SplitMix64.
uint64_t mix(uint64_t x) {
  x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9;
  x = (x ^ (x >> 27)) * 0x94D049BB133111EB;
  return x ^ (x >> 31);
}

/// Inlined, so that the rounds of several blocks overlap.
[[gnu::always_inline]] inline std::array<uint32_t, 4> philoxRounds(std::array<uint32_t, 4> counter,
                                                                   uint64_t key) {
  auto low = static_cast<uint32_t>(key);
  auto high = static_cast<uint32_t>(key >> 32);
  for (int round = 0; round < 10; ++round, low += 0x9E3779B9, high += 0xBB67AE85) {
    uint64_t first = uint64_t{0xD2511F53} * counter[0];
    uint64_t second = uint64_t{0xCD9E8D57} * counter[2];
    counter = {
        static_cast<uint32_t>(second >> 32) ^ counter[1] ^ low, static_cast<uint32_t>(second),
        static_cast<uint32_t>(first >> 32) ^ counter[3] ^ high, static_cast<uint32_t>(first)};
  }
  return counter;
}

std::array<uint32_t, 4> drawBlock(uint64_t index, uint64_t key) {
  return philoxRounds({static_cast<uint32_t>(index), static_cast<uint32_t>(index >> 32), 0, 0},
                      key);
}

uint64_t wordOf(const std::array<uint32_t, 4> &block, size_t half) {
  return block[2 * half] | uint64_t{block[2 * half + 1]} << 32;
}

} // namespace

Identity groupIdentity(Grouping grouping, std::span<const Identity> members) {
  XXH128_hash_t hash =
      XXH3_128bits_withSeed(members.data(), members.size_bytes(), static_cast<uint64_t>(grouping));
  return {hash.low64, hash.high64};
}

Identity derivedIdentity(Derivation derivation, Identity identity, uint64_t number) {
  const uint64_t words[] = {identity.low, identity.high, number};
  XXH128_hash_t hash =
      XXH3_128bits_withSeed(words, sizeof words, static_cast<uint64_t>(derivation));
  return {hash.low64, hash.high64};
}

uint64_t roundTerm(uint64_t depth, int64_t round) {
  return round == 0 ? 0 : XXH3_64bits_withSeed(&round, sizeof round, depth);
}

uint64_t nameHash(std::string_view name) { return XXH3_64bits(name.data(), name.size()) | 1; }

uint64_t rowKey(uint64_t seed, int64_t epoch, Identity identity, uint64_t rounds) {
  const uint64_t words[] = {seed, static_cast<uint64_t>(epoch), identity.low, identity.high};
  return XXH3_64bits(words, sizeof words) + rounds;
}

[[gnu::flatten]] void rowKeys(uint64_t seed, int64_t epoch, const Identity *identities,
                              uint64_t rounds, std::span<uint64_t> keys) {
  for (uint64_t &key : keys)
    key = rowKey(seed, epoch, *identities++, rounds);
}

uint64_t streamKey(uint64_t seed, int64_t epoch, uint64_t site, uint64_t rounds) {
  return rowKey(seed, epoch, {UINT64_MAX, UINT64_MAX}, rounds) + site * PIPEC_SITE_STRIDE;
}

std::array<uint32_t, 4> philox(std::array<uint32_t, 4> counter, uint64_t key) {
  return philoxRounds(counter, key);
}

uint64_t Draws::next() {
  uint64_t index = drawn / 2;
  size_t half = drawn++ % 2;
  if (half == 0)
    block = drawBlock(index, key);
  return wordOf(block, half);
}

void Draws::seek(uint64_t index) {
  drawn = index - index % 2;
  if (index % 2 != 0)
    next();
}

[[gnu::flatten]] void Draws::fill(std::span<uint64_t> words) {
  size_t at = 0;
  if (drawn % 2 != 0 && !words.empty())
    words[at++] = next();
  uint64_t index = drawn / 2;
  for (const uint64_t ownKey = key; at + 2 <= words.size(); at += 2, drawn += 2) {
    std::array<uint32_t, 4> pair = drawBlock(index++, ownKey);
    words[at] = wordOf(pair, 0);
    words[at + 1] = wordOf(pair, 1);
  }
  if (at < words.size())
    words[at] = next();
}

double Draws::uniform(double low, double high) {
  return low + (high - low) * (static_cast<double>(next() >> 11) * 0x1p-53);
}

Permutation::Permutation(int64_t length, uint64_t key) : length(length) {
  Draws draws(key);
  if (length > kLongestTable) {
    for (uint64_t &roundKey : roundKeys)
      roundKey = draws.next();
    return;
  }
  table.resize(length);
  std::iota(table.begin(), table.end(), 0);
  for (int64_t i = 0; i + 1 < length; ++i)
    std::swap(table[i], table[i + draws.below(length - i)]);
}

/// One round at a time for all values, since the rounds of each are one long chain.
void Permutation::encipher(std::span<uint64_t> values) const {
  auto bits = static_cast<unsigned>(std::bit_width(length - 1));
  unsigned lowBits = bits / 2;
  uint64_t lowMask = (uint64_t{1} << lowBits) - 1;
  uint64_t highMask = (uint64_t{1} << (bits - lowBits)) - 1;
  for (size_t round = 0; round < roundKeys.size(); round += 2) {
    const uint64_t first = roundKeys[round], second = roundKeys[round + 1];
    for (uint64_t &value : values) {
      uint64_t low = value & lowMask;
      uint64_t high = (value >> lowBits) ^ (mix(low + first) & highMask);
      value = high << lowBits | (low ^ (mix(high + second) & lowMask));
    }
  }
}

void Permutation::apply(std::span<int64_t> positions) const {
  if (!table.empty()) {
    for (int64_t &position : positions)
      position = table[position];
    return;
  }
  constexpr size_t kBlock = 64;
  std::array<uint64_t, kBlock> values;
  std::array<int64_t *, kBlock> places;
  // The network permutes a power of two. Following its cycle leads back into the range.
  for (size_t next = 0, count = 0; next < positions.size() || count > 0;) {
    for (; count < kBlock && next < positions.size(); ++count, ++next) {
      places[count] = &positions[next];
      values[count] = positions[next];
    }
    encipher({values.data(), count});
    size_t outside = 0;
    for (size_t i = 0; i < count; ++i) {
      uint64_t value = values[i];
      *places[i] = static_cast<int64_t>(value);
      places[outside] = places[i];
      values[outside] = value;
      outside += value >= length;
    }
    count = outside;
  }
}

} // namespace pipec::runtime
