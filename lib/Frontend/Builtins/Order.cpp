// The methods that pick, order and hold elements as they are.

#include "Builtins/Stages.h"
#include "pipec/Dialect/Pipe/Utils/Analysis.h"

#include "llvm/Support/CheckedArithmetic.h"
#include "llvm/Support/Format.h"

using namespace mlir;

namespace pipec::frontend {

/// Builds a stage that has its input's elements.
template <typename Op, typename... Arguments>
static Object pick(Emitter &e, const Call &call, Length length, Arguments &&...arguments) {
  Value input = getInput(call);
  return stage<Op>(e, call, DatasetType::get(getElement(input), length), input,
                   std::forward<Arguments>(arguments)...);
}

/// `rule(length, count)`, where the input's length and the count are known.
static Length derive(const Call &call, Term count, function_ref<Length(int64_t, int64_t)> rule) {
  Length length = getLength(getInput(call));
  std::optional<int64_t> constant = count.getConstant();
  return length && constant ? rule(*length, *constant) : std::nullopt;
}

static Object shuffle(Emitter &e, const Call &call) {
  Value size = call.has("buffer_size") ? getAtLeast(call, "buffer_size", 1) : Value();
  if (!size && !e.isUnreachable && findEndlessRepeat(getInput(call).getDefiningOp()))
    e.fail("'shuffle()' needs its whole input, but this one repeats without end; shuffle before "
           "'repeat', or give a 'buffer_size'");
  return pick<ShuffleOp>(e, call, getLength(getInput(call)), size,
                         static_cast<uint64_t>(e.draws.nextSite++));
}

// As in tf.data, a negative count has no end: it repeats, takes or skips all.

static Object repeat(Emitter &e, const Call &call) {
  Term count = call.has("n") ? call.getI64("n") : e.i64(-1);
  if (count.getConstant().value_or(0) < 0)
    return pick<RepeatOp>(e, call, getLength(getInput(call)) == 0 ? Length(0) : Length(), Value());
  Length length =
      derive(call, count, [](int64_t all, int64_t n) { return llvm::checkedMul(all, n); });
  return pick<RepeatOp>(e, call, count.getConstant() == 0 ? 0 : length, count);
}

static int64_t countTaken(int64_t all, int64_t n) { return n < 0 ? all : std::min(all, n); }

static Object take(Emitter &e, const Call &call) {
  Term count = call.getI64("n");
  return pick<TakeOp>(e, call, derive(call, count, countTaken), count);
}

static Object skip(Emitter &e, const Call &call) {
  Term count = call.getI64("n");
  Length length =
      derive(call, count, [](int64_t all, int64_t n) { return all - countTaken(all, n); });
  return pick<SkipOp>(e, call, length, count);
}

static Object shard(Emitter &e, const Call &call) {
  Term count = getAtLeast(call, "n", 1);
  Term index = getAtLeast(call, "index", 0);
  Length length;
  if (std::optional<int64_t> own = index.getConstant()) {
    if (std::optional<int64_t> shards = count.getConstant(); shards && *own >= *shards)
      call.reject("index", phrase("below 'n', which is ", *shards), std::to_string(*own));
    length = derive(call, count,
                    [&](int64_t all, int64_t n) { return all / n + (*own < all % n ? 1 : 0); });
  }
  return pick<ShardOp>(e, call, length, count, index);
}

static Object split(Emitter &e, const Call &call) {
  SmallVector<Value> bounds;
  double least = 0;
  for (StringRef parameter : {"from", "to"}) {
    Object bound = getNumbers(e, call, parameter, e.builder.getF64Type(), 0);
    for (double fraction : getConstantNumbers(bound)) {
      if (std::isnan(fraction) || fraction < least || fraction > 1)
        call.reject(parameter, phrase("from ", llvm::format("%g", least), " to 1"),
                    phrase(llvm::format("%g", fraction)));
      least = fraction;
    }
    bounds.push_back(bound.getValue());
  }
  return pick<SplitOp>(e, call, Length(), bounds[0], bounds[1]);
}

static Object distribute(Emitter &e, const Call &call) {
  StringRef remainder = call.getChoice("remainder", {"drop", "pad", "uneven"});
  return pick<DistributeOp>(e, call, Length(), *symbolizeRemainder(remainder));
}

static Object cache(Emitter &e, const Call &call) {
  if (!call.has("directory") && call.has("version"))
    e.fail("only a cache on disk has a 'version'; give it a 'directory'");
  SmallVector<Value> disk;
  if (call.has("directory")) {
    Type string = e.getType("string");
    if (getConstantText(call["directory"]) == "")
      call.reject("directory", "a path", "empty");
    disk.push_back(call.getAs("directory", string).getValue());
    disk.push_back(call.has("version") ? call.getAs("version", string).getValue()
                                       : Value(e.create<StringOp>("")));
  }
  return pick<CacheOp>(e, call, getLength(getInput(call)), ValueRange(disk), IntegerAttr());
}

static Object prefetch(Emitter &e, const Call &call) {
  Value depth = call.has("n") ? getAtLeast(call, "n", 1) : Value();
  return pick<PrefetchOp>(e, call, getLength(getInput(call)), depth);
}

static Object toDevice(Emitter &e, const Call &call) {
  return pick<ToDeviceOp>(e, call, getLength(getInput(call)));
}

ArrayRef<Builtin> getOrderMethods() {
  static constexpr Builtin kTable[] = {
      {"shuffle", "(input, buffer_size = ?)", shuffle},
      {"repeat", "(input, n = ?)", repeat},
      {"take", "(input, n)", take},
      {"skip", "(input, n)", skip},
      {"shard", "(input, n, index)", shard},
      {"split", "(input, from, to)", split},
      {"distribute", "(input, remainder = \"drop\")", distribute},
      {"cache", "(input, directory = ?, version = ?)", cache},
      {"prefetch", "(input, n = ?)", prefetch},
      {"to_device", "(input)", toDevice},
  };
  return kTable;
}

} // namespace pipec::frontend
