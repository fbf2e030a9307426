// Builds a small padded tensor in memory, where a window of it is read at a place that varies.
//
//   p[y, x] = inside(y, x) ? a[y - 4, x - 4] : 0   =>   p = 0;  p[4:32, 4:32] = a
//
// Fused into its reader, such a pad costs a test for each row and a mask for each vector, and the
// CPU cannot foresee which rows are padding. A flat fill and a copy, both within its first cache,
// cost less. Legal where the tests are exactly the bounds of the tensor that is read.

#include "pipec/Dialect/Kernel/IR/KernelOps.h"
#include "pipec/Dialect/Kernel/Transforms/Passes.h"
#include "pipec/Dialect/Pipe/Utils/Remarks.h"
#include "pipec/Dialect/Pipe/Utils/Rewriting.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace pipec::kernel {
#define GEN_PASS_DEF_BUILDPADSPASS
#include "pipec/Dialect/Kernel/Transforms/Passes.h.inc"
} // namespace pipec::kernel

using namespace mlir;
using namespace pipec;
using linalg::GenericOp;

namespace {

/// A quarter of a first-level cache, which the input and the output pass through too.
constexpr int64_t kMostBytes = 8 << 10;
/// A fill of whole vectors needs no last, overlapping one.
constexpr int64_t kFillStep = 32;

/// A generic whose elements are those of `source` within the bounds, and else `filler`.
class Pad {
public:
  static std::optional<Pad> match(GenericOp generic) {
    Pad pad(generic);
    Value element = generic.getBody()->getTerminator()->getOperand(0);
    while (auto branch = element.getDefiningOp<scf::IfOp>()) {
      Value other = branch.elseYield().getOperand(0);
      if (branch.getNumResults() != 1 || !pad.isFromOutside(other) ||
          (pad.filler && pad.filler != other) || !pad.restrict(branch.getCondition()))
        return std::nullopt;
      pad.filler = other;
      element = branch.thenYield().getOperand(0);
    }
    auto read = element.getDefiningOp<tensor::ExtractOp>();
    if (!pad.filler || !read || !pad.readsAllOf(read))
      return std::nullopt;
    pad.source = read.getTensor();
    return pad;
  }

  void build() {
    ImplicitLocOpBuilder b(generic.getLoc(), generic);
    int64_t count = type.getNumElements();
    Value room = tensor::EmptyOp::create(b, llvm::divideCeilSigned(count, kFillStep) * kFillStep,
                                         type.getElementType());
    Value flat = buildFromIndices(b, b.getLoc(), room, [&](OpBuilder &, ValueRange) {
                   return filler;
                 }).getResult(0);
    flat = tensor::ExtractSliceOp::create(b, flat, OpFoldResult(b.getIndexAttr(0)),
                                          {b.getIndexAttr(count)}, {b.getIndexAttr(1)});
    SmallVector<ReassociationIndices> allAxes{llvm::to_vector<2>(llvm::seq(type.getRank()))};
    Value filled = b.createOrFold<tensor::ExpandShapeOp>(type, flat, allAxes);
    SmallVector<OpFoldResult> strides(type.getRank(), b.getIndexAttr(1));
    generic->replaceAllUsesWith(tensor::InsertSliceOp::create(
        b, source, filled, getAsIndexOpFoldResult(b.getContext(), starts),
        tensor::getMixedSizes(b, b.getLoc(), source), strides));
    generic.erase();
  }

private:
  explicit Pad(GenericOp generic)
      : generic(generic), type(cast<RankedTensorType>(generic.getResult(0).getType())),
        starts(type.getRank(), 0), ends(type.getShape()) {}

  bool isFromOutside(Value value) {
    return !generic.getRegion().isAncestor(value.getParentRegion());
  }

  /// Narrows the bounds to where `condition` holds. False if it is no bound on the indices.
  bool restrict(Value condition) {
    if (auto both = condition.getDefiningOp<arith::AndIOp>())
      return restrict(both.getLhs()) &&restrict(both.getRhs());
    auto test = condition.getDefiningOp<arith::CmpIOp>();
    auto index = test ? test.getLhs().getDefiningOp<linalg::IndexOp>() : nullptr;
    std::optional<int64_t> bound = test ? getConstantIntValue(test.getRhs()) : std::nullopt;
    if (!index || index->getParentOfType<GenericOp>() != generic || !bound)
      return false;
    if (test.getPredicate() == arith::CmpIPredicate::sge)
      starts[index.getDim()] = std::max(starts[index.getDim()], *bound);
    else if (test.getPredicate() == arith::CmpIPredicate::slt)
      ends[index.getDim()] = std::min(ends[index.getDim()], *bound);
    else
      return false;
    return true;
  }

  /// Whether `place` counts from 0 within the bounds of the axis.
  bool countsAlong(Value place, size_t axis) {
    if (isZeroInteger(place))
      return ends[axis] - starts[axis] == 1;
    int64_t shift = 0;
    if (auto difference = place.getDefiningOp<arith::SubIOp>()) {
      shift = getConstantIntValue(difference.getRhs()).value_or(-1);
      place = difference.getLhs();
    }
    auto index = place.getDefiningOp<linalg::IndexOp>();
    return index && index->getParentOfType<GenericOp>() == generic && index.getDim() == axis &&
           shift == starts[axis];
  }

  bool readsAllOf(tensor::ExtractOp read) {
    RankedTensorType inner = read.getTensor().getType();
    return isFromOutside(read.getTensor()) && inner.getRank() == type.getRank() &&
           inner.hasStaticShape() && llvm::all_of(llvm::seq(starts.size()), [&](size_t axis) {
             return ends[axis] - starts[axis] == inner.getDimSize(axis) &&
                    countsAlong(read.getIndices()[axis], axis);
           });
  }

  GenericOp generic;
  RankedTensorType type;
  SmallVector<int64_t> starts, ends;
  Value source, filler;
};

bool isSmall(RankedTensorType type) {
  return type.hasStaticShape() && type.getRank() > 0 && type.getElementType().isIntOrFloat() &&
         type.getNumElements() <=
             kMostBytes / llvm::divideCeilSigned(type.getElementTypeBitWidth(), 8);
}

/// Whether `user` takes a window at a varying place, of enough elements to repay the whole.
bool takesMovingWindow(Operation *user) {
  constexpr int64_t kMostUnused = 3;
  auto window = dyn_cast<tensor::ExtractSliceOp>(user);
  return window && !window.getOffsets().empty() && window.getType().hasStaticShape() &&
         window.getType().getNumElements() * kMostUnused >= window.getSourceType().getNumElements();
}

struct BuildPadsPass : kernel::impl::BuildPadsPassBase<BuildPadsPass> {
  void runOnOperation() override {
    // On a GPU, each tensor in memory is one more launch.
    if (getOperation()->hasAttr(kernel::kLauncherAttribute))
      return;
    getOperation().walk([&](GenericOp generic) {
      if (!isElementwise(generic) || !isMemoryEffectFree(generic) ||
          generic->getParentOfType<GenericOp>() ||
          !isSmall(cast<RankedTensorType>(generic.getResult(0).getType())) ||
          !llvm::any_of(generic->getUsers(), takesMovingWindow))
        return;
      if (std::optional<Pad> pad = Pad::match(generic)) {
        Remarks(getArgument())
            .rewrote(generic.getLoc(), "built the padded tensor, so that its crop needs no masks");
        pad->build();
      }
    });
  }
};

} // namespace
