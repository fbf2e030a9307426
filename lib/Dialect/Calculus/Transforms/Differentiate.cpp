// Replaces each gradient with the ops that compute it.
//
//   grad(x) { y = sin(x); z = y * x }   =>   y = sin(x);  dy = 1 * x;  dx = 1 * y + dy * cos(x)
//
// A value is *active* if it depends on the point, other than through a condition, an index or an
// extent. A sweep goes backward over a block, and gives each active value its *adjoint*: the
// gradient of the sum of the output with respect to it. A branch or a generic is copied and swept
// inside, so there is no tape, and a branch that is not taken cannot spoil the result with a NaN.

#include "LinearBuilder.h"
#include "ScalarDerivatives.h"

#include "pipec/Dialect/Calculus/IR/CalculusOps.h"
#include "pipec/Dialect/Calculus/Transforms/Passes.h"
#include "pipec/Dialect/Pipe/Utils/Analysis.h"
#include "pipec/Dialect/Pipe/Utils/Rewriting.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace pipec::calculus {
#define GEN_PASS_DEF_DIFFERENTIATEPASS
#include "pipec/Dialect/Calculus/Transforms/Passes.h.inc"

namespace {

using Values = SmallVector<Value>;

bool holdsFloats(Value value) { return isa<FloatType>(getElementTypeOrSelf(value)); }

/// One backward pass over one block. Adjoints are built at the builder's insertion point.
class Sweep {
public:
  Sweep(LinearBuilder &b, GradOp grad, ValueRange sources)
      : b(b), grad(grad), active(sources.begin(), sources.end()) {}

  /// `seeds` are the adjoints of `outputs`. A null one stands for zeros.
  LogicalResult run(Block &block, ValueRange outputs, ArrayRef<Value> seeds) {
    markActive(block);
    auto forward = llvm::to_vector(llvm::make_pointer_range(block));
    for (auto [output, seed] : llvm::zip(outputs, seeds))
      accumulate(output, seed);
    Location outer = b.getLoc();
    for (Operation *op : llvm::reverse(forward)) {
      if (llvm::none_of(op->getResults(), [&](Value result) { return adjoints.contains(result); }))
        continue;
      b.setLoc(op->getLoc());
      if (failed(passBack(op, adjoints.lookup(op->getResult(0)))))
        return failure();
    }
    b.setLoc(outer);
    return success();
  }

  Value getAdjoint(Value source) {
    Value adjoint = adjoints.lookup(source);
    return adjoint ? adjoint : b.fillLike(source, 0);
  }

private:
  bool isActive(Value value) const { return active.contains(value); }
  bool anyActive(ValueRange values) const {
    return llvm::any_of(values, [&](Value value) { return isActive(value); });
  }

  void markActive(Block &block) {
    for (Operation &op : block) {
      SmallVector<Operation *> terminators;
      for (Region &region : op.getRegions()) {
        markActive(region.front());
        terminators.push_back(region.front().getTerminator());
      }
      for (OpResult result : op.getResults()) {
        auto yieldsActive = [&](Operation *end) {
          return isa<scf::IfOp>(op) ? isActive(end->getOperand(result.getResultNumber()))
                                    : anyActive(end->getOperands());
        };
        Type scalar = getElementTypeOrSelf(result);
        if (!scalar.isIndex() && !scalar.isInteger(1) &&
            (anyActive(op.getOperands().take_front(isa<RequireOp>(op) ? 1 : op.getNumOperands())) ||
             llvm::any_of(terminators, yieldsActive)))
          active.insert(result);
      }
    }
  }

  void accumulate(Value value, Value adjoint) {
    if (!adjoint || !isActive(value))
      return;
    Value earlier = adjoints.lookup(value);
    adjoints[value] = earlier ? b.add(earlier, adjoint) : adjoint;
  }
  void accumulateWith(Value value, function_ref<Value()> buildAdjoint) {
    if (isActive(value))
      accumulate(value, buildAdjoint());
  }

