// Decodes a JPEG at a reduced scale where a resize is the only use of its pixels.
//
//   %image = pipe.decode_image %data              %h, %w = pipe.image_size %data
//   %crop = tensor.extract_slice %image[...]  =>  ...
//   %small = pipe.resize %crop to %a, %b          %small = pipe.parse "decode_resized"(%data, ...)
//
// This changes values, so it runs only under --approximate. Sizes, and so draws and checks, still
// come from the full image. The decode may lie in an earlier map, whose elements then carry the
// encoded bytes instead, so that a cache or a shuffle between the two does not change the result.

#include "FieldRoute.h"
#include "ImageUses.h"

#include "pipec/Dialect/Pipe/Transforms/ImagePasses.h"
#include "pipec/Dialect/Pipe/Utils/Remarks.h"
#include "pipec/Dialect/Pipe/Utils/Rewriting.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace pipec {
#define GEN_PASS_DEF_REDUCEDECODEPASS
#include "pipec/Dialect/Pipe/Transforms/ImagePasses.h.inc"
} // namespace pipec

using namespace mlir;
using namespace pipec;

namespace {

/// The one way that the pixels of a decode take to a resize, if there is one.
class Reduction {
public:
  explicit Reduction(DecodeImageOp decode) : decode(decode), image(decode) {
    OpOperand *use = getOnlyUse(image);
    route = use ? FieldRoute::follow(*use) : std::nullopt;
    if (route) {
      departure = use;
      use = getOnlyUse(image = route->getArrival());
    }
    crop = use ? dyn_cast<tensor::ExtractSliceOp>(use->getOwner()) : nullptr;
    if (crop)
      use = getOnlyUse(crop);
    resize = use ? dyn_cast<ResizeOp>(use->getOwner()) : nullptr;
  }

  /// Empty if it is legal.
  std::string findObstacle() {
    if (decode.getRaw())
      return "raw values must stay as they are stored";
    if (!decode.getType().getElementType().isInteger(8))
      return "its samples are not u8";
    if (!resize)
      return "a bilinear or bicubic resize is not the only use of its pixels";
    if (crop && !isPlainCrop(crop))
      return "the slice before the resize skips rows, columns or channels";
    if (resize->getBlock() != image.getParentBlock())
      return "the resize is inside a loop or a branch";
    if (route && isPinned(decode))
      for (StageOpInterface stage : route->getStages())
        if (!stage.onlyMoves() && !isa<CacheOp>(stage))
          return "damage must show before the " + describe(stage) + ", and the resize is after it";
    return {};
  }

  void apply() {
    OpBuilder builder(decode);
    Location loc = decode.getLoc();
    replaceSizeUses(decode, [&] { return decode.buildImageSize(builder); });
    Value data = route ? image : decode.getData();
    auto buildSize = [&]() -> SmallVector<Value> {
      return ImageSizeOp::create(builder, loc, data, decode.getExif()).getResults();
    };
    if (route) {
      route->carryString();
      builder.setInsertionPointToStart(image.getParentBlock());
      replaceSizeUses(image, buildSize);
    }

    builder.setInsertionPoint(resize);
    SmallVector<Value> arguments{data};
    if (crop) {
      arguments.append(buildWindow(builder, crop));
    } else {
      arguments.append(2, arith::ConstantIndexOp::create(builder, loc, 0));
      arguments.append(buildSize());
    }
    arguments.append({resize.getHeight(), resize.getWidth()});
    NamedAttrList options = getParseOptions(decode);
    options.set("bicubic", builder.getBoolAttr(resize.getFilter() == Filter::Bicubic));
    options.set("strict", builder.getBoolAttr(isPinned(decode)));
    Value resized =
        callCodec(builder, loc, kDecodeResized, options, arguments, resize.getType())[0];

    movePins(decode, resized);
    resize.replaceAllUsesWith(resized);
    resize.erase();
    if (crop)
      eraseCrop(builder);
    if (route)
      departure->set(decode.getData());
    decode.erase();
  }

private:
  static OpOperand *getOnlyUse(Value image) {
    SmallVector<OpOperand *> uses = getPixelUses(image);
    return uses.size() == 1 ? uses.front() : nullptr;
  }

  void eraseCrop(OpBuilder &builder) {
    builder.setInsertionPoint(crop);
    replaceSizeUses(crop, [&] {
      SmallVector<Value> window = buildWindow(builder, crop);
      return SmallVector<Value>{window[2], window[3]};
    });
    crop.erase();
  }

  DecodeImageOp decode;
  /// Where the pixels leave the decode's map, if they do.
  OpOperand *departure = nullptr;
  std::optional<FieldRoute> route;
  /// The pixels in the body that crops and resizes them.
  Value image;
  tensor::ExtractSliceOp crop;
  ResizeOp resize;
};

struct ReduceDecodePass : pipec::impl::ReduceDecodePassBase<ReduceDecodePass> {
  void runOnOperation() override {
    Remarks remarks(getArgument());
    for (DecodeImageOp decode : collect<DecodeImageOp>(getOperation())) {
      if (!decode.isWholeImage() || getPixelUses(decode).empty())
        continue;
      Reduction reduction(decode);
      if (std::string obstacle = reduction.findObstacle(); !obstacle.empty()) {
        remarks.refused(decode.getLoc(), describe(decode) + " stays exact: " + obstacle);
        continue;
      }
      remarks.rewrote(
          decode.getLoc(),
          describe(decode) + " is approximate: it reduces a JPEG by up to 8, as far " +
              "as the resize after it allows" +
              (isPinned(decode) ? ", and reads it all, since ignore_errors follows" : ""));
      reduction.apply();
    }
  }
};

} // namespace
