pipec_add_compiler_library(pipec_calculus_transforms
  Differentiate.cpp
  ExpandMatmul.cpp
  LinearBuilder.cpp
  LowerMatmul.cpp
  ScalarDerivatives.cpp
  TileMatmul.cpp
  LINK pipec_calculus_dialect pipec_pipe_utils)
