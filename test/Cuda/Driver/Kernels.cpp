// The test driver's modules. It reads only the declarations in the PTX, and has the library that
// PIPEC_TEST_KERNELS names run each grid.

#include "TestDriver.h"

#include <algorithm>
#include <bit>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <fstream>
#include <sstream>

namespace testdriver {
namespace {

constexpr unsigned kMostThreadsPerBlock = 1024;

/// Of several libraries, the one for a module has the module's PTX beside it, in LIBRARY.ptx.
std::string findKernels(const Call &call, const std::string &ptx) {
  const char *paths = std::getenv("PIPEC_TEST_KERNELS");
  call.require(paths, "PIPEC_TEST_KERNELS is not set");
  std::istringstream list(paths);
  for (std::string path; std::getline(list, path, ':');) {
    std::string text;
    std::getline(std::ifstream(path + ".ptx"), text, '\0');
    if (path == paths || text == ptx)
      return path;
  }
  violation("no library in PIPEC_TEST_KERNELS is for this PTX");
}

Launch openKernels(const Call &call, const std::string &ptx) {
  void *library = dlopen(findKernels(call, ptx).c_str(), RTLD_NOW | RTLD_LOCAL);
  void *launch = library ? dlsym(library, "pipec_test_launch") : nullptr;
  if (!launch)
    violation(dlerror());
  return reinterpret_cast<Launch>(launch);
}

CUmodule known(const Call &call, CUmodule module) {
  call.require(state().modules.contains(module), "there is no such module");
  call.require(module->context == call.context(), "the module is of another context");
  return module;
}

/// As 78 for ".version 7.8".
int ptxVersion(const Call &call, const std::string &ptx) {
  size_t at = ptx.find(".version");
  call.require(at != std::string::npos, "the image is not PTX");
  char *dot = nullptr;
  long major = std::strtol(ptx.c_str() + at + sizeof ".version", &dot, 10);
  return 10 * major + dot[1] - '0';
}

} // namespace
} // namespace testdriver

using namespace testdriver;

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count,
                            CUjit_option *options, void **values) {
  for (unsigned i = 0; i + 1 < count && setting("error", 0) == CUDA_ERROR_INVALID_PTX; ++i)
    if (options[i] == CU_JIT_ERROR_LOG_BUFFER &&
        options[i + 1] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)
      std::snprintf(static_cast<char *>(values[i]), std::bit_cast<size_t>(values[i + 1]),
                    "the log of the JIT\n");
  return serve(__func__, [&](Call &call) {
    std::string ptx = static_cast<const char *>(image);
    if (ptxVersion(call, ptx) > setting("ptx", INT_MAX))
      return CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
    *module = &state().allModules.emplace_back(CUmod_st{call.context(), ptx});
    state().modules.insert(*module);
    return CUDA_SUCCESS;
  });
}

CUresult cuModuleUnload(CUmodule module) {
  return serve(__func__, [&](Call &call) {
    call.require(known(call, module)->pendingLaunches == 0, "a launch from it has yet to run");
    state().modules.erase(module);
    return CUDA_SUCCESS;
  });
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
  return serve(__func__, [&](Call &call) {
    const std::string &ptx = known(call, module)->ptx;
    size_t start = ptx.find(".entry " + std::string(name) + "(");
    if (start == std::string::npos)
      return CUDA_ERROR_NOT_FOUND;
    std::string declaration = ptx.substr(start, ptx.find(')', start) - start);
    size_t parameters = 0;
    for (size_t at = 0; (at = declaration.find(".param .", at + 1)) != std::string::npos;
         ++parameters)
      call.require(declaration.compare(at + sizeof ".param .", 2, "64") == 0,
                   "a parameter does not have 64 bits");
    *function = &state().allFunctions.emplace_back(CUfunc_st{module, name, parameters});
    return CUDA_SUCCESS;
  });
}

CUresult cuLaunchKernel(CUfunction function, unsigned gridDimX, unsigned gridDimY,
                        unsigned gridDimZ, unsigned blockDimX, unsigned blockDimY,
                        unsigned blockDimZ, unsigned sharedMemBytes, CUstream handle,
                        void **kernelParams, void **extra) {
  return serve(__func__, [&](Call &call) {
    CUmodule module = known(call, function->module);
    call.require(gridDimY * gridDimZ * blockDimY * blockDimZ == 1 && !sharedMemBytes && !extra,
                 "only grids of one dimension can be run");
    if (gridDimX == 0 || gridDimX > INT_MAX || blockDimX == 0 || blockDimX > kMostThreadsPerBlock)
      return CUDA_ERROR_INVALID_VALUE;
    if (!module->launch)
      module->launch = openKernels(call, module->ptx);

    // The kernel may touch the blocks that its parameters point into, and no others.
    std::vector<int64_t> parameters;
    std::vector<Block *> blocks;
    for (size_t i = 0; i < function->parameters; ++i) {
      parameters.push_back(*static_cast<const int64_t *>(kernelParams[i]));
      if (Block *block =
              findBlock(state().deviceBlocks, std::bit_cast<void *>(parameters.back()), 0))
        blocks.push_back(block);
    }
    bool crashes = state().counts[call.name] == setting("crash", 0);
    CUstream stream = call.stream(handle);
    ++module->pendingLaunches;
    enqueue(stream, [=] {
      --module->pendingLaunches;
      if (crashes)
        module->context->crash = CUDA_ERROR_ILLEGAL_ADDRESS;
      if (module->context->crash != CUDA_SUCCESS)
        return;
      withAccess(blocks, [&] {
        if (module->launch(function->name.c_str(), gridDimX, blockDimX, parameters.data()) != 0)
          violation("PIPEC_TEST_KERNELS cannot run " + function->name);
      });
    });
    for (Block *block : blocks)
      noteUse(call, *block, stream, /*writes=*/true);
    return call.context()->crash;
  });
}
