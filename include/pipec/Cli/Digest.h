// A hash of a run's outputs, for --digest.

#ifndef PIPEC_CLI_DIGEST_H
#define PIPEC_CLI_DIGEST_H

#include "pipec/Runtime/Batch.h"

#include <memory>
#include <string>

struct XXH3_state_s;

namespace pipec::cli {

/// XXH3-128 of each field's type, shape and values, in order. All NaNs of a type count as one.
/// Users keep digests to compare releases, so what is hashed must not change.
class Digest {
public:
  Digest();

  void add(const Batch &batch);
  void add(const Tensor &tensor);

  /// 32 hexadecimal digits.
  std::string text() const;

private:
  void addBytes(const void *data, size_t size);
  void addNumber(int64_t number) { addBytes(&number, sizeof number); }
  void addString(std::string_view string);
  template <typename Bits>
  void addFloats(const Tensor &tensor, Bits infinity);

  std::unique_ptr<XXH3_state_s, void (*)(XXH3_state_s *)> state;
};

} // namespace pipec::cli

#endif // PIPEC_CLI_DIGEST_H
