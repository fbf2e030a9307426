/* Tests in C99. Each runs in a process of its own, in a folder where cases.pipe is cases.so. */

#ifndef PIPEC_TEST_C_HARNESS_H
#define PIPEC_TEST_C_HARNESS_H

#include <pipec/pipec.h>

#include <stddef.h>
#include <string.h>

#define TEST(name)                                                                                 \
  static void name(void);                                                                          \
  __attribute__((constructor)) static void register_##name(void) { registerTest(#name, name); }    \
  static void name(void)

#define CHECK(condition) check((condition) != 0, #condition, __FILE__, __LINE__)
#define CHECK_TEXT(actual, expected) CHECK(isText(actual, expected))

/* The call passes `&error`. */
#define OK(call) check((call) == PIPEC_OK, #call, __FILE__, __LINE__)
#define FAILS(call, kind, part)                                                                    \
  check((call) == PIPEC_FAILED && takeError(kind, part), #call, __FILE__, __LINE__)

extern PipecError *error;
extern PipecProgram *program;

void registerTest(const char *name, void (*body)(void));
void check(int holds, const char *text, const char *file, int line);
int isText(const char *actual, const char *expected);
/* Frees `error` if it has that kind and its text holds `part`. */
int takeError(PipecErrorKind kind, const char *part);

PipecOptions *optionsFor(const char *pipeline);
/* Both free the options. */
PipecLoader *create(PipecOptions *options);
PipecStatus tryToRead(PipecOptions *options);

PipecBatch *next(PipecLoader *loader);
PipecTensor field(const PipecBatch *batch, int64_t index);
/* The first value of the next output, which is of i64. */
int64_t nextNumber(PipecLoader *loader);
int isAtEnd(PipecLoader *loader);

/* Defines `gate` to give its argument only once its result is no longer wanted. */
void addClosedGate(PipecOptions *options);
/* Adds 1 to an int. */
void count(void *counter);

#endif /* PIPEC_TEST_C_HARNESS_H */
