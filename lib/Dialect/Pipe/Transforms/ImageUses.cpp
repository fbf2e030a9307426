// What the passes on decoded images ask of their uses, and the calls that they put in.

#include "ImageUses.h"

#include "Crossing.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"

using namespace mlir;
using namespace pipec;

static constexpr unsigned kSpatialAxes = 2;

bool pipec::asksForSize(Operation *op) {
  auto dim = dyn_cast<tensor::DimOp>(op);
  return dim && dim.getConstantIndex().value_or(kSpatialAxes) < kSpatialAxes;
}

SmallVector<OpOperand *> pipec::getPixelUses(Value image) {
  SmallVector<OpOperand *> uses;
  for (OpOperand &use : image.getUses())
    if (!asksForSize(use.getOwner()) && !isa<KeepOp>(use.getOwner()))
      uses.push_back(&use);
  return uses;
}

bool pipec::isPinned(Value value) { return llvm::any_of(value.getUsers(), llvm::IsaPred<KeepOp>); }

void pipec::movePins(Value from, Value to) {
  for (Operation *user : llvm::make_early_inc_range(from.getUsers())) {
    if (!isa<KeepOp>(user))
      continue;
    user->moveAfter(to.getDefiningOp());
    user->setOperand(0, to);
  }
}

void pipec::replaceSizeUses(Value image, function_ref<SmallVector<Value>()> buildSize) {
  SmallVector<Operation *> questions = llvm::filter_to_vector(image.getUsers(), asksForSize);
  if (questions.empty())
    return;
  SmallVector<Value> size = buildSize();
  for (Operation *question : questions) {
    int64_t axis = cast<tensor::DimOp>(question).getConstantIndex().value_or(0);
    question->getResult(0).replaceAllUsesWith(size[axis]);
    question->erase();
  }
}

bool pipec::isPlainCrop(tensor::ExtractSliceOp slice) {
  return slice.hasUnitStride() && slice.getType().getRank() == slice.getSourceType().getRank() &&
         isConstantIntValue(slice.getMixedSizes()[2], slice.getSourceType().getDimSize(2));
}

SmallVector<Value> pipec::buildWindow(OpBuilder &builder, tensor::ExtractSliceOp crop) {
  SmallVector<OpFoldResult> offsets = crop.getMixedOffsets(), sizes = crop.getMixedSizes();
  return getValueOrCreateConstantIndexOp(builder, crop.getLoc(),
                                         {offsets[0], offsets[1], sizes[0], sizes[1]});
}

NamedAttrList pipec::getParseOptions(DecodeImageOp decode) {
  Builder builder(decode);
  NamedAttrList options;
  options.set("channels", builder.getI64IntegerAttr(decode.getType().getDimSize(2)));
  options.set("exif", builder.getBoolAttr(decode.getExif()));
  options.set("raw", builder.getBoolAttr(decode.getRaw()));
  return options;
}

SmallVector<Value> pipec::callCodec(OpBuilder &builder, Location loc, StringRef callee,
                                    const NamedAttrList &options, ValueRange arguments,
                                    TypeRange results) {
  auto toDeclared = [&](Type type) -> Type {
    if (auto image = dyn_cast<RankedTensorType>(type))
      return image.clone(builder.getIntegerType(8, /*isSigned=*/false));
    return type.isIndex() ? builder.getI64Type() : type;
  };
  auto values = llvm::map_to_vector(arguments, [&](Value argument) {
    return convertCrossing(builder, argument, toDeclared(argument.getType()));
  });
  SmallVector<Type> declared = llvm::map_to_vector(results, toDeclared);
  auto call = ParseOp::create(builder, loc, llvm::map_to_vector(declared, getSignless), callee,
                              builder.getFunctionType(ValueRange(values).getTypes(), declared),
                              options.getDictionary(builder.getContext()), values);
  SmallVector<Value> converted;
  for (auto [result, type] : llvm::zip(call.getResults(), results))
    converted.push_back(convertCrossing(builder, result, type));
  return converted;
}
