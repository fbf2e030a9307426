// A record is laid out so that it is used where it was read, with no copy.

#include "Cache/Record.h"

#include <algorithm>
#include <cstring>
#include <xxhash.h>

namespace pipec::runtime {
namespace {

constexpr size_t kWord = sizeof(uint64_t);

size_t padding(size_t bytes) { return -bytes % kWord; }

void appendPadded(std::string &bytes, const void *data, size_t count) {
  if (count > 0)
    bytes.append(static_cast<const char *>(data), count).append(padding(count), '\0');
}

/// Null if there are not that many.
std::byte *takePadded(std::span<std::byte> &rest, size_t count) {
  if (count > rest.size())
    return nullptr;
  std::byte *taken = rest.data();
  rest = rest.subspan(count + padding(count));
  return taken;
}

bool loadField(std::span<std::byte> &rest, const Type &type, std::byte *cell) {
  const std::byte *shape = takePadded(rest, type.shape.size() * kWord);
  if (!shape)
    return false;
  std::span extents(reinterpret_cast<const int64_t *>(shape), type.shape.size());
  auto fits = [](int64_t extent, int64_t stated) {
    return stated == kDynamic ? extent >= 0 : extent == stated;
  };
  if (!std::ranges::equal(extents, type.shape, fits))
    return false;
  size_t bytes = type.denseBytes(extents);
  std::byte *elements = takePadded(rest, bytes);
  if (!elements)
    return false;
  if (type.scalar == ScalarType::String) {
    for (PipecString &string :
         std::span(reinterpret_cast<PipecString *>(elements), bytes / sizeof(PipecString))) {
      string.data = reinterpret_cast<const char *>(takePadded(rest, string.size));
      if (!string.data)
        return false;
    }
  }
  if (type.isTensor)
    type.setCell(cell, elements, extents);
  else
    std::memcpy(cell, elements, bytes);
  return true;
}

} // namespace

void appendRecord(std::string &bytes, uint64_t seed, const Schema &schema, const Chunk &chunk,
                  int64_t row) {
  size_t start = bytes.size();
  for (size_t field = 0; field < schema.fieldCount; ++field) {
    const Type &type = schema.columns[field].type;
    Tensor value = type.view(chunk.cell(schema, field, row));
    appendPadded(bytes, value.shape().data(), value.shape().size_bytes());
    if (type.scalar != ScalarType::String) {
      appendPadded(bytes, value.data(), type.denseBytes(value.shape()));
      continue;
    }
    std::span strings(static_cast<const PipecString *>(value.data()), value.size());
    for (PipecString string : strings) {
      string.data = nullptr;
      appendPadded(bytes, &string, sizeof string);
    }
    for (PipecString string : strings)
      appendPadded(bytes, string.data, string.size);
  }
  uint64_t checksum = XXH3_64bits_withSeed(bytes.data() + start, bytes.size() - start, seed);
  appendPadded(bytes, &checksum, kWord);
}

bool loadRecord(std::span<std::byte> record, uint64_t seed, const Schema &schema, Chunk &chunk,
                int64_t row) {
  std::span<std::byte> rest = record.first(record.size() - kWord);
  uint64_t checksum = XXH3_64bits_withSeed(rest.data(), rest.size(), seed);
  if (std::memcmp(&checksum, record.last(kWord).data(), kWord) != 0)
    return false;
  for (size_t field = 0; field < schema.fieldCount; ++field)
    if (!loadField(rest, schema.columns[field].type, chunk.cell(schema, field, row)))
      return false;
  return rest.empty();
}

} // namespace pipec::runtime
