pipec_add_compiler_library(pipec_kernel_transforms
  FuseLoops.cpp
  LaneMemory.cpp
  Lanes.cpp
  PlaceAllocations.cpp
  ReuseLoopBuffers.cpp
  Vectorize.cpp
  Widener.cpp
  LINK pipec_kernel_dialect pipec_pipe_utils)
