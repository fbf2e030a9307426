#include "Harness.h"

#include <pipec/Abi.h>

#include <dlfcn.h>

static const PipecPipeline *findPipeline(const char *name) {
  for (int64_t i = 0; i < pipecProgramPipelineCount(program); ++i)
    if (isText(pipecPipelineName(pipecProgramPipeline(program, i)), name))
      return pipecProgramPipeline(program, i);
  return NULL;
}

TEST(tellsItsRelease) { CHECK_TEXT(pipecVersion(), PIPEC_RELEASE); }

TEST(listsParameters) {
  const PipecPipeline *nested = findPipeline("nested");
  CHECK(pipecPipelineParamCount(nested) == 2);
  CHECK_TEXT(pipecPipelineParamName(nested, 0), "name");
  CHECK_TEXT(pipecPipelineParamType(nested, 0), "string");
  CHECK(!pipecPipelineParamDefault(nested, 0));
  CHECK_TEXT(pipecPipelineParamDefault(nested, 1), "2");
  CHECK(!pipecPipelineParamName(nested, 2) && !pipecPipelineParamType(nested, -1));
  CHECK(!pipecProgramPipeline(program, pipecProgramPipelineCount(program)));
}

TEST(listsFields) {
  const PipecPipeline *nested = findPipeline("nested");
  CHECK(pipecPipelineIsBatched(nested) == 1 && pipecPipelineIsBatched(findPipeline("rows")) == 0);
  CHECK(pipecPipelineFieldCount(nested) == 3);
  CHECK_TEXT(pipecPipelineFieldName(nested, 2), "pair.1");
  CHECK_TEXT(pipecPipelineFieldType(nested, 2), "f32[?, 3]");
  CHECK(pipecPipelineFindField(nested, "pair.0") == 1);
  CHECK(pipecPipelineFindField(nested, "pair") == -1 && !pipecPipelineFieldName(nested, 3));
}

TEST(describesTheStructure) {
  const PipecStructure *record = pipecPipelineStructure(findPipeline("nested"));
  CHECK(pipecStructureKind(record) == PIPEC_STRUCTURE_RECORD);
  CHECK(pipecStructureMemberCount(record) == 2 && pipecStructureField(record) == -1);
  CHECK_TEXT(pipecStructureMemberName(record, 1), "pair");

  const PipecStructure *tuple = pipecStructureMember(record, 1);
  CHECK(pipecStructureKind(tuple) == PIPEC_STRUCTURE_TUPLE);
  CHECK(!pipecStructureMemberName(tuple, 0) && !pipecStructureMember(tuple, 2));

  const PipecStructure *leaf = pipecStructureMember(tuple, 1);
  CHECK(pipecStructureKind(leaf) == PIPEC_STRUCTURE_FIELD && pipecStructureField(leaf) == 2);
}

TEST(runsAnArtifactThatIsInMemory) {
  void *library = dlopen("./cases.so", RTLD_NOW);
  const PipecArtifact *artifact = dlsym(library, PIPEC_ARTIFACT_SYMBOL);
  pipecProgramFree(program);

  PipecArtifact newer = *artifact;
  newer.abiVersion = 1000;
  FAILS(pipecProgramLinked(&newer, "train", &program, &error), PIPEC_ERROR_DATA, "'train'");
  CHECK(!program);

  OK(pipecProgramLinked(artifact, NULL, &program, &error));
  PipecLoader *loader = create(optionsFor("numbers"));
  CHECK(nextNumber(loader) == 0);
  CHECK(nextNumber(loader) == 4);
  pipecLoaderFree(loader);
}
