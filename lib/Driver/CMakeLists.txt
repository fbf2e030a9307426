pipec_add_compiler_library(pipec_driver
  BuildId.cpp
  Compiler.cpp
  Diagnostics.cpp
  Explanation.cpp
  Registration.cpp
  LINK pipec_conversion pipec_frontend pipec_pipe_transforms pipec_target)
