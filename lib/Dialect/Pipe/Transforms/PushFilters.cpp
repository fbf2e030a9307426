// Moves filters toward the source, and joins those that meet.
//
//   map(s => {image: decode_image(s.data), label: s.label}).filter(s => s.label > 0)
//   =>  filter(s => s.label > 0).map(...)
//   filter(p).filter(q)   =>   filter(x => p(x) and q(x))
//
// The filter computes again what it needs of the map, with the same key. So it crosses a map
// without effects, if that much is scalar work and no failure of the map has to show. It crosses
// nothing that decides order: a filter above a shuffle would change the permutation.
//
// The size of an image counts as scalar work, since its header has it.

#include "ImageUses.h"

#include "pipec/Dialect/Pipe/Transforms/Passes.h"
#include "pipec/Dialect/Pipe/Utils/Analysis.h"
#include "pipec/Dialect/Pipe/Utils/Remarks.h"
#include "pipec/Dialect/Pipe/Utils/Rewriting.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace pipec {
#define GEN_PASS_DEF_PUSHFILTERSPASS
#include "pipec/Dialect/Pipe/Transforms/Passes.h.inc"
} // namespace pipec

using namespace mlir;
using namespace pipec;

namespace {

/// What a filter may compute again to pass maps that are only scalar work. With no limit, a long
/// chain of maps and filters would take quadratic time, to compile and to run.
constexpr int64_t kMostRepeatedOps = 32;

enum class Need : uint8_t { Nothing, ImageSize, Everything };

/// The ops of a map that lead to some of its fields.
struct NeededWork {
  CostClass cost = CostClass::Scalar;
  int64_t ops = 0;
  /// Of each field of the map's input.
  SmallVector<Need> inputs;
};

SmallVector<Need> findNeeds(FilterOp filter) {
  return llvm::map_to_vector(getFieldArguments(*filter.getBody()), [](Value field) {
    if (field.use_empty())
      return Need::Nothing;
    return getPixelUses(field).empty() ? Need::ImageSize : Need::Everything;
  });
}

NeededWork findNeededWork(MapOp map, ArrayRef<Need> fields, bool readsHeaders = false) {
  auto sourceOf = [&](Value value, bool isOnlyForSize) -> Value {
    auto decode = value.getDefiningOp<DecodeImageOp>();
    return readsHeaders && isOnlyForSize && decode && decode.isWholeImage() ? decode.getData()
                                                                            : value;
  };
  SetVector<Value> needed;
  for (auto [result, need] : llvm::zip(map.getBody()->getTerminator()->getOperands(), fields))
    if (need != Need::Nothing)
      needed.insert(sourceOf(result, need == Need::ImageSize));
  NeededWork work;
  for (size_t next = 0; next < needed.size(); ++next) {
    Operation *op = needed[next].getDefiningOp();
    if (!op || op->getBlock() != map.getBody())
      continue;
    work.cost = std::max(work.cost, getCostClass(op));
    op->walk([&](Operation *part) { work.ops += !part->hasTrait<OpTrait::ConstantLike>(); });
    for (Value used : getUsedValues(op))
      needed.insert(sourceOf(used, asksForSize(op)));
  }
  for (Value field : getFieldArguments(*map.getBody()))
    work.inputs.push_back(needed.contains(field) ? Need::Everything : Need::Nothing);
  return work;
}

/// To pass only some of the scalar maps above it would gain nothing, so it looks at all of them.
bool wouldRepeatTooMuch(FilterOp filter) {
  NeededWork work{.inputs = findNeeds(filter)};
  int64_t ops = 0;
  for (auto map = filter.getInput().getDefiningOp<MapOp>();
       map && ops <= kMostRepeatedOps && getCostClass(*map.getBody()) == CostClass::Scalar;
       map = map.getInput().getDefiningOp<MapOp>()) {
    work = findNeededWork(map, work.inputs);
    ops += std::max<int64_t>(work.ops, 1);
  }
  return ops > kMostRepeatedOps;
}

void readSizesFromHeaders(Block &body) {
  for (auto decode : llvm::make_early_inc_range(body.getOps<DecodeImageOp>())) {
    if (!decode.isWholeImage() || isPinned(decode) || !getPixelUses(decode).empty())
      continue;
    OpBuilder builder(decode);
    replaceSizeUses(decode, [&] { return decode.buildImageSize(builder); });
    decode.erase();
  }
}

struct PushFiltersPass : pipec::impl::PushFiltersPassBase<PushFiltersPass> {
  using Base::Base;

