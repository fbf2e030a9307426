// Functions of images, which are tensors of height, width and channels.

#include "Builtins/Builtin.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace pipec::frontend {

static constexpr int64_t kMaxSide = int64_t{1} << 20;

static Object getImage(const Call &call) {
  Object image = call.getArray("image");
  if (isString(image.getType()))
    call.reject("image", "a tensor of height, width and channels",
                "string; decode it with decode_image(...)");
  if (image.getRank() != 3)
    call.reject("image", "a tensor of height, width and channels", describe(image));
  return image;
}

static Object decodeImage(Emitter &e, const Call &call) {
  Value data = call.getAs("data", e.getType("string")).getValue();
  int64_t channels = call.getConstant("channels");
  if (channels < 1 || channels > 4)
    call.reject("channels", "from 1 to 4", std::to_string(channels));
  Type type = call.getType("dtype");
  if (!type.isUnsignedInteger(8) && !type.isUnsignedInteger(16) && !isFloat(type))
    call.reject("dtype", "u8, u16 or a float type");

  Type stored = isFloat(type) ? e.getType("u16") : type;
  auto shape = RankedTensorType::get({ShapedType::kDynamic, ShapedType::kDynamic, channels},
                                     getSignless(stored));
  Object image(
      e.create<DecodeImageOp>(shape, data, ValueRange(), call.getFlag("exif"), call.getFlag("raw")),
      stored);
  if (!isFloat(type) || call.getFlag("raw"))
    return castTo(e, image, type);
  Type exact = type.isF64() ? type : e.builder.getF32Type();
  return elementwise(e, image, [&](ArrayRef<Object> x) {
    return castTo(e, {e.term(castTo(e, x[0], exact)) / std::numeric_limits<uint16_t>::max(), exact},
                  type);
  });
}

static Object requirePixels(Emitter &e, const Object &image) {
  Term height = getExtent(e, image, 0);
  Term width = getExtent(e, image, 1);
  return guard(e, image, height.min(width) > 0, "cannot resize an empty image of {} x {}",
               {height, width});
}

/// Takes the pixel under each centre, as Pillow does.
static Object resizeNearest(Emitter &e, const Object &image, ArrayRef<Term> extents) {
  Terms source = getExtents(e, image);
  Object checked = requirePixels(e, image);
  return generate(e, extents, [&](ArrayRef<Term> at) {
    Terms from(at);
    for (size_t axis : {0, 1})
      from[axis] = ((at[axis] * 2 + 1) * source[axis]).apply<arith::DivUIOp>(extents[axis] * 2);
    return extract(e, checked, from);
  });
}

static Object resizeTo(Emitter &e, const Call &call, const Object &image, Terms extents) {
  StringRef method = call.getChoice("method", {"bilinear", "bicubic", "nearest"});
  for (Term &side : extents)
    side = e.require(side, (side - 1).isBelow(kMaxSide),
                     phrase("a resized image's side must be from 1 to ", kMaxSide, ", but is {}"),
                     side);
  extents.push_back(getExtent(e, image, 2));
  if (method == "nearest")
    return resizeNearest(e, image, extents);

  Type type = image.getScalarType();
  if (!isNumber(type))
    call.reject("image", "a tensor of numbers, unless the method is \"nearest\"");
  Type working = type.getIntOrFloatBitWidth() <= 16 || type.isF32() ? Type(e.builder.getF32Type())
                                                                    : e.builder.getF64Type();
  if (type.isUnsignedInteger(8))
    working = type;
  auto shape = llvm::map_to_vector(
      extents, [](Term extent) { return extent.getConstant().value_or(ShapedType::kDynamic); });
  Object resized(e.create<ResizeOp>(getSignless(getTensorType(e, shape, working)),
                                    castTo(e, image, working).getValue(), extents[0], extents[1],
                                    method == "bicubic" ? Filter::Bicubic : Filter::Bilinear),
                 working);
  if (working == type || isFloat(type))
    return castTo(e, resized, type);
  return elementwise(e, resized, [&](ArrayRef<Object> x) {
    return castTo(e, {e.fold<math::RoundEvenOp>(x[0].getValue()), working}, type);
  });
}

static Object resize(Emitter &e, const Call &call) {
  Object image = getImage(call);
  return resizeTo(e, call, image, call.getIndices("size", 2));
}

static Object resizeShorter(Emitter &e, const Call &call) {
  Object image = getImage(call);
  Term height = getExtent(e, image, 0);
  Term width = getExtent(e, image, 1);
  Term size = call.getIndex("n");
  size = e.require(size, (size - 1).isBelow(kMaxSide),
                   phrase("'n' of 'resize_shorter' must be from 1 to ", kMaxSide, ", but is {}"),
                   size);
  Term shorter = height.min(width);
  shorter =
      e.require(shorter, shorter > 0, "cannot resize an empty image of {} x {}", {height, width});
  return resizeTo(e, call, image, {height * size / shorter, width * size / shorter});
}

/// `box` is y, x, height and width, and lies inside the image.
static Object cropTo(Emitter &e, const Object &image, ArrayRef<Term> box) {
  return extractBox(e, image,
                    {{box[0], box[1], e.index(0)}, {box[2], box[3], getExtent(e, image, 2)}});
}

static bool isDrawnInside(Emitter &e, const Object &image, ArrayRef<Term> box) {
  auto drawn = Value(box[0]).getDefiningOp<CropBoxOp>();
  return drawn && llvm::equal(drawn.getResults(), SmallVector<Value>(box.begin(), box.end())) &&
         isExtentOf(e.term(drawn.getImageHeight()), image, 0) &&
         isExtentOf(e.term(drawn.getImageWidth()), image, 1);
}

