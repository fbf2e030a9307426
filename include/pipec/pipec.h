/* The C interface of libpipec_rt, for C99, C++ and any language that can call C. docs/c.md
 * describes it. Later releases add to it, and change nothing that is here.
 *
 * - A function with an `error` returns PIPEC_OK or PIPEC_FAILED. Only on failure, and if `error` is
 *   not null, it stores a new PipecError there. A handle that it was to make is then null.
 * - A function that only looks something up gives -1 or null for a null handle or a wrong index.
 * - Each handle that is not const is the caller's. Free them in any order; freeing null is fine.
 * - What is passed in is copied, and what is handed out lasts as long as its handle, unless a
 *   comment says otherwise. */

#ifndef PIPEC_PIPEC_H
#define PIPEC_PIPEC_H

#include "Callbacks.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct PipecError PipecError;
typedef struct PipecProgram PipecProgram;     /* An artifact that is ready to run. */
typedef struct PipecPipeline PipecPipeline;   /* What a program says of one of its pipelines. */
typedef struct PipecStructure PipecStructure; /* How the flat fields of an output nest. */
typedef struct PipecOptions PipecOptions;
typedef struct PipecLoader PipecLoader;
typedef struct PipecBatch PipecBatch;
typedef struct PipecProfile PipecProfile;

struct PipecArtifact;            /* Of Abi.h. */
struct DLManagedTensor;          /* Of dlpack.h. */
struct DLManagedTensorVersioned; /* Of dlpack.h, from version 1.0 on. */

/* The release of the library that is loaded, as in "0.1.0". */
const char *pipecVersion(void);

/* ---- Errors ---- */

/* Later releases may add kinds. */
typedef enum PipecErrorKind {
  PIPEC_ERROR_NONE = 0,      /* Of a null error. */
  PIPEC_ERROR_USAGE = 1,     /* A wrong call, such as a null argument or an ill-typed parameter. */
  PIPEC_ERROR_DATA = 2,      /* Faulty data, program or artifact, or an extern that failed. */
  PIPEC_ERROR_CANCELLED = 3, /* pipecLoaderCancel was called. */
  PIPEC_ERROR_MEMORY = 4,   /* A budget, or the system's memory, threads or descriptors, ran out. */
  PIPEC_ERROR_DEVICE = 5,   /* A GPU or its driver has failed, or is required and missing. */
  PIPEC_ERROR_TRANSPORT = 6 /* Storage failed, refused or changed. */
} PipecErrorKind;

PipecErrorKind pipecErrorKind(const PipecError *error);
/* The whole diagnostic: "file:line:column: error: message", or "error: message". Like the next two,
 * it gives "" for a null error. */
const char *pipecErrorText(const PipecError *error);
const char *pipecErrorMessage(const PipecError *error);
/* "file:line:column", or "" where no line of the program is at fault. */
const char *pipecErrorLocation(const PipecError *error);
void pipecErrorFree(PipecError *error);

/* ---- Programs ---- */

/* Opens a file written by `pipec build`. */
PipecStatus pipecProgramLoad(const char *path, PipecProgram **program, PipecError **error);
/* The same for an artifact that is linked in. Messages call it `name`, which may be null. */
PipecStatus pipecProgramLinked(const struct PipecArtifact *artifact, const char *name,
                               PipecProgram **program, PipecError **error);
void pipecProgramFree(PipecProgram *program);

int64_t pipecProgramPipelineCount(const PipecProgram *program);
const PipecPipeline *pipecProgramPipeline(const PipecProgram *program, int64_t index);

const char *pipecPipelineName(const PipecPipeline *pipeline);
/* 1 if the first extent of an output counts samples, else 0. */
int32_t pipecPipelineIsBatched(const PipecPipeline *pipeline);

int64_t pipecPipelineParamCount(const PipecPipeline *pipeline);
const char *pipecPipelineParamName(const PipecPipeline *pipeline, int64_t index);
/* As the language spells it, as in "f32[?, 3]". */
const char *pipecPipelineParamType(const PipecPipeline *pipeline, int64_t index);
/* As JSON, or null if it has none. */
const char *pipecPipelineParamDefault(const PipecPipeline *pipeline, int64_t index);

int64_t pipecPipelineFieldCount(const PipecPipeline *pipeline);
/* Its path in the structure, such as "image", "0" or "meta.id"; "" for a lone value. */
const char *pipecPipelineFieldName(const PipecPipeline *pipeline, int64_t index);
const char *pipecPipelineFieldType(const PipecPipeline *pipeline, int64_t index);
/* The index of the field with that path. */
int64_t pipecPipelineFindField(const PipecPipeline *pipeline, const char *name);

