pipec_add_compiler_library(pipec_pipe_utils
  Analysis.cpp
  Fingerprint.cpp
  Remarks.cpp
  Rewriting.cpp
  RowLanes.cpp
  LINK pipec_pipe_dialect)
