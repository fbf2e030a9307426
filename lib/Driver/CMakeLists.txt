pipec_add_compiler_library(pipec_driver
  BuildId.cpp
  Compiler.cpp
  Diagnostics.cpp
  Explain/Decisions.cpp
  Explain/Holdings.cpp
  Explain/KnownSizes.cpp
  Explain/Resuming.cpp
  Explain/Stages.cpp
  Registration.cpp
  SourceFormat.cpp
  LINK pipec_conversion pipec_frontend pipec_pipe_transforms pipec_target)
