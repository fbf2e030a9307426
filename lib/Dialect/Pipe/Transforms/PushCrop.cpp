// Decodes only the window of an image that is used.
//
//   %image = pipe.decode_image %data              %h, %w = pipe.image_size %data
//   %h = tensor.dim %image, 0                =>   ...
//   %crop = tensor.extract_slice %image[...]      %crop = pipe.decode_image %data window(...)
//
// Legal when the pixels have one use, a slice with unit strides in height and width. Damage
// outside the window may then go unnoticed, as the language allows for unused work. It pays unless
// the slice is in a nested region, where it could decode many times.

#include "pipec/Dialect/Pipe/IR/PipeOps.h"
#include "pipec/Dialect/Pipe/Transforms/Passes.h"
#include "pipec/Dialect/Pipe/Utils/Remarks.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace pipec {
#define GEN_PASS_DEF_PUSHCROPPASS
#include "pipec/Dialect/Pipe/Transforms/Passes.h.inc"
} // namespace pipec

using namespace mlir;
using namespace pipec;

namespace {

constexpr unsigned kSpatialAxes = 2;

bool asksForSize(Operation *op) {
  auto dim = dyn_cast<tensor::DimOp>(op);
  return dim && dim.getConstantIndex().value_or(kSpatialAxes) < kSpatialAxes;
}

/// Why `crop`, one of the `pixelUses` uses of `image`, cannot move into it. Empty if it can.
StringRef findObstacle(Operation *image, tensor::ExtractSliceOp crop, size_t pixelUses) {
  if (llvm::any_of(image->getUsers(), llvm::IsaPred<KeepOp>))
    return "ignore_errors follows, so damage anywhere in it must show";
  if (pixelUses > 1)
    return "its pixels have other uses than this crop";
  if (crop->getBlock() != image->getBlock())
    return "this crop is inside a loop or a branch";
  if (!llvm::all_of(ArrayRef(crop.getMixedStrides()).take_front(kSpatialAxes), isOneInteger))
    return "this slice skips rows or columns";
  return {};
}

void pushCrop(WindowOpInterface image, tensor::ExtractSliceOp crop) {
  OpBuilder builder(image);
  SmallVector<Value> size;
  for (Operation *user : llvm::make_early_inc_range(image->getUsers())) {
    if (user == crop)
      continue;
    if (size.empty())
      size = image.buildImageSize(builder);
    user->getResult(0).replaceAllUsesWith(size[*cast<tensor::DimOp>(user).getConstantIndex()]);
    user->erase();
  }

  builder.setInsertionPoint(crop);
  SmallVector<OpFoldResult> offsets = crop.getMixedOffsets(), sizes = crop.getMixedSizes();
  Value cropped = image.buildWindow(
      builder, getValueOrCreateConstantIndexOp(builder, crop.getLoc(),
                                               {offsets[0], offsets[1], sizes[0], sizes[1]}));

  // What is left of the slice picks channels or drops an axis.
  bool takesAllChannels = isConstantIntValue(sizes[2], crop.getSourceType().getDimSize(2)) &&
                          isOneInteger(crop.getMixedStrides()[2]);
  if (takesAllChannels && crop.getType().getRank() == crop.getSourceType().getRank()) {
    cropped = builder.createOrFold<tensor::CastOp>(crop.getLoc(), crop.getType(), cropped);
  } else {
    offsets[0] = offsets[1] = builder.getIndexAttr(0);
    cropped = tensor::ExtractSliceOp::create(builder, crop.getLoc(), crop.getType(), cropped,
                                             offsets, sizes, crop.getMixedStrides());
  }
  crop.replaceAllUsesWith(cropped);
  crop.erase();
  image.erase();
}

struct PushCropPass : pipec::impl::PushCropPassBase<PushCropPass> {
  void runOnOperation() override {
    SmallVector<WindowOpInterface> images;
    getOperation().walk([&](WindowOpInterface image) {
      if (image.isWholeImage())
        images.push_back(image);
    });

    Remarks remarks(getArgument());
    for (WindowOpInterface image : images) {
      auto pixelUses = llvm::to_vector(image->getUsers());
      llvm::erase_if(pixelUses, asksForSize);
      auto *found = llvm::find_if(pixelUses, llvm::IsaPred<tensor::ExtractSliceOp>);
      if (found == pixelUses.end())
        continue;
      auto crop = cast<tensor::ExtractSliceOp>(*found);
      if (StringRef obstacle = findObstacle(image, crop, pixelUses.size()); !obstacle.empty()) {
        remarks.refused(crop.getLoc(), describe(image) + " computes the whole image: " + obstacle);
        continue;
      }
      remarks.rewrote(crop.getLoc(), "pushed the crop into " + describe(image) +
                                         ", which now computes that window alone");
      pushCrop(image, crop);
    }
  }
};

} // namespace
