// Lowers kernels to the LLVM dialect. Offsets come from pipec/Abi.h itself.

#include "pipec/Abi.h"
#include "pipec/Conversion/Passes.h"
#include "pipec/Dialect/Kernel/IR/KernelOps.h"
#include "pipec/Dialect/Pipe/IR/PipeOps.h"
#include "pipec/Dialect/Pipe/Utils/Remarks.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/LLVMCommon/Pattern.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/UB/IR/UBOps.h"

namespace pipec {
#define GEN_PASS_DEF_CONVERTKERNELTOLLVMPASS
#include "pipec/Conversion/Passes.h.inc"
} // namespace pipec

using namespace mlir;
using namespace pipec::kernel;

namespace {

size_t offsetOf(Table table) {
  switch (table) {
  case Table::Inputs:
    return offsetof(PipecCall, inputs);
  case Table::Outputs:
    return offsetof(PipecCall, outputs);
  case Table::Values:
    return offsetof(PipecCall, values);
  }
  llvm_unreachable("no such table");
}

size_t offsetOf(Service service) {
  switch (service) {
  case Service::Allocate:
    return offsetof(PipecServices, allocate);
  case Service::AllocateOutput:
    return offsetof(PipecServices, allocateOutput);
  case Service::EndRow:
    return offsetof(PipecServices, endRow);
  case Service::ImageSize:
    return offsetof(PipecServices, imageSize);
  case Service::DecodeImage:
    return offsetof(PipecServices, decodeImage);
  case Service::Resize:
    return offsetof(PipecServices, resize);
  case Service::CropBox:
    return offsetof(PipecServices, cropBox);
  case Service::CallExtern:
    return offsetof(PipecServices, callExtern);
  case Service::CallBuiltin:
    return offsetof(PipecServices, callBuiltin);
  case Service::DeviceAllocate:
    return offsetof(PipecServices, deviceAllocate);
  case Service::DeviceWrite:
    return offsetof(PipecServices, deviceWrite);
  case Service::DeviceRead:
    return offsetof(PipecServices, deviceRead);
  case Service::Launch:
    return offsetof(PipecServices, launch);
  }
  llvm_unreachable("no such service");
}

/// Lists the calls that led to `loc`, the innermost first.
void listCalls(Location loc, SmallVectorImpl<NameLoc> &calls) {
  if (auto site = dyn_cast<CallSiteLoc>(loc)) {
    listCalls(site.getCallee(), calls);
    listCalls(site.getCaller(), calls);
  } else if (auto call = dyn_cast<NameLoc>(loc)) {
    calls.push_back(call);
    listCalls(call.getChildLoc(), calls);
  } else if (auto fused = dyn_cast<FusedLoc>(loc); fused && !fused.getLocations().empty()) {
    listCalls(fused.getLocations().front(), calls);
  }
}

/// The place of a check, and a line for each call that led to it.
std::string spellTrace(Location loc) {
  SmallVector<NameLoc> calls;
  listCalls(loc, calls);
  // A check of the standard library stands at its call.
  llvm::erase_if(calls, [&](NameLoc call) {
    return pipec::getSourcePlace(call) == pipec::getSourcePlace(loc);
  });
  // Of a long chain, the outermost calls are the ones in the author's own code.
  constexpr size_t kMostCalls = 8;
  std::string trace = pipec::spellPlace(loc);
  for (NameLoc call : ArrayRef(calls).take_back(kMostCalls))
    trace +=
        "\n" + pipec::spellPlace(call) + ": note: in this call of '" + call.getName().str() + "'";
  return trace;
}

// A string is the struct {i64, i64}.
static_assert(offsetof(PipecString, data) == 0 && offsetof(PipecString, size) == sizeof(int64_t));

/// Builds the LLVM form of one op.
class Lowering {
public:
  Lowering(Operation *op, ConversionPatternRewriter &rewriter, const LLVMTypeConverter &types)
      : b(rewriter), loc(op->getLoc()), types(types), module(op->getParentOfType<ModuleOp>()),
        pointer(LLVM::LLVMPointerType::get(op->getContext())), i64(rewriter.getI64Type()),
        isOnDevice(op->getParentOfType<gpu::GPUModuleOp>()) {}

