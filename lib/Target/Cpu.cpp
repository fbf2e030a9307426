// Describes the CPUs that code is generated for.

#include "pipec/Abi.h"
#include "pipec/Target/Artifact.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/TargetParser/Host.h"

pipec::Cpu pipec::Cpu::host() {
  llvm::StringMap<bool> present = llvm::sys::getHostCPUFeatures();
  llvm::SmallVector<llvm::StringRef> usable;
#define PIPEC_ADD_IF_PRESENT(name)                                                                 \
  if (present.lookup(name))                                                                        \
    usable.push_back(name);
  PIPEC_CPU_FEATURES(PIPEC_ADD_IF_PRESENT)
#undef PIPEC_ADD_IF_PRESENT

  unsigned vectorBits = present.lookup("avx512bw") ? 512 : present.lookup("avx2") ? 256 : 128;
  return {llvm::sys::getHostCPUName().str(), llvm::join(usable, ","), vectorBits};
}

pipec::Cpu pipec::Cpu::portable() {
  return {"x86-64-v3", "sse3,ssse3,sse4.1,sse4.2,popcnt,avx,avx2,fma,f16c,bmi,bmi2", 256};
}
