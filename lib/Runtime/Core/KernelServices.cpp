// Implements the services of Abi.h, which kernels call.

#include "Core/KernelCall.h"

#include "Core/Activity.h"
#include "Core/CodecMemory.h"
#include "Core/CropBox.h"
#include "Core/Messages.h"
#include "Core/Metering/CallTimer.h"
#include "pipec/Runtime/Codecs/Image.h"
#include "pipec/Runtime/Kernels/Resize.h"

#include <algorithm>
#include <bit>

namespace pipec::runtime {
namespace {

/// Each "{}" stands for the next value: an integer, or in "%g{}" the bits of a double.
std::string substitute(std::string_view message, const int64_t *values) {
  std::string text;
  for (size_t at = 0; (at = message.find("{}")) != std::string_view::npos;
       message.remove_prefix(at + 2), ++values) {
    std::string_view before = message.substr(0, at);
    text += before.ends_with("%g")
                ? fmt::format("{}{:g}", before.substr(0, at - 2), std::bit_cast<double>(*values))
                : fmt::format("{}{}", before, *values);
  }
  return text.append(message);
}

/// At most: the image between the two passes, and strips and filters for each row and column.
int64_t resizeScratch(const ResizeShape &shape, int64_t sampleBytes) {
  constexpr int64_t kRowsAtOnce = 32, kFilterBytes = 64;
  int64_t pixelBytes = saturatingProduct(shape.channels, sampleBytes);
  int64_t columns = saturatingSum(shape.width, shape.targetWidth);
  int64_t pixels = saturatingSum(saturatingProduct(shape.height, shape.targetWidth),
                                 saturatingProduct(columns, kRowsAtOnce));
  int64_t filters = saturatingSum(columns, saturatingSum(shape.height, shape.targetHeight));
  return saturatingSum(saturatingProduct(pixels, pixelBytes),
                       saturatingProduct(filters, kFilterBytes));
}

/// The bytes of the values in `cells`, which are laid out as for Abi.h's callExtern.
int64_t measureCells(const std::vector<Type> &types, const int64_t *cells) {
  int64_t bytes = 0;
  for (const Type &type : types) {
    Tensor value = type.view(reinterpret_cast<const std::byte *>(cells));
    bytes += type.denseBytes(value.shape());
    for (int64_t index = 0; type.scalar == ScalarType::String && index < value.size(); ++index)
      bytes += std::ssize(value.string(index));
    cells += ceilDivide(type.cellSize(), sizeof(int64_t));
  }
  return bytes;
}

} // namespace

struct KernelCall::Services {
  static KernelCall &self(PipecCall *call) { return *static_cast<KernelCall *>(call); }

  static void noteFailure(KernelCall &call) noexcept {
    try {
      call.failureReason = currentError();
    } catch (const std::bad_alloc &) {
      call.context.scheduler.stopWithCurrentError();
    }
  }

  /// No exception may unwind through a kernel.
  template <typename Body>
  static auto guarded(PipecCall *call, Body body) noexcept -> decltype(body(self(call))) {
    try {
      return body(self(call));
    } catch (...) {
      noteFailure(self(call));
      return {};
    }
  }

  /// Scratch memory lasts until its row ends, so a long loop could take any amount.
  static void checkScratch(const KernelCall &call) {
    call.context.pool->requireScratch("the work on one element", call.scratch.allocated());
  }

  template <typename Body>
  static int64_t guardedCodec(PipecCall *call, Body body) noexcept {
    return guarded(call, [&](KernelCall &call) { return runCodec([&] { return body(call); }); });
  }

  static DecodeOptions decodeOptions(const KernelCall &call, int64_t flags, int64_t channels) {
    return {static_cast<int>(channels), (flags & PIPEC_DECODE_EXIF) != 0,
            (flags & PIPEC_DECODE_RAW) != 0, (flags & PIPEC_DECODE_U16) != 0,
            call.context.options.maxPixels};
  }

  static void fail(PipecCall *call, const char *location, const char *message,
                   const int64_t *values) {
    guarded(call, [&](KernelCall &call) {
      call.failureLocation = location ? location : "";
      if (message)
        call.failureReason.emplace(ErrorKind::Data, substitute(message, values));
      return true;
    });
  }

  static void *allocate(PipecCall *call, int64_t bytes) {
    return guarded(call, [&](KernelCall &call) {
      checkScratch(call);
      return call.scratch.allocate(bytes, PIPEC_ALIGNMENT);
    });
  }

