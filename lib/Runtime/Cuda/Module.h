// An artifact's PTX, compiled by the driver for one device.

#ifndef PIPEC_RUNTIME_CUDA_MODULE_H
#define PIPEC_RUNTIME_CUDA_MODULE_H

#include "Cuda/Device.h"

#include <cstdint>
#include <map>
#include <span>
#include <string_view>

namespace pipec::runtime::cuda {

/// Whether some entry of the PTX may set the fault flag. One that never names its first parameter
/// does not have the flag's address.
bool mayFault(std::string_view ptx);

/// For one thread at a time. Each function throws Error.
class Module {
public:
  Module(std::shared_ptr<Device> device, const char *ptx);
  Module(const Module &) = delete;
  /// Its launches must have run.
  ~Module();

  /// Queues an entry on the device's stream, as Abi.h says.
  void launch(const char *entry, int64_t blocks, int64_t threadsPerBlock, void *faultFlag,
              std::span<const int64_t> arguments);

private:
  const std::shared_ptr<Device> device;
  ModuleHandle module = nullptr;
  std::map<std::string, Function, std::less<>> functions;
  std::vector<void *> parameters;
};

} // namespace pipec::runtime::cuda

#endif // PIPEC_RUNTIME_CUDA_MODULE_H
