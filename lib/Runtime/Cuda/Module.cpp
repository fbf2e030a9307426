// Loads PTX and launches its entries, and says why when the driver will not.

#include "Cuda/Module.h"

#include "Core/Messages.h"

#include <bit>
#include <climits>

namespace pipec::runtime::cuda {
namespace {

constexpr std::string_view kSpaces = " \t\r\n";
constexpr size_t kNowhere = std::string_view::npos;

std::string_view trimEnd(std::string_view text) {
  return text.substr(0, text.find_last_not_of(kSpaces) + 1);
}

/// The value of a directive such as ".version".
std::string_view directive(std::string_view ptx, std::string_view name) {
  size_t start = ptx.find(name);
  if (start != kNowhere)
    start = ptx.find_first_not_of(kSpaces, start + name.size());
  return start == kNowhere ? "?" : ptx.substr(start, ptx.find_first_of(kSpaces, start) - start);
}

} // namespace

bool mayFault(std::string_view ptx) {
  constexpr std::string_view kEntry = ".entry";
  for (size_t at = ptx.find(kEntry); at != kNowhere; at = ptx.find(kEntry, at + 1)) {
    std::string_view entry = ptx.substr(at, ptx.find(kEntry, at + 1) - at);
    size_t end = entry.find_first_of(",)");
    std::string_view head = trimEnd(entry.substr(0, end));
    std::string_view flag = head.substr(head.find_last_of(kSpaces) + 1);
    if (end == kNowhere || entry.find(flag, end) != kNowhere)
      return true;
  }
  return false;
}

Module::Module(std::shared_ptr<Device> owner, const char *ptx) : device(std::move(owner)) {
  Current current(*device);
  char log[2048] = {};
  int options[] = {kJitErrorLog, kJitErrorLogSize};
  void *values[] = {log, std::bit_cast<void *>(sizeof log - 1)};
  Result result = driver().moduleLoadDataEx.attempt(&module, ptx, 2, options, values);
  if (result == kUnsupportedPtx)
    throw Error(ErrorKind::Device,
                fmt::format("the CUDA driver is too old: it supports CUDA {}, and the artifact's "
                            "kernels are PTX {}; update the driver",
                            driverVersion(), directive(ptx, ".version")));
  if (result != kSuccess)
    throw Error(result == kOutOfMemory ? ErrorKind::Memory : ErrorKind::Device,
                fmt::format("cannot load the artifact's kernels, which are for {} or later, on {}: "
                            "{}{}{}",
                            directive(ptx, ".target"), device->name(), describe(result),
                            log[0] ? "; the driver says: " : "", trimEnd(log)));
}

Module::~Module() {
  Current current(*device);
  driver().moduleUnload.attempt(module);
}

void Module::launch(const char *entry, int64_t blocks, int64_t threadsPerBlock, void *faultFlag,
                    std::span<const int64_t> arguments) {
  auto refuse = [&](const std::string &reason) {
    return Error(ErrorKind::Device,
                 fmt::format("cannot launch the kernel '{}' in {} blocks of {} threads on {}: {}",
                             entry, blocks, threadsPerBlock, device->name(), reason));
  };
  if (blocks == 0)
    return;
  if (blocks < 0 || blocks > INT_MAX || threadsPerBlock < 1 || threadsPerBlock > INT_MAX)
    throw refuse("no grid has that size");

  Current current(*device);
  auto found = functions.find(entry);
  if (found == functions.end()) {
    Function function = nullptr;
    if (Result result = driver().moduleGetFunction.attempt(&function, module, entry))
      throw refuse(describe(result));
    found = functions.emplace(entry, function).first;
  }
  parameters.assign(1, static_cast<void *>(&faultFlag));
  for (const int64_t &argument : arguments)
    parameters.push_back(const_cast<int64_t *>(&argument));
  if (Result result =
          driver().launchKernel.attempt(found->second, blocks, 1, 1, threadsPerBlock, 1, 1, 0,
                                        device->stream(), parameters.data(), nullptr))
    throw refuse(describe(result));
}

} // namespace pipec::runtime::cuda
