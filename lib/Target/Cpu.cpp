// Describes the CPUs that code is generated for.

#include "pipec/Abi.h"
#include "pipec/Target/Artifact.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/TargetParser/Host.h"

using namespace pipec;

static Cpu describeHost() {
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

Cpu Cpu::at(CpuLevel level) {
  // Of each level, the features that an artifact can record.
  std::string v2 = "sse3,ssse3,sse4.1,sse4.2,popcnt";
  std::string v3 = v2 + ",avx,avx2,fma,f16c,bmi,bmi2";
  switch (level) {
  case CpuLevel::Native:
    return describeHost();
  case CpuLevel::V1:
    return {"x86-64", "", 128};
  case CpuLevel::V2:
    return {"x86-64-v2", v2, 128};
  case CpuLevel::V3:
    return {"x86-64-v3", v3, 256};
  case CpuLevel::V4:
    return {"x86-64-v4", v3 + ",avx512f,avx512bw,avx512dq,avx512vl", 512};
  }
  llvm_unreachable("every level is listed");
}

bool Cpu::has(llvm::StringRef feature) const {
  return llvm::is_contained(llvm::split(features, ','), feature);
}
