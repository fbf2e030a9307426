// Decodes only the window of an image that is used.
//
//   %image = pipe.decode_image %data              %h, %w = pipe.image_size %data
//   %h = tensor.dim %image, 0                =>   ...
//   %crop = tensor.extract_slice %image[...]      %crop = pipe.decode_image %data window(...)
//
// Legal when the pixels have one use, a slice with unit strides in height and width. Damage
// outside the window may then go unnoticed, as the language allows for unused work. It pays unless
// the slice is in a nested region, where it could decode many times.

#include "ImageUses.h"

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

/// Why `crop`, one of the `pixelUses` uses of `image`, cannot move into it. Empty if it can.
StringRef findObstacle(Operation *image, tensor::ExtractSliceOp crop, size_t pixelUses) {
  if (isPinned(image->getResult(0)))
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
  replaceSizeUses(image->getResult(0), [&] { return image.buildImageSize(builder); });

  builder.setInsertionPoint(crop);
  SmallVector<OpFoldResult> offsets = crop.getMixedOffsets(), sizes = crop.getMixedSizes();
  Value cropped = image.buildWindow(builder, buildWindow(builder, crop));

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
      auto pixelUses = llvm::map_to_vector(getPixelUses(image->getResult(0)),
                                           [](OpOperand *use) { return use->getOwner(); });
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
