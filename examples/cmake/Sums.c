/* Adds up the outputs of two pipelines that are linked into this program. */

#include "cubes_pipe.h"
#include "squares_pipe.h"

#include <pipec/pipec.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static PipecError *error;

static PipecStatus check(PipecStatus status) {
  if (status == PIPEC_FAILED) {
    fprintf(stderr, "%s\n", pipecErrorText(error));
    exit(1);
  }
  return status;
}

static void printSum(const struct PipecArtifact *artifact, const char *name) {
  PipecProgram *program = NULL;
  PipecOptions *options = pipecOptionsCreate();
  PipecLoader *loader = NULL;
  check(pipecProgramLinked(artifact, name, &program, &error));
  check(pipecLoaderCreate(program, options, &loader, &error));

  int64_t sum = 0;
  PipecBatch *batch = NULL;
  while (check(pipecLoaderNext(loader, &batch, &error)) != PIPEC_END) {
    PipecTensor values;
    check(pipecBatchField(batch, 0, &values, &error));
    for (int64_t row = 0; row < values.shape[0]; ++row)
      sum += ((const int64_t *)values.data)[row];
    pipecBatchFree(batch);
  }
  printf("%s: %" PRId64 "\n", name, sum);

  pipecLoaderFree(loader);
  pipecOptionsFree(options);
  pipecProgramFree(program);
}

int main(void) {
  printSum(&squares_pipe, "squares");
  printSum(&cubes_pipe, "cubes");
  return 0;
}
