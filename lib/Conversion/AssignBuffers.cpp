// Gives each tensor of a kernel its memory.
//
// An op that fills a tensor gets a buffer of its own or, where it computes an output, that row's
// slot. One-Shot Bufferize then places what is left: slices, assignments, branches and loops.

#include "AliasChains.h"
#include "ExternCall.h"
#include "ResizeCheck.h"

#include "pipec/Abi.h"
#include "pipec/Conversion/Passes.h"
#include "pipec/Dialect/Kernel/IR/KernelBuilder.h"
#include "pipec/Dialect/Pipe/IR/PipeOps.h"
#include "pipec/Dialect/Pipe/Utils/Rewriting.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Bufferization/Transforms/OneShotAnalysis.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

namespace pipec {
#define GEN_PASS_DEF_ASSIGNBUFFERSPASS
#include "pipec/Conversion/Passes.h.inc"
} // namespace pipec

using namespace mlir;
using namespace pipec;
using kernel::KernelBuilder;
using kernel::OutputOp;
using kernel::Service;

namespace {

SmallVector<Value> getExtents(KernelBuilder &b, Value tensor) {
  return llvm::map_to_vector(
      llvm::seq(cast<ShapedType>(tensor.getType()).getRank()),
      [&](int64_t axis) { return b.createOrFold<tensor::DimOp>(tensor, axis); });
}

SmallVector<Value> pickDynamic(ShapedType type, ValueRange extents) {
  SmallVector<Value> sizes;
  for (auto [known, extent] : llvm::zip(type.getShape(), extents))
    if (ShapedType::isDynamic(known))
      sizes.push_back(extent);
  return sizes;
}

Value asTensor(KernelBuilder &b, Type type, Value buffer) {
  return bufferization::ToTensorOp::create(b, type, buffer, /*restrict=*/true, /*writable=*/true);
}

Value buildSlot(KernelBuilder &b, OutputOp output, ShapedType type, ValueRange extents) {
  Value address;
  if (RankedTensorType field = output.getValue().getType(); field.hasStaticShape()) {
    int64_t rowBytes = field.getNumElements() * kernel::getStorageBytes(field.getElementType());
    address =
        b.add(kernel::ColumnOp::create(b, b.call(), kernel::Table::Outputs, output.getColumn()),
              b.multiply(b.toI64(output.getRow()), b.i64(rowBytes)));
  } else {
    Value shape = b.stack(MemRefType::get(extents.size(), b.getI64Type()));
    for (auto [axis, extent] : llvm::enumerate(extents))
      memref::StoreOp::create(b, b.toI64(extent), shape, b.index(axis));
    address = b.serve(Service::AllocateOutput, {b.i64(output.getColumn()), output.getRow(), shape});
  }
  return b.viewField(address, type, pickDynamic(type, extents));
}

/// The op that can write the tensor of `output` straight into its slot, or null.
Operation *findWriter(OutputOp output) {
  auto hasOneReader = [](Value tensor) {
    return llvm::count_if(tensor.getUsers(), std::not_fn(llvm::IsaPred<tensor::DimOp>)) == 1;
  };
  Value tensor = output.getValue();
  // A cast to static extents is checked only after the tensor has been written.
  auto cast = tensor.getDefiningOp<tensor::CastOp>();
  if (cast && hasOneReader(tensor) && tensor::canFoldIntoConsumerOp(cast))
    tensor = cast.getSource();
  Operation *writer = tensor.getDefiningOp();
  auto generic = dyn_cast_or_null<linalg::GenericOp>(writer);
  bool fills = generic ? isElementwise(generic) : isa_and_present<DecodeImageOp, ResizeOp>(writer);
  return fills && hasOneReader(tensor) ? writer : nullptr;
}

/// Whether the pixels of a row are certain to follow each other in memory.
bool hasDenseRows(Value image) {
  if (auto cast = image.getDefiningOp<tensor::CastOp>())
    return hasDenseRows(cast.getSource());
  if (auto slice = image.getDefiningOp<tensor::ExtractSliceOp>()) {
    ArrayRef<int64_t> from = slice.getSourceType().getShape(), to = slice.getType().getShape();
    return from.size() == to.size() && from.back() == to.back() &&
           ShapedType::isStatic(to.back()) && slice.hasUnitStride() &&
           hasDenseRows(slice.getSource());
  }
  return isa_and_present<linalg::GenericOp, bufferization::ToTensorOp>(image.getDefiningOp());
}

class BufferAssigner {
public:
  void run(func::FuncOp function) {
    // From here on, whatever can fail has effects of its own.
    function.walk([](KeepOp keep) { keep.erase(); });
    for (OutputOp output : function.getOps<OutputOp>())
      if (Operation *writer = findWriter(output))
        outputOf[writer] = output;
    function.walk([&](Operation *op) {
      llvm::TypeSwitch<Operation *>(op)
          .Case<linalg::GenericOp, DecodeImageOp, ResizeOp, ExternCallOp, OutputOp>(
              [&](auto known) {
                KernelBuilder b(known);
                assign(b, known);
              })
          .Case<ParseOp, TextOp, FetchOp>(callBuiltin);
    });
  }

private:
  Value getBuffer(KernelBuilder &b, Operation *writer, ValueRange extents) {
    auto type = cast<RankedTensorType>(writer->getResult(0).getType());
    // The entry goes, because the writer may be erased and its address used again.
    if (OutputOp output = outputOf.lookup(writer); outputOf.erase(writer))
      return slotOf[output] = buildSlot(b, output, type, extents);
    return memref::AllocOp::create(b, MemRefType::get(type.getShape(), type.getElementType()),
                                   pickDynamic(type, extents));
  }