typedef enum PipecStructureKind {
  PIPEC_STRUCTURE_NONE = -1, /* Of a null structure. */
  PIPEC_STRUCTURE_FIELD = 0,
  PIPEC_STRUCTURE_TUPLE = 1,
  PIPEC_STRUCTURE_RECORD = 2
} PipecStructureKind;

const PipecStructure *pipecPipelineStructure(const PipecPipeline *pipeline);
PipecStructureKind pipecStructureKind(const PipecStructure *structure);
/* Of a field: its index in a batch. */
int64_t pipecStructureField(const PipecStructure *structure);
int64_t pipecStructureMemberCount(const PipecStructure *structure);
const PipecStructure *pipecStructureMember(const PipecStructure *structure, int64_t index);
/* Only the members of a record have names. */
const char *pipecStructureMemberName(const PipecStructure *structure, int64_t index);

/* ---- Options ----
 *
 * Options keep the error of the first call on them that fails, and pipecLoaderCreate reports it,
 * as it does values that are out of range. So no result here needs to be checked. docs/runtime.md
 * gives the defaults. */

/* Null if memory has run out. One set of options may serve many loaders. */
PipecOptions *pipecOptionsCreate(void);
void pipecOptionsFree(PipecOptions *options);

/* Needed where the program has several. */
PipecStatus pipecOptionsSetPipeline(PipecOptions *options, const char *name);
PipecStatus pipecOptionsSetSeed(PipecOptions *options, uint64_t seed);
/* How many epochs will be read, so that nothing is prepared past the last. */
PipecStatus pipecOptionsSetEpochs(PipecOptions *options, int64_t epochs);
PipecStatus pipecOptionsSetRank(PipecOptions *options, int32_t rank);
PipecStatus pipecOptionsSetWorld(PipecOptions *options, int32_t world);
/* The loader computes and yields only every `parts`th output, from number `part` on. */
PipecStatus pipecOptionsSetPart(PipecOptions *options, int32_t part, int32_t parts);

PipecStatus pipecOptionsSetThreads(PipecOptions *options, int32_t threads);
PipecStatus pipecOptionsSetMemory(PipecOptions *options, int64_t bytes);
PipecStatus pipecOptionsSetCacheMemory(PipecOptions *options, int64_t bytes);

PipecStatus pipecOptionsSetMaxPixels(PipecOptions *options, int64_t pixels);
PipecStatus pipecOptionsSetMaxRecordBytes(PipecOptions *options, int64_t bytes);
PipecStatus pipecOptionsSetMaxLineBytes(PipecOptions *options, int64_t bytes);
PipecStatus pipecOptionsSetMaxNesting(PipecOptions *options, int64_t depth);
PipecStatus pipecOptionsSetRemoteTimeout(PipecOptions *options, double seconds);
/* How long nothing may make progress before a warning, and before an error. 0 is for ever. */
PipecStatus pipecOptionsSetStallWarning(PipecOptions *options, double seconds);
PipecStatus pipecOptionsSetStallTimeout(PipecOptions *options, double seconds);
/* How long pipecLoaderFree waits for work that does not return. 0 is for ever. */
PipecStatus pipecOptionsSetCloseTimeout(PipecOptions *options, double seconds);

/* The ordinal of the CUDA device for `to_device()`. */
PipecStatus pipecOptionsSetDevice(PipecOptions *options, int32_t ordinal);
/* The cudaStream_t that uses the batches. It must outlive the loader and its batches. */
PipecStatus pipecOptionsSetStream(PipecOptions *options, void *stream);
/* Unless 0, it is an error, not a warning, to deliver on the host. */
PipecStatus pipecOptionsSetRequireDevice(PipecOptions *options, int32_t isRequired);

/* Unless 0, each stage is measured, for pipecLoaderProfile. */
PipecStatus pipecOptionsSetProfile(PipecOptions *options, int32_t isProfiled);

/* Is called on any thread, one call at a time, until the loader is freed. `text` is a whole
 * diagnostic, and lasts for the call. A null handler restores the default. */
typedef void (*PipecDiagnosticHandler)(void *user, const char *text);
/* By default warnings go to stderr. */
PipecStatus pipecOptionsOnWarning(PipecOptions *options, PipecDiagnosticHandler handler,
                                  void *user);
/* Gets the error of each element that `ignore_errors` drops. */
PipecStatus pipecOptionsOnSkip(PipecOptions *options, PipecDiagnosticHandler handler, void *user);
/* Gets the error of a stall that no call can return, since the caller's own thread is stuck: in
 * pipecLoaderCreate, or in pipecLoaderNext at -O0. By default it is a warning. */
PipecStatus pipecOptionsOnStuck(PipecOptions *options, PipecDiagnosticHandler handler, void *user);

