// Identities, random keys, draws and permutations: all that a seed decides.

#ifndef PIPEC_RUNTIME_CORE_KEYS_H
#define PIPEC_RUNTIME_CORE_KEYS_H

#include <array>
#include <cstdint>
#include <span>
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

enum class Grouping : uint64_t { Batch = 1, Zip = 2 };

Identity groupIdentity(Grouping grouping, std::span<const Identity> members);

/// `rounds` sums a term for each enclosing `repeat`, and is zero where there is none.
uint64_t rowKey(uint64_t seed, int64_t epoch, Identity identity, uint64_t rounds = 0);

/// The key of a site that orders a whole stream, such as a shuffle.
uint64_t streamKey(uint64_t seed, int64_t epoch, uint64_t site, uint64_t rounds = 0);

/// Philox4x32-10.
std::array<uint32_t, 4> philox(std::array<uint32_t, 4> counter, uint64_t key);

/// The draws of one site, as 64-bit words: two from each Philox block.
class Draws {
public:
  explicit Draws(uint64_t key = 0) : key(key) {}

  uint64_t next();
  /// In [0, bound).
  int64_t below(int64_t bound);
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

  int64_t operator[](int64_t position) const {
    return table.empty() ? compute(position) : table[position];
  }

private:
  int64_t compute(int64_t position) const;

  uint64_t length = 0;
  std::vector<uint16_t> table;
  std::array<uint64_t, 8> roundKeys = {};
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_KEYS_H
