// Opens an artifact, and refuses one that this runtime or this CPU cannot run.

#include "Api/Program.h"

#include "Core/Messages.h"
#include "Sources/File.h"

#include <cstring>
#include <dlfcn.h>
#include <elf.h>
#include <mutex>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace pipec::runtime {
namespace {

/// dlopen maps a cut file without complaint, and the process then dies of SIGBUS.
void checkWhole(const File &file) {
  Elf64_Ehdr header = {};
  int64_t got = file.read(0, &header, sizeof header);
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
    throw dataError("'{}' is not an artifact: it is no shared object", file.path());
  auto requireBytes = [&](uint64_t offset, uint64_t bytes) {
    auto size = static_cast<uint64_t>(file.size());
    if (offset > size || bytes > size - offset)
      throw dataError("the artifact '{}' is cut short at {} bytes", file.path(), size);
  };
  requireBytes(got, sizeof header - got);
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_type != ET_DYN)
    throw dataError("'{}' is not an artifact: it is no 64-bit shared object", file.path());
  requireBytes(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
  requireBytes(header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr));
  for (size_t i = 0; i < header.e_phnum; ++i) {
    Elf64_Phdr segment = {};
    file.read(header.e_phoff + i * sizeof segment, &segment, sizeof segment);
    requireBytes(segment.p_offset, segment.p_filesz);
  }
}

bool cpuHas(std::string_view feature) {
#ifdef __x86_64__
#define PIPEC_TEST_FEATURE(name)                                                                   \
  if (feature == (name))                                                                           \
    return __builtin_cpu_supports(name);
  PIPEC_CPU_FEATURES(PIPEC_TEST_FEATURE)
#undef PIPEC_TEST_FEATURE
#endif
  return false;
}

std::vector<std::string> missingFeatures(std::string_view list) {
  std::vector<std::string> missing;
  while (!list.empty()) {
    std::string_view feature = list.substr(0, list.find(','));
    list.remove_prefix(std::min(list.size(), feature.size() + 1));
    if (!feature.empty() && !cpuHas(feature))
      missing.emplace_back(feature);
  }
  return missing;
}

bool isReadOnly(const struct stat &status) { return (status.st_mode & 0222) == 0; }

/// Code that is mapped from a file changes when `cp` writes over that. Null if the file is
/// read-only, or the system grants no copy.
std::shared_ptr<File> makePrivateCopy(const File &file) {
  struct stat status = {};
  if (fstat(file.descriptor(), &status) == 0 && isReadOnly(status))
    return nullptr;
  std::string bytes(file.size(), '\0');
  file.read(0, bytes.data(), file.size());
  int descriptor = memfd_create("pipec-artifact", MFD_CLOEXEC);
  std::unique_ptr<int, void (*)(int *)> closer(&descriptor, [](int *made) { close(*made); });
  std::string name = fmt::format("/proc/self/fd/{}", descriptor);
  bool isUsable = descriptor >= 0 && write(descriptor, bytes.data(), bytes.size()) == file.size() &&
                  access(name.c_str(), X_OK) == 0;
  return isUsable ? std::make_shared<File>(name) : nullptr;
}

std::shared_ptr<const Program> openLibrary(std::shared_ptr<File> file) {
  const std::string path = file->path();
  if (std::shared_ptr<File> copy = makePrivateCopy(*file))
    file = std::move(copy);
  // dlopen knows a library by its name, and would give the old code for a path that was built
  // anew. The name of a descriptor is the file's own for as long as that stays open.
  // A debugger opens that name too, so it must not say "self".
  char process[32] = {};
  std::ignore = readlink("/proc/self", process, sizeof process - 1);
  std::string name = fmt::format("/proc/{}/fd/{}", process, file->descriptor());
  if (!fileExists(name))
    name = path.find('/') == std::string::npos ? "./" + path : path;
  void *handle = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!handle) {
    std::string_view reason = dlerror();
    if (reason.starts_with(name + ": "))
      reason.remove_prefix(name.size() + 2);
    if (reason.find("symbol: __asan_") != std::string_view::npos)
      reason = "it was built with --sanitize address, but this process has no AddressSanitizer";
    throw dataError("cannot load the artifact '{}': {}", path, reason);
  }
  std::shared_ptr<void> library(handle, [file, name](void *loaded) {
    dlclose(loaded);
    // A library that stays loaded keeps the name, which no other file may then take.
    if (void *kept = dlopen(name.c_str(), RTLD_NOW | RTLD_NOLOAD)) {
      dlclose(kept);
      file->abandon();
    }
  });
  const auto *artifact = static_cast<const PipecArtifact *>(dlsym(handle, PIPEC_ARTIFACT_SYMBOL));
  if (!artifact)
    throw dataError("'{}' is not an artifact: it lacks the symbol " PIPEC_ARTIFACT_SYMBOL, path);
  return std::make_shared<Program>(*artifact, path, std::move(library));
}

} // namespace

std::shared_ptr<const Program> Program::load(const std::string &path) {
  if (isRemotePath(path))
    throw usageError("an artifact must be a local file, but '{}' is a URL", path);
  auto file = std::make_shared<File>(path);
  checkWhole(*file);
  struct stat status = {};
  if (fstat(file->descriptor(), &status) != 0)
    return openLibrary(file);

  // A second name for a library that is loaded would hold its descriptor for good.
  static std::mutex mutex;
  static auto &loaded = *new std::map<std::pair<dev_t, std::string>, std::weak_ptr<const Program>>;
  std::lock_guard lock(mutex);
  std::erase_if(loaded, [](const auto &entry) { return entry.second.expired(); });
  // The compile cache sets the time of an entry at each use.
  std::string version = isReadOnly(status) ? std::to_string(status.st_ino) : file->version();
  std::weak_ptr<const Program> &known = loaded[{status.st_dev, version}];
  std::shared_ptr<const Program> program = known.lock();
  if (!program)
    known = program = openLibrary(file);
  return program;
}

Program::Program(const PipecArtifact &artifact, const std::string &name,
                 std::shared_ptr<void> library)
    : library(std::move(library)) {
  if (artifact.abiVersion != PIPEC_ABI_VERSION)
    throw dataError("the artifact '{}' has ABI version {}, but this runtime has version {}; "
                    "build it again",
                    name, artifact.abiVersion, PIPEC_ABI_VERSION);
  if (auto missing = missingFeatures(artifact.cpuFeatures); !missing.empty())
    throw dataError("the artifact '{}' needs {}, which this CPU lacks; build it on this machine, "
                    "or for a lower level with --cpu",
                    name, quotedList(missing));
  text = artifact.plan;
  try {
    plans = parsePlan(artifact);
  } catch (const std::bad_alloc &) {
    throw currentError();
  } catch (const std::exception &error) {
    throw dataError("the plan of the artifact '{}' is malformed: {}", name, error.what());
  }
  for (const PipelinePlan &pipeline : plans)
    infos.push_back(pipeline.info);
}

const PipelinePlan &Program::plan(const std::string &name) const {
  std::vector<std::string> names;
  for (const PipelinePlan &pipeline : plans) {
    if (name.empty() ? plans.size() == 1 : pipeline.info.name == name)
      return pipeline;
    names.push_back(pipeline.info.name);
  }
  if (name.empty())
    throw usageError("name the pipeline to run (--pipeline); the program has {}",
                     quotedList(names));
  throw usageError("there is no pipeline '{}'; the program has {}", name, quotedList(names));
}

} // namespace pipec::runtime
