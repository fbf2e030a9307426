find_package(LLD REQUIRED CONFIG)

pipec_add_compiler_library(pipec_target
  Artifact.cpp
  Cpu.cpp
  Link.cpp
  PadVectors.cpp
  Ptx.cpp
  Sanitizer.cpp
  SoftFloat.cpp
  LINK pipec_kernel_dialect lldELF lldCommon)