  static void *allocateOutput(PipecCall *call, int64_t column, int64_t row,
                              const int64_t *extents) {
    return guarded(call, [&](KernelCall &call) {
      std::span shape(extents, call.kernel.results[column].shape.size());
      if (std::ranges::any_of(shape, [](int64_t extent) { return extent < 0; }))
        throw dataError("a result has a negative extent");
      return call.results.allocate(column, row, shape, call.lasting[column], call.scratch);
    });
  }

  static int64_t endRow(PipecCall *call, int64_t row) {
    return guarded(call, [&](KernelCall &call) {
      Activity::noteProgress();
      call.keepStrings(row);
      call.freeScratch();
      return true;
    });
  }

  static int64_t imageSize(PipecCall *call, const char *data, int64_t bytes, int64_t flags,
                           int64_t *size) {
    return guardedCodec(call, [&](KernelCall &call) {
      ImageSize found =
          readImageSize({data, static_cast<size_t>(bytes)}, decodeOptions(call, flags, 3));
      size[0] = found.height;
      size[1] = found.width;
      return true;
    });
  }

  static int64_t decodeImage(PipecCall *call, const char *data, int64_t bytes, int64_t flags,
                             int64_t channels, int64_t y, int64_t x, int64_t height, int64_t width,
                             void *pixels) {
    return guardedCodec(call, [&](KernelCall &call) {
      runtime::decodeImage({data, static_cast<size_t>(bytes)}, decodeOptions(call, flags, channels),
                           {y, x, height, width}, pixels);
      ++call.context.counters.decodes;
      call.context.counters.decodedPixels += height * width;
      return true;
    });
  }

  static int64_t resize(PipecCall *call, int64_t type, int64_t filter, int64_t channels,
                        const void *source, int64_t height, int64_t width, int64_t rowStride,
                        void *target, int64_t targetHeight, int64_t targetWidth) {
    return guarded(call, [&](KernelCall &call) {
      if (std::min({height, width, targetHeight, targetWidth}) <= 0)
        throw dataError("cannot resize an image of {} x {} to {} x {}", height, width, targetHeight,
                        targetWidth);
      auto resizeAs = [&]<typename Sample>(Sample) {
        ResizeShape shape{channels, height, width, rowStride, targetHeight, targetWidth};
        call.context.pool->requireScratch("this resize", resizeScratch(shape, sizeof(Sample)));
        runtime::resize(static_cast<const Sample *>(source), static_cast<Sample *>(target), shape,
                        filter == PIPEC_RESIZE_BICUBIC ? ResizeFilter::Bicubic
                                                       : ResizeFilter::Bilinear);
      };
      if (channels == 0)
        return true;
      if (type == PIPEC_RESIZE_U8)
        resizeAs(uint8_t{});
      else if (type == PIPEC_RESIZE_F32)
        resizeAs(float{});
      else
        resizeAs(double{});
      return true;
    });
  }

  static int64_t cropBox(PipecCall *call, uint64_t key, int64_t height, int64_t width,
                         double minScale, double maxScale, double minRatio, double maxRatio,
                         int64_t *box) {
    return guarded(call, [&](KernelCall &) {
      ImageWindow drawn =
          drawCropBox(key, {height, width}, {minScale, maxScale}, {minRatio, maxRatio});
      std::ranges::copy(std::array{drawn.y, drawn.x, drawn.height, drawn.width}, box);
      return true;
    });
  }

  static int64_t callExtern(PipecCall *call, int64_t index, const int64_t *arguments,
                            int64_t *results) {
    return guarded(call, [&](KernelCall &call) {
      checkScratch(call);
      ExternSite &site = call.context.externs.at(index);
      call.externCalls.resize(call.context.externs.size());
      std::unique_ptr<ExternCall> &callee = call.externCalls[index];
      if (!callee)
        callee = std::make_unique<ExternCall>(call.context, site);
      std::unique_lock turn(site.turn, std::defer_lock);
      if (site.plan.kind == ExternKind::Function)
        turn.lock();
      callee->callFunction(arguments, results, call.scratch);
      return true;
    });
  }

  static int64_t callBuiltin(PipecCall *call, int64_t index, const int64_t *arguments,
                             int64_t *results) {
    return guarded(call, [&](KernelCall &call) {
      checkScratch(call);
      call.context.builtins->at(index)->call(reinterpret_cast<const std::byte *>(arguments),
                                             reinterpret_cast<std::byte *>(results), call.scratch);
      return true;
    });
  }

