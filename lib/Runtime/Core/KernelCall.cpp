// Implements the runtime's side of Abi.h.

#include "Core/KernelCall.h"

#include "Core/Activity.h"
#include "Core/CropBox.h"
#include "Core/Messages.h"
#include "pipec/Runtime/Codecs/Image.h"
#include "pipec/Runtime/Kernels/Resize.h"

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstring>
#include <utility>

namespace pipec::runtime {
namespace {

/// A kernel runs on this many rows while the payloads of the next are fetched.
constexpr int64_t kStripRows = 2;
/// One that may block runs on up to this many between looks at the clock.
constexpr int64_t kBlockingStripRows = 8;
constexpr int64_t kMostExpectedBytes = 1024;
constexpr int64_t kCacheLine = 64;

/// A kernel numbers inputs and results alike, so a column whose rows go to `offset` and on is
/// passed as if it began that many cells earlier.
const void *shifted(const void *cells, int64_t offset, size_t cellSize) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the address lies outside the column.
  return reinterpret_cast<const void *>(reinterpret_cast<uintptr_t>(cells) - offset * cellSize);
}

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

  /// libwebp and libspng call an image corrupt when they run out of memory, and `ignore_errors`
  /// would skip it.
  template <typename Body>
  static int64_t guardedCodec(PipecCall *call, Body body) noexcept {
    return guarded(call, [&](KernelCall &call) {
      errno = 0;
      try {
        return body(call);
      } catch (const ImageError &) {
        if (errno == ENOMEM)
          throw std::bad_alloc();
        throw;
      }
    });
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
      if (!call.builtins)
        call.builtins = &builtinSitesOf(call.context);
      call.builtins->at(index)->call(reinterpret_cast<const std::byte *>(arguments),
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

KernelCall::KernelCall(Scope &scope, const KernelPlan &kernel, Results &results,
                       int64_t scratchHint)
    : PipecCall{.services = &Services::kTable, .values = scope.values.cells()}, scope(scope),
      context(scope.context), kernel(kernel), results(results),
      scratch(context.makeArena(scratchHint)) {
  for (size_t result = 0; result < kernel.results.size(); ++result)
    if (kernel.results[result].scalar == ScalarType::String)
      stringResults.push_back(result);
}

int64_t KernelCall::runRows(const Schema &schema, const Chunk &input, int64_t first, int64_t last,
                            int64_t offset, const Pass &pass, const std::string &location,
                            Seconds patience) {
  lasting.reserve(kernel.results.size());
  while (lasting.size() < kernel.results.size())
    lasting.push_back(context.makeArena(context.guess(pass, input.rows)));
  std::vector<const void *> inputColumns(schema.fieldCount);
  for (size_t field : kernel.reads)
    inputColumns[field] =
        shifted(input.columns[field].cells(), offset, schema.columns[field].cellSize);
  std::vector<void *> outputColumns(kernel.results.size());
  for (size_t result = 0; result < outputColumns.size(); ++result)
    outputColumns[result] = results.dense(result);
  std::vector<uint64_t> rowKeys(kernel.draws ? last - first : 0);
  for (int64_t row = first; kernel.draws && row < last; ++row) {
    RowMarks marks =
        schema.marks.rounds ? input.marks(schema, row) : RowMarks{input.identities(schema)[row]};
    rowKeys[row - first] = rowKey(context.options.seed, pass.epoch, marks.identity,
                                  pass.rounds + scope.parent.rounds + marks.rounds);
  }
  std::vector<uint8_t> pads(kernel.padding ? last - first : 0);
  for (int64_t row = first; kernel.padding && row < last; ++row)
    pads[row - first] = scope.parent.isPadding || input.marks(schema, row).isPadding;
  if (kernel.padding)
    padding = static_cast<const uint8_t *>(shifted(pads.data(), offset + first, 1));
  this->inputs = inputColumns.data();
  this->outputs = outputColumns.data();
  epoch = pass.epoch;
  if (kernel.draws)
    keys = static_cast<const uint64_t *>(shifted(rowKeys.data(), offset + first, sizeof(uint64_t)));

  for (int64_t row = first; input.hasFailures() && row < last; ++row)
    if (Failure failure = input.failure(row))
      results.fail(offset + row, failure);
  bool readsPayloads = std::ranges::any_of(
      kernel.reads, [&](size_t field) { return schema.columns[field].type.hasPayload(); });
  int64_t strip = readsPayloads && kernel.function ? kStripRows : input.rows;
  std::optional<Stopwatch> watch;
  if (kernel.cost == Cost::Blocking) {
    strip = 1;
    watch.emplace();
  }
  input.forEachSoundRun([&](int64_t begin, int64_t end) {
    for (int64_t row = std::max(begin, first); row < std::min(end, last);) {
      int64_t stop = std::min({row + strip, end, last});
      expectPayloads(schema, input, stop, std::min(stop + strip, end));
      row = (kernel.function ? kernel.function(this, offset + row, offset + stop)
                             : copyRows(schema, offset + row, offset + stop)) -
            offset;
      freeScratch();
      Activity::noteProgress();
      if (row < stop) {
        results.fail(offset + row, takeFailure(describeOrigin(schema, input, row), location));
        ++row;
      }
      if (watch) {
        context.scheduler.throwIfCancelled();
        strip = std::min(2 * strip, kBlockingStripRows);
        last = watch->elapsed() > patience ? row : last;
      }
    }
  });

  for (size_t result = 0; result < lasting.size(); ++result) {
    totalLasting += lasting[result].allocated();
    if (results.payloads(result))
      results.payloads(result)->adopt(lasting[result]);
  }
  return last;
}

Failure KernelCall::takeFailure(const std::string &origin, const std::string &location) {
  Error reason = std::exchange(failureReason, std::nullopt).value_or(dataError("a kernel failed"));
  std::string place = failureLocation.empty() ? location : std::exchange(failureLocation, {});
  size_t calls = std::min(place.find('\n'), place.size());
  return makeFailure(
      {failureKind(reason),
       (origin.empty() ? "" : origin + ": ") + reason.message() + place.substr(calls),
       place.substr(0, calls), reason.cause()});
}

/// After a shuffle each row lies somewhere else in memory, and a small one is over before the
/// CPU's own prefetcher has found it.
void KernelCall::expectPayloads(const Schema &schema, const Chunk &input, int64_t begin,
                                int64_t end) const {
  for (size_t field : kernel.reads) {
    const Type &type = schema.columns[field].type;
    for (int64_t row = begin; row < end && type.hasPayload(); ++row) {
      const std::byte *cell = input.cell(schema, field, row);
      PipecString span = {};
      if (type.isTensor) {
        Tensor value = type.view(cell);
        span = {static_cast<const char *>(value.data()), type.denseBytes(value.shape())};
      } else {
        std::memcpy(&span, cell, sizeof span);
      }
      for (int64_t at = 0; at < std::min(span.size, kMostExpectedBytes); at += kCacheLine)
        __builtin_prefetch(span.data + at);
    }
  }
}

int64_t KernelCall::copyRows(const Schema &schema, int64_t begin, int64_t end) {
  auto cell = [&](size_t field, int64_t row) {
    return static_cast<const std::byte *>(
        shifted(inputs[field], -row, schema.columns[field].cellSize));
  };
  std::vector<size_t> tensors;
  for (size_t field = 0; field < schema.fieldCount; ++field) {
    size_t size = schema.columns[field].cellSize;
    if (kernel.results[field].isTensor)
      tensors.push_back(field);
    else
      std::memcpy(results.dense(field) + begin * size, cell(field, begin), (end - begin) * size);
  }
  if (tensors.empty() && stringResults.empty())
    return end;
  for (int64_t row = begin; row < end; ++row) {
    for (size_t field : tensors) {
      const Type &type = kernel.results[field];
      Tensor value = type.view(cell(field, row));
      int64_t bytes = type.denseBytes(value.shape());
      void *slot = results.dense(field)
                       ? results.dense(field) + row * bytes
                       : Services::allocateOutput(this, field, row, value.shape().data());
      if (!slot)
        return row;
      std::memcpy(slot, value.data(), bytes);
    }
    if (!Services::endRow(this, row))
      return row;
  }
  return end;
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

void KernelCall::freeScratch() {
  mostScratch = std::max(mostScratch, scratch.allocated());
  scratch.reset();
}

} // namespace pipec::runtime
