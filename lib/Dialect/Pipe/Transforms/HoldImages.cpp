// Lets a cache in memory choose the form of each image of which only a window is used.
//
//   map(decode_image).cache().map(i => crop(i, ...))
//   =>  map(hold_image).cache().map(h => recall_image(h, ...))
//
// A held image is its pixels while all will fit. Otherwise it is the JPEG with entry points into
// its coded data, or where nothing fits the file as it is, and only the window is decoded. A cache
// of encoded bytes gains the entry points too. Each form gives the same bits and the same errors,
// which are those of the pipeline without its cache. A held image lasts only as long as its loader,
// so it must not reach a cache on disk.

#include "FieldRoute.h"
#include "ImageUses.h"

#include "pipec/Dialect/Pipe/Transforms/ImagePasses.h"
#include "pipec/Dialect/Pipe/Utils/Analysis.h"
#include "pipec/Dialect/Pipe/Utils/Fingerprint.h"
#include "pipec/Dialect/Pipe/Utils/Remarks.h"
#include "pipec/Dialect/Pipe/Utils/Rewriting.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace pipec {
#define GEN_PASS_DEF_HOLDIMAGESPASS
#include "pipec/Dialect/Pipe/Transforms/ImagePasses.h.inc"
} // namespace pipec

using namespace mlir;
using namespace pipec;

namespace {

bool isOnDisk(Operation *stage) {
  auto cache = dyn_cast<CacheOp>(stage);
  return cache && !cache.getDisk().empty();
}

/// Whether `op` is a decode that needs only a part of its file's work.
bool decodesInPart(Operation *op) {
  if (auto decode = dyn_cast<DecodeImageOp>(op))
    return !decode.isWholeImage() && decode.getType().getElementType().isInteger(8);
  auto call = dyn_cast<ParseOp>(op);
  return call && call.getCallee() == kDecodeResized && !call.getOptions().contains("held");
}

SmallVector<Value> buildHeldSize(OpBuilder &builder, Location loc, Value held, bool exif) {
  NamedAttrList options;
  options.set("exif", builder.getBoolAttr(exif));
  Type index = builder.getIndexType();
  return callCodec(builder, loc, "held_size", options, held, {index, index});
}

/// Gives pixels that cover `window`, and where it starts in them.
SmallVector<Value> buildRecall(OpBuilder &builder, DecodeImageOp decode, Value held,
                               ValueRange window) {
  SmallVector<Value> arguments{held};
  llvm::append_range(arguments, window);
  Type index = builder.getIndexType();
  return callCodec(builder, decode.getLoc(), "recall_image", getParseOptions(decode), arguments,
                   {decode.getType(), index, index});
}

class Holder {
public:
  Holder(CacheOp cache, unsigned field, Remarks remarks)
      : cache(cache), field(field), remarks(remarks) {}

  void run() {
    auto map = cache.getInput().getDefiningOp<MapOp>();
    OpOperand *yielded = map ? &map.getBody()->getTerminator()->getOpOperand(field) : nullptr;
    auto decode = yielded ? yielded->get().getDefiningOp<DecodeImageOp>() : nullptr;
    if (decode && decode.isWholeImage())
      holdDecoded(decode, *yielded);
    else if (isa<StringType>(getFields(cache.getType().getElement())[field].type))
      holdEncoded();
  }

private:
  StringRef findObstacle(DecodeImageOp decode, const FieldRoute &route,
                         tensor::ExtractSliceOp crop) {
    if (!decode.getType().getElementType().isInteger(8))
      return "its samples are not u8";
    if (getPixelUses(decode).size() > 1 || getPixelUses(route.getArrival()).size() > 1)
      return "its pixels have other uses than one crop";
    if (crop->getBlock() != route.getArrival().getOwner())
      return "the crop is inside a loop or a branch";
    if (!llvm::all_of(crop.getMixedStrides(), isOneInteger))
      return "the slice skips rows or columns";
    if (llvm::any_of(route.getStages(), isOnDisk))
      return "a cache on disk follows";
    return {};
  }

