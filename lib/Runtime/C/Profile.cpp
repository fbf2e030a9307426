// The functions on a PipecProfile.

#include "pipec/Runtime/Profile.h"

#include "C/Boundary.h"
#include "C/Handles.h"

#include <cerrno>
#include <cstdio>
#include <utility>

struct PipecProfile {
  explicit PipecProfile(pipec::Profile given)
      : profile(std::move(given)), text(profile.text()), json(profile.json()) {}

  const pipec::Profile profile;
  const std::string text, json;
};

using namespace pipec;
using namespace pipec::runtime;
using namespace pipec::runtime::c;

namespace {

const StageProfile *stageAt(const PipecProfile *handle, int64_t stage) {
  return itemAt(handle ? &handle->profile.stages : nullptr, stage);
}

const std::vector<PartProfile> *partsOf(const PipecProfile *handle, int64_t stage) {
  const StageProfile *found = stageAt(handle, stage);
  return found ? &found->parts : nullptr;
}

template <typename Item>
const char *textOf(const Item *item, const std::string Item::*member) {
  return item ? (item->*member).c_str() : nullptr;
}

/// `item` is null if the indices were wrong.
template <typename Item>
PipecStatus readStat(const char *function, const PipecProfile *profile, const Item *item,
                     const char *name, double *value, PipecError **error) {
  return guarded(function, error, [&](Checks check) {
    *check.given(value, "value") = 0;
    check.given(profile, "profile");
    if (!item)
      throw check.misuse("an index is out of range");
    *value = findStat(check, item->entries(), name);
  });
}

PipecStatus writePicture(const char *function, const PipecLoader *loader, const char *path,
                         std::string (Profiler::*draw)() const, PipecError **error) {
  return guarded(function, error, [&](Checks check) {
    check.given(path, "path");
    std::string content = (loaderOf(*check.given(loader, "loader")).profiler().*draw)();
    std::FILE *file = std::fopen(path, "we");
    bool isWritten = file && std::fwrite(content.data(), 1, content.size(), file) == content.size();
    int reason = errno;
    if (file && std::fclose(file) != 0 && std::exchange(isWritten, false))
      reason = errno;
    if (!isWritten)
      throw systemError(reason, fmt::format("cannot write '{}'", path));
  });
}

} // namespace

PipecStatus pipecLoaderProfile(const PipecLoader *loader, PipecProfile **profile,
                               PipecError **error) {
  return guarded(__func__, error, [&](Checks check) {
    PipecProfile *&result = check.result(profile, "profile");
    result = new PipecProfile(loaderOf(*check.given(loader, "loader")).profiler().profile());
  });
}

PipecStatus pipecLoaderWriteTimeline(const PipecLoader *loader, const char *path,
                                     PipecError **error) {
  return writePicture(__func__, loader, path, &Profiler::timeline, error);
}

PipecStatus pipecLoaderWriteTrace(const PipecLoader *loader, const char *path, PipecError **error) {
  return writePicture(__func__, loader, path, &Profiler::trace, error);
}

void pipecProfileFree(PipecProfile *profile) { delete profile; }

const char *pipecProfileText(const PipecProfile *profile) {
  return textOf(profile, &PipecProfile::text);
}

const char *pipecProfileJson(const PipecProfile *profile) {
  return textOf(profile, &PipecProfile::json);
}

const char *pipecProfileBottleneck(const PipecProfile *profile) {
  return profile ? profile->profile.bottleneck.c_str() : nullptr;
}

PipecStatus pipecProfileStat(const PipecProfile *profile, const char *name, double *value,
                             PipecError **error) {
  return readStat(__func__, profile, profile ? &profile->profile : nullptr, name, value, error);
}

int64_t pipecProfileStageCount(const PipecProfile *profile) {
  return countOf(profile ? &profile->profile.stages : nullptr);
}

const char *pipecProfileStageName(const PipecProfile *profile, int64_t stage) {
  return textOf(stageAt(profile, stage), &StageProfile::name);
}

const char *pipecProfileStageLocation(const PipecProfile *profile, int64_t stage) {
  return textOf(stageAt(profile, stage), &StageProfile::location);
}

PipecStatus pipecProfileStageStat(const PipecProfile *profile, int64_t stage, const char *name,
                                  double *value, PipecError **error) {
  return readStat(__func__, profile, stageAt(profile, stage), name, value, error);
}

int64_t pipecProfilePartCount(const PipecProfile *profile, int64_t stage) {
  return countOf(partsOf(profile, stage));
}

const char *pipecProfilePartName(const PipecProfile *profile, int64_t stage, int64_t part) {
  return textOf(itemAt(partsOf(profile, stage), part), &PartProfile::name);
}

const char *pipecProfilePartLocation(const PipecProfile *profile, int64_t stage, int64_t part) {
  return textOf(itemAt(partsOf(profile, stage), part), &PartProfile::location);
}

PipecStatus pipecProfilePartStat(const PipecProfile *profile, int64_t stage, int64_t part,
                                 const char *name, double *value, PipecError **error) {
  return readStat(__func__, profile, itemAt(partsOf(profile, stage), part), name, value, error);
}
