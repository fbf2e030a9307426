// The arithmetic of random keys and draws. Seeded output rests on every constant in it.

#include "Draws.h"

#include "pipec/Abi.h"

using namespace mlir;
using namespace pipec;
using kernel::KernelBuilder;

// A 32-bit word is the low half of an i64, whose high half counts for nothing. Vector units
// multiply words in that form, so no round has to move them between lanes.

static Value exclusiveOr(KernelBuilder &b, Value lhs, Value rhs) {
  return b.createOrFold<arith::XOrIOp>(lhs, rhs);
}

static Value lowWord(KernelBuilder &b, Value wide) {
  return b.createOrFold<arith::AndIOp>(wide, b.i64(UINT32_MAX));
}

static Value highWord(KernelBuilder &b, Value wide) {
  return b.createOrFold<arith::ShRUIOp>(wide, b.i64(32));
}

static Value join(KernelBuilder &b, Value low, Value high) {
  return arith::OrIOp::create(b, lowWord(b, low), arith::ShLIOp::create(b, high, b.i64(32)));
}

Value pipec::buildSiteKey(KernelBuilder &b, Value key, uint64_t offset) {
  return b.add(key, b.i64(static_cast<int64_t>(offset * PIPEC_SITE_STRIDE)));
}

Value pipec::buildIterationKey(KernelBuilder &b, Value key, Value count) {
  // The loop's site draws nothing else, so its draws can serve as the keys of its passes.
  return buildDraw(b, key, count).front();
}

SmallVector<Value> pipec::buildDraw(KernelBuilder &b, Value key, Value counter) {
  constexpr int kRounds = 10;
  constexpr std::array<uint32_t, 2> kMultipliers{0xD2511F53, 0xCD9E8D57};
  constexpr std::array<uint32_t, 2> kKeySteps{0x9E3779B9, 0xBB67AE85};

  Value key0 = key, key1 = highWord(b, key);
  std::array<Value, 4> state{counter, highWord(b, counter), b.i64(0), b.i64(0)};
  for (int round = 0; round < kRounds; ++round) {
    Value product0 = b.multiply(lowWord(b, state[0]), b.i64(kMultipliers[0]));
    Value product1 = b.multiply(lowWord(b, state[2]), b.i64(kMultipliers[1]));
    state = {exclusiveOr(b, highWord(b, product1), exclusiveOr(b, state[1], key0)), product1,
             exclusiveOr(b, highWord(b, product0), exclusiveOr(b, state[3], key1)), product0};
    key0 = b.add(key0, b.i64(kKeySteps[0]));
    key1 = b.add(key1, b.i64(kKeySteps[1]));
  }
  return {join(b, state[0], state[1]), join(b, state[2], state[3])};
}
