// The arithmetic of random keys and draws. Seeded output rests on every constant in it.

#include "Draws.h"

#include "pipec/Abi.h"

using namespace mlir;
using namespace pipec;
using kernel::KernelBuilder;

static Value word(KernelBuilder &b, uint32_t value) {
  return arith::ConstantIntOp::create(b, static_cast<int32_t>(value), 32);
}

static Value exclusiveOr(KernelBuilder &b, Value lhs, Value rhs) {
  return b.createOrFold<arith::XOrIOp>(lhs, rhs);
}

/// The low and the high word.
static std::pair<Value, Value> split(KernelBuilder &b, Value wide) {
  return {b.createOrFold<arith::TruncIOp>(b.getI32Type(), wide),
          b.createOrFold<arith::TruncIOp>(b.getI32Type(),
                                          b.createOrFold<arith::ShRUIOp>(wide, b.i64(32)))};
}

static Value widen(KernelBuilder &b, Value narrow) {
  return b.createOrFold<arith::ExtUIOp>(b.getI64Type(), narrow);
}

static Value join(KernelBuilder &b, Value low, Value high) {
  return arith::OrIOp::create(b, widen(b, low),
                              arith::ShLIOp::create(b, widen(b, high), b.i64(32)));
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

  auto [key0, key1] = split(b, key);
  auto [count0, count1] = split(b, counter);
  std::array<Value, 4> state{count0, count1, word(b, 0), word(b, 0)};
  for (int round = 0; round < kRounds; ++round) {
    auto [low0, high0] = split(b, b.multiply(widen(b, state[0]), b.i64(kMultipliers[0])));
    auto [low1, high1] = split(b, b.multiply(widen(b, state[2]), b.i64(kMultipliers[1])));
    state = {exclusiveOr(b, exclusiveOr(b, high1, state[1]), key0), low1,
             exclusiveOr(b, exclusiveOr(b, high0, state[3]), key1), low0};
    key0 = b.add(key0, word(b, kKeySteps[0]));
    key1 = b.add(key1, word(b, kKeySteps[1]));
  }
  return {join(b, state[0], state[1]), join(b, state[2], state[3])};
}