  SmallVector<Value> operator()(ColumnOp op, ColumnOp::Adaptor operands) {
    Value table = load(pointer, operands.getCall(), offsetOf(op.getTable()));
    return {load(i64, table, op.getIndex() * sizeof(void *))};
  }

  SmallVector<Value> operator()(KeysOp, KeysOp::Adaptor operands) {
    return {load(i64, operands.getCall(), offsetof(PipecCall, keys))};
  }

  SmallVector<Value> operator()(PaddingOp, PaddingOp::Adaptor operands) {
    return {load(i64, operands.getCall(), offsetof(PipecCall, padding))};
  }

  SmallVector<Value> operator()(EpochOp, EpochOp::Adaptor operands) {
    return {load(i64, operands.getCall(), offsetof(PipecCall, epoch))};
  }

  SmallVector<Value> operator()(ViewOp op, ViewOp::Adaptor operands) {
    MemRefType type = op.getType();
    auto view = MemRefDescriptor::poison(b, loc, types.convertType(type));
    Value data = toPointer(operands.getAddress());
    view.setAllocatedPtr(b, loc, data);
    view.setAlignedPtr(b, loc, data);
    view.setConstantOffset(b, loc, 0);
    SmallVector<Value> sizes(operands.getDynamicSizes());
    Value stride = constant(1);
    for (int64_t axis : llvm::reverse(llvm::seq(type.getRank()))) {
      Value size = type.isDynamicDim(axis) ? sizes.pop_back_val() : constant(type.getDimSize(axis));
      view.setSize(b, loc, axis, size);
      view.setStride(b, loc, axis, stride);
      stride = LLVM::MulOp::create(b, loc, stride, size);
    }
    return {view};
  }

  SmallVector<Value> operator()(PackStringOp op, PackStringOp::Adaptor operands) {
    return {pack(op.getType(), operands.getAddress(), operands.getSize())};
  }

  SmallVector<Value> operator()(UnpackStringOp, UnpackStringOp::Adaptor operands) {
    return unpack(operands.getString());
  }

  SmallVector<Value> operator()(pipec::StringOp op, pipec::StringOp::Adaptor) {
    Value address = LLVM::PtrToIntOp::create(b, loc, i64, literal(op.getValue()));
    return {pack(op.getType(), address, constant(op.getValue().size()))};
  }

  SmallVector<Value> operator()(ServiceOp op, ServiceOp::Adaptor operands) {
    SmallVector<Value> arguments;
    for (auto [type, value] : llvm::zip(op.getValues().getTypes(), operands.getValues())) {
      if (auto memref = dyn_cast<MemRefType>(type))
        arguments.push_back(MemRefDescriptor(value).bufferPtr(b, loc, types, memref));
      else if (isa<pipec::StringType>(type))
        arguments.append(unpack(value));
      else
        arguments.push_back(value);
    }
    return {callService(operands.getCall(), offsetOf(op.getService()), i64, arguments).getResult()};
  }

  SmallVector<Value> operator()(UnfaultedOp, UnfaultedOp::Adaptor operands) {
    Value flag = load(b.getI32Type(), operands.getCall(), 0);
    return {LLVM::ICmpOp::create(b, loc, LLVM::ICmpPredicate::eq, flag,
                                 LLVM::ZeroOp::create(b, loc, flag.getType()))};
  }