static Object crop(Emitter &e, const Call &call) {
  Object image = getImage(call);
  Terms box{call.getIndex("y"), call.getIndex("x"), call.getIndex("h"), call.getIndex("w")};
  if (isDrawnInside(e, image, box))
    return cropTo(e, image, box);
  Terms size = getExtents(e, image);
  Terms details{box[2], box[3], box[0], box[1], size[0], size[1]};
  for (size_t axis : {0, 1}) {
    Term &offset = box[axis];
    Term &extent = box[axis + 2];
    StringRef message = "a crop of {} x {} at ({}, {}) leaves an image of {} x {}";
    extent =
        e.require(extent, extent >= 0, "the side of a crop cannot be negative, but is {}", extent);
    offset = e.require(offset, (offset >= 0) & (offset <= size[axis] - extent), message, details);
  }
  return cropTo(e, image, box);
}

/// A crop of the given size, at the offset that `place` picks from 0 to the room that is left.
static Object cropSized(Emitter &e, const Call &call,
                        function_ref<Term(int64_t axis, Term room)> place) {
  Object image = getImage(call);
  Terms size = call.getIndices("size", 2);
  Terms whole = getExtents(e, image);
  Terms details{size[0], size[1], whole[0], whole[1]};
  Terms box;
  for (int64_t axis : {0, 1}) {
    size[axis] = e.require(size[axis], size[axis] >= 0,
                           "the side of a crop cannot be negative, but is {}", size[axis]);
    Term room = whole[axis] - size[axis];
    box.push_back(e.require(place(axis, room), room >= 0,
                            "a crop of {} x {} does not fit in an image of {} x {}", details));
  }
  box.append(size);
  return cropTo(e, image, box);
}

static Object centerCrop(Emitter &e, const Call &call) {
  return cropSized(e, call, [](int64_t, Term room) { return room / 2; });
}

static Object randomCrop(Emitter &e, const Call &call) {
  Value key = e.takeSites(call.getName());
  return cropSized(e, call, [&](int64_t axis, Term room) {
    return e.toIndex(drawBelow(e, key, e.i64(axis), room + 1));
  });
}

static Terms drawBox(Emitter &e, const Call &call, Term height, Term width) {
  SmallVector<Value> bounds;
  for (StringRef parameter : {"scale", "ratio"}) {
    for (const Object &bound : call.getList(parameter, 2)) {
      if (!bound.isNumberLiteral() && !(bound.is(Object::Kind::Value) && isFloat(bound.getType())))
        call.reject(parameter, "two floats", "a list with " + describe(bound));
      bounds.push_back(castTo(e, bound, e.builder.getF64Type()).getValue());
    }
  }
  auto box = e.create<CropBoxOp>(e.takeSites(call.getName()), height, width, bounds[0], bounds[1],
                                 bounds[2], bounds[3]);
  return {e.term(box.getY()), e.term(box.getX()), e.term(box.getHeight()), e.term(box.getWidth())};
}

static Object randomCropBox(Emitter &e, const Call &call) {
  Terms shape = call.getIndices("shape");
  if (shape.size() != 2 && shape.size() != 3)
    call.reject("shape", "[h, w] or the shape of an image");
  std::vector<Object> box;
  for (Term part : drawBox(e, call, shape[0], shape[1]))
    box.push_back(e.toObject(part));
  return Object::ofMembers(Object::Kind::Tuple, std::move(box));
}

static Object randomResizedCrop(Emitter &e, const Call &call) {
  Object image = getImage(call);
  Terms whole = getExtents(e, image);
  Object cropped = cropTo(e, image, drawBox(e, call, whole[0], whole[1]));
  return resizeTo(e, call, cropped, call.getIndices("size", 2));
}

static Object flipIf(Emitter &e, const Object &image, Term flips) {
  Terms extents = getExtents(e, image);
  Term last = extents[1] - 1;
  return generate(e, extents, [&](ArrayRef<Term> at) {
    return extract(e, image, {at[0], flips.select(last - at[1], at[1]), at[2]});
  });
}

static Object flip(Emitter &e, const Call &call) {
  return flipIf(e, getImage(call), e.constant(e.builder.getI1Type(), 1));
}

static Object randomFlip(Emitter &e, const Call &call) {
  Object image = getImage(call);
  Value key = e.takeSites(call.getName());
  return flipIf(e, image, drawBits(e, key, e.i64(0)) < 0);
}

ArrayRef<Builtin> getImageFunctions() {
  static constexpr Builtin kTable[] = {
      {"decode_image", "(data, channels = 3, exif = true, raw = false, dtype = u8)", decodeImage},
      {"resize", R"((image, size, method = "bilinear"))", resize},
      {"resize_shorter", R"((image, n, method = "bilinear"))", resizeShorter},
      {"crop", "(image, y, x, h, w)", crop},
      {"center_crop", "(image, size)", centerCrop},
      {"random_crop", "(image, size)", randomCrop},
      {"random_crop_box", "(shape, scale = [0.08, 1.0], ratio = [0.75, 1.3333])", randomCropBox},
      {"random_resized_crop",
       R"((image, size, scale = [0.08, 1.0], ratio = [0.75, 1.3333], method = "bilinear"))",
       randomResizedCrop},
      {"flip", "(image)", flip},
      {"random_flip", "(image)", randomFlip},
  };
  return kTable;
}

} // namespace pipec::frontend
