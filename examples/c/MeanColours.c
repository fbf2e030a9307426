/* Reads a folder of photographs through photos.pipe, and prints the mean colour of each class. */

#include <pipec/pipec.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct Class {
  int64_t photos;
  double channelSums[3];
} Class;

static PipecStatus openLoader(const char *artifact, const char *root, PipecLoader **loader,
                              PipecError **error) {
  PipecProgram *program = NULL;
  if (pipecProgramLoad(artifact, &program, error) != PIPEC_OK)
    return PIPEC_FAILED;

  /* pipecLoaderCreate reports whatever goes wrong here. */
  PipecOptions *options = pipecOptionsCreate();
  pipecOptionsSetPipeline(options, "evaluate");
  pipecOptionsSetParamString(options, "root", root);
  pipecOptionsSetParamInteger(options, "batch_size", 4);
  pipecOptionsSetEpochs(options, 1);

  PipecStatus status = pipecLoaderCreate(program, options, loader, error);
  pipecOptionsFree(options);
  pipecProgramFree(program);
  return status;
}

static PipecStatus addBatch(const PipecBatch *batch, Class *classes, PipecError **error) {
  PipecTensor images, labels; /* f32[batch, 3, height, width] and i64[batch] */
  if (pipecBatchFieldNamed(batch, "image", &images, error) != PIPEC_OK ||
      pipecBatchFieldNamed(batch, "label", &labels, error) != PIPEC_OK)
    return PIPEC_FAILED;

  const float *value = images.data;
  const int64_t planeSize = images.shape[2] * images.shape[3];
  for (int64_t photo = 0; photo < pipecBatchSamples(batch); ++photo) {
    Class *own = &classes[((const int64_t *)labels.data)[photo]];
    ++own->photos;
    for (int channel = 0; channel < 3; ++channel)
      for (int64_t pixel = 0; pixel < planeSize; ++pixel)
        own->channelSums[channel] += *value++ / (double)planeSize;
  }
  return PIPEC_OK;
}

/* Gives PIPEC_END once the whole epoch is read. */
static PipecStatus readEpoch(PipecLoader *loader, Class *classes, PipecError **error) {
  PipecStatus status = PIPEC_OK;
  PipecBatch *batch = NULL;
  while (status == PIPEC_OK && (status = pipecLoaderNext(loader, &batch, error)) == PIPEC_OK) {
    status = addBatch(batch, classes, error);
    pipecBatchFree(batch);
  }
  return status;
}

static void printClasses(const PipecLoader *loader, const Class *classes) {
  for (int64_t label = 0; label < pipecLoaderClassCount(loader); ++label) {
    const Class *own = &classes[label];
    printf("%s: %" PRId64 " photos", pipecLoaderClassName(loader, label), own->photos);
    for (int channel = 0; channel < 3 && own->photos > 0; ++channel)
      printf("%s %.3f", channel == 0 ? ", mean" : "", own->channelSums[channel] / own->photos);
    printf("\n");
  }
}

int main(int argc, char **argv) {
  if (argc != 3) {
    fprintf(stderr, "usage: %s ARTIFACT FOLDER\nARTIFACT is photos.pipe, built.\n", argv[0]);
    return 2;
  }
  PipecError *error = NULL;
  PipecLoader *loader = NULL;
  Class *classes = NULL;
  if (openLoader(argv[1], argv[2], &loader, &error) == PIPEC_OK)
    classes = calloc(pipecLoaderClassCount(loader), sizeof(Class));

  const int hasSucceeded = classes && readEpoch(loader, classes, &error) == PIPEC_END;
  if (hasSucceeded)
    printClasses(loader, classes);
  else
    fprintf(stderr, "%s\n", error ? pipecErrorText(error) : "error: out of memory");

  free(classes);
  pipecLoaderFree(loader);
  pipecErrorFree(error);
  return hasSucceeded ? 0 : 1;
}