  void holdDecoded(DecodeImageOp decode, OpOperand &yielded) {
    std::optional<FieldRoute> route = FieldRoute::follow(yielded);
    if (!route)
      return;
    BlockArgument image = route->getArrival();
    auto found = llvm::find_if(image.getUsers(), llvm::IsaPred<tensor::ExtractSliceOp>);
    if (found == image.user_end())
      return;
    auto crop = cast<tensor::ExtractSliceOp>(*found);
    if (StringRef obstacle = findObstacle(decode, *route, crop); !obstacle.empty())
      return remarks.refused(cache.getLoc(), "holds only the pixels of " + describe(decode) +
                                                 ", however few fit: " + obstacle);
    remarks.rewrote(cache.getLoc(), "where the pixels of " + describe(decode) +
                                        " do not fit, holds compressed JPEGs, and decodes only "
                                        "the blocks of each crop");

    OpBuilder builder(decode);
    replaceSizeUses(decode, [&] { return decode.buildImageSize(builder); });
    NamedAttrList options = getParseOptions(decode);
    options.set("pixels", builder.getBoolAttr(true));
    options.set("strict", builder.getBoolAttr(isPinned(decode)));
    yielded.set(buildHold(builder, decode.getLoc(), decode.getData(), options));
    movePins(decode, yielded.get());

    route->carryString();
    builder.setInsertionPointToStart(image.getOwner());
    replaceSizeUses(
        image, [&] { return buildHeldSize(builder, decode.getLoc(), image, decode.getExif()); });
    builder.setInsertionPoint(crop);
    SmallVector<Value> recalled = buildRecall(builder, decode, image, buildWindow(builder, crop));
    SmallVector<OpFoldResult> offsets{recalled[1], recalled[2], crop.getMixedOffsets()[2]};
    crop.replaceAllUsesWith(
        tensor::ExtractSliceOp::create(builder, crop.getLoc(), crop.getType(), recalled[0], offsets,
                                       crop.getMixedSizes(), crop.getMixedStrides())
            .getResult());
    crop.erase();
    decode.erase();
  }

  void holdEncoded() {
    std::optional<FieldRoute> route = FieldRoute::follow(cache.getResult(), field);
    if (!route || llvm::any_of(route->getStages(), isOnDisk))
      return;
    BlockArgument data = route->getArrival();
    SmallVector<Operation *> readers(data.getUsers());
    auto decodes = llvm::filter_to_vector(readers, std::not_fn(llvm::IsaPred<ImageSizeOp>));
    if (decodes.size() != 1 || !decodesInPart(decodes.front()))
      return;
    remarks.rewrote(cache.getLoc(), "holds each JPEG with entry points into its coded data, so "
                                    "that only the blocks that are used are decoded");

    Operation *decode = decodes.front();
    OpBuilder builder(decode);
    NamedAttrList options;
    if (auto call = dyn_cast<ParseOp>(decode)) {
      NamedAttrList ofCall(call.getOptions());
      ofCall.set("held", builder.getBoolAttr(true));
      call.setOptionsAttr(ofCall.getDictionary(builder.getContext()));
      // This cache may have been written for pixels, which small images are then kept as too.
      for (StringRef name : {"channels", "exif", "raw"})
        options.set(name, call.getOptions().get(name));
      options.set("pixels", builder.getBoolAttr(true));
      options.set("reduces", builder.getBoolAttr(true));
    } else {
      options = getParseOptions(cast<DecodeImageOp>(decode));
    }
    for (Operation *reader : readers)
      readHeld(reader, data);
    holdInNewMap(options);
  }

  static void readHeld(Operation *reader, Value held) {
    OpBuilder builder(reader);
    if (auto size = dyn_cast<ImageSizeOp>(reader)) {
      size->replaceAllUsesWith(buildHeldSize(builder, size.getLoc(), held, size.getExif()));
      size.erase();
    } else if (auto decode = dyn_cast<DecodeImageOp>(reader)) {
      // Without pixels in the cache, what is recalled is just the window.
      decode.replaceAllUsesWith(buildRecall(builder, decode, held, decode.getWindow())[0]);
      decode.erase();
    }
  }

  void holdInNewMap(const NamedAttrList &options) {
    Location loc = cache.getLoc();
    OpBuilder builder(cache);
    auto map = MapOp::create(builder, loc, cache.getInput(), cache.getType().getElement());
    builder.setInsertionPointToEnd(map.getBody());
    SmallVector<Value> fields(getFieldArguments(*map.getBody()));
    fields[field] = buildHold(builder, loc, fields[field], options);
    YieldOp::create(builder, loc, fields);
    cache.getInputMutable().assign(map);
  }

  Value buildHold(OpBuilder &builder, Location loc, Value data, NamedAttrList options) {
    options.set(kLocationOption, builder.getStringAttr(spellPlace(cache.getLoc())));
    return callCodec(builder, loc, "hold_image", options, data, data.getType())[0];
  }

  CacheOp cache;
  unsigned field;
  Remarks remarks;
};

struct HoldImagesPass : pipec::impl::HoldImagesPassBase<HoldImagesPass> {
  void runOnOperation() override {
    for (CacheOp cache : collect<CacheOp>(getOperation()))
      if (!isOnDisk(cache))
        for (unsigned field : llvm::seq(cache.getType().getNumFields()))
          Holder(cache, field, Remarks(getArgument())).run();
  }
};

} // namespace
