// A hash of a run's outputs, for --digest.

#include "pipec/Cli/Digest.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <new>

namespace pipec::cli {

Digest::Digest() : state(XXH3_createState(), [](XXH3_state_t *state) { XXH3_freeState(state); }) {
  if (!state)
    throw std::bad_alloc();
  XXH3_128bits_reset(state.get());
}

void Digest::addBytes(const void *data, size_t size) {
  XXH3_128bits_update(state.get(), data, size);
}

void Digest::addString(std::string_view string) {
  addNumber(static_cast<int64_t>(string.size()));
  addBytes(string.data(), string.size());
}

/// `Bits` is the signed integer of the float's size. A NaN's magnitude is above infinity's.
template <typename Bits>
void Digest::addFloats(const Tensor &tensor, Bits infinity) {
  constexpr Bits kAllButSign = std::numeric_limits<Bits>::max();
  Bits block[1024];
  for (std::span<const std::byte> rest = tensor.bytes(); !rest.empty();) {
    size_t size = std::min(rest.size(), sizeof block);
    std::memcpy(block, rest.data(), size);
    for (Bits &bits : std::span(block, size / sizeof(Bits)))
      bits = (bits & kAllButSign) > infinity ? kAllButSign : bits;
    addBytes(block, size);
    rest = rest.subspan(size);
  }
}

void Digest::add(const Batch &batch) {
  size_t count = batch.fieldCount();
  addNumber(static_cast<int64_t>(count));
  for (size_t field = 0; field < count; ++field)
    add(batch[field]);
}

void Digest::add(const Tensor &tensor) {
  addString(scalarName(tensor.type()));
  addNumber(static_cast<int64_t>(tensor.rank()));
  addBytes(tensor.shape().data(), tensor.shape().size_bytes());
  switch (tensor.type()) {
  case ScalarType::F16:
    return addFloats<int16_t>(tensor, 0x7C00);
  case ScalarType::BF16:
    return addFloats<int16_t>(tensor, 0x7F80);
  case ScalarType::F32:
    return addFloats<int32_t>(tensor, 0x7F800000);
  case ScalarType::F64:
    return addFloats<int64_t>(tensor, 0x7FF0000000000000);
  case ScalarType::String:
    for (int64_t i = 0, count = tensor.size(); i < count; ++i)
      addString(tensor.string(i));
    return;
  default:
    return addBytes(tensor.data(), tensor.bytes().size());
  }
}

std::string Digest::text() const {
  XXH128_hash_t hash = XXH3_128bits_digest(state.get());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

} // namespace pipec::cli