  /// The active values that the regions of `op` use from outside.
  Values getActiveCaptures(Operation *op) const {
    SetVector<Value> used;
    getUsedValuesDefinedAbove(op->getRegions(), used);
    return llvm::filter_to_vector(used, [&](Value value) { return isActive(value); });
  }

  LogicalResult refuse(Operation *op, const Twine &what) {
    InFlightDiagnostic error = emitError(op->getLoc()) << "'grad' cannot differentiate " << what;
    error.attachNote(grad.getLoc()) << "the gradient is taken here";
    return error;
  }

  LogicalResult passBack(Operation *op, Value adjoint) {
    return llvm::TypeSwitch<Operation *, LogicalResult>(op)
        .Case<RequireOp, SumOp, MatmulOp, tensor::CastOp, tensor::FromElementsOp, tensor::ExtractOp,
              tensor::InsertOp, tensor::ExtractSliceOp, tensor::InsertSliceOp>([&](auto linear) {
          transpose(linear, adjoint);
          return success();
        })
        .Case<linalg::GenericOp, scf::IfOp>([&](auto nest) {
          // It runs a second time on the way back.
          return isMemoryEffectFree(nest) ? sweepInside(nest)
                                          : refuse(op, "an 'if' that calls an impure extern");
        })
        .Case([&](OpaqueOp opaque) { return refuse(op, "'" + opaque.getFunction() + "'"); })
        .Case(
            [&](ExternCallOp call) { return refuse(op, "the extern '" + call.getCallee() + "'"); })
        .Case<scf::ForOp, scf::WhileOp>([&](auto) { return refuse(op, "a loop"); })
        .Case<arith::SIToFPOp, arith::UIToFPOp>(
            [&](auto) { return refuse(op, "an integer that depends on its argument"); })
        .Default([&](Operation *) { return passBackScalar(op, adjoint); });
  }

  LogicalResult passBackScalar(Operation *op, Value adjoint) {
    for (OpOperand &operand : op->getOpOperands()) {
      if (!isActive(operand.get()))
        continue;
      FailureOr<Value> share = buildScalarAdjoint(b, operand, adjoint);
      if (failed(share))
        return refuse(op, op->getName().getStringRef());
      accumulate(operand.get(), *share);
    }
    return success();
  }

  /// An adjoint has the shape of its value only if the value's checks hold, so it gets them too.
  void transpose(RequireOp op, Value adjoint) {
    accumulate(op.getValue(), RequireOp::create(b, op.getType(), adjoint, op.getCondition(),
                                                op.getMessage(), op.getDetails()));
  }

  void transpose(tensor::CastOp op, Value adjoint) {
    accumulate(op.getSource(), tensor::CastOp::create(b, op.getSource().getType(), adjoint));
  }

  void transpose(tensor::FromElementsOp op, Value adjoint) {
    for (auto [place, element] : llvm::enumerate(op.getElements())) {
      Values indices(op.getType().getRank());
      auto rest = static_cast<int64_t>(place);
      for (auto [index, extent] : llvm::reverse(llvm::zip(indices, op.getType().getShape()))) {
        index = arith::ConstantIndexOp::create(b, rest % extent);
        rest /= extent;
      }
      accumulate(element, tensor::ExtractOp::create(b, adjoint, indices));
    }
  }

  void transpose(tensor::ExtractOp op, Value adjoint) {
    Value total = getAdjoint(op.getTensor());
    Value sum = b.add(tensor::ExtractOp::create(b, total, op.getIndices()), adjoint);
    adjoints[op.getTensor()] = tensor::InsertOp::create(b, sum, total, op.getIndices());
  }

  void transpose(tensor::InsertOp op, Value adjoint) {
    accumulate(op.getScalar(), tensor::ExtractOp::create(b, adjoint, op.getIndices()));
    accumulateWith(op.getDest(), [&] {
      return tensor::InsertOp::create(b, b.fillLike(op.getScalar(), 0), adjoint, op.getIndices());
    });
  }

