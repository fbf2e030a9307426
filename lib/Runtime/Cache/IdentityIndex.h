// Numbers identities in the order in which they are added.

#ifndef PIPEC_RUNTIME_CACHE_IDENTITY_INDEX_H
#define PIPEC_RUNTIME_CACHE_IDENTITY_INDEX_H

#include "Core/Keys.h"
#include "pipec/Abi.h"

#include <bit>

namespace pipec::runtime {

constexpr int64_t kNoSlot = -1;

class IdentityIndex {
public:
  /// An identity, and three buckets on average.
  static constexpr int64_t kSlotBytes = sizeof(Identity) + 3 * sizeof(int64_t);

  int64_t size() const { return std::ssize(identities); }
  int64_t find(Identity identity) const { return buckets[findBucket(identity)]; }

  /// The identity must be new.
  int64_t add(Identity identity) {
    if (2 * identities.size() >= buckets.size()) {
      buckets.assign(2 * buckets.size(), kNoSlot);
      for (size_t slot = 0; slot < identities.size(); ++slot)
        buckets[findBucket(identities[slot])] = slot;
    }
    identities.push_back(identity);
    return buckets[findBucket(identity)] = size() - 1;
  }

private:
  static constexpr size_t kFirstBuckets = 64;

  size_t findBucket(Identity identity) const {
    size_t mask = buckets.size() - 1;
    uint64_t hash = (identity.low ^ identity.high) * PIPEC_SITE_STRIDE;
    size_t bucket = hash >> std::countl_zero(mask);
    while (buckets[bucket] != kNoSlot && identities[buckets[bucket]] != identity)
      bucket = (bucket + 1) & mask;
    return bucket;
  }

  std::vector<Identity> identities;
  /// Slots, by open addressing.
  std::vector<int64_t> buckets = std::vector(kFirstBuckets, kNoSlot);
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CACHE_IDENTITY_INDEX_H