/* The parameters of the pipeline. An integer may stand for a float, and nothing else converts. */
PipecStatus pipecOptionsSetParamBool(PipecOptions *options, const char *name, int32_t value);
PipecStatus pipecOptionsSetParamInteger(PipecOptions *options, const char *name, int64_t value);
PipecStatus pipecOptionsSetParamFloat(PipecOptions *options, const char *name, double value);
PipecStatus pipecOptionsSetParamString(PipecOptions *options, const char *name, const char *value);
/* Text as on the command line, such as "64" or "[0.7,0.3]", read as the parameter's type. */
PipecStatus pipecOptionsSetParamText(PipecOptions *options, const char *name, const char *text);
/* A list, or a list of lists and so on, of any type but f16 and bf16. Its values convert as those
 * above do. With rank 0 it is one value, such as a string that holds a zero byte. */
PipecStatus pipecOptionsSetParamList(PipecOptions *options, const char *name,
                                     const PipecTensor *values);
/* Numbers of exactly the parameter's element type, which are not copied. They must stay unchanged
 * until `release` is called: once, on any thread, when no options, loader or batch needs them, and
 * even if this call fails. It may be null. */
PipecStatus pipecOptionsSetParamBorrowed(PipecOptions *options, const char *name,
                                         const PipecTensor *values, void (*release)(void *user),
                                         void *user);

/* Defines an extern. Its `release` is called even if this call fails. */
PipecStatus pipecOptionsAddExtern(PipecOptions *options, const PipecExtern *definition);
/* Adds all that a plugin defines. The library stays loaded. */
PipecStatus pipecOptionsLoadPlugin(PipecOptions *options, const char *path);

/* ---- Loaders ----
 *
 * One thread at a time may use a loader, and a call that overlaps another is refused. But any
 * thread may call pipecLoaderCancel, pipecLoaderStat and the functions for profiles. */

/* Binds the parameters and opens the sources. Work starts when the first output is asked for. */
PipecStatus pipecLoaderCreate(const PipecProgram *program, const PipecOptions *options,
                              PipecLoader **loader, PipecError **error);
/* Stops its work, and waits for it until the close timeout. An extern may be running after that,
 * so free its data in its `release`. No other call may be in progress. */
void pipecLoaderFree(PipecLoader *loader);

/* Waits for the next output. At the end of an epoch it gives PIPEC_END and a null batch, and the
 * call after that starts the next epoch. A failure repeats until the loader is moved. */
PipecStatus pipecLoaderNext(PipecLoader *loader, PipecBatch **batch, PipecError **error);
/* Waits at most `seconds`, and says whether pipecLoaderNext would now return at once. */
PipecStatus pipecLoaderWaitFor(PipecLoader *loader, double seconds, int32_t *isReady,
                               PipecError **error);
/* Stops all work for good. Calls that wait fail at once. Not for a signal handler. */
PipecStatus pipecLoaderCancel(PipecLoader *loader, PipecError **error);

/* The epoch that the next output is drawn from, counted from 0. */
int64_t pipecLoaderEpoch(const PipecLoader *loader);
/* Moves to the start of an epoch, unless a state in that epoch has just been loaded. */
PipecStatus pipecLoaderSetEpoch(PipecLoader *loader, int64_t epoch, PipecError **error);
/* Moves to the next epoch if the present one has been begun. */
PipecStatus pipecLoaderStartPass(PipecLoader *loader, PipecError **error);

/* The position after the last output delivered. The loader keeps the bytes until the next call of
 * this function. */
PipecStatus pipecLoaderSaveState(PipecLoader *loader, PipecBytes *state, PipecError **error);
/* Moves to a saved position. If the state is refused, the loader stays where it was. */
PipecStatus pipecLoaderLoadState(PipecLoader *loader, const void *data, int64_t size,
                                 PipecError **error);

/* The outputs in one epoch, or -1 where only running it would tell. The first call may have to
 * index files of records. */
PipecStatus pipecLoaderLength(PipecLoader *loader, int64_t *length, PipecError **error);
/* The same, but -1 unless it is known at no cost. */
int64_t pipecLoaderKnownLength(const PipecLoader *loader);

/* The classes of the first `image_folder`, in the order of their labels. */
int64_t pipecLoaderClassCount(const PipecLoader *loader);
const char *pipecLoaderClassName(const PipecLoader *loader, int64_t label);

const PipecPipeline *pipecLoaderPipeline(const PipecLoader *loader);
int32_t pipecLoaderThreads(const PipecLoader *loader);
int32_t pipecLoaderRank(const PipecLoader *loader);
int32_t pipecLoaderWorld(const PipecLoader *loader);
/* The ordinal of the CUDA device that it delivers to, or -1 for the host. */
int32_t pipecLoaderDevice(const PipecLoader *loader);

/* A total since the loader was made, such as "bytes_read". Counts are exact up to 2^53. */
PipecStatus pipecLoaderStat(const PipecLoader *loader, const char *name, double *value,
                            PipecError **error);