  static constexpr PipecServices kTable = {.fail = fail,
                                           .allocate = allocate,
                                           .allocateOutput = allocateOutput,
                                           .endRow = endRow,
                                           .imageSize = imageSize,
                                           .decodeImage = decodeImage,
                                           .resize = resize,
                                           .cropBox = cropBox,
                                           .callExtern = callExtern,
                                           .callBuiltin = callBuiltin};
};

/// A loader that is not profiled never meets these.
struct KernelCall::TimedServices : Services {
  /// The keys of sites are these, and then the built-ins' and the externs' in turn.
  enum : int64_t { kDecodeKey, kResizeKey, kFirstBuiltinKey, kFirstExternKey };

  static int64_t imageSize(PipecCall *call, const char *data, int64_t bytes, int64_t flags,
                           int64_t *size) {
    CallTimer &timer = *self(call).timer;
    // Reading a header is a part of decoding, and is not counted as a call.
    Charge charge(timer.find(Work::Decode));
    if (!Services::imageSize(call, data, bytes, flags, size))
      return false;
    timer.noteImage(data, size[0] * size[1]);
    return true;
  }

  static int64_t decodeImage(PipecCall *call, const char *data, int64_t bytes, int64_t flags,
                             int64_t channels, int64_t y, int64_t x, int64_t height, int64_t width,
                             void *pixels) {
    CallTimer &timer = *self(call).timer;
    int64_t pixelBytes = channels * (flags & PIPEC_DECODE_U16 ? 2 : 1);
    timer.noteDecode(data, height * width, pixelBytes);
    return timer.time(
        kDecodeKey, timer.find(Work::Decode),
        [&] {
          return Services::decodeImage(call, data, bytes, flags, channels, y, x, height, width,
                                       pixels);
        },
        [&] { return height * width * pixelBytes; });
  }

  static int64_t resize(PipecCall *call, int64_t type, int64_t filter, int64_t channels,
                        const void *source, int64_t height, int64_t width, int64_t rowStride,
                        void *target, int64_t targetHeight, int64_t targetWidth) {
    CallTimer &timer = *self(call).timer;
    int64_t sampleBytes = type == PIPEC_RESIZE_U8 ? 1 : type == PIPEC_RESIZE_F32 ? 4 : 8;
    return timer.time(
        kResizeKey, timer.meter().findResize(targetHeight, targetWidth),
        [&] {
          return Services::resize(call, type, filter, channels, source, height, width, rowStride,
                                  target, targetHeight, targetWidth);
        },
        [&] { return targetHeight * targetWidth * channels * sampleBytes; });
  }

  static int64_t keyOf(bool isExtern, int64_t site) {
    return (isExtern ? kFirstExternKey : kFirstBuiltinKey) + 2 * site;
  }

  template <bool IsExtern>
  static constexpr auto kUntimed = IsExtern ? Services::callExtern : Services::callBuiltin;

  /// It needs no frame of its own, since some calls last only nanoseconds.
  template <bool IsExtern>
  static int64_t callSite(PipecCall *call, int64_t site, const int64_t *arguments,
                          int64_t *results) {
    if (self(call).timer->skips(keyOf(IsExtern, site)))
      return kUntimed<IsExtern>(call, site, arguments, results);
    return timeSite<IsExtern>(call, site, arguments, results);
  }

  template <bool IsExtern>
  [[gnu::noinline]] static int64_t timeSite(PipecCall *call, int64_t site, const int64_t *arguments,
                                            int64_t *results) {
    const Context &context = self(call).context;
    return self(call).timer->time(
        keyOf(IsExtern, site),
        IsExtern ? context.recorder->accountOfExtern(site)
                 : context.recorder->accountOfBuiltin(site),
        [&] { return kUntimed<IsExtern>(call, site, arguments, results); },
        [&] {
          return measureCells(IsExtern ? context.plan.externs[site].results
                                       : context.plan.builtins[site].results,
                              results);
        });
  }

  static constexpr PipecServices kTable = [] {
    PipecServices table = Services::kTable;
    table.imageSize = imageSize;
    table.decodeImage = decodeImage;
    table.resize = resize;
    table.callExtern = callSite<true>;
    table.callBuiltin = callSite<false>;
    return table;
  }();
};

const PipecServices *KernelCall::servicesFor(const CallTimer *timer) {
  return timer ? &TimedServices::kTable : &Services::kTable;
}

void KernelCall::keepStrings(int64_t row) {
  for (size_t result : stringResults) {
    Tensor value = results.value(result, row);
    auto *strings = static_cast<PipecString *>(const_cast<void *>(value.data()));
    for (PipecString &string : std::span(strings, value.size())) {
      auto *copy = reinterpret_cast<char *>(lasting[result].allocate(string.size, 1));
      std::copy_n(string.data, string.size, copy);
      string.data = copy;
    }
  }
}

} // namespace pipec::runtime