  void assign(KernelBuilder &b, linalg::GenericOp generic) {
    if (!isElementwise(generic))
      return;
    OpOperand &init = generic.getOutputsMutable()[0];
    init.set(asTensor(b, init.get().getType(), getBuffer(b, generic, getExtents(b, init.get()))));
  }

  void assign(KernelBuilder &b, DecodeImageOp decode) {
    RankedTensorType type = decode.getType();
    int64_t flags = (decode.getExif() ? PIPEC_DECODE_EXIF : 0) |
                    (decode.getRaw() ? PIPEC_DECODE_RAW : 0) |
                    (type.getElementType().isInteger(16) ? PIPEC_DECODE_U16 : 0);
    ValueRange window = decode.getWindow();
    Value channels = b.index(type.getDimSize(2));
    Value pixels = getBuffer(b, decode, {window[2], window[3], channels});
    b.serve(Service::DecodeImage, {decode.getData(), b.i64(flags), channels, window[0], window[1],
                                   window[2], window[3], pixels});
    decode.replaceAllUsesWith(asTensor(b, type, pixels));
    decode.erase();
  }

  void assign(KernelBuilder &b, ResizeOp resize) {
    Value image = resize.getImage();
    SmallVector<Value> from = getExtents(b, image);
    SmallVector<Value> to{resize.getHeight(), resize.getWidth(), from[2]};
    requirePixels(b, resize);

    Value source = getDenseRows(b, image, from);
    Value rowStride = memref::ExtractStridedMetadataOp::create(b, source).getStrides().front();
    Type scalar = resize.getType().getElementType();
    int64_t type = scalar.isF32()   ? PIPEC_RESIZE_F32
                   : scalar.isF64() ? PIPEC_RESIZE_F64
                                    : PIPEC_RESIZE_U8;
    int64_t filter =
        resize.getFilter() == Filter::Bicubic ? PIPEC_RESIZE_BICUBIC : PIPEC_RESIZE_BILINEAR;
    Value target = getBuffer(b, resize, to);
    b.serve(Service::Resize, {b.i64(type), b.i64(filter), from[2], source, from[0], from[1],
                              rowStride, target, to[0], to[1]});
    resize.replaceAllUsesWith(asTensor(b, resize.getType(), target));
    resize.erase();
  }

  void assign(KernelBuilder &b, ExternCallOp call) {
    auto pack = [&](Value tensor) { return copyToNewBuffer(b, tensor, getExtents(b, tensor)); };
    call->replaceAllUsesWith(buildExternCall(b, call, pack));
    call.erase();
  }

  /// The runtime only reads an argument, so one that is dense already is not copied.
  static void callBuiltin(Operation *call) {
    KernelBuilder b(call);
    auto pack = [&](Value tensor) -> Value {
      auto type = cast<RankedTensorType>(tensor.getType());
      if (!isa_and_present<linalg::GenericOp, bufferization::ToTensorOp, tensor::FromElementsOp>(
              tensor.getDefiningOp()))
        return copyToNewBuffer(b, tensor, getExtents(b, tensor));
      return bufferization::ToBufferOp::create(
          b, MemRefType::get(type.getShape(), type.getElementType()), tensor, /*read_only=*/true);
    };
    call->replaceAllUsesWith(buildExternCall(b, call, pack));
    call->erase();
  }

  static Value getDenseRows(KernelBuilder &b, Value image, ValueRange extents) {
    auto type = cast<RankedTensorType>(image.getType());
    if (hasDenseRows(image))
      return bufferization::ToBufferOp::create(
          b, bufferization::getMemRefTypeWithFullyDynamicLayout(type), image, /*read_only=*/true);
    return copyToNewBuffer(b, image, extents);
  }

  static Value copyToNewBuffer(KernelBuilder &b, Value tensor, ValueRange extents) {
    auto type = cast<RankedTensorType>(tensor.getType());
    Value copy = memref::AllocOp::create(b, MemRefType::get(type.getShape(), type.getElementType()),
                                         pickDynamic(type, extents));
    copyInto(b, tensor, copy);
    return copy;
  }

  /// The copy of a tensor that was written in place keeps its writer alive, and is then elided.
  void assign(KernelBuilder &b, OutputOp output) {
    Value tensor = output.getValue();
    Value slot = slotOf.lookup(output);
    if (!slot)
      slot = buildSlot(b, output, output.getValue().getType(), getExtents(b, tensor));
    else if (auto cast = tensor.getDefiningOp<tensor::CastOp>())
      tensor = cast.getSource();
    copyInto(b, tensor, slot);
    output.erase();
  }

  static void copyInto(KernelBuilder &b, Value tensor, Value buffer) {
    bufferization::MaterializeInDestinationOp::create(b, tensor, buffer).setWritable(true);
  }

  DenseMap<Operation *, OutputOp> outputOf;
  DenseMap<Operation *, Value> slotOf;
};

struct AssignBuffersPass : pipec::impl::AssignBuffersPassBase<AssignBuffersPass> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      cutAliasChains(function);
      BufferAssigner().run(function);
    }

    bufferization::OneShotBufferizationOptions options;
    options.allowReturnAllocsFromLoops = true;
    options.memCpyFn = [](OpBuilder &builder, Location loc, Value from, Value to) {
      if (from != to)
        linalg::CopyOp::create(builder, loc, from, to);
      return success();
    };
    bufferization::BufferizationState state;
    if (failed(bufferization::runOneShotBufferize(getOperation(), options, state)))
      signalPassFailure();
  }
};

} // namespace