  SmallVector<Value> operator()(AssertOp op, AssertOp::Adaptor operands) {
    Block *before = op->getBlock();
    Block *passed = b.splitBlock(before, op->getIterator());
    Block *failed = b.createBlock(before->getParent(), before->getParent()->end());
    if (isOnDevice)
      failThread(operands.getCall());
    else
      failRow(op, operands);

    constexpr std::pair<uint32_t, uint32_t> kAlmostAlways{2000, 1};
    b.setInsertionPointToEnd(before);
    LLVM::CondBrOp::create(b, loc, operands.getCondition(), passed, ValueRange(), failed,
                           ValueRange(), kAlmostAlways);
    return {};
  }

private:
  void failRow(AssertOp op, AssertOp::Adaptor operands) {
    Value message =
        op.getMessage() ? literal(*op.getMessage()) : LLVM::ZeroOp::create(b, loc, pointer);
    // The function returns from this block, so its stack grows only once.
    ValueRange details = operands.getDetails();
    Value array = LLVM::AllocaOp::create(b, loc, pointer, i64, constant(details.size()));
    for (auto [index, detail] : llvm::enumerate(details))
      LLVM::StoreOp::create(b, loc, detail, advance(array, index * sizeof(int64_t)));
    callService(operands.getCall(), offsetof(PipecServices, fail),
                LLVM::LLVMVoidType::get(b.getContext()),
                {literal(spellTrace(loc)), message, array});
    LLVM::ReturnOp::create(b, loc, LLVM::ZeroOp::create(b, loc, b.getI1Type()).getResult());
  }

  void failThread(Value flag) {
    LLVM::StoreOp::create(b, loc, LLVM::ConstantOp::create(b, loc, b.getI32Type(), 1), flag);
    LLVM::ReturnOp::create(b, loc, ValueRange());
  }

  /// On the GPU, accesses are faster if they are known to be to global memory.
  Value toPointer(Value address) {
    if (!isOnDevice)
      return LLVM::IntToPtrOp::create(b, loc, pointer, address);
    Type global = LLVM::LLVMPointerType::get(b.getContext(),
                                             llvm::to_underlying(NVVM::NVVMMemorySpace::Global));
    return LLVM::AddrSpaceCastOp::create(b, loc, pointer,
                                         LLVM::IntToPtrOp::create(b, loc, global, address));
  }

  Value constant(int64_t value) { return LLVM::ConstantOp::create(b, loc, i64, value); }

  Value advance(Value base, size_t bytes) {
    return LLVM::GEPOp::create(b, loc, pointer, b.getI8Type(), base, constant(bytes));
  }

  Value load(Type type, Value base, size_t offset) {
    return LLVM::LoadOp::create(b, loc, type, advance(base, offset));
  }

  Value pack(Type string, Value address, Value size) {
    Value result = LLVM::PoisonOp::create(b, loc, types.convertType(string));
    result = LLVM::InsertValueOp::create(b, loc, result, address, ArrayRef<int64_t>{0});
    return LLVM::InsertValueOp::create(b, loc, result, size, ArrayRef<int64_t>{1});
  }

  SmallVector<Value> unpack(Value string) {
    return {LLVM::ExtractValueOp::create(b, loc, string, ArrayRef<int64_t>{0}),
            LLVM::ExtractValueOp::create(b, loc, string, ArrayRef<int64_t>{1})};
  }

  /// The address of `text`, with a zero after it.
  Value literal(StringRef text) {
    // Globals go to the end, and are numbered on from the last.
    unsigned number = 0;
    if (auto last = dyn_cast<LLVM::GlobalOp>(module.getBody()->back()))
      if (StringRef name = last.getName();
          name.consume_front("text.") && !name.getAsInteger(10, number))
        ++number;
    LLVM::GlobalOp global;
    {
      OpBuilder::InsertionGuard guard(b);
      b.setInsertionPointToEnd(module.getBody());
      global = LLVM::GlobalOp::create(
          b, loc, LLVM::LLVMArrayType::get(b.getI8Type(), text.size() + 1),
          /*isConstant=*/true, LLVM::Linkage::Private, "text." + std::to_string(number),
          b.getStringAttr(text.str() + '\0'));
      global.setUnnamedAddr(LLVM::UnnamedAddr::Global);
    }
    return LLVM::AddressOfOp::create(b, loc, global);
  }

