// Identities, random keys, draws and permutations: all that a seed decides.

#ifndef PIPEC_RUNTIME_CORE_KEYS_H
#define PIPEC_RUNTIME_CORE_KEYS_H

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

// docs/runtime.md defines every function here, and none may change: users rely on a seed giving
// the same stream.

namespace pipec::runtime {

/// A source's element has its index in `low`.
struct Identity {
  uint64_t low = 0;
  uint64_t high = 0;

  bool operator==(const Identity &) const = default;
};

/// One run over a stage's rows. Each round of a `repeat` is a pass of the stages above it.
struct Pass {
  int64_t epoch = 0;
  /// The sum of `roundTerm` over the repeats downstream.
  uint64_t rounds = 0;
  /// Those of the pass that is likely to follow in this epoch, if one is. Only a forecast.
  std::optional<uint64_t> nextRounds;

  /// In an epoch that was resumed with another world or batch size: the rows that `distribute` had
  /// dealt by then. Positions below it count from there, and its lengths are upper bounds.
  int64_t dealt = 0;

  /// Changes no row, but makes every stage drop what it holds. See ChunkLimit.
  int attempt = 0;

  Pass following() const {
    return {.epoch = nextRounds ? epoch : epoch + 1,
            .rounds = nextRounds.value_or(0),
            .attempt = attempt};
  }
  bool hasRowsOf(const Pass &other) const {
    return epoch == other.epoch && rounds == other.rounds && dealt == other.dealt;
  }
  bool operator==(const Pass &other) const { return hasRowsOf(other) && attempt == other.attempt; }
};

enum class Grouping : uint64_t { Batch = 1, Zip = 2 };
enum class Derivation : uint64_t { Input = 3, Nested = 4, Ordinal = 5 };

Identity groupIdentity(Grouping grouping, std::span<const Identity> members);

/// Adds a number to an identity: that of an input, or an output's ordinal.
Identity derivedIdentity(Derivation derivation, Identity identity, uint64_t number);

/// What a round adds to keys, for a `repeat` with `depth` - 1 others above it. Zero for round 0.
uint64_t roundTerm(uint64_t depth, int64_t round);

/// What `split` hashes for a row that has a name. Never zero.
uint64_t nameHash(std::string_view name);

/// `rounds` sums the terms of the repeats upstream and downstream, so that a map draws the same on
/// either side of one.
uint64_t rowKey(uint64_t seed, int64_t epoch, Identity identity, uint64_t rounds = 0);

/// The same for many rows.
void rowKeys(uint64_t seed, int64_t epoch, const Identity *identities, uint64_t rounds,
             std::span<uint64_t> keys);

/// The key of a site that orders a whole stream, such as a shuffle. Stages ask their Scope.
uint64_t streamKey(uint64_t seed, int64_t epoch, uint64_t site, uint64_t rounds = 0);

/// Philox4x32-10.
std::array<uint32_t, 4> philox(std::array<uint32_t, 4> counter, uint64_t key);

/// The integer in [0, bound) that a drawn word stands for.
inline int64_t scaleBelow(uint64_t word, int64_t bound) {
  return static_cast<int64_t>((static_cast<__uint128_t>(word) * static_cast<uint64_t>(bound)) >>
                              64);
}

/// The draws of one site, as 64-bit words: two from each Philox block.
class Draws {
public:
  explicit Draws(uint64_t key = 0) : key(key) {}

  uint64_t next();
  /// The same as `next` for each, and faster.
  void fill(std::span<uint64_t> words);
  /// Makes word `index` the next.
  void seek(uint64_t index);
  /// In [0, bound).
  int64_t below(int64_t bound) { return scaleBelow(next(), bound); }
  /// In [low, high).
  double uniform(double low, double high);

private:
  uint64_t key;
  uint64_t drawn = 0;
  std::array<uint32_t, 4> block = {};
};

/// A random order of [0, length), in memory that does not grow with the length.
class Permutation {
public:
  Permutation() = default;
  Permutation(int64_t length, uint64_t key);

  /// Replaces each position with what stands there.
  void apply(std::span<int64_t> positions) const;
  int64_t operator[](int64_t position) const {
    apply({&position, 1});
    return position;
  }

private:
  void encipher(std::span<uint64_t> values) const;

  uint64_t length = 0;
  std::vector<uint16_t> table;
  std::array<uint64_t, 8> roundKeys = {};
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_KEYS_H
