find_package(LLD REQUIRED CONFIG HINTS ${LLVM_LIBRARY_DIR}/cmake/lld)

pipec_add_compiler_library(pipec_target
  Artifact.cpp
  Cpu.cpp
  Link.cpp
  PadVectors.cpp
  Ptx.cpp
  LINK pipec_kernel_dialect lldELF lldCommon)
