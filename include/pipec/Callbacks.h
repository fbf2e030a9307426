/* How C code defines a program's externs. A plugin needs this header alone, and links nothing.
 * docs/externs.md describes it.
 *
 * Any change to a layout or a meaning here needs a new PIPEC_CALLBACKS_VERSION. */

#ifndef PIPEC_CALLBACKS_H
#define PIPEC_CALLBACKS_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PIPEC_CALLBACKS_VERSION 1

/* A bool is a byte, and a string is a PipecBytes. */
typedef enum PipecType {
  PIPEC_BOOL,
  PIPEC_U8,
  PIPEC_U16,
  PIPEC_U32,
  PIPEC_I8,
  PIPEC_I16,
  PIPEC_I32,
  PIPEC_I64,
  PIPEC_F16,
  PIPEC_BF16,
  PIPEC_F32,
  PIPEC_F64,
  PIPEC_STRING
} PipecType;

/* Any bytes, with no terminator. */
typedef struct PipecBytes {
  const char *data;
  int64_t size;
} PipecBytes;

/* Contiguous, row-major values. A scalar has rank 0. */
typedef struct PipecTensor {
  int32_t type; /* A PipecType. */
  int32_t rank;
  const int64_t *shape;
  const void *data;
} PipecTensor;

typedef enum PipecStatus {
  PIPEC_OK,
  PIPEC_END, /* Only from `next`: there are no more elements. */
  PIPEC_FAILED
} PipecStatus;

/* One call of a callback, valid until that returns. Tuples and records are flat here: their fields
 * stand in the order of the declaration. */
typedef struct PipecExternCall PipecExternCall;
struct PipecExternCall {
  /* Every callback of a source gets the source's arguments. */
  int64_t argumentCount;
  const PipecTensor *arguments;

  /* As declared: no data, and -1 for the extent `?`. */
  int64_t resultCount;
  const PipecTensor *resultTypes;

  /* Copies the next result. A wrong type or shape fails the call. */
  PipecStatus (*addResult)(PipecExternCall *call, const PipecTensor *value);

  /* Fails the call with a copy of `message`, and returns PIPEC_FAILED. */
  PipecStatus (*fail)(PipecExternCall *call, const char *message);

  /* Whether the result is no longer wanted. A callback that may wait for long should ask. */
  int32_t (*isCancelled)(const PipecExternCall *call);
};

/* The flags of a definition. */
enum {
  /* Several threads may call `get` on one instance at once. */
  PIPEC_CONCURRENT_GET = 1,
  /* It takes turns with all others that have this flag, as under Python's GIL. Only the profiler
   * uses that. */
  PIPEC_SHARED_LOCK = 2
};

/* A function sets `function`. A source sets `open`, and either `next` or both `length` and `get`.
 * What is not set is zero. */
typedef struct PipecExtern {
  const char *name;
  /* Optional: the types that it takes, as in "i64, f32[?, 3]", which the program's declaration must
   * fit. "f32[*]" stands for any shape, and "*" for any type. */
  const char *parameters;
  int64_t flags;

  void *user;
  /* Optional. Called once, when nothing refers to the definition any more. */
  void (*release)(void *user);

  PipecStatus (*function)(void *user, PipecExternCall *call);

  PipecStatus (*open)(void *user, PipecExternCall *call, void **instance);
  PipecStatus (*next)(void *instance, PipecExternCall *call);
  PipecStatus (*length)(void *instance, PipecExternCall *call, int64_t *length);
  PipecStatus (*get)(void *instance, PipecExternCall *call, int64_t index);
  /* Optional. Called once for each `open` that succeeded. */
  void (*close)(void *instance);
} PipecExtern;

typedef struct PipecPlugin {
  int64_t version; /* First in every version. */
  int64_t externCount;
  const PipecExtern *externs;
} PipecPlugin;

/* What a plugin exports. It is called each time that the plugin is loaded. */
#define PIPEC_PLUGIN_SYMBOL "pipec_plugin"
__attribute__((visibility("default"))) const PipecPlugin *pipec_plugin(void);

/* Defines that function, given an array of PipecExtern. */
#define PIPEC_DEFINE_PLUGIN(externs)                                                               \
  const PipecPlugin *pipec_plugin(void) {                                                          \
    static const PipecPlugin plugin = {PIPEC_CALLBACKS_VERSION,                                    \
                                       sizeof(externs) / sizeof((externs)[0]), (externs)};         \
    return &plugin;                                                                                \
  }

static inline PipecStatus pipecAddScalar(PipecExternCall *call, PipecType type, const void *value) {
  const int64_t noExtent = 0;
  const PipecTensor scalar = {(int32_t)type, 0, &noExtent, value};
  return call->addResult(call, &scalar);
}

#ifdef __cplusplus
}
#endif

#endif /* PIPEC_CALLBACKS_H */
