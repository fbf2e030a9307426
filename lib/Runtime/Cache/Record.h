// The fields of one row as checksummed bytes.

#ifndef PIPEC_RUNTIME_CACHE_RECORD_H
#define PIPEC_RUNTIME_CACHE_RECORD_H

#include "Core/Chunk.h"

namespace pipec::runtime {

/// The checksum is seeded, so that a record in the wrong place fails it too.
void appendRecord(std::string &bytes, uint64_t seed, const Schema &schema, const Chunk &chunk,
                  int64_t row);

/// Points the cells of `row` into the record, which is aligned for any scalar and is changed. False
/// if it is damaged.
bool loadRecord(std::span<std::byte> record, uint64_t seed, const Schema &schema, Chunk &chunk,
                int64_t row);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CACHE_RECORD_H