  Value readBox(OffsetSizeAndStrideOpInterface box, RankedTensorType type, Value whole) {
    return tensor::ExtractSliceOp::create(b, type, whole, box.getMixedOffsets(),
                                          box.getMixedSizes(), box.getMixedStrides());
  }
  Value writeBox(OffsetSizeAndStrideOpInterface box, Value part, Value whole) {
    return tensor::InsertSliceOp::create(b, part, whole, box.getMixedOffsets(), box.getMixedSizes(),
                                         box.getMixedStrides());
  }

  void transpose(tensor::ExtractSliceOp op, Value adjoint) {
    Value total = getAdjoint(op.getSource());
    Value sum = b.add(readBox(op, op.getType(), total), adjoint);
    adjoints[op.getSource()] = writeBox(op, sum, total);
  }

  void transpose(tensor::InsertSliceOp op, Value adjoint) {
    Value part = readBox(op, op.getSourceType(), adjoint);
    accumulate(op.getSource(), part);
    accumulateWith(op.getDest(), [&] { return writeBox(op, b.fillLike(part, 0), adjoint); });
  }

  void transpose(SumOp op, Value adjoint) {
    LinearBuilder::Extents extents = b.getExtents(op.getInput());
    if (op.getMean()) {
      Value count = arith::ConstantIndexOp::create(b, 1);
      for (int64_t axis : op.getAxes())
        count = b.createOrFold<arith::MulIOp>(
            count, getValueOrCreateConstantIndexOp(b, op.getLoc(), extents[axis]));
      adjoint = b.divide(adjoint, count);
    }
    AffineMap kept = b.getMultiDimIdentityMap(extents.size()).dropResults(op.getAxes());
    accumulate(op.getInput(), b.broadcast(adjoint, kept, extents));
  }

  void transpose(MatmulOp op, Value adjoint) {
    ArrayRef<int64_t> shape = op.getType().getShape();
    auto sumStack = [&](Value operand, Value product) {
      ArrayRef<int64_t> own = cast<RankedTensorType>(operand.getType()).getShape();
      SmallVector<AffineExpr> axes;
      for (size_t axis = shape.size() - own.size(); int64_t extent : own) {
        bool isStretched = axis + 2 < shape.size() && extent != shape[axis];
        axes.push_back(isStretched ? b.getAffineConstantExpr(0) : b.getAffineDimExpr(axis));
        ++axis;
      }
      return b.unbroadcast(product, AffineMap::get(shape.size(), 0, axes, b.getContext()));
    };
    accumulateWith(op.getLhs(), [&] {
      return sumStack(op.getLhs(), MatmulOp::create(b, adjoint, b.transpose(op.getRhs())));
    });
    accumulateWith(op.getRhs(), [&] {
      return sumStack(op.getRhs(), MatmulOp::create(b, b.transpose(op.getLhs()), adjoint));
    });
  }

  /// Copies a block to the insertion point, and gives what the copy yields.
  Values replay(Block &block, ValueRange arguments) {
    IRMapping copies;
    copies.map(block.getArguments(), arguments);
    for (Operation &op : block.without_terminator())
      b.clone(op, copies);
    return llvm::map_to_vector(block.getTerminator()->getOperands(),
                               [&](Value value) { return copies.lookupOrDefault(value); });
  }

  LogicalResult sweepInside(scf::IfOp op) {
    Values sources = getActiveCaptures(op);
    Values floats = llvm::filter_to_vector(sources, holdsFloats);
    Values seeds =
        llvm::map_to_vector(op.getResults(), [&](Value result) { return adjoints.lookup(result); });
    auto back = scf::IfOp::create(b, ValueRange(floats).getTypes(), op.getCondition(),
                                  /*addThenBlock=*/true, /*addElseBlock=*/true);
    for (auto [from, to] : llvm::zip(op->getRegions(), back->getRegions())) {
      OpBuilder::InsertionGuard guard(b);
      b.setInsertionPointToEnd(&to.front());
      Values outputs = replay(from.front(), {});
      Sweep inner(b, grad, sources);
      if (failed(inner.run(to.front(), outputs, seeds)))
        return failure();
      scf::YieldOp::create(
          b, llvm::map_to_vector(floats, [&](Value source) { return inner.getAdjoint(source); }));
      eraseDeadOps(to.front());
    }
    for (auto [source, adjoint] : llvm::zip(floats, back.getResults()))
      accumulate(source, adjoint);
    return success();
  }

