/* The contract between an artifact and the runtime. docs/artifact.md describes the plan.
 *
 * Any change to a layout or a meaning here needs a new PIPEC_ABI_VERSION. */

#ifndef PIPEC_ABI_H
#define PIPEC_ABI_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PIPEC_ABI_VERSION 1

/* The one symbol that an artifact exports: a PipecArtifact. */
#define PIPEC_ARTIFACT_SYMBOL "pipec_artifact"

/* Scratch memory and the start of each dense output column have this alignment. */
#define PIPEC_ALIGNMENT 64

typedef struct PipecString {
  const char *data;
  int64_t size;
} PipecString;

typedef struct PipecCall PipecCall;

/* Flags of imageSize and decodeImage. */
enum { PIPEC_DECODE_EXIF = 1, PIPEC_DECODE_RAW = 2, PIPEC_DECODE_U16 = 4 };

/* Element types and filters of resize. */
enum { PIPEC_RESIZE_U8 = 0, PIPEC_RESIZE_F32 = 1, PIPEC_RESIZE_F64 = 2 };
enum { PIPEC_RESIZE_BILINEAR = 0, PIPEC_RESIZE_BICUBIC = 1 };

/* What a kernel may ask of the runtime. No service throws. One that can fail keeps its reason and
 * returns zero or null, after which the kernel calls `fail` with a null message. */
typedef struct PipecServices {
  /* Fails the current row. `location` is "file:line:column". Each "{}" in `message` stands for the
   * next of `values`; after "%g", that is the bits of a double. */
  void (*fail)(PipecCall *call, const char *location, const char *message, const int64_t *values);

  /* Scratch memory that lasts until the row ends or fails. */
  void *(*allocate)(PipecCall *call, int64_t bytes);

  /* The storage for one row of an output whose type has a `?` extent. `extents` has them all. */
  void *(*allocateOutput)(PipecCall *call, int64_t column, int64_t row, const int64_t *extents);

  /* Copies the bytes of the row's output strings to lasting storage, then frees its scratch
   * memory. A kernel with neither need not call it. Can fail. */
  int64_t (*endRow)(PipecCall *call, int64_t row);

  /* Writes the height and width of an encoded image to `size`. Can fail. */
  int64_t (*imageSize)(PipecCall *call, const char *data, int64_t bytes, int64_t flags,
                       int64_t *size);

  /* Decodes a window of an image to contiguous HWC `pixels`. Can fail. */
  int64_t (*decodeImage)(PipecCall *call, const char *data, int64_t bytes, int64_t flags,
                         int64_t channels, int64_t y, int64_t x, int64_t height, int64_t width,
                         void *pixels);

  /* Resamples HWC `source`, whose rows are `rowStride` elements apart, to contiguous `target`.
   * Can fail. */
  int64_t (*resize)(PipecCall *call, int64_t type, int64_t filter, int64_t channels,
                    const void *source, int64_t height, int64_t width, int64_t rowStride,
                    void *target, int64_t targetHeight, int64_t targetWidth);

  /* Draws a box as torchvision's RandomResizedCrop does, and writes y, x, height, width. Can fail,
   * on an empty image or bounds that are not positive and ordered. */
  int64_t (*cropBox)(PipecCall *call, uint64_t key, int64_t height, int64_t width, double minScale,
                     double maxScale, double minRatio, double maxRatio, int64_t *box);

  /* Calls the plan's extern number `site`. Arguments and results are one cell after another, each
   * padded to 8 bytes. What the results point to is scratch memory, and has the declared static
   * extents. Can fail. */
  int64_t (*callExtern)(PipecCall *call, int64_t site, const int64_t *arguments, int64_t *results);

  /* The same for the plan's built-in function number `site`. */
  int64_t (*callBuiltin)(PipecCall *call, int64_t site, const int64_t *arguments, int64_t *results);

  /* The rest serve a launcher: a kernel that runs on the host and has its loops run on the GPU. Its
   * input and output tensors of numbers, also those of allocateOutput, are in device memory. Its
   * scalars, strings, cells and values are not. Each of these can fail. */

  /* Device memory that lasts until the launches of the row have run. */
  void *(*deviceAllocate)(PipecCall *call, int64_t bytes);

  /* Queues a copy to the device. `source` may change as soon as this returns. */
  int64_t (*deviceWrite)(PipecCall *call, void *target, const void *source, int64_t bytes);

  /* Waits for what is queued, then copies to the host. Fails if the fault flag is set. */
  int64_t (*deviceRead)(PipecCall *call, void *target, const void *source, int64_t bytes);

  /* Queues an entry of the artifact's PTX. Its parameters are 64 bits each: the address of an
   * int32_t fault flag, then `arguments`. A thread whose check fails sets the flag, and the runtime
   * then has the host's kernel find the reason. */
  int64_t (*launch)(PipecCall *call, const char *entry, int64_t blocks, int64_t threadsPerBlock,
                    const int64_t *arguments, int64_t count);
} PipecServices;

/* The data of one kernel call.
 *
 * A column that a kernel reads is an array with one cell for each row:
 *   - a scalar is its own cell; a bool is a byte that holds 0 or 1;
 *   - a string is a PipecString;
 *   - a tensor is a pointer to its contiguous, row-major elements, then an int64_t for each of
 *     its extents.
 *
 * A column that it writes is dense: row after row of elements, with no cells. Where the type has
 * a `?` extent there is no such column, and the kernel calls allocateOutput. */
struct PipecCall {
  const PipecServices *services;
  const void *const *inputs; /* One column for each field of the input element. */
  void *const *outputs;      /* One column for each result of the kernel. */
  const void *const *values; /* One cell for each value of the pipeline, parameters first. */
  const uint64_t *keys;      /* Each row's random key. Null unless the plan says "draws". */
  int64_t epoch;
  const uint8_t *padding; /* 1 for each row that pads. Null unless the plan says "padding". */
};

/* Computes rows [begin, end) in order. Returns `end`, or the row that failed. */
typedef int64_t (*PipecKernel)(PipecCall *call, int64_t begin, int64_t end);

typedef struct PipecArtifact {
  int64_t abiVersion;      /* First in every version. */
  const char *cpuFeatures; /* What the kernels need, in LLVM's names, separated by commas. */
  const char *plan;        /* JSON. */
  int64_t kernelCount;
  const PipecKernel *kernels;
  const char *ptx; /* What the launchers launch. Null if there are none. */
} PipecArtifact;

/* Site `n` of a row has the key `rowKey + n * PIPEC_SITE_STRIDE`. A draw is Philox4x32-10 with
 * that key (low word first) on the counter (low word of i, high word of i, 0, 0), where i counts
 * the site's draws. */
#define PIPEC_SITE_STRIDE UINT64_C(0x9E3779B97F4A7C15)

/* The x86 features that an artifact may use and the runtime can test for. */
#define PIPEC_CPU_FEATURES(X)                                                                      \
  X("sse3")                                                                                        \
  X("ssse3")                                                                                       \
  X("sse4.1")                                                                                      \
  X("sse4.2")                                                                                      \
  X("popcnt")                                                                                      \
  X("avx")                                                                                         \
  X("avx2")                                                                                        \
  X("fma")                                                                                         \
  X("f16c")                                                                                        \
  X("bmi")                                                                                         \
  X("bmi2")                                                                                        \
  X("avx512f")                                                                                     \
  X("avx512bw")                                                                                    \
  X("avx512dq")                                                                                    \
  X("avx512vl")                                                                                    \
  X("avx512vbmi")

#ifdef __cplusplus
}
#endif

#endif /* PIPEC_ABI_H */
