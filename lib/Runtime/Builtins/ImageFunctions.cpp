// The functions that passes put in place of a decode. ImagePasses.td lists them.

#include "Builtins/Elementwise.h"
#include "Cache/HeldImage.h"
#include "Cache/ImageBudget.h"
#include "Codecs/Reduction.h"
#include "Core/CodecMemory.h"
#include "Core/Messages.h"
#include "Core/Metering/Charge.h"
#include "pipec/Runtime/Kernels/Resize.h"

#include <simdjson.h>

namespace pipec::runtime {
namespace {

/// Under --approximate, a larger JPEG is likely to be reduced, and its pixels of no use.
constexpr int64_t kMostPixelsBesideJpeg = 1 << 20;

/// The cells of the arguments and of the results.
struct WindowArguments {
  PipecString image;
  ImageWindow window;
};
struct ResizeArguments : WindowArguments {
  ImageSize target;
};
struct PixelsCell {
  const void *data;
  ImageSize size;
  int64_t channels;
};
struct RecallResults {
  PixelsCell pixels;
  int64_t y, x;
};

std::string_view viewOf(PipecString string) {
  return {string.data, static_cast<size_t>(string.size)};
}

/// `Site::apply(Arguments, Arena &)` gives `Results`.
template <typename Site, typename Arguments, typename Results>
class CodecSite : public BuiltinSite {
public:
  void call(const std::byte *arguments, std::byte *results, Arena &scratch) const final {
    Arguments given;
    std::memcpy(&given, arguments, sizeof given);
    Results computed =
        runCodec([&] { return static_cast<const Site *>(this)->apply(given, scratch); });
    std::memcpy(results, &computed, sizeof computed);
  }

private:
  friend Site;

  CodecSite(const BuiltinPlan &plan, Context &context)
      : context(context), settings(parser.parse(plan.options)) {
    auto sizeOf = [](const std::vector<Type> &types) {
      size_t bytes = 0;
      for (const Type &type : types)
        bytes += paddedCellSize(type);
      return bytes;
    };
    requireSignature(plan, sizeOf(plan.parameters) == sizeof(Arguments) &&
                               sizeOf(plan.results) == sizeof(Results));
    int64_t channels = 0;
    options = {.channels = settings["channels"].get(channels) ? 3 : static_cast<int>(channels),
               .exif = isSet("exif"),
               .raw = isSet("raw"),
               .maxPixels = context.options.maxPixels};
  }

  bool isSet(const char *name) const {
    bool value = false;
    return settings[name].get(value) == simdjson::SUCCESS && value;
  }

  int64_t bytesOf(ImageSize size) const { return size.height * size.width * options.channels; }

  uint8_t *allocate(ImageSize size, Arena &scratch) const {
    context.pool->requireScratch("the work on one element", scratch.allocated());
    return reinterpret_cast<uint8_t *>(scratch.allocate(bytesOf(size), PIPEC_ALIGNMENT));
  }

  void decodeTo(void *pixels, const HeldImage &image, const ImageWindow &window,
                int reduction = 1) const {
    DecodeOptions how = options;
    how.isIndexed = image.isIndexed;
    if (reduction > 1)
      decodeReducedJpeg(image.encoded, how, reduction, window, pixels);
    else
      decodeImage(image.encoded, how, window, pixels);
    ++context.counters.decodes;
    context.counters.decodedPixels += window.height * window.width;
  }

  /// Decodes `decoded`, which covers `window`.
  RecallResults decode(const HeldImage &image, const ImageWindow &decoded,
                       const ImageWindow &window, int reduction, Arena &scratch) const {
    ImageSize size{decoded.height, decoded.width};
    uint8_t *pixels = allocate(size, scratch);
    decodeTo(pixels, image, decoded, reduction);
    return {{pixels, size, options.channels}, window.y - decoded.y, window.x - decoded.x};
  }

  RecallResults recall(const HeldImage &image, const ImageWindow &window, Arena &scratch) const {
    if (image.pixels)
      return {{image.pixels, image.size, options.channels}, window.y, window.x};
    return decode(image, window, window, 1, scratch);
  }

  Context &context;
  simdjson::dom::parser parser;
  simdjson::dom::element settings;
  DecodeOptions options;
};

/// Unless it is `strict`, it fails for no damage: the image is then held as its file, and fails
/// where it would without a cache, whatever form it would have had.
class HoldImage : public CodecSite<HoldImage, PipecString, PipecString> {
public:
  HoldImage(const BuiltinPlan &plan, Context &context)
      : CodecSite(plan, context), budget(ImageBudget::of(context)) {
    std::string_view cache;
    requireSignature(plan, settings["location"].get(cache) == simdjson::SUCCESS);
    budget.addImageField(std::string(cache));
  }

  PipecString apply(PipecString file, Arena &scratch) const {
    try {
      return runCodec([&] { return holdAsChosen(viewOf(file), scratch); });
    } catch (const ImageError &) {
      if (isStrict)
        throw;
    }
    return hold({}, viewOf(file), scratch);
  }

private:
  using Choice = ImageBudget::Choice;