  LogicalResult sweepInside(linalg::GenericOp op) {
    Values captures = getActiveCaptures(op);
    if (!isElementwise(op) ||
        llvm::any_of(ValueRange(captures).getTypes(), llvm::IsaPred<TensorType>))
      return refuse(op, "a gather, or a slice with a step");
    for (OpOperand *input : op.getDpsInputOperands())
      if (isActive(input->get()) && failed(sweepElements(op, input->get(), input)))
        return failure();
    for (Value capture : captures)
      if (failed(sweepElements(op, capture, nullptr)))
        return failure();
    return success();
  }

  /// Builds what each element of `op` adds to the adjoint of `source`, and sums that. `source` is
  /// an input, or else a scalar from outside.
  LogicalResult sweepElements(linalg::GenericOp op, Value source, OpOperand *input) {
    Value seed = adjoints.lookup(op.getResult(0));
    // The seed is read as the output is written. An integer is swept only to find its error.
    Values inputs(op.getInputs());
    inputs.push_back(seed);
    Type scalar = getElementTypeOrSelf(holdsFloats(source) ? source : seed);
    LogicalResult status = success();
    auto sweepElement = [&](ValueRange scalars) {
      Values outputs = replay(*op.getBody(), scalars);
      Value own = input ? scalars[input->getOperandNumber()] : source;
      Sweep inner(b, grad, own);
      status = inner.run(*b.getBlock(), outputs, scalars.back());
      return holdsFloats(own) ? inner.getAdjoint(own) : scalars.back();
    };
    Value shares = b.generate(b.getExtents(op.getResult(0)), scalar, inputs,
                              op.getIndexingMapsArray(), sweepElement);
    eraseDeadOps(shares.getDefiningOp()->getRegion(0).front());
    if (holdsFloats(source))
      accumulate(source, b.unbroadcast(
                             shares, input ? op.getMatchingIndexingMap(input)
                                           : AffineMap::get(op.getNumLoops(), 0, b.getContext())));
    return status;
  }

  LinearBuilder &b;
  GradOp grad;
  DenseSet<Value> active;
  DenseMap<Value, Value> adjoints;
};

LogicalResult differentiate(GradOp grad) {
  Block &body = *grad.getBody();
  Operation *yield = body.getTerminator();
  Value output = yield->getOperand(0);
  LinearBuilder b(grad.getLoc(), yield);
  Sweep sweep(b, grad, body.getArguments());
  if (failed(sweep.run(body, output, b.fillLike(output, 1))))
    return failure();
  yield->setOperands(llvm::map_to_vector(body.getArguments(),
                                         [&](Value point) { return sweep.getAdjoint(point); }));
  eraseDeadOps(body);

  // Each order of derivative can multiply the code.
  constexpr int64_t kMaxOperations = 100'000;
  int64_t operations = 0;
  body.walk([&](Operation *) { ++operations; });
  if (operations > kMaxOperations)
    return emitError(grad.getLoc())
           << "this gradient takes more than " << kMaxOperations << " operations";

  IRRewriter rewriter(grad.getContext());
  rewriter.inlineBlockBefore(&body, grad, grad.getPoints());
  rewriter.replaceOp(grad, yield->getOperands());
  yield->erase();
  return success();
}

struct DifferentiatePass : impl::DifferentiatePassBase<DifferentiatePass> {
  void runOnOperation() override {
    auto replace = [](GradOp grad) { return WalkResult(differentiate(grad)); };
    if (getOperation()->walk(replace).wasInterrupted())
      signalPassFailure();
  }
};

} // namespace
} // namespace pipec::calculus
