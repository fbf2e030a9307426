#include "Harness.h"

#include <stdio.h>

static int startsWith(const char *path, const char *start) {
  char text[32] = "";
  FILE *file = fopen(path, "r");
  int holds = file && fgets(text, sizeof text, file) && strstr(text, start) == text;
  return file && fclose(file) == 0 && holds;
}

TEST(aProfileCountsEachStageAndOutlastsItsLoader) {
  PipecOptions *options = optionsFor("photos");
  pipecOptionsSetParamString(options, "root", "photos");
  pipecOptionsSetEpochs(options, 1);
  pipecOptionsSetProfile(options, 1);
  PipecLoader *loader = create(options);
  for (int photo = 0; photo < 13; ++photo)
    pipecBatchFree(next(loader));
  PipecProfile *profile = NULL;
  OK(pipecLoaderProfile(loader, &profile, &error));
  OK(pipecLoaderWriteTimeline(loader, "photos.svg", &error));
  OK(pipecLoaderWriteTrace(loader, "photos.json", &error));
  FAILS(pipecLoaderWriteTrace(loader, "missing/photos.json", &error), PIPEC_ERROR_DATA,
        "cannot write 'missing/photos.json'");
  pipecLoaderFree(loader);
  CHECK(startsWith("photos.svg", "<svg ") && startsWith("photos.json", "{"));

  double value = 0;
  OK(pipecProfileStat(profile, "samples", &value, &error));
  CHECK(value == 13);
  int64_t map = 0, decode = 0;
  while (map < pipecProfileStageCount(profile) &&
         !isText(pipecProfileStageName(profile, map), "map"))
    ++map;
  OK(pipecProfileStageStat(profile, map, "elements", &value, &error));
  CHECK(value == 13);
  while (decode < pipecProfilePartCount(profile, map) &&
         !isText(pipecProfilePartName(profile, map, decode), "decode_image"))
    ++decode;
  OK(pipecProfilePartStat(profile, map, decode, "calls", &value, &error));
  CHECK(value == 13);
  CHECK(strstr(pipecProfileStageLocation(profile, map), "cases.pipe:48:"));
  CHECK(strstr(pipecProfilePartLocation(profile, map, decode), "cases.pipe:48:"));
  CHECK(strstr(pipecProfileText(profile), pipecProfileBottleneck(profile)));
  CHECK(strstr(pipecProfileJson(profile), "\"samples\": 13"));

  FAILS(pipecProfileStageStat(profile, map, "speed", &value, &error), PIPEC_ERROR_USAGE,
        "cpu_seconds");
  FAILS(pipecProfilePartStat(profile, map, 99, "calls", &value, &error), PIPEC_ERROR_USAGE,
        "out of range");
  CHECK(!pipecProfileStageName(profile, -1) && pipecProfilePartCount(profile, 99) == -1);
  pipecProfileFree(profile);
}

TEST(aProfileMustBeAskedFor) {
  PipecLoader *loader = create(optionsFor("numbers"));
  PipecProfile *profile = NULL;
  double value = 0;
  FAILS(pipecLoaderProfile(loader, &profile, &error), PIPEC_ERROR_USAGE, "not profiled");
  FAILS(pipecLoaderWriteTimeline(loader, "none.svg", &error), PIPEC_ERROR_USAGE, "not profiled");
  FAILS(pipecProfileStat(profile, "samples", &value, &error), PIPEC_ERROR_USAGE, "'profile'");
  CHECK(!pipecProfileText(profile) && pipecProfileStageCount(profile) == -1);
  pipecLoaderFree(loader);
}
