pipec_add_compiler_library(pipec_pipe_dialect
  DatasetOps.cpp
  ElementOps.cpp
  PipeDialect.cpp
  PipeTypes.cpp)