  PipecString holdAsChosen(std::string_view file, Arena &scratch) const {
    HeldHeader header{.size = readImageSize(file, options)};
    bool canIndex = canIndexJpeg(file), mayReduce = reduces && isJpeg(file);
    bool allowsPixels = takesPixels && (!mayReduce || header.size.height * header.size.width <=
                                                          kMostPixelsBesideJpeg);

    // Entry points add about this much. Without them only the pixels save any decoding.
    int64_t encoded = std::ssize(file) + (canIndex ? std::ssize(file) / 16 : 0);
    int64_t pixels = bytesOf(header.size) + (mayReduce ? encoded : 0);
    Choice choice = budget.choose({.pixels = allowsPixels ? std::optional(pixels) : std::nullopt,
                                   .compressed = canIndex || !allowsPixels ? encoded : pixels});

    // To be strict is to read it all, and then what was found may as well serve this once.
    if (choice == Choice::Pixels || (isStrict && !canIndex)) {
      header.pixelBytes = bytesOf(header.size);
      header.isIndexed = mayReduce && canIndex;
      return hold(header, file, scratch, /*keepsFile=*/mayReduce);
    }
    header.isIndexed = canIndex && (choice == Choice::Compressed || isStrict);
    return hold(header.isIndexed ? header : HeldHeader{}, file, scratch);
  }

  PipecString hold(const HeldHeader &header, std::string_view file, Arena &scratch,
                   bool keepsFile = true) const {
    char *start = nullptr;
    int64_t size = 0;
    auto allocateEncoded = [&](int64_t bytes) {
      size = static_cast<int64_t>(sizeof header) + header.pixelBytes + bytes;
      start = reinterpret_cast<char *>(scratch.allocate(size, alignof(HeldHeader)));
      return start + size - bytes;
    };
    if (header.isIndexed)
      indexJpeg(file, options, allocateEncoded);
    else if (keepsFile)
      std::ranges::copy(file, allocateEncoded(std::ssize(file)));
    else
      allocateEncoded(0);
    std::memcpy(start, &header, sizeof header);
    if (header.pixelBytes > 0)
      decodeTo(start + sizeof header, HeldImage::ofFile(file),
               {0, 0, header.size.height, header.size.width});
    return {start, size};
  }

  ImageBudget &budget;
  const bool isStrict = isSet("strict");
  const bool takesPixels = isSet("pixels");
  /// Whether decode_resized reads the image, and so needs a JPEG's own data.
  const bool reduces = isSet("reduces");
};

class HeldSize : public CodecSite<HeldSize, PipecString, ImageSize> {
public:
  HeldSize(const BuiltinPlan &plan, Context &context) : CodecSite(plan, context) {}

  ImageSize apply(PipecString held, Arena &) const {
    HeldImage image = HeldImage::read(viewOf(held));
    return image.isSound() ? image.size : readImageSize(image.encoded, options);
  }
};

class RecallImage : public CodecSite<RecallImage, WindowArguments, RecallResults> {
public:
  RecallImage(const BuiltinPlan &plan, Context &context) : CodecSite(plan, context) {}

  RecallResults apply(const WindowArguments &arguments, Arena &scratch) const {
    return recall(HeldImage::read(viewOf(arguments.image)), arguments.window, scratch);
  }
};

class DecodeResized : public CodecSite<DecodeResized, ResizeArguments, PixelsCell> {
public:
  DecodeResized(const BuiltinPlan &plan, Context &context) : CodecSite(plan, context) {}

  PixelsCell apply(const ResizeArguments &arguments, Arena &scratch) const {
    const ImageWindow &window = arguments.window;
    ImageSize target = arguments.target;
    if (std::min({window.height, window.width, target.height, target.width}) < 1)
      throw dataError(
          "cannot resize an image of shape [{}, {}, {}] to [{}, {}]: no extent may be below 1",
          window.height, window.width, options.channels, target.height, target.width);
    std::string_view data = viewOf(arguments.image);
    HeldImage image = isHeld ? HeldImage::read(data) : HeldImage::ofFile(data);
    bool readsAll = isStrict && !image.isSound();

    int reduction = isJpeg(image.encoded) ? chooseReduction(window, target) : 1;
    ReducedView view{.window = window};
    if (reduction > 1)
      view = viewReduced(image.encoded, options, reduction, window);
    else if (readsAll)
      view.image = readImageSize(image.encoded, options);
    ImageWindow decoded =
        readsAll ? ImageWindow{0, 0, view.image.height, view.image.width} : view.window;
    RecallResults source = reduction == 1 && !readsAll
                               ? recall(image, window, scratch)
                               : decode(image, decoded, view.window, reduction, scratch);
    return {resizeView(source, view, target, scratch), target, options.channels};
  }

private:
  uint8_t *resizeView(const RecallResults &source, const ReducedView &view, ImageSize target,
                      Arena &scratch) const {
    Charge resizing(Work::Resize);
    int64_t height = view.window.height, width = view.window.width;
    // The image between the two passes.
    context.pool->requireScratch("this resize", bytesOf({height, target.width}));
    int64_t stride = bytesOf({1, source.pixels.size.width});
    const auto *corner = static_cast<const uint8_t *>(source.pixels.data) + source.y * stride +
                         bytesOf({1, source.x});
    uint8_t *resized = allocate(target, scratch);
    resize(corner, resized, {options.channels, height, width, stride, target.height, target.width},
           filter, view.rowInset, view.columnInset);
    return resized;
  }

  const bool isHeld = isSet("held");
  /// Whether damage outside the window must show.
  const bool isStrict = isSet("strict");
  const ResizeFilter filter = isSet("bicubic") ? ResizeFilter::Bicubic : ResizeFilter::Bilinear;
};

} // namespace

SiteMakers imageFunctions() {
  return {{"hold_image", makeSite<HoldImage>},
          {"held_size", makeSite<HeldSize>},
          {"recall_image", makeSite<RecallImage>},
          {"decode_resized", makeSite<DecodeResized>}};
}

} // namespace pipec::runtime
