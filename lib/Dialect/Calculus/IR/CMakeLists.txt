pipec_add_compiler_library(pipec_calculus_dialect
  CalculusDialect.cpp
  LINK pipec_pipe_dialect)
