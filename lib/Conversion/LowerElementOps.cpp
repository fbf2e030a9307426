// Expands the `pipe` ops of a kernel, but for those that fill a tensor.
//
// From here on a check is an effect at its place, and no longer guards a value. So no later pass
// may move work upward, or infer a shape from a cast that follows the check.

#include "Draws.h"

#include "pipec/Abi.h"
#include "pipec/Conversion/Passes.h"
#include "pipec/Dialect/Pipe/IR/PipeOps.h"

#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"
#include "llvm/ADT/TypeSwitch.h"

namespace pipec {
#define GEN_PASS_DEF_LOWERELEMENTOPSPASS
#include "pipec/Conversion/Passes.h.inc"
} // namespace pipec

using namespace mlir;
using namespace pipec;
using kernel::KernelBuilder;
using kernel::Service;
using Predicate = arith::CmpIPredicate;

namespace {

using Values = SmallVector<Value>;

Value reinterpret(KernelBuilder &b, Value value, Type type) {
  SmallVector<Value, 1> results;
  b.createOrFold<UnrealizedConversionCastOp>(results, TypeRange(type), value);
  return results.front();
}

Value bitsOf(KernelBuilder &b, Value key) { return reinterpret(b, key, b.getI64Type()); }

Value viewBytes(KernelBuilder &b, Value address, Value size) {
  return b.view(address, MemRefType::get(ShapedType::kDynamic, b.getI8Type()), b.toIndex(size));
}

/// Calls a service whose last argument is where it writes `count` extents.
Values askForExtents(KernelBuilder &b, Service service, Values arguments, int64_t count) {
  Value answer = b.stack(MemRefType::get(count, b.getI64Type()));
  arguments.push_back(answer);
  b.serve(service, arguments);
  return llvm::map_to_vector(llvm::seq(count), [&](int64_t n) {
    return b.toIndex(memref::LoadOp::create(b, answer, b.index(n)));
  });
}

Values lower(KernelBuilder &b, RequireOp op) {
  b.require(op.getCondition(), op.getMessage(), op.getDetails());
  return {op.getValue()};
}

Values lower(KernelBuilder &b, SiteOp op) {
  return {reinterpret(b, buildSiteKey(b, bitsOf(b, op.getKey()), op.getOffset()), op.getType())};
}

Values lower(KernelBuilder &b, IterationOp op) {
  Value key = buildIterationKey(b, bitsOf(b, op.getKey()), op.getCount());
  return {reinterpret(b, key, op.getType())};
}

Values lower(KernelBuilder &b, DrawOp op) {
  return buildDraw(b, bitsOf(b, op.getKey()), op.getCounter());
}

Values lower(KernelBuilder &b, EpochOp) { return {kernel::EpochOp::create(b, b.call())}; }

Values lower(KernelBuilder &b, CropBoxOp op) {
  Values arguments(op->getOperands());
  arguments.front() = bitsOf(b, op.getKey());
  return askForExtents(b, Service::CropBox, arguments, op.getNumResults());
}

Values readImageSize(KernelBuilder &b, Value data, bool exif) {
  return askForExtents(b, Service::ImageSize, {data, b.i64(exif ? PIPEC_DECODE_EXIF : 0)}, 2);
}

Values lower(KernelBuilder &b, ImageSizeOp op) {
  return readImageSize(b, op.getData(), op.getExif());
}

Values lower(KernelBuilder &b, DecodeImageOp op) {
  if (!op.isWholeImage())
    return {op.buildWindow(b, op.getWindow())};
  Values size = readImageSize(b, op.getData(), op.getExif());
  return {op.buildWindow(b, {b.index(0), b.index(0), size[0], size[1]})};
}

Values lower(KernelBuilder &b, DecodeRawOp op) {
  auto type = cast<RankedTensorType>(op.getType());
  int64_t unit = getByteWidth(type.getElementType());
  for (int64_t extent : type.getShape())
    unit *= ShapedType::isDynamic(extent) ? 1 : extent;

  auto bytes = kernel::UnpackStringOp::create(b, op.getData());
  Value size = bytes.getSize();
  Values extents;
  if (type.hasStaticShape() || unit == 0) {
    b.require(b.compare(Predicate::eq, size, b.i64(unit)),
              "decode_raw needs {} bytes, but was given {}", {b.i64(unit), size});
    extents.append(type.getNumDynamicDims(), b.index(0));
  } else {
    Value rest = b.createOrFold<arith::RemUIOp>(size, b.i64(unit));
    b.require(b.compare(Predicate::eq, rest, b.i64(0)),
              "decode_raw needs a multiple of {} bytes, but was given {}", {b.i64(unit), size});
    extents.push_back(b.toIndex(b.createOrFold<arith::DivUIOp>(size, b.i64(unit))));
  }
  return {bufferization::ToTensorOp::create(b, type, b.view(bytes.getAddress(), type, extents),
                                            /*restrict=*/true, /*writable=*/false)};
}

/// Folding makes one constant of a list of strings, which LLVM has no form for.
void expandStrings(arith::ConstantOp constant) {
  auto strings = dyn_cast<DenseStringElementsAttr>(constant.getValue());
  if (!strings)
    return;
  KernelBuilder b(constant);
  Values items;
  for (StringRef text : strings.getValues<StringRef>())
    items.push_back(StringOp::create(b, text));
  constant.replaceAllUsesWith(
      tensor::FromElementsOp::create(b, constant.getType(), items).getResult());
  constant.erase();
}

Values lower(KernelBuilder &b, LengthOp op) {
  return {kernel::UnpackStringOp::create(b, op.getString()).getSize()};
}

Values lower(KernelBuilder &b, ConcatOp op) {
  auto lhs = kernel::UnpackStringOp::create(b, op.getLhs());
  auto rhs = kernel::UnpackStringOp::create(b, op.getRhs());
  Value size = b.add(lhs.getSize(), rhs.getSize());
  Value address = b.serve(Service::Allocate, size);
  auto copy = [&](kernel::UnpackStringOp part, Value to) {
    linalg::CopyOp::create(b, viewBytes(b, part.getAddress(), part.getSize()),
                           viewBytes(b, to, part.getSize()));
  };
  copy(lhs, address);
  copy(rhs, b.add(address, lhs.getSize()));
  return {kernel::PackStringOp::create(b, address, size)};
}

/// The difference of the first bytes that differ, or else of the lengths.
Values lower(KernelBuilder &b, CompareOp op) {
  auto lhs = kernel::UnpackStringOp::create(b, op.getLhs());
  auto rhs = kernel::UnpackStringOp::create(b, op.getRhs());
  Value common = arith::MinSIOp::create(b, lhs.getSize(), rhs.getSize());
  Value zero = b.i64(0);

  auto undecided = [&](OpBuilder &at, Location loc, ValueRange state) {
    KernelBuilder in(loc, at);
    Value more = arith::AndIOp::create(in, in.compare(Predicate::slt, state[0], common),
                                       in.compare(Predicate::eq, state[1], zero));
    scf::ConditionOp::create(in, more, state);
  };
  auto compareByte = [&](OpBuilder &at, Location loc, ValueRange state) {
    KernelBuilder in(loc, at);
    auto byte = [&](kernel::UnpackStringOp string) -> Value {
      Value bytes = viewBytes(in, string.getAddress(), common);
      return arith::ExtUIOp::create(in, in.getI64Type(),
                                    memref::LoadOp::create(in, bytes, in.toIndex(state[0])));
    };
    Value left = byte(lhs), right = byte(rhs);
    scf::YieldOp::create(in, {in.add(state[0], in.i64(1)), arith::SubIOp::create(in, left, right)});
  };
  Values start{zero, zero};
  Value difference =
      scf::WhileOp::create(b, ValueRange(start).getTypes(), start, undecided, compareByte)
          .getResult(1);
  return {arith::SelectOp::create(b, b.compare(Predicate::eq, difference, zero),
                                  arith::SubIOp::create(b, lhs.getSize(), rhs.getSize()),
                                  difference)};
}

struct LowerElementOpsPass : pipec::impl::LowerElementOpsPassBase<LowerElementOpsPass> {
  void runOnOperation() override {
    getOperation().walk([](Operation *op) {
      llvm::TypeSwitch<Operation *>(op)
          .Case<RequireOp, SiteOp, IterationOp, DrawOp, EpochOp, CropBoxOp, ImageSizeOp,
                DecodeImageOp, DecodeRawOp, LengthOp, ConcatOp, CompareOp>([](auto known) {
            KernelBuilder b(known);
            known->replaceAllUsesWith(lower(b, known));
            known->erase();
          });
    });
    getOperation().walk(expandStrings);
    getOperation().walk([](UnrealizedConversionCastOp key) {
      if (key->use_empty())
        key.erase();
    });

    // LLVM has no flooring division, and converts to bf16 one number at a time.
    RewritePatternSet patterns(&getContext());
    arith::populateCeilFloorDivExpandOpsPatterns(patterns);
    arith::populateExpandBFloat16Patterns(patterns);
    walkAndApplyPatterns(getOperation(), std::move(patterns));
  }
};

} // namespace
