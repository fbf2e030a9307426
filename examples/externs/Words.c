#include <pipec/Callbacks.h>

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static PipecStatus openLines(void *user, PipecExternCall *call, void **instance) {
  const PipecBytes *path = call->arguments[0].data;
  char *name = strndup(path->data, path->size);
  *instance = name ? fopen(name, "r") : NULL;
  free(name);
  return *instance ? PIPEC_OK : call->fail(call, strerror(errno));
}

static PipecStatus nextLine(void *file, PipecExternCall *call) {
  char *line = NULL;
  size_t room = 0;
  ssize_t size = getline(&line, &room, file);
  PipecStatus status = PIPEC_END;
  if (size > 0)
    status =
        pipecAddScalar(call, PIPEC_STRING, &(PipecBytes){line, size - (line[size - 1] == '\n')});
  else if (ferror(file))
    status = call->fail(call, strerror(errno));
  free(line);
  return status;
}

static void closeLines(void *file) { fclose(file); }

static PipecStatus encode(void *user, PipecExternCall *call) {
  const PipecBytes *text = call->arguments[0].data;
  int32_t ids[32];
  if (text->size > 32)
    return call->fail(call, "the word is too long");
  for (int64_t i = 0; i < text->size; ++i)
    ids[i] = text->data[i] - 'a';
  return call->addResult(call, &(PipecTensor){PIPEC_I32, 1, &text->size, ids});
}

static const PipecExtern kExterns[] = {
    {"lines", "string", .open = openLines, .next = nextLine, .close = closeLines},
    {"encode", "string", .function = encode},
};
PIPEC_DEFINE_PLUGIN(kExterns)
