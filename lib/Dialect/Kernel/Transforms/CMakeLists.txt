pipec_add_compiler_library(pipec_kernel_transforms
  AffineLanes.cpp
  BuildPads.cpp
  FuseLoops.cpp
  LaneMemory.cpp
  Lanes.cpp
  LowerAttempts.cpp
  NarrowLanes.cpp
  PlaceAllocations.cpp
  ReplaceDivisions.cpp
  ReuseLoopBuffers.cpp
  Vectorize.cpp
  WidenControl.cpp
  Widener.cpp
  LINK pipec_kernel_dialect pipec_pipe_utils)