  void runOnOperation() override {
    for (FilterOp filter : collect<FilterOp>(getOperation()))
      while (step(filter))
        ;
  }

  bool step(FilterOp filter) {
    Operation *producer = filter.getInput().getDefiningOp();
    auto refuse = [&](const Twine &why) {
      remarks().refused(filter.getLoc(), "stays below the " + describe(producer) + ": " + why);
      return false;
    };
    if (isa<ShuffleOp>(producer))
      return refuse("above it, the order would be another");
    if (!isa<MapOp, FilterOp>(producer))
      return false;
    for (Operation *stage : {producer, filter.getOperation()})
      if (Operation *effect = findEffect(stage->getRegion(0).front()))
        return refuse(describe(effect) + " has effects");

    if (auto map = dyn_cast<MapOp>(producer)) {
      if (hasPinnedFailures(map))
        return refuse("its failures are counted");
      SmallVector<Need> needs = findNeeds(filter);
      if (findNeededWork(map, needs, readsHeaders).cost != CostClass::Scalar)
        return refuse("it needs the map's costly work");
      if (wouldRepeatTooMuch(filter))
        return refuse("it would repeat more work than it saves");
      bool isCostly = readsHeaders && findNeededWork(map, needs).cost != CostClass::Scalar;
      remarks().rewrote(filter.getLoc(), "moved above the " + describe(map) +
                                             (isCostly ? ", and reads sizes from headers" : ""));
      moveAboveMap(filter);
      if (isCostly)
        readSizesFromHeaders(*filter.getBody());
    } else {
      remarks().rewrote(filter.getLoc(), "fused with the " + describe(producer));
      absorbFilter(filter);
    }
    return true;
  }

  static void moveAboveMap(FilterOp filter) {
    Operation *map = unshareProducer(filter.getInputMutable());
    OpBuilder builder(filter->getBlock(), std::next(filter->getIterator()));
    auto below = cast<MapOp>(builder.clone(*map));
    DatasetType result = filter.getType();
    absorbInputMap(filter);
    eraseDeadOps(*filter.getBody());

    filter.replaceAllUsesWith(below.getResult());
    filter.getResult().setType(DatasetType::get(filter.getInput().getType().getElement()));
    below.getInputMutable().assign(filter);
    below.getResult().setType(result);
  }

  /// The second condition is computed only where the first holds.
  static void absorbFilter(FilterOp second) {
    auto first = cast<FilterOp>(unshareProducer(second.getInputMutable()));
    Operation *yield = first.getBody()->getTerminator();
    Value passed = yield->getOperand(0);
    IRRewriter rewriter(yield);
    auto both = scf::IfOp::create(rewriter, second.getLoc(), passed.getType(), passed,
                                  /*withElseRegion=*/true);
    yield->setOperand(0, both.getResult(0));
    rewriter.setInsertionPointToEnd(both.elseBlock());
    scf::YieldOp::create(rewriter, second.getLoc(), passed);

    rewriter.mergeBlocks(second.getBody(), both.thenBlock(), first.getBody()->getArguments());
    Operation *inner = &both.thenBlock()->back();
    rewriter.setInsertionPoint(inner);
    rewriter.replaceOpWithNewOp<scf::YieldOp>(inner, inner->getOperands());

    second.getRegion().takeBody(first.getRegion());
    second.getInputMutable().assign(first.getInput());
    first.erase();
  }

  Remarks remarks() const { return Remarks(getArgument()); }
};

} // namespace
