pipec_add_compiler_library(pipec_conversion
  AssignBuffers.cpp
  Draws.cpp
  ExternCall.cpp
  KernelOutliner.cpp
  KernelToLlvm.cpp
  LowerElementOps.cpp
  OutlineKernels.cpp
  Pipeline.cpp
  Planner.cpp
  LINK pipec_calculus_transforms pipec_kernel_transforms pipec_pipe_utils)
