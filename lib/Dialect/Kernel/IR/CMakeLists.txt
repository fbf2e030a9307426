pipec_add_compiler_library(pipec_kernel_dialect
  KernelBuilder.cpp
  KernelDialect.cpp
  LINK pipec_pipe_dialect)