/* The names of all of them. An index may differ between releases. */
int64_t pipecStatCount(void);
const char *pipecStatName(int64_t index);

/* ---- Profiles ----
 *
 * These need pipecOptionsSetProfile. docs/profiling.md lists the statistics. */

/* The figures up to now. They do not change afterwards, and any threads may read them at once. */
PipecStatus pipecLoaderProfile(const PipecLoader *loader, PipecProfile **profile,
                               PipecError **error);
void pipecProfileFree(PipecProfile *profile);
/* Each replaces the file: with an SVG image of the run so far, or with a trace for Perfetto. */
PipecStatus pipecLoaderWriteTimeline(const PipecLoader *loader, const char *path,
                                     PipecError **error);
PipecStatus pipecLoaderWriteTrace(const PipecLoader *loader, const char *path, PipecError **error);

/* What `pipec profile` prints. */
const char *pipecProfileText(const PipecProfile *profile);
/* All of it, with each stage's lines, the advice and the forecast for a cache. */
const char *pipecProfileJson(const PipecProfile *profile);
/* "FILE:LINE: " and what is slow there, or "consumer". */
const char *pipecProfileBottleneck(const PipecProfile *profile);
/* Of the whole run, such as "wait_seconds". */
PipecStatus pipecProfileStat(const PipecProfile *profile, const char *name, double *value,
                             PipecError **error);

int64_t pipecProfileStageCount(const PipecProfile *profile);
const char *pipecProfileStageName(const PipecProfile *profile, int64_t stage);
/* "file:line:column". */
const char *pipecProfileStageLocation(const PipecProfile *profile, int64_t stage);
/* Such as "elements" or "cpu_seconds". */
PipecStatus pipecProfileStageStat(const PipecProfile *profile, int64_t stage, const char *name,
                                  double *value, PipecError **error);

/* The kinds of work in a stage, such as "decode_image". An index may differ between profiles. */
int64_t pipecProfilePartCount(const PipecProfile *profile, int64_t stage);
const char *pipecProfilePartName(const PipecProfile *profile, int64_t stage, int64_t part);
const char *pipecProfilePartLocation(const PipecProfile *profile, int64_t stage, int64_t part);
PipecStatus pipecProfilePartStat(const PipecProfile *profile, int64_t stage, int64_t part,
                                 const char *name, double *value, PipecError **error);

/* ---- Batches ----
 *
 * Nothing overwrites the memory of a batch while a handle or a DLPack tensor refers to it, even
 * when the loader is gone. Any threads may read a batch at once. */

/* Makes another handle to the same memory. */
PipecStatus pipecBatchShare(const PipecBatch *batch, PipecBatch **shared, PipecError **error);
void pipecBatchFree(PipecBatch *batch);

const PipecPipeline *pipecBatchPipeline(const PipecBatch *batch);
/* The first extent where the pipeline is batched, else 1. */
int64_t pipecBatchSamples(const PipecBatch *batch);

/* A view of a field. Its shape and strings are on the host, and its numbers on the batch's device.
 */
PipecStatus pipecBatchField(const PipecBatch *batch, int64_t index, PipecTensor *view,
                            PipecError **error);
PipecStatus pipecBatchFieldNamed(const PipecBatch *batch, const char *name, PipecTensor *view,
                                 PipecError **error);

/* A field of numbers or bools as a DLPack tensor, with no copy. It keeps the memory until its
 * `deleter` is called, on any thread. It is flagged read-only where the memory may belong to a
 * cache or a parameter. */
PipecStatus pipecBatchToDlpack(const PipecBatch *batch, int64_t index,
                               struct DLManagedTensorVersioned **tensor, PipecError **error);
/* The same for DLPack before 1.0. That has no flags, so what would be read-only is copied. */
PipecStatus pipecBatchToLegacyDlpack(const PipecBatch *batch, int64_t index,
                                     struct DLManagedTensor **tensor, PipecError **error);

/* The ordinal of the CUDA device that holds its numbers, or -1 for the host. */
int32_t pipecBatchDevice(const PipecBatch *batch);
/* The cudaEvent_t that passes when it is complete, or null on the host. */
void *pipecBatchEvent(const PipecBatch *batch);
/* Lets another cudaStream_t than the loader's use the batch. That stream must exist until nothing
 * refers to the memory. Does nothing on the host. */
PipecStatus pipecBatchUseOn(const PipecBatch *batch, void *stream, PipecError **error);
/* Waits for the batch and copies it to the host. One that is there already is shared. */
PipecStatus pipecBatchToHost(const PipecBatch *batch, PipecBatch **onHost, PipecError **error);

#ifdef __cplusplus
}
#endif

#endif /* PIPEC_PIPEC_H */
