// Reads the plan from the library that the runtime has loaded and checked.

#include "PlannedArtifact.h"

#include "pipec/Abi.h"
#include "pipec/Runtime/Error.h"

#include <dlfcn.h>
#include <link.h>

#include <filesystem>

namespace pipec::python {
namespace {

std::vector<std::string> loadedLibraries() {
  std::vector<std::string> names;
  dl_iterate_phdr(
      [](dl_phdr_info *library, size_t, void *list) {
        static_cast<std::vector<std::string> *>(list)->emplace_back(library->dlpi_name);
        return 0;
      },
      &names);
  return names;
}

/// To open `path` itself would tie that name to this file, which may yet be built anew.
std::string readPlan(const std::string &path) {
  for (const std::string &name : loadedLibraries()) {
    if (std::error_code error; !std::filesystem::equivalent(name, path, error))
      continue;
    std::unique_ptr<void, int (*)(void *)> library(dlopen(name.c_str(), RTLD_NOW | RTLD_NOLOAD),
                                                   dlclose);
    if (void *artifact = library ? dlsym(library.get(), PIPEC_ARTIFACT_SYMBOL) : nullptr)
      return static_cast<const PipecArtifact *>(artifact)->plan;
  }
  return {};
}

} // namespace

PlannedArtifact::PlannedArtifact(const std::string &path)
    : artifact(Artifact::load(path)), plan(readPlan(path)) {
  // Ranks that compile at once each put their own copy in the cache.
  constexpr int kMostReplacements = 100;
  for (int attempt = 0; plan.empty(); ++attempt) {
    if (attempt == kMostReplacements)
      throw Error(ErrorKind::Data, "the artifact '" + path + "' keeps changing");
    artifact = Artifact::load(path);
    plan = readPlan(path);
  }
}

} // namespace pipec::python