  LLVM::CallOp callService(Value call, size_t offset, Type result, ArrayRef<Value> arguments) {
    Value services = load(pointer, call, offsetof(PipecCall, services));
    SmallVector<Value> operands{load(pointer, services, offset), call};
    operands.append(arguments.begin(), arguments.end());
    auto parameters = llvm::to_vector(ValueRange(operands).drop_front().getTypes());
    return LLVM::CallOp::create(b, loc, LLVM::LLVMFunctionType::get(result, parameters), operands);
  }

  ConversionPatternRewriter &b;
  Location loc;
  const LLVMTypeConverter &types;
  ModuleOp module;
  Type pointer, i64;
  bool isOnDevice;
};

template <typename Op>
struct LoweringPattern : ConvertOpToLLVMPattern<Op> {
  using ConvertOpToLLVMPattern<Op>::ConvertOpToLLVMPattern;

  LogicalResult matchAndRewrite(Op op, typename Op::Adaptor operands,
                                ConversionPatternRewriter &rewriter) const override {
    rewriter.replaceOp(op, Lowering(op, rewriter, *this->getTypeConverter())(op, operands));
    return success();
  }
};

/// LLVM's optimiser and its usual code generator take time that is quadratic in a block's length.
void spareOptimizerIfHuge(LLVM::LLVMFuncOp function) {
  constexpr size_t kLongestOptimizedBlock = 16000;
  if (llvm::none_of(function.getBody(), [](Block &block) {
        return llvm::hasNItemsOrMore(block, kLongestOptimizedBlock + 1);
      }))
    return;
  function.setOptimizeNone(true);
  function.setNoInline(true);
  emitWarning(function.getLoc()) << "this has more than " << kLongestOptimizedBlock
                                 << " instructions in a row, so its machine code is not optimised; "
                                    "tensors and loops make less code";
}

struct ConvertKernelToLlvmPass : pipec::impl::ConvertKernelToLlvmPassBase<ConvertKernelToLlvmPass> {
  void runOnOperation() override {
    MLIRContext *context = &getContext();
    LLVMTypeConverter types(context);
    types.addConversion([&](CallType) { return LLVM::LLVMPointerType::get(context); });
    types.addConversion([&](pipec::StringType) {
      Type word = IntegerType::get(context, 64);
      return LLVM::LLVMStructType::getLiteral(context, {word, word});
    });

    RewritePatternSet patterns(context);
    patterns
        .add<LoweringPattern<ColumnOp>, LoweringPattern<KeysOp>, LoweringPattern<PaddingOp>,
             LoweringPattern<EpochOp>, LoweringPattern<ViewOp>, LoweringPattern<PackStringOp>,
             LoweringPattern<UnpackStringOp>, LoweringPattern<pipec::StringOp>,
             LoweringPattern<ServiceOp>, LoweringPattern<UnfaultedOp>, LoweringPattern<AssertOp>>(
            types);
    arith::populateArithToLLVMConversionPatterns(types, patterns);
    cf::populateControlFlowToLLVMConversionPatterns(types, patterns);
    populateFinalizeMemRefToLLVMConversionPatterns(types, patterns);
    populateFuncToLLVMConversionPatterns(types, patterns);
    populateMathToLLVMConversionPatterns(types, patterns);
    // Last in rank, since some would call NVIDIA's library for what is one exact instruction.
    populateGpuToNVVMConversionPatterns(types, patterns, /*benefit=*/0);
    ub::populateUBToLLVMConversionPatterns(types, patterns);

    LLVMConversionTarget target(*context);
    target.addLegalOp<ModuleOp, gpu::GPUModuleOp>();
    target.addLegalDialect<NVVM::NVVMDialect>();
    if (failed(applyFullConversion(getOperation(), target, std::move(patterns))))
      return signalPassFailure();
    llvm::for_each(getOperation().getOps<LLVM::LLVMFuncOp>(), spareOptimizerIfHuge);
  }
};

} // namespace
